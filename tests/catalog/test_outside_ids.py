"""IMDb's ids join a work's titles, and the report counts the titles that met nobody."""

import io

import pytest


def imdb(*films):
    rows = (f"{mark},8,{title},{year}" for mark, title, year in films)
    return io.StringIO("\n".join(["Const,Your Rating,Title,Year", *rows]))


ENGLISH = [("tt0405094", "The Lives of Others", 2006), ("tt0113277", "Heat", 1995)]
GERMAN = [("tt0405094", "Das Leben der Anderen", 2006), ("tt0082096", "Das Boot", 1981)]


def test_exports_in_two_languages_meet(db, rated):
    db.import_ratings(imdb(*ENGLISH), user="Amy")
    report = db.import_ratings(imdb(*GERMAN), user="Uwe")
    assert ("Uwe", "The Lives of Others (2006)") in rated(db)
    alone = "1 of Uwe's 2 titles matched nobody else's, such as \"Das Boot (1981)\"."
    assert any(line.startswith(alone) for line in report.lines())
    assert db.import_ratings(imdb(*GERMAN), user="Uwe").added == 0


def test_links_of_movielens_join_an_export_to_the_catalogue(films, rated, write):
    films.import_catalog(
        write("links.csv", "movieId,imdbId,tmdbId", "19,0068646,238", "18,1798709,")
    )
    films.import_ratings(imdb(("tt0068646", "Der Pate", 1972), ("tt9", "Her", 2014)), user="Uwe")
    assert {item for user, item in rated(films) if user == "Uwe"} == {"19", "Her (2014) (tt9)"}


@pytest.mark.both_stores
def test_links_that_come_after_an_export_name_the_merge(db, write):
    db.import_ratings(imdb(*ENGLISH), user="Amy")
    report = db.import_catalog(write("links.csv", "movieId,imdbId", "6,0113277"))
    assert 'db.merge("Heat (1995)", "6", items=True)' in report.notes[-1]


def test_an_item_named_by_its_id_meets_an_export(db, rated):
    db.rate("Sam", "tt0113277", 9)
    db.import_ratings(imdb(*ENGLISH), user="Amy")
    assert ("Amy", "tt0113277") in rated(db)
