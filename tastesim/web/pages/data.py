"""Ratings in and out: the sample, uploads, downloads and the scale."""

from collections.abc import Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Annotated, Any, Literal

from fastapi import APIRouter, Form, Query, Request, Response, UploadFile
from pydantic import BaseModel

from tastesim.database import Database
from tastesim.errors import ConflictError, InputError
from tastesim.formats import Write, write_csv
from tastesim.progress import Progress, silent
from tastesim.web.pages.people import EVERY
from tastesim.web.pages.rendering import go_to, link, render
from tastesim.web.server.site import TheDatabase, TheSite
from tastesim.web.server.streaming import Streamed
from tastesim.web.server.uploads import Upload

if TYPE_CHECKING:
    from tastesim.importing.load.import_report import ImportReport

router = APIRouter()
_SHOWN_COLUMNS = 60


class Corrections(BaseModel):
    """How to read an upload. No field here can name a path, a URL or a query."""

    key: str
    catalog: bool = False
    user_col: str = ""
    item_col: str = ""
    rating_col: str = ""
    time_col: str = ""
    ignore_cols: list[str] = []
    users_in: Literal["", "rows", "columns"] = ""
    user: str = ""
    missing: str = ""
    scale: str = ""
    sheet: str = ""
    encoding: str = ""
    prefix: str = ""
    likes: bool = False
    skip_bad: bool = False
    update: bool = False

    def load(
        self, db: Database, upload: Upload, *, dry_run: bool, progress: Progress = silent
    ) -> "ImportReport":
        options: dict[str, Any] = self.model_dump(exclude={"key", "catalog"})
        options["ignore_cols"] = [column for column in self.ignore_cols if column]
        options["missing"] = self.missing.split()
        options["scale"] = self.scale.replace("to", " ").split()
        options = {name: value for name, value in options.items() if value}
        options |= {"dry_run": dry_run, "progress": progress}
        with upload.open() as file:
            if self.catalog:
                return db.import_ratings(catalog=file, **options)
            return db.import_ratings(file, **options)


@router.get("/data")
def data(request: Request, db: TheDatabase) -> Response:
    return render(request, "data.html", stats=db.stats(), scale=db.scale())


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


@router.post("/upload")
def upload(site: TheSite, file: UploadFile, catalog: Annotated[bool, Form()] = False) -> Response:
    kept = site.uploads.keep(file.filename or "The file", file.file)
    return go_to(link("/preview", key=kept.key, catalog=catalog))


def _headings(columns: Sequence[str]) -> list[str]:
    """A form's headers all start with one question, so each is shown as the item that it names."""
    from tastesim.importing.layout.form_questions import find_questions

    items = [question and question.item for question in find_questions(columns, is_form=True)]
    return [
        item if item and items.count(item) == 1 else column
        for column, item in zip(columns, items, strict=True)
    ]


@router.get("/preview")
def preview(request: Request, site: TheSite, form: Annotated[Corrections, Query()]) -> Response:
    upload, report, problem = site.uploads.find(form.key), None, None
    try:
        report = form.load(site.db, upload, dry_run=True)
    except InputError as error:
        problem = error
    source = report.sources[0] if report and report.sources else None
    if getattr(seen := source or problem, "columns", None):
        upload.remember_table(seen)  # a later refusal may not say what the columns are
    values: dict[str, Any] = {"report": report, "source": source, "problem": problem}
    table = values["table"] = upload.table()
    columns = getattr(table, "columns", [])[:_SHOWN_COLUMNS]
    values |= {"columns": columns, "headings": _headings(columns)}
    return render(request, "preview.html", 200, form=form, upload=upload, **values)


@router.post("/import")
def start_import(site: TheSite, form: Annotated[Corrections, Form()]) -> Response:
    upload = site.uploads.find(form.key)

    def work(progress: Progress) -> "ImportReport":
        report = form.load(site.db, upload, dry_run=False, progress=progress)
        upload.discard()
        return report

    site.jobs.start("import", work)
    return go_to("/import")


@router.get("/import")
def imported(request: Request, site: TheSite) -> Response:
    job = site.jobs.latest().get("import")
    return render(request, "imported.html", job=job) if job else go_to("/data")


@router.get("/download")
def download(
    db: TheDatabase, user: str | None = None, format: Literal["csv", "json", "grid"] = "csv"
) -> Response:
    def produce(write: Write) -> None:
        if user is not None:
            rows = db.ratings(user, n=EVERY)
            write_csv(write, rows.columns, rows.values())
            return
        with closing(db.export_text(format)) as pieces:
            for piece in pieces:
                write(piece)

    is_json = format == "json" and user is None
    kind, ending = ("application/json", "json") if is_json else ("text/csv", "csv")
    saving = {"Content-Disposition": f'attachment; filename="ratings.{ending}"'}
    return Streamed(produce, kind, saving)
