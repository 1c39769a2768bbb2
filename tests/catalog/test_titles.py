"""One work under many spellings, and different works under near ones."""

import random
import unicodedata

import pytest

from tastesim import UnknownNameError

SAME = {
    "The Matrix (1999)": "1",
    "the matrix": "1",
    "Matrix (1999)": "1",
    "Star Wars (1977)": "2",
    "The Empire Strikes Back (1980)": "3",
    "Star Wars: A New Hope (1977)": "2",
    "City of God (2002)": "4",
    "Cidade de Deus (2003)": "4",
    "The 400 Blows (1959)": "5",
    "Schindler\u2019s List (1993)": "6",
    "WALL-E (2008)": "7",
    "Les Miserables (2012)": "8",
    "Se7en (1995)": "10",
    "Thelma and Louise (1991)": "11",
    "Oldboy (2003)": "12",
    "300 (2006)": "13",
    "Psycho (1998)": "15",
    "20000 Leagues under the Sea (1954)": "26",
    "Il Postino (1994)": "29",
}
OTHER_WORKS = [
    "Dune (2021)",
    "Dune (1986)",
    "Toy Story 4 (2011)",
    "Toy Story (2010)",
    "Star Wars (1978)",
    "Kill Bill (Vol. 2) (2004)",
    "Kill Bill: Vol. 2 (2003)",
    "Gift (2014)",
    "A Gift (2015)",
    "Frozen: Behind the Scenes (2013)",
    "Die Hard (1988)",
    "Nymphomaniac (2013)",
    "The Postman (Der Briefträger) (1994)",
    "1917 (2019)",
    "3.00 (2007)",
]


def test_a_write_and_a_look_up_see_through_spellings(films):
    assert [item.name for item in films.items(SAME)] == list(SAME.values())
    assert {title: films.rate("Ann", title, 4).item_name for title in SAME} == SAME


def test_an_import_sees_through_spellings(films, rated):
    once = {item: title for title, item in SAME.items()}
    report = films.import_ratings([("Ann", title, 4) for title in once.values()])
    assert {item for user, item in rated(films) if user == "Ann"} == once.keys()
    assert (report.matched_by_title, report.new_items) == (len(once), 0)
    assert any('Took "300 (2006)" for "300 (2007)"' in line for line in report.lines())


def test_other_works_are_not_joined(films):
    for title in OTHER_WORKS:
        with pytest.raises(UnknownNameError):
            films.items(title)
    report = films.import_ratings([("Ann", title, 4) for title in OTHER_WORKS])
    assert report.new_items == len(OTHER_WORKS)


def test_a_title_of_two_works_is_refused_with_both(films):
    with pytest.raises(UnknownNameError, match=r"Psycho \(1960\)") as refused:
        films.rate("Ann", "Psycho", 4)
    assert refused.value.suggestions == ("14", "15")


def test_a_source_that_lists_two_near_titles_holds_two_works(films):
    report = films.import_ratings([("Ann", "Her (2013)", 4), ("Ann", "Her (2014)", 2)])
    assert (report.matched_by_title, report.new_items) == (1, 1)


@pytest.mark.parametrize(
    ("stored", "written", "is_same"),
    [
        ("Amélie (2001)", "amelie (2001)", True),
        ("Star Wars (1977)", "Star Wars: Episode IV - A New Hope (1977)", True),
        ("'Hellboy': The Seeds of Creation (2004)", "Hellboy (2004)", False),
        ("Kung Fu Panda: Secrets of the Furious Five (2008)", "Kung Fu Panda (2008)", False),
        ("Superman/Batman: Public Enemies (2009)", "Public Enemies (2009)", False),
        ("Garfield: The Movie (2004)", "Garfield (2004)", True),
        ("Birdman: Or (The Unexpected Virtue of Ignorance) (2014)", "Birdman (2014)", True),
        ("Dr. Strangelove or: How I Learned to Stop (1964)", "Dr. Strangelove (1964)", True),
        ("Tales from the Crypt: Bordello of Blood (1996)", "Bordello of Blood (1996)", True),
        ("Simon & Garfunkel", "Simon and Garfunkel", True),
        ("Norah Jones", "norah jones", False),
        ("Mug (Red)", "Mug (Blue)", False),
        ("Big Mug (Red)", "Big Mug", False),
        ("Learn C#", "Learn C", False),
        ("Learn C++", "Learn C", False),
        ("Cable 1.5 m", "Cable 15 m", False),
        ("ハウル (2004)", "バウル (2004)", False),
    ],
)
def test_a_name_that_reads_as_a_title_is_matched_as_one(db, stored, written, is_same):
    db.rate("Sam", stored, 4)
    assert db.rate("Sam", written, 5).item_name == (stored if is_same else written)


def test_a_catalogue_may_give_the_year_in_a_column(db, rated):
    catalog = [
        {"id": "a", "title": "Heat", "Year": 1995},
        {"id": "b", "title": "Heat", "Year": 1972},
    ]
    db.import_ratings([("Sam", "Heat (1995)", 5), ("Sam", "Heat (1986)", 1)], catalog=catalog)
    db.rate("Amy", "heat (1972)", 3)
    assert rated(db) == {("Sam", "a"): 5, ("Sam", "Heat (1986)"): 1, ("Amy", "b"): 3}


def test_an_id_that_is_its_own_title_stays_exact(db):
    db.item("aB3x", title="aB3x")
    assert db.rate("Sam", "Ab3X", 5).item_name == "Ab3X"


@pytest.mark.both_stores
def test_titles_written_by_another_client_count_at_once(films, place, shell):
    shell(
        place,
        "INSERT INTO items (name, title) VALUES ('31', 'Léon (1994)');"
        "UPDATE items SET title = 'Animatrix, The (1999)' WHERE name = '1';"
        "UPDATE users SET name = 'Åsa' WHERE name = 'Amy';"
        "DELETE FROM items WHERE name = '12';",
    )
    for _ in ("before the keys are stored", "and after"):
        found = films.items(["Leon (1994)", "The Animatrix (1999)"])
        assert [item.name for item in found] == ["31", "1"]
        assert films.search("leo", items=True)[0].name == "31"
        assert films.resolve("ÅSA").name == "Åsa"
        for gone in ("The Matrix (1999)", "Oldboy (2003)"):
            with pytest.raises(UnknownNameError):
                films.items(gone)
        films.rate("Newcomer", "New film", 3)
    for side in ("user", "item"):
        assert not films.sql(f"SELECT 1 FROM tastesim_{side}_keys WHERE key IN ('', 'amy')")


@pytest.mark.both_stores
def test_search_puts_the_whole_title_first_and_forgives_a_typo(films):
    firsts = {
        "Her": "18",
        "wall-e": "7",
        "les miserables 2012": "8",
        "Schindler\u2019s List": "6",
        "the matrix": "1",
        "god city": "4",
        "Forest Gump": "20",
        "redemtion": "27",
        "empire strieks back": "3",
    }
    assert {text: films.search(text, items=True)[0].name for text in firsts} == firsts
    assert [row.name for row in films.search("her", items=True)][:2] == ["18", "19"]
    assert [row.name for row in films.search("300", items=True)] == ["13", "300"]
    assert not films.search("star 2", items=True)  # an id is no word of a title
    assert "closest" in films.search("Forest Gump", items=True).note
    assert films.search("qqqqqq", items=True).reason == "filtered-out"


@pytest.mark.both_stores
def test_search_pages_join_up_and_its_sql_gives_the_same_rows(db):
    db.import_ratings([(f"Person {n}", f"i{k}", 3) for n in range(1, 60) for k in range(n % 7 + 1)])
    found = db.search("Person 4", n=100)
    assert found[0].name == "Person 4"
    assert {row.name for row in found} == {f"Person {n}" for n in range(60) if "4" in str(n)}
    assert [*db.search("Person 4", n=5), *db.search("Person 4", n=100, offset=5)] == found
    assert db.sql(found.sql) == [(row.name, row.title, row.ratings) for row in found]


@pytest.mark.both_stores
def test_any_text_is_found_as_it_was_stored_and_breaks_no_search(db):
    rng = random.Random(7)
    bits = [*"()[]:,-&+%_/'\\.#½²éİß한 ", " (1999)", ", The", "the ", ": ", "Part 2", "7", "\u0301"]
    texts = {"".join(rng.choices(bits, k=rng.randint(1, 7))).strip() for _ in range(60)} - {""}
    titles = sorted({unicodedata.normalize("NFC", text) for text in texts} | {": 2 (1999)"})
    db.import_catalog([{"item": f"id{n}", "title": title} for n, title in enumerate(titles)])
    for item in db.items(f"id{n}" for n in range(len(titles))):
        assert db.items(item.title)[0].name == item.name
        assert item.name in [row.name for row in db.search(item.title, items=True, n=99)]
        db.lookalikes(item.title + "x", items=True)
    assert not db.sql("SELECT 1 FROM tastesim_item_keys WHERE key = ''")


def test_search_finds_a_sequel_however_its_number_is_written(db):
    films = ["Rocky (1976)", "Rocky III (1982)", "Rocky II (1979)", "Toy Story 2 (1999)"]
    db.rate_many(("Ann", film, 4) for film in [*films, "Godfather: Part II, The (1974)"])
    meant = {"rocky 2": "Rocky II ", "rocky three": "Rocky III", "toy story ii": "Toy Story 2"}
    for typed, title in (meant | {"godfather 2": "Godfather"}).items():
        found = db.search(typed, items=True)
        assert (found[0].name.startswith(title), found.note) == (True, None), typed


@pytest.mark.both_stores
def test_a_condition_on_the_year_reads_the_titles_unless_it_is_an_attribute(db, monkeypatch):
    db.rate_many(("Ann", name, 4) for name in ("Heat (1995)", "Up (2009)", "Mug (blue)", "X", "7"))
    db.item("7", title="Alien (1979)")
    db.rate("Bo", "X", 4)
    meant = {"year>=1995": {"Heat (1995)", "Up (2009)"}, "Year!=2009": {"Heat (1995)", "7"}}
    monkeypatch.setattr("tastesim.recommend.service.DUCKDB_FROM", 0)
    for where, names in meant.items():
        assert {row.item_name for row in db.top(where=where)} == names
        assert {row.item_name for row in db.recommend_all(where=where, method="popular")} == names
    db.item("X", set={"year": 2000})
    assert [row.item_name for row in db.top(where="year>=1995")] == ["X"]
