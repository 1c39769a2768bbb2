"""Which of a grid's columns and rows hold ratings. Where a name and the values disagree, the
values decide; where they cannot, the user does."""

import re
from collections.abc import Callable, Sequence
from itertools import chain
from statistics import fmean, median, median_low

from tastesim.importing.headers import PLAIN, is_a, is_fact, is_margin, role_of
from tastesim.importing.layout.columns import Column
from tastesim.importing.layout.form_questions import (
    Question,
    asks_no_rating,
    find_questions,
    is_about_the_person,
    is_rating_stem,
    without_scale,
)
from tastesim.importing.layout.layouts import LeftOut, Side
from tastesim.importing.layout.sample import Sample
from tastesim.importing.layout.value_checks import check_for_words, check_ratings, fits
from tastesim.importing.read_options import HIGH, LOW, give
from tastesim.text import quoted

Values = Sequence[float | None]
"""One row or column of the grid, with None for each cell that holds no number."""

_REMARKS = re.compile(r"(?i)\b(comments?|notes?|remarks?|review)\W*$")
_CODED = re.compile(r"(?i)\d ?= ?(yes|no|male|female)\b")
_OVERALL = ("rating", "score", "overall rating")
_TOTALS: list[Callable[[list[float]], float]] = [fmean, sum, len]


class GridColumns:
    """`names` has the columns of ratings, and `is_summary` the rows whose name misleads."""

    def __init__(self, sample: Sample, label: Sequence[Column], side: Side, is_form: bool) -> None:
        self.sample, self.label = sample, label
        self.is_summary: dict[int, bool] = {}
        free = [column for column in sample.free() if column not in label]
        columns = self._with_numbers(free)
        found = find_questions([c.header for c in columns], is_form) if side == "rows" else []
        self.questions = {c: each for c, each in zip(columns, found, strict=False) if each}
        self.doubts = self._doubts(columns, is_form)
        self.sure = [column for column in columns if column not in self.doubts]
        self._check_for_other_answers(free)
        rows = self._data_rows()
        self.values = {c: [_number(c, at) for at in rows] for c in columns}
        self._settle_doubts()
        columns = self._without_computed([c for c in columns if c not in sample.reasons])
        self._check_for_odd_columns(columns)
        self.names = self._named(columns)
        by_column = [self.values[column] for column in columns]
        by_user = by_column if side == "columns" else zip(*by_column, strict=True)
        check_ratings(sample, columns, map(_numbers, by_user), is_grid=True)

    def _with_numbers(self, columns: list[Column]) -> list[Column]:
        sample = self.sample
        found = find_questions([column.header for column in columns], is_form=False)
        stems = {c: each.stem for c, each in zip(columns, found, strict=True) if each}
        rated_stems = {stem for column, stem in stems.items() if column.numbers}
        for column in columns:
            if column in sample.kept:
                continue
            if _is_free_text(sample, column) and stems.get(column) not in rated_stems:
                sample.reasons[column] = LeftOut.TEXT
            elif sample.header and not column.header and not column.is_row_number:
                fixes = "name it", give(ignore_cols=column.ref)
                raise sample.unclear(f"{column.shown} has numbers but no header.", *fixes)
            elif role_of(column.header.rstrip("0123456789 #._")) == "rating" and column.index:
                before = sample.columns[column.index - 1]  # as in "Film 1, Rating 1, Film 2, ..."
                if column.role is None and sample.reasons.get(before) is LeftOut.TEXT:
                    fix = give("to import one pair", item_col=before.ref, rating_col=column.ref)
                    raise sample.unclear("each row names its own items.", fix)
        return [column for column in columns if column not in sample.reasons]

    def _doubts(self, columns: list[Column], is_form: bool) -> dict[Column, LeftOut]:
        """The columns whose header suggests that they are no ratings."""
        doubts: dict[Column, LeftOut] = {}
        for at, column in enumerate(columns):
            is_first = len(doubts) == at
            if is_margin(column.header, LeftOut.SUMMARY in doubts.values()):
                doubts[column] = LeftOut.SUMMARY
            elif self.sample.header and column.is_row_number and (is_first or column.counts_rows):
                doubts[column] = LeftOut.ROW_NUMBERS
            elif _is_about_the_row(column) or (is_first and is_a("grouping", column.header)):
                doubts[column] = LeftOut.FACT
            elif column not in self.questions and is_about_the_person(column.header):
                doubts[column] = LeftOut.QUESTION
        asked = {c for c, each in self.questions.items() if is_rating_stem(each.stem)}
        asked = asked or {c for c, each in self.questions.items() if not asks_no_rating(each.stem)}
        others = [c for c in columns if c not in asked and c not in doubts]
        plain = [
            c for c in others if c.numbers and c not in self.questions and c.header[-1:] != "?"
        ]
        self.is_asked = len(asked) >= max(1, len(plain) + (not is_form))
        doubts |= {c: LeftOut.QUESTION for c in others if self.is_asked or c in self.questions}
        return {column: why for column, why in doubts.items() if column not in self.sample.kept}

    def _check_for_other_answers(self, free: list[Column]) -> None:
        """Stop if the ratings are words or marks, or if there are none."""
        sample = self.sample
        rated = [column for column in self.sure if column.numbers or column.marks]
        texts = [c for c in free if sample.reasons.get(c) is LeftOut.TEXT and not c.is_fact]
        worded = [c for c in texts if c.texts and c.distinct <= 11 and not c.is_time]
        worded = [
            c for c in worded if any(set(c.texts) & set(o.texts) for o in worded[:50] if o is not c)
        ]
        if len(worded) > len(rated) and sample.options.wants_ratings:
            asked = [
                c
                for c, q in zip(
                    worded, find_questions([c.header for c in worded], False), strict=True
                )
                if q and is_rating_stem(q.stem)
            ]
            check_for_words(sample, asked or worded)
        if rated or not sample.rows:
            return
        if any(column.marks and not column.texts for column in texts):
            raise sample.unclear("its cells are marks, not ratings.", give(likes=True))
        if numeric := [column for column in self.doubts if column.numbers]:
            fixes = (
                give(item_col=None, rating_col=None),
                give("if it is an item", keep_cols=numeric[0].ref),
            )
            raise sample.unclear(
                f"{numeric[0].shown} names no item, and no other column holds ratings.", *fixes
            )
        if texts or not self.sure:
            fixes = (
                'write them as numbers, as in 4 or "4 - liked it"',
                give("with each answer, worst first", words=None),
            )
            raise sample.unclear("no column holds ratings.", *fixes)

    def _data_rows(self) -> list[int]:
        """The sample's rows of ratings. A last row may be computed under any name."""
        sample = self.sample
        rows = {at: [_number(c, at) for c in self.sure] for at in range(len(sample.rows))}
        rows = {at: values for at, values in rows.items() if _numbers(values)}
        names = {at: self._row_name(at) for at in rows}
        margins = [at for at in rows if is_margin(names[at], False)]
        ends = (
            margins[-1]
            if margins and len(rows) > 1 and margins[-1] > min(rows)
            else len(sample.rows)
        )
        data = [
            at
            for at in rows
            if at not in margins
            and not is_fact(names[at])
            and not (at > ends and is_margin(names[at], True))
        ]
        while (
            len(data) > 2
            and self.label
            and sample.options.wants_ratings
            and not sample.options.scale
        ):
            *above, last = data
            others = [rows[at] for at in above]
            own, rest = _numbers(rows[last]), set(_numbers(chain(*others)))
            is_exact = any(round(n, 2) != n for n in own) and not any(n % 0.25 for n in rest)
            if not (is_exact or _is_computed(rows[last], others)):
                odd = [
                    n for n in own if n not in (99, 999) and n > 0 and not fits([n], rest | {10})
                ]
                if len(odd) > max(1, len(own) / 2) and len(rest) > 2 and max(rest) <= 10:
                    if not sample.options.skip_bad:
                        raise sample.unclear(
                            f"the last row, {quoted(names[last])}, is unlike the others.",
                            give("to leave it out", skip_bad=True),
                            give("if they are ratings", scale=(LOW, HIGH)),
                        )
                else:
                    break
            self.is_summary[sample.lines[data.pop()]] = True
        for at in margins:  # the song "Mean"
            others = [rows[each] for each in data]
            is_inside = bool(data) and data[0] < at < data[-1]
            if (
                is_inside
                and fits(_numbers(rows[at]), set(_numbers(chain(*others))))
                and not _could_sum_up(rows[at], [rows[each] for each in data if each < at])
            ):
                self.is_summary[sample.lines[at]] = False
        return data

    def _row_name(self, at: int) -> str:
        cells = (column.cells[at].strip() for column in (*self.label, *self.sample.columns))
        return next(filter(None, cells), "")

    def _settle_doubts(self) -> None:
        sure, unsettled = self.sure, []
        rest = set(_numbers(chain.from_iterable(self.values[column] for column in sure)))
        items = {self.questions[column].item for column in sure if column in self.questions}
        for column, why in self.doubts.items():
            numbers, question = _numbers(self.values[column]), self.questions.get(column)
            is_inside = bool(sure) and sure[0].index < column.index < sure[-1].index
            keep: bool | None = False  # None where the values cannot decide
            if question and why is LeftOut.QUESTION:
                if question.item not in items and not asks_no_rating(question.stem):
                    keep = fits(numbers, rest) or not numbers or None
            elif not fits(numbers, rest) or not set(numbers) - {0, 1} or why is LeftOut.ROW_NUMBERS:
                pass
            elif why is LeftOut.SUMMARY:
                if len(set(numbers)) > 1 and not _could_sum_up(
                    self.values[column], [self.values[c] for c in sure]
                ):
                    keep = (is_inside or None) if len(numbers) > 2 else False
            elif is_a("fact", column.header) and not self.is_asked:
                keep = True
            elif why is LeftOut.QUESTION and not column.header.endswith("?"):
                keep = False if asks_no_rating(column.header) else None
            elif is_inside and not self.is_asked and not asks_no_rating(column.header):
                keep = None
            if keep is None:
                unsettled.append(column)
            elif not keep:
                self.sample.reasons[column] = why
        self._ask(unsettled, "may be an item or another question")

    def _ask(self, columns: list[Column], problem: str) -> None:
        if columns:
            refs = [column.ref for column in columns[:30]]
            more = f", like {len(columns) - 1} more," if len(columns) > 1 else ""
            raise self.sample.unclear(
                f"{columns[0].shown}{more} {problem}.",
                give("to leave out", ignore_cols=refs),
                give("to read as ratings", keep_cols=refs),
            )

    def _without_computed(self, columns: list[Column]) -> list[Column]:
        """Leave out a first or last column that is the mean, sum or count of the others."""
        for edge in (-1, 0):
            if len(columns) > 2 and not self.sample.options.likes:
                column = columns[edge]
                others = [each for each in columns if each is not column]
                is_free = column not in self.sample.kept
                if is_free and _is_computed(self.values[column], [self.values[c] for c in others]):
                    self.sample.reasons[column], columns = LeftOut.SUMMARY, others
        return columns

    def _check_for_odd_columns(self, columns: list[Column]) -> None:
        """Stop at ages, years or yes and no as 1 and 0, where the header does not say so."""
        numbers = {
            c: found
            for c in columns
            if (found := [n for n in _numbers(self.values[c]) if n not in (99, 999)])
        }
        graded = {column: found for column, found in numbers.items() if not set(found) <= {0, 1}}
        if len(numbers) < 2 or not graded or not self.sample.options.wants_ratings:
            return
        usual = median_low(map(max, graded.values()))
        has_zero = any(0 in found for found in graded.values())
        is_five = (
            sum(map(len, graded.values())) >= 30
            and sum(max(found) > 5 for found in graded.values()) == 1 < len(graded) - 1
        )
        far, flags = [], []
        for column, found in numbers.items():
            middle = median_low(found)
            if column in self.sample.kept:
                continue
            if (
                middle
                > (1_000 if usual > 10 else 5 if is_five and len(found) > 2 else max(10, 2 * usual))
                and usual <= 100
            ):
                far.append(column)
            elif (
                set(found) == {0, 1}
                and usual >= 3
                and (not has_zero or len(found) >= 8 > len(columns) / 5)
            ):
                flags.append(column)
        if all(max(found) <= 100 for column, found in numbers.items() if column not in far):
            self._ask(far, "has numbers far above the others")
        self._ask(flags, "has only 0 and 1, unlike the others")

    def _named(self, columns: list[Column]) -> dict[Column, str]:
        names, stems = {}, dict[str, str]()
        for column in columns:
            plain = without_scale(column.header) or f"Column {column.index + 1}"
            stem, names[column] = self.questions.get(column, Question("", plain))
            if stem and stems.setdefault(names[column], stem) != stem:
                same = [
                    c.ref for c in columns if c in self.questions and self.questions[c].stem == stem
                ]
                problem = f"two questions ask about {quoted(names[column])}."
                raise self.sample.unclear(
                    problem, give("to leave out the later", ignore_cols=same[:30])
                )
        return names


def _number(column: Column, at: int) -> float | None:
    return found if isinstance(found := column.types[column.cells[at]], float) else None


def _numbers(values: Values | chain[float | None]) -> list[float]:
    return [value for value in values if value is not None]


def _is_about_the_row(column: Column) -> bool:
    header = column.header
    is_name = column.role in ("user", "item") and column.rank != PLAIN
    is_legend = is_a("legend", header) and not any(map(str.isdecimal, column.filled))
    is_extra = header.startswith(("Points - ", "Feedback - ")) or header.casefold() in _OVERALL
    return column.is_fact or is_legend or is_name or is_extra or bool(_CODED.search(header))


def _is_free_text(sample: Sample, column: Column) -> bool:
    values = len(column.numbers) + (0 if sample.options.wants_ratings else column.marks)
    if sample.options.words and values:  # then plain numbers answer another question
        return all(cell[0].isdigit() and cell not in sample.options.words for cell in column.filled)
    if not values:
        return bool(column.marks) or not column.has_only_near_numbers
    if column.texts and _REMARKS.search(column.header[-20:]):
        return len(column.texts) >= values
    return len(set(column.texts)) > max(2, values)


def _beside(own: Values, others: Sequence[Values]) -> list[tuple[float, list[float]]]:
    """The first numbers of a row or column, each with those that it might sum up."""
    pairs = ((value, _numbers([each[at] for each in others])) for at, value in enumerate(own[:20]))
    return [(value, numbers) for value, numbers in pairs if value is not None and numbers]


def _is_computed(own: Values, others: Sequence[Values]) -> bool:
    pairs = _beside(own, others)
    values, seen = [value for value, _ in pairs], {n for _, numbers in pairs for n in numbers}
    # A rater could match by chance in a few cells, but hardly with a number that nobody else gives.
    is_sure = len(pairs) >= 8 or (
        len(pairs) >= 3 and any(v % 0.5 or v > 2 * max(seen) for v in values)
    )
    is_equal = any(all(abs(total(n) - value) < 0.051 for value, n in pairs) for total in _TOTALS)
    return is_sure and is_equal and len(set(values)) > 1 and not seen.issuperset(values)


def _could_sum_up(own: Values, others: Sequence[Values]) -> bool:
    """Allows for rounding, since the name already says that it is a summary."""
    pairs = _beside(own, others)
    totals: list[Callable[[list[float]], float]] = [
        *_TOTALS,
        median,
        min,
        max,
        lambda n: max(n) - min(n),
    ]
    return any(all(abs(total(n) - value) <= 0.5 for value, n in pairs) for total in totals)
