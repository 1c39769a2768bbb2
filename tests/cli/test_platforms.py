"""Commands under a limit on memory, and on Windows."""

import os
import resource
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import click
import pytest

from fault_tools import command, limit_memory, query
from tastesim.model import train


@pytest.mark.parametrize("call", ["train", "recommend --all --method items", "evaluate"])
def test_a_tight_limit_on_memory_gives_an_answer_or_one_error(films_file, call):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (400_000 * 1024,) * 2)

    environment = {name: value for name, value in os.environ.items() if "THREADS" not in name}
    words = [Path(sys.executable).with_name("tastesim"), *call.split(), "--db", films_file]
    done = subprocess.run(
        words, preexec_fn=limit, env=environment, capture_output=True, text=True, timeout=60
    )
    if done.returncode:
        assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
        assert "memory" in done.stderr
    else:
        assert done.stdout


@pytest.mark.parametrize(
    ("megabytes", "call", "said"),
    [
        (256, "db.train()", "ulimit -v"),
        (256, "list(db.recommend_all())", "ulimit -v"),
        (700, "list(db.recommend_all())", "answered"),
        (150, "[db.recommend(db.search()[0].name) for _ in range(3)]", "answered"),
        (150, "db.taste_map()", "ulimit -v"),
        (150, "db.import_ratings([('a', 'b', 3)], dry_run=True)", "ulimit -v"),
    ],
)
def test_python_gets_an_answer_or_that_error_too(films_file, megabytes, call, said):
    code = (
        "import os, resource, sys, tastesim\n"
        "os.environ['OPENBLAS_NUM_THREADS'] = '1'\n"
        "from tastesim.recommend import service; service.DUCKDB_FROM = 0\n"
        f"resource.setrlimit(resource.RLIMIT_AS, ({megabytes} * 2**20,) * 2)\n"
        f"try: db = tastesim.connect(sys.argv[1]); {call}; print('answered')\n"
        "except tastesim.LimitError as error: print(error)"
    )
    words = [sys.executable, "-c", code, films_file]
    assert said in subprocess.check_output(words, text=True, timeout=60)


@pytest.mark.parametrize("fault", [ImportError, RuntimeError, MemoryError])
def test_running_out_in_the_middle_of_a_training_is_that_error_too(films_file, fault):
    def fail(*arguments):
        raise fault

    def late():
        limit_memory()
        train.item_model = fail

    said = command("train", "--db", films_file, before=late, code=1).err
    assert said.startswith("Error: The memory ran out.")
    assert said.count("\n") == 1


def test_windows_leaves_the_signs_in_a_name_alone(bands_file):
    def as_on_windows():
        click.core.os = SimpleNamespace(**{**vars(os), "name": "nt"})
        os.environ["AP"] = "expanded"

    for name in ("A$AP", "*.db"):
        command("rate", "Sam", name, 4, "--db", bands_file, before=as_on_windows)
        assert query(bands_file, f"SELECT 1 FROM items WHERE name = '{name}'")
