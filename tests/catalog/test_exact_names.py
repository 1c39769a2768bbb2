"""A write reaches only the user and the item that it names."""

import pytest

from tastesim import ConflictError, InputError, UnknownNameError


def test_forgetting_twice_leaves_the_other_spelling(db, rated):
    db.rate_many([("Sam", "Up", 5), ("sam", "Up", 1)])
    db.forget("Sam")
    with pytest.raises(UnknownNameError) as refused:
        db.forget("Sam")
    assert refused.value.suggestions == ("sam",)
    assert rated(db) == {("sam", "Up"): 1}


def test_ids_that_differ_in_case_or_punctuation_are_different(db, rated):
    rows = [("aB3x", "aB3x", 1), ("Ab3X", "aB3x", 2), ("aB3x", "Ab3X", 3), ("aB3x", "aB-3x", 4)]
    db.rate(*rows[0])
    db.rate_many(rows[1:3])
    db.import_ratings(rows[3:])
    assert rated(db) == {(user, item): rating for user, item, rating in rows}
    for question in (db.ratings, db.recommend, db.similar):
        with pytest.raises(UnknownNameError):
            question("ab3x")


def test_a_number_is_no_title_among_numeric_ids(films, rated):
    assert films.rate("Sam", "1917", 5).added == ("1917",)
    assert rated(films)["Sam", "21"] == 2


def test_a_number_is_a_title_among_other_ids(db):
    db.item("tt8579674", title="1917")
    assert db.rate("Sam", "1917", 5).item_name == "tt8579674"


def test_a_name_stored_with_the_zero_of_pandas_still_matches(db, rated):
    db.rate("17.0", "550.0", 2)
    db.rate(17, 550, 3)
    db.import_ratings([("17", "550", 4)], update=True)
    assert rated(db) == {("17.0", "550.0"): 4}


@pytest.mark.parametrize("name", [None, b"Sam", ["Sam"], float("nan"), True])
def test_a_name_of_the_wrong_type_is_refused(bands, name):
    for call in (bands.resolve, bands.item, bands.search, bands.lookalikes, bands.forget):
        with pytest.raises(InputError):
            call(name)


@pytest.mark.both_stores
def test_a_typed_question_ignores_case_and_says_so(bands, typed):
    loose, exact = typed("recommend", "hailey"), typed("recommend", "Hailey")
    assert (loose.stdout, exact.stderr) == (exact.stdout, "")
    assert loose.stderr == 'Taking "hailey" to mean "Hailey".\n'
    for arguments in (
        ["distance", "Phoenix", "Deadmau5", "--items"],
        ["explain", "Hailey", "Phoenix"],
        ["recommend", "--given", "Phoenix=5", "Norah Jones=2", "--exclude", "Broken Bells"],
    ):
        assert typed(*map(str.lower, arguments)).stdout == typed(*arguments).stdout != ""


def test_a_typed_question_does_not_choose_between_two(bands, typed):
    bands.rate("HAILEY", "Phoenix", 1)
    assert set(typed("recommend", "hailey").exception.suggestions) == {"Hailey", "HAILEY"}


@pytest.mark.both_stores
def test_a_typed_write_is_exact(bands, typed, rated):
    before = rated(bands)
    assert isinstance(typed("forget", "hailey").exception, UnknownNameError)
    assert isinstance(typed("unrate", "Hailey", "deadmau5").exception, UnknownNameError)
    assert isinstance(typed("item", "phoenix", "--tag", "x").exception, ConflictError)
    assert rated(bands) == before
