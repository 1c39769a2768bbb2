"""The quick way through plain rows gives what the careful one does."""

import random

import pytest

import tastesim
from tastesim.importing.readers import delimited
from tastesim.importing.readers.delimited import _split_plain as split_plain

CELLS = ["", "1", "01", "b c", "Zoë", "12345678", "123456789", "1234567é", "漢字"]


@pytest.mark.parametrize("separator", [",", "\t", "::"])
def test_one_split_for_all_rows_agrees_with_a_split_for_each(separator):
    chance, quick = random.Random(0), 0
    pieces = [*CELLS, ":", " ", separator, "\n", "\r\n", "\r", '"']
    for _ in range(1500):
        cells = [chance.choices(pieces, [18] * len(CELLS) + [1] * 7, k=3) for _ in range(3)]
        text = "".join(separator.join(row) + chance.choice(["\n", "\r\n"]) for row in cells)
        text = text[: chance.choice([None, None, None, -1])]
        if rows := split_plain(text, separator):
            quick += 1
            (usual, _), next_line, rest = delimited._split(text, 1, separator)
            assert ([*map(list, rows)], len(rows) + 1, "") == (usual, next_line, rest), text
            assert (rows[-1], [*map(list, rows[1:])]) == (usual[-1], usual[1:])
    assert quick > 300


@pytest.mark.parametrize("text", ["a,b\nc, d\n", "a,b\nc\nd,e,f\n", "a,b\nc,d"])
def test_what_is_not_plain_is_left_to_the_careful_reader(text):
    assert split_plain(text, ",") is None


def test_a_separator_of_two_characters():
    assert list(split_plain("1::a:b::5\n", "::")) == [("1", "a:b", "5")]
    assert list(split_plain("1::a\tb::5\n", "::")) == [("1", "a\tb", "5")]


def test_a_long_file_keeps_its_order_and_its_line_numbers(empty_file, tmp_path):
    lines = [f"u{n * 7 % 5_003},i{n * 13 % 991},{1 + n % 5}" for n in range(40_000)]
    lines[2_000:2_000] = ['"u, quoted",i1,4', ""]
    lines[15_000:15_000] = ["u1,unrated,", "user,item,rating"]
    (path := tmp_path / "long.csv").write_text("user,item,rating\n" + "\n".join(lines) + "\n")
    with tastesim.connect(empty_file) as db:
        assert db.import_ratings(path).added == 40_001
        stored = [name for (name,) in db.sql("SELECT name FROM items ORDER BY id")]
        assert stored == [f"i{n * 13 % 991}" for n in range(991)]
        path.write_text(path.read_text().replace(f"\n{lines[39_000]}\n", "\nu1,i1,bad\n"))
        with pytest.raises(tastesim.InputError, match="line 39002"):
            db.import_ratings(path)


@pytest.mark.parametrize("quote", ["", '"'])
def test_names_are_numbered_by_line_where_ratings_and_events_mix(empty_file, tmp_path, quote):
    kinds = ("view,", "rating,4", "view,", "rating,2", "rating,5")
    lines = (f"{quote}u{n % 700}{quote},i{n},{kinds[n % 5]}\n" for n in range(5_000))
    (path := tmp_path / "mixed.csv").write_text("user,item,kind,rating\n" + "".join(lines))
    with tastesim.connect(empty_file) as db:
        db.import_ratings(path)
        assert db.sql("SELECT name FROM items ORDER BY id") == [(f"i{n}",) for n in range(5_000)]
        assert db.sql("SELECT name FROM users ORDER BY id") == [(f"u{n}",) for n in range(700)]
