"""The layout of a table with one basket of purchases on each line."""

from itertools import chain, dropwhile

from tastesim.importing.headers import words_in
from tastesim.importing.layout.layouts import BasketLayout, LeftOut
from tastesim.importing.layout.roles import find_times
from tastesim.importing.layout.sample import Sample


def looks_like_baskets(sample: Sample) -> bool:
    """Rows of differing lengths, with no gaps, that draw their cells from one stock of names."""
    rows = [list(dropwhile("".__eq__, map(str.strip, row[::-1])))[::-1] for row in sample.top]
    cells, lengths = list(chain(*rows)), set(map(len, rows))
    repeats = sum(len(set(row)) < len(row) for row in rows)
    if len(lengths) < 2 or not all(cells) or repeats > len(rows) / 10 or sample.table.header:
        return False
    if all(map(str.isdecimal, cells)):  # items known by number
        return len(lengths) > 3 and len(set(cells)) > 20
    if all(any(map(str.isdigit, row[0])) for row in rows[1:]):  # the basket's number or size
        rows = [row[1:] for row in rows if row[1:]]
    first, later = [row[0] for row in rows], [cell for row in rows for cell in row[1:]]
    is_text = sum(sample.types[cell] == "text" for cell in later) > 0.9 * len(later)
    is_shifted = {row[1] for row in rows if row[1:]} & {cell for row in rows for cell in row[2:]}
    is_shared = 4 * sum(map(set(later).__contains__, first)) >= len(rows)
    return is_text and (is_shared or bool(is_shifted and len(set(first)) < 0.7 * len(first)))


def find_baskets(sample: Sample) -> BasketLayout:
    sample.options.refuse("baskets", "amount_col", "users_in", "keep_cols", "missing")
    free = (
        sample.free() if sample.header else [c for c in sample.columns if c not in sample.reasons]
    )
    user = sample.given.get("user") or next((c for c in free if c.role == "user"), None)
    times = find_times(sample)
    items = [c for c in free if c not in sample.given.values() and c is not user and not c.is_time]
    if len(items) > 1:
        first, second = items[:2]
        # The basket's own number, or its size, may stand before its items.
        is_number = first.is_numeric and not first.texts and second.texts and not second.numbers
        if is_number or first.role == "time" or words_in(first.header)[-1:] in (["id"], ["no"]):
            sample.reasons[items.pop(0)] = LeftOut.UNUSED
    items = [c for c in items if c.role != "time"]
    return BasketLayout(
        (user,) if user else (),
        tuple([sample.given["item"]] if "item" in sample.given else items),
        times,
    )
