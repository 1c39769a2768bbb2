"""Jobs on the whole database: everyone's lists, and copies."""

from typing import TYPE_CHECKING, Unpack

from tastesim.database.base import Base
from tastesim.errors import OptionError
from tastesim.list_options import RecommendOptions, checked, takes
from tastesim.options import Names
from tastesim.progress import Progress, silent
from tastesim.recommend.service import BatchRecommendations
from tastesim.results import Recommendation, Stream
from tastesim.storage.list_tables import Stored, store_lists
from tastesim.storage.opening import Place

if TYPE_CHECKING:
    from tastesim.storage.backup import Backup


class Bulk(Base):
    @takes(RecommendOptions)
    def recommend_all(
        self,
        *,
        users: Names | None = None,
        engine: str | None = None,
        progress: Progress = silent,
        **options: Unpack[RecommendOptions],
    ) -> Stream[Recommendation]:
        """Every user's list, from one state of the database.

        Args:
            users: Only these users. Each gets a list of their own.
            engine: The URL of a Trino cluster to compute them on.

        Returns:
            The rows of each list in turn, computed while they are read.

        Raises:
            NotTrainedError: The method needs a model.

        Example:
            >>> next(iter(db.recommend_all(n=1))).rank
            1
        """
        chosen, cluster = (
            checked(RecommendOptions, options),
            None if engine is None else str(engine),
        )
        return BatchRecommendations(self.store, users, chosen, progress, cluster)

    @takes(RecommendOptions)
    def recommend_into(
        self,
        table: str,
        *,
        users: Names | None = None,
        engine: str | None = None,
        progress: Progress = silent,
        **options: Unpack[RecommendOptions],
    ) -> Stored:
        """Leave the rows of `recommend_all` in a table, in place of those of an earlier call.

        Args:
            table: A new table's name, or that of one which this method made.
            users: Only these users. Each gets a list of their own.
            engine: The URL of a Trino cluster to compute them on.

        Returns:
            The table's name and its number of rows.

        Raises:
            ConflictError: Another table or view has the name.
            NotTrainedError: The method needs a model.

        Example:
            >>> db.recommend_into("picks").table
            'picks'
        """
        if not isinstance(table, str):
            raise OptionError("The table's name must be text.")
        lists = self.recommend_all(users=users, engine=engine, progress=progress, **options)
        return store_lists(self.store, lists, table, progress)

    def backup(
        self, target: Place, *, to_schema: str | None = None, progress: Progress = silent
    ) -> "Backup":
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
        from tastesim.storage.backup import back_up

        return back_up(self.store, target, to_schema, progress)
