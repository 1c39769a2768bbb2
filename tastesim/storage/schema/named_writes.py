"""What a write to the view `named_ratings` does, for the triggers of both stores."""


def steps_by_event(trimmed: str) -> dict[str, list[str]]:
    """`trimmed` is the store's SQL for the name `{}` without its outer blanks."""

    def name(side: str) -> str:
        return trimmed.format(f"NEW.{side}_name")

    def old_id(side: str) -> str:
        return f"(SELECT id FROM {side}s WHERE name = OLD.{side}_name)"

    def new_id(side: str) -> str:
        return f"(SELECT id FROM {side}s WHERE name = {name(side)})"

    # Not OR IGNORE: in SQLite an outer OR REPLACE would override it and replace the user.
    add_names = [
        f"INSERT INTO {side}s (name) SELECT {name(side)} WHERE {new_id(side)} IS NULL"
        for side in ("user", "item")
    ]
    new_row = f"{new_id('user')}, {new_id('item')}, NEW.rating, NEW.rated_at"
    old_pair = f"user_id = {old_id('user')} AND item_id = {old_id('item')}"
    columns = "(user_id, item_id, rating, rated_at)"
    upsert = (
        f"INSERT INTO ratings {columns} VALUES ({new_row}) ON CONFLICT (user_id, item_id) "
        "DO UPDATE SET rating = excluded.rating, rated_at = excluded.rated_at"
    )
    return {
        "INSERT": [*add_names, upsert],
        "UPDATE": [*add_names, f"UPDATE ratings SET {columns} = ({new_row}) WHERE {old_pair}"],
        "DELETE": [f"DELETE FROM ratings WHERE {old_pair}"],
    }
