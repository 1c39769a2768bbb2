"""A PostgreSQL server of the tests' own, in a temporary folder."""

import os
import shutil
import socket
import subprocess
import tempfile
from itertools import count
from pathlib import Path


def find_programs():
    on_path = shutil.which("initdb")
    found = [Path(on_path)] if on_path else sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return found[-1].resolve().parent if found else None


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class PostgresServer:
    def __init__(self, programs):
        self.programs, self.port, self.numbers = programs, free_port(), count()
        self.folder = Path(tempfile.mkdtemp(prefix="tastesim-postgres-"))
        self.owner = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        if self.owner:
            shutil.chown(self.folder, self.owner)
        self.run("initdb", "--username=tastesim", "--auth=trust", "--encoding=UTF8", "--no-sync")
        rules = self.folder / "data/pg_hba.conf"  # the role `guarded` alone needs a password
        rules.write_text("host all guarded 127.0.0.1/32 scram-sha-256\n" + rules.read_text())

    def run(self, program, *arguments):
        command = [self.programs / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, check=True, capture_output=True, user=self.owner, cwd=self.folder)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder} -c fsync=off"
        self.run("pg_ctl", "start", "--wait", "--log", self.folder / "log", "-o", options)

    def stop(self):
        self.run("pg_ctl", "stop", "--wait", "--mode=fast")

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder)

    def url(self, name):
        return f"postgresql://tastesim@127.0.0.1:{self.port}/{name}"

    def new_database(self):
        import psycopg

        name = f"test_{next(self.numbers)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)
