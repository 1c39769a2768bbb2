import shutil
from pathlib import Path

import pytest

import tastesim
from samples import clustered_ratings
from tastesim.answering import shortcut
from tastesim.database import upkeep
from tastesim.storage import migrating, store
from tastesim.storage.revision import REVISION

NEXT_MIGRATION = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "{next}", "{present}"


def upgrade():
    for name in ("users", "items", "ratings"):
        kind = dict(sqlite_with_rowid=name != "ratings", sqlite_autoincrement=name != "ratings")
        with op.batch_alter_table(name, recreate="always", table_kwargs=kind) as table:
            table.add_column(sa.Column("remark", sa.Text))
"""


@pytest.fixture(scope="session")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    tastesim.connect(folder / "empty.db", create=True).close()
    for name in ("bands.db", "films.db"):
        shutil.copy(folder / "empty.db", folder / name)
    with tastesim.connect(folder / "bands.db") as db:
        db.seed()
    with tastesim.connect(folder / "films.db") as db:
        db.import_ratings(clustered_ratings())
        db.train(predictor=True)
    return folder


def _copy_of(name):
    @pytest.fixture(name=f"{name}_file")
    def copy(originals, tmp_path):
        return Path(shutil.copy(originals / f"{name}.db", tmp_path))

    return copy


_empty, _bands, _films = map(_copy_of, ("empty", "bands", "films"))


@pytest.fixture
def next_release(monkeypatch, tmp_path_factory):
    """Calling it makes this a later tastesim, with a migration that rebuilds the main tables."""

    def install(last_step=""):
        folder, revision = tmp_path_factory.mktemp("versions"), f"{int(REVISION) + 1:04}"
        text = NEXT_MIGRATION.format(next=revision, present=REVISION)
        (folder / "next.py").write_text(f"{text}    {last_step}\n")
        config = migrating._config()
        shipped = Path(config.get_main_option("script_location"), "versions")
        config.set_main_option("path_separator", "newline")
        config.set_main_option("version_locations", f"{shipped}\n{folder}")
        monkeypatch.setattr(migrating, "_config", lambda: config)
        for module in (migrating, shortcut, store, upkeep):
            monkeypatch.setattr(module, "REVISION", revision)
        return revision

    return install
