"""Runs each command in a fork of one process that has already imported tastesim and its libraries.

Importing them takes far longer than most commands do. A fork has the caller's folder, environment
and streams and has opened no database, so it behaves as a new process would.
"""

import gc
import json
import os
import pkgutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from importlib import import_module
from pathlib import Path

SECONDS_ALLOWED = 120


class CommandServer:
    def __init__(self):
        self.process = subprocess.Popen(
            [sys.executable, "-P", __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def run(self, arguments):
        with tempfile.TemporaryDirectory() as folder:
            printed = [Path(folder, name) for name in ("stdout", "stderr")]
            request = [arguments, dict(os.environ), os.getcwd(), *map(str, printed)]
            print(json.dumps(request), file=self.process.stdin, flush=True)
            code = int(self.process.stdout.readline())
            out, err = (path.read_text("utf-8") for path in printed)
        return subprocess.CompletedProcess(arguments, code, out, err)

    def close(self):
        self.process.communicate()


def serve():
    import tastesim
    from tastesim.cli import main

    for module in pkgutil.walk_packages(tastesim.__path__, "tastesim."):
        if not module.name.startswith(("tastesim.web", "tastesim.migrations")):
            with suppress(ImportError):  # an extra, such as Trino's client, may be missing
                import_module(module.name)

    gc.freeze()  # or each fork copies every page that its first collection touches
    with open(os.dup(0)) as requests:
        for request in requests:
            if child := os.fork():
                print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
            else:
                become_command(*json.loads(request))
                main()  # it ends the process


def become_command(arguments, environment, folder, stdout, stderr):
    signal.alarm(SECONDS_ALLOWED)
    sys.argv = ["tastesim", *arguments]
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    for descriptor, path in enumerate([os.devnull, stdout, stderr]):
        os.dup2(os.open(path, os.O_RDWR | os.O_CREAT), descriptor)


if __name__ == "__main__":
    serve()
