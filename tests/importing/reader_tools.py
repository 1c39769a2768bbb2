"""Shared by the tests of the readers."""

import io
import zipfile
from datetime import UTC, datetime
from xml.sax.saxutils import escape

import pytest

from tastesim.cli.output import COMMAND_LINE
from tastesim.errors import InputError
from tastesim.importing.read_options import ReadOptions
from tastesim.importing.rows import EventBatch
from tastesim.importing.sources import open_ratings
from tastesim.messages import worded


def upload(content, name="ratings.csv"):
    file = io.BytesIO(content.encode() if isinstance(content, str) else content)
    file.name = name
    return file


def read(source, **options):
    """The (user, item, rating, time) rows, or (user, item, kind, amount, time), and the report.

    A string is a file's text.
    """
    rows = []
    source = (
        upload(source) if isinstance(source, str | bytes) and "query" not in options else source
    )
    with open_ratings(source, ReadOptions(**options)) as reading:
        for batch in reading.batches():
            times = batch.times or [None] * len(batch.users)
            assert len(batch.lines) == len(batch.users)
            values = (
                [batch.kinds, batch.amounts] if isinstance(batch, EventBatch) else [batch.ratings]
            )
            rows += zip(batch.users, batch.items, *values, times, strict=True)
        return rows, reading.understood()


def ratings(source, **options):
    return [row[:-1] for row in read(source, **options)[0]]


def refusal(source, **options):
    with pytest.raises(InputError) as caught:
        read(source, **options)
    return worded(caught.value.message, COMMAND_LINE)


def seconds(*parts):
    return int(datetime(*parts, tzinfo=UTC).timestamp())


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def ods(rows):
    def cell(value):
        if isinstance(value, str):
            inside = f'office:value-type="string"><text:p>{escape(value)}</text:p>'
        else:
            inside = f'office:value-type="float" office:value="{value}">'
        return f"<table:table-cell {inside}</table:table-cell>"

    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    content = (
        f"<office:document-content {spaces}><office:body><office:spreadsheet>"
        f'<table:table table:name="Data">{body}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped(
        {"mimetype": kind, "META-INF/manifest.xml": "<manifest/>", "content.xml": content}
    )
