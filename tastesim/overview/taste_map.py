"""Everyone's tastes as points on a plane. The picture is an approximation, and no score."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from sqlalchemy import Table, func, null, select, union, union_all

from tastesim.memory import require_room
from tastesim.overview.summaries import is_asked
from tastesim.recommend.context import QueryContext
from tastesim.recommend.sql.global_stats import LIVE_STATS
from tastesim.results import Rows, columns_of
from tastesim.storage.dialects import Expression, Query, as_double
from tastesim.storage.names.lookup import find_all, find_user
from tastesim.storage.schema import tables
from tastesim.storage.schema.tables import event_interests, items, ratings, user_totals, users

if TYPE_CHECKING:
    from tastesim.overview.map_projection import Array

MAP_USERS = 300
MAP_ITEMS = 500
_TELLING_ITEMS = 3


@dataclass(frozen=True, slots=True)
class Position:
    """A user on the map. `x` and `y` lie between 0 and 1.

    Attributes:
        cluster_likes: Items that at least half of the cluster likes, those that set it apart first.
        liked_by: For each of those, how many of the cluster like it.
    """

    user_name: str
    x: float
    y: float
    cluster: int
    cluster_likes: tuple[str, ...]
    liked_by: tuple[int, ...]


def taste_map(
    context: QueryContext, user_name: str | None, among: Sequence[str] | None
) -> Rows[Position]:
    require_room("numpy", "scipy")
    import numpy as np

    from tastesim.overview.map_projection import embed

    connection = context.connection
    raters = connection.scalar(select(func.count()).select_from(user_totals)) or 0
    sampled = _sampled_users(max(1, -(-raters // MAP_USERS)))
    if among is not None:
        members = [user.id for user in find_all(connection, users, among)]
        sampled = select(users.c.id).where(users.c.id.in_(members))
    opinions = partial(_opinions, only_asked=among is not None)
    query = opinions(sampled)
    found = list(connection.execute(query))
    rows = Rows[Position]([], columns_of(Position), lambda: context.store.render(query))
    wanted = None if user_name is None else find_user(connection, user_name)
    if not found:
        return rows.because(
            "no-ratings", context.why_no_data() or "There is nobody to put on the map."
        )
    fitted = len({row.user_name for row in found})
    if wanted and all(row.user_name != wanted.name for row in found):
        added = select(users.c.id).where(users.c.id == wanted.id)
        found += connection.execute(opinions(added))
        if sampled is not None:  # so that the SQL that is shown gives their rows too
            query = opinions(select(sampled.union(added).subquery("with_wanted")))

    names, item_names, titles, _, likings = zip(*found, strict=True)
    people, things = ({n: i for i, n in enumerate(dict.fromkeys(x))} for x in (names, item_names))
    labels = [title or n for n, title in dict(zip(item_names, titles, strict=True)).items()]
    grid = np.full((len(people), len(things)), np.nan)
    grid[[people[each] for each in names], [things[each] for each in item_names]] = likings
    points, clusters = embed(grid, fitted)
    legends = {}
    for cluster in set(clusters.tolist()):
        columns, counts = _telling_items(grid > 0.5, clusters == cluster, fitted)
        legends[cluster] = tuple(labels[each] for each in columns), tuple(counts)
    for name, (x, y), cluster in zip(people, points.tolist(), clusters.tolist(), strict=True):
        rows.append(Position(name, x, y, cluster + 1, *legends[cluster]))
    if among is None and len(rows) < raters:
        rows.note = f"This is a sample: {len(rows):,} of {raters:,} people."
    return rows


def _sampled_users(every: int) -> Query | None:
    """Every nth user, and those whom guests have claimed. None stands for all."""
    if every == 1:
        return None
    place = func.row_number().over(order_by=user_totals.c.user_id).label("place")
    numbered = select(user_totals.c.user_id, place).subquery("numbered")
    claimed = select(tables.sessions.c.user_id).where(tables.sessions.c.user_id.is_not(None))
    first = select(claimed.order_by("user_id").limit(MAP_USERS // 3).subquery("claimed"))
    return select(
        union(select(numbered.c.user_id).where(numbered.c.place % every == 0), first).subquery(
            "chosen"
        )
    )


def _opinions(user_ids: Query | None, *, only_asked: bool) -> Query:
    """What these users think of the best known items. `liking` runs from 0 to 1."""
    totals = tables.item_totals.c
    by_use = select(totals.item_id).order_by(
        (totals.ratings + totals.event_pairs).desc(), "item_id"
    )
    by_use = by_use.where(is_asked(totals.item_id)) if only_asked else by_use
    known = select(by_use.limit(MAP_ITEMS).cte("best_known_items"))
    chosen = None if user_ids is None else select(user_ids.cte("sampled_users"))

    def rows_of(table: Table, rating: Expression, liking: Expression) -> Query:
        pair = table.c
        query = select(pair.user_id, pair.item_id, rating.label("rating"), liking.label("liking"))
        query = query.where((pair.item_id + 0).in_(known))  # + 0: go by user, and not by item
        return query if chosen is None else query.where(pair.user_id.in_(chosen))

    opinions = union_all(
        rows_of(ratings, ratings.c.rating, LIVE_STATS.z(ratings.c.rating)),
        rows_of(event_interests, as_double(null()), event_interests.c.interest),
    ).cte("opinions")
    names = (users.c.name.label("user_name"), items.c.name.label("item_name"), items.c.title)
    return (
        select(*names, opinions.c.rating, opinions.c.liking)
        .join_from(opinions, users, users.c.id == opinions.c.user_id)
        .join(items, items.c.id == opinions.c.item_id)
        .order_by(users.c.id, items.c.id)
    )


def _telling_items(liked: "Array", members: "Array", fitted: int) -> tuple[list[int], list[int]]:
    """Columns that at least half of the members like, and how many do."""
    counts = liked[members].sum(axis=0)
    # 0.9 and not 1, so that where there is one cluster, its best liked items come first.
    lead = liked[:fitted][members[:fitted]].mean(axis=0) - 0.9 * liked[:fitted].mean(axis=0)
    order = (-lead).argsort(kind="stable")
    chosen = order[(lead[order] > 0) & (2 * counts[order] >= members.sum())][:_TELLING_ITEMS]
    return chosen.tolist(), counts[chosen].tolist()
