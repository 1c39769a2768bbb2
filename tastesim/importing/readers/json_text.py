"""JSON and JSON Lines to a table."""

import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain
from typing import Any

from tastesim import file_limits
from tastesim.errors import InputError, LimitError
from tastesim.importing.read_options import ReadOptions
from tastesim.importing.readers.objects import read_object, read_rows
from tastesim.importing.table import Table
from tastesim.text import quoted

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
