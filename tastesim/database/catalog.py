"""Finding names, and the catalogue of items."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from tastesim.catalog import items, merging, search
from tastesim.catalog.items import Item, ItemChange, ItemEdit
from tastesim.catalog.merging import Merge
from tastesim.database.base import Base, table_of
from tastesim.model.new_items import link_new_items
from tastesim.options import MAX_NAMES, MAX_TAGS, Page, names_in
from tastesim.recommend.sql.subjects import ITEMS, USERS
from tastesim.results import Match, Rows, columns_of
from tastesim.storage import attributes
from tastesim.storage.attributes import all_tags
from tastesim.storage.names import lookup
from tastesim.text import checked_name, quoted

__all__ = ["Attribute", "CatalogMethods", "Item", "ItemChange", "Merge", "ResolvedName"]


@dataclass(frozen=True, slots=True)
class ResolvedName:
    """A stored user or item. `note` is set where it is not quite what was typed."""

    name: str
    title: str | None
    note: str | None


@dataclass(frozen=True, slots=True)
class Attribute:
    """`kind` is "number", "text" or "yes/no"."""

    name: str
    kind: str


class CatalogMethods(Base):
    def resolve(self, text: str, *, items: bool = False) -> ResolvedName:
        """The user or item that a person means by what they typed.

        Other methods take a user's exact name, and an item's exact name or its title. This one
        also ignores a name's case. Use it for questions, and show the person its note.

        Args:
            text: What the person typed.

        Returns:
            The stored name and title, with a note if the match was not exact.

        Raises:
            UnknownNameError: Nothing fits, or several do. Its `suggestions` are the closest.

        Example:
            >>> db.resolve("hailey").name
            'Hailey'
        """
        table = table_of(items)
        with self.store.reading() as connection:
            found, is_loose = lookup.resolve(connection, table, text)
        note = f"Taking {quoted(str(text))} to mean {quoted(found.label)}." if is_loose else None
        return ResolvedName(found.name, found.title, note)

    def search(
        self, text: str = "", *, items: bool = False, n: int = 10, offset: int = 0
    ) -> Rows[Match]:
        """Find users or items by a part of their name or title.

        Case, accents and punctuation do not count. A whole title comes first, then the most rated
        that hold every word. If none does, the closest spellings come back, with a note.

        Args:
            text: The words to look for. With none, the most rated come first.

        Returns:
            Rows of name, title and number of ratings.

        Raises:
            InputError: The text is no text, or is over 1,000 characters.

        Example:
            >>> db.search("nora jones", items=True)[0].name
            'Norah Jones'
        """
        page = Page.of(n, offset)
        words = "" if isinstance(text, str) and not text.strip() else checked_name(text, "search")
        with self._querying() as context:
            return search.search(context, ITEMS if items else USERS, words, page)

    def lookalikes(self, name: str, *, items: bool = False) -> list[str]:
        """The stored names and titles for which a name may be a typo.

        Returns:
            Up to five, the closest first.

        Raises:
            InputError: The name is empty or is no text.

        Example:
            >>> db.lookalikes("Pheonix", items=True)
            ['Phoenix']
        """
        with self.store.reading() as connection:
            return lookup.lookalikes(connection, table_of(items), name)

    def case_twins(self, name: str, *, items: bool = False) -> list[str]:
        """For a name that a write would add, the stored names that differ only in case.

        Returns:
            Those names. There are none if the name is known.

        Raises:
            InputError: The name is empty or is no text, or is the title of several items.

        Example:
            >>> db.case_twins("hailey")
            ['Hailey']
        """
        if self.store.revision() is None:  # a write that is then refused must create nothing
            return []
        with self.store.reading() as connection:
            return lookup.case_twins(connection, table_of(items), name)

    def item(
        self,
        name: str,
        *,
        title: str | None = None,
        tag: str | Iterable[str] = (),
        untag: str | Iterable[str] = (),
        set: Mapping[str, object] | None = None,
        description: str | None = None,
        vector: Iterable[float] | str | None = None,
    ) -> ItemChange:
        """Add an item, or change one. What is not given stays as it is.

        Args:
            name: The item's name, or its title. An unknown one is added.
            title: Its new title. "" clears it.
            tag: A tag to add, or several.
            untag: A tag to take off, or several.
            set: Attributes by name. A value is a number, text, True or False. None clears it.
                While `available` is False, the item is in no list.
            description: Its text, of up to 100,000 characters. "" clears it.
            vector: Your own embedding of it: up to 4,096 numbers, or their JSON. [] clears it.

        Returns:
            The item as it now stands, and whether it was added or changed.

        Raises:
            InputError: A value is not of the kind that other items have for that attribute,
                or the vector is not finite, or is of another length than other items'.
            LimitError: Over 50 tags at once, or over 100 attributes in the database.

        Example:
            >>> db.item("Phoenix", tag="French", set={"formed": 1995}).attributes
            {'formed': 1995}
        """
        name = checked_name(name, "item name")
        tags, untags = (names_in(each or (), "tag", MAX_TAGS) for each in (tag, untag))
        edit = ItemEdit.of(title, tags, untags, {} if set is None else set, description, vector)
        if not edit:
            with self.store.reading() as connection:
                if found := lookup.match(connection, ITEMS.names, name):
                    return items.described(*items.read_items(connection, [found]))
        with self.store.writing() as connection:
            change = items.edit_item(self.store, connection, name, edit)
            if change.changed:
                item = lookup.find_item(connection, change.name)
                link_new_items(self.store, connection, [item.id])
            return change

    def items(self, names: str | Iterable[str]) -> Rows[Item]:
        """Read items' titles, tags, attributes, descriptions and vectors.

        Args:
            names: An item's name or title, or up to 10,000 of them.

        Returns:
            One row for each, in the order given.

        Example:
            >>> [item.name for item in db.items(["Phoenix", "Deadmau5"])]
            ['Phoenix', 'Deadmau5']
        """
        wanted = names_in(names, "items", MAX_NAMES)
        with self.store.reading() as connection:
            found = lookup.find_all(connection, ITEMS.names, wanted)
            return Rows(items.read_items(connection, found), columns_of(Item))

    def merge(self, old: str, new: str, *, items: bool = False) -> Merge:
        """Move one name's rows to another, and remove the first.

        Where both have a rating, the later one stands, and without dates that of `new`. So do the
        title and attributes of `new`. The result tells of every value that was dropped.

        Args:
            old: The name that goes.
            new: The name that stays. If it is unknown, this is a renaming.

        Returns:
            How many ratings and events `old` had, and what was dropped.

        Raises:
            InputError: The two names are the same.

        Example:
            >>> _ = db.rate("hailey", "Phoenix", 5)
            >>> db.merge("hailey", "Hailey").message
            'Merged hailey into Hailey, with 1 rating.'
        """
        self._recorder.flush()
        with self.store.writing() as connection:
            return merging.merge(self.store, connection, table_of(items), old, new)

    def attributes(self) -> Rows[Attribute]:
        """The attributes that items have.

        Returns:
            Each one's name and kind, by name.

        Example:
            >>> _ = db.item("Phoenix", set={"formed": 1995})
            >>> db.attributes()
            [Attribute(name='formed', kind='number')]
        """
        with self.store.reading() as connection:
            names = attributes.attribute_names(connection)
            kinds = (attributes.stored_kind(connection, name) or "text" for name in names)
            return Rows(map(Attribute, names, kinds), columns_of(Attribute))

    def tags(self) -> list[str]:
        """Every tag that some item has.

        Returns:
            The tags, sorted.

        Example:
            >>> _ = db.item("Phoenix", tag="French")
            >>> db.tags()
            ['French']
        """
        with self.store.reading() as connection:
            return all_tags(connection)
