"""The command line's words for the options and commands that messages refer to."""

import shlex

from tastesim.messages import CommandTerm, OptionTerm, Wording

_COMMANDS = {
    "import_ratings": "import",
    "import_catalog": "import --catalog",
    "recommend_all": "recommend --all",
    "recommend_into": "recommend --all --into",
    "predict_pairs": "predict --pairs",
    "rate_many": "rate",
    "event_many": "event",
}
"""Those that are not named as their `Database` method is."""

_REPEATED = ("ignore_cols", "keep_cols", "words")
"""Options that are given once for each value."""


def flag(name: str) -> str:
    """The option for a Python keyword."""
    return "-n" if name == "n" else "--" + name.replace("_cols", "_col").replace("_", "-")


class CommandLineWording(Wording):
    def option(self, term: OptionTerm) -> str | None:
        if term.name == "create":  # only Python has it: a command that writes creates by itself
            return None
        values = (_typed(value) for value in term.values if value is not True)
        if term.name in _REPEATED and term.values:
            return " ".join(f"{flag(term.name)} {value}" for value in values)
        return " ".join([flag(term.name), *values])

    def command(self, term: CommandTerm) -> str:
        words = [*map(_typed, term.arguments), *filter(None, map(self.option, term.options))]
        return f"`{' '.join(['tastesim', _COMMANDS.get(term.name, term.name), *words])}`"


def _typed(value: object) -> str:
    text = str(value)
    if type(value) is not str or shlex.quote(text) == text:
        return text
    # Every shell takes double quotes, as long as they hold nothing that one would expand.
    return shlex.quote(text) if set(text) & set('"$`\\!') else f'"{text}"'


COMMAND_LINE = CommandLineWording()
