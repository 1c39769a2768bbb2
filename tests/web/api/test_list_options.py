"""Every list option with every kind of list: its meaning, and equal rows from every interface."""

import inspect
import json
from collections import Counter

import pytest

import tastesim
from samples import add_tags, clustered_ratings
from tastesim.cli.output import flag
from tastesim.list_options import MAX_CAPS, MAX_RECENT, RecommendOptions, records
from tastesim.options import MAX_NAMES, MAX_TAGS

METHODS = {
    "nearest": {"method": "nearest", "k": 9, "metric": "jaccard", "min_shared": 2},
    **{name: {"method": name} for name in ("users", "items", "popular")},
}
# Each kind of list: its method, its arguments by their HTTP names, and its own options.
LISTS = {
    **{name: ("recommend", {"user": ["u0"]}, how) for name, how in METHODS.items()},
    **{f"group-{n}": ("recommend", {"user": ["u0", "u3"]}, how) for n, how in METHODS.items()},
    "recent": ("recommend", {"user": ["u1"]}, {"recent": ["i3", "i9"], "discovery": 0.3}),
    "again": ("recommend", {"user": ["u0"]}, {"again": True}),
    "similar": ("similar", {"item": ["i0"]}, {"metric": "jaccard"}),
    "top": ("top", {}, {}),
    "ask": ("ask", {"user": ["u0"]}, {}),
}
FILTERS = [
    ({"tag": ["EVEN", "third"]}, lambda n: n % 6 == 0),
    ({"any_tag": ["even", "third"], "not_tag": ["odd"]}, lambda n: n % 2 == 0),
    ({"where": ["price>=9", "brand!=b1"], "exclude": ["i30"]}, lambda n: n >= 9 and n % 4 != 1),
]
CANDIDATES = ["i0", "i1", "i2", "i6", "i21", "i38", "fresh", "gone"]
EVERY_FILTER = {
    "any_tag": ["even", "odd"],
    "not_tag": ["third"],
    "where": ["price<100"],
    "exclude": ["i1", "nothing"],
    "only": [f"i{n}" for n in range(36)],
    "max_per": ["brand=2"],
    "variety": True,
    "ignore_unknown": True,
    "n": 4,
    "offset": 1,
}


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def shop(request, tmp_path_factory):
    """Tests only read it."""
    place = str(tmp_path_factory.mktemp("shop") / "shop.db")
    if request.param == "postgresql":
        place = request.getfixturevalue("postgres").new_database()
    with tastesim.connect(place, create=True) as db:
        db.import_ratings([*clustered_ratings(), *((f"u{n}", "gone", 5) for n in range(1, 50))])
        db.event_many([("u0", "i21", "view"), ("u0", "i33", "purchase"), ("u6", "i33", "cart")])
        db.train()
        db.sql("INSERT INTO items (name) VALUES ('fresh')", write=True)
        add_tags(db)
        attribute = "INSERT INTO item_attributes SELECT id, {} FROM items"
        db.sql(attribute.format("'price', id"), write=True)
        db.sql(attribute.format("'brand', 'b' || (id % 4)"), write=True)
        db.sql(attribute.format("'available', 'no'") + " WHERE name = 'gone'", write=True)
        db.place, db.ids = place, dict(db.sql("SELECT name, id FROM items"))
        yield db


def ask(db, kind, **options):
    method, arguments, own = LISTS[kind]
    return getattr(db, method)(*(a for each in arguments.values() for a in each), **own, **options)


def names(rows):
    return [row.item_name for row in rows]


def close(rows):
    return [[pytest.approx(v, abs=1e-9) if isinstance(v, float) else v for v in r] for r in rows]


def test_the_cases_here_use_every_option():
    used = {*EVERY_FILTER, *FILTERS[0][0], *(key for *_, own in LISTS.values() for key in own)}
    assert used == set(records(RecommendOptions))


@pytest.mark.parametrize("kind", LISTS)
def test_filters_apply_before_the_limit_and_pages_join_up(shop, kind):
    whole = names(ask(shop, kind, n=99))
    assert "gone" not in whole
    for options, passes in FILTERS:
        kept = [n for n in whole if passes(shop.ids[n]) and n not in options.get("exclude", ())]
        assert names(ask(shop, kind, n=2, **options)) == kept[:2], options
    counts, capped = Counter(), []
    for name in whole:
        counts[shop.ids[name] % 4] += 1
        capped += [name] * (counts[shop.ids[name] % 4] <= 7)
    pages = [ask(shop, kind, max_per="brand=7", n=11, offset=start) for start in (0, 11, 22)]
    assert [(row.rank, row.item_name) for page in pages for row in page] == [*enumerate(capped, 1)]


@pytest.mark.parametrize("kind", LISTS)
def test_every_available_candidate_comes_back_in_the_lists_order(shop, kind):
    rows, whole = ask(shop, kind, only=CANDIDATES), names(ask(shop, kind, n=99))
    wanted = set(CANDIDATES) - {"gone"}
    if kind == "again":
        wanted &= set(whole)
    assert sorted(names(rows)) == sorted(wanted)
    assert [n for n in names(rows) if n in whole] == [n for n in whole if n in wanted]
    assert ask(shop, kind, only=[]).reason == "filtered-out"
    for row in rows:
        if row.item_name == "fresh" and hasattr(row, "because"):
            assert (row.method, row.score) == ("popular", 0)
            assert "nobody has tried it" in row.because


@pytest.mark.parametrize("kind", LISTS)
def test_every_interface_gives_the_same_rows(shop, serve, printed, kind):
    method, arguments, own = LISTS[kind]
    rows, options, client = ask(shop, kind, **EVERY_FILTER), own | EVERY_FILTER, serve(shop)
    assert rows
    assert "nothing" in rows.note
    words = [word for each in arguments.values() for word in each]
    for name, value in options.items():
        for each in value if isinstance(value, list) else [value]:
            words += [flag(name)] if each is True else [flag(name), str(each)]
    answers = [
        json.loads(printed(shop.place, method, *words)),
        client.get(f"/api/{method}", params=arguments | options).json(),
    ]
    if method == "recommend":
        answers.append(client.post("/api/recommend", json=arguments | options).json())
    for answer in answers:  # a model in memory sums in another order than SQL does
        assert answer["results"] == [pytest.approx(row) for row in rows.as_json()["results"]]
    assert [list(row) for row in shop.sql(rows.sql)] == close(rows.values())


@pytest.mark.parametrize("how", [*METHODS.values(), {"again": True}], ids=[*METHODS, "again"])
def test_a_batch_takes_the_same_options(shop, how, monkeypatch):
    users, options = ["u0", "u1", "u6"], how | EVERY_FILTER | {"discovery": 0.5}
    each = [row for user in users for row in shop.recommend(user, **options).values()]
    assert each
    assert [list(r) for r in shop.recommend_all(users=users, **options).values()] == close(each)
    monkeypatch.setattr("tastesim.recommend.service.DUCKDB_FROM", 1)
    everyone = [list(r) for r in shop.recommend_all(**options).values() if r[0] in users]
    assert everyone == close(each)


@pytest.mark.parametrize("how", METHODS.values(), ids=METHODS)
def test_recent_items_move_a_list_and_are_neither_listed_nor_stored(shop, how):
    how, before = how | ({"min_shared": 1} if "k" in how else {}), shop.stats(health=False)
    rows = shop.recommend(recent=["i1", "i4"], n=99, **how)
    assert not {"i1", "i4"} & {*names(rows)}
    if how["method"] != "popular":
        assert int(rows[0].item_name[1:]) % 3 == 1
        assert names(shop.recommend("u0", recent=["i1", "i4"], **how)) != names(
            shop.recommend("u0", **how)
        )
    assert shop.stats(health=False).events == before.events


@pytest.mark.parametrize("how", METHODS.values(), ids=METHODS)
def test_discovery_favours_less_known_items_and_is_explained(shop, how):
    raters = {row.name: row.ratings for row in shop.search(items=True, n=99)}
    plain, bold = (shop.recommend("u0", n=5, discovery=d, **how) for d in (0, 1))
    assert sum(map(raters.get, names(bold))) < sum(map(raters.get, names(plain)))
    terms = shop.explain("u0", bold[0].item_name, discovery=1, **how)
    assert sum(term.contribution for term in terms) == pytest.approx(bold[0].score)


def test_unknown_names_are_errors_unless_ignored(shop):
    newcomer = shop.recommend("nobody", ignore_unknown=True)
    assert {row.method for row in newcomer} == {"popular"}
    assert '"nobody"' in newcomer.note
    for call, expected in (
        (lambda **o: shop.recommend(given={"nothing": 5}, **o), newcomer),
        (lambda **o: shop.recommend(recent="nothing", **o), newcomer),
        (lambda **o: shop.recommend("u0", "nobody", **o), shop.recommend("u0")),
        (lambda **o: shop.recommend_all(users="nobody", **o), newcomer),
        (lambda **o: shop.ask("nobody", **o), newcomer),
    ):
        with pytest.raises(tastesim.UnknownNameError):
            call()
        assert names(call(ignore_unknown=True))[:5] == names(expected)[:5]
    assert "nothing" in shop.similar("nothing", ignore_unknown=True).note


def test_the_views_hold_every_available_item_of_a_list(shop):
    rows = shop.recommend("u0", n=999)
    found = shop.sql("SELECT item_name, score, method FROM scores WHERE user_name = 'u0'")
    assert sorted(map(list, found)) == close(sorted((r.item_name, r.score, r.method) for r in rows))
    for query in (
        "SELECT item_name FROM recommendations WHERE user_name = 'u0'",
        "SELECT other_name FROM similar_items WHERE item_name = 'i0'",
        "SELECT item_name FROM top_items",
    ):
        assert ("gone",) not in shop.sql(query) != []


def test_each_list_of_names_has_a_limit(shop):
    for name, most in (
        ("only", MAX_NAMES),
        ("recent", MAX_RECENT),
        ("where", MAX_TAGS),
        ("max_per", MAX_CAPS),
    ):
        with pytest.raises(tastesim.LimitError, match=f"{most:,}"):
            shop.recommend("u0", **{name: ["i1"] * (most + 1)})
    assert shop.recommend("u0", max_per=["brand=2"] * MAX_CAPS, where=["price>0"] * MAX_TAGS)


def test_help_shows_each_keyword():
    keywords = inspect.signature(tastesim.Database.recommend).parameters
    for name in records(RecommendOptions):
        assert keywords[name].kind is inspect.Parameter.KEYWORD_ONLY
        assert f"    {name}: " in tastesim.Database.recommend.__doc__
