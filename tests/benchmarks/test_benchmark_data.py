import random
import sys
from collections import Counter
from statistics import median

import pytest

from benchmarks import asking, generate
from benchmarks.ratings import read_ratings


@pytest.fixture
def generated(tmp_path, monkeypatch):
    def run(name, *words):
        monkeypatch.setattr(sys, "argv", ["generate", str(tmp_path / name), *words])
        generate.main()
        return read_ratings(tmp_path / name)

    return run


@pytest.mark.parametrize("size", [1, 7, 5000])
def test_it_makes_so_many_distinct_pairs(generated, size):
    ratings = generated("a.csv", f"--ratings={size}")
    assert len({(user, item) for user, item, _ in ratings}) == len(ratings) == size


def test_the_seed_decides(generated):
    first = generated("a.csv", "--ratings=500")
    assert first == generated("b.csv", "--ratings=500")
    assert first != generated("c.csv", "--ratings=500", "--seed=1")


def test_users_and_items_have_long_tails(generated):
    ratings = generated("a.csv", "--ratings=30000", "--per-user=30")
    users, items, values = map(Counter, zip(*ratings, strict=True))
    assert max(users.values()) > 5 * median(users.values())
    assert max(items.values()) > 10 * median(items.values())
    assert set(values) == {1, 2, 3, 4, 5}


def test_a_larger_set_has_users_of_the_same_sizes(generated, tmp_path):
    small = generated("a.csv", "--ratings=1000", "--per-user=20")
    large = generated("b.csv", f"--like={tmp_path / 'a.csv'}", "--times=10")
    small_sizes, large_sizes = (Counter(row[0] for row in each).values() for each in (small, large))
    assert sorted(large_sizes) == sorted([*small_sizes] * 10)


def test_no_file_is_overwritten(generated, tmp_path):
    ratings = generated("a.csv", "--ratings=10")
    with pytest.raises(SystemExit):
        generated("a.csv", "--ratings=20")
    assert read_ratings(tmp_path / "a.csv") == ratings


def test_each_user_is_new_once_and_cannot_tell_what_is_held_out(generated):
    ratings = generated("a.csv", "--ratings=1000", "--per-user=20")
    groups = list(asking.groups(ratings, 1000, random.Random(0)))
    assert Counter(row for train, _ in groups for row in train) == dict.fromkeys(ratings, 4)
    newcomers = [newcomer for _, group in groups for newcomer in group]
    assert newcomers
    assert not any(each.wanted & each.can_tell.keys() for each in newcomers)
