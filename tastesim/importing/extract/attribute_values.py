"""A catalogue's column of cells to numbers, yes or no, or text. The whole column decides."""

import re
from collections.abc import Collection, Mapping

from tastesim.importing.rows import AttributeColumn
from tastesim.storage.attributes import Kind, Value, kind_of, typed, yes_or_no
from tastesim.storage.schema.constants import AVAILABLE

NULLS = {"", "\\n", "null", "n/a", "#n/a", "nan", "<na>"}
_NULLS_UNLESS_TEXT = {"na", "none", "-", "?"}  # NA is also Namibia
_CURRENCY = re.compile(r"^[$£€¥₹]\s?|\s?[$£€¥₹]$")
_COMMA_DECIMAL = re.compile(r"-?(\d{1,3}([.\s]\d{3})+|\d+)(,\d+)?")
_COMMA_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_SURELY_DECIMAL = re.compile(r",(\d\d?|\d{4,})$")


def read_column(name: str, cells: Mapping[str, str], *, semicolons: bool) -> AttributeColumn:
    """`cells` are by item. A file with `semicolons` between its cells has decimal commas."""
    distinct = set(cells.values())
    filled = {cell for cell in distinct if cell.lower() not in _NULLS_UNLESS_TEXT}
    answers = {cell: answer for cell in filled if (answer := yes_or_no(cell)) is not None}
    kind: Kind
    meant: Mapping[str, Value]
    # A column of 0 and 1 may be a count, so only `available` is taken for yes and no then.
    if len(answers) == len(filled) and (name.lower() == AVAILABLE or kind_of(filled) != "number"):
        kind, meant = "yes/no", answers
    elif numbers := _numbers(filled, semicolons):
        kind, meant = "number", numbers
    else:
        kind, meant = "text", dict(zip(distinct, distinct, strict=True))
    return AttributeColumn(name, kind, {i: meant[c] for i, c in cells.items() if c in meant})


def _numbers(cells: Collection[str], semicolons: bool) -> dict[str, Value] | None:
    """Numbers as a spreadsheet saves prices, such as $1,299.00 or 2,50 €. None if any is not."""
    if len({sign[0].strip() for sign in map(_CURRENCY.search, cells) if sign}) > 1:
        return None
    bare = {cell: _CURRENCY.sub("", cell) for cell in cells}
    has_commas = any("," in text for text in bare.values())
    is_decimal = has_commas and (semicolons or any(map(_SURELY_DECIMAL.search, bare.values())))
    numbers: dict[str, Value] = {}
    for cell, text in bare.items():
        if is_decimal and _COMMA_DECIMAL.fullmatch(text):
            text = re.sub(r"[.\s]", "", text).replace(",", ".")
        elif _COMMA_THOUSANDS.fullmatch(text):
            text = text.replace(",", "")
        numbers[cell] = typed(text)
        if isinstance(numbers[cell], str | bool):
            return None
    return numbers
