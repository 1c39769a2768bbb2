"""What an import may change."""

import json
import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from datetime import datetime

import pytest
from sqlalchemy.event import listens_for

import tastesim
from tastesim import ConflictError, InputError, OptionError
from tastesim.importing.load import apply, records
from tastesim.storage import bulk_writes

HEAD = "user,item,rating"
DATED = "user,item,rating,date"
FIRST = [("Sam", "Alien", 5), ("Sam", "Heat", 2), ("Amy", "Heat", 4)]


def pairs(rows):
    return {(user, item): rating for user, item, rating, *_ in rows}


def times(db):
    rows = db.sql("SELECT user_name, item_name, rated_at FROM named_ratings")
    return {(user, item): at for user, item, at in rows}


def names(db, table):
    return [name for (name,) in db.sql(f"SELECT name FROM {table} ORDER BY id")]


def many(users=30, items=20):
    return [(f"u{u}", f"i{i}", 1 + (u + i * i) % 5) for u in range(users) for i in range(items)]


def test_ids_follow_first_appearance(db):
    db.import_ratings([("Zoe", "b", 1), ("Amy", "c", 2), ("Zoe", "a", 3), ("Bob", "b", 4)])
    db.import_ratings([("Yan", "z", 1), ("Amy", "y", 2), ("Abe", "a", 3)])
    assert names(db, "users") == ["Zoe", "Amy", "Bob", "Yan", "Abe"]
    assert names(db, "items") == ["b", "c", "a", "z", "y"]


@pytest.mark.parametrize("options", [{}, {"update": True}, {"sync": True}, {"prefix": "b "}])
@pytest.mark.parametrize("rows", [FIRST, many()], ids=["few", "many"])
def test_importing_twice_changes_nothing(db, everything, rows, options):
    db.import_ratings(rows, **options)
    before = everything(db)
    report = db.import_ratings(rows, **options)
    assert everything(db) == before
    assert (report.added, report.updated, report.removed, report.unchanged) == (0, 0, 0, len(rows))


@pytest.mark.parametrize(
    ("dates", "winner"),
    [
        (["2024-03-01", "2024-01-01", "2024-02-01"], 1),
        (["2024-03-01", "2024-03-01", "2024-02-01"], 2),
        (["", "", ""], 3),
        (["2024-03-01", "2024-01-01", ""], 3),
        (["2024-03-01", "", "2020-01-01"], 1),
    ],
)
def test_of_a_repeated_pair_the_newest_stands_else_the_last(db, stored, write, dates, winner):
    rows = [f"Sam,Alien,{rating},{date}" for rating, date in enumerate(dates, 1)]
    report = db.import_ratings(write("r.csv", DATED, "Amy,Heat,4,2024-05-20", *rows))
    assert stored(db) == {("Amy", "Heat"): 4, ("Sam", "Alien"): winner}
    assert (report.read, report.added, report.repeated) == (4, 2, 2)


def test_times_are_stored_in_utc_to_the_second(db):
    moments = [datetime(1969, 12, 31, 23, 59, 59), None, datetime(2024, 3, 9, 18, 2, 11)]
    db.import_ratings([(*row, at) for row, at in zip(FIRST, moments, strict=True)])
    found = times(db)
    assert [found[row[:2]] for row in FIRST] == ["1969-12-31 23:59:59", None, "2024-03-09 18:02:11"]


def test_overwriting_is_refused_with_the_ways_on(db, everything, write):
    db.import_ratings(FIRST)
    before = everything(db)
    with pytest.raises(ConflictError) as refusal:
        db.import_ratings(write("new.csv", HEAD, "Bob,Up,3", "Sam,Heat,3.5"))
    for part in (
        "new.csv",
        '"Sam" rated "Heat" 2',
        "3.5",
        "update=True",
        "prefix=TEXT",
        "another database",
    ):
        assert part in str(refusal.value)
    assert everything(db) == before


def test_update_overwrites_and_keeps_the_rest(db, stored):
    db.import_ratings(FIRST)
    newer = [("Sam", "Heat", 3), ("Sam", "Alien", 5), ("Bob", "Up", 1)]
    report = db.import_ratings(newer, update=True)
    assert stored(db) == pairs(FIRST + newer)
    assert (report.added, report.updated, report.unchanged, report.removed) == (1, 1, 1, 0)
    assert (report.new_users, report.new_items) == (1, 1)
    assert db.sql("SELECT changes FROM tastesim_settings") == [(5,)]


def test_only_update_moves_the_date_of_an_equal_rating(db, write):
    db.import_ratings(write("a.csv", DATED, "Sam,Alien,5,2024-01-20"))
    later = write("b.csv", DATED, "Sam,Alien,5,2025-01-20")
    db.import_ratings(later)
    db.import_ratings([("Sam", "Alien", 5)], sync=True)
    assert times(db) == {("Sam", "Alien"): "2024-01-20 00:00:00"}
    db.import_ratings(later, update=True)
    assert times(db) == {("Sam", "Alien"): "2025-01-20 00:00:00"}


def test_update_says_when_it_replaces_a_later_rating(db, write):
    db.rate("Sam", "Alien", 1)
    report = db.import_ratings(write("a.csv", DATED, "Sam,Alien,5,2020-01-20"), update=True)
    assert "later date" in " ".join(report.notes)


def test_prefix_keeps_other_people_apart(db, stored):
    db.import_ratings(FIRST)
    db.import_ratings([("Sam", "Heat", 5)], prefix=" 7b ")
    assert stored(db) == pairs(FIRST) | {("7b Sam", "Heat"): 5}


def test_sources_that_disagree_need_update(db, stored, write):
    files = write("a.csv", HEAD, "Sam,Alien,5", "Sam,Up,1"), write("b.csv", HEAD, "Sam,Alien,2")
    with pytest.raises(ConflictError, match=r"5 in a\.csv and 2 in b\.csv"):
        db.import_ratings(*files)
    assert stored(db) == {}
    db.import_ratings(*files, update=True)
    assert stored(db) == {("Sam", "Alien"): 2, ("Sam", "Up"): 1}


def test_a_bad_line_in_a_later_file_stores_nothing(db, everything, write):
    before = everything(db)
    with pytest.raises(InputError, match=r"b\.csv, line 3"):
        db.import_ratings(many(), write("b.csv", HEAD, "Sam,Up,1", "Sam,Alien,inf", "Amy,Up,2"))
    assert everything(db) == before


@pytest.mark.both_stores
def test_a_failure_while_writing_restores_rows_index_and_triggers(db, everything, monkeypatch):
    monkeypatch.setattr(bulk_writes, "REBUILT_FROM", 10)
    before = everything(db)

    def stop(step, done):
        if step.startswith("Indexing"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        db.import_ratings(many(), progress=stop)
    assert everything(db) == before
    db.rate("Sam", "Alien", 4)
    assert db.stats().ratings == 1
    db.sql("DROP INDEX ratings_by_item", write=True)


@pytest.mark.both_stores
def test_keys_index_and_triggers_hold_after_a_large_load(db, stored, monkeypatch):
    monkeypatch.setattr(bulk_writes, "REBUILT_FROM", 10)
    db.import_ratings(many())
    db.forget("u0")
    assert stored(db) == pairs(row for row in many() if row[0] != "u0")
    assert db.sql("SELECT count(*) FROM ratings") == [(29 * 20,)]
    db.sql("DROP INDEX ratings_by_item", write=True)


def test_sync_removes_ratings_and_keeps_all_else(db, stored, everything):
    db.import_ratings(many())
    db.train()
    db.hide("u0", "i1")
    db.config("method", "items")
    before = everything(db)
    source = [("u1", "i0", 3.5), *many()[21:200]]
    report = db.import_ratings(source, sync=True, force=True)
    assert stored(db) == pairs(source)
    assert (report.updated, report.removed) == (1, 420)
    after = everything(db)
    for table in ("users", "items", "hidden_items", "tastesim_item_weights", "tastesim_models"):
        assert after[table] == before[table] != set()
    assert db.config("method")[0].value == "items"


def test_sync_refuses_a_source_that_is_empty_or_has_gaps(db, stored, write):
    db.import_ratings(FIRST)
    for sources in ([[]], [write("empty.csv", HEAD)], [FIRST[:1], []]):
        with pytest.raises(InputError, match="empty"):
            db.import_ratings(*sources, sync=True)
    gappy = write("gaps.csv", HEAD, "Sam,Alien,5", "Sam,Heat,oops", "Amy,Heat,4")
    with pytest.raises(InputError, match=r"line 3.*sync"):
        db.import_ratings(gappy, sync=True, skip_bad=True)
    assert stored(db) == pairs(FIRST)


def test_sync_reaches_only_the_users_that_it_could_name(db, stored, write):
    db.import_ratings(FIRST)
    db.import_ratings(FIRST, prefix="b:")
    db.import_ratings(write("mine.csv", "item,rating", "Up,3"), user="Sam", sync=True)
    db.import_ratings([("Sam", "Heat", 1)], prefix="b:", sync=True)
    assert stored(db) == {("Sam", "Up"): 3, ("Amy", "Heat"): 4, ("b:Sam", "Heat"): 1}


def test_names_that_differ_in_case_stay_distinct_and_are_reported(db, stored):
    db.import_ratings(FIRST)
    report = db.import_ratings([("SAM", "Alien", 1), ("Bob", "Été", 2), ("Bob", "été", 3)])
    assert report.case_twins == (("Sam", "SAM"), ("Été", "été"))
    assert '"Sam" and "SAM"' in "\n".join(report.lines())
    assert len(stored(db)) == 6


@pytest.mark.both_stores(first=1)
@pytest.mark.parametrize("options", [{"update": True}, {"sync": True}, {"prefix": "b "}])
def test_a_dry_run_reports_the_same_and_writes_nothing(db, place, everything, options):
    db.import_ratings(FIRST)
    before, rows = everything(db), [("Sam", "Heat", 3), ("Bob", "Up", 1)]
    with tastesim.connect(place, read_only=True) as reader:
        planned = reader.import_ratings(rows, dry_run=True, **options)
        with pytest.raises(ConflictError):
            reader.import_ratings(rows, dry_run=True)
    assert everything(db) == before
    assert db.import_ratings(rows, **options) == replace(planned, dry_run=False)
    assert db.sql("SELECT max(id) - count(*) FROM users") == [(0,)]


def test_the_report_is_plain_values_and_progress_runs_forward(db, write):
    seen = []
    file = write("r.csv", HEAD, *(",".join(map(str, row)) for row in many()))
    report = db.import_ratings(file, progress=lambda step, done: seen.append(done))
    assert json.loads(json.dumps(asdict(report)))["sources"][0]["used"]["user"] == "user"
    assert (report.scale_low, report.scale_high) == (1, 5)
    assert len(seen) > 3
    assert seen == sorted(seen)


def test_training_is_suggested_only_when_it_would_help(db):
    assert not db.import_ratings(FIRST).should_train
    assert not db.import_ratings(many(users=200)).should_train  # It has just been done.
    assert not db.import_ratings([("Bob", "i1", 3)], train=False).should_train
    assert db.import_ratings(many(), prefix="b ", train=False).should_train


@pytest.mark.both_stores
def test_imports_at_the_same_time_all_land(place, stored):
    def load(number):
        with tastesim.Database(place, create=True) as own:
            own.import_ratings(many(), prefix=f"{number} ")

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(load, range(3)))
    with tastesim.connect(place) as db:
        assert stored(db) == {(f"{n} {u}", i): r for n in range(3) for u, i, r in many()}


@pytest.mark.parametrize(
    ("sources", "options"),
    [
        ((), {}),
        (("-", "-"), {}),
        ((FIRST,), {"scale": (5, 5)}),
        ((FIRST,), {"scale": "15"}),
        ((FIRST,), {"updat": True}),
        ((FIRST,), {"update": "no"}),
        ((FIRST,), {"prefix": 7}),
        ((FIRST,), {"scale": (1, float("inf"))}),
        ((FIRST,), {"scale": (1, 5), "likes": True}),
        ((FIRST,), {"prefix": " "}),
        ((), {"catalog": "movies.csv", "update": True}),
    ],
)
def test_wrong_calls_are_refused_and_create_nothing(tmp_path, sources, options):
    with pytest.raises(OptionError), tastesim.Database("new.db", create=True) as db:
        db.import_ratings(*sources, **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.both_stores(first=1)
@pytest.mark.parametrize("seed", range(3))
def test_random_imports_in_many_parts_match_a_dictionary(db, stored, monkeypatch, seed):
    monkeypatch.setattr(records, "ROWS_AT_ONCE", 70)
    monkeypatch.setattr(records, "ROWS_IN_MEMORY", 150)
    monkeypatch.setattr(apply, "BULK_FROM", 100)
    monkeypatch.setattr(bulk_writes, "REBUILT_FROM", 100)
    chance, expected, changes = random.Random(seed), {}, 0
    for size in (1500, 5, 60, 900, 2, 120, 300):
        rows = [
            (
                f"u{chance.randrange(40 + size // 20)}",
                f"i{chance.randrange(30)}",
                chance.randrange(-4, 5) / 2,
                datetime(2024, 1, chance.randrange(13, 17)),
            )
            for _ in range(size)
        ]
        sync = size in (900, 120)
        newest = {row[:2]: row[2:] for row in sorted(rows, key=lambda row: row[3])}
        before, expected = expected, newest if sync else expected | newest
        report = db.import_ratings(rows, update=True, sync=sync, force=sync)
        assert stored(db) == {pair: rating for pair, (rating, _) in expected.items()}
        assert times(db) == {pair: str(at) for pair, (_, at) in expected.items()}
        assert report.added == len(expected.keys() - before.keys())
        assert report.removed == len(before.keys() - expected.keys())
        assert report.read == report.added + report.updated + report.unchanged + report.repeated
        changes += sum(before.get(pair) != expected.get(pair) for pair in before | expected)
        assert db.sql("SELECT changes FROM tastesim_settings") == [(changes,)]


def test_a_source_of_unknown_size_reports_no_share(db):
    shares = {}
    db.import_ratings(iter([("Sam", "Phoenix", 5)]), progress=shares.__setitem__)
    assert [done for step, done in shares.items() if step.startswith("Reading")] == [None]


def test_a_stored_name_that_ends_in_point_zero_still_matches(db, stored, write):
    db.rate("550.0", "7.0", 4)
    db.import_ratings(write("r.csv", HEAD, "550.0,7.0,4", "550.0,8.0,2", "551.0,7.0,1"))
    assert stored(db) == {("550.0", "7.0"): 4, ("550.0", "8"): 2, ("551", "7.0"): 1}


def test_the_report_names_the_first_users_and_items_and_the_unrated_words(db, write):
    grid = write("g.csv", "Name,Alder,Birch", "Ada,5,Not seen", "Bo,2,4", "Cy,N/A,3")
    text = "\n".join(db.import_ratings(grid).lines())
    for part in ('Users: "Ada", "Bo", "Cy"', 'Items: "Alder", "Birch"', '"Not seen"', '"N/A"'):
        assert part in text


@pytest.mark.parametrize("options", [{}, {"kind": "view"}], ids=["ratings", "events"])
def test_a_small_import_does_no_more_work_in_a_larger_database(options):
    def steps(users):
        width, counted = 2 if options else 3, []
        rows = [(f"u{u}", item, 1 + u % 5)[:width] for u in range(users) for item in ("a", f"i{u}")]
        with tastesim.connect(f"{users}.db", create=True) as db:
            db.import_ratings(rows, **options)

            @listens_for(db.store.engine, "before_cursor_execute")
            def watch(connection, cursor, *_):
                cursor.connection.set_progress_handler(lambda: counted.append(1), 10)

            db.import_ratings([("u1", "i2", 3)[:width], ("Zoe", "a", 4)[:width]], **options)
        return len(counted)

    assert 0 < steps(3000) < 1.3 * steps(300)
