"""Splitting many rows at once, where they are narrow, alike and free of quotes and padding."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tastesim import file_limits
from tastesim.importing.categorical import Categorical
from tastesim.importing.table import EvenRows
from tastesim.storage.arrays import distinct

_NARROW = 20  # columns
_WORD = 8  # bytes; a cell that is no longer is told from others as one number
_MASKS = np.array([256**size - 1 for size in range(_WORD + 1)], "<u8")


def split_plain(text: str, separator: str) -> EvenRows | None:
    """None unless the rows are plain. `text` ends where a line ends."""
    text = text.replace("\r\n", "\n") if "\r" in text else text
    width = text.count(separator, 0, text.find("\n")) + 1
    if not 1 < width <= _NARROW or separator == " " or any(c in text for c in '"\r\0'):
        return None
    if len(separator) > 1:
        if "\t" in text:
            return None
        text, separator = text.replace(separator, "\t"), "\t"
    data = np.frombuffer(text.encode(errors="surrogatepass") + bytes(_WORD), np.uint8)
    is_line_end = data == ord("\n")
    ends = np.flatnonzero(is_line_end | (data == ord(separator)))
    rows = np.count_nonzero(is_line_end)
    if not (text.endswith("\n") and len(ends) == rows * width):
        return None
    starts = np.append(0, ends[:-1] + 1)
    sizes = (ends - starts).reshape(rows, width)
    if (
        not is_line_end[ends[width - 1 :: width]].all()
        or sizes.max() > file_limits.CELL_CHARACTERS
        or (" " in text and (data[starts] == ord(" ")).any())
    ):
        return None
    return EvenRows([_column(data, starts[at::width], sizes[:, at]) for at in range(width)])


def _column(
    data: NDArray[np.uint8], starts: NDArray[np.intp], sizes: NDArray[np.intp]
) -> Sequence[str]:
    if sizes.max() > _WORD:
        return _cells(data, starts, sizes)
    words = np.ndarray(len(data) - _WORD + 1, "<u8", data, strides=(1,))
    keys = words[starts] & _MASKS[sizes]
    spellings = distinct(keys)
    codes = spellings.searchsorted(keys)
    first = np.full(len(spellings), len(keys))
    np.minimum.at(first, codes, np.arange(len(keys)))
    order = first.argsort()
    return Categorical(
        _cells(data, starts[first[order]], sizes[first[order]]), order.argsort()[codes]
    )


def _cells(data: NDArray[np.uint8], starts: NDArray[np.intp], sizes: NDArray[np.intp]) -> list[str]:
    ends = np.cumsum(sizes + 1)
    picked = data[np.repeat(starts + sizes + 1 - ends, sizes + 1) + np.arange(ends[-1])]
    picked[ends - 1] = ord("\n")
    return picked[:-1].tobytes().decode(errors="surrogatepass").split("\n")
