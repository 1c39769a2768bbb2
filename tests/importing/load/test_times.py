"""Times to the millisecond, and events that are stored already under another time."""

import random
from datetime import datetime, timedelta

import pytest

from tastesim import ConflictError, Database, InputError, OptionError
from tastesim.formats import to_json

START = datetime(2024, 3, 9, 18, 2, 11)


def log(*rows, kind="play"):
    names = ("user", "item", "amount", "time")
    return [dict(zip(names, row, strict=True)) | {"kind": kind} for row in rows]


def events_of(db):
    """Each event's item, amount and time, as an export has them."""
    lines = "".join(db.export_text(events=True)).splitlines()[1:]
    return sorted((item, float(n), at) for _, item, _, n, at in (x.split(",") for x in lines))


def as_if_upgraded(db):
    db.sql("UPDATE tastesim_settings SET upgraded_at = '2026-01-01 00:00:00'", write=True)


@pytest.mark.both_stores
@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("2024-03-09 18:02:11", "2024-03-09 18:02:11"),
        ("2024-03-09 18:02:11.000", "2024-03-09 18:02:11"),
        ("2024-03-09 18:02:11.0009", "2024-03-09 18:02:11"),
        ("2024-03-09 18:02:01.001", "2024-03-09 18:02:01.001"),
        ("2024-03-09T18:02:11.15Z", "2024-03-09 18:02:11.150"),
        ("2024-12-31 23:59:59.999999", "2024-12-31 23:59:59.999"),
        ("2024-03-09T18:02:11.5-08:00", "2024-03-10 02:02:11.500"),
        ("1965-03-04 05:06:07.0891", "1965-03-04 05:06:07.089"),
        (1710007331.15, "2024-03-09 18:02:11.150"),
        (1710007331.99999, "2024-03-09 18:02:11.999"),
    ],
)
def test_every_way_in_cuts_a_time_to_the_millisecond(db, place, given, kept):
    db.event("Sam", "event", "play", at=given)
    db.rate("Sam", "rate", 4, at=given)
    db.import_ratings(log(("Sam", "import", 1, given)))
    if isinstance(given, str) or not place.startswith("postgresql"):
        values = f"('Sam', 'sql', 'play', 1, {given!r})"
        columns = "user_name, item_name, kind, amount, occurred_at"
        db.sql(f"INSERT INTO named_events ({columns}) VALUES {values}", write=True)
    assert {at for *_, at in events_of(db)} == {kept}
    assert "".join(db.export_text()).splitlines()[1].endswith(kept)
    assert f'"{kept}"' in to_json(db.events("Sam").as_json())
    assert len(db.sql("SELECT DISTINCT occurred_at FROM events")) == 1


@pytest.mark.both_stores
def test_times_come_through_a_bulk_load_a_backup_and_an_undo(db, new_place, tmp_path):
    rows = log(*(("Sam", "a", 1, START + timedelta(milliseconds=125 * n)) for n in range(600)))
    assert db.import_ratings(rows).events.added == db.import_ratings(rows).events.unchanged == 600
    before = events_of(db)
    assert [at[17:] for *_, at in before[:2]] == ["11", "11.125"]
    db.import_ratings(rows[:1], sync=True, force=True, undoable=True)
    db.undo_import()
    db.backup(tmp_path / "copy.db")
    with Database(tmp_path / "copy.db") as copy:
        copy.backup(place := new_place())
        with Database(place) as back:
            assert events_of(db) == events_of(copy) == events_of(back) == before


@pytest.mark.both_stores
def test_a_model_learns_the_order_of_plays_within_a_second(db):
    rows = [
        (f"u{user}", f"i{(user + step) % 40}", 1, START + timedelta(user, milliseconds=150 * step))
        for user in range(200)
        for step in range(6)
    ]
    db.import_ratings(log(*rows), train=True)
    firsts = {row.user_name: row.item_name for row in db.recommend_all(n=1)}
    for user in range(10):
        expected = f"i{user + 6}"
        assert db.recommend(f"u{user}")[0].item_name == firsts[f"u{user}"] == expected


@pytest.mark.both_stores
def test_trending_reaches_the_newest_row_whatever_its_fraction(db):
    db.event("Sam", "a", "play", at="2024-03-09 18:02:11")
    db.event("Amy", "b", "play", at="2024-03-09 18:02:11.001")
    assert {row.item_name for row in db.trending()} == {"a", "b"}


def test_a_log_in_whole_seconds_matches_finer_events(db):
    db.event_many([("Sam", "a", "play", 1, f"{START}.{n}") for n in (1, 9)])
    db.rate("Sam", "b", 4, at=f"{START}.5")
    report = db.import_ratings(log(("Sam", "a", 2, START)), [("Sam", "b", 4, START)], update=True)
    assert (report.events.unchanged, report.unchanged) == (1, 1)


@pytest.mark.parametrize(
    "coarse",
    [
        lambda time: time.replace(microsecond=0),
        lambda time: time.date(),
        lambda time: None,
    ],
    ids=["seconds", "dates", "none"],
)
def test_an_old_log_takes_its_finer_times_and_is_stored_once(db, other, stored, coarse):
    chance = random.Random(4)
    rows = [
        (f"u{n % 5}", f"i{chance.randrange(4)}", chance.choice([1, 1, 2.5]), START + timedelta(*at))
        for n in range(300)
        for at in [(chance.randrange(3), chance.randrange(2), 250_000 * chance.randrange(4))]
    ]
    db.import_ratings(log(*((*row[:3], coarse(row[3])) for row in rows)))
    as_if_upgraded(db)
    before = events_of(db)
    grown = log(*rows, ("u0", "i0", 1, START + timedelta(30)))
    other.import_ratings(grown)
    assert db.import_ratings(grown, undoable=True).events.added == 1
    assert (events_of(db), stored(db)) == (events_of(other), {})
    assert db.import_ratings(grown).events.unchanged == len(events_of(db))
    db.undo_import()
    assert events_of(db) == before


def test_a_part_of_an_old_log_leaves_the_rest_of_the_amount(db):
    db.event("Sam", "a", "play", 3, at=START)
    as_if_upgraded(db)
    db.import_ratings(log(("Sam", "a", 1, f"{START}.2")))
    assert events_of(db) == [("a", 1, f"{START}.200"), ("a", 2, str(START))]
    db.import_ratings(log(*(("Sam", "a", 1, f"{START}.{n}") for n in (2, 4, 6, 8))))
    assert [amount for _, amount, _ in events_of(db)] == [1] * 4


def test_an_old_date_may_have_been_local(db):
    db.import_ratings(log(("Sam", "a", 1, "2024-03-09"), ("Sam", "b", 1, "2024-03-09")))
    as_if_upgraded(db)
    rows = log(("Sam", "a", 1, "2024-03-09T09:00-08:00"), ("Sam", "b", 1, "2024-03-09T22:00-08:00"))
    assert db.import_ratings(rows).events.updated == len(events_of(db)) == 2


@pytest.mark.parametrize(
    ("then", "times", "is_upgraded"),
    [
        (START, [f"{START}.2"], False),
        (START, [START + timedelta(seconds=1.2)], True),
        ("2024-03-09", ["2024-03-10 08:00"], True),
        (None, ["2026-01-02"], True),
        (None, [START + timedelta(n) for n in range(3)], True),
    ],
    ids=["a new database", "next second", "next day", "after the upgrade", "another file"],
)
def test_other_events_are_not_taken_for_old_ones(db, then, times, is_upgraded):
    db.import_ratings(log(("Sam", "a", 1, then), ("Sam", "b", 1, then)))
    if is_upgraded:
        as_if_upgraded(db)
    assert db.import_ratings(log(*(("Sam", "a", 1, at) for at in times))).events.added == len(times)


JANUARY = log(("Sam", "a", 5, "2024-01-30"), ("Sam", "b", 2, "2024-01-03"))
FEBRUARY = log(("Sam", "a", 8, "2024-02-27"), ("Sam", "b", 2, "2024-01-03"))


@pytest.mark.parametrize(("counts", "plays"), [("totals", 10), ("new", 15)])
def test_running_totals_are_asked_about(db, counts, plays):
    db.import_ratings(JANUARY)
    with pytest.raises(ConflictError, match=r"running totals.*would make that 13.*counts="):
        db.import_ratings(FEBRUARY)
    with pytest.raises(OptionError, match="totals or new"):
        db.import_ratings(FEBRUARY, counts="both")
    for options in ({"counts": counts}, {"counts": counts}, {}):
        db.import_ratings(FEBRUARY, **options)
        assert sum(amount for _, amount, _ in events_of(db)) == plays


@pytest.mark.parametrize(
    ("kind", "amounts"), [("purchase", (8, 3)), ("play", (8, 1))], ids=["orders", "one falls"]
)
def test_a_later_log_is_not_taken_for_running_totals(db, kind, amounts):
    db.import_ratings([row | {"kind": kind} for row in JANUARY])
    later = (("Sam", item, n, "2024-02-27") for item, n in zip("ab", amounts, strict=True))
    assert db.import_ratings(log(*later, kind=kind)).events.added == 2


def test_rows_from_the_future_are_stored_and_named(db, write):
    soon = datetime.now() + timedelta(hours=5)
    path = write("r.csv", "user,item,rating,date", f"Sam,a,4,{soon}", "Amy,b,3,2099-01-01")
    report = db.import_ratings(path)
    assert report.added == 2
    assert (
        "1 row dated more than a day in the future: r.csv, line 3 (2099-01-01)." in report.notes[-1]
    )


def test_an_import_that_skips_every_row_fails(db, write):
    path = write("r.csv", "user,item,rating", "Sam,,4", "Amy,,3")
    with pytest.raises(InputError, match=r"No row of r.csv could be read.*line 2"):
        db.import_ratings(path, skip_bad=True, item_col="item")


@pytest.mark.parametrize("hours", [[-8], [13], [-8, -5, 0, 9]], ids=["west", "east", "many zones"])
@pytest.mark.parametrize("days", [1, 6])
def test_old_local_dates_are_found_wherever_utc_midnight_falls(db, other, hours, days):
    rows = [
        (f"u{zone}", "a", 1, f"2024-03-1{day}T{22 if zone < 0 else 7:02}:00{zone:+03}:00")
        for zone in hours
        for day in range(days)
    ]
    db.import_ratings(log(*((*row[:3], row[3][:10]) for row in rows)))
    as_if_upgraded(db)
    other.import_ratings(log(*rows))
    assert db.import_ratings(log(*rows)).events.added == 0
    assert events_of(db) == events_of(other)


@pytest.mark.parametrize("length", [19, 10], ids=["seconds", "dates"])
@pytest.mark.parametrize(("header", "marks"), [("artist", "AB"), ("year", (1984, 2001))])
def test_namesakes_that_were_stored_as_one_item_are_stored_once(db, other, header, marks, length):
    rows = [
        {
            "user": "Sam",
            "track": "Intro",
            header: marks[n % 2],
            "time": f"{START + timedelta(n / 3)}",
        }
        for n in range(7)
    ]
    db.import_ratings(log(*(("Sam", "Intro", 1, row["time"][:length]) for row in rows)))
    as_if_upgraded(db)
    other.import_ratings(rows, kind="play", item_col="track")
    assert len({item for item, _, _ in events_of(other)}) == 2
    for _ in range(2):
        assert db.import_ratings(rows, kind="play", item_col="track").events.added == 0
        assert events_of(db) == events_of(other)
