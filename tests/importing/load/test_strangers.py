"""Rows without a name of their own must not be taken for other people's."""

import pytest

from tastesim import ConflictError

HEAD = "Timestamp,Rate [Alder],Rate [Birch],Rate [Cedar]"
FORM = ("2024/03/09 10:01:00,5,3,1", "2024/03/09 10:02:00,2,4,4", "2024/03/09 10:05:00,1,,2")


@pytest.mark.parametrize("update", [False, True])
@pytest.mark.parametrize(
    "lines",
    [
        ("Timestamp,Rate [Oak],Rate [Elm]", "2024/05/01 09:00:00,5,3", "2024/05/01 09:01:00,2,4"),
        (HEAD, "2024/05/01 09:00:00,1,2,3", "2024/05/01 09:01:00,3,3,3"),
        (HEAD, "2024/05/01 09:00:00,5,3,1", "2024/05/01 09:01:00,2,4,4"),
    ],
    ids=["other questions", "other answers", "the same answers on another day"],
)
def test_another_anonymous_form_needs_a_prefix(db, stored, write, lines, update):
    db.import_ratings(write("a.csv", HEAD, *FORM))
    before = stored(db)
    with pytest.raises(ConflictError, match=r'b\.csv .*"Response 1".*prefix'):
        db.import_ratings(write("b.csv", *lines), update=update)
    with pytest.raises(ConflictError, match="prefix"):
        db.import_ratings("a.csv", "b.csv", update=update, prefix="both ")
    assert stored(db) == before
    assert db.import_ratings("b.csv", prefix="7b ").first_users == (
        "7b Response 1",
        "7b Response 2",
    )


def test_the_same_form_imports_once_it_has_grown_or_been_edited(db, stored, write):
    db.import_ratings(write("a.csv", HEAD, *FORM[:2]))
    db.rate("Response 1", "Oak", 4)
    assert db.import_ratings(write("a.csv", HEAD, *FORM)).new_users == 1
    edited = write("a.csv", HEAD, FORM[0], "2024/03/11 08:00:00,2,4,5", FORM[2])
    db.import_ratings(edited, update=True)
    assert stored(db)["Response 2", "Cedar"] == 5


def test_another_file_of_baskets_needs_a_prefix(db, write):
    db.import_ratings(write("a.csv", "tea,jam,mug", "tea,milk"), baskets=True)
    grown = write("a.csv", "tea,jam,mug", "tea,milk", "jam,milk")
    assert db.import_ratings(grown, baskets=True).events.added == 2
    with pytest.raises(ConflictError, match="prefix"):
        db.import_ratings(write("b.csv", "tea,soap,rice", "jam,rice"), baskets=True)


def test_the_second_sam_stays_the_second_when_the_first_rates_nothing(db, stored, write):
    db.import_ratings(write("a.csv", "Name,Alder,Birch", "Sam,5,4", "Amy,3,3", "Sam,1,2"))
    db.import_ratings(
        write("b.csv", "Name,Alder,Birch", "Sam,,", "Amy,3,3", "Sam,2,2"), update=True
    )
    assert (stored(db)["Sam", "Alder"], stored(db)["Sam (2)", "Alder"]) == (5, 2)
