"""Interests and totals in plain Python, from the rules in docs/ratings-and-events.md."""

from collections import defaultdict
from fractions import Fraction

import pytest


def interests_of(kinds, events, rated):
    """(user, item) -> (interest, consumed, the strongest kinds)."""
    kinds = {kind: rest for kind, *rest in kinds}
    amounts = defaultdict(lambda: defaultdict(Fraction))
    for user, item, kind, amount, _ in events:
        cancels = kinds[kind][2]
        amounts[user, item][cancels or kind] += Fraction(str(amount)) * (-1 if cancels else 1)
    found = {}
    for pair, left in amounts.items():
        counting = {kind: float(n) for kind, n in left.items() if n > 0 and any(kinds[kind][:2])}
        if pair in rated or not counting:
            continue
        strengths = {
            kind: -5 * w if (w := kinds[kind][0]) < 0 else w * 4 * n / (n + 3)
            for kind, n in counting.items()
        }
        most = max(strengths.values())
        strongest = {kind for kind, each in strengths.items() if each > most - 1e-9}
        weight = kinds[max(strongest)][0]
        interest = max(0, (1 + weight) / 2) if weight < 0 else 0.5 + 0.5 * most / (most + 0.4)
        found[pair] = interest, any(kinds[kind][1] for kind in counting), strongest
    return found


def assert_derived_tables_are_right(read, why=None):
    """`read` runs a SELECT and returns its rows."""
    rated = {
        (user, item): r for user, item, r in read("SELECT user_id, item_id, rating FROM ratings")
    }
    events = read("SELECT user_id, item_id, kind, amount, occurred_at FROM events")
    expected = interests_of(read("SELECT * FROM event_kinds"), events, rated)
    kept = {(user, item): rest for user, item, *rest in read("SELECT * FROM event_interests")}
    assert kept.keys() == expected.keys(), why
    for pair, (interest, consumed, kind, latest) in kept.items():
        assert (interest, bool(consumed)) == (
            pytest.approx(expected[pair][0]),
            expected[pair][1],
        ), why
        assert kind in expected[pair][2], why
        times = [row[4] for row in events if tuple(row[:3]) == (*pair, kind) and row[4]]
        assert latest == max(times, default=None), why
    for place, side in enumerate(("user", "item")):
        sums = defaultdict(lambda: [0, Fraction(), Fraction(), 0, 0])
        for pair, rating in rated.items():
            row = sums[pair[place]]
            row[:3] = row[0] + 1, row[1] + Fraction(rating), row[2] + Fraction(rating * rating)
        for pair, (interest, *_) in kept.items():
            row = sums[pair[place]]
            row[3:] = row[3] + 1, row[4] + interest
        totals = read(
            f"SELECT {side}_id, ratings, total, squares, event_pairs, interest FROM {side}_totals"
        )
        assert {key for key, *_ in totals} == sums.keys(), why
        for key, *row in totals:
            exact = [float(each) for each in sums[key]]
            assert row[:4] == pytest.approx(exact[:4], rel=1e-15, abs=1e-25), why
            assert row[4] == pytest.approx(exact[4], rel=1e-9), why
    assert [*read("SELECT stored_ratings FROM tastesim_settings")[0]] == [len(rated)], why
    pairs = {tuple(row) for row in read("SELECT DISTINCT user_id, item_id FROM event_totals")}
    assert pairs == {tuple(row[:2]) for row in events if row[3]}, why
