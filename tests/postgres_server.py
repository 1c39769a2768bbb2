"""A PostgreSQL server of the tests' own, in a temporary folder.

With TASTESIM_PGBOUNCER set, the tests reach it through PgBouncer in transaction mode.
"""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from itertools import count
from pathlib import Path

import pytest


def find_programs():
    on_path = shutil.which("initdb")
    found = [Path(on_path)] if on_path else sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return found[-1].resolve().parent if found else None


def roomy_ram_disk():
    """Each test has a database, and deleting them all from a real disk takes a minute."""
    shared = Path("/dev/shm")
    return shared if shared.is_dir() and shutil.disk_usage(shared).free > 10**10 else None


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Pooler:
    """PgBouncer, which gives each transaction another of the server's sessions."""

    def __init__(self, server):
        self.port = free_port()
        users, settings = (server.folder / f"{name}-{self.port}" for name in ("users", "pgbouncer"))
        users.write_text('"tastesim" ""\n')
        settings.write_text(
            f"[databases]\n* = host=127.0.0.1 port={server.port}\n[pgbouncer]\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            f"auth_type = trust\nauth_file = {users}\npool_mode = transaction\n"
            "server_round_robin = 1\nserver_idle_timeout = 2\nserver_login_retry = 0.1\n"
        )
        program = shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer")
        if not program:
            pytest.skip("PgBouncer is not installed")
        self.process = subprocess.Popen([program, "-q", settings], user=server.owner)
        while self.process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return
            time.sleep(0.02)
        raise RuntimeError("PgBouncer did not start")

    def url(self, name):
        return f"postgresql://tastesim@127.0.0.1:{self.port}/{name}"

    def stop(self):
        self.process.kill()
        self.process.wait()


class PostgresServer:
    def __init__(self, programs):
        self.programs, self.port, self.numbers = programs, free_port(), count()
        self.folder = Path(tempfile.mkdtemp(prefix="tastesim-postgres-", dir=roomy_ram_disk()))
        self.owner = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        if self.owner:
            shutil.chown(self.folder, self.owner)
        self.run("initdb", "--username=tastesim", "--auth=trust", "--encoding=UTF8", "--no-sync")
        rules = self.folder / "data/pg_hba.conf"  # the role `guarded` alone needs a password
        rules.write_text("host all guarded 127.0.0.1/32 scram-sha-256\n" + rules.read_text())
        self.pooler = Pooler(self) if os.environ.get("TASTESIM_PGBOUNCER") else None

    def run(self, program, *arguments):
        command = [self.programs / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, check=True, capture_output=True, user=self.owner, cwd=self.folder)

    def start(self):
        options = (
            f"-p {self.port} -h 127.0.0.1 -k {self.folder} -c fsync=off -c full_page_writes=off"
            " -c autovacuum=off"  # it would visit each test's database every minute
        )
        self.run("pg_ctl", "start", "--wait", "--log", self.folder / "log", "-o", options)

    def stop(self):
        self.run("pg_ctl", "stop", "--wait", "--mode=fast")

    def remove(self):
        if self.pooler:
            self.pooler.stop()
        self.run("pg_ctl", "stop", "--wait", "--mode=immediate")
        shutil.rmtree(self.folder)

    def url(self, name):
        return self.pooler.url(name) if self.pooler else self.direct_url(name)

    def direct_url(self, name):
        return f"postgresql://tastesim@127.0.0.1:{self.port}/{name}"

    def new_database(self, original=None, *, direct=False):
        """The URL of an empty database, or of a copy of the one at the URL `original`.

        A database can be copied only while nobody is connected to it, so make an original `direct`:
        a pooler would stay connected.
        """
        import psycopg

        name = f"test_{next(self.numbers)}"
        template = original.rpartition("/")[2] if original else "template1"
        with psycopg.connect(self.direct_url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.direct_url(name) if direct else self.url(name)
