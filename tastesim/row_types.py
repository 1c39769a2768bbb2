"""The types of answers, rows and reports, which `tastesim` exports.

`import A as A` tells type checkers that a name is meant to be exported.
"""

from tastesim.catalog.items import Item as Item
from tastesim.catalog.items import ItemChange as ItemChange
from tastesim.catalog.merging import Merge as Merge
from tastesim.database.catalog import Attribute as Attribute
from tastesim.database.catalog import ResolvedName as ResolvedName
from tastesim.evaluation import Evaluation as Evaluation
from tastesim.evaluation import Measurement as Measurement
from tastesim.evaluation import Trial as Trial
from tastesim.evaluation import Tuning as Tuning
from tastesim.evaluation import Verdict as Verdict
from tastesim.importing.exporting import Export as Export
from tastesim.importing.exporting import ExportReport as ExportReport
from tastesim.importing.load.report import ImportReport as ImportReport
from tastesim.importing.load.report import SeedReport as SeedReport
from tastesim.importing.load.undo import LastImport as LastImport
from tastesim.importing.load.undo import UndoReport as UndoReport
from tastesim.overview.summaries import Counts as Counts
from tastesim.overview.summaries import LoggedEvent as LoggedEvent
from tastesim.overview.summaries import Profile as Profile
from tastesim.overview.summaries import RatingCount as RatingCount
from tastesim.overview.summaries import State as State
from tastesim.overview.taste_map import Position as Position
from tastesim.recommend.distances import ClosePair as ClosePair
from tastesim.recommend.predict import Prediction as Prediction
from tastesim.results import Answer as Answer
from tastesim.results import Change as Change
from tastesim.results import Comparison as Comparison
from tastesim.results import Contribution as Contribution
from tastesim.results import Distance as Distance
from tastesim.results import GroupRecommendation as GroupRecommendation
from tastesim.results import ItemToRate as ItemToRate
from tastesim.results import Match as Match
from tastesim.results import Neighbor as Neighbor
from tastesim.results import Rating as Rating
from tastesim.results import Recommendation as Recommendation
from tastesim.results import Rows as Rows
from tastesim.results import Setting as Setting
from tastesim.results import SharedItem as SharedItem
from tastesim.results import SimilarItem as SimilarItem
from tastesim.results import Stats as Stats
from tastesim.results import Stream as Stream
from tastesim.results import TopItem as TopItem
from tastesim.results import Training as Training
from tastesim.results import TrendingItem as TrendingItem
from tastesim.results import Upgrade as Upgrade
from tastesim.storage.backup import Backup as Backup
from tastesim.storage.classroom import Lesson as Lesson
from tastesim.storage.classroom import Session as Session
from tastesim.storage.events import EventKind as EventKind
from tastesim.storage.list_tables import Stored as Stored
from tastesim.storage.scale import Scale as Scale
