"""Items, merges and exact names over HTTP."""


def rows(response):
    assert response.status_code == 200, response.text
    return response.json()["results"]


def test_an_item_is_written_and_read(client):
    values = {"price": 2.5, "available": False, "note": "<b>'; --"}
    body = {"name": "mug", "title": "Red mug", "tag": ["Kitchen"], "set": values}
    assert rows(client.post("/api/item", json=body))[0]["added"]
    item = {"name": "mug", "title": "Red mug", "tags": ["Kitchen"], "attributes": values}
    item |= {"description": None, "vector": None}
    assert rows(client.get("/api/items", params={"name": "red mug"})) == [item]
    assert {"name": "price", "kind": "number"} in rows(client.get("/api/attributes"))
    wrong = client.post("/api/item", json={"name": "jug", "set": {"price": "cheap"}})
    assert (wrong.status_code, client.get("/api/items?name=jug").status_code) == (422, 404)


def test_names_are_exact(client):
    refused = client.get("/api/ratings", params={"user": "hailey"})
    assert (refused.status_code, refused.json()["suggestions"]) == (404, ["Hailey"])


def test_items_are_merged_and_erased(client):
    rows(client.post("/api/merge", json={"old": "Deadmau5", "new": "Phoenix", "items": True}))
    assert rows(client.get("/api/ratings?user=Hailey&item=Phoenix"))[0]["rating"] == 1
    rows(client.post("/api/forget", json={"user": "Phoenix", "items": True}))
    assert client.get("/api/items?name=Phoenix").status_code == 404
