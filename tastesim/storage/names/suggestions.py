"""What a misspelled name may have meant."""

import re
from collections.abc import Iterable, Sequence

from tastesim.errors import UnknownNameError
from tastesim.messages import Placeholder, command, hint
from tastesim.storage.names.titles import Title
from tastesim.text import quoted

SUGGESTIONS = 5


def likeness(typed: str, stored: str) -> float:
    """From 0 to 100, for two keys. A part of the stored key counts for a little less than all."""
    from rapidfuzz import fuzz  # slow to import, and only a mistake needs it

    is_part = 2 < len(typed) < len(stored)
    if is_part and len(typed) < 6:  # a few letters are nearly in any name
        return max(fuzz.ratio(typed, stored), 90 * (typed in stored))
    return max(fuzz.ratio(typed, stored), 0.9 * fuzz.partial_ratio(typed, stored) * is_part)


def closest(typed: str, known: Iterable[str], cutoff: int = 60) -> list[str]:
    """The few texts that are most like `typed`, best first."""
    key, digits = Title.of(typed).key, re.findall(r"\d", typed)
    scores = {
        text: max(likeness(key, other) for other in Title.of(text).all_keys())
        for text in known
        # Ids, sequels and remakes differ by a digit on purpose.
        if not digits or re.findall(r"\d", text)[: len(digits)] == digits
    }
    least = max(cutoff, max(scores.values(), default=0) - 10)
    fitting = [text for text, score in scores.items() if score >= least]
    return sorted(fitting, key=lambda text: (-scores[text], len(text)))[:SUGGESTIONS]


def did_you_mean(suggestions: Sequence[str]) -> str:
    return f"Did you mean {' or '.join(map(quoted, suggestions))}?"


def not_in_catalog(noun: str, name: str, known: Sequence[str]) -> UnknownNameError:
    """The error for an unknown tag or attribute."""
    if suggestions := closest(name, known):
        advice = did_you_mean(suggestions)
    elif known:
        advice = f"The {noun}s include {', '.join(map(quoted, known[:20]))}."
    else:
        advice = hint(f"add {noun}s with " + command("import_catalog", Placeholder("FILE")))
    cause = f"There is no {noun} named {quoted(name)}."
    return UnknownNameError(cause, advice, suggestions=suggestions)
