"""Start or stop a Trino cluster on this machine that reads one PostgreSQL database.

    python scripts/trino_cluster.py start --db postgresql://USER@HOST/NAME
    python scripts/trino_cluster.py stop

It listens on loopback and asks for no login, so anyone on this machine can read that database
through it. Trino comes from $TRINO_HOME, else from `trino-server` on the PATH. conda-forge has it:

    micromamba create -y -p ~/trino -c conda-forge trino-server && export TRINO_HOME=~/trino
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any

import click

from tastesim.errors import TastesimError
from tastesim.storage.opening import read_url

LOOPBACK = "127.0.0.1"
START_SECONDS = 300
MARK = "made-by-trino_cluster"

folder_option = click.option(
    "--folder",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    default="trino-cluster",
    show_default=True,
    help="Where the settings and logs are kept while it runs.",
)


def find_server() -> Path | None:
    """Trino's folder: an unpacked release, or the one inside a conda-forge environment."""
    program = shutil.which("trino-server")
    home = os.environ.get("TRINO_HOME") or (program and Path(program).resolve().parents[1])
    places = [Path(home), Path(home, "opt", "trino-server")] if home else []
    return next((each.resolve() for each in places if (each / "bin/launcher").exists()), None)


@click.group(help=__doc__)
def cli() -> None: ...


@cli.command()
@click.option("--db", envvar="TASTESIM_DB", required=True, help="The postgresql:// URL.")
@click.option("--workers", type=click.IntRange(0, 32), default=2, help="0 is one node.  [2]")
@click.option("--port", type=click.IntRange(1, 65535), default=8080, show_default=True)
@click.option("--memory", type=click.IntRange(1), default=3, help="GB for each node.  [3]")
@folder_option
def start(db: str, workers: int, port: int, memory: int, folder: Path) -> None:
    """Start a coordinator and its workers, and print the URL for --engine."""
    server = find_server()
    if server is None:
        raise click.ClickException(
            "Trino is not installed. Run `micromamba create -p DIR -c conda-forge trino-server` "
            "and set TRINO_HOME=DIR."
        )
    catalog = _catalog(db)
    if folder.exists():
        raise click.ClickException(f"{folder} exists. Run `stop`, or name another --folder.")
    ports = [_free(port), *(_free(0) for _ in range(workers))]
    folder.mkdir(0o700, parents=True)  # the catalog may hold a password
    (folder / MARK).write_text(str(server))
    (folder / "plugin").mkdir()
    (folder / "plugin/postgresql").symlink_to(server / "plugin/postgresql")
    try:
        for number, own_port in enumerate(ports):
            node = folder / (f"worker-{number}" if number else "coordinator")
            _configure(node, own_port, port, memory, catalog, alone=not workers)
            _launcher(server, node, "start").check_returncode()
        _wait(server, folder, port, len(ports))
    except BaseException:
        _stop_nodes(folder)
        raise
    click.echo(f"trino://{LOOPBACK}:{port}")


@cli.command()
@folder_option
def stop(folder: Path) -> None:
    """Stop the cluster and remove its folder."""
    if not (folder / MARK).exists():
        raise click.ClickException(f"No cluster was started in {folder}. Name it with --folder.")
    _stop_nodes(folder)
    shutil.rmtree(folder)


def _catalog(db: str) -> dict[str, Any]:
    try:
        url = read_url(db, "database", "postgresql://USER:PASSWORD@HOST:PORT/NAME")
    except TastesimError as error:
        raise click.ClickException(str(error)) from None
    if not (url.drivername.startswith("postgres") and url.host and url.username and url.database):
        raise click.ClickException("Give --db as postgresql://USER@HOST:PORT/NAME, with each part.")
    host = f"[{url.host}]" if ":" in url.host else url.host
    secured = f"?sslmode={url.query['sslmode']}" if "sslmode" in url.query else ""
    password = url.password or url.query.get("password") or os.environ.get("PGPASSWORD")
    return {
        "connector.name": "postgresql",
        "connection-url": f"jdbc:postgresql://{host}:{url.port or 5432}/{url.database}{secured}",
        "connection-user": url.username,
        **({"connection-password": password} if password else {}),
        "case-insensitive-name-matching": "true",
        "case-insensitive-name-matching.cache-ttl": "0s",
    }


def _free(port: int) -> int:
    try:
        with socket.create_server((LOOPBACK, port)) as probe:
            return int(probe.getsockname()[1])
    except OSError:
        raise click.ClickException(f"Port {port} is taken. Name another with --port.") from None


def _configure(
    node: Path, port: int, coordinator: int, memory: int, catalog: dict[str, Any], *, alone: bool
) -> None:
    leads = port == coordinator
    files: dict[str, dict[str, Any]] = {
        "node": {
            "node.environment": "tastesim",
            "node.id": node.name,
            "node.bind-ip": LOOPBACK,
            "node.internal-address": LOOPBACK,
        },
        "config": {
            "coordinator": leads,
            **({"node-scheduler.include-coordinator": alone} if leads else {}),
            "http-server.http.port": port,
            "discovery.uri": f"http://{LOOPBACK}:{coordinator}",
            "plugin.dir": node.parent / "plugin",
            "query.max-memory-per-node": f"{memory * 700}MB",
            "query.max-memory": "1TB",
            "query.remote-task.max-error-duration": "30s",  # until a lost worker fails the query
        },
        "catalog/postgresql": catalog,
    }
    (node / "etc/catalog").mkdir(parents=True)
    for name, settings in files.items():
        # Java reads the same escapes in a value as JSON writes.
        lines = (f"{key}={json.dumps(str(value))[1:-1]}\n" for key, value in settings.items())
        (node / f"etc/{name}.properties").write_text("".join(lines))
    (node / "etc/jvm.config").write_text(
        f"-Xmx{memory}G\n-XX:+UseG1GC\n-XX:ReservedCodeCacheSize=512M\n-XX:+ExitOnOutOfMemoryError\n"
        "-Djdk.attach.allowAttachSelf=true\n"
    )


def _launcher(server: Path, node: Path, action: str) -> subprocess.CompletedProcess[bytes]:
    # The launcher needs `python` and `java`; conda-forge keeps its Java two folders up.
    path = [Path(sys.executable).parent, server.parent.parent / "bin", os.environ.get("PATH", "")]
    return subprocess.run(
        [server / "bin/launcher", action, "--etc-dir", node / "etc", "--data-dir", node / "data"],
        env={**os.environ, "PATH": os.pathsep.join(map(str, path))},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
    )


def _nodes(folder: Path) -> list[Path]:
    return sorted(etc.parent for etc in folder.glob("*/etc"))


def _stop_nodes(folder: Path) -> None:
    for node in _nodes(folder):  # they hold no data, and a polite stop takes long
        _launcher(Path((folder / MARK).read_text()), node, "kill")


def _wait(server: Path, folder: Path, port: int, count: int) -> None:
    deadline = time.monotonic() + START_SECONDS
    while _active_nodes(port) < count:
        stopped = [node for node in _nodes(folder) if _launcher(server, node, "status").returncode]
        if stopped or time.monotonic() > deadline:
            log = (stopped or _nodes(folder))[0] / "data/var/log/server.log"
            raise click.ClickException(f"Trino did not start. See {log}, then run `stop`.")
        time.sleep(1)


def _active_nodes(port: int) -> int:
    with suppress(OSError, HTTPException, ValueError):
        probe = HTTPConnection(LOOPBACK, port, timeout=5)
        probe.request("GET", "/v1/info")
        if not json.load(probe.getresponse())["starting"]:
            import trino

            with trino.dbapi.Connection(LOOPBACK, port, "tastesim") as cluster:
                active = "SELECT count(*) FROM system.runtime.nodes WHERE state = 'active'"
                with suppress(trino.exceptions.TrinoQueryError):
                    count = int(cluster.cursor().execute(active).fetchall()[0][0])
                    return count if _offers_catalog(cluster) else 0
    return 0


def _offers_catalog(cluster: Any) -> bool:
    """A node announces its catalogs some seconds after it counts as active."""
    from trino.exceptions import TrinoQueryError

    try:
        probe = "SELECT * FROM TABLE(postgresql.system.query(query => 'SELECT 1 AS one'))"
        cluster.cursor().execute(probe).fetchall()
    except TrinoQueryError as error:  # waiting mends no other fault, such as a wrong password
        return bool(error.error_name != "NO_NODES_AVAILABLE")
    return True


if __name__ == "__main__":
    cli()
