"""Questions about users and items, and everyone's lists at once."""

from collections.abc import Mapping
from typing import Any, Unpack

from tastesim.database.base import Base
from tastesim.errors import OptionError
from tastesim.list_options import (
    ExplainOptions,
    ListOptions,
    NeighborOptions,
    RecommendOptions,
    SimilarOptions,
    TrendingOptions,
    checked,
    takes,
)
from tastesim.messages import hint, option
from tastesim.options import MAX_NAMES, Names, Page, names_in
from tastesim.overview import summaries
from tastesim.progress import Progress, silent
from tastesim.recommend import browse, distances, service
from tastesim.recommend.explain import explain
from tastesim.recommend.service import BatchRecommendations
from tastesim.recommend.similar import similar_items
from tastesim.results import (
    Comparison,
    Contribution,
    Distance,
    ItemToRate,
    Match,
    Neighbor,
    Rating,
    Recommendation,
    Rows,
    SimilarItem,
    Stream,
    TopItem,
    TrendingItem,
)
from tastesim.shelves.lists import Shelf, ShelfLists
from tastesim.storage.list_tables import Stored, store_lists
from tastesim.storage.scale import Scale, read_scale


class Questions(Base):
    def distance(
        self, a: str, b: str, *, metric: str | None = None, items: bool = False
    ) -> float | None:
        """How far apart two users, or two items, are by their ratings.

        Returns:
            The metric's value. None where they share nothing or it is undefined.

        Example:
            >>> db.distance("Hailey", "Veronica")
            2.0
        """
        return self.measure(a, b, metric=metric, items=items)[0].value

    def measure(
        self, a: str, b: str, *, metric: str | None = None, items: bool = False
    ) -> Rows[Distance]:
        """`distance` as the row that the command prints.

        Returns:
            One row, with the metric's name and how many ratings they share.

        Example:
            >>> db.measure("Hailey", "Veronica")[0].shared
            2
        """
        with self._querying() as context:
            return distances.distance(context, a, b, metric, items)

    def compare(self, a: str, b: str, *, metric: str | None = None) -> Comparison:
        """A metric between two users, term by term.

        Args:
            a: A user's name.
            b: Another user's name.

        Returns:
            A row for each item that both rated. It is empty where they share none.

        Example:
            >>> [row.term for row in db.compare("Hailey", "Veronica", metric="euclidean")]
            [1.0, 1.0]
        """
        with self._querying() as context:
            return distances.compare(context, a, b, metric)

    @takes(NeighborOptions)
    def neighbors(self, user: str, **options: Unpack[NeighborOptions]) -> Rows[Neighbor]:
        """The users whose taste is closest to a user's.

        Returns:
            A row for each, closest first.

        Example:
            >>> db.neighbors("Hailey")[0].other_name
            'Veronica'
        """
        chosen = checked(NeighborOptions, options)
        with self._querying() as context:
            return distances.closest_users(context, user, chosen)

    @takes(SimilarOptions)
    def similar(self, item: str, **options: Unpack[SimilarOptions]) -> Rows[SimilarItem]:
        """The items that are most like an item.

        Once trained, the model answers, unless `metric` is given. If filters use up its edges, the
        list goes on by content and popularity, in rows whose `shared` and `value` are None.

        Returns:
            A row for each, closest first.

        Example:
            >>> len(db.similar("Phoenix", n=3))
            3
        """
        chosen = checked(SimilarOptions, options)
        with self._querying() as context:
            return similar_items(context, item, chosen)

    @takes(RecommendOptions)
    def recommend(
        self,
        *users: Names,
        given: Mapping[str, float] | None = None,
        shelf: str | None = None,
        rotate: int | None = None,
        **options: Unpack[RecommendOptions],
    ) -> Rows[Recommendation]:
        """What a user, a group or a visitor may like, and why.

        Args:
            users: One user's name, or several for a group.
            given: A visitor's ratings by item, in place of `users`. They are not stored.

        Returns:
            The best items first. If there are none, `.reason` and `.note` say why.

        Raises:
            NotTrainedError: The method needs a model.

        Example:
            >>> db.recommend("Hailey")[0].because
            'Veronica rated it 4'
        """
        chosen = checked(RecommendOptions, options)
        flat = (name for each in users for name in names_in(each, "user", MAX_NAMES))
        members = names_in(flat, "user", MAX_NAMES)
        if not (given is None or hasattr(given, "items")):
            example = option("given", {"Phoenix": 5})
            raise OptionError(option("given") + " maps items to ratings.", hint("write " + example))
        rated = {} if given is None else dict(given.items())
        if (members and rated) or not (members or rated or chosen["recent"]):
            raise OptionError(
                "Say whom the list is for, in one way.",
                hint(
                    "name a user or several",
                    "give a visitor's ratings with " + option("given"),
                    "their latest items with " + option("recent"),
                ),
            )
        if shelf is not None or rotate is not None:
            return Shelf.of(self.store, self._recorder, shelf, rotate).show(members, chosen)
        with self._querying() as context:
            return service.recommend(context, members, rated, chosen)

    @takes(ExplainOptions)
    def explain(
        self, user: str, item: str, **options: Unpack[ExplainOptions]
    ) -> Rows[Contribution]:
        """The people or items behind the score that `recommend` gives an item.

        Returns:
            The score's terms, largest first. Their contributions add up to it.

        Raises:
            NotTrainedError: The method needs a model.

        Example:
            >>> [(row.source, row.contribution) for row in db.explain("Hailey", "Phoenix")]
            [('Veronica', 4.0)]
        """
        chosen = checked(ExplainOptions, options)
        with self._querying() as context:
            return explain(context, user, item, chosen)

    @takes(ListOptions)
    def top(self, **options: Unpack[ListOptions]) -> Rows[TopItem]:
        """The best rated items, or the most popular where events outnumber ratings.

        Returns:
            The best items first.

        Example:
            >>> db.top(n=1)[0].item_name
            'SM*SH'
        """
        chosen = checked(ListOptions, options)
        with self._querying() as context:
            return browse.top(context, chosen)

    @takes(TrendingOptions)
    def trending(self, **options: Unpack[TrendingOptions]) -> Rows[TrendingItem]:
        """The items that most people have liked, viewed or bought lately.

        Time counts back from the newest data, and not from the clock.

        Returns:
            The items with the most interest first. It is empty where nothing has a time.

        Example:
            >>> _ = db.event("Hailey", "Phoenix", "play")
            >>> [row.item_name for row in db.trending(days=1)]
            ['Phoenix']
        """
        chosen = checked(TrendingOptions, options)
        with self._querying() as context:
            return browse.trending(context, chosen)

    @takes(ListOptions)
    def ask(self, user: str, **options: Unpack[ListOptions]) -> Rows[ItemToRate]:
        """Which items a user should rate next, for better lists.

        Returns:
            The items that they most likely both know and like.

        Example:
            >>> db.ask("Hailey")[0].item_name
            'Phoenix'
        """
        chosen = checked(ListOptions, options)
        with self._querying() as context:
            return browse.to_rate(context, user, chosen)

    def ratings(
        self, user: str | None = None, item: str | None = None, *, n: int = 10, offset: int = 0
    ) -> Rows[Rating]:
        """Stored ratings, highest first.

        Args:
            user: Only this user's.
            item: Only this item's.

        Returns:
            A row for each rating.

        Example:
            >>> db.ratings("Hailey", "Deadmau5")[0].rating
            1.0
        """
        page = Page.of(n, offset)
        with self._querying() as context:
            return summaries.ratings_of(context, user, item, page)

    def hidden(self, user: str) -> Rows[Match]:
        """The items that a user hid.

        Returns:
            A row for each item.

        Example:
            >>> db.hidden("Hailey")
            []
        """
        with self._querying() as context:
            return summaries.hidden(context, user)

    def scale(self) -> Scale:
        """The rating scale.

        Returns:
            Its two ends as `range`, and whether the database holds `likes`.

        Example:
            >>> db.scale().range
            (1.0, 5.0)
        """
        with self.store.reading() as connection:
            return read_scale(connection)

    @takes(RecommendOptions)
    def recommend_all(
        self,
        *,
        users: Names | None = None,
        engine: str | None = None,
        shelf: str | None = None,
        rotate: int | None = None,
        progress: Progress = silent,
        **options: Unpack[RecommendOptions],
    ) -> Stream[Recommendation]:
        """Every user's list, from one state of the database.

        Args:
            users: Only these users. Each gets a list of their own.

        Returns:
            The rows of each list in turn, computed while they are read.

        Raises:
            NotTrainedError: The method needs a model.

        Example:
            >>> next(iter(db.recommend_all(n=1))).rank
            1
        """
        chosen = checked(RecommendOptions, options)
        return self._many_lists(users, engine, shelf, rotate, progress, chosen)

    @takes(RecommendOptions)
    def recommend_into(
        self,
        table: str,
        *,
        users: Names | None = None,
        engine: str | None = None,
        shelf: str | None = None,
        rotate: int | None = None,
        progress: Progress = silent,
        **options: Unpack[RecommendOptions],
    ) -> Stored:
        """Leave the rows of `recommend_all` in a table, in place of those of an earlier call.

        Its reasons count people and never name one.

        Args:
            table: A new table's name, or that of one which this method made.
            users: Only these users. Each gets a list of their own.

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
        # The table outlives this state of the data, and after a first event nobody may be named.
        chosen = {**checked(RecommendOptions, options), "anonymous": True}
        lists = self._many_lists(users, engine, shelf, rotate, progress, chosen)
        return store_lists(self.store, lists, table, progress)

    def _many_lists(
        self,
        users: Names | None,
        engine: str | None,
        shelf: str | None,
        rotate: int | None,
        progress: Progress,
        chosen: Mapping[str, Any],
    ) -> Stream[Recommendation]:
        names = None if users is None else names_in(users, "user", MAX_NAMES)
        cluster = None if engine is None else str(engine)
        lists = BatchRecommendations(self.store, names, chosen, progress, cluster)
        if shelf is None and rotate is None:
            return lists
        showing = Shelf.of(self.store, self._recorder, shelf, rotate)
        return ShelfLists(showing, lists, names, chosen, progress)
