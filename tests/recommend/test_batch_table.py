"""`recommend --all --into`."""

import pytest

import tastesim
from tastesim.recommend.service import BatchRecommendations
from tastesim.storage.events import PAST
from tastesim.storage.list_tables import relabelled

STORED = "SELECT p.* FROM picks p JOIN users ON name = user_name ORDER BY id, rank"


@pytest.mark.both_stores
def test_the_table_holds_the_lists_and_is_replaced(bands, place, run, alike):
    assert bands.recommend_into("Picks", method="users").rows == len(bands.sql(STORED))
    alike(bands.sql(STORED), bands.recommend_all(method="users").values())
    bands.sql("CREATE VIEW mine AS SELECT max(rank) AS longest FROM picks", write=True)
    assert "picks" in run("recommend", "--all", "-n", 1, "--into", "picks", "--db", place).stdout
    alike([r[:-1] for r in bands.sql(STORED)], [r[:-1] for r in bands.recommend_all(n=1).values()])
    assert bands.sql("SELECT * FROM mine") == [(1,)]


@pytest.mark.both_stores
def test_no_other_table_is_touched(bands):
    bands.recommend_into("picks")
    bands.sql("ALTER TABLE picks RENAME TO kept", write=True)
    bands.sql("CREATE TABLE picks AS SELECT 1 AS mine", write=True)
    for name in ("picks", "PICKS", "kept", "ratings", "recommendations", "tastesim_version"):
        with pytest.raises(tastesim.ConflictError, match="left alone"):
            bands.recommend_into(name)
    for name in ("", "a.b", "x" * 64):
        with pytest.raises(tastesim.OptionError):
            bands.recommend_into(name)
    assert bands.sql("SELECT * FROM picks") == [(1,)]
    odd = bands.recommend_into('50% "off"; :now')
    assert bands.sql('SELECT count(*) FROM "50% ""off""; :now"') == [(odd.rows,)]


@pytest.mark.both_stores
@pytest.mark.parametrize("step", ["Reading the ratings", "Storing the lists"])
def test_a_run_that_stops_leaves_the_earlier_rows(bands, step):
    def stop(now, done):
        if now == step:
            raise KeyboardInterrupt

    bands.recommend_into("picks")
    before = bands.sql(STORED)
    with pytest.raises(KeyboardInterrupt):
        bands.recommend_into("picks", method="popular", progress=stop)
    assert bands.sql(STORED) == before


@pytest.mark.both_stores
def test_a_forgotten_user_leaves_the_table(bands):
    def mentions(name):
        return [row for row in bands.sql("SELECT * FROM picks") if name in f"{row[0]} {row[-1]}"]

    bands.recommend_into("picks")
    neighbor = "Veronica"
    for name in (neighbor, "Hailey"):
        assert mentions(name)
        bands.forget(name)
        assert not mentions(name)


def test_a_user_deleted_during_the_run_is_not_stored(served, client, monkeypatch):
    computed = BatchRecommendations.batches

    def then_delete(everyone):
        yield from computed(everyone)
        client.execute("DELETE FROM users WHERE name = 'u1'")

    monkeypatch.setattr(BatchRecommendations, "batches", then_delete)
    stored = served.recommend_into("picks")
    rows = served.sql("SELECT user_name, because FROM picks")
    assert len(rows) == stored.rows
    assert not [row for row in rows if "u1" in (row[0], row[1].split()[0])]


def test_show_sql_writes_nothing_and_stray_options_are_refused(bands, place, run):
    shown = run("recommend", "--all", "--into", "picks", "--show-sql", "--db", place).stdout
    assert len(bands.sql(shown)) == len(list(bands.recommend_all()))
    with pytest.raises(tastesim.InputError, match="picks"):
        bands.sql("SELECT * FROM picks")
    for option in ("--into", "--engine"):
        assert "--all" in run("recommend", "Sam", option, "x", "--db", place, code=2).stderr


@pytest.mark.both_stores
def test_a_stored_reason_names_nobody_as_the_first_event_may_come_later(db):
    names = ["30", "Sam", "Sam Smith", "Sam rated it 4"]
    for name in names:
        db.rate_many([(name, f"{name} 1", 4), (name, f"{name} 2", 2.5)])
        db.rate(f"fan of {name}", f"{name} 1", 4)
    assert db.recommend("fan of Sam")[0].because == "Sam rated it 2.5"
    db.recommend_into("picks", n=1)
    reasons = db.sql("SELECT because FROM picks WHERE user_name LIKE 'fan%'")
    assert reasons == [("1 person with similar taste rated it 2.5",)] * len(names)


@pytest.mark.both_stores
def test_an_erased_or_merged_item_leaves_the_reasons(db):
    titles = {"1": "Rocky", "2": "Rocky 2", "3": "50% (o_f)"}
    db.kinds("free download", 1)
    kinds = ["free download", *(kind for kind in PAST if kind != "dislike")]
    for item in titles:
        fans = [f"fan {number} of {item}" for number in range(12)]
        db.rate_many([(fan, each, 5) for fan in fans for each in (item, f"after {item}")])
        db.rate(f"rater of {item}", item, 5)
        db.event_many([(f"{kind} of {item}", item, kind) for kind in kinds])
    db.train()
    for item, title in titles.items():  # after training, or one Rocky would lead to the other
        db.item(item, title=title)
    db.recommend_into("picks", n=1, method="items")

    def reasons(item):
        rows = db.sql("SELECT user_name, because FROM picks ORDER BY user_name")
        return [why for user, why in rows if user.endswith(item) and "fan" not in user]

    before = {item: reasons(item) for item in titles}
    assert {"you rated Rocky 5", "your free download of Rocky"} <= {*before["1"]}
    db.forget("1", items=True)
    db.merge("3", "2", items=True)
    assert reasons("1") == [why.replace("Rocky", "something") for why in before["1"]]
    assert reasons("2") == before["2"]
    assert reasons("3") == [why.replace(titles["3"], "Rocky 2") for why in before["3"]]


@pytest.mark.parametrize(
    "form",
    ["goes with @", "you like @", "like @", "like @, which you rated 4.5", "like @, from your x"],
)
def test_only_the_whole_label_is_replaced(form):
    assert relabelled(form.replace("@", "like"), "like", "B", []) == form.replace("@", "B")
    for other in (form.replace("@", "A 2"), form.replace("@", "The A")):
        assert relabelled(other, "A", "B", []) == other


@pytest.mark.both_stores
def test_an_item_erased_during_the_run_is_not_stored(bands, monkeypatch):
    computed = BatchRecommendations.batches

    def then_erase(everyone):
        yield from computed(everyone)
        bands.forget("Phoenix", items=True)

    assert "Phoenix" in {row.item_name for row in bands.recommend_all()}
    monkeypatch.setattr(BatchRecommendations, "batches", then_erase)
    assert bands.recommend_into("picks").rows == len(bands.sql(STORED))
    assert "Phoenix" not in str(bands.sql(STORED))
