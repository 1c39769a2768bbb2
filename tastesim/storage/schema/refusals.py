"""What the triggers of both stores refuse, as a message and the SQL condition for it."""

from tastesim.storage.schema import tables

Refusal = tuple[str, str]

ONE_ROW_OF_SETTINGS = "there is one row of settings: UPDATE it, to NULL for a default"
NAME_IS_TEXT = "a name must be text"
ID_IS_NEW = "ids are never reused: leave id out, and a new one is given"
MOVED_ID: Refusal = ("an id never changes: change the name instead", "NEW.id <> OLD.id")
SCALE_TOO_NARROW: Refusal = (
    "stored ratings lie outside that scale: correct them first",
    f"EXISTS (SELECT 1 FROM {tables.item_totals} WHERE low < NEW.scale_low "
    "OR high > NEW.scale_high OR (NEW.likes AND (low <> 1 OR high <> 1)))",
)
UNKNOWN_OWNERS: list[Refusal] = [
    (
        f"no such {side}: insert into named_ratings, which adds unknown names",
        f"NOT EXISTS (SELECT 1 FROM {side}s WHERE id = NEW.{side}_id)",
    )
    for side in ("user", "item")
]
BAD_RATINGS: list[Refusal] = [
    *UNKNOWN_OWNERS,
    (
        "a rating must be a finite number, at most 1e9 in size",
        "NOT coalesce(NEW.rating BETWEEN -1e9 AND 1e9, FALSE)",
    ),
    (
        "the rating is outside the configured scale: see tastesim config scale",
        f"(SELECT NEW.rating NOT BETWEEN scale_low AND scale_high FROM {tables.settings})",
    ),
    (
        "this database holds likes: the rating must be 1",
        f"NEW.rating <> 1 AND (SELECT likes FROM {tables.settings})",
    ),
]
