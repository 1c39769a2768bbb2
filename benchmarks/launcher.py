"""Run a command, and write its seconds and peak bytes to a file: launcher.py FILE COMMAND...

A process inherits its parent's peak memory, so the parent has to be as small as this one.
"""

import os
import sys
import time

if __name__ == "__main__":
    report, *command = sys.argv[1:]
    started = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    seconds = time.perf_counter() - started
    with open(report, "w") as file:
        print(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024), file=file)
    sys.exit(os.waitstatus_to_exitcode(status))
