"""Everything that an import has read, before the database is locked."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from tastesim.errors import InputError
from tastesim.importing.import_options import LoadOptions
from tastesim.importing.load.catalog_plan import CatalogEntries
from tastesim.importing.load.diff import Policy
from tastesim.importing.load.spool import Incoming
from tastesim.importing.load.sync_baseline import SyncBaseline
from tastesim.importing.rows import SourceReport, Work
from tastesim.storage.events import unknown_kind


@dataclass(slots=True)
class ImportRequest:
    options: LoadOptions
    is_seed: bool = False
    incoming: Incoming = field(default_factory=Incoming)
    snapshot: SyncBaseline = field(default_factory=SyncBaseline)  # filled only for a sync
    understood: list[SourceReport] = field(default_factory=list)
    catalog: CatalogEntries | None = None
    works: dict[str, Work] = field(default_factory=dict)  # by item name
    titles: dict[str, str] = field(default_factory=dict)  # from a column beside the items' ids
    numbered: dict[str, str] = field(default_factory=dict)  # "Response 1" -> its source's label

    @property
    def policy(self) -> Policy:
        if self.is_seed:
            return "keep"
        return "sync" if self.options.sync else "update" if self.options.update else "refuse"

    def covers(self, user: str) -> bool:
        """Whether a sync reaches this stored user: only one whom the source could name."""
        prefix, only = self.options.prefix, self.options.reading.user
        return user == prefix + only if only else user.startswith(prefix)

    def kinds_covered(self, known: Mapping[str, str | None]) -> list[str]:
        """The kinds of stored events to compare with. A sync of orders must not remove views."""
        if self.options.sync and any("kind" in source.used for source in self.understood):
            return list(known)
        own = {kind for source in self.incoming.sources for kind in source.kinds}
        own |= {self.options.reading.kind or ""}
        return [kind for kind, cancels in known.items() if own & {kind, cancels}]

    def require_kinds(self, known: Mapping[str, str | None]) -> None:
        for source in self.incoming.sources:
            for kind, line in source.kinds.items():
                if kind not in known:
                    error = unknown_kind(kind, known)
                    raise InputError(f"{source.place(line)}: " + error.cause, *error.hints)

    def close(self) -> None:
        self.incoming.close()
        self.snapshot.close()
