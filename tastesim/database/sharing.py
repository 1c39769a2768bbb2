"""What the page stores when a host shares it with guests."""

from collections.abc import Iterable, Mapping
from functools import partial

from sqlalchemy import Connection

from tastesim.catalog import merging
from tastesim.database.base import Base
from tastesim.errors import OptionError
from tastesim.options import MAX_NAMES, finite_rating, method_name, names_in
from tastesim.results import Change
from tastesim.storage import classes, classroom, following
from tastesim.storage.classes import EarlierClass
from tastesim.storage.classroom import Lesson, Session, remove_if_unused
from tastesim.storage.names import lookup
from tastesim.storage.schema.tables import items as item_table
from tastesim.storage.schema.tables import users
from tastesim.text import checked_name, clean_name

__all__ = ["EarlierClass", "Sharing"]


def _secrets(held: str | Iterable[str]) -> tuple[str, ...]:
    return names_in(held, "held", MAX_NAMES)


def _token(token: object) -> str:
    if not isinstance(token, str):
        raise OptionError("The token must be text.")
    return token


class Sharing(Base):
    def open_session(self, role: str, token: str = "", earlier: Iterable[str] = ()) -> str:
        """Sign a browser in. The caller has checked its token.

        Args:
            role: "host" or "guest".
            token: The session lasts while `sessions` is given this token for its role.
            earlier: Secrets that the browser holds. Those of this role end, and pass on a claim.

        Returns:
            The secret for the browser to keep. Only its hash is stored.

        Raises:
            OptionError: There is no such role.

        Example:
            >>> secret = db.open_session("guest", "sesame")
            >>> db.sessions([secret], {"guest": "sesame"})[secret].role
            'guest'
        """
        if role not in ("host", "guest"):
            raise OptionError('A role is "host" or "guest".')
        with self.store.writing() as connection:
            return classroom.open_session(connection, role, _token(token), _secrets(earlier))

    def sessions(self, held: Iterable[str], tokens: Mapping[str, str]) -> dict[str, Session]:
        """A browser's open sessions by their secrets, without those that another token opened.

        Args:
            held: The secrets.
            tokens: Each role's present token.

        Raises:
            OptionError: `tokens` is no mapping of text.

        Example:
            >>> db.sessions([db.open_session("guest", "old")], {"guest": "new"})
            {}
        """
        if not isinstance(tokens, Mapping) or not all(isinstance(t, str) for t in tokens.values()):
            raise OptionError('Give the tokens by role, as in {"guest": "sesame"}.')
        with self.store.reading() as connection:
            return classroom.find_sessions(connection, _secrets(held), tokens)

    def end_sessions(self, held: Iterable[str] | None = None) -> None:
        """Sign out. A claimed person stays, and only the host can give them to a guest again.

        Args:
            held: A browser's secrets, or None for every guest.

        Example:
            >>> db.end_sessions([db.open_session("guest")])
            >>> db.guests()
            []
        """
        with self.store.writing() as connection:
            classroom.end_sessions(connection, None if held is None else _secrets(held))

    def guests(self) -> list[Session]:
        """The guests' sessions, with the names that they hold or ask for.

        Example:
            >>> _ = db.claim(db.open_session("guest"), "Zoe")
            >>> [guest.user_name for guest in db.guests()]
            ['Zoe']
        """
        with self.store.reading() as connection:
            return classroom.guests(connection)

    def claim(self, secret: str, name: str) -> bool:
        """Give a guest a name that is unused or released. A new one is added as a user.

        With events, a stored name is never unused. With a sync, no name is.

        Args:
            secret: The guest's secret.
            name: The name. One that differs from a stored name only in case means that name.

        Returns:
            Whether they got it. If not, their session notes that they ask the host for it.

        Raises:
            InputError: The secret is no guest's, or the name is empty.
            ConflictError: The guest has a name already.

        Example:
            >>> secret = db.open_session("guest")
            >>> db.claim(secret, "hailey"), db.claim(secret, "Zoe")
            (False, True)
        """
        name = checked_name(name, "user")
        with self.store.writing() as connection:
            name = next(iter(lookup.case_twins(connection, users, name)), name)
            return classroom.claim(connection, str(secret), name)

    def release(self, user: str, *, afresh: bool = False) -> None:
        """Take a name from its guest, if it has one. The next guest to type it gets it.

        Args:
            user: The user. One of whom nothing is stored is removed.

        Example:
            >>> db.release("Hailey")
            >>> db.claim(db.open_session("guest"), "Hailey")
            True
        """
        with self.store.writing() as connection:
            classroom.release(connection, user)
            if afresh and not classroom.is_new_name(connection, users, user):
                classroom.release(connection, self._start_afresh(connection, user))

    def released(self) -> list[str]:
        """The names that any guest may take, in the order in which their users were added.

        Example:
            >>> db.release("Hailey")
            >>> db.released()
            ['Hailey']
        """
        with self.store.reading() as connection:
            return classroom.released(connection)

    def hand_over(self, code: str, user: str, *, afresh: bool = False) -> str:
        """Give a stored user to one guest, and take them from any other.

        Args:
            code: The `code` of the guest's session.

        Returns:
            The guest's name.

        Raises:
            InputError: No guest has this code.

        Example:
            >>> _ = db.open_session("guest")
            >>> db.hand_over(db.guests()[0].code, "Hailey")
            'Hailey'
        """
        with self.store.writing() as connection:
            name = self._start_afresh(connection, user) if afresh else user
            classroom.hand_over(connection, checked_name(code, "code"), name)
        return name

    def start_afresh(self, user: str) -> str:
        """Make room for a newcomer who has a stored user's name, and must not get their ratings.

        Returns:
            The newcomer's name. It is `user`, and the stored one becomes "Sam (earlier)". If a
            guest holds that one, they stay as they are, and the newcomer is "Sam 2".

        Example:
            >>> db.start_afresh("Sam"), db.profile("Sam (earlier)").ratings
            ('Sam', 6)
        """
        with self.store.writing() as connection:
            return self._start_afresh(connection, user)

    def _start_afresh(self, connection: Connection, user: str) -> str:
        rename = partial(merging.merge, self.store, connection, users)
        return classroom.start_afresh(connection, checked_name(user, "user name"), rename)

    def start_new_class(self, token: str = "") -> EarlierClass:
        """Save a copy, then remove every user and guest. The questionnaire and the pins stay.

        Args:
            token: The server's token for guests, which `guest_token` replaces from now on.

        Returns:
            Where the earlier class is saved.

        Raises:
            ConflictError: The database is no class, as `why_no_class` says.

        Example:
            >>> db.start_new_class().people, db.counts().users
            (15, 0)
        """
        return classes.start_new(self.store, _token(token))

    def sync_status(self) -> tuple[str | None, str | None]:
        """The `synced_at` and `sync_error` of `stats`, without its counting. None before a sync.

        Example:
            >>> db.sync_status()
            (None, None)
        """
        with self.store.reading() as connection:
            return following.read_status(connection)

    def why_no_class(self) -> str | None:
        """Why `start_new_class` would refuse, or None.

        Example:
            >>> db.why_no_class()
        """
        with self.store.reading() as connection:
            return classes.why_no_class(connection)

    def earlier_classes(self) -> list[EarlierClass]:
        """The classes that `start_new_class` has saved, the oldest first.

        Example:
            >>> db.earlier_classes()
            []
        """
        with self.store.reading() as connection:
            return classes.earlier(connection)

    def guest_token(self, token: str) -> str:
        """The token that lets the present class in: `token`, unless a class that used it ended.

        Example:
            >>> db.guest_token("welcome")
            'welcome'
        """
        with self.store.reading() as connection:
            return classes.guest_token(connection, _token(token))

    def lesson(self) -> Lesson:
        """What the host has set up: the questionnaire's items, and the pinned method and metric.

        Example:
            >>> db.lesson()
            Lesson(questions=(), method=None, metric=None)
        """
        with self.store.reading() as connection:
            return classroom.read_lesson(connection)

    def set_questionnaire(self, items: Iterable[str]) -> None:
        """Choose what the page asks every guest to rate.

        Args:
            items: Names or titles, in order. Unknown ones are added, and go again if they leave
                the questionnaire unrated.

        Raises:
            LimitError: There are more than 100.

        Example:
            >>> db.set_questionnaire(["Phoenix", "Muse"])
            >>> [each.item_name for each in db.lesson().questions]
            ['Phoenix', 'Muse']
        """
        names = names_in(items, "items", classroom.MAX_QUESTIONS)
        with self.store.writing() as connection:
            classroom.set_questions(connection, names)

    def pin(self, *, method: str | None = None, metric: str | None = None) -> None:
        """Fix what the page uses where its reader chooses nothing. Other interfaces ignore this.

        Args:
            method: The method for lists. None lets it follow the amount of data.
            metric: The metric for closest people, and for lists by `nearest`.

        Raises:
            OptionError: There is no such method or metric, or it does not suit the data.
            NotTrainedError: The method needs a model.

        Example:
            >>> db.pin(method="nearest", metric="euclidean")
            >>> db.lesson().metric
            'euclidean'
        """
        name = method_name("auto" if method is None else method)
        with self._querying() as context:
            context.scorer({"method": name})
            metric = None if metric is None else context.metric(metric).name
        with self.store.writing() as connection:
            classroom.set_pins(connection, method=None if name == "auto" else name, metric=metric)

    def is_new_name(self, name: str, *, items: bool = False) -> bool:
        """Whether a write with this name would add a user or an item.

        Returns:
            False if it is stored, also in another case, or is the title of stored items.

        Example:
            >>> db.is_new_name("phoenix", items=True), db.is_new_name("Muse", items=True)
            (False, True)
        """
        with self.store.reading() as connection:
            return classroom.is_new_name(connection, item_table if items else users, name)

    def rating_time(self, user: str, item: str) -> str | None:
        """When a rating was given, for `restore_rating`.

        Returns:
            The time exactly as it is stored. None if it has none, or there is no such rating.

        Example:
            >>> db.rating_time("Hailey", "Deadmau5") is None
            True
        """
        with self.store.reading() as connection:
            return classroom.rating_time(connection, user, item)

    def restore_rating(self, user: str, item: str, rating: float, at: str | None) -> Change:
        """Put a rating back as it was. Unlike `rate`, this can leave it without a time.

        Args:
            rating: The earlier rating.
            at: What `rating_time` gave for it.

        Returns:
            What was stored.

        Raises:
            UnknownNameError: The user or the item has been erased since.

        Example:
            >>> db.restore_rating("Hailey", "Deadmau5", 2, None).previous
            1.0
        """
        value, time = finite_rating(rating), at and clean_name(str(at), "time")
        with self.store.writing_for([checked_name(user, "user name")]) as connection:
            return classroom.restore_rating(self.store, connection, user, item, value, time)

    def remove_if_unused(self, name: str, *, items: bool = False) -> bool:
        """Remove a user or an item that is only a name, as after undoing its first rating.

        Returns:
            Whether it was removed.

        Example:
            >>> db.remove_if_unused("Phoenix", items=True)
            False
        """
        table = item_table if items else users
        with self.store.writing() as connection:
            return remove_if_unused(connection, table, lookup.find(connection, table, name).id)
