"""What the triggers of both stores refuse, as a message and the SQL condition for it."""

from tastesim.storage.schema.tables import event_kinds, events, settings

Refusal = tuple[str, str]

ONE_ROW_OF_SETTINGS = "there is one row of settings: UPDATE it, to NULL for a default"
NAME_IS_TEXT = "a name must be text"
ID_IS_NEW = "ids are never reused: leave id out, and a new one is given"
MOVED_ID: Refusal = ("an id never changes: change the name instead", "NEW.id <> OLD.id")
SCALE_TOO_NARROW: Refusal = (
    "stored ratings lie outside that scale: correct them first",
    "(NEW.likes OR NEW.scale_low IS NOT NULL) AND EXISTS (SELECT 1 FROM ratings "
    "WHERE rating NOT BETWEEN NEW.scale_low AND NEW.scale_high OR (NEW.likes AND rating <> 1))",
)
KIND_IN_USE: Refusal = (
    "events of that kind are stored: delete them first",
    f"EXISTS (SELECT 1 FROM {events} WHERE kind = OLD.kind)",
)


def unknown_owners(view: str = "named_ratings") -> list[Refusal]:
    return [
        (
            f"no such {side}: insert into {view}, which adds unknown names",
            f"NOT EXISTS (SELECT 1 FROM {side}s WHERE id = NEW.{side}_id)",
        )
        for side in ("user", "item")
    ]


BAD_RATINGS: list[Refusal] = [
    (
        "a rating must be a finite number, at most 1e9 in size",
        "NOT coalesce(NEW.rating BETWEEN -1e9 AND 1e9, FALSE)",
    ),
    (
        "this database holds likes: the rating must be 1",
        f"NEW.rating <> 1 AND (SELECT likes FROM {settings})",
    ),
    (
        "the rating is outside the scale: correct it, or set another with tastesim config scale",
        "(SELECT NEW.rating NOT BETWEEN coalesce(scale_low, accepts_low) "
        f"AND coalesce(scale_high, accepts_high) FROM {settings})",
    ),
]
BAD_EVENTS: list[Refusal] = [
    *unknown_owners("named_events"),
    (
        "no such kind of event: see event_kinds, and add one with tastesim kinds KIND WEIGHT",
        f"NOT EXISTS (SELECT 1 FROM {event_kinds} WHERE kind = NEW.kind)",
    ),
    (
        "an amount must be a finite number from 0 to 1e9: to subtract, add a refund",
        "NOT coalesce(NEW.amount BETWEEN 0 AND 1e9, FALSE)",
    ),
]
