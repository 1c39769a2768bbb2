"""One job of one library, in a process of its own: LIBRARY VARIANT MODEL JOB [ARGUMENT]"""

import sys
from importlib import import_module
from pathlib import Path

from benchmarks.peers.system import System


def main(library: str, variant: str, model: str, job: str, argument: str = "") -> None:
    system: System = import_module(f"benchmarks.peers.with_{library}").Adapter(Path(model), variant)
    if job == "build":
        system.build(Path(argument))
    elif job == "cold":
        system.load()
        print(*system.top(int(argument)), sep="\n")
    else:
        # Build and cold are timed as whole processes, so they import nothing for the other jobs.
        import json

        from benchmarks.peers.jobs import JOBS

        print(json.dumps(JOBS[job](system, Path(model).parent)))


if __name__ == "__main__":
    main(*sys.argv[1:])
