"""An upload: its preview, the import of exactly what that showed, and undoing it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import APIRouter, Form, Request, Response, UploadFile
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import ImmutableMultiDict

from tastesim.database import Database
from tastesim.errors import ConflictError, InputError, UnknownNameError
from tastesim.importing.import_options import IMPORT_OPTIONS
from tastesim.importing.read_options import ReadOptions
from tastesim.importing.rows import FirstRows, LayoutError
from tastesim.progress import Progress
from tastesim.web.responses import go_to, link, render
from tastesim.web.server.jobs import JobRunningError
from tastesim.web.server.site import Site, TheSite
from tastesim.web.server.uploads import Upload

if TYPE_CHECKING:
    from tastesim.importing.load.report import ImportReport

router = APIRouter()
OPTIONS = {each.name: each for each in IMPORT_OPTIONS if each.on_page}
"""None of these can name a path, a URL or a query."""
_BETWEEN_ENTRIES = re.compile(r";|,(?!\d)|(?<!\d),")  # not the comma of 0,5
NO_NUMBER, UNRATED = "choose", "unrated"  # in place of an answer's number


def _entries(text: str) -> list[str]:
    """What a field lists: an entry on each line, or on one line with commas between."""
    parts = text.splitlines() if "\n" in text.strip() else _BETWEEN_ENTRIES.split(text)
    return [*filter(None, map(str.strip, parts))]


class Corrections:
    """How to read an upload, as the preview's form has it."""

    def __init__(self, fields: ImmutableMultiDict[str, Any]) -> None:
        self.key, self.catalog = str(fields.get("key", "")), bool(fields.get("catalog"))
        self.typed = {name: [str(v) for v in fields.getlist(name) if v] for name in OPTIONS}
        # Each answer in words, with the number that it was given, or NO_NUMBER.
        pairs = zip(fields.getlist("answer"), fields.getlist("number"), strict=False)
        self.answers = {str(answer): str(number) for answer, number in pairs}
        for word in _entries("".join(self.typed["words"][-1:])):
            self.answers.setdefault(word, str(len(self.answers) + 1))
        self.typed["words"] = []

    def address(self) -> str:
        answers = {"answer": [*self.answers], "number": [*self.answers.values()]}
        return link("/preview", key=self.key, catalog=self.catalog, **answers, **self.typed)

    def _words(self) -> list[str]:
        """The answers, worst first."""
        by_number = {number: word for word, number in self.answers.items() if number != UNRATED}
        count = sum(number != UNRATED for number in self.answers.values())
        wanted = [str(number) for number in range(1, count + 1)]
        if by_number.keys() != set(wanted):
            raise InputError(
                f"Give each answer its own number, from 1 for the worst to {count} for the best."
            )
        return [by_number[number] for number in wanted]

    def options(self) -> dict[str, Any]:
        options: dict[str, Any] = {"words": self._words(), "missing": []}
        options["missing"] += [word for word, number in self.answers.items() if number == UNRATED]
        for name, texts in self.typed.items():
            if not texts:
                continue
            if name == "missing":  # the whole text too, since "No, never" may be one entry
                options[name] += dict.fromkeys([*_entries(texts[-1]), texts[-1].strip()])
            elif name == "scale":
                options[name] = texts[-1].replace("to", " ").split()
            elif OPTIONS[name].repeats:
                options[name] = texts
            else:
                options[name] = texts[-1] if OPTIONS[name].metavar else True
        return options

    def first_rows(self, upload: Upload) -> FirstRows | None:
        """None if the file cannot be read as a table at all."""
        from tastesim.importing.sources import first_rows  # the readers are slow to import

        how: dict[str, Any] = {n: self.typed[n][-1] for n in ("sheet", "encoding") if self.typed[n]}
        with suppress(InputError), upload.open() as file:
            return first_rows(file, ReadOptions(**how), catalog=self.catalog)
        return None

    def load(self, db: Database, upload: Upload, **how: Any) -> "ImportReport":
        how["train"] = False  # The server does that in the background.
        with upload.open() as file:
            if self.catalog:
                return db.import_ratings(catalog=file, **self.options(), **how)
            return db.import_ratings(file, **self.options(), **how)


@dataclass(frozen=True)
class PreviewColumn:
    """A column of the preview. `value` is what an option calls it."""

    number: int
    value: str
    header: str
    heading: str
    role: str | None
    is_dropped: bool  # unless it is ticked back

    @property
    def look(self) -> str:
        is_plain = self.role in (None, "item_ratings", "user_ratings", "attribute")
        return "" if is_plain else "unused" if self.role == "left_out" else "used"


def _columns(table: Any, form: Corrections, *, understood: bool) -> list[PreviewColumn]:
    columns, keepable = [], getattr(table, "keepable", ())
    for index, (header, heading) in enumerate(zip(table.columns, table.headings, strict=True)):
        value, role = f"column {index + 1}", table.roles[index] if understood else None
        dropped = bool(keepable and keepable[index]) and value not in form.typed["ignore_cols"]
        dropped |= value in form.typed["keep_cols"]
        columns.append(PreviewColumn(index + 1, value, header, heading, role, dropped))
    return columns


def _menu(columns: list[PreviewColumn], catalog_rows: Sequence[Sequence[str]]) -> dict[str, str]:
    """The choices of a column, each with its label.

    A catalogue is all text, so headers that no list knows pass for a first item. To name a column
    by its header tells the reader otherwise.
    """
    by_number = {column.value: column.heading for column in columns}
    if not catalog_rows:
        return by_number
    is_headed = any(column.header != column.value for column in columns)
    names = [column.header for column in columns] if is_headed else catalog_rows[0]
    by_name = {name: name for name in names if names.count(name) == 1 and name[:1].isalpha()}
    unnamed = (column for column in columns if column.header not in by_name)
    return by_name | {column.value: column.heading for column in unnamed}


@router.post("/upload")
def receive(site: TheSite, file: UploadFile, catalog: Annotated[bool, Form()] = False) -> Response:
    kept = site.uploads.keep(file.filename or "The file", file.file)
    return go_to(link("/preview", key=kept.key, catalog=catalog))


@router.get("/preview")
def preview(request: Request, site: TheSite) -> Response:
    form = Corrections(request.query_params)
    upload, report, problem = site.uploads.find(form.key), None, None
    try:
        report = form.load(site.db, upload, dry_run=True)
    except InputError as error:
        problem = error
    source = None
    if report:
        source = report.catalog.source if report.catalog and form.catalog else report.sources[0]
    table = source or form.first_rows(upload)
    if isinstance(problem, LayoutError):
        form.answers |= dict.fromkeys(problem.answers, NO_NUMBER)
    values: dict[str, Any] = {"report": report, "source": source, "problem": problem}
    values |= {"form": form, "upload": upload, "options": OPTIONS}
    values["is_misplaced"] = not form.catalog and getattr(table, "is_like_catalog", False)
    values["columns"] = _columns(table, form, understood=source is not None) if table else []
    values["menu"] = _menu(values["columns"], table.preview if table and form.catalog else ())
    values["rows"] = table.preview if table else ()
    return render(request, "preview.html", 200, **values)


@router.post("/import")
async def start_import(request: Request, site: TheSite) -> Response:
    fields = await request.form(max_fields=20_000)  # a box for each column of a wide grid
    await run_in_threadpool(_start, site, Corrections(fields), str(fields.get("plan", "")))
    return go_to("/import")


def _start(site: Site, form: Corrections, plan: str) -> None:
    def is_under_way() -> bool:
        job = site.jobs.latest().get("import")
        return job is not None and job.subject == form.address() and not job.error

    def work(progress: Progress) -> "ImportReport":
        report = form.load(site.db, upload, expect=plan, undoable=True, progress=progress)
        upload.discard()
        return replace(report, first_users=_still_stored(site.db, report.first_users))

    try:
        upload = site.uploads.find(form.key)
        if not plan:
            raise ConflictError("Nothing was previewed, so nothing was imported.")
        site.jobs.start("import", work, form.address())
    except (InputError, JobRunningError):
        if not is_under_way():  # else it is a double click
            raise


def _still_stored(db: Database, users: tuple[str, ...]) -> tuple[str, ...]:
    def is_stored(user: str) -> bool:
        try:
            return db.resolve(user).name == user
        except UnknownNameError:
            return False

    return tuple(filter(is_stored, users))


@router.get("/import")
def imported(request: Request, site: TheSite) -> Response:
    job = site.jobs.latest().get("import")
    named = job.result.first_users if job and job.result else ()
    if _still_stored(site.db, named) != named:  # another client erased one
        site.jobs.forget("import")
        job = None
    if job is None:
        return go_to("/data")
    last_import, model = site.db.last_import(), site.db.model_status()
    return render(request, "imported.html", job=job, last_import=last_import, model=model)


@router.post("/import/undo")
async def undo_import(
    request: Request, site: TheSite, undo_id: Annotated[str, Form()] = ""
) -> Response:
    report = await site.write(lambda db: db.undo_import(expect=undo_id))
    site.jobs.forget("import")
    return render(
        request,
        "done.html",
        heading="The import is undone",
        message=report.message,
        onward=("/data", "Back to Data"),
    )
