import random
from collections import Counter
from statistics import median

import pandas as pd
import pytest

from benchmarks import asking, replay, sweep
from benchmarks.generate import write_lifelike
from benchmarks.logs import Log
from benchmarks.ratings import read_ratings, write_ratings
from samples import clustered_ratings


@pytest.fixture
def generated(tmp_path):
    return lambda *size: read_ratings(write_lifelike(tmp_path / "ratings.csv", *size))


@pytest.mark.parametrize("size", [1, 7, 5000])
def test_it_makes_so_many_distinct_pairs(generated, size):
    ratings = generated(size)
    assert len({(user, item) for user, item, _ in ratings}) == len(ratings) == size


def test_the_data_is_the_same_at_every_run(generated):
    assert generated(500) == generated(500)


def test_users_and_items_have_long_tails(generated):
    ratings = generated(100_000)
    users, items, values = map(Counter, zip(*ratings, strict=True))
    assert max(users.values()) > 5 * median(users.values())
    assert max(items.values()) > 10 * median(items.values())
    assert set(values) == {1, 2, 3, 4, 5}


def test_a_larger_set_has_users_of_the_same_sizes(generated):
    small, large = generated(1000), generated(1000, 10)
    small_sizes, large_sizes = (Counter(row[0] for row in each).values() for each in (small, large))
    assert sorted(large_sizes) == sorted([*small_sizes] * 10)


def test_each_user_is_new_once_and_cannot_tell_what_is_held_out():
    ratings = clustered_ratings()
    groups = list(asking.groups(ratings, 1000, random.Random(0)))
    assert Counter(row for train, _ in groups for row in train) == dict.fromkeys(ratings, 4)
    newcomers = [newcomer for _, group in groups for newcomer in group]
    assert newcomers
    assert not any(each.wanted & each.can_tell.keys() for each in newcomers)


def test_a_replay_asks_returning_users_for_what_is_new_to_them():
    rows = [("ann", "old", 5, 1), ("bo", "hit", 5, 2), ("bo", "flop", 1, 2)]
    rows += [("ann", "hit", 5, 3), ("ann", "old", 5, 3), ("ann", "flop", 1, 3), ("cy", "old", 5, 3)]
    log = Log(pd.DataFrame(rows, columns=["user", "item", "rating", "time"]), pd.DataFrame(), {})
    [step] = replay.steps_of(log, start=0.2)
    assert (len(step.past), step.wanted) == (3, {"ann": {"hit"}})
    assert list(replay.trending_lists(log, [step])) == [{"ann": ["hit"]}]


def test_the_sweep_times_its_calls_before_and_after_training(tmp_path, monkeypatch):
    monkeypatch.setattr(sweep, "WARM_UP", 0)
    monkeypatch.setattr(sweep, "RUNS", 1)
    source = write_ratings(tmp_path / "ratings.csv", clustered_ratings(12, 12, 6))
    ways = {tuple(names): len(seconds) for seconds, names in sweep.timings(source)}
    assert ways["`recommend`", "median", "untrained"] == 2
    assert ways["`forget`", "largest", "trained"] == 1
