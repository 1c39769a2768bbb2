import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import tastesim
from tastesim.cli import cli


@pytest.fixture
def seeded():
    with tastesim.connect("tastesim.db", create=True) as db:
        db.seed()


def test_a_new_user_sees_haileys_list(run):
    run("seed")
    assert [line.split()[1:] for line in run("recommend", "Hailey").stdout.splitlines()[1:]] == [
        "Phoenix 4 nearest Veronica rated it 4".split(),  # noqa: SIM905
        "Blues Traveler 3 nearest Veronica rated it 3".split(),  # noqa: SIM905
        "Slightly Stoopid 2.5 nearest Veronica rated it 2.5".split(),  # noqa: SIM905
    ]


def test_formats(seeded, run):
    csv = run("distance", "Andi", "Indah", "--metric", "euclidean", "--format", "csv").stdout
    assert csv == "name,other_name,metric,shared,value\nAndi,Indah,euclidean,3,1.6583123951777\n"
    assert run("distance", "Agus", "Angga", "--format", "csv").stdout.endswith("manhattan,0,\n")
    empty = run("recommend", "Angga", "--format", "json")
    assert json.loads(empty.stdout) == {"results": [], "reason": "no-overlap"}
    assert "shares no rated item" in empty.stderr
    assert run("recommend", "Angga").stdout == ""
    assert "6 of 20" in run("compare", "Jordyn", "Sam").stdout


def test_the_database_comes_from_the_option_then_the_environment(run):
    run("rate", "a", "x", "-2.5", env={"TASTESIM_DB": "env.db"})
    run("--db", "before.db", "config", "scale", "-5", "5", env={"TASTESIM_DB": "env.db"})
    run("rate", "a", "x", "1", "--db", "after.db", env={"TASTESIM_DB": "env.db"})
    assert sorted(path.name for path in Path().iterdir()) == ["after.db", "before.db", "env.db"]
    assert "-2.5" in run("ratings", "a", "--db", "env.db").stdout


@pytest.mark.parametrize(
    "call",
    ["recommend a", "stats", "config", "sql 'SELECT 1'", "train", "upgrade", "hide a b", "export"],
)
def test_only_writes_of_data_create_a_database(run, call):
    advice = run(*shlex.split(call), code=1).stderr
    assert "tastesim seed" in advice
    assert "--create" not in advice
    assert not list(Path().iterdir())


@pytest.mark.parametrize("call", ["rate a x nan", "rate '' x 1", "config scale 5 1"])
def test_a_refused_write_creates_no_database(run, call):
    run(*shlex.split(call), code=1)
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("call", "code", "mention"),
    [
        ("recommend Haley", 1, '"Hailey"'),
        ("rate Hailey Phoenix 45", 1, "config scale"),
        ("recommend", 2, "--all"),
        ("recommend Hailey --all", 2, "--all"),
        ("recommend Hailey --method users --k 3", 2, "--k"),
        ("recommend --given Phoenix", 2, "ITEM=RATING"),
        ("recommend Hailey -n x", 2, "--help"),
        ("distance Dan Sam --metric taxi", 2, "manhattan"),
    ],
)
def test_an_error_is_one_line_with_the_fix(seeded, run, call, code, mention):
    done = run(*call.split(), code=code)
    assert (done.stdout, len(done.stderr.splitlines())) == ("", 1)
    assert mention in done.stderr


def test_every_command_has_an_example_and_a_python_method():
    for name, command in cli.commands.items():
        assert f"tastesim {name}" in command.epilog
        assert name == "serve" or hasattr(
            tastesim.Database, name.replace("import", "import_ratings")
        )


def imported_by(*arguments):
    script = "import sys; from tastesim.cli import main; main()"
    command = [sys.executable, "-X", "importtime", "-c", script, *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.split("|")[-1].strip() for line in log.splitlines()}


def test_commands_import_only_what_they_need(seeded):
    assert not imported_by("--help") & {"sqlalchemy", "numpy", "rich"}
    assert not imported_by("recommend", "Hailey") & {"sqlalchemy", "numpy"}
    loaded = imported_by("recommend", "Hailey", "--k", "2")
    assert "sqlalchemy" in loaded
    assert not loaded & {"alembic", "numpy", "duckdb", "fastapi", "psycopg", "sqlalchemy.orm"}


@pytest.mark.parametrize(
    ("user", "item", "meant"),
    [
        ("1", "Toy Stroy (1995)", "Toy Story (1995)"),
        ("1", "The Matirx (1999)", "Matrix, The (1999)"),
        ("Haily", "Toy Story (1995)", "Hailey"),
        ("11", "Toy Story 2 (1999)", None),
    ],
)
def test_rate_points_out_a_likely_typo(run, user, item, meant):
    with tastesim.connect("tastesim.db", create=True) as db:
        db.rate_many([("1", "Toy Story (1995)", 4), ("Hailey", "Matrix, The (1999)", 5)])
    hints = run("rate", user, item, 4).stdout.splitlines()[1:]
    assert [hint.split('"')[1] for hint in hints] == ([meant] if meant else [])


def test_only_a_like_needs_no_rating(run):
    assert "rating is missing" in run("rate", "a", "z", code=2).stderr
    run("import", "-", "--likes", stdin="user,item\na,x\n")
    run("rate", "a", "z")
    with tastesim.connect("tastesim.db") as db:
        assert [row.rating for row in db.ratings("a")] == [1, 1]
