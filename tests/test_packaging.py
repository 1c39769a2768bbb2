"""The wheel holds the whole source. The other tests run in the checkout, and would not notice."""

import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
BUILD = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]


def test_every_source_file_is_packaged():
    files = [
        path.relative_to(ROOT)
        for path in (ROOT / "tastesim").rglob("*.*")
        if "__pycache__" not in path.parts and not path.name.startswith(".")
    ]
    assert len(files) > 100
    for path in files:
        package = ".".join(path.parent.parts)
        assert package in BUILD["packages"], path
        assert any(map(path.match, ["*.py", *BUILD["package-data"].get(package, [])])), path
