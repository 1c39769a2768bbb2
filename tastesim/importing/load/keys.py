"""Matching records by key: a rating's pair, or an event's pair, kind and time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tastesim.importing.load.spool import RECORD, Records, joined

Mask = NDArray[np.bool_]
Keys = NDArray[np.int64]


def keys_of(*parts: Records) -> list[Keys]:
    """A number for each record of each part. Equal keys get equal numbers, in the keys' order."""
    pairs = [part["user"].astype(np.int64) << 32 | part["item"] for part in parts]
    if not any(part["kind"].any() for part in parts):
        return pairs
    rows = joined(parts)
    columns = rows["time"], rows["kind"], np.concatenate(pairs)
    order = np.lexsort(columns)
    is_new = np.any([np.diff(column[order], prepend=0) != 0 for column in columns], axis=0)
    ranks = np.empty(len(rows), np.int64)
    ranks[order] = np.cumsum(is_new)
    return np.split(ranks, np.cumsum([len(part) for part in parts[:-1]], dtype=np.int64))


def in_order(rows: Records) -> tuple[Records, Mask]:
    """The rows sorted by key, and which of them have the key of the row before."""
    (keys,) = keys_of(rows)
    order = np.argsort(keys, kind="stable")
    return rows.take(order), np.diff(keys[order], prepend=-1) == 0


def has_key_in(rows: Records, others: Records) -> Mask:
    keys, other_keys = keys_of(rows, others)
    return np.isin(keys, other_keys)


def is_in(rows: Records, others: Records) -> Mask:
    """Which of the rows are among `others`, equal in every field."""
    whole: Any = f"V{RECORD.itemsize}"
    return np.isin(rows.view(whole), others.view(whole))
