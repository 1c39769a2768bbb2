"""The host's Results page: what each shelf earned, and its lift over time."""

from collections.abc import Sequence
from typing import Any

from fastapi import APIRouter, Request, Response

from tastesim.row_types import PastLift
from tastesim.web.responses import render
from tastesim.web.server.site import TheDatabase

router = APIRouter()
LEFT, RIGHT, TOP, BOTTOM = 84, 630, 16, 212  # of the plot, within the drawing's 640 by 250
MOST_USER_POINTS = 200_000  # A chart reads each user once for each point, so large ones get fewer.


@router.get("/results")
def results(request: Request, db: TheDatabase) -> Response:
    report, charts = db.report(), {}
    for row in report:
        if row.low is not None:
            points = max(4, min(20, MOST_USER_POINTS // (2 * row.users)))
            charts[row.shelf] = chart_of(db.lift_history(row.shelf, n=points))
    latest = {each.shelf: each for each in db.experiment()}
    shelves = sorted({*latest, *(row.shelf for row in report)})
    return render(
        request, "results.html", report=report, shelves=shelves, experiments=latest, charts=charts
    )


def chart_of(history: Sequence[PastLift]) -> dict[str, Any] | None:
    """The lift as a line and its range as a band. Early, wide ranges run off the edges."""
    points = [(at, p.lift, p.low, p.high) for at, p in enumerate(history) if p.low is not None]
    if len(points) < 2:
        return None
    reach = 1.5 * max(abs(figure or 0) for figure in points[-1][1:])
    step = next((s for s in (0.02, 0.05, 0.1, 0.25, 0.5, 1, 2.5) if 2 * s >= reach), reach / 2)
    lowest, highest = max(-2 * step, -1), 2 * step
    first, last = points[0][0], points[-1][0]

    def height(lift: float | None) -> float:
        shown = highest if lift is None else min(max(lift, lowest), highest)
        return round(BOTTOM - (shown - lowest) / (highest - lowest) * (BOTTOM - TOP), 1)

    across = [LEFT + (at - first) / (last - first) * (RIGHT - LEFT) for at, *_ in points]
    line, low, high = (
        [f"{x:.1f},{height(point[part])}" for x, point in zip(across, points, strict=True)]
        for part in (1, 2, 3)
    )
    return {
        "line": " ".join(line),
        "band": " ".join([*low, *high[::-1]]),
        "ticks": {n * step: height(n * step) for n in range(-2, 3) if n * step >= lowest},
        "ends": (history[first].at[:16], history[last].at[:16]),
        "left": LEFT,
        "right": RIGHT,
    }
