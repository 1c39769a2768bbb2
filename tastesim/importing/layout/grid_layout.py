"""The layout of a grid or of a form's responses: what names the rows, and which way round it is."""

import re
from statistics import median_low

from tastesim.importing.headers import PLAIN, WEAK, is_a, is_margin, role_of, words_in
from tastesim.importing.layout.cells import CellError, are_float_ids, read_name
from tastesim.importing.layout.columns import Column, looks_like
from tastesim.importing.layout.form_questions import find_questions, is_about_the_person
from tastesim.importing.layout.grid_columns import GridColumns
from tastesim.importing.layout.header_row import corner_roles
from tastesim.importing.layout.layouts import GridLayout, Side
from tastesim.importing.layout.roles import find_times, with_last_name
from tastesim.importing.layout.sample import Sample
from tastesim.importing.read_options import give
from tastesim.messages import option
from tastesim.text import quoted

_NAME_WORD = re.compile(r"(user|nick)?name|initials|pseudonym|alias")
_NAME_PARTS = {"name", "first", "last", "full", "preferred", "surname", "nickname", "and", "or"}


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


def find_grid(sample: Sample) -> GridLayout:
    options = sample.options
    options.refuse("a grid", "user", "rating_col", "kind_col", "amount_col")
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
    parts = with_last_name(sample, label) if label else ()
    times = find_times(sample) if is_dated else None
    found = GridColumns(sample, parts, side, is_form)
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
            column is free[0]
            or column.rank != PLAIN
            or not column.is_numeric
            or not column.is_small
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
            is_mail = column.rank > WEAK or all("@" in cell[1:] for cell in column.filled)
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
        if not is_turned or (rows == "user" and label.rank != WEAK):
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
