import html
import math
import re
from dataclasses import replace
from itertools import combinations

import pytest

from tastesim.overview.taste_map import MAP_USERS
from tastesim.recommend.sql.metrics import metric_named
from tastesim.web.pages.map_layout import aligned_with_last, layout
from tastesim.web.responses import METRICS, in_column, number
from tastesim.web.stars import Picker, picker_for

PAGES = [
    *("/", "/data", "/models", "/map", "/map?user=A", "/search?q=a", "/item?item=x"),
    *("/person?user=A", "/person?user=New", "/person?user=A&q=y", "/why?user=A&item=x"),
    *("/compare", "/compare?a=A&b=B", "/compare?a=A&b=A", "/group?user=A&user=B"),
    *("/class", "/join", "/projector", "/questionnaire?user=A", "/data?check=true"),
]
SCALES = {
    "none yet": ([], Picker("stars", 1, 5, 1)),
    "one rating": ([4], Picker("stars", 1, 5, 1)),
    "only high": ([4, 5, 4], Picker("stars", 1, 5, 1)),
    "half stars": ([0.5, 5, 3], Picker("stars", 0.5, 5, 0.5)),
    "ten": ([0, 10, 7], Picker("numbers", 0, 10, 1)),
    "thumbs": ([0, 1, 1], Picker("numbers", 0, 5, 1)),
    "signed": ([-1, 1, 1], Picker("numbers", -1, 1, 1)),
    "continuous": ([-9.5, 8.25, 1], Picker("slider", -9.5, 8.25, 0.1)),
    "huge": ([-1e9, 1e9, 1], Picker("slider", -1e9, 1e9, 1)),
}


def words(response):
    """What a page says, without its SQL."""
    return html.unescape(re.sub(r"<pre.*?</pre>|<[^>]*>", " ", response.text, flags=re.DOTALL))


def upload(client, text, **fields):
    sent = client.post("/upload", files={"file": ("class.csv", text)}, data=fields)
    return sent.next_request.url


@pytest.mark.parametrize(("ratings", "picker"), SCALES.values(), ids=SCALES)
def test_every_page_suits_the_scale(empty, serve, ratings, picker):
    empty.rate_many(zip("ABB", "xxy", ratings, strict=False))
    assert picker_for(empty) == picker
    client = serve(empty)
    for path in PAGES:
        assert client.get(path).status_code in ((200,) if ratings else (200, 404)), path


@pytest.mark.both_stores
def test_every_page_suits_likes(db, serve):
    db.import_ratings([("A", "x"), ("B", "x"), ("B", "y")], likes=True)
    client = serve(db)
    assert {client.get(path).status_code for path in PAGES} == {200}
    assert "B likes it" in words(client.get("/person?user=A"))


def test_a_configured_scale_sets_the_picker(client, seeded):
    assert picker_for(seeded) == Picker("stars", 1, 5, 0.5)
    assert client.post("/scale", data={"low": "0", "high": "5"}).status_code == 303
    assert picker_for(seeded) == Picker("numbers", 0, 5, 0.5)
    assert client.post("/scale").status_code == 303
    assert seeded.scale().configured is None


def test_no_page_sends_its_reader_to_a_terminal(client):
    clash = "user,item,rating\nHailey,Deadmau5,5\n"
    expected = {
        "/person?user=GrungeBob": "shares no rated item",
        "/person?user=Hailey&method=items": "“Train” under Models",
        "/person?user=Hailey&tag=jazz": "no tag named",
        "/person?user=Hailey&k=0": "“Neighbours” must be",
        "/person?user=Angelica&method=nearest": "Ask many people",
        "/compare?a=Agus&b=Sam": "nothing in common",
        "/item?item=qqqq": "search box",
        "/item?item=Nirvana": "Nirvana",
        "/why?user=Hailey&item=Ungu": "Nobody close",
        "/group?user=Agus&user=qqqq": "no user named",
        "/data?check=true": "no neighbours",
        upload(client, clash): "“Update ratings”",
        upload(client, "user,item,rating\nA,Phoenix,95\n"): "“The file's scale”",
        upload(client, "user,item,rating\nA,B,4\nA,C,good\n"): "“Skip bad rows”",
        upload(client, b"user,item,rating\nRen\xe9,B,4\n"): "“Encoding”",
        upload(client, "title,stars\nDune,4\n"): "“One person's name”",
    }
    responses = {address: client.get(address) for address in expected}
    responses["rate"] = client.post("/change", data={"user": "A", "item": "B", "rating": "45"})
    responses["scale"] = client.post("/scale", data={"low": "2", "high": "3"})
    expected |= {"rate": "“Rating scale” under Data", "scale": "past that scale"}
    for address, response in responses.items():
        assert expected[address] in words(response), address
        assert not re.search(r"--[a-z]|`|tastesim [a-z]", words(response)), address


def test_odd_parameters_are_no_server_error(client):
    odd = ["", " ", "%00", "%ED%A0%80", "-1", "9" * 30, "a" * 2000, "%25"]
    paths = ["/?tag=", "/?n=", "/search?q=", "/item?item=", "/map?user=", "/compare?a=Sam&b="]
    paths += [f"/person?user=Sam&{name}=" for name in ("q", "k", "rated", "method", "metric")]
    paths += ["/person?user=", "/group?user=Sam&user=", "/download?user=", "/download?format="]
    preview = upload(client, "user,item,rating\nA,Phoenix,4\n")
    fields = ("user_col", "ignore_cols", "user", "missing", "scale", "sheet", "encoding", "prefix")
    paths += [f"{preview}&{name}=" for name in fields]
    for path in paths:
        for value in odd:
            assert client.get(path + value).status_code < 500, path + value


def test_downloads(client, seeded):
    seeded.rate("=cmd", "Phoenix", 2)
    assert client.get("/download").text == "".join(seeded.export_text("csv"))
    assert client.get("/download?format=grid").text == "".join(seeded.export_text("grid"))
    assert client.get("/download?catalog=true").text == "".join(seeded.export_text(catalog=True))
    own = client.get("/download", params={"user": "=cmd"})
    assert own.text.splitlines()[1].startswith("'=cmd,Phoenix,,2.0,rating,,20")
    assert "attachment" in own.headers["content-disposition"]


def test_a_catalogue_upload(client, seeded):
    address = upload(client, "item,title,tags\nPhoenix,Phoenix (band),pop\n", catalog="true")
    assert "Would set 1 title" in words(client.get(address))
    plan = re.search('name="plan" value="([^"]+)"', client.get(address).text)[1]
    client.post("/import", data={**address.params, "plan": plan})
    client.site.jobs.wait(60)
    assert seeded.tags() == ["pop"]


def test_undo_from_an_older_page_leaves_a_newer_import(client, seeded):
    def form_after(user):
        seeded.import_ratings([(user, "Phoenix", 4)], undoable=True)
        return {"undo_id": re.search('name="undo_id" value="([^"]+)"', client.get("/data").text)[1]}

    older, newer = form_after("Al"), form_after("Bo")
    assert [client.post("/import/undo", data=f).status_code for f in (older, {})] == [422, 422]
    assert "removed 1 row" in words(client.post("/import/undo", data=newer))
    form_after("Cy")
    assert client.post("/import/undo", data=newer).status_code == 422  # the page is reloaded
    assert seeded.counts().ratings == 77


def test_a_preview_tells_a_form_s_columns_apart(empty, serve):
    ask = "How much do you like each of these bands this year?"
    form = f"Timestamp,Name,{ask} [The Cure],{ask} [The Who]\n2026-01-05 09:00,Al,4,5\n"
    client = serve(empty)
    said = words(client.get(upload(client, form)))
    assert said.count("The Cure") == said.count("The Who") >= 2
    assert "How much" not in said


def test_an_empty_list_keeps_its_closest_people_and_offers_no_dead_end(empty, serve):
    empty.rate_many((f"u{u}", f"i{i}", 1 + u * i % 5) for u in range(25) for i in range(5))
    client = serve(empty)
    for choice, closer in {"": "Larger", "&method=nearest": "Smaller", "&k=2": "Smaller"}.items():
        said = words(client.get(f"/person?user=u1{choice}"))
        assert f"{closer} is closer" in said
        assert "Nothing is left to rate" in said
        assert not re.search("Ask many people|Show what is popular", said)
    assert len(re.findall(r"\bu\d+\b", words(client.get("/")))) == 25


def test_every_metric_says_which_way_is_closer(client):
    for metric in METRICS:
        way = "Smaller" if metric_named(metric).smaller_is_closer else "Larger"
        assert f"{way} is closer" in words(client.get(f"/person?user=Sam&metric={metric}")), metric


def test_an_item_shows_its_title_and_all_its_ratings(empty, serve, tmp_path):
    empty.rate_many([("7", "1", 5), ("8", "1", 2), ("9", "1", 2)])
    (tmp_path / "films.csv").write_text("item,title\n1,Alien\n2,Brazil\n")
    empty.import_ratings(catalog=tmp_path / "films.csv")
    client = serve(empty)
    said = words(client.get("/item?item=1&n=1"))
    assert all(part in said for part in ("Alien", "3 ratings, 3 on average", "2 ratings", "Person"))
    for unrated in ("/item?item=2", "/why?user=7&item=2"):
        assert "Brazil" in re.search("<h1>.*</h1>", client.get(unrated).text)[0]


def test_a_column_shares_its_decimals():
    assert [in_column(value, 0.12) for value in (0.12, 7e-4, -1e-7)] == ["0.120", "0.001", "0.000"]
    assert in_column(1234.5, 1234.5) == "1,234"


@pytest.mark.both_stores
def test_the_map_keeps_like_tastes_together(db):
    camps = {f"u{n}": n % 2 for n in range(2 * MAP_USERS + 1)}
    db.import_ratings(
        [
            (user, f"i{item}", 5 if item % 2 == camp else 1)
            for place, (user, camp) in enumerate(camps.items())
            for item in range(12)
            if (place + item) % 7
        ]
    )
    positions = db.taste_map("u0")
    assert len(positions) <= MAP_USERS + 1
    assert "sample" in positions.note
    *others, me = positions  # who is not in the sample, and so comes last
    others.sort(key=lambda each: math.dist((each.x, each.y), (me.x, me.y)))
    assert me.user_name == "u0"
    assert {camps[each.user_name] for each in others[:50]} == {0}
    assert {camps[each.user_name] for each in others[-50:]} == {1}
    assert {int(item[1:]) % 2 for item in me.cluster_likes} == {0}


def test_the_map_s_legend_counts_those_who_like_an_item(bands):
    positions = bands.taste_map()
    for each in positions:
        members = {other.user_name for other in positions if other.cluster == each.cluster}
        for item, count in zip(each.cluster_likes, each.liked_by, strict=True):
            fans = {row.user_name for row in bands.ratings(item=item, n=99) if row.rating > 3}
            assert len(fans & members) == count >= len(members) / 2
    assert any(each.cluster_likes for each in positions)


def test_a_map_that_comes_out_mirrored_and_renumbered_is_drawn_as_before(seeded, tmp_path):
    positions = seeded.taste_map()
    first = aligned_with_last(positions, tmp_path / "map")
    flipped = [replace(p, x=p.y, y=p.x, cluster=p.cluster % 5 + 1) for p in positions]
    drawn = [
        layout(each, 800, 500).pins
        for each in (first, aligned_with_last(flipped, tmp_path / "map"))
    ]
    before, after = ([(pin.x, pin.y, pin.position.cluster) for pin in pins] for pins in drawn)
    assert before == after


def test_every_metric_is_worked_out_term_by_term(client, seeded):
    for metric in METRICS:
        page = client.get("/compare", params={"a": "Jordyn", "b": "Sam", "metric": metric}).text
        terms = seeded.compare("Jordyn", "Sam", metric=metric)
        assert re.findall("<b>(.*?)</b>", page) == [number(row.term) for row in terms]
        assert f"<strong>{number(seeded.distance('Jordyn', 'Sam', metric=metric))}<" in page


def test_no_page_reads_every_name_or_writes_sql_that_nobody_asked_for(client, seeded, monkeypatch):
    monkeypatch.setattr(seeded, "stats", None)
    monkeypatch.setattr(seeded, "tags", None)
    monkeypatch.setattr(seeded.store, "render", None)
    for path in ("/", "/models", "/data", "/item?item=Phoenix", "/person?user=Sam", "/projector"):
        assert client.get(path).status_code == 200, path


def test_the_projector_is_sent_again_only_after_a_change(client, seeded):
    version = re.search(r'data-version="(\d+)"', client.get("/projector").text)[1]
    assert client.get("/projector", headers={"Tastesim-Version": version}).status_code == 204
    seeded.rate("Sam", "Deadmau5", 3)
    assert client.get("/projector", headers={"Tastesim-Version": version}).status_code == 200


def test_the_closest_pairs_are_the_distances_in_order(bands):
    names = [row.name for row in bands.search(n=99) if row.name != "Sam"]
    for metric, sign in (("euclidean", 1), ("pearson", -1)):
        every = [bands.measure(a, b, metric=metric)[0] for a, b in combinations(names, 2)]
        expected = [row for row in every if row.value is not None and row.shared >= 3]
        pairs = bands.closest_pairs(names, metric=metric, min_shared=3, n=999)
        assert {frozenset((p.user_name, p.other_name)): p.value for p in pairs} == pytest.approx(
            {frozenset((row.name, row.other_name)): row.value for row in expected}
        )
        values = [round(sign * pair.value, 9) for pair in pairs]
        assert values == sorted(values) != []


@pytest.mark.both_stores
def test_every_page_suits_events(db, serve):
    db.event_many([("A", "x", "view"), ("B", "x", "purchase"), ("B", "y", "purchase")])
    client = serve(db)
    assert {path: client.get(path).status_code for path in PAGES} == dict.fromkeys(PAGES, 200)
    assert "1 person with similar taste bought it" in words(client.get("/person?user=A"))
    assert "purchase" in words(client.get("/person?user=B")).partition("Latest events")[2]
    assert "Trending" in words(client.get("/"))
    assert len(client.get("/download?user=B&events=true").text.splitlines()) == 3


def test_an_upload_of_events_asks_for_their_kind(empty, serve):
    client = serve(empty)
    address = upload(client, "user,item,quantity\nA,Mug,2\nB,Mug,1\n")
    assert "“Kind of event”" in words(client.get(address)).partition("Correct it")[0]
    fields = {**address.params, "kind": "purchase"}
    plan = re.search('name="plan" value="([^"]+)"', client.get("/preview", params=fields).text)[1]
    for _ in range(2):  # a double click
        assert client.post("/import", data={**fields, "plan": plan}).status_code == 303
    client.site.jobs.wait(60)
    assert [(row.kind, row.amount) for row in empty.events("A")] == [("purchase", 2)]


def test_each_filter_reaches_the_list(client, seeded):
    seeded.item("Phoenix", tag="pop", set={"price": 2})
    asked = {"where": "price<3", "not_tag": "pop", "exclude": "Phoenix", "discovery": 1}
    for name, value in asked.items():
        page = client.get("/person", params={"user": "Hailey", "method": "users", name: value}).text
        rows = seeded.recommend("Hailey", method="users", **{name: value})
        assert re.findall('aria-label="Why (.*?)[?]"', page) == [row.item_name for row in rows]
        assert f'name="{name}"' in page
