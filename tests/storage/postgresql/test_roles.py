"""Roles other than the owner: they start with nothing, and the documented grants suffice."""

import re
from functools import partial
from pathlib import Path

import psycopg
import pytest

import tastesim
from event_oracle import assert_derived_tables_are_right
from logs import at, fashions, load
from samples import clustered_ratings

GUIDE = (Path(__file__).parents[3] / "docs" / "operations.md").read_text("utf-8")


@pytest.fixture
def role(url, client):
    name = f"role_{url.rpartition('/')[2]}"
    client.execute(f"CREATE ROLE {name} LOGIN")
    return name


def run_grants(client, role, title):
    """Runs one of the guide's blocks of grants for `role`."""
    [block] = re.findall(rf"```sql\n-- {title}\n(.*?)```", GUIDE, re.S)
    client.execute(re.sub(r"\btastesim\b", "public", block).replace("storefront", role))


@pytest.fixture
def grant(served, client, role):
    return partial(run_grants, client, role)


@pytest.fixture
def their_url(url, postgres, role):
    return postgres.direct_url(url.rpartition("/")[2]).replace("tastesim@", f"{role}@")


def test_default_privileges_open_nothing_of_tastesim(url, client, role):
    for kind in ("TABLES", "SEQUENCES", "FUNCTIONS"):
        client.execute(f"ALTER DEFAULT PRIVILEGES GRANT ALL ON {kind} TO {role}")
    client.execute("CREATE TABLE orders (id integer)")
    with tastesim.connect(url, create=True) as db:
        db.seed()
        db.recommend_into("picks")
    usable = (
        "SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace "
        "AND relkind <> 'i' "
        "AND has_table_privilege(%(role)s, oid, 'SELECT, INSERT, UPDATE, DELETE') "
        "UNION SELECT proname FROM pg_proc WHERE pronamespace = 'public'::regnamespace "
        "AND has_function_privilege(%(role)s, oid, 'EXECUTE')"
    )
    assert client.execute(usable, {"role": role}).fetchall() == [("orders",)]


@pytest.mark.parametrize("value", ["'on'", "txid_current()::text"])
def test_a_client_cannot_pause_the_triggers(served, grant, their_url, value):
    grant("Grants")
    pause = "".join(
        f"SELECT set_config('tastesim.{name}', {value}, false); " for name in ("paused", "applying")
    )
    with psycopg.connect(their_url, autocommit=True) as raw:
        with pytest.raises(psycopg.IntegrityError, match="outside the scale"):
            raw.execute(f"{pause} INSERT INTO named_ratings VALUES ('Zed', 'i1', 999)")
        raw.execute(f"{pause} INSERT INTO named_ratings VALUES ('Zed', 'i1', 3)")
    assert len(served.ratings("Zed")) == 1
    assert_derived_tables_are_right(served.sql)


def test_the_documented_grants_suffice_to_record_a_list(served, grant, their_url):
    grant("Grants")
    with psycopg.connect(their_url) as raw:
        raw.execute("INSERT INTO named_impressions VALUES ('home', NULL, 'Zed', 'i1', 1)")
    assert [(row.shelf, row.shown) for row in served.report()] == [("home", 1)]


def test_the_documented_grants_suffice_for_python(served, grant, their_url):
    served.train()
    with pytest.raises(tastesim.ReadOnlyError, match="Roles on PostgreSQL"):
        tastesim.connect(their_url)
    grant("Reading from Python")
    with tastesim.connect(their_url) as db:
        for ask in (
            lambda each: each.recommend("u1"),
            lambda each: each.recommend(recent=["i1", "i2"], ignore_unknown=True),
            lambda each: each.similar("i1"),
            lambda each: list(each.recommend_all().values()),
            lambda each: each.stats().ratings,
        ):
            assert ask(db) == ask(served)
        with pytest.raises(tastesim.ReadOnlyError, match="refused this role"):
            db.rate("Zed", "i1", 3)
        grant("Writing from Python")
        db.event("Zed", "novelty", "view")
        db.event_many([("Zed", "i2", "purchase", 2, "2024-03-09 18:02:00")])
        db.rate("Zed", "i1", 5)
        db.item("novelty", title="New", tag=["new"], set={"available": False})
        db.import_ratings(clustered_ratings(60, 30), prefix="more ")
        db.train()
        db.forget("u2")
        assert db.recommend("Zed") == served.recommend("Zed")
    assert_derived_tables_are_right(served.sql)


def test_the_documented_grants_suffice_to_train_and_renew(url, client, role, their_url):
    with tastesim.connect(url, create=True) as owner:
        load(owner, fashions())
    run_grants(client, role, "Reading from Python")
    run_grants(client, role, "Writing from Python")
    with tastesim.connect(their_url) as db:
        assert db.train(if_due=True).trained
        # A renewal that is refused raises nothing, so only the list can show that it ran.
        db.event_many([(f"u{n}", "Craze", "purchase", 1, at(2424 + n / 60)) for n in range(150)])
        assert db.recommend("nobody", ignore_unknown=True)[0].item_name == "Craze"
    client.execute(f"REVOKE ALL ON ALL TABLES IN SCHEMA public FROM {role}")
    run_grants(client, role, "Grants")
    with psycopg.connect(their_url) as raw:
        listed = "SELECT item_name, method FROM recommendations WHERE user_name = 'u400'"
        assert ("Craze", "items") in raw.execute(listed).fetchall()


def test_what_keeps_a_role_out_is_named(url, client, role, their_url):
    tastesim.connect(url, schema="shop", create=True).close()
    with pytest.raises(tastesim.ReadOnlyError, match="denied for schema shop"):
        tastesim.connect(their_url, schema="shop")
    client.execute(
        f"GRANT USAGE ON SCHEMA shop TO {role}; GRANT SELECT ON shop.tastesim_version TO {role}; "
        "ALTER TABLE shop.tastesim_version ENABLE ROW LEVEL SECURITY"
    )
    with pytest.raises(tastesim.ReadOnlyError, match="Row-level security"):
        tastesim.connect(their_url, schema="shop")
