"""The layout of a grid or of a form's responses."""

import re
from statistics import median_low
from typing import Literal

from tastesim.importing.headers import PLAIN, WEAK, is_a, is_margin, role_of
from tastesim.importing.layout.cells import CellError, read_name
from tastesim.importing.layout.columns import Column
from tastesim.importing.layout.form_questions import (
    find_questions,
    is_about_the_person,
    is_rating_stem,
    without_scale,
)
from tastesim.importing.layout.header_row import corner_roles
from tastesim.importing.layout.layouts import GridLayout
from tastesim.importing.layout.roles import check_for_marker, find_times, with_last_name
from tastesim.importing.layout.sample import Sample
from tastesim.text import quoted

Side = Literal["rows", "columns"]

_OVERALL = ("rating", "score", "overall rating")
_NAME_WORD = re.compile(r"(?i)(?<![a-z])((user|nick)?name|initials|call you)(?![a-z])")
_NAME_PARTS = {"name", "first", "last", "full", "preferred", "surname", "nickname", "and", "or"}
_REMARKS = re.compile(r"(?i)\b(comments?|notes?|remarks?|review)\W*$")
_ASK_SIDE = "Give --users-in rows or --users-in columns."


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
    options.refuse("a grid", "user", "rating_col")
    if sample.is_own:
        options.refuse("a grid that tastesim wrote", "user_col", "item_col", "time_col")
        corner, *columns = sample.columns
        names = {column: column.header for column in columns if column not in sample.reasons}
        return GridLayout(options.users_in or "rows", (corner,), _cleaned(sample, names), None)
    is_dated = "time" in sample.given or any(
        column.is_time and column.filled for column in sample.free()
    )
    label = _find_label(sample, is_dated)
    side = _find_side(sample, label, is_dated)
    is_form = is_dated and side == "rows"
    parts = with_last_name(sample, label) if label else ()
    times = find_times(sample) if is_dated else None
    columns = _rating_columns(sample, [column for column in sample.free() if column not in parts])
    _check_for_pairs(sample, columns)
    columns = _without_computed(sample, columns)
    names = _name_columns(sample, columns, is_form) if side == "rows" else _plainly(columns)
    if not any(column.numbers or column.marks for column in names) and sample.rows:
        _explain_no_ratings(sample, names)
    check_for_marker(sample, list(names), is_grid=True)
    _check_scales(sample, list(names))
    return GridLayout(side, parts, _cleaned(sample, names), times, is_form)


def _find_label(sample: Sample, is_dated: bool) -> Column | None:
    """The column that names the rows."""
    if "user" in sample.given and "item" in sample.given:
        raise sample.unclear("a grid has one column of names. Give --user-col or --item-col.")
    if given := sample.given.get("user") or sample.given.get("item"):
        return given
    free = [column for column in sample.free() if column.filled or not sample.rows]
    wanted = {"rows": ("user",), "columns": ("item",), None: ("user", "item")}
    named = [
        column
        for column in free
        if column.role in wanted[sample.options.users_in]
        and not (column.is_numeric and column is not free[0] and column.rank == PLAIN)
        and set(column.filled) != {"anonymous"}
    ]
    if named:
        return _best_label(sample, named)
    if sample.header is None:
        return free[0] if free and free[0].texts else None
    texts = [c for c in free if c.texts and not (c.is_numeric or c.is_fact or c.is_row_number)]
    if is_dated and not sample.options.users_in:
        return next((c for c in texts if _asks_own_name(c.header)), None)
    if not free:
        return None
    first = free[0]
    if not first.header and not (first.is_numeric and texts and texts[0] is free[1]):
        return first
    texts = [column for column in texts if not is_about_the_person(column.header)]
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
        raise sample.unclear(
            f"{first.shown} and {others[0].shown} could both name the items. Give --item-col."
        )
    return first


def _asks_own_name(header: str) -> bool:
    words = re.findall(r"[^\W\d]{2,}", header[:200].casefold())
    is_other = any(word.startswith("favo") or role_of(word) == "item" for word in words)
    # Neither "Teacher's name" nor "Name one wish" asks for the respondent's.
    found = _NAME_WORD.search(header)
    is_mine = bool(found) and ("your" in words or _NAME_PARTS.issuperset(words))
    return not is_other and (is_mine or (found is not None and found[1].casefold() != "name"))


def _find_side(sample: Sample, label: Column | None, is_dated: bool) -> Side:
    said = sample.options.users_in
    for role, side in (("user", "rows"), ("item", "columns")):
        if role in sample.given:
            if said not in (None, side):
                raise sample.unclear(f"--{role}-col puts users in {side}. Leave out --users-in.")
            return "rows" if role == "user" else "columns"
    if label is None and said == "columns":
        raise sample.unclear("no column names the items. Give --item-col.")
    if said:
        return said
    rows, columns = corner_roles(label.header) if label else (None, None)
    if rows == "item" or columns == "user":
        return "columns"
    is_silent = label is not None and (not label.header or label.is_row_number)
    if rows == "user" or columns == "item" or is_dated or is_silent:
        return "rows"
    if any(find_questions([c.header for c in sample.free() if c.numbers], is_form=False)):
        return "rows"
    raise sample.unclear(f"it looks like a grid, but not which way round. {_ASK_SIDE}")


def _rating_columns(sample: Sample, columns: list[Column]) -> list[Column]:
    kept: list[Column] = []
    after_margin = False
    questions = find_questions([column.header for column in columns], is_form=False)
    stems = {c: each.stem for c, each in zip(columns, questions, strict=True) if each}
    rated_stems = {stem for column, stem in stems.items() if column.numbers}
    for column in columns:
        reason = None
        if is_margin(column.header, after_margin) or column.header.casefold() in _OVERALL:
            reason, after_margin = "sums up the other columns", True
        elif _is_about_the_row(column) or (not kept and is_a("grouping", column.header)):
            reason = "not a rating"
        elif sample.header and column.is_row_number and (not kept or column.counts_rows):
            reason = "row numbers"
        elif _is_free_text(column, sample.options.likes) and stems.get(column) not in rated_stems:
            reason = "text, not ratings"
        elif sample.header and not column.header:
            raise sample.unclear(
                f"{column.shown} has numbers but no header. Name it, or give --ignore-col "
                f"{column.index + 1}."
            )
        if reason:
            sample.reasons[column] = reason
        else:
            kept.append(column)
    return kept


def _is_about_the_row(column: Column) -> bool:
    is_name = column.role in ("user", "item") and column.rank != PLAIN
    is_legend = is_a("legend", column.header) and not any(map(str.isdecimal, column.filled))
    is_fact = column.is_fact or is_a("fact", re.sub(r"\([a-z ]+\)$", "", column.header))
    return is_fact or is_legend or is_name or column.header.startswith(("Points - ", "Feedback - "))


def _is_free_text(column: Column, likes: bool) -> bool:
    values = len(column.numbers) + (column.marks if likes else 0)
    if not values:
        return bool(column.marks) or not column.has_only_near_numbers
    if column.texts and _REMARKS.search(column.header[-20:]):
        return len(column.texts) >= values
    return len(set(column.texts)) > max(2, values)


def _check_for_pairs(sample: Sample, columns: list[Column]) -> None:
    """Stop at "Film 1, Rating 1, Film 2, Rating 2", whose items are in the cells."""
    for column in columns:
        before = sample.columns[column.index - 1]
        is_slot = role_of(column.header.rstrip("0123456789 #._")) == "rating"
        if is_slot and sample.reasons.get(before) == "text, not ratings":
            raise sample.unclear(
                "each row names its own items. Import one pair of columns at a time, as with "
                f"--item-col {before.index + 1} --rating-col {column.index + 1}."
            )


def _without_computed(sample: Sample, columns: list[Column]) -> list[Column]:
    """Leave out a first or last column that is the mean, sum or count of the others."""
    for edge in (-1, 0):
        if len(columns) > 2 and not sample.options.likes:
            others = [column for column in columns if column is not columns[edge]]
            if _is_computed(sample, columns[edge], others):
                sample.reasons[columns[edge]] = "sums up the other columns"
                columns = others
    return columns


def _is_computed(sample: Sample, column: Column, others: list[Column]) -> bool:
    fits, seen, own = {"mean", "sum", "count"}, set(), []
    for at, row in enumerate(sample.rows[:20]):
        if any(is_margin(cell, False) for cell in row[:3]):
            break
        values = [v for c in others if isinstance(v := c.kinds[c.cells[at]], float)]
        if not values:
            continue
        value, total = column.kinds[column.cells[at]], sum(values)
        if not isinstance(value, float):
            return False
        results = {"mean": total / len(values), "sum": total, "count": len(values)}
        fits = {kind for kind in fits if abs(results[kind] - value) < 0.051}
        seen.update(values)
        own.append(value)
    # A rater could match by chance in a few rows, but hardly with a number that nobody else gives.
    is_sure = len(own) >= 8 or (len(own) >= 3 and any(v % 0.5 or v > 2 * max(seen) for v in own))
    return bool(fits) and is_sure and len(set(own)) > 1 and not seen.issuperset(own)


def _plainly(columns: list[Column]) -> dict[Column, str]:
    return {
        column: without_scale(column.header) or f"Column {column.index + 1}" for column in columns
    }


def _name_columns(sample: Sample, columns: list[Column], is_form: bool) -> dict[Column, str]:
    found = find_questions([column.header for column in columns], is_form)
    questions = {column: each for column, each in zip(columns, found, strict=True) if each}
    if any(is_rating_stem(question.stem) for question in questions.values()):
        questions = {c: each for c, each in questions.items() if is_rating_stem(each.stem)}
    stems: dict[str, str] = {}
    for column, (stem, item) in questions.items():
        if stems.setdefault(item, stem) != stem:
            raise sample.unclear(
                f"two questions ask about {quoted(item)}. Give --ignore-col for each column that "
                f"is no rating, such as {column.shown}, or for the words before its [ ]."
            )
    plain = [c for c in columns if c not in questions and not is_about_the_person(c.header)]
    if questions and (is_form or len(questions) > len(plain)) and len(questions) >= len(plain):
        names = {column: question.item for column, question in questions.items()}
    elif is_form or questions:
        names = _plainly(plain) | {column: each.item for column, each in questions.items()}
    else:
        names = _plainly(
            [c for c in columns if not (c.header.endswith("?") and is_about_the_person(c.header))]
        )
    sample.reasons |= {column: "another question" for column in columns if column not in names}
    return {column: names[column] for column in columns if column in names}


def _explain_no_ratings(sample: Sample, names: dict[Column, str]) -> None:
    left_out = [column for column, why in sample.reasons.items() if why != "--ignore-col"]
    if any(column.marks and not column.texts for column in left_out):
        raise sample.unclear("its cells are marks, not ratings. Give --likes.")
    if any(column.numbers and is_about_the_person(column.header) for column in left_out):
        raise sample.unclear("no question names an item. Give --item-col and --rating-col.")
    if not names or any(sample.reasons[column] == "text, not ratings" for column in left_out):
        raise sample.unclear(
            'no column holds ratings. Write them as numbers, as in 4 or "4 - liked it".'
        )


def _check_scales(sample: Sample, columns: list[Column]) -> None:
    """Stop at a column of ages, years or sums whose header does not say so."""
    rated = [column for column in columns if column.numbers]
    if len(rated) < 2 or sample.options.likes or "none" in sample.options.missing:
        return
    usual = median_low(max(column.numbers) for column in rated)
    for column in rated:
        middle = median_low(column.numbers)
        is_apart = usual <= 10 and middle > max(10, 2 * usual) and middle not in (99, 999)
        if is_apart or (usual <= 100 and middle > 1_000):
            raise sample.unclear(
                f"{column.shown} has numbers far above the others. Give --ignore-col "
                f"{column.index + 1} if they are no ratings, or else --missing none."
            )


def _cleaned(sample: Sample, headers: dict[Column, str]) -> dict[Column, str]:
    names = {}
    for column, header in headers.items():
        try:
            names[column] = read_name(header, "header", sample.table.separator is not None)
        except CellError as error:
            raise sample.unclear(f"{column.shown}: {error}.") from None
    unique = DuplicateNames(sample, "columns", set(names.values()))
    return {column: unique(name) for column, name in names.items()}
