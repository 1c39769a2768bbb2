"""Whether numbers are ratings at all. They may be ticks, amounts, ranks or a code for "unrated"."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from statistics import median_low

from tastesim.importing.layout.columns import Column
from tastesim.importing.layout.sample import Sample
from tastesim.importing.read_options import HIGH, LOW, give
from tastesim.messages import Placeholder
from tastesim.text import quoted

_MARKERS = (99.0, 999.0, -99.0, -999.0, -1.0, 0.0)
_RANKS = re.compile(r"(?i)\brank(ed|ing|s)?\b")
_ONE_IS_BEST = re.compile(
    r"(?i)\b1(st)? ?(=|-|:|is|being|for|as) ?(your |the |my )?(best|most|favou?rite|highest|top)\b"
)
AS_EVENTS = give("(or play, view, watch) to read events", kind="purchase")


def fits(numbers: Collection[float], others: Collection[float]) -> bool:
    """Whether some numbers are on the scale of the others, and have no finer decimals."""
    if not numbers or not others:
        return False
    top = next((top for top in (5, 10, 100) if max(others) <= top), max(others))
    is_off_step = any(n % 0.5 for n in numbers) and not any(n % 0.5 for n in others)
    return min(1, *others) <= min(numbers) and max(numbers) <= top and not is_off_step


def check_ratings(
    sample: Sample, columns: Sequence[Column], by_user: Iterable[list[float]], is_grid: bool
) -> None:
    """Stop where the values contradict their being ratings. A declared scale settles it."""
    options = sample.options
    is_plain = sample.is_own or options.words or (sample.table.ordered and sample.header is None)
    if is_plain or options.scale or not options.wants_ratings:
        return
    users = [numbers for numbers in by_user if numbers]
    if counts := Counter(number for numbers in users for number in numbers):
        is_named = not is_grid and columns[0].role == "rating" and not columns[0].rank
        _check_ticks(sample, counts, is_named)
        _check_ranks(sample, columns, users)
        _check_amounts(sample, counts, is_named or is_grid)
    if not options.missing and not sample.table.ordered:
        _check_markers(sample, columns, counts, is_grid)


def _check_ticks(sample: Sample, counts: Counter[float], is_named: bool) -> None:
    # Under the header "rating", 0 and 1 are thumbs down and up, but a column of 1s is doubtful.
    is_doubtful = not is_named or (len(counts) == 1 and counts.total() >= 20)
    if is_doubtful and counts.keys() <= {0, 1} and counts.total() >= 4 and 1 in counts:
        sample.ask(
            f"every number is {'0 or 1' if 0 in counts else '1'}: they look like ticks.",
            give("if each 1 is a like", likes=True),
            give("if they are ratings", scale=(0, 1) if 0 in counts else (LOW, HIGH)),
        )


def _check_ranks(sample: Sample, columns: Sequence[Column], users: list[list[float]]) -> None:
    lists = [sorted(numbers) for numbers in users if len(numbers) > 1]
    ranked = [each for each in lists if each == list(range(1, len(each) + 1))]
    is_usual = bool(ranked) and len(ranked) >= 0.8 * len(lists)
    # Of ratings from 1 to 5, about one list of three in twenty is a ranking by chance.
    is_sure = is_usual and sum(len(each) - 2 for each in ranked) >= 3
    is_said = is_usual and all(_RANKS.search(column.header) for column in columns)
    if is_sure or is_said or all(_ONE_IS_BEST.search(column.header) for column in columns):
        top = int(max(2, *map(max, users)))
        sample.ask(
            "the numbers look like a ranking, not like ratings.",
            give("if 1 is the best", scale=(top, 1)),
            give("if it is the worst", scale=(1, top)),
        )


def _check_amounts(sample: Sample, counts: Counter[float], is_expected: bool) -> None:
    """Amounts have many large values. The loader refuses one or two stray ones by their line."""
    numbers = [number for number in counts.elements() if number > 0 and number not in _MARKERS]
    tail = [number for number in numbers if number > 10]
    large = {number for number in tail if number > 100}
    is_common = len(set(tail)) >= 3 and (20 * len(tail) >= len(numbers) or len(set(tail)) >= 10)
    is_long = is_common and (len(large) >= 3 or max(tail) >= 6 * median_low(numbers))
    if is_long or (not is_expected and 6 * len(large) > len(numbers)):
        sample.ask(
            f"numbers from {min(counts):g} to {max(counts):g} look like amounts, not ratings.",
            AS_EVENTS,
            give("if they are ratings", scale=(LOW, HIGH)),
        )


def _check_markers(
    sample: Sample, columns: Sequence[Column], counts: Counter[float], is_grid: bool
) -> None:
    """Ask about a number such as 99 or -1 that may be a code for "unrated"."""
    for marker in _MARKERS:
        rest = counts.keys() - {marker}
        if marker not in counts or not rest or max(map(abs, rest)) > 10:
            continue
        is_apart = min(rest) > 0 and max(rest) >= 4
        if marker == 0 and is_apart and not sample.options.user:  # most sites write 0 for unrated
            share = counts[0] / counts.total()
            if is_grid:  # with a blank for "unrated", 0 is a rating
                is_full = all(None not in column.values for column in columns)
                is_apart = is_full and (share > 1 / 2 or counts[0] > 2 * counts[min(rest)] + 2)
            else:
                is_apart = share > 1 / 3 and counts[0] > (2 if share > 0.55 else 15)
        if abs(marker) > 10 or is_apart:
            at = min(column.values.index(marker) for column in columns if marker in column.values)
            place = f"{sample.table.unit} {sample.lines[at]}"
            sample.ask(
                f"{marker:g} in {place} stands apart from the other ratings.",
                give("if it means unrated", missing=int(marker)),
                give("if it is a rating", missing="none"),
            )


def check_for_words(sample: Sample, columns: Sequence[Column]) -> None:
    """Stop if the columns hold a few answers in words, whose order only the user knows."""
    answers = list(
        dict.fromkeys(
            cell for c in columns for cell in c.filled if c.types[cell] in ("text", "mark")
        )
    )
    if 1 < len(answers) <= 11 and not sample.options.words:
        error = sample.unclear(
            f"the answers are words: {', '.join(map(quoted, answers))}.",
            give(
                "with each in turn, worst first", words=map(Placeholder, ("WORST", "...", "BEST"))
            ),
        )
        error.answers = tuple(answers)
        raise error
