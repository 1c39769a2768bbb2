import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from tastesim.web.server.serve import listen


@contextmanager
def serving(*options, env=None):
    program = Path(sys.executable).with_name("tastesim")
    with subprocess.Popen(
        [program, "serve", "--port", "0", "--format", "json", *options],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env={**os.environ, **(env or {})},
    ) as process:
        try:
            [said] = json.loads(process.stdout.readline())["results"]
            url = f"http://127.0.0.1:{httpx.URL(said['url']).port}"
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
                yield process, client, said
        finally:
            process.kill()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_it_creates_the_database_and_closes_it_on_a_signal(stop):
    with serving() as (process, client, said):
        assert (said["url"].startswith("http://127.0.0.1:"), said["token"]) == (True, None)
        assert client.post("/api/rate", json={"user": "A", "item": "B", "rating": 4}).is_success
        process.send_signal(stop)
        assert (process.communicate(timeout=60), process.returncode) == (("", ""), 0)
    assert os.listdir() == ["tastesim.db"]


def test_another_address_gets_a_token():
    with serving("--host", "0.0.0.0") as (_, client, said):
        assert client.get("/api/health").status_code == 401
        known = {"Authorization": f"Bearer {said['token']}"}
        assert client.get("/api/health", headers=known).status_code == 200


def test_a_given_token_is_required_and_never_printed(seeded):
    options = ("--db", "web.db", "--read-only")
    with serving(*options, env={"TASTESIM_TOKEN": "sesame"}) as (process, client, said):
        assert client.get("/api/health?token=sesame").status_code == 401
        health = client.get("/api/health", headers={"Authorization": "Bearer sesame"})
        assert health.json()["read_only"] is True
        process.terminate()
        assert "sesame" not in str((said, process.communicate(timeout=60)))


def test_a_refused_start_is_one_error_and_creates_nothing(run):
    with listen("127.0.0.1", 0) as taken:
        port = taken.getsockname()[1]
        assert run("serve", "--port", port, code=1).stderr.startswith(f"Error: Port {port} is in")
    assert "no tastesim database" in run("serve", "--port", 0, "--read-only", code=1).stderr
    assert os.listdir() == []
