"""examples/shop, started by its one command and walked in a browser."""

import gzip
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from web.pages.conftest import browser, open_page  # noqa: F401

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "examples.shop", "--port", "0"]
HEADER = "InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID\n"
MARKUP = "<img src=x onerror=alert(1)> & {{7*7}} <b>mug</b>"


@contextmanager
def started(*arguments):
    with subprocess.Popen([*COMMAND, *arguments], cwd=ROOT, stdout=subprocess.PIPE) as process:
        try:
            yield process.stdout.readline().decode().split()[-1]
        finally:
            process.send_signal(signal.SIGINT)


@pytest.fixture(scope="module")
def shop():
    with started() as url:
        yield url


@pytest.fixture
def enter(open_page):  # noqa: F811
    def as_customer(url, number):
        page = open_page(url)
        page.get_by_label("Customer").fill(str(number))
        press(page, page.get_by_role("button", name="Switch"))
        return page

    return as_customer


def press(page, control):
    with page.expect_navigation():
        control.click()


def follow(page, name):
    press(page, page.get_by_role("link", name=name, exact=True).first)


def shelf(page, heading, part="title"):
    return page.get_by_role("region", name=heading).locator(f".{part}").all_text_contents()


def reload_until(page, condition):
    """The shop's tables reach tastesim a moment after they change."""
    ends_at = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < ends_at
        time.sleep(0.1)
        page.reload()


def test_viewing_and_buying_change_the_shelves(shop, enter):
    page = enter(shop, 1)
    before = shelf(page, "For you")
    assert [len(shelf(page, each)) for each in ("For you", "Trending", "New arrivals")] == [6] * 3
    assert not shelf(page, "Buy again")
    assert not [reason for reason in shelf(page, "For you", "reason") if "you " in reason]

    follow(page, "Teapot")
    title = page.locator(".title").first.inner_text()
    pattern = title.split()[0]
    follow(page, title)
    others = shelf(page, "Customers also bought")
    assert title not in others
    assert sum(each.startswith(pattern) for each in others) >= 4
    follow(page, "Example shop")
    reload_until(page, lambda: f"you viewed {title}" in shelf(page, "For you", "reason"))
    assert shelf(page, "For you") != before

    page.go_back()
    press(page, page.get_by_role("button", name="Add to cart"))
    assert f"goes with {title}" in shelf(page, "Goes with your cart", "reason")
    assert title not in shelf(page, "Goes with your cart")
    press(page, page.get_by_role("button", name="Add", exact=True).first)
    expect(page.get_by_role("link", name="Cart (2)")).to_be_visible()
    press(page, page.get_by_role("button", name="Remove").last)
    press(page, page.get_by_role("button", name="Buy"))
    follow(page, "Back to the shop")
    reload_until(page, lambda: shelf(page, "Buy again"))
    assert shelf(page, "Buy again") == [title]
    assert title not in shelf(page, "For you")
    assert f"you bought {title}" in shelf(page, "For you", "reason")
    expect(page.get_by_role("link", name="Cart (0)")).to_be_visible()


def test_a_category_has_every_product_that_passes_its_filter(shop, enter):
    page = enter(shop, 1001)
    bought = shelf(page, "Buy again")[0]
    follow(page, bought.split()[-1].capitalize())

    def products():
        found = []
        while True:
            titles, prices = (page.locator(c).all_text_contents() for c in (".title", ".price"))
            found += [(t, float(p[1:])) for t, p in zip(titles, prices, strict=True)]
            if not page.get_by_role("link", name="Next").count():
                return found
            follow(page, "Next")

    def filtered(most):
        page.get_by_label("Up to").fill(most)
        press(page, page.get_by_role("button", name="Filter"))
        return products()

    everything = products()
    assert len(dict(everything)) == len(everything) == 16
    assert bought in dict(everything)
    most = sorted(price for _, price in everything)[3]
    assert filtered(str(most)) == [each for each in everything if each[1] <= most]
    assert filtered("0") == []
    assert filtered("") == everything


def test_bad_requests_are_refused_and_add_no_product(shop):
    with httpx.Client(base_url=shop, trust_env=False) as client:
        assert client.post("/cart/add", data={"name": "nothing"}).status_code == 404
        assert client.get("/product?name=nothing").status_code == 404
        assert client.get("/product?name=nothing").status_code == 404
        assert client.get("/category?tag=mug&most=nan").status_code == 400
        assert client.post("/checkout").status_code == 303


def test_a_product_sells_out(shop):
    with httpx.Client(base_url=shop, trust_env=False, cookies={"customer": "2"}) as client:
        title = '"title">Harbour small bowl'
        assert title in client.get("/category?tag=bowl&most=10").text
        for count, code in ((21, 409), (20, 303)):
            client.post("/cart/remove", data={"name": "P102"})
            for _ in range(count):
                client.post("/cart/add", data={"name": "P102"})
            assert client.post("/checkout").status_code == code
        assert title not in client.get("/category?tag=bowl&most=10").text
        assert "Sold out" in client.get("/product?name=P102").text


def test_a_file_of_old_orders_keeps_its_trend_and_its_text(enter, tmp_path):
    titles = {"a/1?#": MARKUP, "2": "Plain bag", "3": "Plain box", "4": "Rare vase"}
    lines = [
        f"1,{code},{title},2,2011-03-0{day} 10:00:00,2.5,{day}.0\n"
        for day in range(1, 8)
        for code, title in list(titles.items())[: 3 if day > 1 else 1]
    ]
    lines += ["2,4,Rare vase,1,2011-03-01 10:00:00,9,\n", "C1,3,Plain box,-2,2011-03-08,2.5,7.0\n"]
    lines += [  # none of these may add a product to the shelves, or change a price
        "3,POST,POSTAGE,1,2011-03-07 10:00:00,18,7.0\n",
        "3,A/1?#,Odd line,1,2011-03-07 11:00:00,99,7.0\n",
        "4,5,Long dead bag,1,2010-10-01 10:00:00,1,7.0\n",
    ]
    path = tmp_path / "orders.csv.gz"
    path.write_bytes(gzip.compress((HEADER + "".join(lines)).encode()))
    with started(path) as url:
        page = enter(url, 7)
        assert sorted(shelf(page, "Buy again")) == [MARKUP, "Plain bag"]
        assert "Rare vase" in shelf(page, "New arrivals")
        follow(page, MARKUP)
        expect(page.locator("h1")).to_have_text(MARKUP)
        expect(page.locator("article .price")).to_have_text("£2.50")
        follow(page, "Gift")
        expect(page.locator(".title")).to_have_text([MARKUP])
        follow(page, "Example shop")
        assert sorted(shelf(page, "Trending")) == [MARKUP, "Plain bag", "Plain box"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("user,item\n", "needs the columns CustomerID"), (HEADER + "1,2,Mug,1,soon,2,7\n", "Line 2")],
)
def test_a_file_that_does_not_fit_gets_one_error(tmp_path, text, cause):
    (path := tmp_path / "orders.csv").write_text(text)
    done = subprocess.run([*COMMAND, path], cwd=ROOT, capture_output=True, text=True, timeout=120)
    assert done.returncode == 1
    assert cause in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr
