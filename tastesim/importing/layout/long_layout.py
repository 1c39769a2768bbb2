"""The layout of a table with one rating or event in each row."""

from collections import Counter, defaultdict
from dataclasses import replace

from tastesim.importing.headers import PLAIN, WEAK, is_a, key
from tastesim.importing.layout.columns import Column
from tastesim.importing.layout.event_columns import find_amounts, find_kinds, find_titles, is_amount
from tastesim.importing.layout.headerless import by_place, if_grid
from tastesim.importing.layout.layouts import LeftOut, LongLayout
from tastesim.importing.layout.roles import find_times, with_last_name
from tastesim.importing.layout.sample import Sample
from tastesim.importing.layout.value_checks import AS_EVENTS, check_for_words, check_ratings
from tastesim.importing.read_options import NAME, give
from tastesim.text import quoted

_IF_ONE_PERSON = give("if the rows are all one person's", user=NAME)


def find_long(sample: Sample, pairs: bool = False) -> LongLayout:
    """With `pairs`, only users and items are wanted."""
    unfit = ["keep_cols"] if sample.table.keyed else ["keep_cols", "users_in"]
    sample.options.refuse("a table with one rating in each row", *unfit)
    if not pairs and (kind := find_kinds(sample)):
        sample.given["kind"] = kind
    if "amount" in sample.given and not (sample.options.kind or "kind" in sample.given):
        raise sample.unclear("an amount belongs to an event, and no column holds kinds.", AS_EVENTS)
    is_headed = sample.header is not None and (
        not sample.table.ordered or any(column.role for column in sample.columns[:3])
    )
    layout = _by_header(sample, pairs) if is_headed else by_place(sample, pairs)
    layout = replace(layout, kind=sample.given.get("kind"))
    if (rating := layout.rating) and not layout.kind:
        if not rating.numbers and rating.texts and is_headed and sample.options.wants_ratings:
            check_for_words(sample, [rating])
        by_user = defaultdict[tuple[object, ...], list[float]](list)
        for number, *user in zip(rating.values, *(c.cells for c in layout.user), strict=True):
            by_user[tuple(user)] += [] if number is None else [number]
        check_ratings(sample, [rating], by_user.values(), is_grid=False)
    _check_unclear_dates(sample, layout)
    _note_namesakes(sample, layout)
    return layout


def _best(sample: Sample, role: str) -> Column | None:
    """The column that an option, or else its header, gives this role."""
    if role in sample.given:
        return sample.given[role]
    named = [column for column in sample.free() if column.role == role]
    if role == "rating":  # a "note" or a "value" may be text
        named = [c for c in named if not c.rank or c.is_numeric or not c.texts] or named
    else:
        named = [column for column in named if column.filled] or named
    if role == "user":  # a shop's "Name" is the order's number
        named = [c for c in named if c.rank != WEAK or c.is_worded] or named
    elif role == "item":  # and only some of its products have a code
        named = [c for c in named if len(c.filled) >= 0.9 * len(c.cells)] or named
    named.sort(key=lambda column: column.rank)
    tied = [column for column in named if column.rank == named[0].rank]
    if role == "user" and named and named[0].rank:  # the cashier's name, and the buyer's address
        tied += [c for c in named if c not in tied and c.rank > WEAK and not c.follows(named[0])]
    if role == "rating" and named and named[0].rank == WEAK:  # food_rating, service_rating
        tied = list(dict.fromkeys([*tied, *filter(_may_be_rating, sample.free())]))
    exact = [column for column in tied if key(column.header) in (role, f"{role}id")]
    if role == "item" and sample.options.user and not exact:  # the artist tells titles apart
        exact = [column for column in tied if not is_a("apart", column.header)]
    if len(tied) > 1 and len(exact) != 1:
        what = role if role != "count" else "rating" if sample.options.likes else "amount"
        problem = f"{tied[0].shown} and {tied[1].shown} could both be the {what}."
        raise sample.unclear(problem, give(**{f"{what}_col": None}))
    return next(iter(exact or tied), None)


def _may_be_rating(column: Column) -> bool:
    is_other = column.is_fact or is_a("margin", column.header)
    return "rating" in key(column.header) and not is_other and column.is_numeric


def _by_header(sample: Sample, pairs: bool) -> LongLayout:
    options = sample.options
    is_events = bool(options.kind) or "kind" in sample.given
    user, item = _best(sample, "user"), _best(sample, "item")
    rating = None if pairs or options.kind else _best(sample, "rating")
    if item is None:
        names = [column for column in sample.free() if is_a("person_name", column.header)]
        if len(names) == 1 and (options.user or user is not names[0]) and names[0].is_worded:
            item, user = names[0], None if user is names[0] else user
    if user and options.user:
        if not (item and user.rank == WEAK and _may_be_makers(with_last_name(sample, user), item)):
            fixes = "leave out the user's name", give(ignore_cols=user.ref)
            raise sample.unclear(f"{user.shown} already says who rated.", *fixes)
        user = None
    rest = [
        column
        for column in sample.free()
        if column not in (user, item, rating)
        and (
            column.role in (None, "rating", "kind") or (column.rank == PLAIN and column.is_numeric)
        )
        and not (column.is_fact or column.is_row_number or is_a("margin", column.header))
        and not (column.spells_dates or is_amount(column))
    ]
    if item is None:
        item = _guess(sample, "item", rest, user, bool(rating))
    if user is None and not options.user:
        user = _guess(sample, "user", rest, item, bool(rating))
    parts = with_last_name(sample, user) if user else ()
    is_guessed = "user" not in sample.given and not sample.table.ordered
    if user and user.rank == WEAK and is_guessed and _may_be_makers(parts, item):
        problem = f"{user.shown} may name who made each item, not who rated it."
        raise sample.unclear(problem, _IF_ONE_PERSON, give("if they rated", user_col=user.ref))
    if pairs:
        return LongLayout(parts, item, None, None)
    amount = None
    if is_events or rating is None:
        amount = sample.given.get("amount") or _best(sample, "count") or find_amounts(sample, item)
    if not is_events:
        rating, amount = rating or _other_rating(sample, rest, amount), None
    elif not (rating and rating.is_numeric) or rating is amount:
        rating = None
    title = find_titles(sample, item)
    return LongLayout(parts, item, rating, find_times(sample), amount=amount, title=title)


def _may_be_makers(parts: tuple[Column, ...], item: Column) -> bool:
    """A bare "Name" may be the artist's. Raters come back, and they share items."""
    names = list(zip(*(column.cells for column in parts), strict=True))
    raters = Counter(title for title, _ in set(zip(item.cells, names, strict=True)))
    shared = sum(count > 1 for count in raters.values()) / max(len(raters), 1)
    is_once_each = len(set(names)) == len(names) and 2 * len(raters) > len(names)
    has_bands = any(name[-1] and name[0] in ("", "The") for name in names)
    is_enough = len(set(names)) > 1 if len(parts) > 1 else len(set(names)) > 2 and len(names) >= 8
    return is_enough and (shared < 0.05 or is_once_each or (has_bands and shared < 0.3))


def _guess(
    sample: Sample, role: str, rest: list[Column], other: Column | None, is_rated: bool
) -> Column:
    """The one column that is left for a role that no header names. It leaves `rest`."""
    options = sample.options
    left = [
        c for c in rest if c.role in (None, "kind") and (is_rated or not c.is_numeric or c.is_id)
    ]
    if len(left) > 1 and "rating" in sample.given:  # the other small numbers are ratings too
        left = [column for column in left if column.texts or not column.is_small]
    if len(left) == 1:
        is_id = left[0].is_id or sample.table.ordered
        is_clear = other.rank < WEAK or other.repeats if other else bool(options.user)
        if "user" in sample.given or (is_id and (other or options.user)):
            is_clear = role == "item" or left[0].repeats or sample.table.ordered
        elif role == "user" and other and key(left[0].header).endswith("name"):
            is_clear = left[0].repeats and not left[0].follows(other)
        elif role == "user" or (left[0].is_numeric and other and not other.repeats):
            is_clear = False
        if is_clear:
            sample.notes.append(f"The {role} is taken from {left[0].shown}, the only one left.")
            rest.remove(left[0])
            return left[0]
    if role == "user":
        catalogue = "" if is_rated else give("if it holds titles and tags", catalog=None)
        ways = _IF_ONE_PERSON, give(user_col=None), catalogue, if_grid(sample)
        raise sample.unclear("no column says who rated.", *ways)
    if other is None and not options.user:
        fixes: tuple[str, str] = give(user_col=None, item_col=None), _IF_ONE_PERSON
        raise sample.unclear("no header names a user or an item.", *fixes, if_grid(sample))
    fixes = give(item_col=None), _IF_ONE_PERSON if other and other.rank == WEAK else ""
    raise sample.unclear("no column says what was rated.", *fixes, if_grid(sample))


def _other_rating(sample: Sample, rest: list[Column], count: Column | None) -> Column | None:
    if sample.options.likes:
        answers = [column for column in rest if column.marks or set(column.numbers) == {0, 1}]
        if answers and not count:
            raise sample.unclear(
                f"{answers[0].shown} may say which pairs are likes.",
                give("if it does", rating_col=answers[0].ref),
                give("if not", ignore_cols=answers[0].ref),
            )
        return count
    numeric = [column for column in rest if column.is_numeric]
    rated = [column for column in numeric if _may_be_rating(column)]
    if len(rated) == 1 or (len(numeric) == 1 and numeric[0].is_small and not count):
        column = (rated or numeric)[0]
        sample.notes.append(f"The rating is taken from {column.shown}, the only one that fits.")
        return column
    as_likes = give("to count each row as a like", likes=True)
    if count:
        raise sample.unclear(
            f"{count.shown} holds amounts or likes, not ratings.", AS_EVENTS, as_likes
        )
    events = give(kind="purchase", amount_col=None) + " to read amounts" if numeric else AS_EVENTS
    fixes = give(rating_col=None), events, as_likes, if_grid(sample)
    raise sample.unclear("no one column is the rating.", *fixes)


def _note_namesakes(sample: Sample, layout: LongLayout) -> None:
    """Only a note, since the year may be that of the rating."""
    apart = next((c for c in sample.telling_apart() if is_a("apart", c.header)), layout.item)
    if apart is layout.item or not (layout.user and layout.item.rank):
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
    unclear = [column for column, why in sample.reasons.items() if why is LeftOut.UNCLEAR_DATES]
    pairs = list(zip(*(column.cells for column in (*layout.user, layout.item)), strict=True))
    if unclear and not layout.times and len(set(pairs)) < len(pairs):
        raise sample.unclear(
            f"a pair comes twice, and in {unclear[0].shown} day and month cannot be told apart.",
            "write dates as 2024-03-09",
            give("to do without times", ignore_cols=unclear[0].ref),
        )
