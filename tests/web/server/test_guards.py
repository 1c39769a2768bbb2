import pytest

import tastesim
from tastesim.web.server.guard import BODY_BYTES, UPLOAD_BYTES

RATING = {"user": "Hailey", "item": "Phoenix", "rating": 5}
READS = ["/", "/person?user=Hailey", "/api/top", "/api/health", "/download", "/openapi.json"]


def test_only_loopback_names_are_served(client):
    for host in ("localhost", "LOCALHOST:8000", "127.0.0.1:1", "[::1]:8000"):
        assert client.get("/api/top", headers={"Host": host}).status_code == 200
    for host in ("evil.example", "localhost.evil.example", "127.0.0.1.evil.example", "a@localhost"):
        for path in READS:
            assert client.get(path, headers={"Host": host}).status_code == 403


def test_another_site_can_neither_read_nor_write(client, seeded):
    for headers in (
        {"Origin": "https://evil.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "iframe"},
    ):
        assert {client.get(path, headers=headers).status_code for path in READS} == {403}
        assert client.post("/api/rate", json=RATING, headers=headers).status_code == 403
        assert client.post("/change", data=RATING, headers=headers).status_code == 403
    assert seeded.stats().ratings == 75
    own = {"Origin": str(client.base_url), "Sec-Fetch-Site": "same-origin"}
    assert client.post("/api/rate", json=RATING, headers=own).status_code == 200


def test_a_link_from_another_site_opens_pages_only(client):
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert [client.get(p, headers=link).status_code for p in READS] == [200, 200] + [403] * 4
    assert client.post("/change", data=RATING, headers=link).status_code == 403


def test_a_token_guards_reads_too(seeded, serve):
    client = serve(seeded, "sesame")
    for sent in ({}, {"Authorization": "Bearer sesam"}, {"Authorization": b"Bearer \xe9"}):
        responses = [client.get(path, headers=sent) for path in READS]
        assert {each.status_code for each in responses} == {401}
        assert not any("Phoenix" in each.text for each in responses)
        assert client.post("/api/rate", json=RATING, headers=sent).status_code == 401
    assert client.get("/api/top?token=sesame").status_code == 401
    known = {"Authorization": "Bearer sesame", "Host": "club.example"}
    assert {client.get(path, headers=known).status_code for path in READS} == {200}


def test_a_browser_signs_in_and_out(seeded, serve):
    client = serve(seeded, "sesame")
    assert client.post("/signin", data={"token": "wrong"}).status_code == 401
    assert client.get("/").status_code == 401
    for back in ("//evil.example", "/\\evil.example", "https://evil.example", "/\t/evil.example"):
        client.cookies.clear()
        response = client.post("/signin", data={"token": "sesame", "back": back})
        assert response.headers["location"] == "/"
    assert "HttpOnly" in response.headers["set-cookie"]
    assert "sesame" not in response.headers["set-cookie"]
    assert client.get("/").status_code == 200
    client.post("/signout")
    assert client.get("/").status_code == 401


def test_read_only_refuses_every_write(seeded, serve):
    with tastesim.connect("web.db", read_only=True) as db:
        client = serve(db)
        routes = client.get("/openapi.json").json()["paths"]
        writes = [path for path, verbs in routes.items() if "post" in verbs]
        writes.remove("/api/recommend")  # a question
        writes += ["/change", "/forget", "/seed", "/scale", "/upload", "/import", "/train"]
        writes += ["/claim", "/import/undo", "/class/pin", "/class/guests", "/class/questions"]
        assert {client.post(path, json=RATING).status_code for path in writes} == {403}
        assert {client.get(path).status_code for path in READS} == {200}
        assert 'method="post"' not in client.get("/person?user=Hailey").text


def test_a_body_past_the_limit_is_413(client, monkeypatch):
    json = {"Content-Type": "application/json"}
    for body in (b" " * (BODY_BYTES + 1), iter([b" " * (BODY_BYTES // 4)] * 5)):
        response = client.post("/api/rate", content=body, headers=json)
        assert response.status_code == 413
        assert "1 MB" in response.json()["message"]
    large = {"file": ("big.csv", b" " * (BODY_BYTES + 1))}
    assert UPLOAD_BYTES > BODY_BYTES
    assert client.post("/upload", files=large).status_code == 303
    monkeypatch.setattr("tastesim.web.server.guard.UPLOAD_BYTES", BODY_BYTES)
    assert client.post("/upload", files=large).status_code == 413


@pytest.mark.parametrize("path", ["/", "/api/top", "/docs", "/static/page.js", "/static/%00"])
def test_every_response_has_the_policy(client, path):
    response = client.get(path)
    assert response.status_code == (404 if path in ("/docs", "/static/%00") else 200)
    assert "default-src 'none'" in response.headers["content-security-policy"]
    assert "unsafe" not in response.headers["content-security-policy"]
    assert response.headers["x-content-type-options"] == "nosniff"


def test_an_upload_names_no_path(client, seeded, tmp_path):
    secret = tmp_path / "secret.csv"
    secret.write_text("user,item,rating\nSpy,Plans,5\n")
    sent = {"file": (str(secret), b"user,item,rating\nAnn,Phoenix,4\n")}
    page = client.post("/upload", files=sent, follow_redirects=True)
    assert ("Ann" in page.text, "Spy" in page.text) == (True, False)
    assert client.get("/preview", params={"key": str(secret)}).status_code == 422
    assert client.post("/upload", data={"file": str(secret)}).status_code == 422
    assert secret.read_text().endswith("Spy,Plans,5\n")
