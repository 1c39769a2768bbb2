"""The layout of a long table, which has one rating or event in each row."""

import tomllib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import chain
from operator import itemgetter
from pathlib import Path

from tastesim.importing.headers import MAIL, VAGUE, WORD, is_a, key, words_in
from tastesim.importing.layout.cells import Memo, read_kind
from tastesim.importing.layout.columns import Column
from tastesim.importing.layout.headerless import by_place, if_grid
from tastesim.importing.layout.sample import LeftOut, Sample
from tastesim.importing.layout.times import Times, find_times
from tastesim.importing.layout.value_checks import AS_EVENTS, check_for_words, check_ratings, fits
from tastesim.importing.read_options import NAME, give
from tastesim.messages import Message, hint
from tastesim.text import quoted

_IF_ONE_PERSON = give("if the rows are all one person's", user=NAME)
_TITLE_LENGTH = 200  # characters; longer text describes the item


@dataclass(frozen=True, slots=True)
class SiteExport:
    """sites.toml explains the fields."""

    name: str
    headers: list[str]
    item: str
    rating: str
    times: list[str]
    scale: list[float]
    missing: list[str]
    year: str = ""
    apart: str = ""
    lasting: bool = False
    watched: str = ""


@dataclass(slots=True)
class LongLayout:
    user: tuple[Column, ...]  # the parts of a name; none where an option gives it
    item: Column
    rating: Column | None = None  # None for likes and events
    amount: Column | None = None
    kind: Column | None = None
    value: Column | None = None
    title: Column | None = None
    times: Times | None = None
    site: SiteExport | None = None
    year: Column | None = None  # joins the item's name, as in "Dune (2021)"
    apart: list[Column] = field(default_factory=list)  # tell works with one title apart
    marked_as: str = ""  # the site under which `apart` is stored, for later imports to compare
    spare_times: list[Column] = field(default_factory=list)  # the first that is filled is the time


def find_long(sample: Sample, pairs: bool = False) -> LongLayout:
    """With `pairs`, only users and items are wanted."""
    if not pairs and (site := find_site(sample)):
        return _by_site(sample, site)
    unfit = ["keep_cols"] if sample.table.keyed else ["keep_cols", "users_in"]
    sample.options.refuse("a table with one rating in each row", *unfit)
    if not pairs and (kind := _find_kinds(sample)):
        sample.given["kind"] = kind
    for role, noun in (("amount", "an amount"), ("value", "a value")):
        if role in sample.given and not sample.is_log:
            problem = f"{noun} belongs to an event, and no column holds kinds."
            raise sample.unclear(problem, AS_EVENTS)
    # Beside `amount`, `value` is as in an export. Alone, it may be a rating or an amount.
    named = _headed(sample, "amount", "value")
    if sample.is_log and len(named) == 2 and named[1] in sample.free():
        sample.given.setdefault("value", named[1])
    is_headed = sample.header is not None and (
        not sample.table.ordered or any(column.role for column in sample.columns[:3])
    )
    if is_headed:
        layout = _by_header(sample, pairs)
    else:
        found, dated = by_place(sample, pairs)
        user = (found["user"],) if "user" in found else ()
        layout = LongLayout(user, found["item"], found.get("rating"), found.get("amount"))
        layout.times = None if pairs else find_times(sample, dated)
    layout.kind, layout.value = sample.given.get("kind"), sample.given.get("value")
    if (rating := layout.rating) and not layout.kind:
        if not rating.numbers and rating.texts and is_headed and sample.options.wants_ratings:
            check_for_words(sample, [rating])
        by_user = defaultdict[tuple[object, ...], list[float]](list)
        for number, *name in zip(rating.values, *(c.cells for c in layout.user), strict=True):
            by_user[tuple(name)] += [] if number is None else [number]
        check_ratings(sample, [rating], by_user.values(), is_grid=False)
        _check_for_more_ratings(sample, layout.item, rating)
    _check_unclear_dates(sample, layout)
    if sample.questions:
        if len(layout.user) == 1 and not (pairs or sample.options.skip_bad):
            _check_for_guests(sample, layout.user[0])
        raise sample.refusal()
    _find_namesakes(sample, layout)
    return layout


@cache
def _sites() -> list[SiteExport]:
    text = Path(__file__).with_name("sites.toml").read_text(encoding="utf-8")
    return [SiteExport(**site) for site in tomllib.loads(text)["site"]]


def _headed(sample: Sample, *headers: str) -> list[Column]:
    """The columns that have these headers, in that order, but for those that are left out."""
    columns = {key(c.header): c for c in sample.columns if c.header and c not in sample.reasons}
    return [columns[name] for name in map(key, headers) if name in columns]


def find_site(sample: Sample) -> SiteExport | None:
    """The site that exported the table, unless an option asks for other ratings than its own."""
    headers = {key(column.header) for column in sample.columns}
    site = next((site for site in _sites() if headers >= set(map(key, site.headers))), None)
    if site is None or sample.is_own or not _headed(sample, site.item):
        return None
    return site if sample.given.get("rating") in (None, *_headed(sample, site.rating)) else None


def _by_site(sample: Sample, site: SiteExport) -> LongLayout:
    options, given = sample.options, sample.given
    unfit = "users_in", "keep_cols", "kind_col", "amount_col", "value_col"
    options.refuse(f"a {site.name} export", *unfit)
    rating = next(iter(_headed(sample, site.rating)), None)
    if rating is None and options.wants_ratings:
        fixes = "give the ratings file", give("if it lists what was watched", kind="watch")
        raise sample.unclear(f"this {site.name} export has no ratings.", *fixes, give(likes=True))
    if "user" not in given and options.user is None:
        raise sample.unclear(f"this is one person's {site.name} export.", give(user=NAME))
    (item,) = _headed(sample, site.item)
    user = (given["user"],) if "user" in given else ()
    layout = LongLayout(user, given.get("item", item), None if options.kind else rating, site=site)
    dated = sorted(_headed(sample, *site.times), key=lambda column: not column.filled)
    layout.times = find_times(sample, dated)
    layout.spare_times = [] if "time" in given else _headed(sample, *site.times)
    if layout.item is item:
        layout.apart = _headed(sample, site.apart)
        layout.marked_as = site.name if site.lasting else ""
        layout.year = next(iter(_headed(sample, site.year)), None)
    return layout


def _best(sample: Sample, role: str) -> Column | None:
    """The column that an option, or else its header, gives this role."""
    if role in sample.given:
        return sample.given[role]
    named = [column for column in sample.free() if column.role == role]
    if role == "rating":  # a column headed "note" or "value" may hold text
        named = [c for c in named if not c.rank or c.is_numeric or not c.texts] or named
    else:
        named = [column for column in named if column.filled] or named
    if role == "user":  # in a shop's export, "Name" holds the order's number
        named = [c for c in named if c.rank != VAGUE or c.is_worded] or named
    elif role == "item":  # a shop may have codes for only some of its products
        named = [c for c in named if len(c.filled) >= 0.9 * len(c.cells)] or named
    named.sort(key=lambda column: column.rank)
    tied = [column for column in named if column.rank == named[0].rank]
    # The name may be the cashier's, and the email address the buyer's.
    if role == "user" and named and named[0].rank:
        tied += [c for c in named if c not in tied and c.rank == MAIL and not c.follows(named[0])]
    if role == "rating" and named and named[0].rank == VAGUE:  # food_rating, service_rating
        tied = list(dict.fromkeys([*tied, *filter(_may_be_rating, sample.free())]))
    exact = [column for column in tied if key(column.header) in (role, f"{role}id")]
    if role == "item" and sample.options.user and not exact:  # the artist tells titles apart
        exact = [column for column in tied if not column.is_maker]
    if len(tied) > 1 and len(exact) != 1:
        what = role if role != "count" else "rating" if sample.options.likes else "amount"
        _ask_which(sample, tied, what)
    return next(iter(exact or tied), None)


def _ask_which(sample: Sample, columns: list[Column], role: str) -> None:
    fixes = (give(**{f"{role}_col": column.ref}) for column in columns[:4])
    sample.ask(f"{columns[0].shown} and {columns[1].shown} could both be the {role}.", *fixes)


def _may_be_rating(column: Column) -> bool:
    is_other = column.is_fact or is_a("margin", column.header)
    return "rating" in key(column.header) and not is_other and column.is_numeric


def _by_header(sample: Sample, pairs: bool) -> LongLayout:
    options = sample.options
    user, item = _best(sample, "user"), _best(sample, "item")
    rating = None if pairs or options.kind else _best(sample, "rating")
    if item is None:
        names = [column for column in sample.free() if is_a("person_name", column.header)]
        if len(names) == 1 and (options.user or user is not names[0]) and names[0].is_worded:
            item, user = names[0], None if user is names[0] else user
    if user and options.user:
        # With one person's rows, a bare "Name" holds the artists, or the titles beside the ids.
        is_other = item and user.rank == VAGUE and _may_be_makers(sample.with_last_name(user), item)
        if not (is_other or (item and user is _find_titles(sample, item, ()))):
            fixes = "leave out the user's name", give(ignore_cols=user.ref)
            sample.ask(f"{user.shown} already says who rated.", *fixes)
        user = None
    rest = [
        column
        for column in sample.free()
        if column not in (user, item, rating)
        and (column.role in (None, "rating", "kind") or (column.rank == WORD and column.is_numeric))
        and not (column.is_fact or column.is_row_number or is_a("margin", column.header))
        and not (column.spells_dates or _is_amount(column))
    ]
    item = item or _guess(sample, "item", rest, user, bool(rating))
    if user is None and not options.user:
        user = _guess(sample, "user", rest, item, bool(rating))
    parts = sample.with_last_name(user) if user else ()
    is_guessed = "user" not in sample.given and not sample.table.ordered
    if user and item and user.rank == VAGUE and is_guessed and _may_be_makers(parts, item):
        problem = f"{user.shown} may name who made each item, not who rated it."
        sample.ask(problem, _IF_ONE_PERSON, give("if they rated", user_col=user.ref))
    item = item or sample.columns[0]  # a stand-in while the remaining questions are found
    if pairs:
        return LongLayout(parts, item)
    amount = None
    if sample.is_log or rating is None:
        amount = sample.given.get("amount") or _best(sample, "count")
        amount = amount or _find_amounts(sample, item, asks=not options.wants_ratings)
    if not sample.is_log:
        rating = rating or _other_rating(sample, rest, amount)
        if not (rating or options.likes or (amount and amount.role == "count")):
            _find_amounts(sample, item, asks=True)  # the advice is to read events, so ask this too
        amount = None
    elif not (rating and rating.is_numeric) or rating is amount:
        rating = None
    title = _find_titles(sample, item, parts)
    return LongLayout(parts, item, rating, amount, title=title, times=find_times(sample))


def _may_be_makers(parts: tuple[Column, ...], item: Column) -> bool:
    """Whether the names may be the artists'. Raters would rate several items, and share some."""
    names = list(zip(*(column.cells for column in parts), strict=True))
    raters = Counter(title for title, _ in set(zip(item.cells, names, strict=True)))
    shared = sum(count > 1 for count in raters.values()) / max(len(raters), 1)
    is_once_each = len(set(names)) == len(names) and 2 * len(raters) > len(names)
    has_bands = any(name[-1] and name[0] in ("", "The") for name in names)
    is_enough = len(set(names)) > 1 if len(parts) > 1 else len(set(names)) > 2 and len(names) >= 8
    return is_enough and (shared < 0.05 or is_once_each or (has_bands and shared < 0.3))


def _guess(
    sample: Sample, role: str, rest: list[Column], other: Column | None, is_rated: bool
) -> Column | None:
    """The one column that is left for a role that no header names. It is removed from `rest`."""
    options = sample.options
    left = [
        c for c in rest if c.role in (None, "kind") and (is_rated or not c.is_numeric or c.is_id)
    ]
    if len(left) > 1 and "rating" in sample.given:  # the other small numbers are ratings too
        left = [column for column in left if column.texts or not column.is_small]
    if len(left) == 1:
        is_id = left[0].is_id or sample.table.ordered
        is_clear = other.rank < VAGUE or other.repeats if other else bool(options.user)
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
        catalogue = "" if is_rated or sample.is_log else give("if it lists items", catalog=None)
        ways = _IF_ONE_PERSON, give(user_col=None), catalogue, if_grid(sample)
        sample.ask("no column names the user.", *ways)
    else:
        if_title = _IF_ONE_PERSON if other and other.rank == VAGUE else ""
        if_a_grid = if_grid(sample) if other else ""  # else the question about the user says it
        sample.ask("no column names the item.", give(item_col=None), if_title, if_a_grid)
    return None


def _other_rating(sample: Sample, rest: list[Column], count: Column | None) -> Column | None:
    if sample.options.likes:
        answers = [column for column in rest if column.marks or set(column.numbers) == {0, 1}]
        if answers and not count:
            sample.ask(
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
        sample.ask(f"{count.shown} holds amounts or likes, not ratings.", AS_EVENTS, as_likes)
    else:
        fixes = give(rating_col=None) if numeric else "", AS_EVENTS, as_likes, if_grid(sample)
        sample.ask("no one column is the rating.", *fixes)
    return None


def _find_namesakes(sample: Sample, layout: LongLayout) -> None:
    """Find the columns, such as the year or the artist, that tell works with one title apart."""
    item, free = layout.item, [column for column in sample.free() if column is not layout.item]
    if item.is_id or item.is_maker or not (item.rank or item.is_worded):
        return
    if item.header.endswith(".title"):  # nested JSON, such as {"film": {"title":, "year":}}
        layout.year = next(iter(_headed(sample, item.header.removesuffix("title") + "year")), None)
    makers = [column for column in free if column.is_maker and column.texts]
    years = [c for c in free if is_a("year", c.header) and not _is_year_of(c, layout.times)]
    apart = [column for column in free if column in makers or column in years]
    if sample.is_log and makers and item.is_worded:
        layout.apart, layout.marked_as = makers[:1], "by"
    elif not layout.user or (sample.is_log and layout.times):
        names = [c for c in free if is_a("first_name", c.header) or is_a("last_name", c.header)]
        layout.apart = apart if layout.user else names or apart
    elif apart:  # people spell an author in many ways, and a year may be that of the rating
        marks: dict[str, str] = {}
        for title, mark in zip(item.cells, map(str.strip, apart[0].cells), strict=True):
            if mark and marks.setdefault(title, mark) != mark:
                sample.notes.append(
                    f"{quoted(title)} is one item, though {apart[0].shown} differs between its "
                    "rows. If they are different works, give each its own name."
                )
                break


def _is_year_of(column: Column, times: Times | None) -> bool:
    """Whether a column only repeats the year of each row's time."""
    if times is None:
        return False
    pairs = zip(Memo(times.read).of(times.column.cells), column.values, strict=True)
    return all(
        year - 0.01 < 1970 + at / 31_556_952 < year + 1.01 for at, year in pairs if at and year
    )


def _check_for_more_ratings(sample: Sample, item: Column, rating: Column) -> None:
    """Stop where a row goes on with further pairs of an item and its rating."""
    free, titles = {c.index: c for c in sample.free() if c not in (item, rating)}, set(item.filled)
    more = []
    for column in free.values():
        its_rating = free.get(column.index + rating.index - item.index)
        others = {cell for cell, own in zip(column.cells, item.cells, strict=True) if cell != own}
        is_shared = item.is_worded and 5 * len(others & titles) >= column.distinct > 0
        is_alike = item.header and _stem(column) == _stem(item)
        if its_rating and fits(its_rating.numbers, rating.numbers) and (is_shared or is_alike):
            more += [column, its_rating]
    if more:
        problem = f"{more[0].shown} and {more[1].shown} look like one more pair of item and rating."
        next_pair = give("in a further import", item_col=more[0].ref, rating_col=more[1].ref)
        if "item" in sample.given and item.header[-1:].isdigit():  # the user chose among them
            sample.notes.append(Message(problem[0].upper() + problem[1:], hint(next_pair)))
        else:
            left = give("to import one pair at a time", ignore_cols=[column.ref for column in more])
            sample.ask(problem, left)


def _stem(column: Column) -> str:
    return key(column.header).rstrip("0123456789")


def _check_for_guests(sample: Sample, user: Column) -> None:
    """Rows with no user would be refused next, so the same refusal names their option too."""
    is_nobody = sample.nobody_in(user)
    if any(not cell.strip() or is_nobody(cell) for cell in chain(user.cells, sample.further(user))):
        sample.ask(
            f"some rows have nobody in {user.shown}.", give("to leave them out", skip_bad=True)
        )


def _check_unclear_dates(sample: Sample, layout: LongLayout) -> None:
    """Without times, the last row of a repeated pair would win, and it may not be the newest."""
    unclear = [column for column, why in sample.reasons.items() if why is LeftOut.UNCLEAR_DATES]
    pairs = list(zip(*(column.cells for column in (*layout.user, layout.item)), strict=True))
    if unclear and not layout.times and len(set(pairs)) < len(pairs):
        sample.ask(
            f"a pair comes twice, and in {unclear[0].shown} day and month cannot be told apart.",
            "write dates as 2024-03-09",
            give("to do without times", ignore_cols=unclear[0].ref),
        )


def _find_kinds(sample: Sample) -> Column | None:
    free = sample.free()
    may_be_log = sample.options.wants_ratings or sample.options.prefers_kind_col
    if "kind" in sample.given or not may_be_log:
        return None
    if "rating" in sample.given:  # then a column of kinds counts only if ratings are among them
        logs = (c for c in free if c.role == "kind" and "rating" in map(read_kind, c.texts))
        return next(logs, None)
    rated = [c for c in free if c.role == "rating" and any(c.numbers)]
    rated = [column for column in rated if key(column.header) not in ("value", "eventvalue")]
    has_names = {"user", "item"} <= {column.role for column in free} | sample.given.keys()
    for column in free[0 if sample.header else 2 :]:
        is_named = column.role == "kind"
        has_kinds = column.texts or sample.is_own or not sample.rows
        if is_named and has_names and has_kinds and not rated:
            return column
        if not (is_named or column.role is None) or not column.holds_kinds:
            continue
        if not rated or "rating" in map(read_kind, column.texts):
            return column
        if is_named:  # under another header, it may be a shelf such as "read"
            raise sample.unclear(
                f"{column.shown} holds kinds of event, and {rated[0].shown} holds ratings.",
                give("to read the ratings", ignore_cols=column.ref),
                give("to read the events", kind_col=column.ref),
            )
    return None


def _is_amount(column: Column) -> bool:
    return any(is_a("amount", word) for word in words_in(column.header)) and column.is_numeric


def _find_amounts(sample: Sample, item: Column, asks: bool) -> Column | None:
    """The column of quantities or plays. With `asks`, a doubtful one becomes a question."""
    options = sample.options
    free = [column for column in sample.free() if column is not item]
    # A count of reviews is the same in all of an item's rows.
    item_counts = [c for c in free if "count" in key(c.header) and item.repeats and c.follows(item)]
    found = [column for column in free if _is_amount(column) and column not in item_counts]
    if asks and len(found) > 1:
        _ask_which(sample, found, "rating" if options.likes else "amount")
    found = found or [c for c in free if key(c.header) in ("amount", "value") and c.is_numeric]
    others = [c for c in free if not (c.role or c.is_fact or c.is_id or c.holds_numeric_times)]
    if asks and not (found or options.likes) and len(others) == 1 and others[0].is_numeric:
        fixes = give("if it does", amount_col=others[0].ref), give(ignore_cols=others[0].ref)
        sample.ask(f"{others[0].shown} may hold the amounts of events.", *fixes)
    return next(iter(found), None)


def _find_titles(sample: Sample, item: Column, user: Sequence[Column]) -> Column | None:
    """A column of short text that goes one to one with the items' ids."""
    fitting = []
    for column in sample.free() if item.filled and (item.is_id or not item.is_worded) else ():
        is_text = 2 * len(column.texts) > len(column.cells) and not (column.is_id or column is item)
        if not is_text or column in user or max(map(len, column.texts)) > _TITLE_LENGTH:
            continue
        is_named = is_a("title", column.header) or key(column.header).endswith("description")
        is_named = is_named or (column.role == "item" and not column.is_maker)
        # Under any other header, it takes repeated rows to show that the text belongs to the item.
        is_prose = column.is_worded and not (column.is_fact or is_a("tags", column.header))
        if not (is_named or (is_prose and (item.repeats or column.role == "item"))):
            continue
        # Two products may share a name. A bare "title" that items share may head a review.
        may_share = is_named and column.role == "item" and column.rank > WORD
        is_distinct = item.follows(column) or (may_share and 2 * column.distinct > item.distinct)
        if is_distinct and column.follows(item, misspelled=is_named):
            fitting.append((not is_named, column))
    return min(fitting, key=itemgetter(0))[1] if fitting else None
