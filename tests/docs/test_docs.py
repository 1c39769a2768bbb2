"""The manual's examples run, and it leaves nothing out."""

import inspect
import re
import shlex
from pathlib import Path

import pytest

import oracle
import tastesim
from tastesim.cli import cli
from tastesim.database import METRIC_NAMES
from tastesim.database.overview import Overview
from tastesim.database.sharing import Sharing
from tastesim.storage.settings import KEYS
from tastesim.storage.store import VIEWS

ROOT = Path(__file__).parents[2]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
TEXT = {name: page.read_text(encoding="utf-8") for name, page in PAGES.items()}


def blocks(page, *kinds):
    found = re.findall(r"^```(\w+) ?(\S*)\n(.*?)^```", TEXT[page], re.MULTILINE | re.DOTALL)
    return [block for block in found if block[0] in kinds]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "console")])
def test_commands_print_what_the_page_shows(page, run):
    for kind, name, body in blocks(page, "console", "csv"):
        if kind == "csv":
            Path(name).write_text(body, encoding="utf-8")
        for call, shown in re.findall(r"^\$ tastesim (.*)\n((?:(?!\$ ).*\n)*)", body, re.MULTILINE):
            done = run(*shlex.split(call))
            assert done.stdout + done.stderr == shown


@pytest.mark.parametrize("page", ["README.md", "python.md"])
def test_python_examples_run(page, run):
    run("seed")
    assert blocks(page, "python")
    for _, _, body in blocks(page, "python"):
        exec(body, {})


def test_the_analysts_python_and_sql_run(run):
    Path("movies.csv").write_text("movieId,title\n6,Heat (1995)\n7,Alien (1979)\n8,Up (2009)\n")
    Path("ratings.csv").write_text("userId,movieId,rating\n1,6,5\n2,6,5\n2,7,4\n2,8,5\n")
    run("import", "ratings.csv", "--catalog", "movies.csv")
    [(_, _, python), (_, _, query)] = blocks("analysts.md", "python", "sql")
    exec(python, {})
    with tastesim.connect("tastesim.db") as db:
        assert [row.title for row in db.recommend("me")] == ["Up (2009)"]
        assert [row[1] for row in db.sql(query)] == ["Up (2009)", "Alien (1979)"]


@pytest.mark.both_stores
def test_sql_recipes_run(bands, place, shell):
    results = blocks("results.md", "sql")
    for _, _, body in blocks("README.md", "sql") + blocks("sql.md", "sql") + results:
        assert bool(shell(place, body).stdout) == body.startswith("SELECT"), body


@pytest.mark.both_stores
def test_the_tutorial_prints_the_distance_view(bands):
    [(_, _, query)] = blocks("tutorial.md", "sql")
    rows = sorted(map(tuple, bands.sql(query)))
    assert ("Jordyn", "Sam", 5, 6) in rows
    assert rows == sorted(map(tuple, bands.sql("SELECT * FROM manhattan_distances")))


def test_every_command_and_option_that_is_shown_exists():
    calls = [
        shlex.split(line.removesuffix("\\"), comments=True)
        for page in PAGES
        for _, _, body in blocks(page, "sh")
        for line in re.findall(r"^tastesim (.*)", body, re.MULTILINE)
    ]
    assert len(calls) > 20
    every_flag = {flag for c in cli.commands.values() for each in c.params for flag in each.opts}
    every_flag |= {"--help", "--no-train"}
    for page in PAGES.keys() - {"architecture.md", "benchmarks.md"}:
        assert set(re.findall("`(--[a-z-]+)", TEXT[page])) <= every_flag, page
    for name, *words in calls:
        known = {flag for each in cli.commands[name].params for flag in each.opts}
        assert {word for word in words if re.fullmatch("--[a-z-]+", word)} <= known, name


def test_nothing_is_left_out():
    def missing(page, names):
        return [name for name in names if not re.search(f"`{re.escape(name)}[` (]", TEXT[page])]

    methods = [n for n, _ in inspect.getmembers(tastesim.Database, callable) if n[0] != "_"]
    assert not missing("commands.md", [*cli.commands, *KEYS])
    for_the_page = {*vars(Overview), *vars(Sharing)}
    assert not missing("python.md", set(methods) - {*cli.commands, *for_the_page, "close"})
    assert not missing("python.md", [n for n in tastesim.__all__ if n != "TastesimError"])
    assert not missing("sql.md", VIEWS)
    assert not missing("methods.md", METRIC_NAMES)
    assert {n.split(":")[0] for n in oracle.METRICS} == {n.split(":")[0] for n in METRIC_NAMES}
    assert [page for page in PAGES if f"(docs/{page})" not in TEXT["README.md"]] == ["README.md"]


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", TEXT[page]):
        path = PAGES[page].parent / target if target else PAGES[page]
        assert path.exists(), target
        if anchor:
            headings = re.findall("^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
