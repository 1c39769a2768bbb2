"""Containers, Python values, databases, catalogues and limits."""

import gzip
import io
import json
import sqlite3
import sys
import tracemalloc
from contextlib import closing
from datetime import datetime

import openpyxl
import pandas as pd
import polars as pl
import pytest
import sqlalchemy as sa

from importing.reader_tools import ods, ratings, read, refusal, seconds, upload, zipped
from tastesim import file_limits
from tastesim.errors import InputError, LimitError
from tastesim.importing.import_options import LoadOptions
from tastesim.importing.read_options import ReadOptions
from tastesim.importing.rows import CatalogEntry
from tastesim.importing.sources import open_pairs, open_ratings, read_catalog

ROWS = [("Sam", "311", 5), ("Sam", "Netral", 3.5), ("NA", "311", 1)]
HEADER = ["user", "item", "rating"]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
NESTED = {"Sam": {"311": 5, "Netral": 3.5}, "NA": {"311": 1, "Netral": None}}
CSV = "user,item,rating\nSam,311,5\nSam,Netral,3.5\nNA,311,1\n"
FRAME = pd.DataFrame(RECORDS)
PIVOT = FRAME.pivot(index="user", columns="item", values="rating")

SOURCES = {
    "tuples": lambda: ROWS,
    "generator": lambda: iter(ROWS),
    "tuples with a header": lambda: [HEADER, *ROWS],
    "records": lambda: RECORDS,
    "nested": lambda: NESTED,
    "pairs by user": lambda: {user: list(each.items()) for user, each in NESTED.items()},
    "columns": lambda: FRAME.to_dict("list"),
    "pandas": lambda: FRAME,
    "pandas, shuffled": lambda: FRAME.iloc[[2, 0, 1]],
    "pandas, unnamed": lambda: pd.DataFrame(ROWS),
    "pandas, nullable": lambda: PIVOT.convert_dtypes(),
    "pandas, series": lambda: FRAME.set_index(["user", "item"])["rating"],
    "pandas, pivot": lambda: PIVOT,
    "pandas, turned": lambda: PIVOT.T,
    "pandas, itertuples": lambda: FRAME.itertuples(),
    "polars": lambda: pl.DataFrame(RECORDS),
    "polars, lazy": lambda: pl.DataFrame(RECORDS).lazy(),
    "polars, unnamed": lambda: pl.DataFrame(ROWS, orient="row"),
    "to_json": FRAME.to_json,
    "to_json, split": lambda: FRAME.to_json(orient="split"),
    "to_json, table": lambda: FRAME.to_json(orient="table"),
    "to_json, index": lambda: FRAME.to_json(orient="index"),
    "to_json, values": lambda: FRAME.to_json(orient="values"),
    "wide records": lambda: [{"name": user, **each} for user, each in NESTED.items()],
    "inner ratings": lambda: [{"name": user, "ratings": each} for user, each in NESTED.items()],
    "inner records": lambda: [
        {"user": {"id": u}, "item": {"id": i}, "stars": r} for u, i, r in ROWS
    ],
    "wrapped": lambda: json.dumps({"version": 1, "ratings": NESTED}),
    "text file": lambda: io.StringIO(CSV),
    "gzip": lambda: gzip.compress(CSV.encode()),
    "zip": lambda: zipped({"set/ratings.csv": CSV, "set/movies.csv": "", "set/README.txt": ""}),
}


@pytest.mark.parametrize("kind", SOURCES)
def test_each_source_gives_the_same_ratings(kind):
    assert sorted(ratings(SOURCES[kind]())) == sorted(ROWS)


def test_tuples_are_taken_in_order_whatever_they_hold():
    assert ratings([("user", "item", 5), ("Total", 2, 1000)]) == [
        ("user", "item", 5),
        ("Total", "2", 1000),
    ]
    assert read([(1, 2, 3, datetime(2024, 3, 9))])[0] == [("1", "2", 3, seconds(2024, 3, 9))]
    assert "record 1" in refusal([("Sam", "Up", "five"), ("Al", "It", 4)])
    assert "record 2" in refusal([("Sam", "Up", 4), (None, "It", 4)])
    assert "record 2" in refusal([("Sam", "Up", 4), ("Al", ["It"], 4)])


def test_a_dictionary_may_be_keyed_by_item_or_list_likes():
    assert ratings({"Up": {"Sam": 4}}, users_in="columns") == [("Sam", "Up", 4)]
    assert ratings({"Sam": ["Up"]}, likes=True) == [("Sam", "Up", 1)]
    assert ratings({"Up": 4}, user="Sam") == [("Sam", "Up", 4)]


def test_json_faults_are_named():
    assert "line 3" in refusal('{"user": "a", "item": "b", "rating": 1}\n' * 2 + '{"user": \n')
    assert '"Sam" on "Up"' in refusal('{"Sam": {"Up": "good"}}')
    assert '"Sam" twice' in refusal('{"Sam": {"Up": 1}, "Sam": {"It": 2}}')
    late = (
        {"name": f"u{n}", "Up": 1, "Jaws": 2} | ({"It": 2} if n > 2_500 else {})
        for n in range(3_000)
    )
    assert '"It"' in refusal(late)


def test_stdin_and_progress(monkeypatch):
    text = CSV + "Al,Up,2\n" * 50_000
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    with open_ratings("-", ReadOptions()) as reading:
        shares = [reading.done for _ in reading.batches()]
    assert reading.label == "standard input"
    assert shares == sorted(shares)
    assert shares[0] < 0.5 < shares[-1] == 1


def test_unreadable_files(tmp_path):
    assert "none.csv" in refusal(tmp_path / "none.csv")
    assert "Cannot read" in refusal(tmp_path)
    assert "Cannot read" in refusal(gzip.compress(CSV.encode())[:-9])
    assert "--encoding utf-16" in refusal(CSV.encode("utf-16"))
    assert "--encoding utf-16" in refusal(CSV.encode("utf-16-le"))
    assert ratings(CSV.encode("utf-16"), encoding="utf-16") == ROWS
    assert "a.csv" in refusal(zipped({"a.csv": CSV, "b.csv": CSV}))


def xlsx(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, cells in sheets.items():
        sheet = book.create_sheet(name)
        for row in cells:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def test_workbooks():
    rows = [[], [None, *HEADER, "date"], [None, "'=x", 311, 4.5, datetime(2024, 3, 9, 18)]]
    book = xlsx(Notes=[["Read me"]], Data=rows)
    assert read(book, sheet="data")[0] == [("'=x", "311", 4.5, seconds(2024, 3, 9, 18))]
    assert '--sheet one of: "Data"' in refusal(book)
    assert '"Notes", "Data"' in refusal(book, sheet="Other")
    assert "row 3" in refusal(xlsx(Data=[HEADER, ROWS[0], ["Al", "Up", "#DIV/0!"]]))
    assert ratings(ods([HEADER, *ROWS])) == ROWS


def test_a_tiny_workbook_with_far_apart_cells_is_refused():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(file := io.BytesIO())
    with pytest.raises(LimitError):
        read(file.getvalue())


@pytest.mark.parametrize(
    "make",
    [
        lambda: CSV + "Al,Up," + "5" * (file_limits.CELL_CHARACTERS + 1),
        lambda: CSV + "," * 2 * file_limits.ROW_CHARACTERS,
        lambda: CSV + "," * file_limits.COLUMNS,
        lambda: "[" * 100_000,
        lambda: gzip.compress(b"\n" * 2 * file_limits.RATIO_FREE_BYTES),
        lambda: zipped({"ratings.csv": b"\n" * 2 * file_limits.RATIO_FREE_BYTES}),
        lambda: zipped({"xl/workbook.xml": b" " * 2 * file_limits.RATIO_FREE_BYTES}),
    ],
)
def test_input_past_a_limit_is_refused(make):
    with pytest.raises(LimitError):
        read(make(), skip_bad=True)


def test_memory_does_not_grow_with_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr("tastesim.importing.layout.cells._MEMORY", 1_000)
    peaks = []
    for count in (10_000, 40_000):
        path = tmp_path / f"{count}.csv"
        path.write_text(CSV + "".join(f"u{n},i{n},3\n" for n in range(count)))
        tracemalloc.start()
        with open_ratings(path, ReadOptions()) as reading:
            assert sum(len(batch.users) for batch in reading.batches()) == count + 3
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]


@pytest.fixture
def shop(tmp_path):
    path = tmp_path / "my #1 shop.db"
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("CREATE TABLE reviews (a, b, c)")
        connection.executemany("INSERT INTO reviews VALUES (?, ?, ?)", ROWS)
    return path


def test_a_query_reads_a_url_a_path_or_an_engine(shop):
    query = "SELECT * FROM reviews WHERE a NOT LIKE '%:x?'"
    engine = sa.create_engine(f"sqlite:///{shop}")
    for source in (f"sqlite:///{shop}", shop, engine):
        assert ratings(source, query=query) == ROWS
    with engine.begin() as connection:  # the caller's engine can still write
        assert connection.exec_driver_sql("DELETE FROM reviews").rowcount == 3
    engine.dispose()


def test_a_query_never_writes_or_creates(shop, tmp_path):
    engine = sa.create_engine(f"sqlite:///{shop}", isolation_level="AUTOCOMMIT")
    for query in ("DELETE FROM reviews", "WITH x AS (SELECT 1) DELETE FROM reviews RETURNING *"):
        assert "--query" in refusal(shop, query=query)
        assert "--query" in refusal(engine, query=query)
    engine.dispose()
    assert ratings(shop, query="SELECT * FROM reviews") == ROWS
    assert "no database" in refusal(f"sqlite:///{tmp_path}/new.db", query="SELECT 1")
    assert list(tmp_path.iterdir()) == [shop]


def test_a_query_on_postgresql_only_reads(postgres):
    url = postgres.new_database()
    engine = sa.create_engine(url.replace("://", "+psycopg://"), isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.exec_driver_sql("CREATE TABLE t AS SELECT 'Sam' a, 311 b, 4.50::numeric c")
        connection.exec_driver_sql("CREATE SEQUENCE s")
    for source in (url, engine):
        for query in ("SELECT nextval('s'), 1, 2", "SELECT * FROM t; COMMIT; DELETE FROM t"):
            assert "--query" in refusal(source, query=query)
        assert ratings(source, query="SELECT * FROM t WHERE a LIKE 'S%'") == [("Sam", "311", 4.5)]
    engine.dispose()


@pytest.mark.parametrize("password", ["hunter2", "hun@ter2"])
@pytest.mark.parametrize("query", [None, "SELECT 1"])
def test_a_password_is_never_shown(password, query):
    url = f"nosuchengine://me:{password}@/shop"
    with pytest.raises(InputError) as caught, open_ratings(url, ReadOptions(query=query)):
        pass
    assert "ter2" not in str(caught.value)


LETTERBOXD = "Date,Name,Year,Letterboxd URI,Rating\n2024-01-05,1917,2019,https://boxd.it/a,4.5\n"
IMDB = (
    "Const,Your Rating,Date Rated,Title,Original Title,Title Type,IMDb Rating,Year,Num Votes\n"
    "tt1,9,2023-02-01,1917,1917,Movie,8.2,2019,7\n"
    "tt2,3,2023-02-01,Home,Home,Movie,6.6,2015,7\n"
    "tt3,4,2023-02-01,Home,Home,TV Series,5.1,2015,7\n"
)


def test_film_sites_meet_on_one_name_and_keep_works_apart():
    download = zipped({"ratings.csv": LETTERBOXD, "deleted/ratings.csv": "", "watched.csv": ""})
    assert ratings(download, user="Amy") == [("Amy", "1917 (2019)", 4.5)]
    items = [item for _, item, _ in ratings(IMDB, user="Bo")]
    assert items == ["1917 (2019)", "Home (2015) (tt2)", "Home (2015) (tt3)"]
    assert "--user" in refusal(IMDB)
    for text, scale in ((LETTERBOXD, (0.5, 5)), (IMDB, (1, 10))):
        with open_ratings(upload(text), ReadOptions(user="Amy")) as reading:
            assert reading.scale == scale


def test_a_rewatch_is_the_same_film():
    diary = (
        "Date,Name,Year,Letterboxd URI,Rating,Rewatch,Tags,Watched Date\n"
        "2024-05-01,Up,2009,https://boxd.it/a,3,,,2020-01-02\n"
        "2024-05-01,Up,2009,https://boxd.it/b,5,Yes,,\n"
        "2024-05-01,It,2017,https://boxd.it/c,,,,2024-04-01\n"
    )
    assert read(diary, user="Amy")[0] == [
        ("Amy", "Up (2009)", 3, seconds(2020, 1, 2)),
        ("Amy", "Up (2009)", 5, seconds(2024, 5, 1)),
    ]


def test_two_works_of_one_title_stay_apart_in_a_persons_list():
    books = "Book Id,Title,Author,My Rating\n1,Emma,Jane Austen,4\n2,Emma,Kaoru Mori,5\n"
    items = [row[1] for row in ratings(books, user="Amy")]
    assert items == ["Emma (Jane Austen)", "Emma (Kaoru Mori)"]
    films = "Title,Year,Rating\nDune,1984,2\nDune,2021,4\nUp,2009,5\n"
    assert [row[1] for row in ratings(films, user="Amy")] == ["Dune (1984)", "Dune (2021)", "Up"]


@pytest.mark.parametrize(
    "text",
    [
        'movieId,title,genres\n007,"Up, Up",Sci-Fi|Drama\n2,It,(no genres listed)\n',
        "007::Up, Up::Sci-Fi|Drama\n2::It::\n",
        'Year;Name;ID;Tags\n2009;Up, Up;007;"Sci-Fi, Drama"\n2017;It;2;\n',
        'sku,name,category\n007,"Up, Up",Sci-Fi;Drama\n2,It,\n',
        'ref,title,tags\n007,"Up, Up",Sci-Fi;Drama\n2,It,\n',
        '[{"id": "007", "title": "Up, Up", "tags": ["Sci-Fi", "Drama"]}, {"id": 2, "title": "It"}]',
    ],
)
def test_catalogues(text):
    assert list(read_catalog(upload(text), ReadOptions()).entries.values()) == [
        CatalogEntry("007", "Up, Up", ("Sci-Fi", "Drama")),
        CatalogEntry("2", "It", ()),
    ]


@pytest.mark.parametrize("text", [CSV, "1::2::5::964982703\n1::3::4::964982703\n"])
def test_ratings_are_no_catalogue(text):
    with pytest.raises(InputError, match="catalogue"):
        read_catalog(upload(text), ReadOptions())


@pytest.mark.parametrize(
    "text", ["item,rating,user\n07,,Sam\n8,x,Al\n", "Sam,07\nAl,8\n", "Sam\t07\t4\nAl\t8\t2\n"]
)
def test_pairs(text):
    with open_pairs(upload(text), ReadOptions()) as pairs:
        assert list(pairs) == [("Sam", "07"), ("Al", "8")]


@pytest.mark.parametrize(
    "options",
    [{"user_col": 0}, {"users_in": "up"}, {"encoding": "rot13"}, {"user": "A", "user_col": 1}],
)
def test_options_are_checked(options):
    with pytest.raises(InputError, match=next(iter(options))):
        LoadOptions.of(options)
