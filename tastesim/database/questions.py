"""Questions about users and items."""

from collections.abc import Mapping

from tastesim.database.base import Base
from tastesim.errors import OptionError
from tastesim.options import MAX_NAMES, Method, Page, names_in, whole_number
from tastesim.queries import browse, similarity
from tastesim.queries import recommend as recommending
from tastesim.queries.context import Names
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
    TopItem,
)
from tastesim.scoring.subjects import ITEMS, USERS
from tastesim.storage import lookup
from tastesim.storage.scale import Scale, read_scale


class Questions(Base):
    def distance(
        self, a: str, b: str, *, metric: str | None = None, items: bool = False
    ) -> float | None:
        """None where two users, or items, share nothing or the metric is undefined."""
        return self.measure(a, b, metric=metric, items=items)[0].value

    def measure(
        self, a: str, b: str, *, metric: str | None = None, items: bool = False
    ) -> Rows[Distance]:
        """`distance` as the row that the command prints."""
        with self._querying() as context:
            return similarity.distance(context, a, b, metric, items)

    def compare(self, a: str, b: str, *, metric: str | None = None) -> Comparison:
        """A metric between two users, term by term.

        Args:
            a: A user's name.
            b: Another user's name.
            metric: The metric. The default is manhattan, or jaccard for likes.

        Returns:
            A row for each item that both rated. It is empty where they share none.

        Raises:
            UnknownNameError: There is no such user.
            OptionError: There is no such metric.

        Example:
            >>> [row.term for row in db.compare("Hailey", "Veronica", metric="euclidean")]
            [1.0, 1.0]
        """
        with self._querying() as context:
            return similarity.compare(context, a, b, metric)

    def neighbors(
        self,
        user: str,
        *,
        metric: str | None = None,
        min_shared: int = 1,
        n: int = 10,
        offset: int = 0,
    ) -> Rows[Neighbor]:
        """The users closest to one."""
        least, page = whole_number(min_shared, "--min-shared", 1), Page.of(n, offset)
        with self._querying() as context:
            return similarity.closest_users(context, user, metric, least, page)

    def similar(
        self,
        item: str,
        *,
        metric: str | None = None,
        min_shared: int = 1,
        n: int = 10,
        offset: int = 0,
    ) -> Rows[SimilarItem]:
        """The items closest to one."""
        least, page = whole_number(min_shared, "--min-shared", 1), Page.of(n, offset)
        with self._querying() as context:
            return similarity.similar_items(context, item, metric, least, page)

    def recommend(
        self,
        *users: Names,
        given: Mapping[str, float] | None = None,
        method: str = "auto",
        metric: str | None = None,
        k: int | None = None,
        min_shared: int | None = None,
        tag: Names | None = None,
        exclude: Names | None = None,
        n: int = 10,
        offset: int = 0,
    ) -> Rows[Recommendation]:
        """A list for one user, for several as a group, or for a visitor who has `given` ratings."""
        chosen, page = Method.of(method, metric, k, min_shared), Page.of(n, offset)
        flat = (name for each in users for name in names_in(each, "A group", MAX_NAMES))
        members = names_in(flat, "A group", MAX_NAMES)
        if bool(members) == bool(given):
            raise OptionError("Name a user or several, or give a visitor's ratings with --given.")
        with self._querying() as context:
            plan, bound_filters = context.plan(chosen), context.bound_filters(tag, exclude)
            if given:
                return recommending.for_visitor(context, given, plan, bound_filters, page)
            return recommending.for_users(context, members, plan, bound_filters, page)

    def explain(
        self,
        user: str,
        item: str,
        *,
        method: str = "auto",
        metric: str | None = None,
        k: int | None = None,
        min_shared: int | None = None,
    ) -> Rows[Contribution]:
        """The people or items behind a score. Their contributions add up to it."""
        chosen = Method.of(method, metric, k, min_shared)
        with self._querying() as context:
            return recommending.explain(context, user, item, context.plan(chosen))

    def top(
        self,
        *,
        tag: Names | None = None,
        exclude: Names | None = None,
        n: int = 10,
        offset: int = 0,
    ) -> Rows[TopItem]:
        """The best rated items, damped by their number of ratings."""
        page = Page.of(n, offset)
        with self._querying() as context:
            return browse.top(context, context.bound_filters(tag, exclude), page)

    def ask(
        self,
        user: str,
        *,
        tag: Names | None = None,
        exclude: Names | None = None,
        n: int = 10,
        offset: int = 0,
    ) -> Rows[ItemToRate]:
        """Which items to rate next, to learn most about a user."""
        page = Page.of(n, offset)
        with self._querying() as context:
            return browse.to_rate(context, user, context.bound_filters(tag, exclude), page)

    def search(
        self, text: str = "", *, items: bool = False, n: int = 10, offset: int = 0
    ) -> Rows[Match]:
        """Users, or items, whose name or title holds every word."""
        page = Page.of(n, offset)
        with self._querying() as context:
            return browse.search(context, ITEMS if items else USERS, str(text), page)

    def ratings(
        self, user: str | None = None, item: str | None = None, *, n: int = 10, offset: int = 0
    ) -> Rows[Rating]:
        """A user's or an item's ratings, highest first."""
        page = Page.of(n, offset)
        with self._querying() as context:
            return browse.ratings_of(context, user, item, page)

    def hidden(self, user: str) -> Rows[Match]:
        """The items that a user hid."""
        with self._querying() as context:
            return browse.hidden(context, user)

    def lookalikes(self, name: str, *, items: bool = False) -> list[str]:
        """The users' names, or items' names and titles, for which this one may be a typo."""
        with self.store.reading() as connection:
            return lookup.lookalikes(connection, (ITEMS if items else USERS).names, str(name))

    def tags(self) -> list[str]:
        with self.store.reading() as connection:
            return list(lookup.all_tags(connection))

    def scale(self) -> Scale:
        """The configured and the stored range of ratings, and whether they are likes."""
        with self.store.reading() as connection:
            return read_scale(connection)
