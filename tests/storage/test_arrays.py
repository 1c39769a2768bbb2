import numpy as np
import pytest

from samples import SCALES, awkward_ratings
from tastesim.storage.arrays import position_finder, read_ratings

pytestmark = pytest.mark.both_stores


@pytest.mark.parametrize("size", [1, 1 / 3, 1e8, 1e-12])
def test_ratings_reach_numpy_exactly_and_in_order(db, size):
    rows = awkward_ratings(SCALES.index([-10, -7.5, -0.25, 0, 3.3, 10]))
    db.import_ratings([(user, item, rating * size) for user, item, rating in rows])
    with db.store.reading() as connection:
        found = read_ratings(db.store, connection)
    stored = db.sql("SELECT user_id, item_id, rating FROM ratings ORDER BY user_id, item_id")
    assert list(zip(*found.values(), strict=True)) == stored


@pytest.mark.parametrize("far", [9, 2_000_000_000], ids=["a table", "a search"])
def test_positions_are_found_among_ids_in_any_order(far):
    find = position_finder(np.array([5, far, 2]))
    assert find(np.array([2, 5, far, 1, 3, far + 7])).tolist() == [2, 0, 1, 3, 3, 3]
