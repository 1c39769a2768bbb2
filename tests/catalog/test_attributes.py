"""Attributes: from a catalogue, from `item` and from SQL, and the conditions on them."""

import pytest
from sqlalchemy import select

from tastesim import ConflictError, InputError, LimitError, OptionError, UnknownNameError
from tastesim.recommend.engines.duckdb import open_snapshot
from tastesim.storage import attributes
from tastesim.storage.schema.tables import items

SHOP = (
    "sku,title,tags,Price,brand,Vegan,code,added,available",
    "a,Red mug,Kitchen,2.50,Acme,yes,007,2024-01-05,yes",
    "b,Blue mug,Kitchen,10,O'Neil,no,12,2024-03-01,",
    "c,Clock,Home,N/A,acme,TRUE,x1,2023-12-31,0",
)


@pytest.fixture
def shop(db, write):
    db.import_catalog(write("shop.csv", *SHOP))
    return db


def meeting(db, text):
    """The items that meet a condition, which DuckDB must agree on."""
    with db.store.reading() as connection, open_snapshot() as snapshot:
        condition = attributes.parse_condition(connection, text)
        query = select(items.c.name).where(condition.holds(items.c.id)).order_by(items.c.name)
        snapshot.copy_for(db.store, connection, query)
        found = connection.scalars(query).all()
        assert [name for (name,) in snapshot.rows(query)] == found
    assert [name for (name,) in db.sql(db.store.render(query))] == found
    return "".join(found)


def test_other_columns_become_attributes_of_their_kind(shop):
    assert shop.items("a")[0].attributes == {
        "Price": 2.5,
        "Vegan": True,
        "added": "2024-01-05",
        "available": True,
        "brand": "Acme",
        "code": "007",
    }
    assert shop.items("b")[0].attributes["code"] == "12"
    assert shop.import_catalog("shop.csv").catalog.values == 0


def test_the_report_names_every_column(db, write):
    lines = ["sku,name,price,Price,a<b,story,", f"a,Mug,1,2,3,{'x' * 1001},4"]
    report = db.import_catalog(write("shop.csv", *lines))
    assert report.catalog.source.used == {"item": "sku", "title": "name", "attribute": "price"}
    assert report.catalog.attributes == {"price": "number"}
    assert report.catalog.source.left_out.keys() == {"Price", "a<b", "story", "column 7"}
    assert all(f'"{name}"' in "".join(report.lines()) for name in lines[0].split(",")[:-1])


@pytest.mark.parametrize(
    "lines",
    [
        ["sku;price", "a;2,50", "b;1.299,00"],
        ["sku,price", "a,$2.50", 'b,"$1,299.00"'],
        ["sku,price", 'a,"2,50 €"', "b,1299 €"],
    ],
)
def test_prices_as_spreadsheets_save_them(db, write, lines):
    db.import_catalog(write("shop.csv", *lines))
    assert [item.attributes["price"] for item in db.items(["a", "b"])] == [2.5, 1299]


@pytest.mark.both_stores
def test_conditions(shop):
    expected = {
        "price<3": "a",
        "Price >= 10": "b",
        "price=2.50": "a",
        "price!=2.5": "b",
        "brand=Acme": "a",
        "brand=O'Neil": "b",
        "brand=x' OR '1'='1": "",
        "brand<a": "ab",
        "vegan=true": "ac",
        "vegan!=yes": "b",
        "code=007": "a",
        "code>10": "b",
        "added>=2024-01-01": "ab",
        "available=yes": "ab",
        "available=no": "c",
    }
    assert {text: meeting(shop, text) for text in expected} == expected


@pytest.mark.both_stores
def test_wrong_conditions(shop):
    for text in (
        "price",
        "price<",
        "<3",
        "price<<3",
        "price<cheap",
        "price=nan",
        "brand<3",
        "vegan=2",
    ):
        with pytest.raises(OptionError):
            meeting(shop, text)
    with pytest.raises(UnknownNameError, match='Did you mean "Price"'):
        meeting(shop, "prise<3")


@pytest.mark.both_stores
def test_any_client_reads_and_writes_attributes(shop, place, shell):
    add = "INSERT INTO item_attributes SELECT id, '{}', {} FROM items WHERE name = '{}';"
    shell(place, add.format("Price", 0.5, "c") + add.format("available", "FALSE", "b"))
    assert (meeting(shop, "price<3"), meeting(shop, "available=yes")) == ("ac", "a")
    cheap = "SELECT count(*) FROM item_numbers WHERE name = 'Price' AND value < 3"
    assert shell(place, cheap).stdout.split()[-1] == "2"
    if not place.startswith("postgresql"):
        assert shop.sql(cheap.replace("item_numbers", "item_attributes")) == [(2,)]
    for wrong in (
        "UPDATE item_attributes SET value = 'maybe' WHERE name = 'available'",
        "INSERT INTO item_attributes VALUES (999, 'Price', 1)",
    ):
        assert shell(place, wrong, check=False).returncode
    shell(place, "DELETE FROM items")
    assert not shop.attributes()


def test_item_adds_and_changes_only_what_it_is_given(shop):
    added = shop.item("d", title="Jug", tag=["Kitchen", "New"], set={"price": 4, "vegan": "no"})
    assert (added.added, added.attributes) == (True, {"Price": 4, "Vegan": False})
    changed = shop.item("Jug", tag="Sale", untag="new", set={"price": None, "code": 5})
    assert (changed.name, changed.title, changed.tags) == ("d", "Jug", ("Kitchen", "Sale"))
    assert changed.attributes == {"Vegan": False, "code": "5"}
    assert not shop.item("d", title="Jug", tag="sale", set={"Vegan": False}).changed
    assert shop.item("d", title="").title is None


@pytest.mark.parametrize(
    "values",
    [{"price": "2,50"}, {"price": float("inf")}, {"available": 7}, {"a=b": 1}, {"x": [1]}, ["x"]],
)
def test_a_wrong_value_changes_nothing(shop, everything, values):
    before = everything(shop)
    with pytest.raises(InputError):
        shop.item("new", title="New", set=values)
    assert everything(shop) == before


def test_the_number_of_attributes_is_limited(shop):
    with pytest.raises(LimitError):
        shop.item("a", set={f"x{n}": n for n in range(100)})


@pytest.mark.both_stores
def test_the_command(shop, typed):
    done = typed(
        "item", "e", "--title", "Pot", "--tag", "Home", "--set", "price=3", "--set", "x=a=b"
    )
    assert done.stdout == 'Added e, "Pot". Tags: Home. Attributes: Price=3, x=a=b.\n'


def test_a_sync_makes_the_catalogue_equal_the_file(shop, write):
    report = shop.import_catalog(
        write("feed.csv", "sku,title,price", "a,,", "c,Clock,7"), sync=True
    )
    assert (report.catalog.made_unavailable, meeting(shop, "available=yes")) == (1, "ac")
    (mug,) = shop.items("a")
    assert (mug.title, mug.tags, "Price" in mug.attributes) == (None, ("Kitchen",), False)
    shop.import_catalog(write("feed.csv", "sku,price", "b,1"), sync=True)
    assert meeting(shop, "available=yes") == "b"


def test_a_sync_from_a_file_cut_short_needs_force(db, everything):
    feed = [{"sku": f"s{n}", "price": n} for n in range(150)]
    db.import_catalog(feed)
    before = everything(db)
    with pytest.raises(ConflictError, match="force"):
        db.import_catalog(feed[:49], sync=True)
    assert everything(db) == before
    assert db.import_catalog(feed[:49], sync=True, force=True).catalog.made_unavailable == 101
