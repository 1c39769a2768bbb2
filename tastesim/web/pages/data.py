"""The Data page: the sample, downloads, the scale, and a check of the data."""

from contextlib import closing
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response

from tastesim.errors import ConflictError, InputError
from tastesim.formats import Write, write_csv
from tastesim.web.pages.rendering import go_to, render
from tastesim.web.server.site import TheDatabase, TheSite
from tastesim.web.server.streaming import Streamed

router = APIRouter()
EVERY = 2**31


@router.get("/data")
def data(request: Request, db: TheDatabase, check: bool = False) -> Response:
    return render(
        request,
        "data.html",
        state=db.state(),
        counts=db.counts(),
        scale=db.scale(),
        last_import=db.last_import(),
        advice=db.stats().advice if check else None,  # which reads every name
    )


@router.post("/seed")
async def seed(site: TheSite) -> Response:
    await site.write(lambda db: db.seed())
    return go_to("/")


@router.post("/scale")
async def set_scale(
    site: TheSite, low: Annotated[str, Form()] = "", high: Annotated[str, Form()] = ""
) -> Response:
    try:
        await site.write(lambda db: db.config("scale", *((low, high) if low or high else [None])))
    except ConflictError:
        raise
    except InputError:
        raise InputError("Give the lowest and then the highest rating, such as 1 and 5.") from None
    return go_to("/data")


@router.get("/download")
def download(
    db: TheDatabase,
    user: str | None = None,
    format: Literal["csv", "json", "grid"] = "csv",
    events: bool = False,
) -> Response:
    def produce(write: Write) -> None:
        if user is not None:
            rows = db.events(user, n=EVERY) if events else db.ratings(user, n=EVERY)
            write_csv(write, rows.columns, rows.values())
            return
        with closing(db.export_text(format, events=events)) as pieces:
            for piece in pieces:
                write(piece)

    is_json = format == "json" and user is None
    kind, ending = ("application/json", "json") if is_json else ("text/csv", "csv")
    name = f"{'events' if events else 'ratings'}.{ending}"
    return Streamed(produce, kind, {"Content-Disposition": f'attachment; filename="{name}"'})
