"""Why a list is empty, and what to try. These questions run only after an empty answer."""

from typing import Any

from sqlalchemy import literal, select

from tastesim.messages import command, hint, option
from tastesim.recommend.context import QueryContext, Subject
from tastesim.recommend.sql.global_stats import LIVE_STATS
from tastesim.recommend.sql.methods import is_trained, method_of
from tastesim.recommend.sql.methods.nearest import nearest
from tastesim.recommend.sql.metrics import METRICS, Metric
from tastesim.recommend.sql.neighbors import measured
from tastesim.recommend.sql.ranking import is_new
from tastesim.recommend.sql.subjects import ITEMS
from tastesim.recommend.sql.terms import Scorer
from tastesim.results import Reason
from tastesim.storage.attributes import is_available
from tastesim.storage.dialects import Query
from tastesim.storage.schema.tables import hidden_items, item_content, items, users

Why = tuple[Reason, str, *tuple[str, ...]]
"""The reason's code, its cause in words, and any advice."""


def why_no_list(context: QueryContext, user: Subject, scorer: Scorer) -> Why:
    """Why one user's list is empty, where the filters are not the cause."""

    def first(query: Query) -> Any:
        return context.connection.scalar(query.limit(1), user.values)

    subjects, name = user.subjects, user.label
    if no_data := context.why_no_data():
        return "no-ratings", no_data
    if method_of(scorer).repeats:
        cause = f"{name} has not liked or consumed anything that can be listed."
        return "nothing-new", cause, hint("leave " + option("again", True) + " out")
    offered = select(items.c.id.label("item_id"))
    cause = f"{name} has {context.in_words('rated', 'had')} everything."
    advice = hint("add more items", context.in_words("other people's ratings", "more events"))
    if scorer.method == "nearest":
        terms = nearest(LIVE_STATS, subjects, scorer)
        sources = select(users.c.name).join(terms.sources, terms.sources.c.source_id == users.c.id)
        closest = first(sources.order_by(terms.sources.c.strength.desc(), users.c.id))
        if closest is None:
            least = scorer.min_shared or 1
            return why_alone(context, user, scorer.metric, least, scorer.implicit)
        edges = terms.edges
        offered = select(edges.target.label("item_id")).select_from(edges.rows).where(edges.liked)
        offered = offered.where(edges.target.is_not(None))
        one = context.in_words(f"{closest}, the closest person,", "the closest person")
        who = one if scorer.k == 1 else f"the {scorer.k} closest people"
        had = context.in_words("rated", "had")
        cause = f"{name} has already {had} everything that {who} {had}."
        more = option("k", max(3, scorer.k * 2))
        advice = hint("try more neighbours with " + more, option("method", "users"))
    on_offer, own = offered.subquery(), subjects.interests(LIVE_STATS, "consumed").subquery()
    item_id = on_offer.c.item_id
    left = select(item_id).where(item_id.not_in(select(own.c.item_id).where(own.c.consumed)))
    if first(left.where(is_available(item_id), *is_new(subjects, on_offer))):
        cause = f"Nobody likes any item that is new to {name}."
        return "nothing-new", cause, hint(option("method", "popular") + " lists them")
    hidden = select(hidden_items.c.item_id).where(hidden_items.c.user_id == subjects.id)
    if first(left.where(item_id.in_(hidden))):
        advice = hint("bring an item back with " + command("unhide"))
        return "filtered-out", f"{name} has hidden all that is left.", advice
    if first(left.where(~is_available(item_id))):
        return "filtered-out", f"All that is left for {name} is unavailable."
    return "nothing-new", cause, advice


def why_alone(
    context: QueryContext, subject: Subject, metric: Metric, min_shared: int, implicit: bool
) -> Why:
    """Why a user or an item has no neighbour, and what to try."""
    name, subjects, of_items = subject.label, subject.subjects, subject.subjects.axis is ITEMS

    def holds_rows(query: Any) -> bool:
        return bool(context.connection.scalar(select(query.exists()), subject.values))

    def shares(count: int) -> bool:
        least, metric = literal(count), METRICS["jaccard"]
        return holds_rows(
            measured(LIVE_STATS, subjects, metric, min_shared=least, implicit=implicit)
        )

    rated, ratings = context.in_words(
        ("rated", "ratings"), ("had", "users" if of_items else "items")
    )
    if not holds_rows(subjects.interests(LIVE_STATS)):
        what, adding = context.in_words(("ratings", "rate"), ("events or ratings", "event"))
        ways = ["add some with " + command(adding)]
        if of_items and not context.connection.scalar(select(is_trained("items"))):
            described = select(item_content).where(item_content.c.item_id == subjects.id)
            ways += ["run " + command("train") + " to go by its content"] * holds_rows(described)
        return "no-ratings", f"{name} has no {what} yet.", hint(*ways)
    if not (implicit or holds_rows(subjects.rated())):
        cause = f"{name} has no ratings yet, and {metric.name} does not read events."
        instead = command("similar" if of_items else "recommend", name)
        return "no-ratings", cause, hint("try " + instead)
    if not shares(1):
        if of_items:
            cause = f"Nobody who {rated} {name} {rated} anything else."
            return "no-overlap", cause, hint("try " + command("top"))
        more = ["rate something that others know", "see what " + command("ask", name) + " suggests"]
        advice = hint(*context.in_words(more, []), "try " + option("method", "popular"))
        item = "item" if implicit and context.state().has_events else "rated item"
        return "no-overlap", f"{name} shares no {item} with anyone.", advice
    if not shares(min_shared):
        others = "No item shares" if of_items else "Nobody shares"
        advice = hint("try a lower " + option("min_shared"))
        return "no-overlap", f"{others} {min_shared} {ratings} with {name}.", advice
    cause = (
        f"{metric.name} finds nothing close to {name}: the shared ratings are too few, too even or "
        "opposed."
    )
    return "no-overlap", cause, hint("try another " + option("metric"))
