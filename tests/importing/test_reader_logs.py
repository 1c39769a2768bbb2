"""Order exports, play histories and product feeds."""

import io
import json
from decimal import Decimal

import polars as pl
import pytest

import tastesim
from importing.reader_tools import ratings, read, refusal, seconds, upload
from tastesim.importing.extract import long_tables
from tastesim.importing.read_options import ReadOptions
from tastesim.importing.sources import open_ratings, read_catalog

DAY, MORNING = seconds(2024, 3, 20), seconds(2024, 3, 20, 8, 15)


@pytest.mark.parametrize(
    ("header", "cells", "options", "expected"),
    [
        ("Date,Time", "20-03-2024,08:15:00", {}, MORNING),
        ("Time,Date", "8:15 AM,2024-03-20 00:00:00", {}, MORNING),
        ("Datum,Uhrzeit", "20.03.2024,08:15", {}, MORNING),
        ("order_date,shop,order_time", "2024-03-20,x,08:15", {}, MORNING),
        ("Date,Time", "2024-03-20,08:15", {"time_col": "Date"}, MORNING),
        ("Date,Time", "2024-03-20,08:15", {"time_col": "Time"}, MORNING),
        ("Date,Time", "2024-03-20,08:15", {"ignore_cols": "Time"}, DAY),
        ("Date,Time", "2024-03-20,", {}, DAY),
        ("Date,Duration", "2024-03-20,00:03:15", {}, DAY),
        ("Date,Genre,Time", "2024-03-20,Pop,3:15", {}, DAY),
        ("date,seen", "2024-03-20,2024-03-20T08:15:00Z", {}, MORNING),
        ("date,seen", "2024-03-20,2024-03-20T08:15:00Z", {"time_col": "date"}, DAY),
        ("event_date,micros", f"20240320,{MORNING}000000", {}, MORNING),
        ("order_date,shipped_at", "2024-03-20,2024-03-24 08:15:00", {}, DAY),
        ("event_date", "20240320", {}, DAY),
    ],
)
def test_the_finest_time_counts(header, cells, options, expected):
    rows, _ = read(f"user,item,{header}\nAda,tea,{cells}\n", kind="play", **options)
    assert rows[0][-1] == expected


def test_a_date_and_a_time_are_joined_in_every_layout():
    at = "2024-03-20,08:15"
    assert read(f"Ada,tea,4,{at}\n")[0] == [("Ada", "tea", 4, MORNING)]
    assert read(f"Date,Time,Name,Up,It\n{at},Ada,4,2\n")[0][1] == ("Ada", "It", 2, MORNING)
    basket = f"Date,Time,Item 1,Item 2\n{at},tea,jam\n"
    assert [row[1::3] for row in read(basket, baskets=True)[0]] == [
        ("tea", MORNING),
        ("jam", MORNING),
    ]


def test_a_zone_that_cannot_be_placed_is_read_as_utc_and_named():
    rows, report = read("user,item,rating,Timestamp\nAda,tea,4,2024/03/20 8:15:00 AM AST\n")
    assert rows[0][-1] == MORNING
    assert "AST" in report.notes[0]


@pytest.mark.parametrize("marker", ["NA", "null", "(not set)", "-1", "0", "Guest"])
def test_a_marker_among_ids_is_nobody(marker):
    text = "user,item\n" + "".join(f"{n},tea\n{marker},jam\n" for n in range(1, 30))
    assert f'line 3, column 1 ("user"): "{marker}"' in refusal(text, kind="view")
    rows, report = read(text, kind="view", skip_bad=True)
    assert ({row[1] for row in rows}, report.skipped) == ({"tea"}, 29)
    assert len(ratings(text, kind="view", missing="none")) == 58


@pytest.mark.parametrize("users", [["NA", "NA", "Ada", "Bo"], ["007", "7", "NA"], range(30)])
def test_a_name_that_looks_like_a_marker_is_kept(users):
    text = "user,item\n" + "".join(f"{user},tea\n" for user in users)
    assert [row[0] for row in ratings(text, kind="view")] == list(map(str, users))


PLAYS = (
    "user,artistName,track\nAda,Herons,Intro\nBo,Tractor,Intro\nBo,HERONS,Intro\nBo,Herons,Salt\n"
)


def test_namesakes_stay_apart_in_a_log_of_several_people():
    items = [row[1] for row in ratings(PLAYS, kind="play", item_col="track")]
    assert items == ["Intro (Herons)", "Intro (Tractor)", "Intro (Herons)", "Salt"]
    assert ratings(PLAYS, kind="play", item_col="artistName")[1][1] == "Tractor"


def test_a_work_keeps_its_first_name_in_a_log_too_long_to_hold(monkeypatch):
    monkeypatch.setattr(long_tables, "_CHUNKS_AT_ONCE", 1)
    text = "artist,track\n" + "Herons,Intro\n" * 3_000 + "Tractor,Intro\nHerons,Intro\n"
    items = [row[1] for row in ratings(text, kind="play", user="Me")]
    assert items == ["Intro"] * 3_000 + ["Intro (Tractor)", "Intro"]


def test_namesakes_stay_apart_between_two_peoples_files(empty_file):
    with tastesim.connect(empty_file) as db:
        for user, artist in (("Ada", "Herons"), ("Bo", "Tractor"), ("Cy", "Herons")):
            db.import_ratings(upload(f"artist,track\n{artist},Intro\n"), user=user, kind="play")
        found = db.sql("SELECT user_name, item_name FROM named_events ORDER BY 1")
    assert found == [("Ada", "Intro"), ("Bo", "Intro (Tractor)"), ("Cy", "Intro")]


@pytest.mark.parametrize(("years", "count"), [((1984, 2021), 2), ((2023, 2024), 1)])
def test_a_year_tells_works_apart_unless_it_is_that_of_the_event(years, count):
    text = "title,year,date\nDune,{},2023-12-31\nDune,{},2024-01-01\n".format(*years)
    assert len({row[1] for row in ratings(text, user="Me", kind="watch")}) == count


def test_nested_json_is_read_by_its_leaves():
    film = {"rating": 8, "movie": {"title": "Dune", "year": 2021, "ids": {"trakt": 4}}}
    assert ratings(json.dumps([film]), user="Me") == [("Me", "Dune (2021)", 8)]
    lines = [{"id": 7, "title": "Tea", "quantity": 2}, {"id": 8, "title": "Jam", "quantity": 1}]
    order = {"id": 1, "customer": {"id": 5}, "products": lines}
    bought = [("5", "7", "purchase", 2), ("5", "8", "purchase", 1)]
    assert ratings(json.dumps([order]), kind="purchase") == bought


@pytest.mark.parametrize(
    ("text", "options", "titles"),
    [
        ("App ID,Name,Hours\n10,Moss,2\n20,Tin,3\n", {"user": "Me"}, {"10": "Moss", "20": "Tin"}),
        ("user,item_id,label\nA,1,Moss\nB,1,Moss\nA,2,Tin\n", {}, {"1": "Moss", "2": "Tin"}),
        ("user,item_id,title\nA,1,Moss\nB,1,Mos\nA,2,Tin\n", {}, {"1": "Moss", "2": "Tin"}),
        ("user,item_id,remark\nA,1,Fine\nB,2,Too long\n", {}, {}),
        ("user,item_id,mood\nA,1,Glad\nB,1,Sad\nA,2,Glad\n", {}, {}),
    ],
)
def test_text_that_goes_one_to_one_with_the_ids_is_their_titles(text, options, titles):
    with open_ratings(upload(text), ReadOptions(kind="play", **options)) as reading:
        list(reading.batches())
    assert reading.titles == titles


@pytest.mark.parametrize("options", [{}, {"rating_col": "EVENT_VALUE"}])
def test_ratings_among_events(options):
    text = "USER_ID,ITEM_ID,EVENT_VALUE,EVENT_TYPE\n1,7,9,RATING\n1,8,0.5,CLICK\n"
    assert ratings(text, **options) == [("1", "7", 9), ("1", "8", "click", 1)]


def test_further_pairs_are_not_dropped_in_silence():
    text, first = "Ada,Up,9,It,7\nBo,It,8,Up,6\n", {"user_col": 1, "item_col": 2, "rating_col": 3}
    assert "--ignore-col 4 --ignore-col 5" in refusal(text, **first)
    assert ratings(text, **first, ignore_cols=[4, 5]) == [("Ada", "Up", 9), ("Bo", "It", 8)]
    second = {"user_col": 1, "item_col": 4, "rating_col": 5}
    assert ratings(text, **second, ignore_cols=[2, 3]) == [("Ada", "It", 7), ("Bo", "Up", 6)]
    assert "pair" in read(f"Name,Film 1,Rating 1,Film 2,Rating 2\n{text}", **first)[1].notes[0]


def test_one_item_on_each_line_is_no_basket():
    text = "Transaction,Item,period\n1,tea,morning\n1,jam,morning\n2,tea,evening\n"
    assert "--kind purchase and --user-col" in refusal(text, baskets=True)
    assert ratings(text, kind="purchase", user_col="Transaction")[1][:2] == ("1", "jam")


def test_one_refusal_names_every_missing_option():
    rows = "".join(f"{n},A{n % 7},Thing {n % 7},2,{n % 50 + 1}\n" for n in range(2_500))
    text = f"InvoiceNo,Ref,Description,Quantity,CustomerID\n{rows}9,A1,Thing 1,1,\n"
    message = refusal(text)
    assert all(name in message for name in ("--item-col", "--kind purchase", "--skip-bad"))
    assert len(ratings(text, item_col="Ref", kind="purchase", skip_bad=True)) == 2_500


@pytest.mark.parametrize(("header", "cells"), [("n", "900"), ("Units sold,Order qty", "2,3")])
def test_the_advice_to_read_events_comes_with_the_question_about_amounts(header, cells):
    text = f"user,item,{header}\nA,x,{cells}\n"
    assert all(name in refusal(text) for name in ("--kind purchase", "--amount-col 3"))
    assert len(ratings(text, kind="purchase", amount_col=3)) == 1


def test_a_point_among_whole_amounts_may_mark_thousands():
    text = "user,item,quantity\nA,x,{}\nA,y,1.200\n"
    assert "thousands" in refusal(text.format(3), kind="purchase")
    assert ratings(text.format(3.5), kind="purchase")[1][-1] == 1.2


def test_a_decimal_id_is_written_out():
    ids = pl.Series([Decimal(0), Decimal(120), Decimal("1.50")], dtype=pl.Decimal(38, 10))
    pl.DataFrame({"user": ids, "item": "tea", "rating": 4}).write_parquet(file := io.BytesIO())
    assert [row[0] for row in ratings(file.getvalue())] == ["0", "120", "1.5"]


def catalog(text):
    """The entries, each attribute's values, and the report."""
    found = read_catalog(upload(text), ReadOptions())
    return [*found.entries.values()], {a.name: a.values for a in found.attributes}, found.source


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["28.00 USD", "1299 USD"], [28, 1299]),
        (["EUR 2,50", "EUR 1.200,00"], [2.5, 1200]),
        (["R$ 3", "R$ 4"], [3, 4]),
        (["$8.00", "#DIV/0!", "$9.50"], [8, 9.5]),
        (["8 USD", "9 EUR"], ["8 USD", "9 EUR"]),
        (["ISO 9001", "ISO 14001"], ["ISO 9001", "ISO 14001"]),
    ],
)
def test_prices(cells, expected):
    text = "sku,price\n" + "".join(f'p{n},"{cell}"\n' for n, cell in enumerate(cells))
    assert list(catalog(text)[1]["price"].values()) == expected


@pytest.mark.parametrize(
    ("header", "yes", "no"),
    [
        ("availability", "preorder", "https://schema.org/OutOfStock"),
        ("available", "In Stock", "Not available"),
        ("In stock?", "backorder", "0"),
        ("in_stock", "12", "0"),
        ("stock", "3", "0"),
        ("Qty on hand", "12.0", "-2.0"),
        ("inventory_quantity", "10+", "0"),
        ("Stock,In stock?", "0,backorder", "5,0"),
        ("Sold out", "no", "TRUE"),
        ("status", "instock", "Sold out"),
    ],
)
def test_stock_sets_availability(header, yes, no):
    values = catalog(f"sku,title,{header}\na,Mug,{yes}\nb,Cup,{no}\nc,Pot,\n")[1]
    assert values["available"] == {"a": True, "b": False}


def test_other_words_about_stock_set_nothing():
    text = "sku,Gift wrap,Button when empty\na,Available,Sold out\nb,Not available,Sold out\n"
    assert "available" not in catalog(text)[1]


def test_the_first_of_an_items_rows_counts_and_any_makes_it_available():
    text = "Handle,Title,Price,In stock\nshirt,Shirt,20,0\nshirt,,35,1\nshirt,Shirt XL,35,0\n"
    entries, values, report = catalog(text)
    assert [entry.title for entry in entries] == ["Shirt"]
    assert (values["Price"], values["available"]) == ({"shirt": 20}, {"shirt": True})
    assert any('"Price"' in note and '"shirt"' in note for note in report.notes)


@pytest.mark.parametrize(
    ("header", "rows", "total"),
    [
        ("sku,title,price", "1,Total,2\n2,Mug,3", "Total,,5"),
        ("sku,title,price", "1,Total,2\n2,Mug,3", ",Grand total,5"),
        ("item,price", "Colgate Total,2\nMean,3", "TOTAL,5"),
    ],
)
def test_a_total_is_no_product(header, rows, total):
    entries, _, report = catalog(f"{header}\n{rows}\n{total}\n")
    assert len(entries) == 2
    assert "sums up" in report.left_out["line 4"]
