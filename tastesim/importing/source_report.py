"""What was understood of a source, as plain values that JSON can hold."""

from dataclasses import dataclass

from tastesim.errors import InputError


@dataclass(frozen=True, slots=True)
class SourceReport:
    """`roles`, `headings`, `reasons`, `keepable` and each row of `preview` run beside `columns`.

    A role is one of user, item, rating, time, kind, amount, title, tags, attribute and left_out.
    In a grid it may be item_ratings or user_ratings: the column's header names an item or a user.
    """

    label: str
    layout: str  # in words
    columns: tuple[str, ...]  # every header; "column 1" and so on where there is none
    roles: tuple[str, ...]
    headings: tuple[str, ...]  # the headers, with a form's question cut down to its item
    reasons: tuple[str, ...]  # why the column is left out, or ""
    keepable: tuple[bool, ...]  # whether `keep_cols` would read it
    preview: tuple[tuple[str, ...], ...]  # the first rows
    used: dict[str, str]  # role -> column
    left_out: dict[str, str]  # column or row -> why
    unrated: int = 0
    unrated_words: tuple[str, ...] = ()  # the first spellings that were read as unrated
    skipped: int = 0
    first_skipped: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


class LayoutError(InputError):
    """A table whose layout needs an option. It carries what a page needs to ask for one."""

    columns: tuple[str, ...] = ()
    headings: tuple[str, ...] = ()
    preview: tuple[tuple[str, ...], ...] = ()
