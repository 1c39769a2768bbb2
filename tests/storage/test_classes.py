"""One class after another."""

import pytest

import tastesim


def opened(db, saved):
    if db.store.path:
        return tastesim.connect(db.store.path.with_name(saved.saved_in))
    return tastesim.connect(db.store.address(), schema=saved.saved_in)


@pytest.mark.both_stores
def test_a_new_class_starts_with_nobody_and_forget_names_the_earlier_one(bands):
    bands.set_questionnaire(["Phoenix", "Muse"])
    bands.item("Ungu", tag="pop")
    bands.claim(bands.open_session("guest"), "Zoe")
    bands.rate("Zoe", "Phoenix", 4)
    bands.rate("Yan", "Phoenix", 2)
    bands.hide("Yan", "Ungu")
    assert bands.answer_counts() == {"Zoe": 1, "Yan": 1}
    assert [(row.item_name, row.score) for row in bands.favourites(["Zoe", "Yan"])] == [
        ("Phoenix", 3)
    ]
    assert [row.kind for row in bands.everything_about("Yan")] == ["rating", "hidden"]
    assert bands.everything_about("Yan")[0].occurred_at.year > 2000
    assert [row.user_name for row in bands.taste_map(among=["Zoe", "Yan"])] == ["Zoe", "Yan"]
    bands.train()
    saved = bands.start_new_class()
    with opened(bands, saved) as earlier:
        assert (earlier.counts().ratings, saved.people) == (77, 17)
    assert (bands.counts().users, bands.guests(), bands.stats().trained_at) == (0, [], None)
    assert {row.name for row in bands.search(items=True)} == {"Phoenix", "Muse", "Ungu"}

    bands.rate_many([("Zoe", "Muse", 5), ("Xi", "Muse", 5)])
    assert saved.saved_in in bands.forget("Zoe").message
    assert saved.saved_in not in bands.forget("Xi").message
    assert saved.saved_in in bands.forget("Yan", ignore_unknown=True).message
    with pytest.raises(tastesim.UnknownNameError, match=saved.saved_in):
        bands.forget("Yan")


def test_each_class_has_a_token_of_its_own_until_another_is_given(db):
    tokens = [db.guest_token("welcome")]
    for _ in range(2):
        db.start_new_class("welcome")
        tokens.append(db.guest_token("welcome"))
    assert (tokens[0], len(set(tokens)), db.guest_token("other")) == ("welcome", 3, "other")


def test_nothing_goes_if_it_is_no_class_or_cannot_be_saved(bands, monkeypatch):
    def full(*_):
        raise tastesim.StorageError("The disk is full.")

    monkeypatch.setattr("tastesim.storage.classes.back_up", full)
    with pytest.raises(tastesim.StorageError, match="full"):
        bands.start_new_class()
    bands.event("Sam", "Ungu", "purchase")
    with pytest.raises(tastesim.ConflictError, match="no class"):
        bands.start_new_class()
    assert (bands.counts().ratings, bands.earlier_classes()) == (75, [])


def test_a_newcomer_takes_no_name_from_a_guest_who_is_here(db):
    db.claim(db.open_session("guest"), "Sam")
    db.rate("Sam", "Muse", 4)
    db.claim(db.open_session("guest"), "Sam")
    [asking] = [guest for guest in db.guests() if guest.wanted]
    assert db.hand_over(asking.code, "Sam", afresh=True) == "Sam 2"
    assert db.answer_counts().keys() == {"Sam", "Sam 2"}
    assert (db.profile("Sam").ratings, db.profile("Sam 2").ratings) == (1, 0)
