"""The layout of a table with one basket of purchases on each line."""

from itertools import chain, dropwhile

from tastesim.importing.headers import words_in
from tastesim.importing.layout.layouts import BasketLayout, LeftOut
from tastesim.importing.layout.roles import find_times
from tastesim.importing.layout.sample import Sample


def looks_like_baskets(sample: Sample) -> bool:
    """Rows of differing lengths, with no gaps, that draw their cells from one stock of names."""
    rows = [list(dropwhile("".__eq__, map(str.strip, reversed(row)))) for row in sample.rows[:200]]
    cells = list(chain.from_iterable(rows))
    lengths = set(map(len, rows))
    if len(lengths) < 2 or max(lengths) < 3 or not all(cells) or sample.table.header is not None:
        return False
    if sum(len(set(row)) < len(row) for row in rows) > len(rows) / 10:
        return False
    types = [sample.types[cell] for cell in cells]
    if all(isinstance(each, float) for each in types):  # items known by number
        return len(lengths) > 3 and len(set(cells)) > 20 and all(map(str.isdecimal, cells))
    first, later = {row[-1] for row in rows}, {cell for row in rows for cell in row[:-1]}
    second = {row[-2] for row in rows if len(row) > 1}
    is_shared = bool(first & later or second & {cell for row in rows for cell in row[:-2]})
    return is_shared and sum(
        each == "text" for row in rows for each in map(sample.types.get, row[:-1])
    ) > 0.9 * (len(cells) - len(rows))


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
