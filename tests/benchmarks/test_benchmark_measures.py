import math
import sys
from collections import Counter

import click
import pytest

from benchmarks.ratings import (
    Split,
    evenly_by_size,
    mean_ndcg,
    ndcg,
    numbered,
    paired_interval,
    read_ratings,
    rmse,
    write_ratings,
)
from benchmarks.timing import in_turns, run_process


def test_ndcg_discounts_by_rank():
    assert ndcg(["a", "x", "b"], {"a", "b"}) == pytest.approx(1.5 / (1 + 1 / math.log2(3)))


def test_ndcg_sees_ten_distinct_items():
    items = list("abcdefghijkl")
    assert ndcg(items, set(items)) == 1
    assert ndcg(items, {"k"}) == 0
    assert ndcg(["a", "a"], {"a"}) == 1


def test_a_user_without_a_list_scores_nothing():
    assert mean_ndcg({"ann": ["a"], "cy": ["a"]}, {"ann": {"a"}, "bo": {"a"}}) == 0.5


def test_rmse_needs_a_prediction_for_every_rating():
    assert rmse([1, 5], [4, 1]) == pytest.approx(math.sqrt(12.5))
    with pytest.raises(ValueError, match="same number"):
        rmse([1], [4, 1])


def test_the_interval_is_of_the_differences():
    assert paired_interval([11, 103], [10, 100]) == pytest.approx((2, 0.04, 3.96))


def test_every_fifth_rating_is_held_out_and_the_top_quarter_wanted():
    train = [("ann", str(item), rating) for item, rating in enumerate([1, 2, 3, 5] * 3)]
    test = [("ann", "liked", 4), ("ann", "fair", 3.5), ("stranger", "liked", 5)]
    split = Split.of([*train[:4], test[0], *train[4:8], test[1], *train[8:], test[2]])
    assert (split.train, split.test) == (train, test)
    assert split.wanted() == {"ann": {"liked"}}


def test_names_survive_a_file_and_stay_distinct_as_numbers(tmp_path):
    ratings = [("007", "a, b", 4.5), ("7", "NA", 1.0), ("007", "NA", 2.0)]
    assert read_ratings(write_ratings(tmp_path / "r.csv", ratings)) == ratings
    assert numbered(ratings) == [("0", "0", 4.5), ("1", "1", 1.0), ("0", "1", 2.0)]


def test_a_sample_of_one_is_the_median():
    sizes = Counter(a=900, b=1, c=5, d=2, e=7)
    assert evenly_by_size(sizes, 1) == ["c"]
    assert evenly_by_size(sizes, 99) == ["b", "d", "c", "e", "a"]


def test_calls_take_turns():
    made = []
    in_turns({name: lambda name=name: made.append(name) for name in "ab"}, 2, math.inf)
    assert made == ["a", "b", "a", "b"]


def test_peak_memory_is_the_childs_own():
    _ballast = b"x" * 100_000_000
    assert run_process(sys.executable, "-c", "pass").peak_bytes < 50e6
    assert run_process(sys.executable, "-c", "b'x' * 60_000_000").peak_bytes > 60e6


def test_a_failed_process_is_no_timing():
    with pytest.raises(click.ClickException, match="ZeroDivisionError"):
        run_process(sys.executable, "-c", "1 / 0")
