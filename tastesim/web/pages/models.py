"""Training and evaluating, while other requests go on."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from tastesim.web.pages.rendering import go_to, render
from tastesim.web.server.jobs import JobRunningError
from tastesim.web.server.site import Site, TheSite

router = APIRouter()


@router.get("/models")
def models(request: Request, site: TheSite) -> Response:
    # Looked at first, so that the figures below are never older than a job shown as ended.
    jobs = site.jobs.latest().values()
    running = next((job for job in jobs if job.running), None)
    ended = {job.name: job for job in jobs if not job.running}
    return render(request, "models.html", running=running, ended=ended, state=site.db.state())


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
