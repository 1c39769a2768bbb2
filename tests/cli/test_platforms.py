"""Commands under a limit on memory, and on Windows."""

import os
import resource
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import click
import pytest

from fault_tools import command, query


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


def test_python_gets_that_error_too(films_file):
    code = (
        "import resource, sys, tastesim; resource.setrlimit(resource.RLIMIT_AS, (2**28,) * 2)\n"
        "try: tastesim.connect(sys.argv[1]).train()\n"
        "except tastesim.LimitError as error: print(error)"
    )
    said = subprocess.check_output([sys.executable, "-c", code, films_file], text=True, timeout=60)
    assert "ulimit -v" in said


def test_windows_leaves_the_signs_in_a_name_alone(bands_file):
    def as_on_windows():
        click.core.os = SimpleNamespace(**{**vars(os), "name": "nt"})
        os.environ["AP"] = "expanded"

    for name in ("A$AP", "*.db"):
        command("rate", "Sam", name, 4, "--db", bands_file, before=as_on_windows)
        assert query(bands_file, f"SELECT 1 FROM items WHERE name = '{name}'")
