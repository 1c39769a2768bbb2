"""Friends' exports meet on the same works, and different works of one name stay apart."""

import io
from itertools import permutations

import pytest

AUSTEN, MORI = ("Emma", "Jane Austen"), ("Emma", "Kaoru Mori")
SHELVES = {
    "Amy": [AUSTEN],
    "Sam": [MORI],
    "Siti": [MORI, AUSTEN],
    "Chan": [("Emma", "Jane  Austen")],
}


def goodreads(books):
    lines = [
        f"{n},{title},{author},{4 + ('Mori' in author)}" for n, (title, author) in enumerate(books)
    ]
    return io.StringIO("\n".join(["Book Id,Title,Author,My Rating", *lines]))


def raters(db):
    by_item = {}
    for user, item in db.sql("SELECT user_name, item_name FROM named_ratings"):
        by_item.setdefault(item, set()).add(user)
    return by_item


@pytest.mark.parametrize("order", list(permutations(SHELVES))[::5])
def test_books_meet_by_title_and_author_in_any_order(db, order):
    for user in order:
        db.import_ratings(goodreads(SHELVES[user]), user=user)
    assert sorted(map(sorted, raters(db).values())) == [["Amy", "Chan", "Siti"], ["Sam", "Siti"]]
    for user in order:
        assert db.import_ratings(goodreads(SHELVES[user]), user=user).added == 0


@pytest.mark.both_stores
def test_the_later_film_gets_its_id_and_another_site_meets_the_first(db):
    imdb = "Const,Your Rating,Title,Year\n{},8,Crash,2004\n"
    db.import_ratings(io.StringIO(imdb.format("tt1")), user="Amy")
    report = db.import_ratings(io.StringIO(imdb.format("tt2")), user="Sam")
    assert '"Crash (2004) (tt2)"' in report.notes[-1]
    letterboxd = "Date,Name,Year,Letterboxd URI,Rating\n2024-03-09,Crash,2004,x,4\n"
    db.import_ratings(io.StringIO(letterboxd), user="Siti")
    assert raters(db) == {"Crash (2004)": {"Amy", "Siti"}, "Crash (2004) (tt2)": {"Sam"}}
