"""seed, import and export as commands."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner

import tastesim
from tastesim.cli import cli
from tastesim.cli.output import COMMAND_LINE
from tastesim.messages import worded

FOLDER = Path(__file__).parents[1] / "importing" / "cases"
CASES = json.loads(next(FOLDER.rglob("files.json")).read_text("utf-8"))
CSV = "user,item,rating\nSam,Alien,5\nAmy,Alien,2.5\n"


@pytest.mark.parametrize("case", CASES, ids=lambda case: " ".join([case["file"], *case["args"]]))
def test_files_as_people_have_them(stored, logged, case):
    flag = ["--catalog"] if case.get("catalog") else []
    result = CliRunner().invoke(cli, ["import", *flag, str(FOLDER / case["file"]), *case["args"]])
    if result.exception or "error_mentions" in case:
        message = worded(result.exception.message, COMMAND_LINE)
        for part in case.get("error_mentions") or [case["may_refuse_naming"]]:
            assert part in message
        assert not Path("tastesim.db").exists()
        return
    with tastesim.connect("tastesim.db") as db:
        if "sql" in case:
            assert list(map(list, db.sql(case["sql"]))) == case["rows"]
            return
        ratings, events = stored(db), [list(row[:4]) for row in logged(db)]
    users, items = ({row[side] for row in [*ratings, *events]} for side in (0, 1))
    found = {
        "ratings": sorted([*pair, rating] for pair, rating in ratings.items()),
        "events": sorted(events),
        "totals": [len(users), len(items), len(ratings), pytest.approx(sum(ratings.values()))],
        "event_totals": [len(users), len(items), len(events)],
    }
    (key,) = found.keys() & case.keys()
    assert found[key] == (case[key] if key.endswith("totals") else sorted(case[key]))


def test_an_export_can_be_piped_into_an_import(run, new_place):
    first, second = new_place(), new_place()
    assert "recommend Hailey" in run("seed", "--db", first).stdout
    text = run("export", "--db", first).stdout
    report = run("import", "-", "--db", second, "--format", "json", stdin=text).stdout
    assert json.loads(report)["results"][0]["added"] == 75
    assert run("export", "--db", second).stdout == text


def test_export_goes_by_option_then_by_ending(run):
    run("import", "-", stdin=CSV)
    assert "2 ratings" in run("export", "a.json").stderr
    run("export", "b.json", "--format", "csv")
    assert Path("a.json").read_text() == run("export", "--format", "json").stdout
    assert Path("b.json").read_text().startswith("user_name,item_name,rating,rated_at\n")
    assert run("export", "--grid").stdout == "user_name \\ item_name,Alien\nSam,5.0\nAmy,2.5\n"
    run("export", "--grid", "--format", "json", code=2)


def test_nothing_is_created_by_a_dry_run_a_refusal_or_an_export(run, tmp_path):
    assert "Would add 2 ratings" in run("import", "-", "--dry-run", stdin=CSV).stdout
    run("import", "-", "--scale", "-1", "1", stdin=CSV, code=1)
    run("import", "missing.csv", code=1)
    run("import", code=2)
    run("seed", "jazz", code=2)
    assert run("export", code=1).stdout == ""
    run("export", "out.csv", code=1)
    assert not list(tmp_path.iterdir())


def test_a_wrong_database_is_refused_before_the_source_is_read(run):
    Path("notes.txt").write_text("not a database, and long enough to be told from one\n" * 5)
    with closing(sqlite3.connect("shop.db")) as shop:
        shop.execute("CREATE TABLE users (id)")
    assert "not a database" in run("import", "missing.csv", "--db", "notes.txt", code=1).stderr
    assert "another program" in run("import", "missing.csv", "--db", "shop.db", code=1).stderr


def test_sync_follows_an_application_table(run, place, stored):
    call = ("import", "sqlite:///shop.db", "--query", "SELECT * FROM reviews", "--sync")
    with closing(sqlite3.connect("shop.db", isolation_level=None)) as shop:
        shop.execute("CREATE TABLE reviews (customer, product, stars)")
        shop.execute("INSERT INTO reviews VALUES ('Sam', 'kettle', 4), ('Amy', 'lamp', 2)")
        run(*call, "--db", place)
        shop.execute("DELETE FROM reviews WHERE customer = 'Amy'")
        assert "Removed 1 rating; 1 unchanged." in run(*call, "--db", place).stdout
    with tastesim.connect(place) as db:
        assert stored(db) == {("Sam", "kettle"): 4}


def test_the_report_sends_no_control_characters_to_a_terminal(run):
    text = run("import", "-", stdin=CSV + "a\x1b[2J,Up,1\nA\x1b[2J,Up,2\n").stdout
    assert "differ only in case" in text
    assert "\x1b" not in text
