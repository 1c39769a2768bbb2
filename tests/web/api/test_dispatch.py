"""Quick questions are answered on the event loop, and slow ones in a thread."""

import asyncio

import pytest

import tastesim
from samples import clustered_ratings
from tastesim.recommend.service import BatchRecommendations
from tastesim.web.api import dispatch

SENT_TO_THREADS = dispatch._AFTER_A_SLOW_ONE


@pytest.fixture
def on_loop(monkeypatch):
    """For each call of `recommend`, whether it ran on the event loop."""
    calls, recommend = [], tastesim.Database.recommend

    def noting(*arguments, **options):
        try:
            calls.append(bool(asyncio.get_running_loop()))
        except RuntimeError:
            calls.append(False)
        return recommend(*arguments, **options)

    monkeypatch.setattr(tastesim.Database, "recommend", noting)
    monkeypatch.setattr(dispatch, "_AFTER_A_SLOW_ONE", 1)
    return calls


def test_a_slow_question_moves_to_a_thread_with_the_same_answer(
    empty_file, serve, on_loop, monkeypatch
):
    with tastesim.connect(empty_file) as db:
        db.import_ratings(clustered_ratings(900, 60, 25), train=False)
        client, path = serve(db), "/api/recommend?user=u1&user=u2"
        monkeypatch.setattr(dispatch, "QUICK_SECONDS", 60)
        for _ in range(SENT_TO_THREADS + 1):  # another test's slow question may still count
            expected = client.get(path).raise_for_status().json()
        assert on_loop[-1]
        on_loop.clear()
        monkeypatch.setattr(dispatch, "QUICK_SECONDS", 0)
        assert [client.get(path).json() for _ in range(3)] == [expected] * 3
        assert on_loop == [True, False, False, True, False]


def test_a_long_query_never_runs_on_the_loop(bands_file, serve, on_loop):
    with tastesim.connect(bands_file) as db:
        serve(db).get("/api/recommend?user=Hailey" + "&exclude=Phoenix" * 20).raise_for_status()
    assert on_loop == [False]


def test_an_unforeseen_error_is_a_500_with_no_detail(client, monkeypatch):
    monkeypatch.setattr(tastesim.Database, "top", lambda *_, **__: {}["a secret"])
    response = client.get("/api/top")
    assert response.status_code == 500
    assert "a secret" not in response.json()["message"]
    assert response.headers["cache-control"] == "no-store"


def test_a_stream_that_fails_before_its_first_row_says_why(client, monkeypatch):
    def failing(_):
        raise tastesim.StorageError("The disk is full.")

    monkeypatch.setattr(BatchRecommendations, "batches", failing)
    response = client.get("/api/recommend?all=true")
    assert (response.status_code, response.json()["message"]) == (503, "The disk is full.")
