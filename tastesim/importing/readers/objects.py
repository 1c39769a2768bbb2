"""JSON and Python values to a table: tuples, records, dictionaries and data frames."""

import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from decimal import Decimal
from itertools import accumulate, chain, islice
from numbers import Real
from typing import Any

from tastesim import file_limits
from tastesim.errors import InputError, LimitError
from tastesim.importing.headers import VAGUE, is_a, meaning, role_of
from tastesim.importing.read_options import ReadOptions
from tastesim.importing.table import NESTED, Table, TextRow, chunked
from tastesim.text import quoted

_KEY_RECORDS = 2_000  # of a stream, the records whose keys make the header
_FRAME_CELLS = 100_000
_LISTS = (list, tuple, set, frozenset)


def cell_text(value: Any) -> str:
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, float):  # spreadsheets and frames hold the id 311 as 311.0
        return "" if value != value else float.__repr__(value).removesuffix(".0")
    if value is None:
        return ""
    if isinstance(value, int):
        return str(value) if value.bit_length() < 4_000 else f"{NESTED}a huge number"
    if getattr(value, "ndim", 0) == 1 and hasattr(value, "tolist"):  # a frame holds a list so
        value = value.tolist()
    if isinstance(value, list | tuple) and any(isinstance(part, Real) for part in value[:1]):
        return NESTED + "|".join(cell_text(part) or "NaN" for part in value)  # such as a vector
    if isinstance(value, (*_LISTS, dict)):
        return NESTED + "|".join(part for part in value if isinstance(part, str))
    if isinstance(value, Decimal) and abs(value.adjusted()) < 100:  # str() writes 0 as 0E-10
        return re.sub(r"\.0*$|(\.\d*[1-9])0+$", r"\1", f"{value:f}").replace("NaN", "")
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    text = str(value)
    return "" if text in ("<NA>", "NaT", "nan", "NaN") else text


def row_text(values: Iterable[Any]) -> TextRow:
    return [value if type(value) is str else cell_text(value) for value in values]


def read_object(label: str, source: Any, options: ReadOptions) -> Table:
    if hasattr(source, "collect_schema") and hasattr(source, "collect"):  # a lazy Polars frame
        source = source.collect()
    if hasattr(source, "iter_rows") and hasattr(source, "columns"):
        return _with_header(label, source.columns, source.iter_rows())
    if hasattr(source, "iloc"):
        return _read_pandas(label, source if source.ndim == 2 else source.to_frame("rating"))
    if isinstance(source, Mapping):
        return _read_mapping(label, source, options)
    if not _is_sequence(source):
        raise InputError(
            f"{label} is a single {type(source).__name__}.",
            "Give a file, rows of (user, item, rating), a dictionary or a data frame.",
        )
    return read_rows(label, enumerate(source, 1), "record", whole=isinstance(source, Sized))


def _is_sequence(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _with_header(label: str, header: Iterable[Any] | None, rows: Iterable[Any]) -> Table:
    chunks = chunked(enumerate(map(row_text, rows), 1))
    return Table(label, chunks, "row", None if header is None else row_text(header), ordered=True)


def _read_pandas(label: str, frame: Any) -> Table:
    names = [name[-1] if isinstance(name, tuple) else name for name in frame.columns]
    indexed = any(frame.index.names) or type(frame.index).__name__ != "RangeIndex"
    levels = list(frame.index.names) if indexed else []
    step = _FRAME_CELLS // (len(names) + 1) + 1

    def rows() -> Iterator[Any]:
        for start in range(0, len(frame), step):
            for row in frame.iloc[start : start + step].itertuples(index=indexed, name=None):
                yield (*row[0], *row[1:]) if len(levels) > 1 else row

    unnamed = not indexed and names == list(range(len(names)))
    return _with_header(label, None if unnamed else levels + names, rows())


def read_rows(
    label: str, values: Iterator[tuple[int, Any]], unit: str, whole: bool = False
) -> Table:
    """Numbered tuples or records. With `whole`, they are in memory and all keys are looked at."""
    first = list(values if whole else islice(values, _KEY_RECORDS))
    table = Table(label, iter(()), unit, ordered=True)
    if first and isinstance(first[0][1], Mapping):
        keys: dict[Any, None] = {}
        for _, record in _flat_records(table, first):
            keys.update(dict.fromkeys(record))
        if len(keys) > file_limits.COLUMNS:
            raise LimitError(
                f"{label} has over {file_limits.COLUMNS:,} keys.", "Give a record per rating."
            )
        table.header, table.ordered = row_text(keys), False
        table.chunks = chunked(_record_rows(table, keys, chain(first, values)))
    else:
        table.header = getattr(first[0][1], "_fields", None) if first else None
        table.chunks = chunked(_tuple_rows(table, chain(first, values)))
    return table


def _tuple_rows(table: Table, values: Iterable[tuple[int, Any]]) -> Iterator[tuple[int, TextRow]]:
    for line, row in values:
        if type(row) is not tuple and (not _is_sequence(row) or isinstance(row, set)):
            raise InputError(f"{table.place(line)} is not a row.", "Give (user, item, rating).")
        yield line, row_text(row)


def _record_rows(
    table: Table, keys: Mapping[Any, None], records: Iterable[tuple[int, Any]]
) -> Iterator[tuple[int, TextRow]]:
    for line, record in _flat_records(table, records):
        if not record.keys() <= keys.keys() and len(table.late_columns) < 1_000:
            for key in record.keys() - keys.keys():
                table.late_columns.setdefault(cell_text(key), line)
        yield line, row_text(map(record.get, keys))


def _flat_records(table: Table, records: Iterable[tuple[int, Any]]) -> Iterator[tuple[int, Any]]:
    """The records by their leaves. A user's record with a list of items gives one for each item."""
    for line, record in records:
        if type(record) is not dict and not isinstance(record, Mapping):
            raise InputError(f"{table.place(line)} is not a record like the first.", "Make it one.")
        if {dict, list}.isdisjoint(map(type, record.values())):
            yield line, record
            continue
        flat = _leaves(record)
        entries = next(filter(None, (_entries(str(k), v) for k, v in flat.items())), [])
        meanings = (meaning(str(key)) for key in flat)  # a bare "name" may be a product's
        has_user = entries and any(role == "user" and rank != VAGUE for role, rank in meanings)
        plain = {k: v for k, v in flat.items() if type(v) is not list} if has_user else flat
        yield from ((line, {**plain, **entry}) for entry in (entries if has_user else [{}]))


def _entries(key: str, value: Any) -> list[dict[Any, Any]]:
    """The records of a list such as an order's lines, if they name items."""
    if type(value) is not list or set(map(type, value)) != {dict}:
        return []
    owner = key.removesuffix("s")  # the "id" in "products" becomes "product.id"
    entries = [
        {
            k if role_of(str(k)) and k != "name" else f"{owner}.{k}": v
            for k, v in _leaves(each).items()
        }
        for each in value
    ]
    return entries if "item" in map(role_of, map(str, entries[0])) else []


def _leaves(record: Mapping[Any, Any], depth: int = 0) -> dict[Any, Any]:
    """A record with {"user": {"id": 7}} as {"user.id": 7}."""
    flat: dict[Any, Any] = {}
    for key, value in record.items():
        if type(value) is dict and depth < file_limits.JSON_NESTING:
            holds_ratings = role_of(str(key)) == "rating" or is_a("wrapper", str(key))
            name = "{} [{}]" if holds_ratings else "{}.{}"
            flat |= {name.format(key, k): v for k, v in _leaves(value, depth + 1).items()}
        else:
            flat[key] = value
    return flat


def _read_mapping(label: str, source: Mapping[Any, Any], options: ReadOptions) -> Table:
    keys = row_text(source)
    values = list(source.values())
    inner = {
        key: value
        for key, value in zip(keys, values, strict=True)
        if isinstance(value, Mapping) or _is_sequence(value)
    }
    roles = {role_of(key) for key in keys}
    names_columns = "item" in roles and bool(roles & {"user", "rating"})
    if not inner and source:
        if options.user is not None and not names_columns:
            return _with_header(label, ("item", "rating"), source.items())
        return read_rows(label, enumerate([source], 1), "record")
    if {"columns", "data"} <= set(inner) <= {"columns", "data", "index"} and _holds_lists(
        inner["data"]
    ):
        return _read_split(label, inner)
    wrapped = [value for key, value in inner.items() if is_a("wrapper", key) and _wraps(value)]
    if len(wrapped) == 1:
        return read_object(label, wrapped[0], options)
    if len(inner) < len(source) and names_columns:
        return read_rows(label, enumerate([source], 1), "record")
    if (names_columns or options.item_col in keys) and (rows := _as_columns(label, values)):
        return _with_header(label, keys, rows)
    if values and isinstance(values[0], Mapping) and _is_record(values[0]):
        return read_rows(label, enumerate(values, 1), "record", whole=True)
    return _read_by_name(label, source, options)


def _is_record(entry: Mapping[Any, Any]) -> bool:
    """Whether the outer keys are mere row numbers, as with pandas' orient="index"."""
    roles = {role_of(cell_text(name)) for name in islice(entry, 50)}
    return roles >= {"user", "item", "rating"}


def _holds_lists(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(row, list) for row in value)


def _read_split(label: str, parts: Mapping[str, Any]) -> Table:
    """What pandas writes with orient="split"."""
    index = list(parts.get("index", ()))
    if len(index) != len(parts["data"]):
        return _with_header(label, parts["columns"], parts["data"])
    rows = ([name, *row] for name, row in zip(index, parts["data"], strict=True))
    return _with_header(label, ["", *parts["columns"]], rows)


def _wraps(value: Any) -> bool:
    """Whether a value holds a table, rather than one user's ratings."""
    if isinstance(value, Mapping):
        return bool(value) and all(isinstance(each, Mapping) for each in value.values())
    return isinstance(value, list) and (not value or isinstance(value[0], Mapping | list | tuple))


def _as_columns(label: str, columns: Sequence[Any]) -> Iterable[Any] | None:
    if all(isinstance(column, Mapping) for column in columns):  # pandas' to_dict and to_json
        numbers = dict.fromkeys(chain.from_iterable(columns))
        if not all(str(number).isdigit() for number in numbers):
            return None
        return ([column.get(number) for column in columns] for number in numbers)
    lists = [list(column) for column in columns if _is_sequence(column)]
    if len(lists) < len(columns) or len(set(map(len, lists))) > 1:
        raise InputError(f"The columns of {label} differ in length.", "Make them equally long.")
    return zip(*lists, strict=True)


def _read_by_name(label: str, source: Mapping[Any, Any], options: ReadOptions) -> Table:
    """Each user with their ratings: a dictionary, pairs, records, or a list of liked items."""
    outer, inner = ("item", "user") if options.users_in == "columns" else ("user", "item")

    def records() -> Iterator[Mapping[Any, Any]]:
        for name, entries in source.items():
            if not isinstance(entries, Mapping) and not _is_sequence(entries):
                raise InputError(
                    f"{label}: {quoted(cell_text(name))} holds no ratings.",
                    'Give each user a dictionary, as in {"Sam": {"Phoenix": 5}}.',
                )
            for entry in entries.items() if isinstance(entries, Mapping) else entries:
                if isinstance(entry, Mapping):
                    yield {outer: name, **entry}
                else:
                    parts = entry if isinstance(entry, list | tuple) else [entry]
                    yield dict(zip((outer, inner, "rating", "time"), (name, *parts), strict=False))

    table = read_rows(label, enumerate(records(), 1), "entry")
    table.keyed = True
    table.notes.append(f"The outer keys are {outer}s.")
    return table


_NOT_A_BRACKET = re.compile(r'(?:[^"\[\]{}]++|"(?:[^"\\]++|\\.)*+"?)++', re.DOTALL)
_STEP = {"[": 1, "{": 1, "]": -1, "}": -1}
_TWO_VALUES = re.compile(r"\s*+[\[{][^\n\r]*[\]}][ \t]*+[\r\n]\s*+[\[{]")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"one object has the key {quoted(key)} twice")
    return found


_decode = json.JSONDecoder(object_pairs_hook=_without_repeats).decode


def read_json(label: str, blocks: Iterator[str], options: ReadOptions) -> Table:
    start = next(blocks) + next(blocks, "")
    blocks = chain([start], blocks)
    if _TWO_VALUES.match(start):
        return read_rows(label, _values(label, blocks), "line")
    return read_object(label, _parse(label, _whole(label, blocks), 1), options)


def _whole(label: str, blocks: Iterable[str]) -> str:
    parts, size = [], 0
    for block in blocks:
        parts.append(block)
        size += len(block)
        if size > file_limits.JSON_CHARACTERS:
            raise LimitError(
                f"{label} has more than {file_limits.JSON_CHARACTERS:,} characters, "
                "the limit for one JSON document.",
                "Give JSON Lines or CSV, which have none.",
            )
    return "".join(parts)


def _values(label: str, blocks: Iterable[str]) -> Iterator[tuple[int, Any]]:
    lines = chain.from_iterable(io.StringIO(block, newline=None) for block in blocks)
    for number, line in enumerate(lines, 1):
        if len(line) >= file_limits.ROW_CHARACTERS:
            raise LimitError(
                f"{label}, line {number} has more than {file_limits.ROW_CHARACTERS:,} characters.",
                "Give one rating on each line.",
            )
        if not line.isspace():
            yield number, _parse(label, line.rstrip(), number)


def _parse(label: str, text: str, line: int) -> Any:
    if (
        len(text) > file_limits.JSON_NESTING
        and text.count("[") + text.count("{") > file_limits.JSON_NESTING
    ):
        depths = accumulate(map(_STEP.__getitem__, _NOT_A_BRACKET.sub("", text)))
        if any(map(file_limits.JSON_NESTING.__lt__, depths)):
            raise LimitError(
                f"{label} nests more than {file_limits.JSON_NESTING} levels deep from line {line}.",
                "Give flat records of user, item and rating.",
            )
    try:
        return _decode(text)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{label}, line {line + error.lineno - 1}, column {error.colno} is not valid JSON: "
            f"{error.msg.removesuffix(' at')}.",
            "Correct it, or export the file again.",
        ) from None
    except ValueError as error:
        raise InputError(f"{label}, from line {line}: {error}.", "Correct it.") from None
