from tastesim.web.api.changes import MAX_BULK

VIEW = {"user": "Ann", "item": 7, "kind": "view"}


def test_events_and_kinds_are_stored(client, seeded, printed):
    [stored] = client.post("/api/event", json=VIEW).json()["results"]
    assert (stored["action"], stored["added"]) == ("event", ["Ann", "7"])
    client.post("/api/kinds", json={"kind": "share", "weight": 0.5}).raise_for_status()
    events = [{**VIEW, "kind": "share", "amount": 2, "at": at} for at in ("2024-03-09", 1709942400)]
    assert len(client.post("/api/event_many", json={"events": events}).json()["results"]) == 2
    columns = "user_name, item_name, kind, amount, occurred_at"
    assert seeded.sql(f"SELECT {columns} FROM named_events WHERE kind = 'share'") == 2 * [
        ("Ann", "7", "share", 2, "2024-03-09 00:00:00")
    ]
    assert client.get("/api/kinds").text.strip() == printed(seeded.location, "kinds").strip()


def test_a_bad_event_stores_nothing(client, seeded):
    for name, value in {"kind": "bought", "amount": -1, "at": "2024-02-30", "when": 1}.items():
        answer = client.post("/api/event_many", json={"events": [VIEW, {**VIEW, name: value}]})
        assert answer.status_code == 422
        assert str(name if name == "when" else value) in answer.json()["message"]
    too_many = client.post("/api/event_many", json={"events": [VIEW] * (MAX_BULK + 1)})
    assert too_many.status_code == 413
    assert seeded.stats().events == 0


def test_a_like_needs_no_rating(empty, serve):
    empty.import_ratings([("a", "b"), ("c", "b")], likes=True)
    [stored] = serve(empty).post("/api/rate", json={"user": "a", "item": "d"}).json()["results"]
    assert stored["rating"] == 1
