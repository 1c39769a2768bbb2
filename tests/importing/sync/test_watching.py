"""`sync --watch` and `serve --sync`, as processes beside an application that keeps changing."""

import random
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import pytest

import tastesim

# The pauses are shortened, so that a test sees many passes.
PROGRAM = """import sys
from tastesim.cli import main
from tastesim.importing.sync import watching
watching.QUICK_PAUSE, watching.LEAST_PAUSE = 0.05, float(sys.argv.pop(1))
main()"""


@pytest.fixture
def start(place):
    """Starts a command, whose standard error goes to the file "log"."""
    with ExitStack() as stack, open("log", "w") as log:

        def started(*arguments, pause=0.2):
            command = [sys.executable, "-c", PROGRAM, str(pause), *arguments, "--db", place]
            process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield started
    assert "Traceback" not in logged_text()


def logged_text():
    return Path("log").read_text()


def until(condition):
    ends_at = time.monotonic() + 60
    while time.monotonic() < ends_at:
        with suppress(tastesim.StorageError):
            if condition():
                return
        time.sleep(0.05)
    pytest.fail(f"It never happened. The log:\n{logged_text()}")


def random_change(dice, step):
    user, item, number = dice.randint(1, 12), dice.randint(10, 20), dice.randint(1, 5)
    at = f"'2024-03-{dice.choice([1, 10 + step // 10]):02} 10:{step % 60:02}:00'"  # some are late
    pair = f"user_id = {user} AND product_id = {item}"
    return dice.choice(
        [
            f"INSERT INTO orders VALUES ({user}, {item}, {dice.choice([-1, 1, 2])}, {at}, 'paid')",
            f"INSERT INTO orders VALUES ({user}, {item}, 1, {at}, 'open')",
            f"INSERT INTO views VALUES ('{dice.choice([user, 'visitor'])}', {item}, {at})",
            f"DELETE FROM reviews WHERE {pair};"
            f"INSERT INTO reviews VALUES ({user}, {item}, {number})",
            f"INSERT INTO users VALUES ({user}) ON CONFLICT DO NOTHING",
            f"INSERT INTO products VALUES ({item}, 'P{step}', 'a|b', 1, 1) ON CONFLICT DO NOTHING",
            f"UPDATE orders SET status = '{dice.choice(['paid', 'open'])}' WHERE user_id = {user}",
            f"UPDATE orders SET quantity = {number}, at = {at} WHERE product_id = {item}",
            f"UPDATE products SET name = 'N{step}', category = 'c{number}', price = {number}, "
            f"stock = {number % 2} WHERE id = {item}",
            f"DELETE FROM {dice.choice(['views', 'reviews', 'orders'])} WHERE product_id = {item}",
            f"DELETE FROM users WHERE id = {user + 1}",
            f"DELETE FROM products WHERE id = {item + 1}",
        ]
    )


@pytest.mark.both_stores
@pytest.mark.parametrize("source", ["sqlite", "postgresql"])
def test_a_random_run_with_kills_ends_equal_to_a_fresh_sync(db, app, start, source, store, stored):
    dice, ever_listed = random.Random(f"{source} {store}"), {"1", "2", "3"}
    for step in range(150):
        if step % 50 == 0:
            passes, watcher = logged_text().count("Read "), start("sync", "--watch", "--no-train")
            until(lambda passes=passes: logged_text().count("Read ") > passes)
        app(change := random_change(dice, step))
        if change.startswith("INSERT INTO users"):
            ever_listed.add(change.split("(")[1].split(")")[0])
        time.sleep(0.015)
        if step in (44, 97):
            watcher.kill()
    with tastesim.connect(":memory:", create=True) as fresh:
        fresh.sync(train=False)
        Path("users.toml").write_text(Path("tastesim.toml").read_text().split("catalog")[0])
        with tastesim.connect(":memory:", create=True) as listed:
            listed.sync("users.toml")
            may_be_erased = ever_listed - {row.name for row in listed.search(n=99)}
        products = [
            item.name for item in fresh.items(r.name for r in fresh.search(items=True, n=99))
        ]
        products = [name for name in products if fresh.item(name).title]

        def state(each):
            erased = may_be_erased - {row.name for row in db.search(n=99)}
            rows = [
                line
                for e in (False, True)
                for line in "".join(each.export_text(events=e)).split("\n")
            ]
            offered = {row.item_name for row in each.top(n=99)}
            kept = sorted(row for row in rows if row.split(",")[0] not in erased)
            return kept, list(each.items(products)), offered <= set(products)

        def is_equal():
            with suppress(tastesim.UnknownNameError):
                return state(db) == state(fresh)

        until(is_equal)
        assert len(state(db)[0]) > 15
    watcher.terminate()
    assert watcher.wait() == 0
    assert not list(db.sync(train=False).changes())
    assert "failed" not in logged_text()
    stored(db)


@pytest.mark.parametrize("source", ["sqlite", "postgresql"])
def test_new_rows_come_between_complete_passes_and_a_second_watcher_waits(db, app, start):
    app("INSERT INTO orders VALUES (2, 10, 1, '2099-01-01 00:00:00', 'paid')")
    first = start("sync", "--watch", pause=600)
    until(lambda: "Read " in logged_text())
    db.forget("1")
    app(
        "DELETE FROM views; INSERT INTO orders VALUES (7, 10, 1, '2024-01-01 00:00:00', 'paid'), "
        "(8, 10, 1, '2024-03-09 00:00:00', 'paid'), (1, 10, 1, '2024-03-09 00:00:00', 'paid')"
    )
    until(lambda: "8" in {row.name for row in db.search(n=99)})
    assert {row.name for row in db.search(n=99)} == {"2", "3", "8", "visitor"}
    assert db.events("visitor")
    second = start("sync", "--watch")
    until(lambda: "Another sync is watching" in logged_text())
    first.send_signal(signal.SIGINT)
    assert first.wait() == 0
    until(lambda: not db.events("visitor"))
    assert db.events("7")
    assert second.poll() is None


@pytest.mark.parametrize(("source", "store"), [("postgresql", "postgresql")])
def test_a_watcher_outlives_a_restart_and_a_failed_pass(db, app, start, postgres):
    watcher = start("sync", "--watch")
    until(lambda: db.stats().synced_at)
    postgres.stop()
    try:
        until(lambda: "A pass failed" in logged_text())
    finally:
        postgres.start()
    app("ALTER TABLE reviews RENAME TO old")
    until(lambda: '"ratings"' in (db.stats().sync_error or ""))
    app("ALTER TABLE old RENAME TO reviews; INSERT INTO reviews VALUES (3, 10, 2)")
    until(lambda: db.ratings("3") and "caught up" in logged_text())
    assert db.stats().sync_error is None
    watcher.terminate()
    assert watcher.wait() == 0


def test_a_wrong_query_ends_a_watcher_that_never_passed(app, edit_file, run):
    edit_file("FROM reviews", "FROM review")
    assert 'query "ratings"' in run("sync", "--watch", code=1).stderr
    assert not Path("tastesim.db").exists()
    assert "cannot be read" in run("serve", "--sync", "none.toml", code=1).stderr
    assert "write" in run("serve", "--sync", "tastesim.toml", "--read-only", code=2).stderr


def test_the_server_follows_too_and_tells_only_the_host_why_not(app, start, monkeypatch):
    tokens = {"TASTESIM_TOKEN": "host-" * 5, "TASTESIM_GUEST_TOKEN": "guest" * 5}
    for name, token in tokens.items():
        monkeypatch.setenv(name, token)
    app("ALTER TABLE reviews RENAME TO old")
    server = start("serve", "--port", "0", "--sync", "tastesim.toml")
    url = server.stdout.readline().split()[3].rstrip(".")

    def get(route, token=tokens["TASTESIM_TOKEN"]):
        headers = {"Authorization": f"Bearer {token}"}
        return httpx.get(f"{url}api/{route}", headers=headers, trust_env=False)

    until(lambda: get("health").json()["sync_error"])
    assert "no such table" in get("stats").text
    for route in ("health", "stats"):
        answer = get(route, tokens["TASTESIM_GUEST_TOKEN"])
        assert ("synced_at" in answer.text, "no such table" in answer.text) == (True, False)
    app("ALTER TABLE old RENAME TO reviews")
    until(lambda: get("health").json()["synced_at"])
    assert get("health").json()["sync_error"] is None
    server.terminate()
    assert server.wait() == 0
