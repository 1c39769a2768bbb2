"""What the report says of some awkward files. cli/test_transfer_commands.py imports them all."""

from pathlib import Path

from importing.reader_tools import read

FOLDER = Path(__file__).with_name("cases")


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
