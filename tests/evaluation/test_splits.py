"""Splits by time hold the future out, and nothing of it reaches a method."""

import random
from dataclasses import replace
from datetime import date, datetime, timedelta

import pytest

import tastesim
from tastesim.evaluation import splits

CUT = "2024-03-21"


def shop_log(users=60, days=100):
    """(user, item, kind, time). What sells moves on through the catalogue, week by week."""
    chance, start = random.Random(3), datetime(2024, 1, 1)
    return [
        (
            f"u{chance.randrange(users)}",
            f"i{hour // 100 + chance.randrange(8)}",
            chance.choice(["view", "purchase", "purchase", "cart", "refund"]),
            str(start + timedelta(hours=hour, minutes=minute)),
        )
        for hour in range(0, 24 * days, 4)
        for minute in (0, 30)
    ]


def stored(log):
    db = tastesim.connect(":memory:", create=True)
    db.event_many([(user, item, kind, 1, time) for user, item, kind, time in log])
    return db


def figures(evaluation):
    return [replace(row, seconds=None) for row in evaluation]


def bought(db):
    return set(
        db.sql(
            "SELECT u.name, i.name FROM event_interests JOIN users u ON u.id = user_id "
            "JOIN items i ON i.id = item_id WHERE consumed"
        )
    )


def recall(db, method, wanted):
    listed = {(row.user_name, row.item_name) for row in db.recommend_all(method=method)}
    users = {user for user, _ in wanted}
    each = [{pair for pair in wanted if pair[0] == user} for user in users]
    return sum(len(pairs & listed) / len(pairs) for pairs in each) / len(users)


def test_a_date_measures_what_the_database_of_that_day_would_have_listed():
    log, methods = shop_log(), ["popular", "users", "items"]
    log += [("u1", "returned", kind, "2024-01-05 10:00:00") for kind in ("purchase", "refund")]
    with stored(log) as whole, stored([row for row in log if row[3] < CUT]) as then:
        wanted = ({row[:2] for row in log if row[3] >= CUT} & bought(whole)) - bought(then)
        whole.train()
        then.train()
        result = whole.evaluate(split=CUT, method=methods)
        expected = [recall(then, method, wanted) for method in methods]
        assert [row.recall for row in result] == pytest.approx(expected)
        assert figures(result) == figures(whole.evaluate(split=date(2024, 3, 21), method=methods))
    assert f"by date, from {CUT} on" in result.note


@pytest.mark.parametrize("dated", [True, False])
def test_our_own_lists_tie_with_us_on_a_later_month(dated):
    """Customers buy again. What they had bought before is not forgotten, and is no find."""
    log = [row for row in shop_log(users=25) if row[2] != "refund"]
    earlier = [row for row in log if row[3] < CUT]
    later = [row for row in log if row[3] >= CUT]
    later += [(user, item, "purchase", CUT) for user, item, *_ in earlier[-60:]]
    later += [("newcomer", earlier[-1][1], "purchase", CUT)]
    columns = ("user_name", "item_name", "kind", "occurred_at")[: 4 if dated else 3]
    test = [dict(zip(columns, row, strict=False)) for row in later]
    with stored(earlier) as db:
        db.train()
        lists = {"ours": db.recommend_all().to_pandas()}
        items, ours = result = db.evaluate(test, method="items", lists=lists)
    assert ours.ndcg > 0
    assert replace(items, method="ours", seconds=None) == ours
    assert "Left out" not in result.note
    with stored(earlier + later) as db:
        by_date = db.evaluate(split=CUT, method="items", lists=lists)
        by_file = db.evaluate(test, method="items")
    assert figures(by_date) == [replace(row, seconds=None) for row in result]
    assert "Left out" in by_file.note
    assert (by_file[0].ndcg == items.ndcg) == dated


def test_a_test_files_returns_are_held_out_too():
    log = [(*row[:2], "purchase", row[3]) for row in shop_log()]
    log += [(user, item, "refund", "2024-04-09 12:00:00") for user, item, *_ in log[:9]]
    lines = [
        {"user": user, "item": item, "quantity": -1 if kind == "refund" else 1, "date": time}
        for user, item, kind, time in log
        if time >= CUT
    ]
    with stored(log) as db:
        assert f"has them too: {len(lines)}." in db.evaluate(lines, method="popular").note


def test_given_lists_are_cut_to_the_sample(monkeypatch):
    monkeypatch.setattr(splits, "SAMPLED_FROM", 100)
    monkeypatch.setattr(splits, "SAMPLE", 25)
    log = shop_log()
    with stored(log) as whole, stored([row for row in log if row[3] < CUT]) as then:
        lists = {"ours": then.recommend_all(method="users").to_pandas()}
        users, ours = figures(whole.evaluate(split=CUT, method="users", lists=lists))
    assert replace(users, method="ours") == ours


def test_auto_goes_by_date_and_against_the_better_baseline():
    with stored(shop_log()) as db:
        result = db.evaluate()
        rows = {row.method: row for row in result}
        assert list(rows) == ["popular", "trending", "nearest", "users", "items"]
        assert rows["trending"].ndcg > 2 * rows["popular"].ndcg
        verdict = result.verdict
        assert (verdict.split, verdict.baseline) == ("date", "trending")
        assert verdict.gain == pytest.approx(rows[verdict.best].ndcg - rows["trending"].ndcg)


def test_auto_is_random_where_dates_mean_nothing():
    """As in a form's responses, where each person rates at one moment."""
    once = [(*row[:3], f"2024-01-{1 + int(row[0][1:]) % 28:02} 12:00:00") for row in shop_log()]
    with stored(once) as db:
        result = db.evaluate(method="popular")
    assert result.verdict.split == "random"
    assert 'split="next"' in result.note


def test_next_holds_out_each_users_last_item():
    log = [row for row in shop_log() if row[2] == "purchase"]
    first = {row[:2]: row for row in reversed(log)}
    once = sorted(first.values(), key=lambda row: row[3])
    last = {row[0]: row for row in once}
    with stored(once) as whole, stored([row for row in once if last[row[0]] != row]) as before:
        [row] = whole.evaluate(split="next", method="users")
        assert row.recall == pytest.approx(recall(before, "users", {r[:2] for r in last.values()}))


def test_a_bestseller_is_measured_on_a_sample(monkeypatch):
    monkeypatch.setattr(splits, "SAMPLED_FROM_OVERLAPS", 1_000)
    monkeypatch.setattr(splits, "SAMPLE", 25)
    with stored(shop_log()) as db:
        result = db.evaluate(method="nearest")
    assert result.verdict.users <= 25
    assert "for a sample of 25 users" in result.note


@pytest.mark.parametrize("day", ["2020-01-01", "2030-01-01"])
def test_a_date_outside_the_data_is_said(day):
    with stored(shop_log()) as db:
        result = db.evaluate(split=day)
    assert (list(result), result.reason) == ([], "no-ratings")
    assert " date" in result.note


def test_auto_is_random_where_few_of_the_users_return():
    log = shop_log()
    once = [(f"once{n}", *log[n][1:]) for n in range(300)]
    with stored([*log, *once]) as db:
        assert db.evaluate(method="popular").verdict.split == "random"
