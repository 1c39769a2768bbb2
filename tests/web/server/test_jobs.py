import pickle
import re
import threading

import pytest

from tastesim.web.server.jobs import Job, Jobs


def test_two_workers_share_one_job_and_its_uploads(seeded, serve):
    first = serve(seeded)
    second = serve(seeded, config=pickle.loads(pickle.dumps(first.site.config)))
    finish = threading.Event()
    outcome = first.site.jobs.start("evaluate", lambda progress: finish.wait(30) and [])
    assert second.get("/api/job").json()["results"][0]["name"] == "evaluate"
    assert second.post("/api/train").status_code == 503
    finish.set()
    outcome.result(30)
    assert second.get("/api/job").json()["results"] == []
    sent = first.post("/upload", files={"file": ("a.csv", "user,item,rating\nZoe,Phoenix,4\n")})
    assert "Zoe" in second.get(sent.headers["location"]).text


def test_a_job_whose_process_died_has_ended(tmp_path):
    (tmp_path / "train.job").write_bytes(pickle.dumps(Job("train")))
    jobs = Jobs(tmp_path)
    assert "ended early" in str(jobs.latest()["train"].error)
    assert jobs.start("train", lambda progress: 7).result(30) == jobs.latest()["train"].result == 7


def upload(client):
    sent = client.post("/upload", files={"file": ("a.csv", "user,item,rating\nZoe,Phoenix,4\n")})
    return sent.next_request.url


def import_zoe(client):
    address = upload(client)
    plan = re.search('name="plan" value="([^"]+)"', client.get(address).text)[1]
    client.post("/import", data={**address.params, "plan": plan})
    client.site.jobs.wait(60)
    assert "Zoe" in client.get("/import").text


def files_with_zoe(client):
    files = filter(lambda path: path.is_file(), client.site.config.folder.rglob("*"))
    return [path.name for path in files if b"Zoe" in path.read_bytes()]


@pytest.mark.parametrize(("path", "body"), [("/forget", "data"), ("/api/forget", "json")])
def test_a_forgotten_name_leaves_the_server_s_folder(client, path, body):
    import_zoe(client)
    waiting = upload(client)
    assert "Zoe" in client.get(waiting).text
    assert client.post(path, **{body: {"user": "Nobody"}}).is_error
    assert len(files_with_zoe(client)) == 2
    assert not client.post(path, **{body: {"user": "Zoe"}}).is_error
    assert not files_with_zoe(client)
    assert "no longer here" in client.get(waiting).text


def test_the_report_does_not_show_a_name_that_another_client_erased(client, seeded):
    import_zoe(client)
    seeded.rate("zoe", "Phoenix", 4)
    seeded.forget("Zoe")
    assert client.get("/import").headers["location"] == "/data"
    assert not files_with_zoe(client)
