"""The host's Data and Models pages: the sample, downloads, the scale, training and evaluating."""

from contextlib import closing
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response

from tastesim.errors import ConflictError, InputError
from tastesim.formats import Write, write_csv
from tastesim.web.responses import go_to, render
from tastesim.web.server.jobs import JobRunningError
from tastesim.web.server.site import Site, Streamed, TheDatabase, TheSite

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
    catalog: bool = False,
) -> Response:
    def produce(write: Write) -> None:
        if user is not None:
            rows = db.events(user, n=EVERY) if events else db.everything_about(user)
            write_csv(write, rows.columns, rows.values())
            return
        with closing(db.export_text(format, events=events, catalog=catalog)) as pieces:
            for piece in pieces:
                write(piece)

    is_json = format == "json" and user is None
    kind, ending = ("application/json", "json") if is_json else ("text/csv", "csv")
    whole = "catalog" if catalog else "ratings"
    name = f"{'events' if events else whole if user is None else 'person'}.{ending}"
    return Streamed(produce, kind, {"Content-Disposition": f'attachment; filename="{name}"'})


@router.get("/models")
def models(request: Request, site: TheSite) -> Response:
    # Looked at first, so that the figures below are never older than a job shown as ended.
    jobs = site.jobs.latest().values()
    running = next((job for job in jobs if job.running), None)
    ended = {job.name: job for job in jobs if not job.running}
    state, model = site.db.state(), site.db.model_status()
    return render(request, "models.html", running=running, ended=ended, state=state, model=model)


@router.post("/train")
def train(site: TheSite) -> Response:
    return _start(site, "train")


@router.post("/evaluate")
def evaluate(
    site: TheSite, split: Annotated[str, Form()] = "auto", date: Annotated[str, Form()] = ""
) -> Response:
    return _start(site, "evaluate", split=date or split)


def _start(site: Site, name: str, **options: str) -> Response:
    try:
        site.learn(name, **options)
    except JobRunningError as busy:
        if busy.name != name:  # else it is a double click
            raise
    return go_to("/models")
