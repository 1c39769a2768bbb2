"""Whether a table is a site's export, a long table, a grid or baskets."""

from itertools import combinations
from statistics import median_low

from tastesim.formats import GRID_CORNER
from tastesim.importing.headers import PLAIN, is_a, key
from tastesim.importing.layout.baskets import find_baskets, looks_like_baskets
from tastesim.importing.layout.columns import Column
from tastesim.importing.layout.form_questions import find_questions
from tastesim.importing.layout.grid_layout import find_grid
from tastesim.importing.layout.header_row import corner_roles
from tastesim.importing.layout.layouts import BasketLayout, GridLayout, LongLayout
from tastesim.importing.layout.long_layout import find_long
from tastesim.importing.layout.sample import Sample
from tastesim.importing.layout.sites import find_site
from tastesim.importing.read_options import give


def find_layout(sample: Sample) -> LongLayout | GridLayout | BasketLayout:
    options = sample.options
    if options.baskets:
        return find_baskets(sample)
    is_told = sample.given or options.users_in or options.words or sample.is_own
    if not is_told and looks_like_baskets(sample):
        raise sample.unclear("each line looks like a basket of items.", give(baskets=True))
    return find_site(sample) or (find_grid(sample) if _is_grid(sample) else find_long(sample))


def _is_grid(sample: Sample) -> bool:
    options, free = sample.options, sample.free()
    if sample.is_own:
        return sample.columns[0].header == GRID_CORNER
    roles = {column.role for column in free} | set(sample.given)
    if sample.table.keyed or _is_plainly_long(sample, roles):
        return False
    if options.users_in or options.keep_cols:
        return True
    is_told = options.user or sample.given.keys() & {"rating", "kind", "amount"}
    if sample.header is None or is_told or not free:
        return False
    usable = [column for column in free if not column.is_fact and not column.is_row_number]
    label = sample.given.get("user") or sample.given.get("item") or _first_label(free)
    if label is None:
        return False
    values = [
        column
        for column in usable
        if column is not label and _holds_values(column) and not is_a("margin", column.header)
    ]
    unnamed = [column for column in values if column.role not in ("rating", "count")]
    has_time = "time" in roles or any(column.is_time for column in free)
    headers = [column.header for column in usable if column is not label]
    asked = list(filter(None, find_questions(headers, has_time)))
    if len(asked) > 1 and "item" not in roles and (has_time or not label.repeats):
        return True
    if _has_unlike_columns(values) or (not asked and _has_pairs(label, usable, values)):
        return False
    if label.repeats and not (has_time and label.role != "item" and len(unnamed) > 1):
        # Namesakes in a grid, or a long table under unknown headers.
        has_no_ids = all(c.is_small and not key(c.header).endswith("id") for c in unnamed)
        least = 2 if label.texts and has_no_ids and key(label.header) != "user" else 3
        if any(c is not label and not _holds_values(c) and not c.role for c in usable):
            return False
        return len(unnamed) >= least and "rating" not in roles and not {"user", "item"} <= roles
    # "Beer" or "Guest" above small numbers is one of the grid's names, and no role.
    roles = set(sample.given) | {
        column.role
        for column in free
        if not is_a("margin", column.header)
        and (column is label or len(values) < 2 or not _is_just_a_name(column))
    }
    if {"user", "item"} <= roles:
        return False
    if roles & {"rating", "count"} and ("item" in roles or len(unnamed) < 2):
        return bool(asked) and "item" not in roles
    if sample.table.ordered and not roles - {None} and label.header:
        return False
    texts = [c for c in usable if c is not label and not c.role and not _holds_values(c)]
    if len(texts) > 1 and not values:
        return bool(label.role)  # worded answers: the grid's message says what they need
    return len(values) > 1 or bool(asked) or (bool(values or not sample.rows) and not texts)


def _is_plainly_long(sample: Sample, roles: set[str | None]) -> bool:
    if {"user", "item"} <= sample.given.keys():
        return True
    is_rated = any(column.role == "rating" and not column.rank for column in sample.free())
    return is_rated and {"user", "item"} <= roles


def _has_unlike_columns(values: list[Column]) -> bool:
    """A grid's columns share a scale. Ids, prices and counts beside a rating do not."""
    large = [c for c in values if c.numbers and median_low(c.numbers) > 100]
    is_rated = any(c.role == "rating" and not c.rank for c in (values if large else values[:-1]))
    return is_rated or (len(values) <= 2 * len(large) < 2 * len(values))


def _has_pairs(label: Column, usable: list[Column], values: list[Column]) -> bool:
    """Whether two columns repeat, but hardly ever together, as users and items do."""
    if (label.role == "user" and not label.repeats) or len(values) > 10:
        return False
    rows = len(label.cells)
    names = [c for c in usable[:30] if c.repeats and len(c.filled) > 0.9 * rows and c.distinct > 1]
    names = [c for c in names if c not in values or min(c.numbers, default=0) > 10]
    pairs = (set(zip(a.cells, b.cells, strict=True)) for a, b in combinations(names, 2))
    return any(len(each) >= 0.9 * rows for each in pairs)


def _first_label(columns: list[Column]) -> Column | None:
    named = (
        column
        for column in columns
        if corner_roles(column.header)[0] in ("user", "item")
        and (column.texts or (column.filled and column.rank != PLAIN))
    )
    others = (c for c in columns if c.filled and not c.is_fact and not c.is_row_number)
    corner = next((column for column in columns if column.is_row_number), None)
    first = next(named, None) or next(others, None)
    if first and first.is_numeric and not corner_roles(first.header)[0]:
        return corner or next((column for column in columns if column.role == "time"), first)
    return first or columns[0]


def _holds_values(column: Column) -> bool:
    return len(column.numbers) + column.marks >= len(column.texts) or column.has_only_near_numbers


def _is_just_a_name(column: Column) -> bool:
    is_word = column.role in ("user", "item") and column.rank == PLAIN
    return is_word and key(column.header) != column.role and not column.texts and column.is_small
