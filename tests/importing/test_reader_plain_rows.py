"""The quick way through plain rows gives what the csv module does."""

import csv
import io
import random

import pytest

import tastesim
from tastesim.importing.readers.plain_rows import split_plain

CELLS = ["", "1", "01", "1.0", "a b", "Zoë", "12345678", "123456789", "1234567é", "漢字", "x\ty"]


@pytest.mark.parametrize("seed", range(5))
def test_it_equals_the_csv_module_or_declines(seed):
    chance, taken = random.Random(seed), 0
    for _ in range(200):
        separator, width = chance.choice(",;|"), chance.randint(2, 4)
        pools = [chance.sample(CELLS, 3) for _ in range(width)]
        lines = [separator.join(map(chance.choice, pools)) for _ in range(chance.randint(1, 9))]
        if chance.random() < 0.4:
            lines[chance.randrange(len(lines))] += chance.choice([separator, '"', "\r", "\n"])
        text = "".join(line + chance.choice(["\n", "\r\n"]) for line in lines)
        if rows := split_plain(text, separator):
            taken += 1
            expected = [*csv.reader(io.StringIO(text, newline=""), delimiter=separator)]
            assert [list(row) for row in rows] == expected
            assert (rows[-1], [list(row) for row in rows[1:]]) == (expected[-1], expected[1:])
    assert taken > 100


@pytest.mark.parametrize("text", ["a,b\nc, d\n", "a,b\nc\nd,e,f\n", "a,b\nc,d", "a,b\0\na,b\n"])
def test_what_is_not_plain_is_left_to_the_careful_reader(text):
    assert split_plain(text, ",") is None


def test_a_separator_of_two_characters():
    assert list(split_plain("1::a:b::5\n", "::")) == [("1", "a:b", "5")]
    assert split_plain("1::a\tb::5\n", "::") is None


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
