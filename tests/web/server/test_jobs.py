import pickle
import threading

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
