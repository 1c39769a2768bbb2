"""How much a sync may remove unasked."""

from tastesim.errors import ConflictError
from tastesim.messages import hint, option

_FREE_ROWS, _FREE_SHARE = 100, 0.2  # past both, a source that was cut short is the likelier cause


def require_force(removed: int, stored: int, noun: str, force: bool) -> None:
    if not force and removed > max(_FREE_ROWS, _FREE_SHARE * stored):
        raise ConflictError(
            f"The source lacks {removed:,} of the {stored:,} stored {noun}s, so nothing was "
            "changed. It may have been cut short.",
            hint("check it", "give " + option("force", True) + " if they are meant to go"),
        )
