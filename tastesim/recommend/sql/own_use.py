"""The reason for a candidate that the user has had already, which only `only` can list."""

from sqlalchemy import FromClause, and_, case, literal, select

from tastesim.recommend.sql.global_stats import GlobalStats
from tastesim.recommend.sql.reasons import NamedSource, you_did
from tastesim.recommend.sql.subjects import Subjects
from tastesim.storage.dialects import Query
from tastesim.storage.schema.tables import event_interests


def with_own_use(stats: GlobalStats, subjects: Subjects, rows: FromClause) -> Query:
    """The rows of `with_reasons`. A rated or consumed item says so, as in "you bought it"."""
    rated, acted = subjects.ratings.alias("own_rating"), event_interests.alias("own_events")
    joined = rows
    for table, tests in ((rated, []), (acted, [acted.c.consumed])):
        is_pair = [table.c.user_id == subjects.of(rows), table.c.item_id == rows.c.item_id]
        joined = joined.outerjoin(table, and_(*is_pair, *tests))
    is_new = rated.c.item_id.is_(None) & acted.c.item_id.is_(None)
    own = you_did(stats, NamedSource(joined, literal("it"), rated.c.rating, acted.c.kind))
    return select(
        *(column for column in rows.c if column.name not in ("source_id", "because")),
        case((is_new, rows.c.source_id)).label("source_id"),
        case((is_new, rows.c.because), else_=own).label("because"),
    ).select_from(joined)
