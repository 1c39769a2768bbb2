"""The layout of a long table whose columns are known only by their place and their values."""

import re

from tastesim.importing.layout.columns import Column, looks_like
from tastesim.importing.layout.sample import LeftOut, Sample
from tastesim.importing.layout.value_checks import AS_EVENTS
from tastesim.importing.read_options import NAME, give

_PRODUCT_CODE = re.compile(r"(?=.*\d)([A-Z][A-Z\d_-]{3,}|[Pp][-_]?\d+)")


def if_grid(sample: Sample) -> str:
    """The hint for a grid, if the table could be one."""
    free = [column for column in sample.free() if not column.is_fact]
    numeric = [c for c in free[1:] if c.is_numeric and max(c.numbers) <= 100]
    is_long = any(c.role == "rating" and not c.rank for c in free) or sample.options.user
    is_mixed = len(numeric) < 2 or 2 * len(numeric) <= len(free)
    if is_long or is_mixed or (free[0].texts and free[0].repeats):
        return ""
    return give("(or columns) if it is a grid", users_in="rows")


def by_place(sample: Sample, pairs: bool) -> tuple[dict[str, Column], list[Column]]:
    """The column of each role, and the columns that may hold the times."""
    options, given, ordered = sample.options, sample.given, sample.table.ordered
    is_events = sample.is_log
    value = "amount" if is_events else "rating"
    names = [role for role in ("user", "item") if role not in given]
    if options.user:
        names.remove("user")
    free = sample.free()
    if ordered:
        free = [c for c in sample.columns if c not in sample.reasons and c not in given.values()]
    elif len(free) < len(names) + 1 and options.wants_ratings and not is_events and not pairs:
        free = [c for c in sample.columns if c in free or (not c.filled and c.index == 2)]
    dated = [
        column
        for place, column in enumerate(free)
        if (column.spells_dates and len(free) > len(names) + (not is_events))
        or (place >= len(names) and (column.spells_dates or column.holds_numeric_times))
        or (column.holds_clocks and free[place - 1].spells_dates)
    ]
    if ordered and given.keys() <= {"kind"} and len(free) == len(names) + 2:
        dated = free[-1:]
    free = [column for column in free if column not in dated]
    if is_events and not ordered:  # drop any extra column that has the same value in every row
        free = [c for at, c in enumerate(free) if at <= len(names) or c.distinct > 1]
    if names and len(free) == len(names) + (value not in given) + 1 and _is_numbered(free):
        sample.reasons[free.pop(0)] = LeftOut.ROW_NUMBERS
    found = dict(given)
    is_bare = len(free) == len(names)
    is_bare |= is_events and not any(column.numbers for column in free[len(names) :])
    if value not in given and not pairs and not (is_bare and (options.likes or is_events)):
        found[value] = _value_by_place(sample, free, len(names), value)
        free.remove(found[value])
    if len(free) < len(names) or (len(free) > len(names) > 0 and not pairs):
        raise _no_header(sample, names)
    is_second = len(free) == 3 and free[1].is_numeric and free[1].is_small and free[2].texts
    if pairs and is_second and not ordered:  # user, rating, item
        del free[1]
    found |= zip(names, free, strict=False)
    if len(names) == 2:
        if not ordered:
            _check_order(sample, found["user"], found["item"])
        sample.notes.append(
            f"No header names the columns: users are taken from {found['user'].shown} and items "
            f"from {found['item'].shown}."
        )
    return found, dated


def _check_order(sample: Sample, user: Column, item: Column) -> None:
    """By custom the user comes first, but Amazon's data sets start with the product."""
    first, second = looks_like(user.filled), looks_like(item.filled)
    is_coded = not first and bool(user.filled) and all(map(_PRODUCT_CODE.fullmatch, user.filled))
    if (first != second and (first == "item" or second == "user")) or (is_coded and not second):
        raise sample.unclear(
            f"there is no header, and {user.shown} may hold the items.",
            give("if it does", user_col=item.ref, item_col=user.ref),
            give("if it holds the users", user_col=user.ref, item_col=item.ref),
        )


def _is_numbered(columns: list[Column]) -> bool:
    """Whether the first column counts rows. A few users named 1, 2, 3 would look the same."""
    first, second = columns[:2]
    return first.counts_rows and len(first.numbers) >= (2 if second.texts else 10)


def _value_by_place(sample: Sample, free: list[Column], names: int, value: str) -> Column:
    """The column of ratings or of amounts."""
    if len(free) == names:
        raise sample.unclear(
            "there are too few columns for a user, an item and a rating.",
            give("if each row is a like", likes=True),
            AS_EVENTS,
            give(baskets=True) if free and set(free[0].filled) & set(free[-1].filled) else "",
            "" if sample.options.user else give("if the ratings are one person's", user=NAME),
        )
    numeric = [column for column in free if column.is_numeric]
    if len(free) != names + 1:
        if len(numeric) == 1 and len(free) > names:
            return numeric[0]
        raise _no_header(sample, ["user", "item", value])
    last = free[-1]
    if sample.table.ordered and (last.is_numeric or not numeric or not last.texts):
        return last
    if len(numeric) == 1 and (numeric[0] is last or numeric[0].is_small):
        return numeric[0]
    if last.is_numeric:
        rivals = [column for column in numeric[:-1] if column.is_small]
        has_fractions = any(number % 1 for column in rivals for number in column.numbers)
        is_middle = any(column is not free[0] for column in rivals)
        is_rating = last.is_small or (max(map(abs, last.numbers)) <= 100 and not is_middle)
        if (is_rating or value == "amount" or sample.options.likes) and not has_fractions:
            return last
    elif not numeric or not last.texts:
        return last  # reading its cells will give the better error
    raise sample.unclear(
        f"there is no header, and it is not clear which column is the {value}.",
        give("its number", **{f"{value}_col": None}),
        AS_EVENTS + " if the last one holds amounts" if value == "rating" else "",
    )


def _no_header(sample: Sample, roles: list[str]) -> Exception:
    wanted = {f"{role}_col": None for role in roles if role not in sample.given}
    problem = f"no header says what its {len(sample.columns):,} column(s) hold."
    return sample.unclear(problem, give("by number", **wanted), if_grid(sample))
