"""The layout of a table with one rating in each row."""

from tastesim.importing.headers import PLAIN, WEAK, is_a, key
from tastesim.importing.layout.columns import Column
from tastesim.importing.layout.layouts import LongLayout
from tastesim.importing.layout.roles import (
    UNCLEAR_DATES,
    check_for_marker,
    find_times,
    with_last_name,
)
from tastesim.importing.layout.sample import Sample
from tastesim.text import quoted

_GRID = "If it is a grid, give --users-in rows or --users-in columns."


def find_long(sample: Sample, pairs: bool = False) -> LongLayout:
    """With `pairs`, only users and items are wanted."""
    if not sample.table.keyed:
        sample.options.refuse("a table with one rating in each row", "users_in")
    layout = _by_header(sample, pairs) if _has_known_header(sample) else _by_place(sample, pairs)
    if layout.rating:
        check_for_marker(sample, [layout.rating])
    _check_unclear_dates(sample, layout)
    _note_namesakes(sample, layout)
    return layout


def _has_known_header(sample: Sample) -> bool:
    if sample.header is None:
        return False
    return not sample.table.ordered or any(column.role for column in sample.columns[:3])


def best(sample: Sample, role: str) -> Column | None:
    """The column that an option, or else its header, gives this role."""
    if role in sample.given:
        return sample.given[role]
    named = [column for column in sample.free() if column.role == role]
    if role == "rating":  # a "note" or a "value" may be text
        named = [c for c in named if not c.rank or c.is_numeric or not c.texts] or named
    else:
        named = [column for column in named if column.filled] or named
    named.sort(key=lambda column: column.rank)
    tied = [column for column in named if column.rank == named[0].rank]
    if role == "rating" and named and named[0].rank == WEAK:  # food_rating, service_rating
        tied = list(dict.fromkeys([*tied, *filter(_may_be_rating, sample.free())]))
    exact = [column for column in tied if key(column.header) in (role, f"{role}id")]
    if len(tied) > 1 and len(exact) != 1:
        what = "rating" if role == "count" else role
        raise sample.unclear(
            f"{tied[0].shown} and {tied[1].shown} could both be the {what}. Give --{what}-col."
        )
    return next(iter(exact or tied), None)


def _may_be_rating(column: Column) -> bool:
    is_other = column.is_fact or is_a("margin", column.header)
    return "rating" in key(column.header) and not is_other and column.is_numeric


def _by_header(sample: Sample, pairs: bool) -> LongLayout:
    user, item = best(sample, "user"), best(sample, "item")
    rating = None if pairs else best(sample, "rating")
    if item is None:
        names = [column for column in sample.free() if is_a("person_name", column.header)]
        if len(names) == 1 and (sample.options.user or user is not names[0]):
            item, user = names[0], None if user is names[0] else user
    if user and sample.options.user:
        raise sample.unclear(
            f"{user.shown} already says who rated. Leave out --user, or give "
            f"--ignore-col {user.index + 1}."
        )
    rest = [
        column
        for column in sample.free()
        if column not in (user, item, rating)
        and (column.role in (None, "rating") or (column.rank == PLAIN and column.is_numeric))
        and not (column.is_fact or column.is_row_number or is_a("margin", column.header))
    ]
    if item is None:
        item = _guess(sample, "item", rest, user, rating)
    if user is None and not sample.options.user:
        user = _guess(sample, "user", rest, item, rating)
    if rating is None and not pairs:
        rating = _other_rating(sample, rest)
    parts = with_last_name(sample, user) if user else ()
    return LongLayout(parts, item, rating, None if pairs else find_times(sample))


def _guess(
    sample: Sample, role: str, rest: list[Column], other: Column | None, rating: Column | None
) -> Column:
    """The one column that is left for a role that no header names. It leaves `rest`."""
    left = [column for column in rest if column.role is None and (rating or not column.is_numeric)]
    if len(left) > 1 and "rating" in sample.given:  # the other small numbers are ratings too
        left = [column for column in left if column.texts or not column.is_small]
    if len(left) == 1:
        is_id = key(left[0].header).endswith("id") or sample.table.ordered
        is_clear = other.rank < WEAK or other.repeats if other else bool(sample.options.user)
        if "user" in sample.given or (is_id and (other or sample.options.user)):
            is_clear = True
        elif role == "user" or (left[0].is_numeric and other and not other.repeats):
            is_clear = False
        if is_clear:
            sample.notes.append(f"The {role} is taken from {left[0].shown}, the only one left.")
            rest.remove(left[0])
            return left[0]
    if role == "user":
        raise sample.unclear(
            "no column says who rated. Give --user NAME if the ratings are one person's, "
            f"or --user-col. For titles and tags, give it as --catalog. {_GRID}"
        )
    if other is None and not sample.options.user:
        raise sample.unclear(
            f"no header names a user or an item. Give --user-col and --item-col. {_GRID}"
        )
    raise sample.unclear(
        "no column says what was rated. Give --item-col, or --user NAME if the ratings are one "
        f"person's. {_GRID}"
    )


def _other_rating(sample: Sample, rest: list[Column]) -> Column | None:
    count = best(sample, "count")
    if sample.options.likes:
        answers = [column for column in rest if column.marks or set(column.numbers) == {0, 1}]
        if answers and not count:
            raise sample.unclear(
                f"{answers[0].shown} may say which pairs are likes. Give --rating-col "
                f"{answers[0].index + 1} if it does, or --ignore-col {answers[0].index + 1}."
            )
        return count
    numeric = [column for column in rest if column.is_numeric]
    rated = [column for column in numeric if _may_be_rating(column)]
    if len(rated) == 1 or (len(numeric) == 1 and numeric[0].is_small and not count):
        column = (rated or numeric)[0]
        sample.notes.append(f"The rating is taken from {column.shown}, the only one that fits.")
        return column
    if count:
        raise sample.unclear(
            f"{count.shown} holds counts or likes, not ratings. Give --likes, or --rating-col "
            f"{count.index + 1} to take it as it is."
        )
    raise sample.unclear(
        "no one column is the rating. Give --rating-col, or --likes to count each row as a like."
        + (f" {_GRID}" if numeric else "")
    )


def _by_place(sample: Sample, pairs: bool) -> LongLayout:
    options, given = sample.options, sample.given
    free = sample.free()
    names = [role for role in ("user", "item") if role not in given]
    if options.user:
        names.remove("user")
    if sample.table.ordered:
        free = [column for column in sample.columns if column not in sample.reasons]
        free = [column for column in free if column not in given.values()]
    elif len(free) < len(names) + 1 and not options.likes and not pairs:
        free = [c for c in sample.columns if c in free or (not c.filled and c.index == 2)]
    dated = [
        column
        for place, column in enumerate(free)
        if (column.spells_dates and len(free) > len(names) + 1)
        or (place >= len(names) and (column.spells_dates or column.holds_unix_times))
    ]
    if sample.table.ordered and not given and len(free) == len(names) + 2:
        dated = free[-1:]
    free = [column for column in free if column not in dated]
    wanted = len(names) + ("rating" not in given)
    if names and len(free) == wanted + 1 and _starts_with_row_numbers(free):
        sample.reasons[free.pop(0)] = "row numbers"
    rating = given.get("rating")
    if rating is None and not pairs and not (options.likes and len(free) == len(names)):
        rating = _rating_by_place(sample, free, len(names))
        free.remove(rating)
    if len(free) < len(names) or (len(free) > len(names) > 0 and not pairs):
        raise _no_header(sample, names)
    if pairs and len(free) > len(names) and _has_rating_second(sample, free):
        del free[1]
    found = given | dict(zip(names, free, strict=False))
    if "user" in names and "item" in names:
        sample.notes.append(
            f"No header names the columns: users are taken from {found['user'].shown} and items "
            f"from {found['item'].shown}."
        )
    user = (found["user"],) if "user" in found else ()
    times = None if pairs else find_times(sample, dated)
    return LongLayout(user, found["item"], rating, times)


def _has_rating_second(sample: Sample, columns: list[Column]) -> bool:
    if len(columns) != 3 or sample.table.ordered:
        return False
    return columns[1].is_numeric and columns[1].is_small and bool(columns[2].texts)


def _starts_with_row_numbers(columns: list[Column]) -> bool:
    """Among numbers only, a few users named 1, 2, 3 would look the same."""
    first, second = columns[:2]
    return first.counts_rows and len(first.numbers) >= (2 if second.texts else 10)


def _rating_by_place(sample: Sample, free: list[Column], names: int) -> Column:
    if len(free) == names:
        raise sample.unclear(
            "there are too few columns for a user, an item and a rating. Give --likes if each row "
            "is a like, or --user NAME if the ratings are one person's."
        )
    numeric = [column for column in free if column.is_numeric]
    if len(free) != names + 1:
        if len(numeric) == 1 and len(free) > names:
            return numeric[0]
        raise _no_header(sample, ["user", "item", "rating"])
    last = free[-1]
    if sample.table.ordered and (last.is_numeric or not numeric or not last.texts):
        return last
    if len(numeric) == 1 and (numeric[0] is last or numeric[0].is_small):
        return numeric[0]
    if last.is_numeric:
        rivals = [column for column in numeric[:-1] if column.is_small]
        has_fractions = any(number % 1 for column in rivals for number in column.numbers)
        is_middle = any(column is not free[0] for column in rivals)
        fits = max(map(abs, last.numbers)) <= 100 and not is_middle
        if (last.is_small or fits or sample.options.likes) and not has_fractions:
            return last
    elif not numeric or not last.texts:
        return last  # its cells will say what is wrong with them
    raise sample.unclear(
        "there is no header, and it is not clear which column is the rating. Give --rating-col "
        "its number, or --likes if the last one holds counts."
    )


def _no_header(sample: Sample, roles: list[str]) -> Exception:
    flags = ", ".join(f"--{role}-col" for role in roles if role not in sample.given)
    return sample.unclear(
        f"no header says what its {len(sample.columns):,} column(s) hold. Give {flags} by number. "
        f"{_GRID}"
    )


def _note_namesakes(sample: Sample, layout: LongLayout) -> None:
    """Only a note, since the year may be that of the rating."""
    apart = sample.telling_apart()
    if apart in (None, layout.item) or not (apart and layout.user and layout.item.rank):
        return
    marks: dict[str, str] = {}
    for item, mark in zip(layout.item.cells, map(str.strip, apart.cells), strict=True):
        if mark and marks.setdefault(item, mark) != mark:
            sample.notes.append(
                f"{quoted(item)} is one item, though {apart.shown} differs between its rows. "
                "If they are different works, give each its own name."
            )
            return


def _check_unclear_dates(sample: Sample, layout: LongLayout) -> None:
    """Without times the last of a repeated pair stands, which may not be the newest."""
    unclear = [column for column, why in sample.reasons.items() if why == UNCLEAR_DATES]
    if layout.times or not unclear:
        return
    pairs = list(zip(*(column.cells for column in (*layout.user, layout.item)), strict=True))
    if len(set(pairs)) < len(pairs):
        raise sample.unclear(
            f"a pair is rated twice, and in {unclear[0].shown} day and month cannot be told "
            f"apart. Write dates as 2024-03-09, or give --ignore-col {unclear[0].index + 1} to "
            "let the last row stand."
        )
