import json
from pathlib import Path

import pytest

from importing.reader_tools import read, refusal

FOLDER = Path(__file__).with_name("cases")
CASES = json.loads((FOLDER / "files.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: " ".join([case["file"], *case["args"]]))
def test_case(case):
    flag, *value = case["args"] or [None]
    options = {flag[2:].replace("-", "_"): value[0] if value else True} if flag else {}
    if "error_mentions" in case:
        message = refusal(FOLDER / case["file"], **options)
        assert all(words in message for words in [case["file"], *case["error_mentions"]])
        return
    rows, _ = read(FOLDER / case["file"], **options)
    newest = {row[:2]: row[2] for row in sorted(rows, key=lambda row: row[3] or 0)}
    assert newest == {(user, item): rating for user, item, rating in case["ratings"]}


def test_the_report_lists_what_was_left_out():
    _, report = read(FOLDER / "grid-with-margins.csv")
    assert list(report.left_out) == ["ID", "Average", "line 6"]
    assert report.used == {"user": "Name"}
    assert "users in rows" in report.layout
    assert report.unrated == 3
    assert report.preview[0] == ("1", "Hailey", "4", "4.5", "", "4.25", "", "")


def test_the_report_names_skipped_cells_and_namesakes():
    _, report = read(FOLDER / "range-cell.csv", skip_bad=True)
    assert (report.skipped, report.unrated) == (1, 0)
    assert 'line 3, column 2 ("Phoenix"): "3-4"' in report.first_skipped[0]
    assert "Sam (2)" in read(FOLDER / "grid-same-name.csv")[1].notes[0]
