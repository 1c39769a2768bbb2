"""The Python API's messages name commands and options. These say it in the reader's terms."""

import re
from collections.abc import Mapping

from tastesim import errors

_QUOTED_OR_FLAG = re.compile(r'"[^"]*"|`[^`]*`|(?<![\w-])(--[a-z]+(?:-[a-z]+)*|-n\b)')
_SENTENCE = re.compile(r'(?:"[^"]*"|`[^`]*`|.)+?(?:[.?](?=\s)|$)\s*', re.DOTALL)
_COMMAND = re.compile(r"`[a-z]|tastesim (config|sql) ")
_FOR_TERMINALS = re.compile(
    r",? or [^,.\"]*another --db| from `tastesim seed`| rows or --users-in columns"
    r"|(?<=--user) NAME|(?<=--prefix) TEXT|(?<=--scale) LOW HIGH"
)
_COMMAND_LINE_ONLY = ("--db", "--schema")
CONTROLS = {
    "--method": "Method",
    "--metric": "Metric",
    "--k": "Neighbours",
    "--min-shared": "Fewest shared",
    "--tag": "Tag",
    "--user": "One person's name",
    "--user-col": "People column",
    "--item-col": "Items column",
    "--rating-col": "Ratings column",
    "--time-col": "Dates column",
    "--ignore-col": "Leave out",
    "--users-in": "People are in",
    "--missing": "Means unrated",
    "--likes": "Likes only",
    "--scale": "The file's scale",
    "--sheet": "Sheet",
    "--encoding": "Encoding",
    "--skip-bad": "Skip bad rows",
    "--update": "Update ratings",
    "--prefix": "Prefix for names",
}
"""The labels of the page's controls, by the option that each one sets."""

_NEXT_STEP = {
    errors.NotTrainedError: "Train one under Models, or choose another method.",
    errors.NotEnoughDataError: "Add more ratings under Data.",
    errors.UnknownNameError: "Try the search box.",
    errors.StorageError: "Ask whoever runs this server.",
}


def for_api(error: Exception, place: str) -> str:
    def as_parameter(found: re.Match[str]) -> str:
        if found[1] in (None, *_COMMAND_LINE_ONLY):
            return found[0]
        return found[1].lstrip("-").replace("-", "_")

    return _QUOTED_OR_FLAG.sub(as_parameter, _told(error, place))


def for_page(error: BaseException, place: str) -> str:
    message = _told(error, place)
    step = next((step for kind, step in _NEXT_STEP.items() if isinstance(error, kind)), "")
    if "config scale" in message:
        step = "If it is meant, set the scale under Data."
    return in_page_terms(message, step)


def in_page_terms(message: str, step: str = "", controls: Mapping[str, str] = CONTROLS) -> str:
    """Options become the labels of controls. Advice that the page cannot follow becomes `step`."""

    def fits(sentence: str) -> bool:
        flags = filter(None, _QUOTED_OR_FLAG.findall(sentence))
        unquoted = re.sub(r'"[^"]*"', "", sentence)
        return not _COMMAND.search(unquoted) and all(flag in controls for flag in flags)

    def as_label(found: re.Match[str]) -> str:
        return f"“{controls[found[1]]}”" if found[1] in controls else found[0]

    cause, *advice = _SENTENCE.findall(_FOR_TERMINALS.sub("", message)) or [""]
    kept = [sentence for sentence in advice if fits(sentence)]
    text = _QUOTED_OR_FLAG.sub(as_label, "".join([cause, *kept])).strip()
    text = text.replace("Give “", "Set “").replace("give “", "set “")
    return text if kept == advice else f"{text} {step}".strip()


def cause_of(note: str) -> str:
    """A note without its advice, for where the page offers its own."""
    return in_page_terms(note, controls={})


def _told(error: BaseException, place: str) -> str:
    """Where the database lives, and what went wrong inside, is not for callers."""
    if not isinstance(error, errors.TastesimError):
        return "Something went wrong in the server. Its log has the details."
    message = str(error)
    if isinstance(error, errors.StorageError):
        message = re.sub(f"^{re.escape(place)}", "The database", message)
        message = re.sub(f"(?<= ){re.escape(place)}(?=[ .,])", "the database", message)
    return message
