"""Answers in a notebook."""

import pytest

import tastesim


@pytest.fixture
def db():
    with tastesim.connect(":memory:", create=True) as database:
        database.seed()
        yield database


def test_a_frame_has_the_rows_and_keeps_its_columns_when_empty(db):
    frame = db.recommend("Hailey").to_pandas()
    assert frame["item_name"].tolist() == ["Phoenix", "Blues Traveler", "Slightly Stoopid"]
    assert frame["score"].tolist() == [4, 3, 2.5]
    empty = db.recommend("GrungeBob").to_pandas()
    assert (len(empty), list(empty.columns)) == (0, list(frame.columns))
    assert len(db.recommend_all().to_pandas()) == len(list(db.recommend_all()))


def test_a_table_shows_names_as_text(db):
    db.rate("Veronica", "<b>&", 5)
    table = db.recommend("Hailey")._repr_html_()
    assert "<th>item_name</th>" in table
    assert "<td>&lt;b&gt;&amp;</td><td></td><td>5</td>" in table
    assert db.recommend("GrungeBob").note[:20] in db.recommend("GrungeBob")._repr_html_()
