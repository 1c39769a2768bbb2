"""Which of a grid's columns and rows hold ratings, rather than totals or facts.

A header only raises a doubt. The values settle it, and where they cannot, the user does.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from statistics import median, median_low

from tastesim.importing.headers import WORD, is_a, is_fact, is_margin, role_of
from tastesim.importing.layout import form_questions as forms
from tastesim.importing.layout.columns import Column
from tastesim.importing.layout.sample import LeftOut, Sample
from tastesim.importing.layout.value_checks import check_for_words, check_ratings, fits
from tastesim.importing.read_options import HIGH, LOW, Side, give
from tastesim.text import quoted

GridLine = Sequence[float | None]
"""One row or column of the grid, with None for each cell that holds no number."""

_TOTALS: list[Callable[[list[float]], float]] = [lambda n: sum(n) / len(n), sum, len]
_EXTREMES: list[Callable[[list[float]], float]] = [median, min, max, lambda n: max(n) - min(n)]
_REMARKS = re.compile(r"(?i)\b(comments?|notes?|remarks?|review)\W*$")
_EXTRA = re.compile(r"(?i)^(points|feedback) - |^(overall )?(rating|score)$|\d ?= ?(yes|no|male)\b")


class GridColumns:
    """`names` has the columns of ratings. `is_summary` corrects the rows whose name misleads."""

    def __init__(self, sample: Sample, label: Sequence[Column], side: Side, is_form: bool) -> None:
        self.sample = sample
        columns = self._with_numbers([column for column in sample.free() if column not in label])
        self.questions = _questions(columns, is_form) if side == "rows" else {}
        doubts = self._doubts(columns, is_form)
        sure = [column for column in columns if column not in doubts]
        self._check_for_other_answers(sure, list(doubts))
        rows, self.is_summary = _find_data_rows(sample, label, sure)
        self.values = {c: [c.values[at] for at in rows] for c in columns}
        self._settle(doubts, sure)
        columns = self._without_computed([c for c in columns if c not in sample.reasons])
        self._check_for_odd_columns(columns)
        self.names = self._named(columns)
        by_column = [self.values[column] for column in columns]
        by_user = by_column if side == "columns" else zip(*by_column, strict=True)
        check_ratings(sample, columns, map(_numbers_of, by_user), is_grid=True)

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
            elif column not in questions and forms.is_about_the_person(column.header):
                doubts[column] = LeftOut.QUESTION
        asked = {c for c, each in questions.items() if forms.is_rating_stem(each.stem)}
        asked = asked or {c for c, each in questions.items() if not forms.asks_no_rating(each.stem)}
        others = [c for c in columns if c not in asked and c not in doubts]
        plain = [c for c in others if c.numbers and c not in questions and c.header[-1:] != "?"]
        # Whether the items are named inside questions, rather than by plain headers.
        self.is_asked = len(asked) >= max(1, len(plain) + (not is_form))
        doubts |= {c: LeftOut.QUESTION for c in others if self.is_asked or c in questions}
        return {column: why for column, why in doubts.items() if column not in self.sample.kept}

    def _check_for_other_answers(self, sure: list[Column], doubtful: list[Column]) -> None:
        """Stop if the ratings are words or marks, or if there are none."""
        sample = self.sample
        rated = [column for column in sure if column.numbers or column.marks]
        texts = [c for c, why in sample.reasons.items() if why is LeftOut.TEXT and not c.is_fact]
        spread = Counter(word for column in texts for word in set(column.texts))
        worded = [c for c in texts if c.distinct <= 11 and any(spread[w] > 1 for w in c.texts)]
        asked = [c for c, each in _questions(texts).items() if forms.is_rating_stem(each.stem)]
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
        """Keep or leave out each doubtful column by its values, and ask about the rest."""
        others, unsettled = [self.values[column] for column in sure], []
        rest = set(_numbers_of(*others))
        # A column of heights may still be among the others, and must not stretch the scale.
        if 2 * sum(column.is_small for column in sure) > len(sure):
            rest = {number for number in rest if number <= 10}
        items = {self.questions[column].item for column in sure if column in self.questions}
        for column, why in doubts.items():
            numbers, question = _numbers_of(self.values[column]), self.questions.get(column)
            is_inside = bool(sure) and sure[0].index < column.index < sure[-1].index
            keep: bool | None = False  # None where the values cannot decide
            if question and why is LeftOut.QUESTION:
                if question.item not in items and not forms.asks_no_rating(question.stem):
                    keep = fits(numbers, rest) or not numbers or None
            elif (
                not fits(numbers, rest) or max(numbers) <= 1 or forms.asks_no_rating(column.header)
            ):
                pass
            elif why is LeftOut.SUMMARY:
                is_varied = len(numbers) > 2 and len(set(numbers)) > 1
                if is_varied and not _could_sum_up(self.values[column], others):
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
            if is_free and (_is_computed(own, rest) or _is_too_exact(own, rest)):
                self.sample.reasons[column], columns = LeftOut.SUMMARY, others
        return columns

    def _check_for_odd_columns(self, columns: list[Column]) -> None:
        """Ask about columns whose numbers look like ages, years, or 1 and 0 for yes and no."""
        numbers = {
            c: [n for n in _numbers_of(self.values[c]) if n not in (99, 999)] for c in columns
        }
        graded = [found for found in numbers.values() if not set(found) <= {0, 1}]
        if not graded or not self.sample.options.wants_ratings:
            return
        usual, has_zero = median_low(map(max, graded)), any(0 in found for found in graded)
        limit = 1_000 if usual > 10 else max(10, 2 * usual)
        free = {c: found for c, found in numbers.items() if found and c not in self.sample.kept}
        far = [column for column, found in free.items() if median_low(found) > limit]
        # Where nearly every column stops at 5, two higher numbers in one are no typing mistake.
        stops_at_five = 4 * sum(max(found) > 5 for found in graded) <= len(graded)
        if stops_at_five and sum(map(len, graded)) >= 24:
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
            plain = forms.without_scale(column.header) or f"Column {column.index + 1}"
            stem, names[column] = self.questions.get(column, ("", plain))
            if stem and stems.setdefault(names[column], stem) != stem:
                later = [c.ref for c, each in self.questions.items() if each.stem == stem]
                problem = f"two questions ask about {quoted(names[column])}."
                raise self.sample.unclear(problem, give("for the later", ignore_cols=later[:30]))
        return names


def _questions(columns: list[Column], is_form: bool = False) -> dict[Column, forms.FormQuestion]:
    found = forms.find_questions([column.header for column in columns], is_form)
    return {column: each for column, each in zip(columns, found, strict=True) if each}


def _is_about_the_row(column: Column) -> bool:
    is_name = column.role in ("user", "item") and column.rank != WORD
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


def _numbers_of(*lines: Iterable[float | None]) -> list[float]:
    return [value for value in chain(*lines) if value is not None]


def _find_data_rows(
    sample: Sample, label: Sequence[Column], columns: list[Column]
) -> tuple[list[int], dict[int, bool]]:
    """The sample's rows of ratings, and for each line whose name misleads, whether it sums up."""
    rows = dict(enumerate(zip(*(column.values for column in columns), strict=True)))
    cells = zip(*(column.cells for column in (*label, *sample.columns[:5])), strict=True)
    names = [next(filter(None, map(str.strip, each)), "") for each in cells]
    data: list[int] = []
    margins: list[int] = []
    for at in (at for at in rows if _numbers_of(rows[at]) and not is_fact(names[at])):
        (margins if is_margin(names[at], bool(margins)) else data).append(at)
    is_summary = {}
    raters = [rows[at] for at in data[: max(len(data) - 4, (2 * len(data) + 2) // 3)]]
    while len(data) > 2 and label and sample.options.wants_ratings and not sample.options.scale:
        last, others = data[-1], [rows[at] for at in data[:-1]]
        own, rest = _numbers_of(rows[last]), set(_numbers_of(*others))
        if not _is_too_exact(rows[last], raters) and not _is_computed(rows[last], others):
            if not _is_unlike(own, rest):
                break
            if not sample.options.skip_bad:
                raise sample.unclear(
                    f"the last row, {quoted(names[last])}, is unlike the others.",
                    give("to leave it out", skip_bad=True),
                    give("if they are ratings", scale=(LOW, HIGH)),
                )
        is_summary[sample.lines[data.pop()]] = True
    rest = set(_numbers_of(*(rows[at] for at in data)))
    for at in margins[:10]:  # a row named "Mean" may be the song
        above = [rows[each] for each in data if each < at]
        is_like = len(above) < len(data) and fits(_numbers_of(rows[at]), rest)
        if is_like and above and not _could_sum_up(rows[at], above):
            is_summary[sample.lines[at]] = False
    return data, is_summary


def _is_unlike(own: list[float], rest: set[float]) -> bool:
    """Whether a row is far above the other rows, or has decimals that none of them has."""
    high = [number for number in own if number > 10 and number not in (99, 999)]
    if len(high) > max(1, len(own) / 2) and max(rest) <= 10:
        return True
    odd = [] if any(number % 0.25 for number in rest) else [n for n in own if n % 0.25]
    return len(odd) > max(1, len(own) / 2) or any(not fits([math.ceil(n)], rest) for n in odd)


def _beside(own: GridLine, others: Sequence[GridLine]) -> list[tuple[float, list[float]]]:
    """Pair each of the first numbers of a row or column with those at its place in the others."""
    pairs = ((value, _numbers_of(each[at] for each in others)) for at, value in enumerate(own[:20]))
    return [(value, numbers) for value, numbers in pairs if value is not None and numbers]


def _is_computed(own: GridLine, others: Sequence[GridLine]) -> bool:
    """Whether a row or column is the mean, sum or count of the others, whatever its name."""
    pairs = _beside(own, others)
    values, seen = [value for value, _ in pairs], {n for _, numbers in pairs for n in numbers}
    # A rater could match by chance in a few cells, but hardly with a number that nobody else gives.
    is_odd = any(value % 0.5 or value > 2 * max(seen) for value in values)
    is_equal = any(all(abs(total(n) - value) < 0.051 for value, n in pairs) for total in _TOTALS)
    is_varied = len(set(values)) > 1 and not seen.issuperset(values)
    return len(pairs) >= (3 if is_odd else 8) and is_equal and is_varied


def _is_too_exact(own: GridLine, others: Sequence[GridLine]) -> bool:
    """Whether a row or column has more decimals than a person would give, as a mean has."""
    exact = [number % 0.25 and round(number, 1) != number for number in _numbers_of(own)]
    is_usual = 3 * sum(exact) >= len(exact) > 0
    return is_usual and not any(number % 0.25 for number in _numbers_of(*others))


def _could_sum_up(own: GridLine, others: Sequence[GridLine]) -> bool:
    """Like `_is_computed`, but it allows for rounding, since the name already says "Total"."""
    pairs = _beside(own, others)
    return any(all(abs(f(n) - value) <= 0.5 for value, n in pairs) for f in _TOTALS + _EXTREMES)
