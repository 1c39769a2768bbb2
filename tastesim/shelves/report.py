"""The report: one statement that sums up each shelf and arm, and the rows that are made of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC
from itertools import groupby
from typing import Any

from sqlalchemy import (
    CTE,
    BigInteger,
    case,
    cast,
    exists,
    func,
    literal,
    null,
    select,
    true,
    union_all,
)

from tastesim.errors import UnknownNameError
from tastesim.messages import Message, Placeholder, command, hint, option
from tastesim.recommend.context import QueryContext
from tastesim.results import Rows, columns_of
from tastesim.shelves.experiments import listed
from tastesim.shelves.lift import Lift, Sums, doubts, lift_of, verdict
from tastesim.storage.dialects import (
    Expression,
    Query,
    UserText,
    as_double,
    constant,
    epoch_milliseconds,
    from_epoch,
    greatest,
    least,
    materialized,
    ordered_join,
)
from tastesim.storage.schema.tables import event_kinds, events, experiments, impressions
from tastesim.text import quoted

_CREDITED_FOR = 7 * 86_400_000  # milliseconds
_CAP = 0.98  # Outcomes are capped at this quantile of the buyers.
_SHOWN, _EVENT, _KIND = impressions.c, events.c, event_kinds.c
_OF_ITS_KIND = _KIND.kind == _EVENT.kind
_CONSUMES = _KIND.consumes & (_KIND.weight > 0) & _KIND.cancels.is_(None)
_WORTH = case((_KIND.cancels.is_(None), _EVENT.value), else_=-_EVENT.value)
_PROOF = "What was bought from a shelf proves nothing, as it might have been bought anyway."


@dataclass(frozen=True, slots=True)
class ShelfResult:
    """`lift`, `low` and `high` are shares, on the treatment's row. `high` is None if unbounded."""

    shelf: str
    arm: str | None
    users: int
    shown: int
    clicked: int
    bought: int
    value: float | None
    value_per_user: float
    lift: float | None = None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True, slots=True)
class PastLift:
    """The lift and its range as they stood at a time, in UTC."""

    at: str
    lift: float | None
    low: float | None
    high: float | None


class Report(Rows[ShelfResult]):
    """`verdicts` has each shelf's part of the note."""

    verdicts: dict[str, str]


def _counted(shelf: str | None) -> CTE:
    """The impressions to report on. Of those with an arm, only the latest experiment's count."""
    tried, later = experiments.c, experiments.alias("later").c
    is_latest = ~exists().where(later.shelf == tried.shelf, later.number > tried.number)
    start = case((~tried.is_first, tried.started_at)).label("counts_from")
    latest = materialized(select(tried.shelf, start, tried.stopped_at).where(is_latest), "latest")
    is_current = func.coalesce(_SHOWN.shown_at >= latest.c.counts_from, true())
    rows = (
        select(impressions, latest.c.stopped_at)
        .outerjoin_from(impressions, latest, latest.c.shelf == _SHOWN.shelf)
        .where(_SHOWN.arm.is_(None) | is_current)
        .where(true() if shelf is None else _SHOWN.shelf == literal(shelf, UserText()))
    )
    return rows.cte("counted").prefix_with("NOT MATERIALIZED")


def _viewers(counted: CTE) -> CTE:
    """A row for each user of each shelf and arm, with the period in which their events count."""
    row = counted.c
    keys, stopped_at = row["user_id", "shelf", "arm"], func.max(row.stopped_at)
    # A client that still records arms a minute after the end is going on with the experiment.
    last = func.max(func.max(row.shown_at)).over(partition_by=row["shelf", "arm"])
    has_ended = epoch_milliseconds(last) <= epoch_milliseconds(stopped_at) + 60_000
    ends = case((row.arm.is_not(None) & has_ended, stopped_at))
    each = select(
        *keys,
        func.count(row.item_id).label("shown"),
        func.min(row.shown_at).label("first_at"),
        ends.label("ends_at"),
        func.count(row.arm).over(partition_by=row["user_id", "shelf"]).label("arms"),
    )
    return materialized(each.group_by(*keys), "viewers")


def _gains(viewers: CTE, has_values: bool) -> CTE:
    """Each viewer's worth in parts: `y` since they first saw the shelf, as of `at`, and `x` before.

    A part is an order, or with no values an item, which counts once on each side.
    """
    who, at = viewers.c, _EVENT.occurred_at
    is_since = (at >= who.first_at) & (who.ends_at.is_(None) | (at <= who.ends_at))
    is_before = at.is_(None) | (at < who.first_at)
    is_useful: Expression
    part: Expression
    total: Expression
    if has_values:
        is_useful = _EVENT.value.is_not(None)
        part, total = case((is_since, at)), func.sum(_WORTH)
    else:
        is_useful = _EVENT.kind.in_(select(_KIND.kind).where(_CONSUMES).correlate(None))
        part, total = _EVENT.item_id, func.count(_EVENT.item_id.distinct())
    # Joining the table itself uses its index. SQLite may scan a CTE once for each viewer.
    theirs = viewers.outerjoin(events, (_EVENT.user_id == who.user_id) & is_useful)
    keys = who["user_id", "shelf", "arm", "arms", "shown", "first_at"]
    parts = select(
        *keys,
        func.min(at).filter(is_since).label("at"),
        total.filter(is_since).label("y"),
        total.filter(is_before).label("x"),
    ).select_from(theirs.outerjoin(event_kinds, _OF_ITS_KIND))
    return materialized(parts.group_by(*keys, part), "gains")


def _outcomes(viewers: CTE, has_values: bool, looks: Sequence[float]) -> CTE:
    """Each viewer's `y` and `x` at each of `looks`, in seconds, or with none at present."""
    times = [from_epoch(constant(each)) for each in looks] or [from_epoch(as_double(null()))]
    numbered = (select(literal(n).label("look"), t.label("at")) for n, t in enumerate(times))
    look, gains = union_all(*numbered).cte("looks"), _gains(viewers, has_values)
    gain, is_now = gains.c, look.c.at.is_(None)
    keys = look.c.look, *gain["shelf", "arm", "arms", "shown"]
    y = func.sum(gain.y).filter(is_now | (gain.at <= look.c.at))
    each = select(
        *keys,
        as_double(func.coalesce(y, 0)).label("y"),
        as_double(func.coalesce(func.sum(gain.x), 0)).label("x"),
    ).select_from(ordered_join(gains, look, is_now | (gain.first_at <= look.c.at)))
    return materialized(each.group_by(gain.user_id, *keys), "outcomes")


def _arms(outcomes: CTE) -> Query:
    """The totals of each look, shelf and arm, ending with the columns of `Sums`."""
    row, capped = outcomes.c, dict[str, Expression]()
    is_compared = row.arm.is_not(None) & (row.arms == 1)
    source: Any = outcomes
    for name in ("y", "x"):
        place = func.cume_dist().over(partition_by=row["look", "shelf"], order_by=row[name])
        buyers = select(*row["look", "shelf", name], place.label("place"))
        buyer = buyers.where(is_compared, row[name] > 0).subquery("buyers").c
        caps = select(buyer.look, buyer.shelf, func.min(buyer[name]).label("cap"))
        caps = caps.where(buyer.place >= constant(_CAP)).group_by(buyer.look, buyer.shelf)
        step = materialized(caps, f"{name}_caps")
        source = source.outerjoin(step, (step.c.look == row.look) & (step.c.shelf == row.shelf))
        cap = func.coalesce(step.c.cap, 0)
        capped[name] = greatest(least(row[name], cap), -cap)
    y, x = capped.values()
    terms = literal(1), case((y > 0, 1), else_=0), y, x, y * y, x * y, x * x
    sums = (as_double(func.coalesce(func.sum(term).filter(is_compared), 0)) for term in terms)
    keys = row["look", "shelf", "arm"]
    return (
        select(*keys, func.count().label("users"))
        .add_columns(cast(func.sum(row.shown), BigInteger).label("shown"))
        .add_columns(func.avg(row.y).label("value_per_user"))
        .add_columns(*(each.label(name) for each, name in zip(sums, Sums._fields, strict=True)))
        .select_from(source)
        .group_by(*keys)
    )


def _credits(counted: CTE) -> Query:
    """Each event goes to the last impression of its item. A refund follows its purchase."""
    bought = events.alias("bought").c
    purchase = select(func.max(bought.occurred_at)).where(
        *(bought[key] == _EVENT[key] for key in ("user_id", "item_id")),
        bought.kind == _KIND.cancels,
        bought.occurred_at <= _EVENT.occurred_at,
    )
    at = case((_KIND.cancels.is_(None), _EVENT.occurred_at), else_=purchase.scalar_subquery())
    event = (
        select(_EVENT.user_id, _EVENT.item_id, _EVENT.kind, at.label("at"))
        .add_columns(_CONSUMES.label("consumes"), _WORTH.label("worth"))
        .select_from(ordered_join(events, event_kinds, _OF_ITS_KIND))
        .where(_EVENT.occurred_at >= select(func.min(_SHOWN.shown_at)).scalar_subquery())
        .subquery("event")
    ).c
    last = (
        select(_SHOWN.id)
        .where(_SHOWN.item_id == event.item_id, _SHOWN.user_id == event.user_id)
        .where(_SHOWN.shown_at <= event.at)
        .order_by(_SHOWN.shown_at.desc(), _SHOWN.id.desc())
        .limit(1)
    )
    traced = materialized(select(*event, last.scalar_subquery().label("shown_id")), "traced")
    row, shown = traced.c, counted.c
    shown_items = func.count(shown.id.distinct())
    return (
        select(shown.shelf, shown.arm, func.sum(row.worth).label("value"))
        .add_columns(shown_items.filter(row.kind.in_(["view", "click"])).label("clicked"))
        .add_columns(shown_items.filter(row.consumes).label("bought"))
        .select_from(ordered_join(traced, counted, shown.id == row.shown_id))
        .where(epoch_milliseconds(row.at) - epoch_milliseconds(shown.shown_at) <= _CREDITED_FOR)
        .group_by(shown.shelf, shown.arm)
    )


def _statement(shelf: str | None, has_values: bool) -> Query:
    counted = _counted(shelf)
    arms = _arms(_outcomes(_viewers(counted), has_values, ())).cte("arms")
    credits = materialized(_credits(counted), "credits")
    arm, credit = arms.c, credits.c
    is_its = (credit.shelf == arm.shelf) & credit.arm.is_not_distinct_from(arm.arm)
    return (
        select(*arm["shelf", "arm", "users", "shown"])
        .add_columns(*(func.coalesce(credit[n], 0).label(n) for n in ("clicked", "bought")))
        .add_columns(
            as_double(func.coalesce(credit.value, 0) if has_values else null()).label("value")
        )
        .add_columns(*arm[("value_per_user", *Sums._fields)])
        .outerjoin_from(arms, credits, is_its)
        .order_by(arm.shelf, arm.arm.desc().nulls_last())
    )


def _has_values(context: QueryContext) -> bool:
    return bool(context.connection.scalar(select(exists().where(_EVENT.value.is_not(None)))))


def _lift(rows: Sequence[Any]) -> Lift:
    sums = {row.arm: Sums(*row[-len(Sums._fields) :]) for row in rows}
    return lift_of(sums.get("treatment", Sums()), sums.get("control", Sums()))


def report(context: QueryContext, shelf: str | None) -> Report:
    statement, store = _statement(shelf, _has_values(context)), context.store
    latest = {each.shelf: each for each in listed(context.connection, shelf)}
    found = context.connection.execute(statement).all()
    answer = Report([], columns_of(ShelfResult), lambda: store.render(statement))
    answer.verdicts = {}
    for name in sorted({*latest, *(row.shelf for row in found)}):
        rows, experiment = [row for row in found if row.shelf == name], latest.get(name)
        result, armed = _lift(rows), {row.arm: row for row in rows if row.arm}
        for row in rows:
            answer.append(ShelfResult(*row[:8], *(result[:3] if row.arm == "treatment" else ())))
        if armed or experiment:
            sizes = (armed[arm].users if arm in armed else 0 for arm in ("treatment", "control"))
            treated, controls = sizes
            in_both = max((row.users - int(row.n) for row in armed.values()), default=0)
            warnings = doubts(treated, controls, in_both, experiment)
            answer.verdicts[name] = " ".join([verdict(name, result, experiment), *warnings])
    if shelf is not None and not (found or latest):
        names = context.connection.scalars(select(_SHOWN.shelf).distinct().limit(10)).all()
        known = (
            f"The shelves are {', '.join(map(quoted, names))}." if names else "There is none yet."
        )
        raise UnknownNameError(
            f"There is no shelf named {quoted(shelf)}.", known, suggestions=names
        )
    told = [*answer.verdicts.values()]
    if not found:
        recording = hint("record a list with " + option("shelf", Placeholder("NAME")))
        answer.because("no-ratings", "No shelf has shown anything yet.", *told, recording)
    elif told:
        answer.note = Message(*told, _PROOF, "Only the lift shows a gain.")
    else:
        starting = hint(
            "measure the lift with "
            + command("experiment", Placeholder("SHELF"), control="trending")
        )
        answer.note = Message(_PROOF, starting)
    return answer


def lift_history(context: QueryContext, shelf: str, points: int) -> Rows[PastLift]:
    """At even steps, from the experiment's first impression to its end or the newest data."""
    counted, connection = _counted(shelf), context.connection
    row = counted.c
    times = func.min(row.shown_at), func.max(row.shown_at), func.max(row.stopped_at)
    first, last, stopped_at = connection.execute(select(*times).where(row.arm.is_not(None))).one()
    if first is None:
        return Rows([], columns_of(PastLift))
    newest = connection.scalar(select(func.max(_EVENT.occurred_at))) or last
    end = max(last, min(newest, stopped_at or newest))
    moments = [first + (end - first) * step / points for step in range(1, points + 1)]
    looks = [each.replace(tzinfo=UTC).timestamp() + 0.001 for each in moments]
    arms = _arms(_outcomes(_viewers(counted), _has_values(context), looks))
    in_order = connection.execute(arms.order_by(arms.selected_columns.look))
    found = groupby(in_order, lambda row: row.look)
    return Rows(
        (
            PastLift(moments[look].isoformat(" ", "seconds"), *_lift([*rows])[:3])
            for look, rows in found
        ),
        columns_of(PastLift),
    )
