"""Starting and ending experiments, and the arm that each user is in."""

import hashlib
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, bindparam, exists, select

from tastesim.errors import InputError, OptionError
from tastesim.messages import command, hint, option
from tastesim.options import as_number
from tastesim.results import Rows, columns_of
from tastesim.storage.schema.tables import MAX_SHELF_LENGTH, experiments, impressions
from tastesim.storage.statements import fetch, prepared
from tastesim.storage.store import Store
from tastesim.storage.writes import present_time
from tastesim.text import checked_name, quoted

CONTROLS = ("trending", "popular", "own")
_ROW = experiments.c
_RUNNING = prepared(
    select(*_ROW["shelf", "number", "control", "share"]).where(
        _ROW.shelf == bindparam("shelf"), _ROW.stopped_at.is_(None)
    )
)


@dataclass(frozen=True, slots=True)
class Experiment:
    """`number` counts a shelf's experiments, and `share` is the control's. Times are in UTC."""

    shelf: str
    number: int
    control: str
    share: float
    started_at: str | None = None
    stopped_at: str | None = None


def arm_of(experiment: Experiment | None, user_name: str) -> str | None:
    """A hash decides, so every process agrees and each new experiment mixes the users anew."""
    if experiment is None:
        return None
    key = f"{experiment.shelf}\0{experiment.number}\0{user_name}".encode()
    draw = int.from_bytes(hashlib.blake2b(key, digest_size=8).digest()) / 2**64
    return "control" if draw < experiment.share else "treatment"


def shelf_name(given: object) -> str:
    name = checked_name(given, "shelf's name")
    if len(name) > MAX_SHELF_LENGTH or not name.isprintable():
        raise InputError(
            f"{quoted(name)} cannot name a shelf.",
            f"Give up to {MAX_SHELF_LENGTH} visible characters, as in home.",
        )
    return name


def running(connection: Connection, shelf: str) -> Experiment | None:
    return next((Experiment(*row) for row in fetch(connection, _RUNNING, {"shelf": shelf})), None)


def listed(connection: Connection, shelf: str | None) -> Rows[Experiment]:
    """Every experiment, or those of one shelf, oldest first."""
    query = select(*_ROW[columns_of(Experiment)]).order_by(_ROW.shelf, _ROW.number)
    found = connection.execute(query if shelf is None else query.where(_ROW.shelf == shelf))
    rows = []
    for name, number, control, share, *times in found:
        texts = (time and time.isoformat(" ", "seconds") for time in times)
        rows.append(Experiment(name, number, control, share, *texts))
    return Rows(rows, columns_of(Experiment))


def start(store: Store, shelf: str, control: object, share: object) -> str:
    """End the shelf's experiment, if it has one, and begin the next. Returns what to say."""
    if control not in CONTROLS:
        raise OptionError(option("control") + f" must be one of {', '.join(CONTROLS)}.")
    if not 0 < (part := as_number(share)) < 1:
        raise OptionError(option("share") + " must be above 0 and below 1, such as 0.5.")
    with store.writing() as connection:
        now, earlier = datetime.fromisoformat(present_time()), len(listed(connection, shelf))
        _end(connection, shelf, now)
        has_arms = exists().where(impressions.c.shelf == shelf, impressions.c.arm.is_not(None))
        is_first = not (earlier or connection.scalar(select(has_arms)))
        row = {"shelf": shelf, "number": earlier + 1, "control": control, "share": part}
        connection.execute(experiments.insert(), {**row, "started_at": now, "is_first": is_first})
    anew = "" if is_first else " The report starts anew."
    return f"From now on, {part * 100:g}% of users get the control on {quoted(shelf)}.{anew}"


def stop(store: Store, shelf: str) -> str:
    with store.writing() as connection:
        if not _end(connection, shelf, datetime.fromisoformat(present_time())):
            cause = f"No experiment is running on {quoted(shelf)}."
            raise InputError(cause, hint("list them with " + command("experiment")))
    return f"From now on, everyone gets their own list on {quoted(shelf)}."


def _end(connection: Connection, shelf: str, now: datetime) -> bool:
    ending = experiments.update().where(_ROW.shelf == shelf, _ROW.stopped_at.is_(None))
    return connection.execute(ending.values(stopped_at=now)).rowcount > 0
