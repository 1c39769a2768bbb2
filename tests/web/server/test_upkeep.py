"""The server keeps the model current, and its pages say so."""

import re
import threading
from types import SimpleNamespace

import pytest

import tastesim
from logs import at, fashions, load
from samples import clustered_ratings
from tastesim.web.server import upkeep
from tastesim.web.server.upkeep import Upkeep

SHOP = clustered_ratings(users=250, each=5)


@pytest.fixture
def due(empty):
    empty.import_ratings(SHOP, train=False)
    return empty


@pytest.fixture
def trainer(monkeypatch):
    """A clock that the test moves, and trainings of 100 seconds that leave the model due."""
    fake = SimpleNamespace(now=0.0, starts=[], error=None)

    def learn(*arguments):
        fake.starts.append(fake.now)
        if fake.error:
            raise fake.error
        fake.now += 100
        return SimpleNamespace(trained=True)

    def run(db, seconds):
        keeper = Upkeep(db, threading.Event())
        while fake.now < seconds:
            keeper.look()
            fake.now += 20
        return fake.starts

    monkeypatch.setattr(upkeep, "learn_apart", learn)
    monkeypatch.setattr(upkeep, "time", SimpleNamespace(monotonic=lambda: fake.now))
    fake.run = run
    return fake


def test_a_model_that_is_always_due_is_trained_for_half_of_the_time(due, trainer):
    assert trainer.run(due, 700) == [0, 200, 400, 600]


def test_a_failure_is_logged_and_tried_again_ever_later(due, trainer, caplog):
    trainer.error = MemoryError()
    assert trainer.run(due, 1000) == [0, 60, 180, 420, 900]
    assert caplog.messages[1] == (
        "Training failed, and will be tried again in 120 seconds. MemoryError()"
    )


def test_nothing_is_trained_under_manual_training_or_while_not_due(due, trainer):
    due.config("training", "manual")
    assert trainer.run(due, 100) == []
    due.config("training", "auto")
    due.train()
    assert trainer.run(due, 200) == []


def test_stopping_the_server_ends_a_training(due, caplog):
    stopping = threading.Event()
    stopping.set()
    with pytest.raises(upkeep._StoppedError):
        Upkeep(due, stopping).look()
    assert (due.stats().trained_at, caplog.messages) == (None, [])
    assert due.train(if_due=True).trained


def test_trends_follow_raw_writes_even_under_manual_training(empty):
    load(empty, fashions())
    empty.train()
    empty.config("training", "manual")
    trained_at = empty.stats().trained_at
    rows = ", ".join(f"('raw{n}', 'Craze', 5, '{at(24 * 101 + n / 10)}')" for n in range(150))
    empty.sql(f"INSERT INTO named_ratings VALUES {rows}", write=True)

    def listed():
        return [row.item_name for row in empty.recommend("nobody", ignore_unknown=True, n=3)]

    assert "Craze" not in listed()
    Upkeep(empty, threading.Event()).look()
    assert "Craze" in listed()
    assert empty.stats().trained_at == trained_at


def badge(client):
    return re.search(r'Train <span class="badge">(.*?)<', client.get("/models").text)[1]


def test_an_upload_leaves_training_to_the_background(empty, serve):
    client = serve(empty)
    text = "user,item,rating\n" + "".join(f"{u},{i},{r}\n" for u, i, r in SHOP)
    address = client.post("/upload", files={"file": ("a.csv", text)}).next_request.url
    plan = re.search('name="plan" value="([^"]+)"', client.get(address).text)[1]
    client.post("/import", data={**address.params, "plan": plan})
    client.site.jobs.wait(60)
    health = client.get("/api/health").json()
    assert (health["model_due"], health["trained_at"], badge(client)) == (True, None, "Due")
    assert "in the background" in client.get("/import").text

    def calls_to_train():
        pages = (client.get(path).text for path in ("/import", "/", "/data?check=true"))
        return [bool(re.search("Train for|Train a model|“Train”", page)) for page in pages]

    assert calls_to_train() == [False] * 3
    empty.config("training", "manual")
    assert calls_to_train() == [True] * 3


def test_the_models_page_follows_the_catalogue_and_an_undone_import(due, serve):
    client = serve(due)

    def train_if_due():
        return client.post("/api/train", json={"if_due": True}).json()["results"][0]["trained"]

    assert (train_if_due(), train_if_due(), badge(client)) == (True, False, "Up to date")
    trained_at = client.get("/api/health").json()["trained_at"]
    assert f"Last trained on {trained_at[:16]} UTC" in client.get("/models").text
    due.item("i1", title="Teapot")
    assert badge(client) == "1 change since"
    due.import_catalog([{"item": f"i{n}", "tags": f"t{n % 3}"} for n in range(9)], train=False)
    assert (badge(client), train_if_due()) == ("Due", True)
    due.import_ratings(SHOP[:300], prefix="new ", undoable=True)
    assert badge(client) == "Up to date"
    due.undo_import()
    assert badge(client) == "Due"
    with tastesim.connect(due.location, read_only=True) as reader:
        assert "this server is read-only" in serve(reader).get("/models").text
