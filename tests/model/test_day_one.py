"""A catalogue alone gives lists, and `variety` thins out what is nearly the same."""

from itertools import product

import numpy as np
import pytest

from logs import names
from tastesim.model.content import Entry, terms_of

TOPICS = {
    "tea": "kettle leaves brew oolong steep cup",
    "bike": "chain pedal saddle gear tyre brake",
    "star": "orbit comet lens nebula planet moon",
}
POSTS = [
    {
        "item": f"{topic}{n}",
        "title": f"Post{topic}{n}",
        "body": f"<p>It is the {' '.join(np.roll(words.split(), n)[:3])} {topic} n{n}{topic}</p>",
    }
    for topic, words in TOPICS.items()
    for n in range(5)
]
SHOP = [
    *({"item": hue, "title": f"Alarm clock bakelike {hue}"} for hue in ("red", "green", "ivory")),
    *({"item": f"mug-{hue}", "title": f"Retro enamel mug {hue}"} for hue in ("red", "green")),
    {"item": "wall", "title": "Station wall clock"},
    {"item": "bell", "title": "Alarm bell"},
    *({"item": word, "title": word} for word in TOPICS["bike"].split()),
]


def topics(rows):
    return {name[:-1] for name in names(rows)}


@pytest.mark.both_stores
def test_a_catalogue_alone_gives_every_kind_of_list(db):
    db.import_catalog(POSTS)
    assert topics(db.similar("tea0", n=4)) == {"tea"}
    recent = db.recommend(recent=["bike1"], n=4)
    assert topics(recent) == {"bike"}
    assert {row.because for row in recent} == {"about the same things as Postbike1"}
    db.event("Ann", "star2", "view")
    db.rate("Bob", "tea2", 5)
    assert topics(db.recommend("Ann", n=4)) == {"star"}
    assert topics(db.recommend("Bob", n=4)) == {"tea"}
    [(first, because)] = db.sql(
        "SELECT item_name, because FROM recommendations WHERE user_name = 'Ann' AND rank = 1"
    )
    assert first.startswith("star")
    assert because == "about the same things as Poststar2, which you viewed"


def test_behaviour_takes_over_by_degrees(db):
    db.import_catalog(POSTS)
    db.event_many([("Ann", item, "read") for item in ("tea0", "bike0", "star0")])
    db.train()
    assert topics(db.similar("tea0", n=4)) == {"tea"}
    db.event("Bob", "tea1", "read")
    db.train()
    reasons = {row.item_name: row.because for row in db.recommend(recent=["tea0"], n=20)}
    assert reasons["tea1"] == "about the same things as Posttea0"
    assert not any("same things" in reasons[name] for name in reasons if "tea" not in name)
    pairs = [("tea0", "bike0"), ("tea1", "star1"), ("bike1", "star2")]
    db.event_many([(f"u{n}", item, "read") for n in range(30) for item in pairs[n % 3]])
    db.train()
    assert db.similar("tea0")[0].item_name == "bike0"


def test_a_few_ratings_do_not_switch_descriptions_off(db):
    db.import_catalog(POSTS)
    db.rate_many([(f"u{n}", f"bike{n % 5}", 5) for n in range(20)] + [("Ann", "tea0", 5)])
    assert topics(db.recommend("Ann", n=4)) == {"tea"}


def test_an_untrained_catalogue_says_what_is_missing(db):
    db.item("tea", description="Steep the leaves")
    assert "db.train()" in str(db.similar("tea").note)


@pytest.mark.both_stores
def test_a_later_item_is_linked_by_its_description(db):
    db.import_catalog(POSTS)
    db.item("late", description="It is the comet, it is the moon, it is the end")
    assert topics(db.similar("late", n=4)) == {"star"}
    assert "late" in names(db.similar("star3", n=5))


def test_vectors_link_items_whatever_they_have_in_common(db):
    chance = np.random.default_rng(0)
    centres = chance.normal(size=(3, 32)) + 5

    def near(topic):
        return centres[topic] + chance.normal(size=32) / 2

    db.import_catalog(
        [{"item": f"{'abc'[n % 3]}{n // 3}", "vector": near(n % 3)} for n in range(30)]
    )
    assert topics(db.similar("a0", n=9)) == {"a"}
    db.item("late", vector=near(2))
    assert topics(db.similar("late", n=5)) == {"c"}


@pytest.mark.parametrize(
    ("text", "related", "other"),
    [
        ("我喜欢喝绿茶", "绿茶的历史", "自行车修理"),
        ("ชาเขียวร้อน", "ประวัติชาเขียว", "ซ่อมรถ"),
        ("हिन्दी किताब", "किताब घर", "कितना हिना"),
        ("[Tea](/posts/a.html)", "tea", "[Bikes](/posts/b.html) posts"),
        ("<b>Caf&eacute;</b><script>var tea</script>", "CAFÉ", "<b>var tea script</b>"),
    ],
)
def test_words_are_found_in_any_script_and_not_in_markup(text, related, other):
    own, near, far = (terms_of(Entry(description=each)).keys() for each in (text, related, other))
    assert own & near
    assert not own & far


@pytest.mark.both_stores
def test_variety_lists_one_of_each_group_and_none_like_the_given_items(db):
    db.import_catalog(SHOP)
    db.item("pink", title="Alarm clock bakelike pink")
    clocks = {"red", "green", "ivory", "pink"}
    assert set(names(db.similar("red", n=3))) < clocks
    for rows in (db.similar("red", variety=True), db.recommend(recent=["pink"], variety=True)):
        assert not clocks & set(names(rows))
        assert {"wall", "bell"} <= set(names(rows))
        assert len({"mug-red", "mug-green"} & set(names(rows))) == 1
    db.event_many([("Ann", "wall", "purchase"), *(("Bob", each, "view") for each in clocks)])
    for rows in (
        db.recommend("Ann", variety=True),
        db.recommend(["Ann", "Bob"], variety=True),
        db.top(variety=True),
        db.trending(variety=True),
        [row for row in db.recommend_all(variety=True) if row.user_name == "Ann"],
    ):
        assert len(clocks & set(names(rows))) == 1


def test_a_shared_description_makes_near_copies_and_a_shared_title_alone_does_not(db):
    copies = [POSTS[0] | {"item": "copy", "title": "Posttea0 again"}]
    weekly = [POSTS[n] | {"title": f"Our weekly notes {n}"} for n in (5, 10)]
    db.import_catalog([*POSTS[:5], *POSTS[6:10], *POSTS[11:], *copies, *weekly])
    assert db.similar("tea0")[0].item_name == "copy"
    assert "copy" not in names(db.similar("tea0", variety=True))
    assert "star0" in names(db.similar("bike0", variety=True, n=20))


def test_variety_never_parts_an_item_from_its_closest_copy(db):
    # The plain mug has the most copies. The small enamel mug is one of them, and the large is not.
    mugs = ["tin camp mug", "tin camp cup", "tin beer mug", "oak camp mug"]
    twins = ["tin camp mug enamel small", "tin camp enamel small large"]
    others = [f"thing{n}" for n in range(100)]
    db.import_catalog([{"item": title, "title": title} for title in (*mugs, *twins, *others)])
    assert db.similar(twins[1])[0].item_name == twins[0]
    assert twins[0] not in names(db.similar(twins[1], variety=True))


def test_in_a_range_of_patterns_and_kinds_only_the_sizes_are_copies(db):
    patterns, kinds = "rose fern dot oak sea tin elm ash", "mug pot bowl tray cup jug vase jar"
    goods = product(patterns.split(), ("small", "large"), kinds.split())
    db.import_catalog([{"item": "-".join(each), "title": " ".join(each)} for each in goods])
    listed = names(db.similar("rose-small-mug", variety=True, n=200))
    assert sorted(name.split("-")[::2] for name in listed) == sorted(
        [*each] for each in product(patterns.split(), kinds.split()) if each != ("rose", "mug")
    )
