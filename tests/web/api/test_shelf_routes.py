"""Shelves over HTTP, and the Results page."""

from shelves.test_report import crowd


def test_only_the_host_records_and_sees_results(seeded, serve):
    client = serve(seeded, "h" * 32, "g" * 32)
    host, guest = ({"Authorization": f"Bearer {letter * 32}"} for letter in "hg")
    asked, started = {"user": "Hailey", "shelf": "home"}, {"shelf": "home", "control": "popular"}
    for headers, status in ((guest, 403), (host, 200)):
        assert client.post("/api/experiment", json=started, headers=headers).status_code == status
        assert client.post("/api/recommend", json=asked, headers=headers).status_code == status
        for path in ("/api/report", "/api/experiment", "/results"):
            assert client.get(path, headers=headers).status_code == status
    assert client.get("/api/recommend", params=asked, headers=host).status_code == 422
    [row] = client.get("/api/report", headers=host).json()["results"]
    assert (row["shelf"], row["users"]) == ("home", 1)


def test_the_page_draws_the_lift(empty, serve):
    client = serve(empty)
    assert "No shelf has shown anything" in client.get("/results").text
    crowd(empty, 1.3)
    empty.recommend("u1", shelf="<b>mail</b>", ignore_unknown=True, only="Tea")
    page = client.get("/results").text
    assert "recommendations do better" in page
    assert page.count("<polyline") == 1
    assert "&lt;b&gt;mail" in page
