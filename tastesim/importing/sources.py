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

from tastesim.errors import OptionError
from tastesim.importing.extract.catalog_entries import find_catalog, read_catalog
from tastesim.importing.extract.long_ratings import LongRatings
from tastesim.importing.extract.omissions import Omissions
from tastesim.importing.extract.reading import Reading
from tastesim.importing.layout.long_layout import find_long
from tastesim.importing.layout.sample import Sample
from tastesim.importing.read_options import ReadOptions, give
from tastesim.importing.readers.files import open_file
from tastesim.importing.readers.objects import read_object
from tastesim.importing.rows import CatalogEntry
from tastesim.importing.table import Table
from tastesim.messages import hint

__all__ = ["Reading", "open_catalog", "open_pairs", "open_ratings"]

_URL = re.compile(r"[a-zA-Z][\w+.-]+://")
_RATINGS_FILE = r"(.*[-_])?ratings\.\w+|u\.data"
_CATALOG_FILE = r"(.*[-_])?(movies|items|books|catalog|catalogue)\.\w+"
_RATING_OPTIONS = ["rating_col", "time_col", "users_in", "missing", "likes", "words", "keep_cols"]
_RATING_OPTIONS += ["kind", "kind_col", "amount_col", "baskets"]


@contextmanager
def open_ratings(source: object, options: ReadOptions) -> Iterator[Reading]:
    with ExitStack() as stack:
        yield Reading(Sample(_open(source, options, _RATINGS_FILE, stack), options))


@contextmanager
def open_catalog(source: object, options: ReadOptions) -> Iterator[Iterator[CatalogEntry]]:
    """Use as `with open_catalog(source, options) as entries:`."""
    options.refuse("a catalogue", "user", "user_col", "skip_bad", *_RATING_OPTIONS)
    with ExitStack() as stack:
        sample = Sample(_open(source, options, _CATALOG_FILE, stack), options)
        yield read_catalog(sample, find_catalog(sample)) if sample.columns else iter(())


@contextmanager
def open_pairs(source: object, options: ReadOptions) -> Iterator[Iterator[tuple[str, str]]]:
    """Use as `with open_pairs(source, options) as pairs:`, for each row's user and item."""
    options.refuse("pairs", "skip_bad", *_RATING_OPTIONS)
    with ExitStack() as stack:
        sample = Sample(_open(source, options, _RATINGS_FILE, stack), options)
        yield _pairs(sample) if sample.columns else iter(())


def _pairs(sample: Sample) -> Iterator[tuple[str, str]]:
    batches = LongRatings(sample, find_long(sample, pairs=True), Omissions(sample, can_skip=False))
    return (pair for batch in batches for pair in zip(batch.users, batch.items, strict=True))


def _open(source: object, options: ReadOptions, member: str, stack: ExitStack) -> Table:
    if options.query is not None:
        from tastesim.importing.readers.sql_query import read_query  # SQLAlchemy is slow to import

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
