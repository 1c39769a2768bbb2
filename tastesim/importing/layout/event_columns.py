"""The columns of a log or of order lines: the kind, the amount and the item's title."""

from tastesim.importing.headers import is_a, key, words_in
from tastesim.importing.layout.cells import read_kind
from tastesim.importing.layout.columns import Column
from tastesim.importing.layout.sample import Sample
from tastesim.importing.read_options import give

_TITLE_LENGTH = 200  # characters; longer text describes the item


def find_kinds(sample: Sample) -> Column | None:
    free = sample.free()
    may_be_log = sample.options.wants_ratings or sample.options.prefers_kind_col
    if sample.given.keys() & {"kind", "rating"} or not may_be_log:
        return None
    rated = [c for c in free if c.role == "rating" and key(c.header) != "value" and any(c.numbers)]
    has_names = {"user", "item"} <= {column.role for column in free} | sample.given.keys()
    for column in free[0 if sample.header else 2 :]:
        is_named = column.role == "kind"
        if (
            is_named
            and has_names
            and not rated
            and (column.texts or sample.is_own or not sample.rows)
        ):
            return column
        if not (is_named or column.role is None) or not column.holds_kinds:
            continue
        if not rated or "rating" in map(read_kind, column.texts):
            return column
        if is_named:  # unlike a shelf named "read" beside the ratings
            raise sample.unclear(
                f"{column.shown} holds kinds of event, and {rated[0].shown} holds ratings.",
                give("to read the ratings", ignore_cols=column.ref),
                give("to read the events", kind_col=column.ref),
            )
    return None


def is_amount(column: Column) -> bool:
    return any(is_a("amount", word) for word in words_in(column.header)) and column.is_numeric


def find_amounts(sample: Sample, item: Column) -> Column | None:
    options = sample.options
    free = [column for column in sample.free() if column is not item]
    # A count of reviews is the same in all of an item's rows.
    item_counts = [c for c in free if "count" in key(c.header) and item.repeats and c.follows(item)]
    found = [column for column in free if is_amount(column) and column not in item_counts]
    if len(found) > 1 and not options.wants_ratings:
        fix = give(rating_col=None) if options.likes else give(amount_col=None)
        problem = f"{found[0].shown} and {found[1].shown} could both be the amount."
        raise sample.unclear(problem, fix)
    found = found or [c for c in free if key(c.header) in ("amount", "value") and c.is_numeric]
    others = [c for c in free if not (c.role or c.is_fact or c.is_id)]
    if options.kind and not found and len(others) == 1 and others[0].is_numeric:
        fixes = give("if it does", amount_col=others[0].ref), give(ignore_cols=others[0].ref)
        raise sample.unclear(f"{others[0].shown} may hold the amounts.", *fixes)
    return next(iter(found), None)


def find_titles(sample: Sample, item: Column) -> Column | None:
    """A column of short text that goes with the item's code."""
    for column in sample.free() if item.filled and not item.is_worded else ():
        is_named = is_a("title", column.header) or key(column.header).endswith("description")
        if column is item or column.role == "user" or not (is_named or column.role == "item"):
            continue
        is_text = 2 * len(column.texts) > len(column.cells) and not column.is_id
        is_short = is_text and max(map(len, column.texts)) <= _TITLE_LENGTH
        if is_short and column.follows(item) and item.follows(column):
            return column
    return None
