"""The rating that a user would give an item."""

from dataclasses import dataclass
from functools import cache

from sqlalchemy import Connection, bindparam, select

from tastesim.errors import InputError, NotEnoughDataError, NotTrainedError, OptionError
from tastesim.messages import Message, command, hint, remarks
from tastesim.recommend.context import QueryContext
from tastesim.recommend.sql.global_stats import LIVE_STATS
from tastesim.recommend.sql.methods import is_trained
from tastesim.recommend.sql.predictors import one_pair, predictions
from tastesim.recommend.sql.subjects import A_USER
from tastesim.results import Rows
from tastesim.storage.dialects import Query
from tastesim.storage.names.lookup import find_item, find_user
from tastesim.storage.scale import has_ratings
from tastesim.storage.schema.tables import items, ratings, users
from tastesim.text import quoted

PREDICTORS = ("default", "baseline", "neighbors", "trained", "slope-one")
ONLY_LIKES = Message(
    "This database holds likes or events, so there is no rating to predict.",
    hint("rank items with " + command("recommend"), "score one with " + command("explain")),
)
_NO_RATINGS = Message(
    "There are no ratings yet.", hint("add some with " + command("import_ratings"))
)
_TRAINING = command("train", predictor=True)


@dataclass(frozen=True, slots=True)
class Prediction:
    """`method` says how it was made: `baseline` where the one asked for had no evidence."""

    user_name: str
    item_name: str
    predicted: float
    support: int
    method: str

    def __float__(self) -> float:
        return self.predicted


def default_predictor(*, trained: bool) -> str:
    return "trained" if trained else "neighbors"


def choose(connection: Connection, method: str) -> tuple[str, list[str]]:
    """The predictor by its real name, and what to tell the user about it."""
    name = str(method).strip().lower()
    if name not in (*PREDICTORS, "auto"):
        raise OptionError(f"There is no predictor {quoted(name)}. Use {', '.join(PREDICTORS)}.")
    likes, has_events, rated, trained = connection.execute(_state()).one()
    if likes:
        raise InputError(ONLY_LIKES)
    if not rated:
        raise NotEnoughDataError(ONLY_LIKES if has_events else _NO_RATINGS)
    if name == "trained" and not trained:
        raise NotTrainedError("That predictor needs a model.", "Run " + _TRAINING + ".")
    if name not in ("default", "auto"):
        return name, []
    advice: list[str] = [] if trained else ["Predictions are better after " + _TRAINING + "."]
    return default_predictor(trained=trained), advice


def predict(context: QueryContext, user_name: str, item_name: str, method: str) -> Rows[Prediction]:
    name, advice = choose(context.connection, method)
    user, item = find_user(context.connection, user_name), find_item(context.connection, item_name)
    pair = {"subject": user.id, "item": item.id}
    rows, notes = context.rows(Prediction, _for_a_pair(name), **pair), []
    if (stored := context.connection.scalar(_stored_rating(), pair)) is not None:
        notes.append(f"{user.name} has already rated {item.label} {stored:g}.")
    if rows[0].method != name:
        notes.append(
            f"The {name} predictor has nothing that links {user.name} to {item.label}, "
            "so this is the baseline, from averages."
        )
    rows.note = remarks(*notes, *advice)
    return rows


@cache
def _state() -> Query:
    return select(LIVE_STATS.likes, LIVE_STATS.has_events, has_ratings(1), is_trained("predictor"))


@cache
def _stored_rating() -> Query:
    return select(ratings.c.rating).where(
        ratings.c.user_id == bindparam("subject"), ratings.c.item_id == bindparam("item")
    )


@cache
def _for_a_pair(method: str) -> Query:
    found = predictions(LIVE_STATS, A_USER, one_pair(), method).subquery("predictions")
    return select(
        users.c.name.label("user_name"), items.c.name.label("item_name"), *list(found.c)[1:]
    ).select_from(
        found.join(users, A_USER.covers(users.c.id)).join(items, items.c.id == bindparam("item"))
    )
