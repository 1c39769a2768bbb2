"""Refusing an import that would mix strangers, or overwrite ratings unasked."""

from collections.abc import Mapping

from tastesim.errors import ConflictError
from tastesim.importing.load.diff import RowChanges
from tastesim.importing.load.request import ImportRequest
from tastesim.messages import Placeholder, hint, option
from tastesim.text import counted, quoted

APART = "give " + option("prefix", Placeholder("TEXT")) + " if they are other people"
_UPDATE = "give " + option("update", True)
_ELSEWHERE = "use another " + option("db")


def require_same_people(
    request: ImportRequest, changes: RowChanges, users: Mapping[int, str]
) -> None:
    """A name such as "Response 1" means the same person only in the same form."""
    options = request.options
    needed = changes.numbered_rows / 2 if options.update else changes.numbered_rows
    if changes.recognised >= needed or options.sync:  # a sync keeps nothing to mix with
        return
    name = users[changes.numbered[0]]
    edited = [] if options.update else [_UPDATE + " if it is the same file with a few edits"]
    raise ConflictError(
        f"The rows of {request.numbered[name]} have no names, and {quoted(options.prefix + name)} "
        "is stored already from other rows, so nothing was changed.",
        hint(APART, *edited, _ELSEWHERE),
    )


def require_no_clash(
    request: ImportRequest, changes: RowChanges, users: Mapping[int, str], items: Mapping[int, str]
) -> None:
    """`users` and `items` have the source's names, by their ids."""
    clash, sources = changes.first_clash, request.incoming.sources
    if clash is None:
        return
    user, item = quoted(request.options.prefix + users[clash.user]), quoted(items[clash.item])
    old, new, label = f"{clash.old:.15g}", f"{clash.new:.15g}", sources[clash.source].label
    if clash.earlier is None:
        raise ConflictError(
            f"This would overwrite {counted(changes.clashes, 'stored rating')}, so nothing was "
            f"changed: {user} rated {item} {old}, and {label} says {new}.",
            hint(_UPDATE + " if these are the same people's newer ratings", APART, _ELSEWHERE),
        )
    raise ConflictError(
        f"The sources disagree on {counted(changes.clashes, 'rating')}, so nothing was stored: "
        f"{user} rates {item} {old} in {sources[clash.earlier].label} and {new} in {label}.",
        hint(_UPDATE + " to keep the newest, else the last"),
        hint("if they are other people, import each with its own " + option("prefix")),
    )
