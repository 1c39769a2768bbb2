"""What it takes to show the data on a page."""

from collections.abc import Iterable

from tastesim.database.base import Base
from tastesim.options import MAX_NAMES, names_in, whole_number
from tastesim.overview import summaries
from tastesim.overview import taste_map as mapping
from tastesim.overview.summaries import (
    Counts,
    Favourite,
    LoggedEvent,
    ModelStatus,
    Profile,
    RatingCount,
    State,
    StoredRow,
)
from tastesim.overview.taste_map import Position
from tastesim.recommend.distances import MAX_USERS, ClosePair, closest_pairs
from tastesim.results import Rows
from tastesim.text import checked_name


class Overview(Base):
    def state(self) -> State:
        """What kind of data there is. It costs the same at any size.

        Example:
            >>> db.state().method
            'nearest'
        """
        with self._querying() as context:
            return summaries.state(context)

    def model_status(self) -> ModelStatus:
        """When the model was trained and whether it is due, without the counting of `stats`.

        Example:
            >>> db.model_status().model_due
            False
        """
        with self._querying() as context:
            return summaries.model_status(context)

    def counts(self) -> Counts:
        """How many users, items, ratings and pairs with events there are. `stats` checks more.

        Example:
            >>> db.counts().ratings
            75
        """
        with self._querying() as context:
            return summaries.counts(context)

    def profile(self, user: str, items: Iterable[str] = ()) -> Profile:
        """A user's number of ratings, whether they have events, and what they gave some items.

        Args:
            items: Items' exact names. Unknown and unrated ones are passed over.

        Example:
            >>> db.profile("Hailey", ["Deadmau5", "Phoenix"]).given
            {'Deadmau5': 1.0}
        """
        names = names_in(items, "items", MAX_NAMES)
        with self._querying() as context:
            return summaries.profile(context, user, names)

    def events(self, user: str, *, n: int = 10) -> Rows[LoggedEvent]:
        """A user's events, newest first. Those with no time come last.

        Example:
            >>> _ = db.event("Hailey", "Phoenix", "play")
            >>> [(row.item_name, row.kind) for row in db.events("Hailey")]
            [('Phoenix', 'play')]
        """
        most = whole_number(n, "n", 1)
        with self._querying() as context:
            return summaries.events_of(context, user, most)

    def rating_counts(self, item: str) -> Rows[RatingCount]:
        """For each rating of an item, highest first, how often it was given and their sum.

        Example:
            >>> db.rating_counts("Phoenix")[0]
            RatingCount(rating=5.0, ratings=4, total=20.0)
        """
        with self._querying() as context:
            return summaries.rating_counts(context, item)

    def answer_counts(self) -> dict[str, int]:
        """Who is in the class, and how far they are with the questionnaire.

        Returns:
            For each person who is a guest's or has answered, how many of its items they rated.

        Example:
            >>> _ = db.claim(db.open_session("guest"), "Zoe")
            >>> db.answer_counts()
            {'Zoe': 0}
        """
        with self._querying() as context:
            return summaries.answer_counts(context)

    def favourites(self, users: Iterable[str], *, n: int = 10) -> Rows[Favourite]:
        """What some users rate highest, among the questionnaire's items if there is one.

        Args:
            users: Up to 200 users.

        Returns:
            Items by their average, if they have half as many ratings as the most rated.

        Example:
            >>> db.favourites(["Hailey"], n=1)[0].score
            4.0
        """
        names, most = names_in(users, "users", MAX_USERS), whole_number(n, "n", 1)
        with self._querying() as context:
            return summaries.favourites(context, names, most)

    def everything_about(self, user: str) -> Rows[StoredRow]:
        """A user's ratings, hidden items and events, with their times, by item.

        Example:
            >>> len(db.everything_about("Hailey"))
            5
        """
        with self._querying() as context:
            return summaries.everything_about(context, user)

    def filterable(self) -> dict[str, str]:
        """The kind of all that `where` can test, by name: attributes, and a year in the titles.

        Example:
            >>> _ = db.item("Heat (1995)")
            >>> db.filterable()
            {'year': 'number'}
        """
        with self._querying() as context:
            return summaries.filterable(context)

    def attribute_values(self, name: str, text: str = "") -> list[str]:
        """An attribute's 50 commonest values, for a box to offer.

        Args:
            name: The attribute.
            text: Only values that hold this.

        Example:
            >>> _ = db.item("Phoenix", set={"country": "France"})
            >>> db.attribute_values("country", "fr")
            ['France']
        """
        part = "" if text == "" else checked_name(text, "text")
        with self._querying() as context:
            return summaries.attribute_values(context, checked_name(name, "attribute name"), part)

    def closest_pairs(
        self, users: Iterable[str], *, metric: str | None = None, min_shared: int = 1, n: int = 10
    ) -> Rows[ClosePair]:
        """The pairs among some users, each once, with the most alike ratings first.

        Args:
            users: Up to 200 users.
            min_shared: Leave out pairs with fewer items in common.

        Example:
            >>> db.closest_pairs(["Hailey", "Sam", "Veronica"], n=1)
            [ClosePair(user_name='Hailey', other_name='Veronica', shared=2, value=2.0)]
        """
        names = names_in(users, "users", MAX_USERS)
        least, most = whole_number(min_shared, "min_shared", 1), whole_number(n, "n", 1)
        with self._querying() as context:
            return closest_pairs(context, names, metric, least, most)

    def taste_map(
        self, user: str | None = None, *, among: Iterable[str] | None = None
    ) -> Rows[Position]:
        """Users as points, close where tastes are alike, and in clusters.

        Args:
            user: Someone to add where the map is a sample. Nobody else moves for them.
            among: Only these users, up to 200, and only the questionnaire's items if there is one.

        Returns:
            A row for each user, or for a sample of about 300.

        Example:
            >>> len(db.taste_map())
            15
        """
        names = None if among is None else names_in(among, "among", MAX_USERS)
        with self._querying() as context:
            return mapping.taste_map(context, user, names)

    def rating_step(self) -> float | None:
        """How fine the ratings are, going by a sample of them: 1, 0.5, or None for finer.

        Example:
            >>> db.rating_step()
            0.5
        """
        with self._querying() as context:
            return summaries.rating_step(context)
