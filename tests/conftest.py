import gc
import os

import pytest

# NumPy reads this as it loads. On small data its threads only spin, on cores that other tests need.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

pytest_plugins = [
    "fixtures.commands",
    "fixtures.databases",
    "fixtures.files",
    "fixtures.servers",
    "fixtures.transfers",
]


def pytest_xdist_auto_num_workers():
    """One more than the cores, since many tests spend time waiting for a server or a browser."""
    return (os.cpu_count() or 1) + 1


def pytest_collection_modifyitems(items):
    """The files with slow servers go first, or one worker would still be at them in the end."""
    slow = {item.path for item in items if {"cluster", "browser"} & {*item.fixturenames}}
    items.sort(key=lambda item: item.path not in slow)


def pytest_collection_finish():
    """Building statements makes many objects, and each collection would search every module."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Under TASTESIM_NO_SKIPS, as in CI, a missing server or browser is a failure."""
    report = yield
    if report.skipped and os.environ.get("TASTESIM_NO_SKIPS"):
        report.outcome = "failed"
    return report


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in ("TASTESIM_DB", "TASTESIM_SCHEMA", "TASTESIM_TOKEN", "TASTESIM_GUEST_TOKEN"):
        monkeypatch.delenv(name, raising=False)
