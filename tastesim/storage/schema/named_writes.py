"""What a write to `named_ratings` or `named_events` does, for the triggers of both stores."""


def steps_by_view(trimmed: str, now: str) -> dict[str, dict[str, list[str]]]:
    """The statements for each view and operation.

    `trimmed` is the store's SQL for the name `{}` without its outer blanks, and `now` for the time.
    """

    def name(side: str) -> str:
        return trimmed.format(f"NEW.{side}_name")

    def old_id(side: str) -> str:
        return f"(SELECT id FROM {side}s WHERE name = OLD.{side}_name)"

    def new_id(side: str) -> str:
        return f"(SELECT id FROM {side}s WHERE name = {name(side)})"

    # Not OR IGNORE: in SQLite an outer OR REPLACE would override it and replace the user.
    add_names = [
        f"INSERT INTO {side}s (name) SELECT {name(side)} WHERE {new_id(side)} IS NULL "
        "ON CONFLICT (name) DO NOTHING"
        for side in ("user", "item")
    ]
    new_pair = f"{new_id('user')}, {new_id('item')}"
    old_pair = f"user_id = {old_id('user')} AND item_id = {old_id('item')}"
    columns, rating = (
        "(user_id, item_id, rating, rated_at)",
        f"{new_pair}, NEW.rating, NEW.rated_at",
    )
    upsert = (
        f"INSERT INTO ratings {columns} VALUES ({rating}) ON CONFLICT (user_id, item_id) "
        "DO UPDATE SET rating = excluded.rating, rated_at = excluded.rated_at"
    )
    add_event = (
        "INSERT INTO events (user_id, item_id, kind, amount, occurred_at) "
        f"VALUES ({new_pair}, NEW.kind, coalesce(NEW.amount, 1), coalesce(NEW.occurred_at, {now}))"
    )
    # Two statements, so that each can find its time in the index.
    same_event = f"DELETE FROM events WHERE {old_pair} AND kind = OLD.kind AND amount = OLD.amount"
    times = ("occurred_at = OLD.occurred_at", "occurred_at IS NULL AND OLD.occurred_at IS NULL")
    return {
        "named_ratings": {
            "INSERT": [*add_names, upsert],
            "UPDATE": [*add_names, f"UPDATE ratings SET {columns} = ({rating}) WHERE {old_pair}"],
            "DELETE": [f"DELETE FROM ratings WHERE {old_pair}"],
        },
        "named_events": {
            "INSERT": [*add_names, add_event],
            "DELETE": [f"{same_event} AND {time}" for time in times],
        },
    }
