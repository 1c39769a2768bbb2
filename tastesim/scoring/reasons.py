"""Why an item is on a list: in a phrase on each row, or term by term."""

from sqlalchemy import (
    Double,
    FromClause,
    Integer,
    Text,
    bindparam,
    case,
    cast,
    exists,
    func,
    literal,
    null,
    select,
    union_all,
)

from tastesim.scoring.facts import LIVE, Facts
from tastesim.scoring.lists import LAST, SKIPPED, Filters, ranked
from tastesim.scoring.methods import Plan, Vote, is_filled, vote_for
from tastesim.scoring.whom import A_USER, Whom, comparable
from tastesim.storage.dialects import (
    Expression,
    Query,
    as_text,
    computed_once,
    constant,
    number_text,
    real,
    then,
)
from tastesim.storage.tables import item_totals, items, ratings, users

ITEM = bindparam("item", type_=Integer)


def recommendations(
    facts: Facts,
    whom: Whom,
    plan: Plan,
    filters: Filters,
    skipped: Expression = SKIPPED,
    last: Expression = LAST,
) -> Query:
    """The rows of `recommend`. Names and reasons are looked up after the limit."""
    vote = vote_for(facts, whom, plan)
    listed = ranked(facts, whom, plan, vote, filters, last).cte("listed")
    rows: FromClause = listed
    because = by_popularity(facts)
    if vote is not None:
        rows = _with_strongest_term(vote, listed).cte("reasons")
    joined = (
        then(rows, items, items.c.id == rows.c.item_id)
        .outerjoin(users, users.c.id == whom.of(rows))
        .outerjoin(item_totals, item_totals.c.item_id == rows.c.item_id)
    )
    if vote is not None:
        source = vote.sources.alias("source")
        joined = joined.outerjoin(source, source.c.id == rows.c.source_id)
        voiced = _by_voice(facts, vote, source, rows)
        because = case((rows.c.method == "popular", because), else_=voiced)
    return (
        select(
            users.c.name.label("user_name"),
            rows.c.rank,
            items.c.name.label("item_name"),
            items.c.title,
            rows.c.score,
            rows.c.method,
            because.label("because"),
        )
        .select_from(joined)
        .where(rows.c.rank > skipped)
        .order_by(*whom.keys(rows), rows.c.rank)
    )


def _with_strongest_term(vote: Vote, listed: FromClause) -> Query:
    """Each listed item with the `source_id` and `rating` of its largest term, if it has one."""
    whom, voices = vote.whom, vote.voices
    strongest = [comparable(vote.term).desc(), voices.c.source_id]
    is_voice: Expression = whom.same(listed, voices) & (listed.c.method != "popular")
    if whom.id is not None:  # a search for each row takes half the time of ranking all terms
        terms = select(voices.c.source_id).select_from(vote.terms())
        own = terms.where(is_voice, vote.link_item == listed.c.item_id).correlate(listed)
        best = own.order_by(*strongest).limit(1).scalar_subquery()
        listed = computed_once(select(listed, best.label("best_id")), "searched")
        is_voice = voices.c.source_id == listed.c.best_id
    joined = (
        select(listed, voices.c.source_id, vote.rating.label("rating"))
        .outerjoin_from(listed, voices, is_voice)
        .outerjoin(
            vote.links,
            (vote.link_source == voices.c.source_id) & (vote.link_item == listed.c.item_id),
        )
    )
    if whom.id is not None:
        return joined
    pick = func.row_number().over(partition_by=[listed.c.whose, listed.c.rank], order_by=strongest)
    is_term = (listed.c.method == "popular") | vote.link_item.is_not(None)
    picked = joined.add_columns(pick.label("pick")).where(is_term).subquery("picked")
    return select(picked).where(picked.c.pick == 1)


def _by_voice(facts: Facts, vote: Vote, source: FromClause, rows: FromClause) -> Expression:
    rating = number_text(rows.c.rating)
    if vote.sources is users:
        return source.c.name.concat(case((facts.likes, " likes it"), else_=" rated it " + rating))
    label = func.coalesce(source.c.title, source.c.name)
    return case((facts.likes, "you like " + label), else_="you rated " + label + " " + rating)


def by_popularity(facts: Facts) -> Expression:
    count, total = item_totals.c.ratings, item_totals.c.total
    tenths = func.floor(total / real(count) * 10 + constant(0.500001), type_=Double)
    mean = number_text(tenths / constant(10))
    phrase: Expression = as_text(count) + case(
        (facts.likes & (count == 1), " person likes it"),
        (facts.likes, " people like it"),
        (count == 1, " person rated it " + number_text(total)),
        else_=" people rated it " + mean + " on average",
    )
    return phrase


def explanation(plan: Plan) -> Query:
    """The rows of `explain`: the terms of the score that `recommend` gives one item."""

    def part(
        kind: str,
        source: FromClause | None,
        rating: Expression,
        contribution: Expression,
        method: str = plan.method,
    ) -> Query:
        title = None if source is None else source.c.get("title")
        return select(
            (literal(kind) if source is None else source.c.name).label("source"),
            rating.label("rating"),
            contribution.label("contribution"),
            literal(kind).label("kind"),
            (cast(null(), Text) if title is None else title).label("title"),
            literal(method).label("method"),
            (literal(0) if source is None else source.c.id).label("source_id"),
        )

    parts = []
    raters = (
        part("user", users, ratings.c.rating, LIVE.z(ratings.c.rating), "popular")
        .select_from(then(ratings, users, users.c.id == ratings.c.user_id))
        .where(ratings.c.item_id == ITEM)
    )
    vote = vote_for(LIVE, A_USER, plan)
    if vote is not None:
        tally = vote.tally(only=ITEM)
        bonus = constant(0) if vote.bonus is None else vote.bonus
        outcome = (
            select(tally.factor.label("factor"), bonus.label("bonus"))
            .select_from(tally.rows)
            .where(*tally.in_favour)
            .cte("outcome")
        )
        source = vote.sources.alias("source")
        named = then(then(vote.terms(), outcome), source, source.c.id == vote.voices.c.source_id)
        kind = vote.sources.name.removesuffix("s")
        parts.append(
            part(kind, source, vote.rating, vote.term * outcome.c.factor)
            .select_from(named)
            .where(vote.link_item == ITEM)
        )
        if vote.bonus is not None:
            parts.append(part("popularity", None, cast(null(), Double), outcome.c.bonus))
        raters = raters.where(~exists().select_from(outcome))
    if is_filled(plan):
        parts.append(raters)
    terms = union_all(*parts).subquery("terms")
    return select(*list(terms.c)[:-1]).order_by(
        comparable(terms.c.contribution).desc(), terms.c.source_id
    )
