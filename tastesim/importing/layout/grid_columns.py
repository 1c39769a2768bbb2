"""Which of a grid's columns hold ratings.

A header only raises a doubt. The values settle it, and where they cannot, the user does.
"""

import re
from collections import Counter
from collections.abc import Sequence
from statistics import median_low

from tastesim.importing.headers import PLAIN, is_a, is_margin, role_of
from tastesim.importing.layout.columns import Column
from tastesim.importing.layout.form_questions import (
    FormQuestion,
    asks_no_rating,
    find_questions,
    is_about_the_person,
    is_rating_stem,
    without_scale,
)
from tastesim.importing.layout.grid_margins import (
    could_sum_up,
    find_data_rows,
    is_computed,
    is_too_exact,
    numbers_of,
)
from tastesim.importing.layout.layouts import LeftOut, Side
from tastesim.importing.layout.sample import Sample
from tastesim.importing.layout.value_checks import check_for_words, check_ratings, fits
from tastesim.importing.read_options import give
from tastesim.text import quoted

_REMARKS = re.compile(r"(?i)\b(comments?|notes?|remarks?|review)\W*$")
_EXTRA = re.compile(r"(?i)^(points|feedback) - |^(overall )?(rating|score)$|\d ?= ?(yes|no|male)\b")


class GridColumns:
    """`names` has the columns of ratings, and `is_summary` the rows whose name misleads."""

    def __init__(self, sample: Sample, label: Sequence[Column], side: Side, is_form: bool) -> None:
        self.sample = sample
        columns = self._with_numbers([column for column in sample.free() if column not in label])
        self.questions = _questions(columns, is_form) if side == "rows" else {}
        doubts = self._doubts(columns, is_form)
        sure = [column for column in columns if column not in doubts]
        self._check_for_other_answers(sure, list(doubts))
        rows, self.is_summary = find_data_rows(sample, label, sure)
        self.values = {c: [c.values[at] for at in rows] for c in columns}
        self._settle(doubts, sure)
        columns = self._without_computed([c for c in columns if c not in sample.reasons])
        self._check_for_odd_columns(columns)
        self.names = self._named(columns)
        by_column = [self.values[column] for column in columns]
        by_user = by_column if side == "columns" else zip(*by_column, strict=True)
        check_ratings(sample, columns, map(numbers_of, by_user), is_grid=True)

    def _with_numbers(self, columns: list[Column]) -> list[Column]:
        sample = self.sample
        stems = {column: each.stem for column, each in _questions(columns).items()}
        rated_stems = {stem for column, stem in stems.items() if column.numbers}
        for column in (column for column in columns if column not in sample.kept):
            before = sample.columns[column.index - 1]
            is_slot = role_of(column.header.rstrip("0123456789 #._")) == "rating" != column.role
            if _is_free_text(sample, column) and stems.get(column) not in rated_stems:
                sample.reasons[column] = LeftOut.TEXT
            elif sample.header and not column.header and not column.is_row_number:
                fixes = "name it", give(ignore_cols=column.ref)
                raise sample.unclear(f"{column.shown} has numbers but no header.", *fixes)
            elif is_slot and sample.reasons.get(before) is LeftOut.TEXT:  # Film 1, Rating 1, ...
                fix = give("to import one pair", item_col=before.ref, rating_col=column.ref)
                raise sample.unclear("each row names its own items.", fix)
        return [column for column in columns if column not in sample.reasons]

    def _doubts(self, columns: list[Column], is_form: bool) -> dict[Column, LeftOut]:
        """The columns whose header suggests that they are no ratings."""
        doubts: dict[Column, LeftOut] = {}
        questions, after_margin = self.questions, False
        for at, column in enumerate(columns):
            is_first = len(doubts) == at
            if is_margin(column.header, after_margin):
                doubts[column], after_margin = LeftOut.SUMMARY, True
            elif self.sample.header and column.is_row_number and (is_first or column.counts_rows):
                doubts[column] = LeftOut.ROW_NUMBERS
            elif _is_about_the_row(column) or (is_first and is_a("grouping", column.header)):
                doubts[column] = LeftOut.FACT
            elif column not in questions and is_about_the_person(column.header):
                doubts[column] = LeftOut.QUESTION
        asked = {c for c, each in questions.items() if is_rating_stem(each.stem)}
        asked = asked or {c for c, each in questions.items() if not asks_no_rating(each.stem)}
        others = [c for c in columns if c not in asked and c not in doubts]
        plain = [c for c in others if c.numbers and c not in questions and c.header[-1:] != "?"]
        self.is_asked = len(asked) >= max(1, len(plain) + (not is_form))  # items are in questions
        doubts |= {c: LeftOut.QUESTION for c in others if self.is_asked or c in questions}
        return {column: why for column, why in doubts.items() if column not in self.sample.kept}

    def _check_for_other_answers(self, sure: list[Column], doubtful: list[Column]) -> None:
        """Stop if the ratings are words or marks, or if there are none."""
        sample = self.sample
        rated = [column for column in sure if column.numbers or column.marks]
        texts = [c for c, why in sample.reasons.items() if why is LeftOut.TEXT and not c.is_fact]
        spread = Counter(word for column in texts for word in set(column.texts))
        worded = [c for c in texts if c.distinct <= 11 and any(spread[w] > 1 for w in c.texts)]
        asked = [c for c, each in _questions(texts).items() if is_rating_stem(each.stem)]
        if sample.options.wants_ratings and (len(worded) > len(rated) or (asked and not rated)):
            check_for_words(sample, asked or worded)
        if rated or not sample.rows:
            return
        if any(column.marks and not column.texts for column in texts):
            raise sample.unclear("its cells are marks, not ratings.", give(likes=True))
        if column := next((column for column in doubtful if column.numbers), None):
            fixes = give(item_col=None, rating_col=None), give("if it does", keep_cols=column.ref)
            raise sample.unclear(f"only {column.shown} has numbers, and it names no item.", *fixes)
        if texts or not sure:
            fix = give("with each answer, worst first", words=None)
            raise sample.unclear("no column holds ratings.", "write them as numbers", fix)

    def _settle(self, doubts: dict[Column, LeftOut], sure: list[Column]) -> None:
        others, unsettled = [self.values[column] for column in sure], []
        rest = set(numbers_of(*others))
        if 2 * sum(column.is_small for column in sure) > len(
            sure
        ):  # a height is not asked about yet
            rest = {number for number in rest if number <= 10}
        items = {self.questions[column].item for column in sure if column in self.questions}
        for column, why in doubts.items():
            numbers, question = numbers_of(self.values[column]), self.questions.get(column)
            is_inside = bool(sure) and sure[0].index < column.index < sure[-1].index
            keep: bool | None = False  # None where the values cannot decide
            if question and why is LeftOut.QUESTION:
                if question.item not in items and not asks_no_rating(question.stem):
                    keep = fits(numbers, rest) or not numbers or None
            elif not fits(numbers, rest) or max(numbers) <= 1 or asks_no_rating(column.header):
                pass
            elif why is LeftOut.SUMMARY:
                is_varied = len(numbers) > 2 and len(set(numbers)) > 1
                if is_varied and not could_sum_up(self.values[column], others):
                    keep = is_inside or None
            elif is_a("fact", column.header) and not self.is_asked:
                keep = True
            elif why is LeftOut.QUESTION:
                is_plain = self.is_asked or column.header.startswith(("How", "Wh", "On a"))
                keep = False if is_plain and column.header.endswith("?") else None
            elif why is LeftOut.FACT and not (self.is_asked or _EXTRA.search(column.header)):
                is_late = sure[0].index < column.index and len(numbers) > 2  # facts come first
                keep = None if is_inside or is_late else False
            if keep is None:
                unsettled.append(column)
            elif not keep:
                self.sample.reasons[column] = why
        self._ask(unsettled, "may or may not hold ratings")

    def _ask(self, columns: list[Column], problem: str) -> None:
        if refs := [column.ref for column in columns[:30]]:
            more = f", like {len(columns) - 1} more," if len(columns) > 1 else ""
            fixes = give("to leave out", ignore_cols=refs), give("to read", keep_cols=refs)
            raise self.sample.unclear(f"{columns[0].shown}{more} {problem}.", *fixes)

    def _without_computed(self, columns: list[Column]) -> list[Column]:
        """Leave out a first or last column that is worked out from the others."""
        for column in (columns[-1], columns[0]) if len(columns) > 2 else ():
            others = [each for each in columns if each is not column]
            is_free = column not in self.sample.kept and not self.sample.options.likes
            own, rest = self.values[column], [self.values[each] for each in others]
            if is_free and (is_computed(own, rest) or is_too_exact(own, rest)):
                self.sample.reasons[column], columns = LeftOut.SUMMARY, others
        return columns

    def _check_for_odd_columns(self, columns: list[Column]) -> None:
        """Stop at ages, years or yes and no as 1 and 0, where the header does not say so."""
        numbers = {
            c: [n for n in numbers_of(self.values[c]) if n not in (99, 999)] for c in columns
        }
        graded = [found for found in numbers.values() if not set(found) <= {0, 1}]
        if not graded or not self.sample.options.wants_ratings:
            return
        usual, has_zero = median_low(map(max, graded)), any(0 in found for found in graded)
        limit = 1_000 if usual > 10 else max(10, 2 * usual)
        free = {c: found for c, found in numbers.items() if found and c not in self.sample.kept}
        far = [column for column, found in free.items() if median_low(found) > limit]
        # Where nearly every column stops at 5, one with two higher numbers is no slip of the pen.
        if (
            4 * sum(max(found) > 5 for found in graded) <= len(graded)
            and sum(map(len, graded)) >= 24
        ):
            far = [
                c for c, found in free.items() if c in far or len({n for n in found if n > 5}) > 1
            ]
        if usual <= 100 and len(graded) > 1 and all(max(free[c]) <= 100 for c in free.keys() - far):
            self._ask(far, "has numbers far above the others")
        least = 8 if has_zero else 2  # on a scale from 0, an item may just be unpopular
        flags = [c for c, found in free.items() if set(found) == {0, 1} and len(found) >= least]
        self._ask(flags if usual >= 3 else [], "has only 0 and 1, unlike the others")

    def _named(self, columns: list[Column]) -> dict[Column, str]:
        names, stems = {}, dict[str, str]()
        for column in columns:
            plain = without_scale(column.header) or f"Column {column.index + 1}"
            stem, names[column] = self.questions.get(column, ("", plain))
            if stem and stems.setdefault(names[column], stem) != stem:
                later = [c.ref for c, each in self.questions.items() if each.stem == stem]
                problem = f"two questions ask about {quoted(names[column])}."
                raise self.sample.unclear(problem, give("for the later", ignore_cols=later[:30]))
        return names


def _questions(columns: list[Column], is_form: bool = False) -> dict[Column, FormQuestion]:
    found = find_questions([column.header for column in columns], is_form)
    return {column: each for column, each in zip(columns, found, strict=True) if each}


def _is_about_the_row(column: Column) -> bool:
    is_name = column.role in ("user", "item") and column.rank != PLAIN
    is_legend = is_a("legend", column.header) and not any(map(str.isdecimal, column.filled))
    return column.is_fact or is_legend or is_name or bool(_EXTRA.search(column.header))


def _is_free_text(sample: Sample, column: Column) -> bool:
    values = len(column.numbers) + (0 if sample.options.wants_ratings else column.marks)
    if sample.options.words and values:  # then plain numbers answer another question
        return all(cell[0].isdigit() and cell not in sample.options.words for cell in column.filled)
    if not values:
        return bool(column.marks) or not column.has_only_near_numbers
    if column.texts and _REMARKS.search(column.header[-20:]):
        return len(column.texts) >= values
    return len(set(column.texts)) > max(2, values)
