"""Rows and columns of a grid that sum up the others, known by their values."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from statistics import median

from tastesim.importing.headers import is_fact, is_margin
from tastesim.importing.layout.columns import Column
from tastesim.importing.layout.sample import Sample
from tastesim.importing.layout.value_checks import fits
from tastesim.importing.read_options import HIGH, LOW, give
from tastesim.text import quoted

GridLine = Sequence[float | None]
"""One row or column of the grid, with None for each cell that holds no number."""

_TOTALS: list[Callable[[list[float]], float]] = [lambda n: sum(n) / len(n), sum, len]
_EXTREMES: list[Callable[[list[float]], float]] = [median, min, max, lambda n: max(n) - min(n)]


def numbers_of(*lines: Iterable[float | None]) -> list[float]:
    return [value for value in chain(*lines) if value is not None]


def find_data_rows(
    sample: Sample, label: Sequence[Column], columns: list[Column]
) -> tuple[list[int], dict[int, bool]]:
    """The sample's rows of ratings, and for each line whose name misleads, whether it sums up."""
    rows = dict(enumerate(zip(*(column.values for column in columns), strict=True)))
    cells = zip(*(column.cells for column in (*label, *sample.columns[:5])), strict=True)
    names = [next(filter(None, map(str.strip, each)), "") for each in cells]
    data: list[int] = []
    margins: list[int] = []
    for at in (at for at in rows if numbers_of(rows[at]) and not is_fact(names[at])):
        (margins if is_margin(names[at], bool(margins)) else data).append(at)
    is_summary = {}
    raters = [rows[at] for at in data[: max(len(data) - 4, (2 * len(data) + 2) // 3)]]
    while len(data) > 2 and label and sample.options.wants_ratings and not sample.options.scale:
        last, others = data[-1], [rows[at] for at in data[:-1]]
        own, rest = numbers_of(rows[last]), set(numbers_of(*others))
        if not is_too_exact(rows[last], raters) and not is_computed(rows[last], others):
            if not _is_unlike(own, rest):
                break
            if not sample.options.skip_bad:
                raise sample.unclear(
                    f"the last row, {quoted(names[last])}, is unlike the others.",
                    give("to leave it out", skip_bad=True),
                    give("if they are ratings", scale=(LOW, HIGH)),
                )
        is_summary[sample.lines[data.pop()]] = True
    rest = set(numbers_of(*(rows[at] for at in data)))
    for at in margins[:10]:  # the song "Mean"
        above = [rows[each] for each in data if each < at]
        is_like = len(above) < len(data) and fits(numbers_of(rows[at]), rest)
        if is_like and above and not could_sum_up(rows[at], above):
            is_summary[sample.lines[at]] = False
    return data, is_summary


def _is_unlike(own: list[float], rest: set[float]) -> bool:
    """Mostly far above the other rows, or off their steps: mostly, or past their scale's top."""
    high = [number for number in own if number > 10 and number not in (99, 999)]
    if len(high) > max(1, len(own) / 2) and max(rest) <= 10:
        return True
    odd = [] if any(number % 0.25 for number in rest) else [n for n in own if n % 0.25]
    return len(odd) > max(1, len(own) / 2) or any(not fits([math.ceil(n)], rest) for n in odd)


def _beside(own: GridLine, others: Sequence[GridLine]) -> list[tuple[float, list[float]]]:
    """The first numbers of a row or column, each with those that it might sum up."""
    pairs = ((value, numbers_of(each[at] for each in others)) for at, value in enumerate(own[:20]))
    return [(value, numbers) for value, numbers in pairs if value is not None and numbers]


def is_computed(own: GridLine, others: Sequence[GridLine]) -> bool:
    """Whether a row or column is the mean, sum or count of the others, whatever its name."""
    pairs = _beside(own, others)
    values, seen = [value for value, _ in pairs], {n for _, numbers in pairs for n in numbers}
    # A rater could match by chance in a few cells, but hardly with a number that nobody else gives.
    is_odd = any(value % 0.5 or value > 2 * max(seen) for value in values)
    is_equal = any(all(abs(total(n) - value) < 0.051 for value, n in pairs) for total in _TOTALS)
    is_varied = len(set(values)) > 1 and not seen.issuperset(values)
    return len(pairs) >= (3 if is_odd else 8) and is_equal and is_varied


def is_too_exact(own: GridLine, others: Sequence[GridLine]) -> bool:
    """Means and norms have decimals that no rater gives."""
    exact = [number % 0.25 and round(number, 1) != number for number in numbers_of(own)]
    is_usual = 3 * sum(exact) >= len(exact) > 0
    return is_usual and not any(number % 0.25 for number in numbers_of(*others))


def could_sum_up(own: GridLine, others: Sequence[GridLine]) -> bool:
    """Allows for rounding, since the name already says that it is a summary."""
    pairs = _beside(own, others)
    return any(all(abs(f(n) - value) <= 0.5 for value, n in pairs) for f in _TOTALS + _EXTREMES)
