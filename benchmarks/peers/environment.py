"""The peers' own virtual environment."""

import subprocess
import sys
from argparse import ArgumentParser
from pathlib import Path

from benchmarks.report import progress
from benchmarks.timing import ROOT, BenchmarkError

TORCH = "torch==2.13.0"
PEERS = ("lenskit==2025.8.1", "implicit==0.7.3", "scikit-surprise==1.1.5")


def add_env_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--env",
        type=Path,
        default=ROOT / ".venv-peers",
        metavar="DIR",
        help="the peers' virtual environment, made if need be (.venv-peers)",
    )


def ready_python(folder: Path) -> Path:
    """The environment's interpreter, after installing whatever is missing."""
    python = folder.absolute() / "bin" / "python"
    if not (folder / "pyvenv.cfg").exists():
        if folder.exists() and (folder.is_file() or any(folder.iterdir())):
            raise BenchmarkError(f"{folder} is no virtual environment. Give --env a new folder.")
        _install(sys.executable, "venv", folder)
    pip = [str(python), "-m", "pip", "install", "--no-index", "--dry-run", *PEERS]
    checked = subprocess.run(pip, capture_output=True, text=True)
    if checked.returncode or "Would install" in checked.stdout:
        progress(f"installing the peers in {folder}")
        # Left to LensKit, pip would choose the newest PyTorch, and with it gigabytes of CUDA.
        _install(python, "pip", "install", "--quiet", TORCH)
        _install(python, "pip", "install", "--quiet", *PEERS)
    return python


def _install(python: str | Path, *words: str | Path) -> None:
    if subprocess.run([python, "-m", *words], stdout=sys.stderr).returncode:
        raise BenchmarkError("The peers could not be installed. The cause is printed above.")
