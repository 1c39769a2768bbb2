"""What an import would change, or why it may not. Nothing here writes."""

from dataclasses import dataclass, field, replace

from sqlalchemy import Connection

from tastesim.errors import ConflictError, InputError
from tastesim.importing import seeding
from tastesim.importing.load.catalog import Catalog, CatalogChanges, compare_catalog, gathered
from tastesim.importing.load.diff import Changes, Clash, Comparison, Policy
from tastesim.importing.load.import_report import CatalogReport, ImportReport
from tastesim.importing.load.matching import Matched, by_title, case_twins, match
from tastesim.importing.load.rescale import fit
from tastesim.importing.load.spool import Incoming, Records
from tastesim.importing.load.state import Stored, read_ratings_of
from tastesim.importing.load.works import place_works
from tastesim.importing.rows import Work
from tastesim.importing.source_report import SourceReport
from tastesim.progress import Progress
from tastesim.scoring.methods import NEAREST_BELOW, STALE_FROM
from tastesim.storage.store import Store
from tastesim.text import clean_name, counted, quoted

_TWINS_LISTED = 100
_WORKS_LISTED = 20


@dataclass(slots=True)
class Request:
    """What has been read, and the options that say how it may be stored."""

    policy: Policy = "refuse"
    likes: bool = False
    prefix: str = ""
    only_user: str | None = None
    incoming: Incoming = field(default_factory=Incoming)
    understood: list[SourceReport] = field(default_factory=list)
    catalog: Catalog | None = None
    works: dict[str, Work] = field(default_factory=dict)  # by item name

    def close(self) -> None:
        self.incoming.close()


class Plan:
    """Fills `changes`. `connection` is None where there is no database yet."""

    def __init__(
        self,
        request: Request,
        stored: Stored,
        store: Store,
        connection: Connection | None,
        changes: Changes,
        progress: Progress,
    ) -> None:
        self.request, self.stored, self.changes = request, stored, changes
        self.notes: list[str] = []
        self.replaces_sample = False
        self._match_names()
        if connection and request.policy != "keep" and len(request.incoming):
            self._consider_sample(connection)
        sync = request.policy == "sync"
        self.fit = fit(request.incoming.sources, self.stored.scale, likes=request.likes, sync=sync)
        self.notes += self.fit.notes

        def read_stored(user_ids: list[int]) -> Records:
            assert connection is not None
            return read_ratings_of(store, connection, user_ids)

        comparison = Comparison(
            request.incoming,
            self.users.ids + (self._absent_users() if sync else []),
            self.items.ids,
            self.stored.counts,
            read_stored,
            self.fit,
            request.policy,
        )
        for done in comparison.fill(changes):
            progress("Comparing with what is stored", done)
        if changes.first_clash:
            raise self._refusal(changes.first_clash)
        self.catalog_changes = self._compare_catalog()

    def _match_names(self) -> None:
        request, stored = self.request, self.stored
        self.user_names = list(request.incoming.users)
        if request.prefix:
            self.user_names = [clean_name(request.prefix + name) for name in self.user_names]
            if len(set(self.user_names)) < len(self.user_names):
                raise InputError("With that --prefix, two users have one name. Give another.")
        entries = (request.catalog or {}).values()
        known = by_title((entry.name for entry in entries), stored.titles)
        self.catalog = gathered(
            replace(entry, name=known[entry.name]) if entry.name in known else entry
            for entry in entries
        )
        titles = {name: e.title or stored.titles.get(name) for name, e in self.catalog.items()}
        self.by_title = {}
        if request.policy != "keep":
            self.by_title = by_title(request.incoming.items, stored.titles | titles)
        works = {
            name: work for name, work in request.works.items() if name in request.incoming.items
        }
        self.moved_works, claimed = place_works(works, self.by_title, stored)
        meant = self.by_title | self.moved_works
        self.item_names = [meant.get(name, name) for name in request.incoming.items]
        self.users = match(self.user_names, stored.users)
        self.items: Matched = match([*self.item_names, *self.catalog], stored.items)
        named = zip(self.item_names, self.items.ids, strict=False)
        self.claims = {item: claimed[name] for name, item in named if name in claimed}

    def _consider_sample(self, connection: Connection) -> None:
        stored = self.stored
        sample = seeding.stored_sample(connection) if stored.ratings else {}
        if not sample:
            return
        shared = stored.rated_items.intersection(self.items.ids[: len(self.item_names)])
        if not shared and len(sample) == stored.ratings and seeding.whole_sets(connection, sample):
            self.replaces_sample = True
            self.stored = stored.emptied(seeding.catalogued(connection))
            self._match_names()
            return
        is_other_subject = len(shared) < len(self.item_names) / 2
        if is_other_subject and len(sample) > stored.ratings / 2 and self.request.policy != "sync":
            why = "shares an item with these ratings" if shared else "has your changes"
            note = f"The sample data from `tastesim seed` stays, since it {why}."
            if both := sorted({user for user, _ in sample}.intersection(self.user_names)):
                note += f" So {quoted(both[0])} also has the sample's ratings under that name."
            self.notes.append(f"{note} Another --db keeps them apart.")

    def _absent_users(self) -> list[int]:
        """Those whom a sync leaves with no ratings. It reaches only users that it could name."""
        request = self.request
        if request.only_user or request.prefix:
            whom = quoted(self.user_names[0])
            if not request.only_user:
                whom = f"users whose names start with {quoted(request.prefix)}"
            self.notes.append(f"--sync covers only the ratings of {whom}.")
        if request.only_user:
            return []
        present = set(self.users.ids)
        return [
            user
            for name, user in self.stored.users.items()
            if user not in present and name.startswith(request.prefix)
        ]

    def _refusal(self, clash: Clash) -> ConflictError:
        sources, count = self.request.incoming.sources, self.changes.clashes
        user = quoted(self.user_names[self.users.ids.index(clash.user)])
        name = self.item_names[self.items.ids.index(clash.item)]
        item, label = quoted(self.stored.titles.get(name) or name), sources[clash.source].label
        old, new = f"{clash.old:.15g}", f"{clash.new:.15g}"
        if clash.earlier is not None:
            return ConflictError(
                f"The sources disagree on {counted(count, 'rating')}, so nothing was stored: "
                f"{user} rates {item} {old} in {sources[clash.earlier].label} and {new} in "
                f"{label}. For the same people, --update keeps the newest, else the last. For "
                "other people with the same names, import each source with its own --prefix, or "
                "into another --db."
            )
        return ConflictError(
            f"This would overwrite {counted(count, 'stored rating')}, so nothing was changed: "
            f"{user} rated {item} {old}, and {label} says {new}. Give --update if these are the "
            "same people's newer ratings, --prefix TEXT if they are other people with the same "
            "names, or another --db."
        )

    def _compare_catalog(self) -> CatalogChanges:
        entries = zip(self.items.ids[len(self.item_names) :], self.catalog.values(), strict=True)
        return compare_catalog(entries, self.stored.titles, self.stored.tags)

    def report(self, *, dry_run: bool) -> ImportReport:
        changes, request = self.changes, self.request
        twins = case_twins(self.user_names, self.stored.users)
        twins += case_twins([*self.item_names, *self.catalog], self.stored.items)
        low, high = self.scale() or (None, None)
        rated = set(self.items.ids[: len(self.item_names)])
        return ImportReport(
            dry_run=dry_run,
            read=len(request.incoming),
            added=changes.added,
            updated=changes.updated,
            unchanged=changes.unchanged,
            removed=changes.removed,
            repeated=changes.repeated,
            users=len(self.user_names),
            items=len(rated),
            new_users=len(self.users.new),
            new_items=len(self.items.new),
            matched_by_title=len(self.by_title),
            scale_low=low,
            scale_high=high,
            likes=self.fit.scale.likes,
            replaced_sample=self.replaces_sample,
            should_train=self._should_train(),
            case_twins=tuple(twins[:_TWINS_LISTED]),
            notes=(*self.notes, *self._remarks()),
            sources=tuple(request.understood),
            catalog=None if request.catalog is None else self._catalog_report(rated),
        )

    def scale(self) -> tuple[float, float] | None:
        """The database's scale afterwards."""
        scale, changes = self.fit.scale, self.changes
        if scale.configured or not len(self.request.incoming):
            return scale.range
        untouched = self.stored.ratings - changes.updated - changes.unchanged - changes.removed
        low, high = scale.stored if scale.stored and untouched else (changes.low, changes.high)
        return min(low, changes.low), max(high, changes.high)

    def _should_train(self) -> bool:
        changes, stored = self.changes, self.stored
        changed = changes.added + changes.updated + changes.removed
        if not changed or stored.ratings + changes.added - changes.removed < NEAREST_BELOW:
            return False
        if stored.model is None:
            return True
        ratings, changes_then = stored.model
        return stored.changes + changed - changes_then > STALE_FROM * ratings

    def _remarks(self) -> list[str]:
        remarks, changes = [], self.changes
        if self.by_title:
            title, name = next(iter(self.by_title.items()))
            remarks.append(
                f"Matched {counted(len(self.by_title), 'name')} to the catalogue by title: "
                f"{quoted(title)} is the item {quoted(name)}."
            )
        remarks += [
            f"Several works are named {quoted(name)}: this one is {quoted(item)}."
            for name, item in self.moved_works.items()
            if item.startswith(f"{name} (")
        ][:_WORKS_LISTED]
        if changes.newer_replaced:
            remarks.append(
                f"For {changes.newer_replaced:,} of the updates, the stored rating has a later "
                "date than the source's."
            )
        only_ones = changes.low == changes.high == 1 and changes.added > 1
        if only_ones and not (self.stored.ratings or self.fit.scale.likes):
            remarks.append("Every rating is 1. If these are likes, import them with --likes.")
        return remarks

    def _catalog_report(self, rated: set[int]) -> CatalogReport:
        listed = set(self.items.ids[len(self.item_names) :])
        return CatalogReport(
            len(listed),
            len(self.catalog_changes.titles),
            len(self.catalog_changes.tags),
            len(listed - rated - self.stored.rated_items),
        )
