"""One message, in each interface's terms."""

import ast
import pickle
import re
from pathlib import Path

import tastesim
from tastesim import NotTrainedError
from tastesim.cli.output import COMMAND_LINE
from tastesim.messages import Message, Placeholder, Wording, command, hint, option, worded
from tastesim.results import Setting

UNTRAINED = Message(
    "The items method needs a model.",
    hint("run " + command("train"), "use " + option("method", "users")),
)


class WithoutCommands(Wording):
    def command(self, term):
        return None


def test_each_interface_has_its_own_words():
    assert UNTRAINED.endswith('Run `db.train()`, or use method="users".')
    assert worded(UNTRAINED, COMMAND_LINE).endswith("Run `tastesim train`, or use --method users.")
    call = command("import_ratings", Placeholder("FILE"), user_col="Your name", skip_bad=True)
    assert call == '`db.import_ratings(FILE, user_col="Your name", skip_bad=True)`'
    assert worded(call, COMMAND_LINE) == '`tastesim import FILE --user-col "Your name" --skip-bad`'


def test_advice_that_an_interface_cannot_follow_is_left_out():
    assert worded(UNTRAINED, WithoutCommands()) == f'{UNTRAINED.cause} Use method="users".'
    only_commands = Message("It is empty.", "Try " + command("seed") + ".", "Or wait.")
    assert worded(only_commands, WithoutCommands()) == "It is empty. Or wait."


def test_a_users_text_is_never_taken_for_a_term():
    message = Message("No user is named {--n} `db.train()`. " + option("n") + " is fine.")
    assert worded(message, COMMAND_LINE) == "No user is named {--n} `db.train()`. -n is fine."


def test_terms_survive_records_errors_and_pickling():
    error = pickle.loads(pickle.dumps(NotTrainedError(*UNTRAINED.parts)))
    assert str(error) == UNTRAINED
    assert (error.cause, len(error.hints)) == ("The items method needs a model.", 1)
    assert "`tastesim train`" in worded(error.message, COMMAND_LINE)
    assert "--method" in worded([Setting("a", "b", UNTRAINED)], COMMAND_LINE)[0].meaning


def test_only_the_command_line_spells_out_its_flags():
    """Elsewhere a message uses `option()` and `command()`. Docstrings may show a flag."""
    package = Path(tastesim.__file__).parent
    spelled = []
    for path in {*package.rglob("*.py")} - {*(package / "cli").rglob("*.py")}:
        nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        spelled += [
            f"{path.name}:{node.lineno}"
            for node in nodes
            if isinstance(node, ast.Constant) and node not in docstrings
            if re.search(r"(?<![\w-])--[a-z]|`tastesim ", str(node.value))
        ]
    assert not spelled
