import json
import shutil
import threading
from contextlib import ExitStack, closing

import httpx
import pytest
import uvicorn
from click.testing import CliRunner

import tastesim
from tastesim.cli import cli
from tastesim.web.app import create_app
from tastesim.web.server.serve import listen
from tastesim.web.server.site import Site
from tastesim.web.server.visitors import server_config


@pytest.fixture
def serve():
    """Serves a database on a loopback port from a thread, and returns a client for it."""
    with ExitStack() as stack:

        def start(database, token=None, guest_token=None, *, config=None, address="127.0.0.1"):
            """`address` is what the server takes itself to listen on."""
            listener = stack.enter_context(listen("127.0.0.1", 0))
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            given = {"TASTESIM_TOKEN": token or "", "TASTESIM_GUEST_TOKEN": guest_token or ""}
            config = config or stack.enter_context(server_config(address, given))
            site = stack.enter_context(closing(Site(database, config)))
            settings = uvicorn.Config(create_app(site), log_config=None, lifespan="off", ws="none")
            server = uvicorn.Server(settings)
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            # Plain HTTP needs no certificates, and loading them takes longer than most tests.
            client = httpx.Client(base_url=url, timeout=60, trust_env=False, verify=False)
            client.site = site
            return stack.enter_context(client)

        yield start


@pytest.fixture
def empty(original, request, tmp_path):
    """A SQLite database, for what does not depend on the store."""
    fill = tastesim.Database.seed if "seeded" in request.fixturenames else None
    with tastesim.connect(shutil.copy(original("sqlite", fill), tmp_path / "web.db")) as database:
        yield database


@pytest.fixture
def seeded(empty):
    """The same database, which then starts with the sample."""
    return empty


@pytest.fixture
def client(seeded, serve):
    return serve(seeded)


@pytest.fixture
def printed():
    """What a command prints with --format json."""

    def run(place, *arguments):
        done = CliRunner().invoke(cli, [*arguments, "--db", str(place), "--format", "json"])
        assert done.exit_code == 0, done.exception
        assert json.loads(done.stdout).keys() == {"results", "reason"}
        return done.stdout

    return run
