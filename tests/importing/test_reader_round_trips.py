"""Random ratings, written in every layout and dialect, come back the same."""

import csv
import gzip
import io
import json
import random
from datetime import UTC, datetime

import pytest

from importing.reader_tools import ods, ratings, read
from tastesim.text import guard_formula

SEEDS = 15
USERS = ["Sam", "Siti Nur", "O'Neil", "José", "李明", "007", "7", "NA", "Lee, Al", "Max", "None"]
ITEMS = ["Up", "311", "0012", "AC/DC", "a;b", "x|y", 'The "Best" One', "Sum 41", "M*A*S*H", "Yes"]
HOSTILE = [
    *("Total", "Average", "Name", "Timestamp", "user", "item", "rating", "user_name", "NA", "007"),
    *("=1+1", "'=x", "''-", '="a"', "@a", "-", "---", "# a", "sep=;", "a\nb", "a\r\nb", "a\tb"),
    *('"', 'a"', '\\"', "a\\", 'a\\",b', "a;b;1", "a::b::2", "[1]", "{", "Rate [x]", "Sam (2)"),
    *("Sam", "sam", "1", "2024-01-01", "é", "user_name \\ item_name", "a (1-5)", "\ufeffa"),
]


def some_ratings(rng, users, items):
    users, items = rng.sample(users, rng.randint(4, 6)), rng.sample(items, rng.randint(4, 6))
    scale = rng.choice([[1, 2, 3, 4, 5], [0.5, 1.5, 3, 4.5], [0, 3, 7, 10], [-2.25, 0, 9.75]])
    return [(u, i, rng.choice(scale)) for u in users for i in items if rng.random() < 0.8]


def long_table(rng, rows, spell):
    columns = {
        rng.choice(["user", "User ID", "reviewer_name", "NAME"]): [row[0] for row in rows],
        rng.choice(["item", "movieId", "Band", "Book Title"]): [row[1] for row in rows],
        rng.choice(["rating", "Score", "stars"]): [spell(row[2]) for row in rows],
    }
    decoys = {
        "id": range(1, len(rows) + 1),
        "food_rating": [rng.randint(1, 5) for _ in rows],
        "timestamp": [rng.randint(10**9, 2 * 10**9) for _ in rows],
        "comment": [rng.choice(["", "so, so", "5"]) for _ in rows],
    }
    columns |= {name: cells for name, cells in decoys.items() if rng.random() < 0.4}
    header = rng.sample(list(columns), len(columns))
    return [header, *zip(*(columns[name] for name in header), strict=True)]


def headerless(rng, rows, spell):
    time = [1_400_000_000] * rng.randint(0, 1)
    return [[user, item, spell(rating), *time] for user, item, rating in rows]


def cells_by_row(rows, spell, blank=""):
    found = {(row, column): spell(rating) for row, column, rating in rows}
    names, columns = (list(dict.fromkeys(pair[side] for pair in found)) for side in (0, 1))
    return columns, [
        [name, *(found.get((name, each), blank) for each in columns)] for name in names
    ]


def grid(rng, rows, spell):
    corner = rng.choice(["", "Name", "user", "Film", "band"])
    if corner in ("Film", "band"):
        rows = [(item, user, rating) for user, item, rating in rows]
    columns, body = cells_by_row(rows, spell, rng.choice(["", "N/A", "-"]))
    if rng.random() < 0.5:
        return [[corner, *columns], *body]
    total = ["Total", *[12] * len(columns), ""]
    return [[corner, *columns, "Average"], *([*row, 3] for row in body), total]


def form(rng, rows, spell):
    ask = rng.choice(["Rate these [{}]", "How would you rate {}?", "Please rate - {}", "{}"])
    words = rng.choice(["{}", "{} - so so", "{} stars"])
    columns, body = cells_by_row(rows, lambda rating: words.format(spell(rating)))
    header = ["Timestamp", "Age", "Your name", *map(ask.format, columns)]
    return [header, *(["3/19/2024 18:02:11", 31, *row] for row in body)]


def as_text(rng, table, separator):
    if rng.random() < 0.3:
        table = [["Our ratings"], [], *table]
    if rng.random() < 0.3:
        table = [*table[:-1], [], table[-1], [""] * len(table[-1])]
    end = rng.choice(["\n", "\r\n", "\r"])
    if separator == "::":
        text = "".join("::".join(map(str, row)) + end for row in table)
    else:
        quoting = csv.QUOTE_ALL if separator == " " else rng.choice([0, csv.QUOTE_ALL])
        escapes = rng.choice([{}, {"doublequote": False, "escapechar": "\\"}])
        style = {"delimiter": separator, "lineterminator": end, "quoting": quoting, **escapes}
        csv.writer(file := io.StringIO(), **style).writerows(table)
        text = file.getvalue()
    data = text.encode(rng.choice(["utf-8", "utf-8-sig"]))
    return gzip.compress(data) if rng.random() < 0.2 else data


@pytest.mark.parametrize("separator", [",", ";", "\t", "|", "::", " "])
@pytest.mark.parametrize("layout", [long_table, headerless, grid, form])
def test_delimited_text(layout, separator):
    for seed in range(SEEDS):
        rng = random.Random(f"{seed}{separator}")
        rows = some_ratings(rng, USERS, ITEMS)
        point = rng.choice(".,")
        table = layout(rng, rows, lambda rating, point=point: str(rating).replace(".", point))
        assert sorted(ratings(as_text(rng, table, separator))) == sorted(rows), (seed, table)


@pytest.mark.parametrize("layout", [long_table, headerless, grid, form])
def test_workbooks_and_json(layout):
    rng = random.Random(1)
    rows = some_ratings(rng, USERS, ITEMS)
    header, *body = table = layout(rng, rows, float)
    sources = [ods(table), json.dumps(table)]
    if layout is not headerless:
        records = [dict(zip(header, row, strict=True)) for row in body]
        sources += [json.dumps(records, indent=1), "\n".join(map(json.dumps, records))]
    for source in sources:
        assert sorted(ratings(source)) == sorted(rows)


def as_csv(table):
    guarded = [[guard_formula(c) if isinstance(c, str) else c for c in row] for row in table]
    csv.writer(file := io.StringIO()).writerows(guarded)
    return file.getvalue()


def test_own_exports_read_back_whatever_the_names():
    header = ["user_name", "item_name", "rating", "rated_at"]
    for seed in range(10 * SEEDS):
        rng = random.Random(seed)
        users, items = (rng.sample(HOSTILE, rng.randint(1, 4)) for _ in range(2))
        values, times = [-1.0, 99.0, 1.0, 4.5, 1e-07, 0.1 + 0.2], [None, 0, -5, 1_700_000_000]
        rows = [(u, i, rng.choice(values), rng.choice(times)) for u in users for i in items]
        spelled = [
            (*row, None if at is None else f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M:%S}")
            for *row, at in rows
        ]
        records = [dict(zip(header, row, strict=True)) for row in spelled]
        for text in (
            as_csv([header, *spelled]),
            json.dumps(records),
            json.dumps({"results": records, "reason": None}),
        ):
            assert read(text)[0] == rows, text
        rated = [row[:3] for row in rows]
        columns, body = cells_by_row(rated, float)
        text = as_csv([["user_name \\ item_name", *columns], *body])
        assert ratings(text) == rated, text


@pytest.mark.parametrize(
    "text",
    [
        "user_name,item_name,rating,rated_at\n",
        "user_name \\ item_name\n",
        "[]",
        '{"results": [], "reason": "no-ratings"}',
        "",
    ],
)
def test_an_empty_export_has_no_ratings(text):
    assert ratings(text) == []
