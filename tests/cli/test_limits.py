"""Each stated limit can be reached, and what is past it is refused, under a memory cap."""

from itertools import repeat

import pytest

import tastesim
from fault_tools import Child, command, limit_memory, script, state
from tastesim.options import MAX_NAMES, MAX_TAGS
from tastesim.text import MAX_NAME_LENGTH

NUMBERS = range(MAX_NAMES)
PAST_A_LIMIT = {
    "name": lambda db: db.rate("x" * (MAX_NAME_LENGTH + 1), "Phoenix", 3),
    "name that NFC lengthens": lambda db: db.rate("\u0958" * MAX_NAME_LENGTH, "Phoenix", 3),
    "huge name": lambda db: db.recommend("\u0301\u0316" * 20_000_000),
    "group": lambda db: db.recommend(*["Sam"] * (MAX_NAMES + 1)),
    "given": lambda db: db.recommend(given=dict.fromkeys(range(MAX_NAMES + 1), 3)),
    "endless exclude": lambda db: db.top(exclude=repeat("Phoenix")),
    "tags": lambda db: db.top(tag=["a"] * (MAX_TAGS + 1)),
}


@pytest.mark.parametrize("kind", PAST_A_LIMIT)
def test_past_a_limit_is_refused(bands_file, kind):
    def ask():
        limit_memory()
        with tastesim.connect(bands_file) as db, pytest.raises(tastesim.LimitError) as refusal:
            PAST_A_LIMIT[kind](db)
        return str(refusal.value)

    assert len(Child(ask).wait()) < 300


@pytest.mark.parametrize("name", [None, float("nan"), b"Sam"])
def test_a_missing_name_is_not_stored_as_text(bands_file, name):
    before = state(bands_file)
    with tastesim.connect(bands_file) as db, pytest.raises(tastesim.InputError):
        db.rate_many([("Zed", "Phoenix", 3), (name, "Phoenix", 3)])
    assert state(bands_file) == before


def test_the_longest_name_and_the_most_tags_work(bands_file):
    name, tags = "😀" * MAX_NAME_LENGTH, [f"tag {number}" for number in range(MAX_TAGS)]
    with tastesim.connect(bands_file) as db:
        db.rate(name, name, 5)
        for tag in tags:
            script(bands_file, f"INSERT INTO item_tags SELECT max(id), '{tag}' FROM items")
        assert [row.item_name for row in db.top(tag=tags)] == [name]


def test_the_most_names_work(empty_file):
    with tastesim.connect(empty_file) as db:
        own = [(f"üser {n}", f"ïtem {n}", 4) for n in NUMBERS]
        db.import_ratings([*own, ("fan", "ïtem 0", 4), ("fan", "prize", 5)])
    users, items = ([f"{word} {n}" for n in NUMBERS] for word in ("üser", "ïtem"))

    def ask():
        limit_memory()
        with tastesim.connect(empty_file) as db:
            return [
                rows[0].item_name
                for rows in (
                    db.top(exclude=items),
                    db.recommend(given=dict.fromkeys(items, 4)),
                    db.recommend(users),
                )
            ]

    assert Child(ask).wait() == ["prize"] * 3


@pytest.mark.parametrize(
    "call", ["recommend u1", "recommend --all", "recommend u1 u2", "top", "similar i1", "ask u1"]
)
def test_a_huge_n_costs_no_more_than_the_whole_list(films_file, call):
    words = [*call.split(), "--db", films_file, "-n"]
    assert command(*words, 10**30, before=limit_memory).out == command(*words, 100).out != ""


def test_an_answer_too_large_for_memory_gets_a_message(bands_file):
    statement = "SELECT zeroblob(900000000)"
    done = command("sql", statement, "--db", bands_file, before=limit_memory, code=1)
    assert "memory ran out" in done.err
