"""When two spellings of a title mean one work, and what a misspelled name may have meant.

Imports, look-ups and search all decide it here. A title is read as a main title, other titles in
brackets, and a year. Each part is reduced to a key: its letters and digits, without case, accents,
punctuation, spaces or an English article. So these are one work:

    WALL-E (2008)                Wall·E (2008)
    Thelma and Louise (1991)     Thelma & Louise (1991)
    Se7en (1995)                 Seven (a.k.a. Se7en) (1995)
    300 (2006)                   300 (2007)
    Star Wars (1977)             Star Wars: Episode IV - A New Hope (1977)
    Bordello of Blood (1996)     Tales from the Crypt: Bordello of Blood (1996)
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar

from tastesim.text import MAX_NAME_LENGTH, quoted

Candidate = TypeVar("Candidate")

KEY_LENGTH = 200  # characters, so that a key always fits a PostgreSQL index
SUGGESTIONS = 5

ARTICLES = ("the", "a", "an")
# Libraries and MovieLens file "Das Boot" as "Boot, Das". Such an article goes back to the front.
# Only an English one may be missing: "Die Hard" is not "Hard".
_FILED_LAST = re.compile(
    r"(.+), (the|an?|l[aeo]s?|l['\u2019]"
    r"|il|i|gli|el|un[ae]?|d(?:er|ie|as|en?|et)|eine?|het|[ao]s?)",
    re.IGNORECASE | re.DOTALL,
)
_ARTICLE = re.compile(rf"({'|'.join(ARTICLES)}) +(?=\S)", re.IGNORECASE)
_YEAR = re.compile(r"(.*\S)\s*[(\[]((?:1[5-9]|20)\d\d)[-\u2013]?(?:\d{4})?\s*[)\]]", re.DOTALL)
_BRACKET = re.compile(r"(.*\S)\s*\(([^()]+)\)", re.DOTALL)
_ALSO_KNOWN = re.compile(r"(a\.?k\.?a\.?|original title:?) +", re.IGNORECASE)
_SUBTITLE = re.compile(r": | [-\u2013\u2014] |, or | or: ")
_INSTALMENT = re.compile(
    r"(?:(?:part|pt|vol|volume|season|series|episode|chapter|book|disc)\b\W*\w+|\d+|[IVX]+)",
    re.IGNORECASE,
)
_SAME_WORK = re.compile(r".*(?:[,:] or\b| or: |[:-] the (?:movie|motion picture)$)", re.IGNORECASE)
_FIRST = re.compile(r".*\b(1|i|one)", re.IGNORECASE)
_AND = re.compile(r"&| \+ ")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
_BETWEEN_DIGITS = re.compile(r"(?<=\d) +(?=\d)")
_LETTERS = {"ø": "o", "æ": "ae", "œ": "oe", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "\u0131": "i"}


class _Simplified(dict[int, str]):
    """A table for `str.translate` that works each character out once."""

    def __missing__(self, code: int) -> str:
        parts = "" if chr(code) in "™®©" else unicodedata.normalize("NFKD", chr(code)).casefold()
        self[code] = "".join(map(self._simplify, parts))
        return self[code]

    @staticmethod
    def _simplify(char: str) -> str:
        # Drop only Latin accents, since other scripts' marks change the word. "C#" keeps its sign.
        if "\u0300" <= char <= "\u036f" or char in "'\u2019\u02bc`":
            return ""
        is_gap = char != "#" and unicodedata.category(char)[0] in "PZC"
        return " " if is_gap or char == "\u2044" else _LETTERS.get(char, char)


_SIMPLIFIED = _Simplified()


def words_of(text: str) -> list[str]:
    """The words of a text, without case, accents or punctuation."""
    return _THOUSANDS.sub("", _AND.sub(" and ", text)).translate(_SIMPLIFIED).split()


def _key_of(text: str) -> str:
    """Spaces count only between digits: "Old Boy" is "Oldboy", but "1.5" is not "15"."""
    plain = text.replace(" ", "")
    if text.isascii() and (plain.isalpha() or text.isalnum()):  # a shortcut for most names
        return plain.lower()[:KEY_LENGTH]
    key = _BETWEEN_DIGITS.sub(".", " ".join(words_of(text))).replace(" ", "")
    return (key or text.casefold() or "-")[:KEY_LENGTH]  # the empty key marks a row as pending


def _split_article(text: str) -> tuple[str, str]:
    """A title's English article, or "", and the key of the rest."""
    if ", " in text and (filed := _FILED_LAST.fullmatch(text)):
        text = f"{filed[2]} {filed[1]}"
    article = _ARTICLE.match(text)
    return (article[1].lower(), _key_of(text[article.end() :])) if article else ("", _key_of(text))


class Title(NamedTuple):
    """The keys of one title, each with the article that it had."""

    year: int | None
    names: dict[str, str]  # the main title first, then those in brackets
    parts: tuple[str, ...]  # of a main title with a subtitle
    whole: str
    is_instalment: bool = False
    short_names: tuple[str, ...] = ()  # the parts that can name this work by themselves

    @classmethod
    def of(cls, text: str) -> "Title":
        text = text[:MAX_NAME_LENGTH]  # raw SQL may store a title of any length
        year = _YEAR.fullmatch(text) if text.endswith((")", "]")) else None
        if not year:  # without a year, brackets may hold a colour or an author, not a title
            article, key = _split_article(text)
            return cls(None, {key: article}, (), key)
        main, others = year[1], list[str]()
        while main.endswith(")") and (found := _BRACKET.fullmatch(main)):
            if _INSTALMENT.fullmatch(found[2]):
                break
            main = found[1]
            others.insert(0, _ALSO_KNOWN.sub("", found[2], count=1))
        names = {key: article for article, key in map(_split_article, [main, *others])}
        whole = _split_article(year[1])[1] if others else next(iter(names))
        pieces = _SUBTITLE.split(main)
        if len(pieces) == 1:
            return cls(int(year[2]), names, (), whole)
        titled = [pieces[0], *(p for p in pieces[1:] if p and not _INSTALMENT.fullmatch(p))]
        is_sequel = pieces[-1] not in titled and not _FIRST.fullmatch(pieces[-1])
        parts = [] if is_sequel else [_split_article(p)[1] for p in titled]
        is_instalment = len(titled) < len(pieces)
        # A spin-off of the same year, such as "Hellboy: The Seeds of Creation", begins with another
        # work's title. A short subtitle may be one too, as in "Superman/Batman: Public Enemies".
        is_one_work = is_instalment or _SAME_WORK.match(main)
        short_names = [
            key
            for at, (piece, key) in enumerate(zip(titled, parts, strict=False))
            if is_one_work or (at and len(set(words_of(piece)) - {*ARTICLES}) > 2)
        ]
        return cls(int(year[2]), names, tuple(parts), whole, is_instalment, tuple(short_names))

    @property
    def key(self) -> str:
        """The key of the main title."""
        return next(iter(self.names))

    def all_keys(self) -> set[str]:
        """Titles that can match have one of these in common."""
        return {*self.names, *self.parts, self.whole}


def undated(title: str) -> str:
    return found[1] if (found := _YEAR.fullmatch(title)) else title


def dated(title: str, year: object) -> str:
    """A title with the year that a catalogue gives beside it, unless it has one."""
    if year is None or _YEAR.fullmatch(title):
        return title
    return with_year if _YEAR.fullmatch(with_year := f"{title} ({year})") else title


def _penalty(given: Title, stored: Title) -> int | None:
    """How far a match is from exact, or None for no match.

    The numbers only rank the kinds of difference: an article (1), another title (2), a subtitle
    (4), a year that is off by one (5), and no year given (10).
    """
    is_dated = given.year is not None
    # "Dune (2021)" is not a stored "Dune", since "Dune (1984)" would be as well.
    years_apart = abs(given.year - (stored.year or 0)) if given.year else 0
    if years_apart > 1:
        return None
    no_year = 0 if is_dated or stored.year is None else 10
    if given.whole == stored.whole:
        shared, penalty = {given.key} & stored.names.keys(), 0
    elif given.names.keys() <= stored.names.keys() or stored.names.keys() <= given.names.keys():
        shared, penalty = (
            given.names.keys() & stored.names.keys(),
            0 if given.key == stored.key else 2,
        )
    else:
        return 4 if is_dated and not years_apart and _is_part(given, stored) else None
    articles = [{given.names[key], stored.names[key]} for key in shared]
    if articles and all(len(pair) == 2 for pair in articles):
        # "A Man" is not "The Man", and "Gift (2014)" is too far from "The Gift (2015)".
        if years_apart or not any("" in pair for pair in articles):
            return None
        penalty += 1
    return penalty + no_year + 5 * years_apart


def _is_part(given: Title, stored: Title) -> bool:
    """A work may also go by what comes before its subtitle, or by the subtitle alone."""
    if len(given.names) == 1 and given.key in stored.short_names:
        return True
    if given.parts and given.parts == stored.parts:  # with and without "Episode VII"
        return given.is_instalment != stored.is_instalment
    # Only a numbered episode may match a shorter stored title: "Frozen: Behind the Scenes" is not
    # "Frozen".
    return given.is_instalment and stored.key in given.parts


def best_matches(given: Title, stored: Iterable[tuple[Title, Candidate]]) -> list[Candidate]:
    """The candidates that fit a title best. More than one means that it is ambiguous."""
    fitting = [
        (penalty, each) for title, each in stored if (penalty := _penalty(given, title)) is not None
    ]
    least = min((penalty for penalty, _ in fitting), default=None)
    return [each for penalty, each in fitting if penalty == least]


def likeness(typed: str, stored: str) -> float:
    """From 0 to 100, for two keys. A part of the stored key counts for a little less than all."""
    from rapidfuzz import fuzz  # slow to import, and only a mistake needs it

    is_part = 2 < len(typed) < len(stored)
    if is_part and len(typed) < 6:  # a few letters would nearly match a part of any name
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
