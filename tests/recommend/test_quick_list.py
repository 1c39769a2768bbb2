"""The view in a SQLite file gives the list that `Database` gives, or declines."""

from pathlib import Path

import pytest

import tastesim
from samples import awkward_ratings, clustered_ratings
from tastesim.options import Page
from tastesim.recommend.quick_list import plain_list


@pytest.mark.parametrize("method", ["nearest", "users", "items"])
@pytest.mark.parametrize("seed", range(3))
def test_it_gives_the_same_rows(method, seed):
    with tastesim.connect("a.db", create=True) as db:
        db.import_ratings(awkward_ratings(seed), train=True)
        db.config("method", method)
        db.hide("single", "NA")
        for (user,) in db.sql("SELECT name FROM users"):
            for n, offset in ((10, 0), (2, 1)):
                wanted = db.recommend(user, n=n, offset=offset) or None
                assert plain_list("a.db", user, Page.of(n, offset)) == wanted
        assert plain_list("a.db", "single", Page.of(1))


def test_it_follows_the_automatic_method():
    with tastesim.connect("a.db", create=True) as db:
        methods = []
        for step in (
            lambda: db.import_ratings(clustered_ratings()[:60]),
            lambda: db.import_ratings(clustered_ratings()),
            db.train,
        ):
            step()
            methods.append(plain_list("a.db", "u0", Page.of(1))[0].method)
    assert methods == ["nearest", "users", "items"]


def test_it_declines_what_needs_a_message_and_creates_nothing():
    with tastesim.connect("a.db", create=True) as db:
        db.seed()
        for user in ("hailey", "GrungeBob", "\udcff"):
            assert plain_list("a.db", user, Page.of(1)) is None
        db.sql("UPDATE tastesim_version SET version_num = '9999'", write=True)
    Path("text.db").write_text("not a database")
    for place in ("a.db", "text.db", "missing.db", ".", "", "a\0b", "x" * 5000):
        assert plain_list(place, "Hailey", Page.of(1)) is None
    assert sorted(path.name for path in Path().iterdir()) == ["a.db", "text.db"]


def test_a_received_file_cannot_make_the_command_write(run, shell):
    with tastesim.connect("a.db", create=True) as db:
        db.seed()
    planted = "SELECT name AS user_name, id AS user_id, 'VACUUM INTO ''made.db''' AS statement"
    shell("a.db", f"CREATE VIEW tastesim_statements AS {planted} FROM users;")
    assert "Veronica rated it 4" in run("recommend", "Hailey", "--db", "a.db").stdout
    assert not Path("made.db").exists()


def test_it_declines_a_page_past_the_views_rows():
    with tastesim.connect("a.db", create=True) as db:
        db.import_ratings([("a", "i0", 5), *(("b", f"i{n}", 4) for n in range(150))])
    assert len(plain_list("a.db", "a", Page.of(10, 90))) == 10
    assert plain_list("a.db", "a", Page.of(10, 91)) is None
