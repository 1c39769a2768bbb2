"""The types of answers, rows and reports. `tastesim` exports them."""

from tastesim.catalog.items import Item, ItemChange
from tastesim.catalog.merging import Merge
from tastesim.database.catalog import Attribute, ResolvedName
from tastesim.evaluation import Evaluation, Measurement, Trial, Tuning, Verdict
from tastesim.importing.exporting import Export, ExportReport
from tastesim.importing.load.report import ImportReport, SeedReport
from tastesim.importing.load.undo import LastImport, UndoReport
from tastesim.overview.summaries import Counts, LoggedEvent, Profile, RatingCount, State
from tastesim.overview.taste_map import Position
from tastesim.recommend.distances import ClosePair
from tastesim.recommend.predict import Prediction
from tastesim.results import (
    Answer,
    Change,
    Comparison,
    Contribution,
    Distance,
    GroupRecommendation,
    ItemToRate,
    Match,
    Neighbor,
    Rating,
    Recommendation,
    Rows,
    Setting,
    SharedItem,
    SimilarItem,
    Stats,
    Stream,
    TopItem,
    Training,
    TrendingItem,
    Upgrade,
)
from tastesim.storage.backup import Backup
from tastesim.storage.classroom import Lesson, Session
from tastesim.storage.events import EventKind
from tastesim.storage.list_tables import Stored
from tastesim.storage.scale import Scale

__all__ = [
    "Answer",
    "Attribute",
    "Backup",
    "Change",
    "ClosePair",
    "Comparison",
    "Contribution",
    "Counts",
    "Distance",
    "Evaluation",
    "EventKind",
    "Export",
    "ExportReport",
    "GroupRecommendation",
    "ImportReport",
    "Item",
    "ItemChange",
    "ItemToRate",
    "LastImport",
    "Lesson",
    "LoggedEvent",
    "Match",
    "Measurement",
    "Merge",
    "Neighbor",
    "Position",
    "Prediction",
    "Profile",
    "Rating",
    "RatingCount",
    "Recommendation",
    "ResolvedName",
    "Rows",
    "Scale",
    "SeedReport",
    "Session",
    "Setting",
    "SharedItem",
    "SimilarItem",
    "State",
    "Stats",
    "Stored",
    "Stream",
    "TopItem",
    "Training",
    "TrendingItem",
    "Trial",
    "Tuning",
    "UndoReport",
    "Upgrade",
    "Verdict",
]
