import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest

import tastesim
from fault_tools import state
from samples import clustered_ratings
from tastesim.web.server.serve import listen, serve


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


def children_of(process):
    listed = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    return [
        int(pid) for pid in listed if b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes()
    ]


@contextmanager
def paused(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def test_workers_share_the_token_and_follow_an_overwritten_file(bands_file, films_file):
    options = ("--db", bands_file, "--workers", "2")
    with serving(*options, env={"TASTESIM_TOKEN": "sesame"}) as (process, client, _):
        [other] = children_of(process)
        client.headers.update({"Authorization": "Bearer sesame", "Connection": "close"})

        def rate(user):
            return client.post("/api/rate", json={"user": user, "item": "i1", "rating": 4})

        for resting, user in ((process.pid, "A"), (other, "B")):
            with paused(resting):  # so that the other one answers
                assert rate(user).status_code == 200
                assert client.get("/api/ratings?user=A").json()["results"]
        subprocess.run(["cp", films_file, bands_file], check=True)
        # It is refused until both have let go of the old file.
        assert any(rate("C").status_code == 200 or time.sleep(0.2) for _ in range(50))
        process.terminate()
        assert (process.communicate(timeout=60), process.returncode) == (("", ""), 0)
    assert not Path(f"/proc/{other}").exists()
    assert len(state(bands_file)[1]["ratings"]) == len(state(films_file)[1]["ratings"]) + 1


def test_headers_without_end_are_refused_and_a_long_body_is_not():
    with serving() as (_, client, _):
        rows = [{"user": "A" * 900, "item": str(item), "rating": 4} for item in range(400)]
        assert client.post("/api/rate_many", json={"ratings": rows}).status_code == 200
        with socket.create_connection(("127.0.0.1", client.base_url.port), 30) as connection:
            connection.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\nCookie: " + b"a" * 66_000)
            assert connection.recv(12) == b"HTTP/1.1 400"


def test_scripts_keep_their_type_whatever_the_system_says(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import mimetypes; mimetypes.add_type('text/plain', '.js')"
    )
    with serving(env={"PYTHONPATH": str(tmp_path)}) as (_, client, _):
        assert client.get("/static/page.js").headers["content-type"].startswith("text/javascript")


def test_only_a_named_proxy_makes_the_cookie_secure_and_the_link_https(seeded):
    options = ("--db", "web.db", "--proxy", "127.0.0.2")
    forwarded = {"Host": "club.example", "X-Forwarded-Proto": "https"}
    with serving(*options, env={"TASTESIM_TOKEN": "sesame"}) as (_, client, _):
        for address, scheme in {"127.0.0.2": "https", "127.0.0.3": "http"}.items():
            transport = httpx.HTTPTransport(local_address=address)
            with httpx.Client(
                base_url=client.base_url, transport=transport, headers=forwarded
            ) as via:
                cookie = via.post("/signin", data={"token": "sesame"}).headers["set-cookie"]
                assert ("Secure" in cookie) == (scheme == "https")
                page = via.get("/join", headers={"Authorization": "Bearer sesame"}).text
                assert f'href="{scheme}://club.example/#token=' in page


def test_a_proxy_is_named_by_its_address(run):
    assert "is no IP address" in run("serve", "--port", 0, "--proxy", "nginx", code=1).stderr
    assert os.listdir() == []


def test_windows_refuses_workers(empty, monkeypatch):
    monkeypatch.setattr("tastesim.web.server.serve.sys", SimpleNamespace(platform="win32"))
    with pytest.raises(tastesim.TastesimError, match="On Windows the server runs as one process"):
        serve(empty, "127.0.0.1", 0, print, workers=2)


def test_a_new_class_s_link_replaces_a_given_one_also_after_a_restart(seeded):
    seeded.start_new_class("welcome")
    with serving("--db", "web.db", env={"TASTESIM_GUEST_TOKEN": "welcome"}) as (_, client, said):
        for token, status in {"welcome": 401, said["guest_token"]: 200}.items():
            answer = client.get("/api/top", headers={"Authorization": f"Bearer {token}"})
            assert answer.status_code == status


def test_it_trains_by_itself_after_another_client_s_writes(empty):
    with serving("--db", "web.db", "--workers", "2") as (process, client, _):
        empty.import_ratings(clustered_ratings(users=250), train=False)
        assert any(
            client.get("/api/health").json()["trained_at"] or time.sleep(0.2) for _ in range(600)
        )
        assert client.get("/api/recommend?user=u1").json()["results"][0]["method"] == "items"
        process.terminate()
        assert (process.communicate(timeout=60), process.returncode) == (("", ""), 0)
