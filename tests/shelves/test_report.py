"""The report's figures by hand, and its verdicts on simulated customers."""

import re
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from tastesim.shelves.lift import Sums, lift_of

START = datetime.now(UTC).replace(tzinfo=None, microsecond=0) - timedelta(30)


def day(number):
    return START + timedelta(number)


def show(db, rows):
    values = ", ".join(
        f"('{shelf}', {arm!r}, '{user}', {item!r}, 1, '{day(at)}+00:00')".replace("None", "NULL")
        for shelf, arm, user, item, at in rows
    )
    db.sql(f"INSERT INTO named_impressions VALUES {values}", write=True)


@pytest.mark.both_stores
def test_each_event_is_credited_once_to_the_last_shelf(db):
    show(db, [("home", None, "Ann", item, 0) for item in ("Tea", "Pot", "Cup", "Jam")])
    show(db, [("mail", None, "Ann", "Tea", 2), ("mail", None, "Bob", None, 2)])
    db.event_many([("Ann", "Tea", "view", 1, day(1)), ("Ann", "Tea", "view", 1, day(1.5))])
    db.event("Ann", "Tea", "purchase", at=day(3))
    assert [(row.bought, row.value, row.value_per_user) for row in db.report()] == [
        (0, None, 1),
        (1, None, 0.5),
    ]
    paid = [("Jam", "purchase", -1, 64), ("Jam", "refund", 1, 32), ("Pot", "purchase", 6, 16)]
    paid += [("Pot", "refund", 20, 4), ("Cup", "purchase", 8, 2)]
    db.event_many([("Ann", item, kind, 1, day(at), value) for item, kind, at, value in paid])
    report = db.report()
    assert [row[:8] for row in report.values()] == [
        ("home", None, 1, 4, 1, 1, 12, -18),
        ("mail", None, 2, 1, 0, 1, 0, 7),
    ]
    assert [row[:8] for row in db.sql(report.sql)] == [row[:8] for row in report.values()]
    assert "proves nothing" in report.note
    assert db.report("mail") == report[1:]


def crowd(db, gain, controls=300):
    random = np.random.default_rng(0)
    arms = ["treatment"] * 300 + ["control"] * controls
    show(db, [("home", arm, f"u{u}", "Tea", 0) for u, arm in enumerate(arms)])
    rows = []
    for u, arm in enumerate(arms):
        habit = random.lognormal(3, 0.7)
        later = habit * random.uniform(0.5, 1.5) * (gain if arm == "treatment" else 1)
        rows += [
            (f"u{u}", "Pot", "purchase", 1, day(at), v)
            for at, v in ((-5, habit), (1 + u % 9, later))
        ]
    db.event_many(rows)


@pytest.mark.both_stores(first=1)
@pytest.mark.parametrize(("gain", "words"), [(1.3, "better"), (0.7, "worse"), (1, "more users")])
def test_the_verdict(db, gain, words):
    db.experiment("home", control="own")
    crowd(db, gain)
    report = db.report()
    treated, control = report
    assert treated.low < gain - 1 < treated.high < treated.low + 0.3
    assert control.lift is None
    assert words in report.note
    assert "share" not in report.note
    history = db.lift_history("home", n=3)
    assert history[0].high - history[0].low > treated.high - treated.low
    assert history[-1].lift == pytest.approx(treated.lift)
    db.experiment("home", stop=True)
    db.event("u0", "Pot", "purchase", at=day(30.5), value=50)
    assert db.report() == report
    db.experiment("home", control="own")
    assert db.report() == []


@pytest.mark.parametrize("value", [None, 5])
def test_a_viewers_events_are_looked_up_and_not_scanned(db, value):
    show(db, [("home", "control", "Ann", "Tea", 0)])
    db.event("Ann", "Tea", "purchase", value=value)
    steps = [row[3] for row in db.sql("EXPLAIN QUERY PLAN " + db.report("home").sql)]
    assert any(re.match(r"SEARCH events USING .*events_by_pair", step) for step in steps)


def test_the_note_tells_of_a_broken_split(db):
    db.experiment("home", control="own")
    crowd(db, 1, controls=150)
    show(db, [("home", "control", "u0", None, 1)])
    assert "do not fit the share" in db.report().note
    assert "1 user found in both arms" in db.report().note


def test_daily_looks_at_skewed_spending_seldom_find_a_false_winner():
    random = np.random.default_rng(0)
    habits = random.lognormal(0, 1.2, 4_000)
    orders = random.poisson(0.03 * np.sqrt(habits), (60, 4_000)) * habits
    earlier, spent = orders[:30].sum(0) + habits * 2, orders[30:].cumsum(0)

    def signs(is_treated, gain):
        x = np.minimum(earlier, np.quantile(earlier, 0.98))
        for y in spent[1::2] * np.where(is_treated, gain, 1):
            y = np.minimum(y, np.quantile(y[y > 0], 0.98))
            terms = np.array([np.ones_like(y), y > 0, y, x, y * y, x * y, x * x])
            yield lift_of(
                Sums(*(terms @ is_treated).tolist()), Sums(*(terms @ ~is_treated).tolist())
            ).sign

    splits = random.random((100, 4_000)) < 0.5
    assert sum(any(signs(split, 1)) for split in splits) <= 5
    assert sum([*signs(split, 1.7)][-1] == 1 for split in splits[:20]) >= 19
