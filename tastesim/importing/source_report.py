"""What was understood of a source, as plain values that JSON can hold."""

from dataclasses import dataclass

from tastesim.errors import InputError


@dataclass(frozen=True, slots=True)
class SourceReport:
    label: str
    layout: str  # in words
    columns: tuple[str, ...]  # every header; "column 1" and so on where there is none
    used: dict[str, str]  # role ("user", "item", "rating", "time") -> column
    left_out: dict[str, str]  # column or row -> why
    preview: tuple[tuple[str, ...], ...]  # the first rows' cells, in the order of `columns`
    unrated: int
    skipped: int
    first_skipped: tuple[str, ...]
    notes: tuple[str, ...]


class LayoutError(InputError):
    """A table whose layout needs an option. It carries what a page needs to ask for one."""

    def __init__(
        self, message: str, columns: tuple[str, ...] = (), preview: tuple[tuple[str, ...], ...] = ()
    ) -> None:
        super().__init__(message)
        self.columns = columns
        self.preview = preview
