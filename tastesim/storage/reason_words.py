"""The words around an item in `because`, to build a reason or mend a stored one."""

import re
from collections.abc import Iterable

# The words before and after the item. Kinds of one's own read as "your download of Teapot".
PAST = {
    "view": ("viewed", ""),
    "click": ("clicked", ""),
    "cart": ("put", " in the cart"),
    "wishlist": ("put", " on the wishlist"),
    "purchase": ("bought", ""),
    "watch": ("watched", ""),
    "play": ("played", ""),
    "read": ("read", ""),
    "like": ("liked", ""),
    "dislike": ("disliked", ""),
}


def relabelled(because: str, old: str, new: str, kinds: Iterable[str]) -> str:
    """The reason with `new` for its item, if that is `old`: "Rocky" is not in "you like Rocky 2".

    The forms are those of `you_did` and `like_what` in `recommend/sql/`.
    """
    kind = "|".join([*map(re.escape, kinds), r"\S+"])
    did = "|".join(verb + rest for verb, rest in PAST.values())
    number = r"-?\d\S*"
    forms = [
        (f"goes with |you like |your (?:{kind}) of ", ""),
        ("you rated ", f" {number}"),
        *((f"you {verb} ", rest) for verb, rest in PAST.values()),
        (
            "about the same things as |like ",
            f"|, which you (?:like|rated {number}|{did})|, from your (?:{kind})",
        ),
    ]
    for before, after in forms:
        if found := re.fullmatch(f"({before}){re.escape(old)}({after})", because):
            return found[1] + new + found[2]
    return because
