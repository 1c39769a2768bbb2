import sqlite3
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest

import tastesim
from tastesim.storage.schema.tables import settings
from tastesim.web.app import PAGES
from tastesim.web.server.visitors import server_config

HOST, GUEST = "sesame", "welcome"


def browser_for(server, token, name=None):
    client = httpx.Client(base_url=server.base_url, trust_env=False, timeout=60)
    assert client.post("/signin", data={"token": token}).status_code == 303
    if name:
        assert client.post("/claim", data={"name": name}).status_code == 303
    return client


def rate(client, user, item="Phoenix", rating=4):
    return client.post("/api/rate", json={"user": user, "item": item, "rating": rating}).status_code


def moved(client, server):
    client.base_url = server.base_url
    return client


@pytest.fixture
def server(seeded, serve):
    return serve(seeded, HOST, GUEST)


def every_route(server):
    described = server.get("/openapi.json", headers={"Authorization": f"Bearer {HOST}"}).json()
    api = [(verb.upper(), path) for path, verbs in described["paths"].items() for verb in verbs]
    pages = [route for module in PAGES for route in module.router.routes]
    return api + [(verb, route.path) for route in pages for verb in route.methods]


def dump(path):
    with closing(sqlite3.connect(path)) as connection:
        return list(connection.iterdump())


def test_no_route_lets_a_guest_change_anyone_else(server):
    browser_for(server, GUEST, "Ann").post(
        "/change", data={"user": "Ann", "item": "Ungu", "rating": 2}
    )
    senders = [browser_for(server, GUEST, "Bo"), browser_for(server, GUEST), server]
    server.headers["Authorization"] = f"Bearer {GUEST}"
    before, tried = dump("web.db"), 0
    for verb, path in every_route(server):
        if verb == "GET" or path in ("/signin", "/signout", "/claim"):
            continue
        for victim in ("Ann", "Hailey", "bo", "Bo "):
            pair = {"user": victim, "item": "Ungu"}
            rating, event = {**pair, "rating": 5}, {**pair, "kind": "view"}
            own = [{**each, "user": "Bo"} for each in (rating, event)]
            bodies = [{"user": victim}, pair, rating, event, {"name": "Ungu", "title": "X"}]
            bodies += [{"ratings": [own[0], rating]}, {"events": [own[1], event]}]
            forms = [{**rating, "action": each} for each in ("rate", "unrate", "hide", "release")]
            for sender in senders:
                answers = [sender.request(verb, path, json=body) for body in bodies]
                answers += [sender.request(verb, path, data=form) for form in forms]
                statuses = {each.status_code for each in answers}
                assert path == "/api/recommend" or 403 in statuses, path
                assert path == "/api/recommend" or statuses <= {403, 422}, path
                tried += 1
            if {each.status_code for each in answers} == {403} and "rate" not in path:
                break  # the route is the host's, whoever is named
    assert tried > 60
    assert dump("web.db") == before


def test_a_guest_changes_downloads_and_erases_their_own_person(server, seeded):
    ann = browser_for(server, GUEST, "Ann")
    assert rate(ann, "Ann") == 200
    rows = [{"user": "Ann", "item": "Ungu", "rating": 3}]
    assert ann.post("/api/rate_many", json={"ratings": rows}).status_code == 200
    assert ann.post(
        "/api/event", json={"user": "Ann", "item": "Deadmau5", "kind": "play"}
    ).is_success
    assert len(ann.get("/download?user=Ann").text.splitlines()) == 4
    assert "Erased Ann and their 2 ratings" in ann.post("/forget", data={"user": "Ann"}).text
    assert not seeded.search("Ann")
    assert [guest.user_name for guest in seeded.guests()] == [None]
    assert "What is your name?" in ann.get("/me").text


def test_a_guest_reads_but_has_none_of_the_host_s_pages(server):
    ann = browser_for(server, GUEST, "Ann")
    for path in ("/", "/person?user=Sam", "/projector", "/api/top", "/api/ratings?user=Sam"):
        page = ann.get(path)
        assert (page.status_code, GUEST in page.text) == (200, False), path
    assert "/change" not in ann.get("/person?user=Sam").text
    hosts = (
        "/data /models /class /join /preview /import /api/evaluate /api/ratings /api/new /download"
    )
    for path in [*hosts.split(), "/download?user=Sam", "/download?user=Ann&user=Sam"]:
        assert ann.get(path).status_code == 403, path


def test_a_guest_cannot_stretch_a_provisional_scale(empty, serve):
    ann = browser_for(serve(empty, HOST, GUEST), GUEST, "Ann")
    assert [rate(ann, "Ann", rating=each) for each in (100, 0, 5)] == [422, 422, 200]


def test_a_guest_named_as_an_item_cannot_erase_the_item(server, seeded):
    guest = browser_for(server, GUEST, "Phoenix")
    assert guest.post("/api/forget", json={"user": "Phoenix", "items": True}).status_code == 403
    assert seeded.ratings(item="Phoenix")


def test_only_an_undo_removes_an_item(server, seeded):
    ann, json = browser_for(server, GUEST, "Ann"), {"Accept": "application/json"}
    seeded.item("Bare")

    def undo_of(item):
        fields = {"user": "Ann", "item": item, "rating": 4}
        return ann.post("/change", data=fields, headers=json).json()["undo"]

    undo = undo_of("Typo")
    assert ann.post("/change", data={**undo_of("Bare"), "added": "item"}).status_code == 422
    ann.post("/change", data={"action": "unrate", "user": "Ann", "item": "Bare", "added": "item"})
    ann.post("/change", data=undo)
    assert [bool(seeded.search(each, items=True)) for each in ("Bare", "Typo")] == [True, False]


@pytest.mark.both_stores
def test_a_name_in_use_is_only_the_host_s_to_give(db, serve):
    db.seed()
    server = serve(db, HOST, GUEST)
    host, ann = browser_for(server, HOST), browser_for(server, GUEST, "Ann")
    other = browser_for(server, GUEST)
    for name in ("Ann", "ann", " Ann", "hailey"):
        other.post("/claim", data={"name": name})
        assert "is taken" in other.get("/me").text
    assert (rate(other, "Ann"), rate(other, "Hailey"), rate(ann, "Ann")) == (403, 403, 200)
    assert ann.post("/claim", data={"name": "Second"}).status_code == 422
    [asking] = [guest for guest in db.guests() if guest.wanted]
    host.post("/class/guests", data={"action": "hand_over", "code": asking.code, "user": "Hailey"})
    assert rate(other, "Hailey") == 200
    host.post("/class/guests", data={"action": "release", "user": "Ann"})
    assert rate(ann, "Ann") == 403
    assert rate(browser_for(server, GUEST, "Ann"), "Ann") == 200
    assert rate(browser_for(server, GUEST, "Ann"), "Ann") == 403
    db.forget("Hailey")
    assert other.get("/").status_code == 401


def test_claims_outlast_a_restart_that_makes_new_tokens(seeded, serve):
    first, second = (serve(seeded, address="0.0.0.0") for _ in range(2))
    tokens = first.site.config.tokens
    assert len({*tokens.values(), *second.site.config.tokens.values()}) == 4
    ann, host = browser_for(first, tokens["guest"], "Ann"), browser_for(first, tokens["host"])
    assert (rate(moved(ann, second), "Ann"), rate(ann, "Sam")) == (200, 403)
    assert moved(host, second).get("/data").status_code == 401
    assert not any(
        each in str(dump("web.db")) for each in (*tokens.values(), *ann.cookies.values())
    )


def test_a_changed_token_signs_out_but_keeps_the_claim(server, seeded, serve):
    ann = moved(browser_for(server, GUEST, "Ann"), serve(seeded, HOST, "another"))
    assert rate(ann, "Ann") == 401
    ann.post("/signin", data={"token": "another"})
    assert rate(ann, "Ann") == 200


@pytest.mark.parametrize("read_only", [False, True])
def test_signing_out_ends_the_session_on_the_server(seeded, serve, read_only):
    with tastesim.connect("web.db", read_only=read_only) as db:
        server = serve(db, HOST, GUEST)
        for token in (HOST, GUEST):
            client = browser_for(server, token)
            server.cookies = dict(client.cookies)
            assert server.get("/").status_code == 200
            client.post("/signout")
            assert server.get("/").status_code == 401


def test_the_host_stays_the_host_on_the_guests_link(server):
    host = browser_for(server, HOST)
    host.post("/signin", data={"token": GUEST})
    assert host.get("/data").status_code == 200


def test_the_two_tokens_must_differ():
    same = {"TASTESIM_TOKEN": "a", "TASTESIM_GUEST_TOKEN": "a"}
    with pytest.raises(tastesim.TastesimError, match="equal"), server_config("127.0.0.1", same):
        pass


def test_links_hold_a_given_token_only_where_they_may_reveal_it():
    with server_config("127.0.0.1", {"TASTESIM_TOKEN": "a&b"}) as config:
        guests = f"/#token={config.tokens['guest']}"
        assert config.links("/") == {"host": "/#token=a%26b", "guest": guests}
        assert config.links("/", reveal=False) == {
            "host": "/#token=$TASTESIM_TOKEN",
            "guest": guests,
        }


def test_the_join_screen_gives_an_address_that_phones_can_reach(empty, serve, monkeypatch):
    own = ("127.0.0.1", "172.17.0.1", ("::1", 0, 0), "192.168.1.7")
    adapter = SimpleNamespace(ips=[SimpleNamespace(ip=each) for each in own])
    monkeypatch.setattr("ifaddr.get_adapters", lambda: [adapter])
    server = serve(empty, HOST, GUEST, address="0.0.0.0")
    host, port = browser_for(server, HOST), server.base_url.port
    for asked, shown in {"": "192.168.1.7", "172.17.0.1": "172.17.0.1", "x": "192.168.1.7"}.items():
        page = host.get("/join", params={"address": f"http://{asked}:{port}/"}).text
        assert f'"http://{shown}:{port}/#token={GUEST}"' in page
        assert HOST not in page


@pytest.mark.parametrize("at", [0, "2020-01-01"])
def test_a_guest_cannot_date_anything(server, seeded, at):
    ann, pair = browser_for(server, GUEST, "Ann"), {"user": "Ann", "item": "Ungu", "at": at}
    rating, event = {**pair, "rating": 4}, {**pair, "kind": "view"}
    bodies = {"rate": rating, "rate_many": {"ratings": [rating]}}
    bodies |= {"event": event, "event_many": {"events": [event]}}
    assert {ann.post(f"/api/{name}", json=each).status_code for name, each in bodies.items()} == {
        403
    }
    assert ann.post("/change", data={**rating, "action": "restore"}).status_code == 422
    assert not seeded.ratings("Ann")


@pytest.mark.both_stores
@pytest.mark.parametrize("at", ["2021-03-04 05:06:07", None])
def test_undo_brings_a_rating_back_with_its_date(db, serve, at):
    db.seed()
    ann = browser_for(serve(db, HOST, GUEST), GUEST, "Ann")
    db.rate("Ann", "Phoenix", 4)
    db.restore_rating("Ann", "Phoenix", 4, at)
    stored = "SELECT rating, rated_at FROM named_ratings WHERE user_name = 'Ann'"
    before = list(db.sql(stored))
    assert (before[0][1] is None) == (at is None)
    for change in ({"action": "unrate"}, {"rating": 2}):
        fields = {"user": "Ann", "item": "Phoenix", **change}
        undo = ann.post("/change", data=fields, headers={"Accept": "application/json"}).json()[
            "undo"
        ]
        assert ann.post("/change", data={**undo, "at": "2001-01-01"}).status_code == 422
        assert ann.post("/change", data=undo).status_code == 303
        assert list(db.sql(stored)) == before


def test_a_guest_keeps_to_the_stars_and_to_names_that_can_be_seen(server, seeded):
    ann = browser_for(server, GUEST, "Ann")
    assert [rate(ann, "Ann", rating=each) for each in (2.37, 2.5)] == [422, 200]
    unseen = ["\u200b", "\u3164", "Sam\u200d", "\u202eSam", "a\nb", "Z" + "\u0489" * 9, "W" * 101]
    guest = browser_for(server, GUEST)
    for name in unseen:
        assert rate(ann, "Ann", name) == 422, ascii(name)
        refusal = guest.post("/claim", data={"name": name})
        assert (refusal.status_code, "Your name" in refusal.text) == (422, True), ascii(name)
    for name in ("Zoë", "李雷", "علی\u200cقلی", "👩\u200d🚀", "श्रीमती"):
        assert rate(ann, "Ann", name) == 200, name
    seeded.set_questionnaire(["Phoenix"])
    event = {"user": "Ann", "item": "Phoenix", "kind": "view"}
    assert ann.post("/api/event", json=event).status_code == 403
    seeded.item("W" * 200)
    assert rate(ann, "Ann", "W" * 200) == 200


def test_with_events_a_guest_learns_of_no_other_person(empty, serve):
    server = serve(empty, HOST, GUEST)
    ann = browser_for(server, GUEST, "Ann")
    others = [f"secret{n}" for n in range(3)]
    empty.event_many((name, item, "purchase") for name in others for item in ("Mug", "Pills"))
    empty.rate_many([("secret0", "Lamp", 5), ("secret9000", "Rug", 1)])
    empty.event("Ann", "Mug", "purchase")
    empty.experiment("secret shelf", control="popular")
    for name in ("Ann", "secret1"):
        empty.recommend(name, shelf="secret shelf")
    assert empty.report()
    with empty.store.writing() as connection:
        connection.execute(settings.update().values(sync_error="secret1 has no date"))
    server.headers["Authorization"] = f"Bearer {GUEST}"
    described = server.get("/openapi.json").json()["paths"]

    def asked(sender, path, **values):
        if path in described:  # the API refuses a parameter that it does not take
            takes = {each["name"] for each in described[path]["get"].get("parameters", ())}
            values = {name: value for name, value in values.items() if name in takes}
        return sender.get(path, params=values)

    for path in [path for verb, path in every_route(server) if verb == "GET"]:
        for sender, item in ((ann, "Pills"), (ann, "Lamp"), (server, "Pills")):
            for who in ({}, {"user": "Ann", "a": "Ann"}, {"user": "Ann", "method": "nearest"}):
                said = asked(sender, path, item=item, q="secre", text="secre", kind="users", **who)
                assert said.status_code < 500, path
                assert "secret" not in said.text, path
        if path in described and not {"user", "a"} & {
            each["name"] for each in described[path]["get"].get("parameters", ())
        }:
            continue
        if path in described or path in ("/person", "/why", "/download"):
            other = asked(ann, path, user="secret0", a="Ann", b="secret0", item="Pills")
            assert other.status_code == 403, path
    own_shelf = {"user": "Ann", "shelf": "home"}
    for body in ({"user": "secret0"}, {"user": ["Ann", "secret0"]}, {"all": True}, own_shelf):
        assert ann.post("/api/recommend", json=body).status_code == 403

    assert ann.get("/api/recommend?user=Ann").json()["results"][0]["item_name"] == "Pills"
    assert ann.get("/api/recommend?recent=Mug").status_code == 200
    assert "3 people" in ann.get("/api/explain?user=Ann&item=Pills").text
    for path in ("/", "/person?user=Ann", "/why?user=Ann&item=Pills", "/item?item=Mug", "/search"):
        assert ann.get(path).status_code == 200, path
    empty.event_many(("Ann", item, "purchase") for item in ("Pills", "Lamp"))
    assert "secret" not in ann.get("/person?user=Ann&method=nearest").text


@pytest.mark.both_stores
def test_a_guest_cannot_take_a_customer_who_has_bought_nothing_yet(db):
    db.event("buyer", "Mug", "purchase")
    db.rate("idle", "Mug", 4)
    db.unrate("idle", "Mug")
    assert [db.claim(db.open_session("guest"), name) for name in ("idle", "Ann")] == [False, True]


def test_under_a_sync_only_the_host_gives_names_and_no_new_class_starts(empty, serve):
    sqlite3.connect("app.db").close()
    Path("tastesim.toml").write_text(
        'source = "sqlite:///app.db"\n'
        "ratings = \"SELECT 'customer' AS user_name, 'Mug' AS item_name, 5 AS rating\""
    )
    empty.sync("tastesim.toml")
    empty.rate("released", "Mug", 1)
    empty.release("released")
    server = serve(empty, HOST, GUEST)
    guest, host = browser_for(server, GUEST, "next customer"), browser_for(server, HOST)
    assert "Ask the host for" in guest.get("/me").text
    assert rate(guest, "next customer", "Mug") == 403
    assert rate(browser_for(server, GUEST, "released"), "released", "Mug") == 200
    assert "Start a new class" not in host.get("/class").text
    assert "no class" in host.post("/class/new", data={"earlier": 0}).text
    assert empty.ratings("customer")
