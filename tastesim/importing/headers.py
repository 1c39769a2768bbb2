"""What a header's words say about its column."""

import re
import tomllib
import unicodedata
from functools import cache, lru_cache
from pathlib import Path

_ASIDE = re.compile(r"\s*[(\[][^()\[\]]*[)\]][\s?:*]*$")
_ASKED_ABOUT = re.compile(r"\[([^\W\d][^\[\]]*)\]$")  # "Rate [Phoenix]", unlike "Rating [1-5]"
_WORD = re.compile(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+(?![a-z])")
_ASKS_NAME = re.compile(
    r"(please)?(whats|whatis|enter|type|write|tellus)your(full|first|nick|user)?name|whoareyou"
)
_SUMMARY = re.compile(
    r"(?i)(average|avg\.?|mean|total) (per|of|for|by|all|ratings?|scores?|votes|stars)\b.*"
    r"|\w+[ _](average|avg\.?|total|mean|median)( rating| score)?"
    r"|(#|n|no\.?|num\.?|number|count|how many)( of)?[ _]?"
    r"(rated|seen|read|ratings|raters|votes|responses|answers)\??"
    r"|(films|movies|books|bands|songs|games|items)[ _](rated|seen|watched|read|played)"
)

ID, WORD, NAME, VAGUE, MAIL = range(5)
"""How well a header fits its role, best first: "user_id", "user", "user name", "Name", "Email"."""

_ROLE_WORDS = {  # each list of words.toml that names a role, with its rank
    "rating": ("rating", 0),
    "rating_too": ("rating", 2),
    "rating_last": ("rating", VAGUE),
    "count": ("count", 0),
    "kind": ("kind", 0),
    "user_id": ("user", ID),
    "item_id": ("item", ID),
    "person_name": ("user", VAGUE),
    "first_name": ("user", VAGUE),
    "email": ("user", MAIL),
}


def key(text: str) -> str:
    """The letters and digits of a header, without case and accents."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text[:200]).casefold()))


def words_in(header: str) -> list[str]:
    """The words of "InvoiceDate" or "hours_played", in lower case."""
    return [word.casefold() for word in _WORD.findall(header[:200])]


@cache
def _words() -> dict[str, dict[str, int]]:
    lists = tomllib.loads(Path(__file__).with_name("words.toml").read_text(encoding="utf-8"))
    return {
        kind: {key(word): place for place, word in enumerate(words.split(","))}
        for kind, words in lists.items()
    }


def is_a(kind: str, header: str) -> bool:
    """Whether a header is one of the words of that kind in words.toml."""
    return key(header) in _words()[kind]


@lru_cache(maxsize=4_096)
def meaning(header: str) -> tuple[str | None, int]:
    """The role that a header names, and its rank: of two columns, the lower fills the role."""
    header = (
        unicodedata.normalize("NFKC", header[:200]).removesuffix(":token").removesuffix(":float")
    )
    if (inner := _ASKED_ABOUT.search(header)) and not meaning(inner[1])[0]:
        return None, 0
    word = key(re.sub("['\u2019][sS] ", "", _ASIDE.sub("", header))) or key(header)
    words = _words()
    if word in words["time"]:
        return "time", words["time"][word]
    if found := next((each for kind, each in _ROLE_WORDS.items() if word in words[kind]), None):
        return found
    if _ASKS_NAME.fullmatch(word):
        return "user", VAGUE
    endings = {"": WORD, "s": WORD} | dict.fromkeys(words["name"], NAME)
    for ending, rank in (endings | dict.fromkeys(words["id"], ID)).items():
        stem = word.removesuffix(ending)
        for role in ("user", "item"):
            # One letter is a word only alone: "Us" and "Is" are titles.
            if word.endswith(ending) and stem in words[role] and (len(stem) > 1 or not ending):
                return role, rank
    if word.removesuffix("rating") in words["item"] or word == "ratings":
        return "rating", VAGUE
    return None, 0


def role_of(header: str) -> str | None:
    return meaning(header)[0]


def is_fact(header: str) -> bool:
    """Whether a header, such as "Your age (years)", names a fact about a user or an item."""
    name = re.sub(r"(?i)^your |\((?!\d{4}\))[^()]*\)$", "", header[:200])
    return is_a("fact", name) or is_a("measure", name)


@lru_cache(maxsize=4_096)
def is_margin(name: str, after_margin: bool) -> bool:
    """Whether the name is that of a margin: a row or column of totals, averages or the like."""
    name = _ASIDE.sub("", name[:200])
    if _SUMMARY.fullmatch(name):
        return True
    return is_a("margin", name) or (after_margin and is_a("margin_too", name))
