"""`compare` shows the terms of each metric."""

import math
from statistics import fmean

import pytest

import oracle
from samples import clustered_ratings
from tastesim.cli.output import shown

ROWS = clustered_ratings(users=8, items=12, each=14)
TABLE = oracle.nested(ROWS)


def terms_by_hand(name, a, b):
    shared = [item for item in TABLE[a] if item in TABLE[b]]
    mean_a, mean_b = (fmean(TABLE[who][item] for item in shared) for who in (a, b))
    means = {item: fmean(row.values()) for item, row in oracle.transposed(TABLE).items()}

    def term(x, y, item):
        return {
            "manhattan": abs(x - y),
            "chebyshev": abs(x - y),
            "euclidean": (x - y) ** 2,
            "msd": (x - y) ** 2,
            "minkowski:3": abs(x - y) ** 3,
            "minkowski:1.5": abs(x - y) ** 1.5,
            "pearson": (x - mean_a) * (y - mean_b),
            "cosine": x * y,
            "cosine-all": x * y,
            "adjusted-cosine": (x - means[item]) * (y - means[item]),
            "jaccard": 1,
            "agreement": 1 - abs(x - y) / 4,
            "affinity": 1 - abs(x - y) / 4,
        }[name]

    return {item: term(TABLE[a][item], TABLE[b][item], item) for item in shared}


@pytest.mark.both_stores
def test_every_metric_has_its_terms_and_its_value(db):
    db.import_ratings(ROWS)
    for name in oracle.METRICS:
        rows = db.compare("u0", "u1", metric=name)
        assert {row.item_name: row.term for row in rows} == pytest.approx(
            terms_by_hand(name, "u0", "u1")
        )
        value = oracle.metric(name, TABLE, "u0", "u1")
        assert [row.total for row in rows] == pytest.approx([value] * len(rows))


def test_the_largest_value_is_that_of_opposite_tastes(bands):
    largest = {"manhattan": 20, "euclidean": math.sqrt(80), "chebyshev": 4, "msd": 16, "cosine": 1}
    for name, value in largest.items():
        found = bands.compare("Jordyn", "Sam", metric=name)[0].largest
        assert (found, type(found)) == (pytest.approx(value), float)


def test_the_command_works_euclidean_out(run):
    run("seed")
    printed = run("compare", "Hailey", "Veronica", "--metric", "euclidean").stdout
    assert "They add up to 2. Euclidean distance is the square root" in printed
    assert "Euclidean distance 1.4142 of 5.6569 possible, over 2 shared items." in printed


def test_a_term_of_zero_is_shown_without_a_sign(bands):
    terms = bands.compare("Hailey", "Veronica", metric="pearson")
    assert [shown(row.term) for row in terms] == ["0", "0"]
