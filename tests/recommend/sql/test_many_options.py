"""Every option at once still makes a statement that the store can parse and plan."""

from collections import Counter

import pytest

from samples import add_tags, clustered_ratings
from tastesim.list_options import MAX_CAPS

ATTRIBUTES = [f"a{number}" for number in range(MAX_CAPS)]
FILTERS = {
    "any_tag": ["even", "odd"],
    "not_tag": "Third",
    "exclude": "i1",
    "where": ["a0>=0", "a1<9"],
    "only": [f"i{number}" for number in range(30)],
    "max_per": [f"{name}=2" for name in ATTRIBUTES],
    "n": 3,
}


@pytest.mark.both_stores(first=3)
@pytest.mark.parametrize("method", ["nearest", "users", "items", "popular"])
def test_all_filters_and_the_most_caps(db, method):
    db.import_ratings(clustered_ratings())
    add_tags(db)
    for shift, name in enumerate(ATTRIBUTES):
        values = f"SELECT id, '{name}', id % {shift + 3} FROM items"
        db.sql(f"INSERT INTO item_attributes {values}", write=True)
    db.train()
    options = {"method": method, **FILTERS}
    answers = [
        db.recommend("u1", recent=["i2"], discovery=0.5, **options),
        db.recommend(given={"i2": 5}, recent=["i5"], **options),
        db.recommend("u1", "u4", **options),
        db.recommend("u1", "u4", discovery=0.5, **options),
        db.recommend_all(users=["u1"], **options),
    ]
    if method == "items":
        answers += [db.similar("i2", **FILTERS), db.top(**FILTERS), db.ask("u1", **FILTERS)]
        answers += [db.trending(**FILTERS), db.recommend("u1", again=True, **FILTERS)]
    for answer in answers:
        names = [row.item_name for row in answer]
        assert names == [row[answer.columns.index("item_name")] for row in db.sql(answer.sql)]
        shares = Counter(item.attributes["a0"] for item in db.items(names))
        assert 0 < max(shares.values()) <= 2
