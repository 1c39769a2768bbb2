"""Where the map's dots go: as near as can be to the last drawing, and never overlapping."""

import math
import pickle
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from unicodedata import east_asian_width

import numpy as np
from scipy.linalg import orthogonal_procrustes
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from tastesim.overview.taste_map import Position
from tastesim.web.responses import HUES, digest, short_names

NAMED_UP_TO = 60  # people
ROOM = 1.7  # cells for each person: with fewer, the map is a grid and shows no groups
_NAMED_CELL, _BARE_CELL = (80, 40), (17, 17)  # width and height
_NAME_LENGTH = 11  # characters that fit a cell


@dataclass(frozen=True)
class Pin:
    position: Position
    x: float
    y: float
    text: str

    @property
    def is_too_wide(self) -> bool:
        """An ellipsis and a Chinese character each take the room of two letters."""
        doubles = sum(each == "…" or east_asian_width(each) == "W" for each in self.text)
        return len(self.text) + doubles > _NAME_LENGTH


@dataclass(frozen=True)
class MapLayout:
    width: int
    height: int
    cell: tuple[int, int]
    named: bool
    pins: list[Pin]


def aligned_with_last(positions: Sequence[Position], memory: Path) -> list[Position]:
    """Turn and colour the map as it was drawn last. Its directions and numbers are arbitrary."""
    last: dict[int, tuple[float, float, int]] = {}
    with suppress(FileNotFoundError, EOFError, pickle.UnpicklingError):  # a worker is writing it
        last = pickle.loads(memory.read_bytes())
    keys = [digest(each.user_name) for each in positions]  # the file holds no names
    points = np.array([(each.x, each.y) for each in positions])
    clusters = np.array([each.cluster for each in positions])
    known = [index for index, key in enumerate(keys) if key in last]
    if len(known) > 1:
        before, now = np.array([last[keys[index]] for index in known]), points[known]
        centred = (each - each.mean(axis=0) for each in (now, before[:, :2]))
        points = points @ orthogonal_procrustes(*centred)[0]
        stayed = np.zeros((HUES, HUES))
        np.add.at(stayed, (clusters[known] - 1, before[:, 2].astype(int) - 1), 1)
        clusters = linear_sum_assignment(stayed, maximize=True)[1][clusters - 1] + 1
    drawn = [(x, y, c) for (x, y), c in zip(points.tolist(), clusters.tolist(), strict=True)]
    memory.write_bytes(pickle.dumps(dict(zip(keys, drawn, strict=True))))
    return [replace(p, x=x, y=y, cluster=c) for p, (x, y, c) in zip(positions, drawn, strict=True)]


def layout(
    positions: Sequence[Position], width: int, height: int, *, keep_shape: bool = True
) -> MapLayout:
    """Each person gets a cell of their own, with the least movement in all.

    Where they need more room, the drawing grows in proportion, or on a phone only downward.
    """
    named = len(positions) <= NAMED_UP_TO
    cell = across, down = _NAMED_CELL if named else _BARE_CELL

    def rows_for(columns: int) -> int:
        return max(height // down, math.ceil(ROOM * len(positions) / (columns - 0.5)))

    def growth(columns: int) -> float:
        return max(columns * across / width, rows_for(columns) * down / height)

    least = width // across
    columns = min(range(least, 3 * least), key=growth) if keep_shape else least
    rows, width = rows_for(columns), max(width, columns * across)
    margin = (width - columns * across) / 2
    # Every second row is shifted, as bricks are, so that the dots do not look like a table.
    cells = np.array(
        [
            (margin + (column + 0.5 + row % 2 / 2) * across, (row + 0.5) * down)
            for row in range(rows)
            for column in range(columns - row % 2)
        ]
    )
    points = np.array([(each.x, each.y) for each in positions]).round(6)
    middle = (points.max(axis=0) + points.min(axis=0)) / 2
    shares = 0.5 + (points - middle) / max(np.ptp(points, axis=0).max(), 1e-3)
    wanted = cells.min(axis=0) + shares * np.ptp(cells, axis=0)
    spots = cells[linear_sum_assignment(cdist(wanted.round(2), cells, "sqeuclidean"))[1]].tolist()
    labels = short_names([each.user_name for each in positions], _NAME_LENGTH)
    pins = [Pin(p, x, y, labels[p.user_name]) for p, (x, y) in zip(positions, spots, strict=True)]
    return MapLayout(width, rows * down, cell, named, pins)
