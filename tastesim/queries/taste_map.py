"""Everyone's tastes as points on a plane. The picture is an approximation, and no score."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sqlalchemy import func, select

from tastesim.queries.context import NO_RATINGS, QueryContext
from tastesim.results import Rows, columns_of
from tastesim.storage.dialects import Query
from tastesim.storage.lookup import find_user
from tastesim.storage.schema.tables import item_totals, items, ratings, user_totals, users

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Array = NDArray[Any]

MAP_USERS = 300
MAP_ITEMS = 500
STEP_SAMPLE = 2_000  # ratings
_DIMENSIONS = 8  # what lies beyond them is mostly noise
_MOST_CLUSTERS = 5


@dataclass(frozen=True, slots=True)
class Position:
    """`x` and `y` lie between 0 and 1. `cluster_likes` names the items that set a cluster apart."""

    user_name: str
    x: float
    y: float
    cluster: int
    cluster_likes: tuple[str, ...]


def rating_step(context: QueryContext) -> float | None:
    sample = select(ratings.c.rating).limit(STEP_SAMPLE).subquery()
    values = context.connection.scalars(select(sample.c.rating).distinct()).all()
    return next((step for step in (1.0, 0.5) if all(v % step == 0 for v in values)), None)


def taste_map(context: QueryContext, user_name: str | None) -> Rows[Position]:
    import numpy as np

    raters = context.connection.scalar(select(func.count()).select_from(user_totals)) or 0
    wanted = 0 if user_name is None else find_user(context.connection, user_name).id
    query = _sample(max(1, -(-raters // MAP_USERS)), wanted)
    found = context.connection.execute(query).all()
    rows = Rows[Position]([], columns_of(Position), lambda: context.store.render(query))
    if not found:
        return rows.because("no-ratings", NO_RATINGS)
    user_ids, item_ids, values = map(np.array, zip(*found, strict=True))
    people, row = np.unique(user_ids, return_inverse=True)
    things, column = np.unique(item_ids, return_inverse=True)
    grid = np.full((len(people), len(things)), np.nan)
    grid[row, column] = values
    tastes = _tastes(grid)
    points, clusters = _flattened(tastes), _clusters(tastes)

    def labels(ids: "Array", table: Any, label: Any) -> list[str]:
        listed = select(label).where(table.c.id.in_(ids.tolist())).order_by(table.c.id)
        return list(context.connection.scalars(listed))

    titles = labels(things, items, func.coalesce(items.c.title, items.c.name))
    likes = {
        cluster: tuple(titles[place] for place in _telling_items(grid, clusters == cluster))
        for cluster in set(clusters.tolist())
    }
    names = labels(people, users, users.c.name)
    for name, (x, y), cluster in zip(names, points.tolist(), clusters.tolist(), strict=True):
        rows.append(Position(name, x, y, cluster + 1, likes[cluster]))
    if len(rows) < raters:
        rows.note = f"This is a sample: {len(rows):,} of {raters:,} people."
    return rows


def _sample(every: int, wanted: int) -> Query:
    """The ratings that every nth user, and the wanted one, gave to the most rated items."""
    place = func.row_number().over(order_by=user_totals.c.user_id).label("place")
    numbered = select(user_totals.c.user_id, place).subquery("numbered")
    chosen = select(numbered.c.user_id).where(
        (numbered.c.place % every == 0) | (numbered.c.user_id == wanted)
    )
    known = select(item_totals.c.item_id).order_by(item_totals.c.ratings.desc(), "item_id")
    return select(ratings.c.user_id, ratings.c.item_id, ratings.c.rating).where(
        ratings.c.user_id.in_(chosen), (ratings.c.item_id + 0).in_(known.limit(MAP_ITEMS))
    )


def _tastes(grid: "Array") -> "Array":
    """The first principal components of what each person rated, and how."""
    import numpy as np

    opinion = np.nan_to_num(grid - np.nanmean(grid, axis=0)) / (np.nanstd(grid) or 1)
    tastes = np.hstack([~np.isnan(grid), opinion])
    tastes /= np.linalg.norm(tastes, axis=1, keepdims=True)
    tastes -= tastes.mean(axis=0)
    strengths, axes = np.linalg.eigh(tastes @ tastes.T)
    kept = min(_DIMENSIONS, max(2, round(len(grid) ** 0.65)))
    tastes = (axes * np.sqrt(strengths.clip(0)))[:, ::-1][:, :kept]
    # A component's sign is arbitrary, and one person alone has only one component.
    return np.pad(tastes * np.where(tastes[0] < 0, -1, 1), [(0, 0), (0, 1)])


def _flattened(tastes: "Array") -> "Array":
    """Points in the unit square whose distances are near those of `tastes` (SMACOF)."""
    import numpy as np

    def distances(points: "Array") -> "Array":
        squares = (points * points).sum(axis=1)
        gaps: Array = np.sqrt((squares[:, None] + squares - 2 * points @ points.T).clip(0))
        return gaps

    # The nudge lets people who start on one spot move apart.
    points = tastes[:, :2] + np.random.default_rng(0).normal(0, 1e-3, (len(tastes), 2))
    wanted = distances(tastes)
    for _ in range(60):
        pull = wanted / distances(points).clip(1e-6)
        np.fill_diagonal(pull, 0)
        points = (pull.sum(axis=1)[:, None] * points - pull @ points) / len(tastes)
    low, high = points.min(axis=0), points.max(axis=0)
    placed: Array = 0.5 + (points - (low + high) / 2) / max((high - low).max(), 1e-3)
    return placed.clip(0, 1).round(4)


def _clusters(tastes: "Array") -> "Array":
    """The best of several runs of k-means. Clusters are numbered from 0."""
    import numpy as np

    chance, count = np.random.default_rng(0), min(_MOST_CLUSTERS, round(len(tastes) ** 0.5))

    def run() -> tuple[float, "Array"]:
        centres = chance.choice(tastes, count, replace=False)
        for _ in range(12):
            gaps = np.linalg.norm(tastes[:, None] - centres, axis=2)
            kept, nearest = np.unique(gaps.argmin(axis=1), return_inverse=True)
            centres = np.array([tastes[nearest == n].mean(axis=0) for n in range(len(kept))])
        return float(np.square(tastes - centres[nearest]).sum()), nearest

    return min((run() for _ in range(20)), key=lambda outcome: outcome[0])[1]


def _telling_items(grid: "Array", members: "Array") -> list[int]:
    """The columns that members like more often than everyone does."""
    import numpy as np

    liked = grid >= np.nanmean(grid) - 1e-9
    share = liked[members].mean(axis=0)
    lead = share - 0.9 * liked.mean(axis=0)
    return [int(place) for place in (-lead).argsort(kind="stable")[:3] if lead[place] > 0]
