"""Looking after the database."""

from itertools import count
from typing import Any

from tastesim.database.base import Base
from tastesim.errors import OptionError
from tastesim.progress import Progress, silent
from tastesim.results import Rows, Setting, Stats, Upgrade, columns_of
from tastesim.storage import list_tables, settings
from tastesim.storage.backup import Backup, back_up
from tastesim.storage.opening import Place
from tastesim.storage.schema import REVISION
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

        Example:
            >>> db.stats().scale_high
            5.0
        """
        from tastesim.overview.stats import stats

        size = self.store.size()
        with self._querying() as context:
            return stats(context, size, health=health)

    def sql(self, statement: str, *, write: bool = False) -> Rows[tuple[Any, ...]]:
        """Run one SQL statement.

        Args:
            statement: The SQL, in the store's own dialect.
            write: Allow it to change the database, and commit it. Without this it can change
                nothing.

        Returns:
            The rows as tuples, with their names in `columns`.

        Raises:
            InputError: The statement is wrong, or the database refused its change.
            ReadOnlyError: It would change something, and `write` was not given.

        Example:
            >>> list(db.sql("SELECT name FROM users WHERE name LIKE 'Hai%'"))
            [('Hailey',)]
        """
        if not isinstance(statement, str):
            raise OptionError("The statement must be text.")
        self._recorder.flush()
        columns, rows = self.store.run_sql(statement, write=write)
        if write and "delete" in statement.lower():
            list_tables.drop_deleted_users(self.store)
        note = "Committed." if write else None if rows else "The statement gave no rows."
        if write and len(columns) == 1 and columns[0] in _COUNTS:
            note = f"Committed: {counted(rows[0][0], 'row')} {columns[0].split()[1]}."
            columns, rows = [], []
        answer = Rows(rows, _distinct(columns), lambda: statement)
        answer.note = note
        return answer

    def config(self, key: str | None = None, *values: object) -> Rows[Setting]:
        """Show the stored settings, or change one.

        Args:
            key: The one setting to show or change, such as "scale" or "method".
            *values: Its new value, stored first. "auto" restores its default.

        Returns:
            A row for each setting, or for `key` alone.

        Raises:
            InputError: There is no such setting, or the value does not suit it or the data.

        Example:
            >>> db.config("scale", 1, 5)[0].value
            '1 5'
        """
        key = None if key is None else settings.key_named(key)
        if key and values:
            columns = settings.parse(key, values)
            with self.store.writing() as connection:
                settings.store(connection, columns)
        with self.store.reading() as connection:
            found = [each for each in settings.read(connection) if key in (None, each.key)]
        return Rows(found, columns_of(Setting))

    def backup(
        self, target: Place, *, to_schema: str | None = None, progress: Progress = silent
    ) -> Backup:
        """Copy the whole database to a new file, or into an empty PostgreSQL database.

        Args:
            target: A path where there is no file yet, or a PostgreSQL URL.
            to_schema: The schema to copy into, on PostgreSQL.

        Returns:
            Where the copy is, and a line that says so.

        Raises:
            ConflictError: The target already holds data.
            StorageError: The target cannot be written.

        Example:
            >>> copy = db.backup("copy.db")
        """
        self._recorder.flush()
        return back_up(self.store, target, to_schema, progress)

    def upgrade(self) -> Upgrade:
        """Bring a database of an older tastesim up to date, after a backup.

        `connect` refuses such a database, so open it with `tastesim.Database(place)`.

        Returns:
            The formats before and after, and where the backup is. Nothing is done, and no backup
            is taken, if it is up to date.

        Raises:
            SchemaError: A newer tastesim wrote it, or a table or view of yours is in the way.

        Example:
            >>> db.upgrade().message
            'The schema is up to date.'
        """
        from tastesim.storage.schema.migrate import upgrade_schema

        previous, backup = upgrade_schema(self.store)
        done = f"Upgraded from schema {previous}. The database as it was is in {backup}."
        if backup and (roles := ", ".join(self.store.roles_by_default())):
            done += (
                f" These roles keep their rights on tastesim's tables and views: {roles}. The "
                "database's default privileges name them, so check that you meant that, or REVOKE."
            )
        return Upgrade(previous, REVISION, backup, done if backup else "The schema is up to date.")
