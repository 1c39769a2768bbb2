"""A lesson, from the link to the projector."""

import re

import pytest
from playwright.sync_api import expect

from browser_tools import PHONE, settled, star

ANSWERS = {"Ann": (5, 4, 1, 2), "Bo": (5, 5, 1, 2), "Cy": (1, 2, 5, 4)}
FILMS = ("Alien", "Brazil", "Casablanca", "Dune")
POST = """([path, body]) => fetch(path, {
    method: "POST", body: JSON.stringify(body), headers: {"Content-Type": "application/json"}
}).then((response) => response.status)"""


@pytest.mark.parametrize("tokens", [("sesame", "welcome"), ()], ids=["given", "made"])
def test_a_host_and_three_guests(empty, serve, open_page, tokens):
    # Any address but loopback makes its own tokens. This one is for documentation, and not used.
    server = serve(empty, *tokens, address="127.0.0.1" if tokens else "192.0.2.1")
    url = f"{server.base_url}/"
    host = open_page(server.base_url, server.site.config.links(url)["host"])
    host.get_by_role("link", name="Set up a class").click()
    host.get_by_label("Type items").fill("\n".join((*FILMS, "Tpyo")))
    host.get_by_role("button", name="Add these").click()
    host.get_by_role("button", name="Remove: Tpyo").click()
    expect(host.locator("#asked .name")).to_have_text(FILMS)
    host.get_by_label("Metric").select_option("euclidean")
    expect(host.locator("#toast")).to_have_text("Pinned for everyone.")
    host.get_by_role("link", name="Join screen").click()
    expect(host.get_by_role("img", name="QR code")).to_be_visible()
    link = host.locator("#guest-link").inner_text()
    host.get_by_role("link", name="Show the results").click()

    guests = {name: open_page(server.base_url, link, **PHONE) for name in ANSWERS}
    for name, page in guests.items():
        if name == "Bo":
            page.get_by_label("Your name").fill("ann")
            page.keyboard.press("Enter")
            expect(page.get_by_role("heading", name="Ann is taken")).to_be_visible()
        page.get_by_label("Your name").fill(name)
        page.keyboard.press("Enter")
        for film, rating in zip(FILMS, ANSWERS[name], strict=True):
            star(page, "#questions", film, rating).tap()
        expect(page.locator(".finish")).to_contain_text("4 of 4 rated")

    expect(host.locator("#joined .chip")).to_have_text(["Ann✓", "Bo✓", "Cy✓"])
    expect(host.locator("#pairs li").first).to_have_text(re.compile(r"Ann and Bo\s+4 shared1\s*$"))
    expect(host.locator("#pairs .badge")).to_have_text("euclidean, pinned")
    expect(host.locator(".map:visible text")).to_have_text(list(ANSWERS))
    expect(host.locator("#favourites .name")).to_have_count(4)
    assert empty.counts().items == len(FILMS)

    bo = guests["Bo"]
    bo.goto("/person?user=Ann")
    expect(bo.locator("main button:not(.unseen)")).to_have_count(0)
    assert bo.evaluate(POST, ["/api/forget", {"user": "Ann"}]) == 403
    assert bo.evaluate(POST, ["/api/rate", {"user": "Ann", "item": "Dune", "rating": 5}]) == 403
    assert [empty.ratings("Ann", film)[0].rating for film in FILMS] == list(ANSWERS["Ann"])


def test_the_host_hands_a_guest_an_imported_name(seeded, serve, open_page):
    url = serve(seeded, "sesame", "welcome").base_url
    host = open_page(url, "/class#token=sesame")
    guest = open_page(url, "/#token=welcome", **PHONE)
    guest.get_by_label("Your name").fill("Hailey")
    guest.keyboard.press("Enter")
    expect(host.locator("#guests .code")).to_have_text(guest.locator(".code").inner_text())
    host.get_by_role("button", name="Hand over: Hailey").click()
    star(guest, "#list", "Phoenix", 5).tap()
    settled(guest)
    assert seeded.ratings("Hailey", "Phoenix")[0].rating == 5


def test_a_pin_holds_past_a_hundred_ratings(visit, seeded):
    page = visit(seeded, "/class")
    page.get_by_label("Method").select_option("nearest")
    expect(page.locator("#toast")).to_have_text("Pinned for everyone.")
    seeded.rate_many((f"u{n}", "Ungu", 3) for n in range(30))
    assert seeded.recommend("Hailey")[0].method == "users"
    page.goto("/person?user=Hailey")
    expect(page.locator("#list h2 .badge")).to_have_text("Nearest person")
    expect(page.locator("#closest .badge")).to_have_text("manhattan")
