"""Whether a table is a grid or a form's responses, what names its rows, and where its users are."""

import re
from dataclasses import dataclass
from itertools import combinations
from statistics import median_low

from tastesim.formats import GRID_CORNER
from tastesim.importing.headers import MAIL, VAGUE, WORD, is_a, is_margin, key, role_of, words_in
from tastesim.importing.layout.cells import CellError, are_float_ids, read_name
from tastesim.importing.layout.columns import Column, looks_like
from tastesim.importing.layout.form_questions import find_questions, is_about_the_person
from tastesim.importing.layout.grid_columns import GridColumns
from tastesim.importing.layout.header_row import corner_roles
from tastesim.importing.layout.sample import Sample
from tastesim.importing.layout.times import Times, find_times
from tastesim.importing.read_options import Side, give
from tastesim.messages import option
from tastesim.text import quoted

_NAME_WORD = re.compile(r"(user|nick)?name|initials|pseudonym|alias")
_NAME_PARTS = {"name", "first", "last", "full", "preferred", "surname", "nickname", "and", "or"}


@dataclass(frozen=True, slots=True)
class GridLayout:
    """One user in each row and one item in each column, or the other way round."""

    users_in: Side
    label: tuple[Column, ...]  # the parts of a row's name; none where rows are numbered
    names: dict[Column, str]  # the item or user of each column that holds ratings
    times: Times | None
    is_form: bool  # then a name in two rows is one person who answered twice
    is_summary: dict[int, bool]  # by line, where a row's values overrule its name


class DuplicateNames:
    """Keeps rows or columns of one name apart: Sam, Sam (2), Sam (3)."""

    def __init__(self, sample: Sample, what: str, reserved: set[str]) -> None:
        self._sample, self._what, self._reserved = sample, what, reserved
        self._counts: dict[str, int] = {}

    def __call__(self, name: str) -> str:
        unique = name
        while unique in self._counts or (unique != name and unique in self._reserved):
            self._counts[name] += 1
            unique = f"{name} ({self._counts[name]})"
        self._counts[unique] = 1
        if unique != name:
            self._sample.note_one_of_many(
                f"Two {self._what} are named {quoted(name)}: the later is {quoted(unique)}."
            )
        return unique


def is_grid(sample: Sample) -> bool:
    """Whether the table is a grid, rather than a long table with one rating in each row."""
    options, free = sample.options, sample.free()
    if sample.is_own:
        return sample.columns[0].header == GRID_CORNER
    roles = {column.role for column in free} | set(sample.given)
    if sample.table.keyed or _is_plainly_long(sample, roles):
        return False
    if options.users_in or options.keep_cols:
        return True
    is_told = options.user or sample.given.keys() & {"rating", "kind", "amount", "value"}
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
        # Either the grid has people with one name, or it is a long table with unknown headers.
        has_no_ids = all(c.is_small and not key(c.header).endswith("id") for c in unnamed)
        least = 2 if label.texts and has_no_ids and key(label.header) != "user" else 3
        if any(c is not label and not _holds_values(c) and not c.role for c in usable):
            return False
        return len(unnamed) >= least and "rating" not in roles and not {"user", "item"} <= roles
    # Above small numbers, a header such as "Beer" or "Guest" names an item or a user.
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
        return bool(label.role)  # the answers are words, and a grid's error explains those
    return len(values) > 1 or bool(asked) or (bool(values or not sample.rows) and not texts)


def _is_plainly_long(sample: Sample, roles: set[str | None]) -> bool:
    if {"user", "item"} <= sample.given.keys():
        return True
    is_rated = any(column.role == "rating" and not column.rank for column in sample.free())
    is_counted = any(key(column.header) in ("quantity", "qty") for column in sample.free())
    return (is_counted and not sample.options.users_in) or (is_rated and {"user", "item"} <= roles)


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
        and (column.texts or (column.filled and column.rank != WORD))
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
    is_word = column.role in ("user", "item") and column.rank == WORD
    return is_word and key(column.header) != column.role and not column.texts and column.is_small


def find_grid(sample: Sample) -> GridLayout:
    options = sample.options
    options.refuse("a grid", "user", "rating_col", "kind_col", "amount_col", "value_col")
    if sample.is_own:
        options.refuse("a grid that tastesim wrote", "user_col", "item_col", "time_col")
        corner, *columns = sample.columns
        names = {column: column.header for column in columns if column not in sample.reasons}
        return GridLayout(
            options.users_in or "rows", (corner,), _cleaned(sample, names), None, False, {}
        )
    is_dated = "time" in sample.given or any(
        column.is_time and column.filled for column in sample.free()
    )
    label = _find_label(sample, is_dated)
    side = _find_side(sample, label, is_dated)
    is_form = is_dated and side == "rows"
    parts = sample.with_last_name(label) if label else ()
    times = find_times(sample) if is_dated else None
    found = GridColumns(sample, parts, side, is_form)
    if sample.questions:
        raise sample.refusal()
    names = _cleaned(sample, found.names)
    return GridLayout(side, parts, names, times, is_form, found.is_summary)


def _find_label(sample: Sample, is_dated: bool) -> Column | None:
    """The column that names the rows."""
    if "user" in sample.given and "item" in sample.given:
        raise sample.unclear(
            "a grid has one column of names.", give(user_col=None), give(item_col=None)
        )
    if given := sample.given.get("user") or sample.given.get("item"):
        return given
    free = [column for column in sample.free() if column.filled or not sample.rows]
    wanted = {"rows": ("user",), "columns": ("item",), None: ("user", "item")}
    named = [
        column
        for column in free
        if column.role in wanted[sample.options.users_in]
        and (
            column is free[0] or column.rank != WORD or not column.is_numeric or not column.is_small
        )
        and set(column.filled) != {"anonymous"}
    ]
    if named:
        return _best_label(sample, named)
    if sample.header is None:
        return free[0] if free and free[0].texts else None
    texts = [c for c in free if c.texts and not (c.is_numeric or c.is_fact or c.is_row_number)]
    is_asked = any(find_questions([c.header for c in free if c.numbers], is_form=False))
    is_form = is_dated or (is_asked and free[0].header and not free[0].is_row_number)
    if is_form and sample.options.users_in != "columns":
        return _name_question(sample, texts)
    if not free:
        return None
    first = free[0]
    if not first.header and not (first.is_numeric and texts and texts[0] is free[1]):
        return first
    texts = [
        c for c in texts if not is_about_the_person(c.header) and (c is first or not c.repeats)
    ]
    if texts and not (first.is_row_number and texts[0] is not free[1]):
        return texts[0]
    return first if first.is_row_number or corner_roles(first.header)[0] else None


def _best_label(sample: Sample, named: list[Column]) -> Column:
    def order(column: Column) -> tuple[int, ...]:
        # A name reads better than an id, and a row's owner comes before their favourite film.
        if column.role == "user":
            is_mail = column.rank == MAIL or all("@" in cell[1:] for cell in column.filled)
            return 0, column.is_numeric, is_mail
        return 1, column.is_numeric, -len(set(column.filled)), not is_a("title", column.header)

    first, *others = sorted(named, key=order)
    if first.role == "item" and others and order(others[0]) == order(first):
        problem = f"{first.shown} and {others[0].shown} could both name the items."
        raise sample.unclear(problem, give(item_col=None))
    return first


def _name_question(sample: Sample, texts: list[Column]) -> Column | None:
    """The question that asks for the respondent's name, by its words or else by its answers."""
    unsure = []
    for column in texts:
        words = words_in(column.header)
        if any(
            word.startswith("favo") or (role_of(word) == "item" and word != "i") for word in words
        ):
            continue
        found = next((w for w in words if _NAME_WORD.fullmatch(w) or is_a("person_name", w)), "")
        is_mine = (
            "your" in words
            or _NAME_PARTS.issuperset(words)
            or "user" in map(role_of, set(words) - {found})
        )
        # Neither "Teacher's name" nor "Name one wish" asks for the respondent's.
        if (
            found
            and "s" not in words
            and (is_mine or not is_a("person_name", found) or found == "nickname")
        ) or " ".join(words).endswith("call you"):
            return column
        is_short = median_low(len(cell.split()) for cell in column.filled) <= 3
        is_early = not any(
            c.numbers and c.is_small and not c.is_fact for c in sample.columns[1 : column.index]
        )
        if (
            0.8 * len(column.cells) <= column.distinct >= 3 - bool(found)
            and is_short
            and (found or is_early)
        ):
            unsure.append(column)
    if unsure:
        raise sample.unclear(
            f"{unsure[0].shown} may say who answered.",
            give("if it does", user_col=unsure[0].ref),
            give("to number the responses", ignore_cols=[column.ref for column in unsure]),
        )
    return None


def _find_side(sample: Sample, label: Column | None, is_dated: bool) -> Side:
    said = sample.options.users_in
    for role, side in (("user", "rows"), ("item", "columns")):
        if role in sample.given:
            if said not in (None, side):
                problem = option(f"{role}_col") + f" puts users in {side}."
                raise sample.unclear(problem, "leave out " + option("users_in"))
            return "rows" if role == "user" else "columns"
    if label is None and said == "columns":
        raise sample.unclear("no column names the items.", give(item_col=None))
    if said:
        return said
    rows, columns = corner_roles(label.header) if label else (None, None)
    if rows == "item" or columns == "user":
        return "columns"
    headers = [column.header for column in sample.free() if column.numbers and column is not label]
    if columns == "item" or is_dated or any(find_questions(headers, is_form=False)):
        return "rows"
    if label and (not label.header or label.is_row_number or rows == "user"):
        down, across = (
            looks_like([n for n in each if not is_margin(n, True)])
            for each in (label.filled, headers)
        )
        is_turned = down != across and (down == "item" or across == "user")
        if not is_turned or (rows == "user" and label.rank != VAGUE):
            return "rows"
    raise sample.unclear(
        "it looks like a grid, but not which way round.",
        give("if each row is a user", users_in="rows"),
        give("if each column is", users_in="columns"),
        give("if only one column holds ratings", item_col=None, rating_col=None),
    )


def _cleaned(sample: Sample, headers: dict[Column, str]) -> dict[Column, str]:
    names, floats = {}, are_float_ids(list(headers.values())) and not sample.is_own
    for column, header in headers.items():
        try:
            names[column] = read_name(header, "header", sample.table.separator is not None, floats)
        except CellError as error:
            raise sample.unclear(f"{column.shown}: " + error.message) from None
    unique = DuplicateNames(sample, "columns", set(names.values()))
    return {column: unique(name) for column, name in names.items()}
