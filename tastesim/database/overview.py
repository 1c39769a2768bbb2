"""What it takes to show the data on a page."""

from collections.abc import Iterable

from tastesim.database.base import Base
from tastesim.options import MAX_NAMES, names_in, whole_number
from tastesim.overview import summaries
from tastesim.overview import taste_map as mapping
from tastesim.overview.summaries import Counts, LoggedEvent, Profile, RatingCount, State
from tastesim.overview.taste_map import Position
from tastesim.recommend.distances import MAX_USERS, ClosePair, closest_pairs
from tastesim.results import Rows


class Overview(Base):
    def state(self) -> State:
        """What kind of data there is, and how fresh the model is. It costs the same at any size.

        Returns:
            A record whose `changes` differs after any write of a rating or an event.

        Example:
            >>> db.state().method
            'nearest'
        """
        with self._querying() as context:
            return summaries.state(context)

    def counts(self) -> Counts:
        """How much data there is, without the checks that `stats` makes.

        Returns:
            The numbers of users, items, ratings, and pairs that have events.

        Example:
            >>> db.counts().ratings
            75
        """
        with self._querying() as context:
            return summaries.counts(context)

    def profile(self, user: str, items: Iterable[str] = ()) -> Profile:
        """How much a user has rated, and what they gave some items.

        Args:
            items: Items' exact names. Unknown and unrated ones are passed over.

        Returns:
            Their number of ratings, whether they have events, and those items' ratings.

        Example:
            >>> db.profile("Hailey", ["Deadmau5", "Phoenix"]).given
            {'Deadmau5': 1.0}
        """
        names = names_in(items, "items", MAX_NAMES)
        with self._querying() as context:
            return summaries.profile(context, user, names)

    def events(self, user: str, *, n: int = 10) -> Rows[LoggedEvent]:
        """A user's latest events.

        Returns:
            The events, newest first. Those with no time come last.

        Example:
            >>> _ = db.event("Hailey", "Phoenix", "play")
            >>> [(row.item_name, row.kind) for row in db.events("Hailey")]
            [('Phoenix', 'play')]
        """
        most = whole_number(n, "n", 1)
        with self._querying() as context:
            return summaries.events_of(context, user, most)

    def rating_counts(self, item: str) -> Rows[RatingCount]:
        """The spread of an item's ratings.

        Returns:
            For each rating, highest first, how often it was given and the sum of those.

        Example:
            >>> db.rating_counts("Phoenix")[0]
            RatingCount(rating=5.0, ratings=4, total=20.0)
        """
        with self._querying() as context:
            return summaries.rating_counts(context, item)

    def answer_counts(self) -> dict[str, int]:
        """How far the guests are with the questionnaire.

        Returns:
            For each claimed name, how many of its items that person has rated.

        Example:
            >>> _ = db.claim(db.open_session("guest"), "Zoe")
            >>> db.answer_counts()
            {'Zoe': 0}
        """
        with self._querying() as context:
            return summaries.answer_counts(context)

    def closest_pairs(
        self, users: Iterable[str], *, metric: str | None = None, min_shared: int = 1, n: int = 10
    ) -> Rows[ClosePair]:
        """Which two of some users have the most alike ratings.

        Args:
            users: Up to 200 users.
            min_shared: Leave out pairs with fewer items in common.

        Returns:
            Each pair once, closest first.

        Example:
            >>> db.closest_pairs(["Hailey", "Sam", "Veronica"], n=1)
            [ClosePair(user_name='Hailey', other_name='Veronica', shared=2, value=2.0)]
        """
        names = names_in(users, "users", MAX_USERS)
        least, most = whole_number(min_shared, "min_shared", 1), whole_number(n, "n", 1)
        with self._querying() as context:
            return closest_pairs(context, names, metric, least, most)

    def taste_map(self, user: str | None = None) -> Rows[Position]:
        """Users as points, close where tastes are alike, and in clusters.

        Args:
            user: Someone to add where the map is a sample. Nobody else moves for them.

        Returns:
            A row for each user, or for a sample of about 300.

        Example:
            >>> len(db.taste_map())
            15
        """
        with self._querying() as context:
            return mapping.taste_map(context, user)

    def rating_step(self) -> float | None:
        """How fine the ratings are, going by a sample of them.

        Returns:
            1 or 0.5, or None where they are finer.

        Example:
            >>> db.rating_step()
            0.5
        """
        with self._querying() as context:
            return summaries.rating_step(context)
