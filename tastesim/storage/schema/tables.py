"""Today's tables, from the module of each area. A test holds them to the migrations.

A new module of tables is imported here, so that `metadata` is whole.
"""

from tastesim.storage.schema.catalog_tables import *  # noqa: F403
from tastesim.storage.schema.core_tables import *  # noqa: F403
from tastesim.storage.schema.event_tables import *  # noqa: F403
from tastesim.storage.schema.metadata import metadata as metadata
from tastesim.storage.schema.model_tables import *  # noqa: F403
from tastesim.storage.schema.output_tables import *  # noqa: F403
from tastesim.storage.schema.page_tables import *  # noqa: F403
from tastesim.storage.schema.undo_tables import *  # noqa: F403
