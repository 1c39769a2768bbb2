"""Keeping different works of one name apart, from one person's export to the next."""

from collections.abc import Mapping

from tastesim.importing.load.state import Stored
from tastesim.importing.rows import Work
from tastesim.storage.lookup import folded
from tastesim.text import clean_name


def place_works(
    works: Mapping[str, Work], by_title: Mapping[str, str], stored: Stored
) -> tuple[dict[str, str], dict[str, Work]]:
    """The names that mean an item of another name, and the items that a work is first to claim."""
    moved, claimed = {}, {}
    for name, work in works.items():
        plain, full_name = by_title.get(work.title, work.title), clean_name(work.full_name, "item")
        holder = stored.marks.get((stored.items.get(plain, 0), work.site))
        if holder is not None and folded(holder) == folded(work.mark):
            moved[name] = plain
        elif holder is not None or full_name in stored.items:
            moved[name] = full_name
        elif name == work.title:
            claimed[plain] = work
    return moved, claimed
