"""How good a new user's list is after the questions of `ask`, and after other questions."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import click

import tastesim
from benchmarks import report
from benchmarks.ratings import Rating, liked_from, ndcg, numbered, paired_interval, read_ratings
from benchmarks.timing import COUNT, FILE, scratch

GROUPS = 5
QUESTIONS = 10
NEWCOMER = "newcomer"  # everyone else's name is a number
ASK, MOST_RATED, RANDOM, NOTHING = "`ask`", "Most-rated items", "Random items", "No questions"


@dataclass(frozen=True)
class Newcomer:
    can_tell: dict[str, float]
    wanted: set[str]


def groups(
    ratings: Sequence[Rating], most: int, chance: random.Random
) -> Iterator[tuple[list[Rating], list[Newcomer]]]:
    """For each group, the ratings to train on, and its share of `most` new users."""
    by_user: dict[str, list[tuple[str, float]]] = {}
    for user, item, rating in ratings:
        by_user.setdefault(user, []).append((item, rating))
    users = chance.sample(list(by_user), len(by_user))
    for group in range(GROUPS):
        new = dict.fromkeys(users[group::GROUPS])
        train = [row for row in ratings if row[0] not in new]
        threshold = liked_from(rating for _, _, rating in train)
        known, newcomers = {item for _, item, _ in train}, []
        for user in new:
            theirs = chance.sample(by_user[user], len(by_user[user]))
            can_tell = {item: rating for item, rating in theirs[1::2] if item in known}
            if wanted := {item for item, rating in theirs[::2] if rating >= threshold}:
                newcomers.append(Newcomer(can_tell, wanted))
        yield train, newcomers[: -(-most // GROUPS)]


def interview(db: tastesim.Database, newcomer: Newcomer) -> list[str]:
    """The items that `ask` chooses. The database is left as it was."""
    asked: list[str] = []
    while len(asked) < QUESTIONS and (rows := db.ask(NEWCOMER, exclude=asked, n=1)):
        asked.append(item := rows[0].item_name)
        if item in newcomer.can_tell:
            db.rate(NEWCOMER, item, newcomer.can_tell[item])
    for item in newcomer.can_tell.keys() & asked:
        db.unrate(NEWCOMER, item)
    return asked


def outcome(db: tastesim.Database, newcomer: Newcomer, asked: Sequence[str]) -> tuple[float, int]:
    """The nDCG@10 of the list after these questions, and how many got a rating."""
    given = {item: newcomer.can_tell[item] for item in asked if item in newcomer.can_tell}
    rows = db.recommend([] if given else NEWCOMER, given=given, exclude=list(newcomer.can_tell))
    return ndcg([row.item_name for row in rows], newcomer.wanted), len(given)


def simulate(ratings: Sequence[Rating], most: int) -> dict[str, list[tuple[float, int]]]:
    """Each new user's outcome, for each way of asking."""
    chance = random.Random(0)
    outcomes: dict[str, list[tuple[float, int]]] = {}
    for group, (train, newcomers) in enumerate(groups(numbered(ratings), most, chance), 1):
        report.progress(f"group {group} of {GROUPS}")
        items = [item for item, _ in Counter(item for _, item, _ in train).most_common()]
        with scratch() as folder, tastesim.connect(folder / "tastesim.db", create=True) as db:
            db.import_ratings(train, train=True)
            db.rate(NEWCOMER, *train[0][1:])  # a user is added with their first rating
            db.unrate(NEWCOMER, train[0][1])
            for newcomer in newcomers:
                ways = {
                    ASK: interview(db, newcomer),
                    MOST_RATED: items[:QUESTIONS],
                    RANDOM: chance.sample(items, min(QUESTIONS, len(items))),
                    NOTHING: [],
                }
                for way, asked in ways.items():
                    outcomes.setdefault(way, []).append(outcome(db, newcomer, asked))
    return outcomes


@click.command()
@click.argument("ratings", type=FILE)
@click.option("--users", type=COUNT, default=1000, show_default=True, help="The most new users.")
def asking(ratings: Path, users: int) -> None:
    """Score the lists of new users who were asked about ten items.

    Users are dealt into five groups, and each group in turn is new to a model trained on the other
    four. A new user's ratings are split at random into halves: those they can tell, and those held
    out. A question about an item outside the first half gets no rating, and still counts as one of
    the ten. `ask` chooses one question at a time, and sees the ratings given so far.

    Every list leaves out the whole first half, asked about or not, and nothing else: an item that
    was asked about in vain may still be listed, and may be a hit. So all ways of asking rank the
    same items against the same held-out likes, and none gains by merely taking items off the list.
    A user who gave no rating gets the popular list. Users with no like in the held-out half are not
    scored.
    """
    outcomes = simulate(read_ratings(ratings), users)
    scores = {way: [score for score, _ in each] for way, each in outcomes.items()}
    report.paragraph(f"`{ratings.stem}`, {len(scores[ASK]):,} new users.")
    rows = []
    for way, each in outcomes.items():
        lead = "{:+.4f} ({:+.4f} to {:+.4f})".format(*paired_interval(scores[ASK], scores[way]))
        answered = f"{fmean(count for _, count in each):.1f}"
        rows.append([way, answered, report.score(fmean(scores[way])), "" if way == ASK else lead])
    report.table(["Questions", "Ratings given", "nDCG@10", "Lead of `ask` (95% interval)"], rows)
