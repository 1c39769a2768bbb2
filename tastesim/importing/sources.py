"""The ways in: ratings, a catalogue or pairs, from any source.

A source is a path, "-" for stdin, an open file, a database URL or Engine (with `query`), rows as
tuples or dictionaries, a dictionary of dictionaries, or a pandas or Polars frame. It goes through
three steps: to a `Table` of text, from the table's `Sample` to a layout, and then to rows.
"""

import io
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from tastesim.errors import OptionError
from tastesim.importing.extract.baskets import BasketReading, looks_like_baskets
from tastesim.importing.extract.catalog import CatalogReading, looks_like_catalog
from tastesim.importing.extract.grids import GridReading
from tastesim.importing.extract.long_tables import LongReading
from tastesim.importing.extract.reading import Reading
from tastesim.importing.layout.form_questions import find_questions
from tastesim.importing.layout.grid_layout import find_grid, is_grid
from tastesim.importing.layout.long_layout import find_long, find_site
from tastesim.importing.layout.sample import Sample
from tastesim.importing.read_options import CATALOG_OPTIONS, ReadOptions, give
from tastesim.importing.readers.files import open_file
from tastesim.importing.readers.objects import read_object
from tastesim.importing.readers.sql_query import read_query
from tastesim.importing.rows import Catalog, FirstRows
from tastesim.importing.table import Table
from tastesim.messages import hint

_URL = re.compile(r"[a-zA-Z][\w+.-]+://")
_RATINGS_FILE = r"(.*[-_])?ratings\.\w+|u\.data"
_CATALOG_FILE = r"(.*[-_])?(movies|items|books|catalog|catalogue)\.\w+"
_RATING_OPTIONS = ["rating_col", "time_col", "users_in", "missing", "likes", "words", "keep_cols"]
_RATING_OPTIONS += ["kind", "kind_col", "amount_col", "value_col", "baskets"]


@contextmanager
def open_ratings(source: object, options: ReadOptions) -> Iterator[Reading]:
    unset: dict[str, Any] = dict.fromkeys(CATALOG_OPTIONS)  # they are the catalogue's
    options = replace(options, **unset)
    with ExitStack() as stack:
        yield _reading_for(Sample(_open(source, options, _RATINGS_FILE, stack), options))


def first_rows(source: object, options: ReadOptions, *, catalog: bool) -> FirstRows:
    with ExitStack() as stack:
        table = _open(source, options, _CATALOG_FILE if catalog else _RATINGS_FILE, stack)
        sample = Sample(table, options)
    found = find_questions(sample.names, is_form=any(c.is_time for c in sample.columns[:5]))
    headings = tuple(q.item if q else name for q, name in zip(found, sample.names, strict=True))
    return FirstRows(sample.names, headings, sample.preview, looks_like_catalog(sample))


def _reading_for(sample: Sample) -> Reading:
    """Decide whether the table holds baskets, is a grid, or has one rating or event in each row."""
    options = sample.options
    if not sample.columns:
        return Reading(sample)
    if options.baskets:
        return BasketReading(sample)
    is_told = sample.given or options.users_in or options.words or sample.is_own
    if not is_told and looks_like_baskets(sample):
        raise sample.unclear("each line looks like a basket of items.", give(baskets=True))
    if not find_site(sample) and is_grid(sample):
        return GridReading(sample, find_grid(sample))
    return LongReading(sample, find_long(sample))


def read_catalog(source: object, options: ReadOptions) -> Catalog:
    options.refuse("a catalogue", "user", "user_col", "skip_bad", *_RATING_OPTIONS)
    with ExitStack() as stack:
        sample = Sample(_open(source, options, _CATALOG_FILE, stack), options)
        return CatalogReading(sample).catalog() if sample.columns else Catalog()


@contextmanager
def open_pairs(source: object, options: ReadOptions) -> Iterator[Iterator[tuple[str, str]]]:
    """Each row's user and item."""
    options.refuse("pairs", "skip_bad", *_RATING_OPTIONS)
    with ExitStack() as stack:
        sample = Sample(_open(source, options, _RATINGS_FILE, stack), options)
        reading = (
            LongReading(sample, find_long(sample, pairs=True))
            if sample.columns
            else Reading(sample)
        )
        reading.can_skip = False
        yield (
            pair for each in reading.batches() for pair in zip(each.users, each.items, strict=True)
        )


def _open(source: object, options: ReadOptions, member: str, stack: ExitStack) -> Table:
    if options.query is not None:
        options.refuse("a query", "sheet", "encoding")
        return read_query(source, options.query, stack)
    if (isinstance(source, str) and _URL.match(source)) or hasattr(type(source), "raw_connection"):
        raise OptionError(
            "Nothing is fetched from the web, and a database needs a query.",
            hint(give("with a SELECT statement", query=None), "download the file first"),
        )
    if isinstance(source, bytes):
        source = io.BytesIO(source)
    if isinstance(source, str | os.PathLike) or callable(getattr(source, "read", None)):
        return open_file(source, options, member, stack)
    options.refuse("data that is not a file", "sheet", "encoding")
    return read_object("the data", source, options)
