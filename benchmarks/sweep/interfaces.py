"""Time one call through each interface."""

import json
import sqlite3
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import tastesim
from benchmarks import commands
from benchmarks.sweep.calls import Call, in_python
from benchmarks.timing import BenchmarkError, seconds_of

PYTHON, VIEW, HTTP, COMMAND = "python", "view", "http", "command"
TITLES = {PYTHON: "Python", VIEW: "View", HTTP: "HTTP", COMMAND: "Command line"}


class Interfaces:
    """Open connections to one database, which `stack` closes."""

    def __init__(self, database: Path, names: Sequence[str], stack: ExitStack) -> None:
        self.database, self.names = database, names
        self.db = stack.enter_context(tastesim.connect(database))
        self.sqlite = stack.enter_context(closing(sqlite3.connect(database)))
        if HTTP in names:
            started = time.perf_counter()
            port = stack.enter_context(commands.serving(database))
            self.http = stack.enter_context(closing(HTTPConnection("127.0.0.1", port)))
            self._reconnect()
            self.seconds_to_serve = time.perf_counter() - started

    def offering(self, call: Call) -> list[str]:
        offered = {VIEW: bool(call.view), HTTP: bool(call.verb)}
        return [name for name in self.names if offered.get(name, True)]

    def seconds(self, interface: str, call: Call) -> float:
        if call.before:
            call.before(self.db)
        if interface == COMMAND:
            taken = commands.tastesim(self.database, *words_of(call)).seconds
        elif interface == VIEW:
            taken = seconds_of(lambda: self.sqlite.execute(call.view[0], call.view[1:]).fetchall())
        elif interface == HTTP:
            taken = self._request(call)
        else:
            taken = seconds_of(lambda: in_python(call)(self.db))
        if call.after:
            call.after(self.db)
        return taken

    def _request(self, call: Call) -> float:
        path, values, body = f"/api/{call.command}", call.arguments | call.options, None
        if call.verb == "POST":
            body = json.dumps(values).encode()
        else:
            path += "?" + urlencode({name: _texts(v) for name, v in values.items()}, doseq=True)

        def exchange() -> None:
            self.http.request(str(call.verb), path, body, {"Content-Type": "application/json"})
            response = self.http.getresponse()
            text = response.read()
            if response.status != 200:
                raise BenchmarkError(f"{path} answered {response.status}: {text.decode()}")

        self._reconnect()  # the server drops a connection that was idle during a long job
        return seconds_of(exchange)

    def _reconnect(self) -> None:
        self.http.close()
        self.http.request("GET", "/api/health")
        self.http.getresponse().read()


def words_of(call: Call) -> list[str]:
    words = [call.command]
    for name, value in call.options.items():
        words += [f"--{name}"] if value is True else [f"--{name}={text}" for text in _texts(value)]
    return [*words, "--", *(text for value in call.arguments.values() for text in _texts(value))]


def _texts(value: Any) -> list[str]:
    if isinstance(value, Mapping):
        return [f"{item}={rating}" for item, rating in value.items()]
    return value if isinstance(value, list) else [str(value)]
