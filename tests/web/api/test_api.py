import json
import shlex
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import tastesim
from tastesim.web.api.changes import MAX_BULK

QUESTIONS = {
    "recommend?user=Hailey&n=3": "recommend Hailey -n 3",
    "recommend?user=Hailey&k=3&metric=pearson&offset=1": (
        "recommend Hailey --k 3 --metric pearson --offset 1"
    ),
    "recommend?user=Hailey&method=users&exclude=Phoenix&tag=loud": (
        "recommend Hailey --method users --exclude Phoenix --tag loud"
    ),
    "recommend?user=Hailey&user=Sam": "recommend Hailey Sam",
    "recommend?user=GrungeBob": "recommend GrungeBob",
    "recommend?given=Phoenix=5&given=Deadmau5=1": "recommend --given Phoenix=5 --given Deadmau5=1",
    "recommend?all=true&n=2": "recommend --all -n 2",
    "explain?user=Hailey&item=Phoenix&k=2": "explain Hailey Phoenix --k 2",
    "predict?user=Hailey&item=Phoenix&method=slope-one": (
        "predict Hailey Phoenix --method slope-one"
    ),
    "distance?a=Jordyn&b=Sam": "distance Jordyn Sam",
    "distance?a=Agus&b=Sam": "distance Agus Sam",
    "distance?a=Phoenix&b=Deadmau5&items=true": "distance Phoenix Deadmau5 --items",
    "compare?a=Jordyn&b=Sam": "compare Jordyn Sam",
    "neighbors?user=Hailey&min_shared=3": "neighbors Hailey --min-shared 3",
    "similar?item=Phoenix&n=2": "similar Phoenix -n 2",
    "top?tag=loud": "top --tag loud",
    "ask?user=Hailey": "ask Hailey",
    "search?text=an": "search an",
    "ratings?item=Phoenix": "ratings --item Phoenix",
    "stats": "stats",
    "config?key=scale": "config scale",
}
WRITES = [
    ("rate", {"user": "AC/DC fan", "item": "AC/DC", "rating": 4.5}),
    ("rate", {"user": 7, "item": "Phoenix", "rating": 3}),
    ("unrate", {"user": "Hailey", "item": "Deadmau5"}),
    ("hide", {"user": "Hailey", "item": "Phoenix"}),
    ("unhide", {"user": "Hailey", "item": "Phoenix"}),
    ("forget", {"user": "Sam"}),
]
JSON = {"Content-Type": "application/json"}


@pytest.mark.both_stores
def test_questions_return_what_the_command_prints(bands, place, serve, printed, tmp_path):
    (tmp_path / "tags.csv").write_text("item,title,tags\nPhoenix,,loud\nBlues Traveler,,loud\n")
    bands.import_catalog(tmp_path / "tags.csv")
    client = serve(bands)
    for route, command in QUESTIONS.items():
        expected = printed(place, *shlex.split(command))
        in_own_terms = expected.replace("`tastesim ask USER`", "GET /api/ask")
        assert client.get(f"/api/{route}").text == in_own_terms, route


def test_writes_return_what_the_command_prints(client, printed):
    with tastesim.connect("twin.db", create=True) as twin:
        twin.seed()
    for name, body in WRITES:
        expected = printed("twin.db", name, *map(str, body.values()))
        assert client.post(f"/api/{name}", json=body).text == expected
    assert client.get("/api/ratings?n=999").text == printed("twin.db", "ratings", "-n", "999")


@pytest.mark.parametrize(
    ("verb", "name"), [("POST", "train"), ("GET", "evaluate"), ("POST", "tune")]
)
def test_jobs_return_what_the_command_prints(empty, serve, printed, verb, name):
    pairs = [(u, i) for u in range(30) for i in range(20) if (u * i + u) % 3]
    empty.import_ratings([(f"u{u}", f"i{i}", 1 + (u + i) % 2 * 4) for u, i in pairs])
    served = serve(empty).request(verb, f"/api/{name}").json()["results"]
    expected = json.loads(printed("web.db", name))["results"]
    for row in (*served, *expected):
        row.pop("seconds")
        row.pop("message", None)  # which names the seconds
    assert served == expected != []


@pytest.mark.both_stores
def test_a_job_in_its_own_process(db, serve, monkeypatch):
    db.import_ratings([(f"u{u}", f"i{i}", 1 + u * i % 5) for u in range(30) for i in range(u % 9)])
    expected = [row.ndcg for row in db.evaluate(method="users")]
    monkeypatch.setattr("tastesim.web.server.jobs.APART_FROM", 2)
    for name in ("train", "evaluate"):
        monkeypatch.setattr(db, name, None)  # so that this process cannot do the work
    client = serve(db)
    measured = client.get("/api/evaluate?method=users").json()["results"]
    assert [row["ndcg"] for row in measured] == expected != []
    assert client.site.jobs.latest()["evaluate"].result.verdict.message
    assert client.get("/api/evaluate?method=nonesuch").status_code == 422
    client.site.jobs.stopping.set()
    assert client.post("/api/train").status_code == 503
    assert db.stats().trained_at is None


def test_routes_that_have_no_command(client):
    client.post("/api/hide", json={"user": "Hailey", "item": "Phoenix"})
    assert client.get("/api/hidden?user=Hailey").json()["results"][0]["name"] == "Phoenix"
    assert client.get("/api/tags").json() == {"results": [], "reason": None}
    assert len(client.get("/api/taste_map").json()["results"]) == 15
    assert client.get("/api/health").json()["status"] == "ok"


def test_an_unknown_name_is_404_with_suggestions(client):
    for route in ("recommend?user=Haley", "neighbors?user=Haley"):
        response = client.get(f"/api/{route}")
        assert (response.status_code, response.json()["suggestions"]) == (404, ["Hailey"])
    assert client.get("/api/recommend?all=true&exclude=Phenix").status_code == 404


@pytest.mark.parametrize(
    ("route", "named"),
    [
        ("recommend?user=Hailey&limit=3", '"limit"'),
        ("stats?n=1", '"n"'),
        ("recommend?user=Hailey&n=1&n=2", "repeated"),
        ("recommend?user=Hailey&n=0", '"n"'),
        ("recommend?given=Phoenix=5&all=true", "one visitor"),
        ("recommend?user=Hailey&method=users&min_shared=2", "cannot use min_shared"),
        ("recommend?given=Phoenix=nan", "finite"),
        ("recommend?user=%00", "not text"),
        ("neighbors", '"user"'),
        ("evaluate?test=ratings.csv", '"test"'),
    ],
)
def test_a_bad_query_is_422(client, route, named):
    response = client.get(f"/api/{route}")
    assert response.status_code == 422
    assert named in response.json()["message"]


def test_a_bad_body_is_422_and_stores_nothing(client, seeded):
    ratings = ["NaN", "Infinity", "1e999", "9" * 400, "9" * 5000, "true", '"4"', "null", "45"]
    names = [r'"\ud800"', r'"a\u0000"', '" "', f'"{"a" * 1001}"', "[]", "1.5"]
    bodies = [f'{{"user": "A", "item": "B", "rating": {each}}}' for each in ratings]
    bodies += [f'{{"user": {each}, "item": "B", "rating": 4}}' for each in names]
    bodies += ["", "{", "[]", "[" * 200_000, b"\xff\xfe\x00", r'{"\ud800": 1}']
    bodies += ['{"user": "A", "item": "B", "rating": 4, "stars": 4}']
    for body in bodies:
        response = client.post("/api/rate", content=body, headers=JSON)
        assert response.status_code == 422, body[:60]
        assert 10 < len(response.json()["message"]) < 500
    assert "Content-Type" in client.post("/api/rate", data={"user": "A"}).json()["message"]
    assert seeded.stats().ratings == 75


def test_a_bulk_write_is_all_or_nothing(client, seeded):
    def send(*ratings):
        rows = [{"user": "New", "item": f"i{n}", "rating": r} for n, r in enumerate(ratings)]
        return client.post("/api/rate_many", json={"ratings": rows})

    assert send(4, 5, 45).status_code == 422
    assert send(*[4] * (MAX_BULK + 1)).status_code == 413
    assert seeded.stats().ratings == 75
    assert [row["rating"] for row in send(4, 5).json()["results"]] == [4, 5]
    assert seeded.stats().ratings == 77


def test_a_busy_database_is_503(client, seeded, monkeypatch):
    seeded.store.busy_timeout = 0.5
    monkeypatch.setattr("tastesim.web.server.site.WRITE_WAIT_SECONDS", 1.5)
    body = {"user": "Hailey", "item": "Phoenix", "rating": 5}
    with closing(sqlite3.connect("web.db")) as other, ThreadPoolExecutor(10) as pool:
        other.execute("BEGIN IMMEDIATE")
        writes = [pool.submit(client.post, "/api/rate", json=body) for _ in range(10)]
        refusals = [write.result() for write in writes]
    assert {(each.status_code, each.headers["retry-after"]) for each in refusals} == {(503, "5")}
    assert not any("web.db" in each.text for each in refusals)
    assert client.post("/api/rate", json=body).status_code == 200


def test_readers_go_on_while_more_writers_wait_than_there_are_threads(client, seeded, monkeypatch):
    writers, entered = 50, []  # the server has 40 threads
    arrived, release = threading.Semaphore(0), threading.Event()
    write, rate = client.site.write, seeded.rate

    async def counted_write(change):
        arrived.release()
        return await write(change)

    def stuck_rate(*arguments, **options):
        entered.append(1)
        release.wait(60)
        return rate(*arguments, **options)

    monkeypatch.setattr("tastesim.web.server.site.WRITE_WAIT_SECONDS", 60)
    monkeypatch.setattr(client.site, "write", counted_write)
    monkeypatch.setattr(seeded, "rate", stuck_rate)
    body = {"user": "Hailey", "item": "Phoenix", "rating": 5}
    with ThreadPoolExecutor(writers) as pool:
        writes = [pool.submit(client.post, "/api/rate", json=body) for _ in range(writers)]
        try:
            assert all(arrived.acquire(timeout=30) for _ in range(writers))
            assert client.get("/api/recommend?user=Hailey", timeout=20).status_code == 200
            assert len(entered) == 1
        finally:
            release.set()
    assert {each.result().status_code for each in writes} == {200}


def test_requests_go_on_during_a_job(client):
    reported, finish = threading.Event(), threading.Event()

    def work(progress):
        progress("Solving", 0.5)
        reported.set()
        finish.wait(30)

    job = client.site.jobs.start("train", work)
    reported.wait(30)
    state = client.get("/api/job").json()["results"]
    assert state == [{"name": "train", "step": "Solving", "done": 0.5}]
    assert "Solving" in client.get("/models").text
    assert client.post("/api/rate", json={"user": "A", "item": "B", "rating": 3}).is_success
    assert client.post("/api/train").status_code == 503
    finish.set()
    job.result(30)
    assert client.get("/api/job").json()["results"] == []


def test_it_recovers_when_postgresql_comes_back(postgres, serve):
    url = postgres.new_database().replace("tastesim@", "tastesim:hunter2@")
    with tastesim.connect(url, create=True) as db:
        db.seed()
        client = serve(db)
        postgres.stop()
        try:
            down = [client.get(path) for path in ("/api/health", "/api/recommend?all=true", "/")]
        finally:
            postgres.start()
        assert [each.status_code for each in down] == [503] * 3
        assert not any("hunter2" in each.text for each in down)
        assert client.get("/api/recommend?user=Hailey").status_code == 200


def test_an_unforeseen_error_tells_the_caller_nothing(client, seeded, monkeypatch):
    monkeypatch.setattr(seeded, "stats", lambda: {}["hunter2"])
    response = client.get("/api/stats")
    assert response.status_code == 500
    assert "hunter2" not in response.json()["message"]
