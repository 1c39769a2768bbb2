"""Items named inside a form's questions, as in "Rate these bands [Phoenix]"."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from os.path import commonprefix
from typing import NamedTuple

_RATING_WORD = re.compile(
    r"(?i)\b(rate|rating|ratings|rank|score|like|enjoy|think|feel|opinion|stars|nilai|suka|bewerte\w*)\b"
)
_OPENING = (
    r"(?:how|what|please|rate|rank|ratings?|score|on a scale|from \d|do you|did you|your rating)\b"
)
_OPENS = re.compile(f"(?i){_OPENING}")
_NUMBERING = re.compile(r"(?i)^q?\d{1,3}[.):] +")
_SCALE = re.compile(
    r"(?i)[ ,]?(\((\d ?(-|\u2013|to|=)|out of)[^()]*\)|\b(on a scale|from \d to|out of \d+).*)"
    r"[ ?.:*]*$"
)
_BRACKETS = re.compile(r"(?P<stem>[^\[]*?) *\[(?P<item>.+)\]")
_DIVIDED = re.compile(r"(?P<stem>.+?)(?: - |: |\? +(?!- )| >> |\.(?=[A-Z]))(?P<item>.+)")
_AFFIXED = [
    re.compile(pattern)
    for pattern in (
        r"(?i)(?:rating|score)(?:[_.]| for )(.+)",
        r"(?i)(?:rating|score) *\((\D.*)\)",
        r"(?i)(?!(?:how|what|your|overall)\b)(.+?)(?: -)?[ _]rating",
    )
]
_SENTENCE = re.compile(
    r"(?i)(?P<stem>.*?\b(?:rate|like|enjoy|give|score|(?:think|feel) (?:of|about)|"
    r"(?:rating|score|opinion) (?:for|of|on))) (?P<item>.+?)[ ?.:*]*"
)
_KIND = re.compile(r"the (movie|film|band|book|song|album|game|artist|show|restaurant):? +")
_NO_ITEM = re.compile(r"(it|them|this|these|that|each|your|our|us|the following|to)\b")
_PERSONAL = re.compile(
    r"^(Your|How|What|Which|Rate|Please)\b.*\b(you|your)\b|^Your [a-z]|\b(you|your|anda|kamu)\b.*\?"
)
_NO_RATING = re.compile(
    r"\b([Hh]ow (old|many|often|long|important|familiar)|Berapa|agree)\b(?! [A-Z][a-z]+ [A-Z])"
    r"|\bper (day|week|month|year)\b"
)


class FormQuestion(NamedTuple):
    stem: str
    item: str


def is_about_the_person(header: str) -> bool:
    """Whether a header asks the respondent something. In a title, "You" has a capital."""
    return bool(_PERSONAL.search(header[:400])) or asks_no_rating(header)


def asks_no_rating(question: str) -> bool:
    return bool(_NO_RATING.search(question))


def is_rating_stem(stem: str) -> bool:
    return bool(_RATING_WORD.search(stem))


def without_scale(header: str) -> str:
    """The header "Phoenix (1-5)" as "Phoenix". Years, as in "Lost (2004-2010)", stay."""
    return re.sub(r" ?\((?:[01] ?(?:-|\u2013|to) ?(?:[3-9]|10|100)|out of \d+)\)$", "", header)


def find_questions(headers: Sequence[str], is_form: bool) -> list[FormQuestion | None]:
    """For each header, its question and item, or None where it has no such parts."""
    texts = [_NUMBERING.sub("", " ".join(header[:1_000].split())) for header in headers]
    stems = Counter(found["stem"] for found in map(_BRACKETS.fullmatch, texts) if found)
    questions = [_question(text, stems, is_form) for text in texts]
    if not any(questions):
        return _by_shared_words(texts) if is_form else questions
    # Once one header is a question, any other of the form "stem [item]" is one too.
    questions = [question or _shaped(text) for question, text in zip(questions, texts, strict=True)]
    # "Rate the cuisine of Chile" and "Rate the cuisine of Peru" differ only in the item.
    items = [each.item for each in questions if each and each.item[0].islower()]
    shared = re.match(r"([a-z]\S* ){2,}", commonprefix(items)) if len(items) > 1 else None  # noqa: RUF071
    lead = shared[0] if shared else ""
    return [each and FormQuestion(each.stem, each.item.removeprefix(lead)) for each in questions]


def _shaped(text: str) -> FormQuestion | None:
    found = _BRACKETS.fullmatch(text) or re.fullmatch(r"(?P<stem>.+\?) - (?P<item>.+)", text)
    return (
        FormQuestion(found["stem"], found["item"])
        if found and not found["item"].isdigit()
        else None
    )


def _question(text: str, stems: Counter[str], is_form: bool) -> FormQuestion | None:
    if found := _BRACKETS.fullmatch(text):
        stem = found["stem"]
        is_asked = (
            _asks(stem)
            or stem.endswith("?")
            or (is_form and stems.total() > 1 and not found["item"].isdigit())
        )
        if is_asked or not stem or stem.casefold() in ("ratings", "data"):
            return FormQuestion(stem, found["item"])
    if (found := _DIVIDED.fullmatch(text)) and _asks(found["stem"]) and not _is_sentence(found):
        return FormQuestion(found["stem"], found["item"].rpartition("? - ")[2])
    for pattern in _AFFIXED:
        if found := pattern.fullmatch(text):
            return FormQuestion("rating", found[1])
    return _sentence(text)


def _asks(stem: str) -> bool:
    return is_rating_stem(stem) and (
        bool(_OPENS.match(stem) or re.search(r"\b(you|your|anda|kamu)\b", stem))
    )


def _is_sentence(divided: re.Match[str]) -> bool:
    """Whether the divider lies inside the item: "How would you rate Alien: Covenant?"."""
    if divided["item"].endswith("?") and _sentence(divided.string):
        return True
    inner = _sentence(divided["stem"])
    return inner is not None and not inner.item[0].islower() and inner.item[-1].isalnum()


def _sentence(text: str) -> FormQuestion | None:
    found = _SENTENCE.fullmatch(text) if _OPENS.match(text) else None
    # Capitals throughout mark a title, such as "How You Like That".
    if not found or (found["stem"].istitle() and " " in found["stem"]):
        return None
    item = _KIND.sub("", _SCALE.sub("", found["item"]), count=1).rstrip(" ?")
    if len(item) > 2 and item[0] in "\"\u201c\u2018'" and item[-1] in "\"\u201d\u2019'":
        item = item[1:-1]
    return FormQuestion(found["stem"], item) if item and not _NO_ITEM.match(item) else None


def _by_shared_words(texts: Sequence[str]) -> list[FormQuestion | None]:
    """Questions in any language that differ only in the item."""
    asked = [text for text in texts if text.endswith("?") or " - " in text]
    openings = Counter(tuple(text.split()[:2]) for text in asked)
    opening, count = next(iter(openings.most_common(1)), ((), 0))
    group = {t: t.removesuffix("?").split() for t in asked if tuple(t.split()[:2]) == opening}
    places = zip(*group.values(), strict=False)
    words = [same[0] for same in takewhile(lambda place: len(set(place)) == 1, places)]
    while words and words[-1][0].isupper():  # the start of every item, such as "The"
        words.pop()
    is_sentence = sum(word.islower() for word in words) > 1
    if count < 2 or not is_sentence:
        return [None] * len(texts)
    tails = {text: parts[len(words) :] for text, parts in group.items()}
    if not all(tail and not tail[0].islower() for tail in tails.values()):
        return [None] * len(texts)
    stem = " ".join(words)
    return [FormQuestion(stem, " ".join(tails[text])) if text in tails else None for text in texts]
