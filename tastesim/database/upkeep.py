"""Looking after the database."""

from itertools import count
from typing import Any

from tastesim.database.base import Base
from tastesim.results import (
    Rows,
    Setting,
    Stats,
    Upgrade,
    columns_of,
)
from tastesim.storage import settings
from tastesim.storage.schema.revision import REVISION
from tastesim.text import counted

_COUNTS = ("rows inserted", "rows updated", "rows deleted")


def _distinct(columns: list[str]) -> list[str]:
    """A repeated name gets a number, as in name:1, or a JSON object would keep only the last."""
    names: dict[str, None] = {}
    for column in columns:
        tries = (f"{column}:{number}" if number else column for number in count())
        names[next(name for name in tries if name not in names)] = None
    return list(names)


class Upkeep(Base):
    def stats(self, *, health: bool = True) -> Stats:
        """Size, scale and health of the data.

        Args:
            health: Also look for isolated users, constant raters, names that look alike, and
                ratings outside the scale. The rest is much quicker without.

        Returns:
            The figures, and advice on what to do about them.

        Raises:
            MissingDatabaseError: There is no database.

        Example:
            >>> db.stats().scale_high
            5.0
        """
        from tastesim.queries.stats import stats

        size = self.store.size()
        with self._querying() as context:
            return stats(context, size, health=health)

    def sql(self, statement: str, *, write: bool = False) -> Rows[tuple[Any, ...]]:
        """Run one statement. Without `write` it can change nothing."""
        columns, rows = self.store.run_sql(statement, write=write)
        note = "Committed." if write else None if rows else "The statement gave no rows."
        if write and len(columns) == 1 and columns[0] in _COUNTS:
            note = f"Committed: {counted(rows[0][0], 'row')} {columns[0].split()[1]}."
            columns, rows = [], []
        answer = Rows(rows, _distinct(columns), lambda: statement)
        answer.note = note
        return answer

    def config(self, key: str | None = None, *values: object) -> Rows[Setting]:
        """All settings, or one. With values it is set first; "auto" restores its default."""
        key = None if key is None else settings.key_named(key)
        if key and values:
            columns = settings.parse(key, values)
            with self.store.writing() as connection:
                settings.store(connection, columns)
        with self.store.reading() as connection:
            found = [each for each in settings.read(connection) if key in (None, each.key)]
        return Rows(found, columns_of(Setting))

    def upgrade(self) -> Upgrade:
        """Bring an older schema up to date, after a backup. Open it with `Database(place)`."""
        from tastesim.storage.schema.migrate import upgrade_schema

        previous, backup = upgrade_schema(self.store)
        done = f"Upgraded from schema {previous}. The database as it was is in {backup}."
        return Upgrade(previous, REVISION, backup, done if backup else "The schema is up to date.")
