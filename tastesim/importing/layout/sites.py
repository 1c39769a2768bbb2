"""One person's list: a site's export, or any table read as one user's."""

import tomllib
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from unicodedata import normalize

from tastesim import file_limits
from tastesim.errors import LimitError
from tastesim.importing.headers import key
from tastesim.importing.layout.columns import Column
from tastesim.importing.layout.layouts import LeftOut, LongLayout, SiteExport
from tastesim.importing.layout.roles import find_times
from tastesim.importing.layout.sample import Sample
from tastesim.importing.read_options import NAME, give
from tastesim.importing.rows import Work
from tastesim.importing.table import Chunk
from tastesim.text import quoted


@cache
def _sites() -> list[SiteExport]:
    text = Path(__file__).with_name("sites.toml").read_text(encoding="utf-8")
    return [SiteExport(**site) for site in tomllib.loads(text)["site"]]


def _by_key(sample: Sample) -> dict[str, Column]:
    usable = (
        c for c in sample.columns if c.header and sample.reasons.get(c) is not LeftOut.IGNORED
    )
    return {key(column.header): column for column in usable}


def find_site(sample: Sample) -> LongLayout | None:
    headers = {key(column.header) for column in sample.columns}
    site = next((site for site in _sites() if headers >= set(map(key, site.headers))), None)
    if site is None or sample.is_own:
        return None
    columns, options = _by_key(sample), sample.options
    item, rating = columns.get(key(site.item)), columns.get(key(site.rating))
    if item is None or sample.given.get("rating", rating) is not rating:
        return None
    options.refuse(f"a {site.name} export", "users_in", "keep_cols", "kind_col", "amount_col")
    if rating is None and options.wants_ratings:
        fixes = "give the ratings file", give("if it lists what was watched", kind="watch")
        raise sample.unclear(f"this {site.name} export has no ratings.", *fixes, give(likes=True))
    user = sample.given.get("user")
    if user is None and options.user is None:
        raise sample.unclear(f"this is one person's {site.name} export.", give(user=NAME))
    rating = None if options.kind else rating
    dated = [columns[name] for name in map(key, site.times) if name in columns]
    times = find_times(sample, sorted(dated, key=lambda column: not column.filled))
    return LongLayout((user,) if user else (), sample.given.get("item", item), rating, times, site)


def with_full_names(sample: Sample, layout: LongLayout, chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    """The rows with the year in each title, works of one name kept apart, and times filled in."""
    site, columns = layout.site, _by_key(sample)
    year, spare_times = None, []
    apart: list[Column] = []
    if site and key(layout.item.header) == key(site.item):
        year, apart = columns.get(key(site.year)), [*filter(None, [columns.get(key(site.apart))])]
    elif not layout.user and layout.item.rank and sample.options.wants_ratings:
        apart = [column for column in sample.telling_apart() if column is not layout.item]
    if site and "time" not in sample.given:
        spare = (columns.get(key(name)) for name in site.times)
        spare_times = [column for column in spare if column and column not in sample.reasons]
    if not site and not apart:
        yield from chunks
        return
    rows, lines = _whole(sample, chunks)
    at = layout.item.index
    for row in rows:
        row[at] = row[at].strip()
        if year and row[at] and row[year.index].strip():
            row[at] += f" ({row[year.index].strip().removesuffix('.0')})"
        if layout.times and spare_times:
            filled = (row[column.index] for column in spare_times if row[column.index].strip())
            row[layout.times.column.index] = next(filled, "")
    if year:
        sample.reasons[year] = LeftOut.IN_NAME
    if apart:
        unrated = {"", *(site.missing if site else ())}
        rating = layout.rating
        rated = [row for row in rows if not rating or row[rating.index].strip() not in unrated]
        _keep_apart(sample, site, rated, at, apart)
    yield Chunk(rows, lines)


def _keep_apart(
    sample: Sample, site: SiteExport | None, rows: list[list[str]], at: int, apart: list[Column]
) -> None:
    marks = (" ".join(" ".join(row[c.index] for c in apart).split()) for row in rows)
    works = [
        Work(normalize("NFC", row[at]), site.name if site else "", mark)
        for row, mark in zip(rows, marks, strict=True)
    ]
    namesakes = Counter(work.title for work in set(works))
    for row, work in zip(rows, works, strict=True):
        if not (work.title and work.mark):
            continue
        if namesakes[work.title] > 1:
            row[at] = work.full_name
            sample.note_one_of_many(
                f"Several works are named {quoted(work.title)}: one is {quoted(row[at])}."
            )
        if site and site.lasting:
            sample.works[normalize("NFC", row[at])] = work


def _whole(sample: Sample, chunks: Iterator[Chunk]) -> tuple[list[list[str]], list[int]]:
    rows: list[list[str]] = []
    lines: list[int] = []
    for chunk in chunks:
        rows += map(list, chunk.rows)
        lines += chunk.lines
        if (
            len(rows) > file_limits.SITE_ROWS
            or len(rows) * len(sample.columns) > 40 * file_limits.SITE_ROWS
        ):
            raise LimitError(
                f"{sample.table.label} has over {file_limits.SITE_ROWS:,} rows, the limit for one "
                "person's list.",
                "Split it.",
            )
    return rows, lines
