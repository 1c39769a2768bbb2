"""Titles and tags, and ratings that name items by title."""

import pytest

from tastesim import InputError

HEAD = "movieId,title,genres"
MOVIES = (
    HEAD,
    "1,Toy Story (1995),Animation|Comedy",
    '2,"Matrix, The (1999)",Action',
    "3,Emma (1996),Drama",
    "4,Emma (1996),Romance",
    "5,1984,Drama",
)
RATED = [("Sam", "2", 5), ("Sam", "1", 3)]


def catalog(db):
    rows = db.sql("SELECT name, title, tag FROM items LEFT JOIN item_tags ON item_id = id")
    return sorted(rows, key=str)


def test_the_order_of_catalogue_and_ratings_does_not_matter(db, other, stored, write):
    movies = write("movies.csv", *MOVIES)
    db.import_catalog(movies)
    db.import_ratings(RATED)
    report = other.import_ratings(RATED, catalog=movies)
    assert (catalog(db), stored(db)) == (catalog(other), stored(other))
    assert ("1", "Toy Story (1995)", "Comedy") in catalog(db)
    assert (report.catalog.entries, report.catalog.without_ratings) == (5, 3)


@pytest.mark.parametrize("more", [0, 100])
def test_a_catalogue_can_be_repeated(db, everything, write, more):
    movies = write("movies.csv", *MOVIES, *(f"x{n},Film {n},Drama" for n in range(more)))
    db.import_ratings(RATED)
    assert db.import_catalog(movies).catalog.titled == 5 + more
    before = everything(db)
    again = db.import_catalog(movies).catalog
    assert (again.titled, again.tagged, everything(db)) == (0, 0, before)


def test_a_later_catalogue_replaces_only_what_it_gives(db, write):
    db.import_catalog(write("a.csv", *MOVIES[:3]))
    db.import_catalog(write("b.csv", HEAD, "1,,Family", "1,,Toys", "2,The Matrix,"))
    assert catalog(db) == [
        ("1", "Toy Story (1995)", "Family"),
        ("1", "Toy Story (1995)", "Toys"),
        ("2", "The Matrix", "Action"),
    ]


def test_ratings_and_catalogue_are_all_or_nothing(db, everything, write):
    before = everything(db)
    with pytest.raises(InputError):
        db.import_ratings(RATED, catalog=write("movies.csv", *MOVIES), scale=(0, 1))
    db.import_ratings(RATED, catalog="movies.csv", dry_run=True)
    assert everything(db) == before


def test_a_unique_title_meets_the_stored_item(db, stored, everything, write):
    db.import_ratings(RATED, catalog=write("movies.csv", *MOVIES))
    titles = ["Toy Story (1995)", "The Matrix (1999)", "Emma (1996)", "1984", "Up (2009)"]
    friend = [("Amy", title, 4) for title in titles]
    report = db.import_ratings(friend)
    hers = {item for user, item in stored(db) if user == "Amy"}
    assert hers == {"1", "2", "Emma (1996)", "5", "Up (2009)"}
    assert report.matched_by_title == 3
    assert '"Toy Story (1995)" is the item "1"' in report.notes[0]
    before = everything(db)
    db.import_ratings(friend)
    assert everything(db) == before


def test_among_ids_a_number_is_no_title(db, stored, write):
    db.import_ratings([*RATED, ("Sam", "1984", 2)], catalog=write("movies.csv", *MOVIES))
    assert ("Sam", "1984") in stored(db)


@pytest.mark.both_stores
def test_tags_can_be_given_by_title(db, write):
    db.import_catalog(write("a.csv", *MOVIES[:2]))
    db.import_catalog(write("b.csv", "item,tags", "Toy Story (1995),Toys"))
    assert catalog(db) == [("1", "Toy Story (1995)", "Toys")]


def test_options_name_the_columns_of_titles_and_tags(db, write):
    path = write("items.csv", "ref,wording,aisle", "7,Red mug,Kitchen")
    db.import_catalog(path, item_col="ref", title_col="wording", tags_col="aisle")
    assert [(item.title, *item.tags) for item in db.items("7")] == [("Red mug", "Kitchen")]
