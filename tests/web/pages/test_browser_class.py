"""Lessons, from the link to the projector."""

import re
from itertools import count

from playwright.sync_api import expect

import tastesim
from browser_tools import PHONE, listed, settled, star

ANSWERS = {"Ann": (5, 4, 1, 2), "Bo": (5, 5, 1, 2), "Cy": (1, 2, 5, 4)}
FILMS = ("Alien", "Brazil", "Casablanca", "Dune")
POST = """([path, body]) => fetch(path, {
    method: "POST", body: JSON.stringify(body), headers: {"Content-Type": "application/json"}
}).then((response) => response.status)"""


def test_a_host_and_three_guests(empty, serve, open_page):
    # Any address but loopback makes its own tokens. This one is for documentation, and not used.
    server = serve(empty, address="192.0.2.1")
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
    expect(host.locator("#guest-list")).to_contain_text("Hailey, who has 5 ratings")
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


def join(page, name):
    page.get_by_label("Your name").fill(name)
    page.keyboard.press("Enter")


def ratings_of(database, name):
    return {row.item_name: row.rating for row in database.ratings(name, n=99)}


def test_two_classes_in_a_row_and_the_second_on_a_bad_network(seeded, serve, open_page):
    asked = [*(f"Film {letter}" for letter in "ABCDEFGHIJK"), "Phoenix"]  # which the sample rated
    answers = {item: 1 + place % 5 for place, item in enumerate(asked)}
    seeded.set_questionnaire(asked)
    seeded.pin(method="users")
    url = serve(seeded, "sesame", "welcome").base_url
    host = open_page(url, "/questionnaire#token=sesame")
    earlier = open_page(url, "/#token=welcome", **PHONE)
    join(earlier, "Sam B")
    expect(earlier.locator("#questions")).to_be_visible()
    seeded.rate_many(("Sam B", item, rating) for item, rating in answers.items())
    seeded.rate("Sam B", "Rude words", 5)
    host.get_by_label("Name", exact=True).fill("Twin")
    host.keyboard.press("Enter")
    for item in asked[:6]:
        star(host, "#questions", item, answers[item]).click()
    settled(host)
    host.goto("/projector")
    expect(host.locator("#joined .chip")).to_have_text(["Sam B✓", "Twin6/12"])
    expect(host.locator(".map:visible text")).to_have_text(["Sam B", "Twin"])
    expect(host.locator("#projector")).not_to_contain_text("Rude words")
    expect(host.locator("#favourites li", has_text=re.compile(r"[3-9] people"))).to_have_count(0)
    host.locator("#pairs a").click()
    expect(host.locator(".verdict")).to_have_text("1 of at most 1")
    expect(host.locator("#terms tfoot")).to_contain_text(re.compile(r"6 / 6 =\s+1"))

    host.goto("/class")
    host.get_by_text("Start a new class").click()
    host.get_by_role("button", name="Save this class").click()
    saved_in = host.locator("main code").first.inner_text()
    host.reload()  # which sends the form again
    assert [each.saved_in for each in seeded.earlier_classes()] == [saved_in]
    with tastesim.connect(saved_in) as saved:
        assert ratings_of(saved, "Sam B") == answers | {"Rude words": 5}
    assert (seeded.counts().users, seeded.counts().items) == (0, len(asked))
    assert (len(seeded.lesson().questions), seeded.lesson().method) == (len(asked), "users")
    star(earlier, "#questions", "Film A", 5).tap()
    expect(earlier.locator("#toast")).to_contain_text("Scan the code again")
    earlier.goto("/#token=welcome")
    expect(earlier.get_by_role("alert")).to_contain_text("Scan the code again")

    host.get_by_role("link", name="Show the new code").click()
    phone = earlier  # a school's tablet, on which the earlier Sam's last tap still waits
    phone.goto(host.locator("#guest-link").inner_text())
    host.get_by_role("link", name="Show the results").click()
    join(phone, "Sam B")
    expect(phone.locator(".finish")).to_contain_text("0 of 12 rated")
    phone.wait_for_function("() => !localStorage.length")
    assert ratings_of(seeded, "Sam B") == {}
    network = phone.context.new_cdp_session(phone)
    slow = {"offline": False, "latency": 700, "downloadThroughput": -1, "uploadThroughput": -1}
    network.send("Network.enable")
    network.send("Network.emulateNetworkConditions", slow)
    sent = count()

    def lose_the_third_answer(route):
        if next(sent) == 2:
            route.fetch()
            route.abort()
        else:
            route.continue_()

    phone.route("**/change", lose_the_third_answer)
    for item in asked[:4]:
        star(phone, "#questions", item, answers[item]).tap()
    network.send("Network.emulateNetworkConditions", slow | {"offline": True})
    for item in asked[4:]:
        star(phone, "#questions", item, answers[item]).tap()
    expect(star(phone, "#questions", "Phoenix", 2)).to_have_attribute("aria-pressed", "true")
    phone.get_by_role("link", name="See my list").tap()
    expect(phone.locator("#toast")).to_contain_text(re.compile(r"No connection. \d+ taps"))
    network.send("Network.emulateNetworkConditions", slow)
    expect(phone.locator(".heading")).to_contain_text("12 ratings", timeout=60_000)
    assert ratings_of(seeded, "Sam B") == answers
    expect(host.locator("#joined .chip")).to_have_text(["Sam B✓"])


def test_taps_outlast_a_closed_page(visit, seeded):
    page = visit(seeded, "/person?user=Hailey")
    page.route("**/change", lambda route: route.abort())
    star(page, "#list", "Phoenix", 5).click()
    expect(page.locator("#toast")).to_contain_text("No connection. 1 tap")
    page.goto("about:blank")
    page.unroute_all()
    page.goto("/person?user=Hailey")
    listed(page).to_have_text(["Blues Traveler", "Slightly Stoopid"])
    settled(page)
    assert page.evaluate("localStorage.length") == 0


def test_a_tap_waits_until_a_signed_out_guest_has_their_name_again(seeded, serve, open_page):
    url = serve(seeded, "sesame", "welcome").base_url
    page = open_page(url, "/#token=welcome", **PHONE)
    join(page, "Zoe")
    expect(page.locator("#next")).to_be_visible()
    seeded.end_sessions()
    star(page, "#next", "Phoenix", 4).tap()
    expect(page.locator("#toast")).to_contain_text("Scan the code again")
    page.goto("/#token=welcome")
    join(page, "Zoe")
    expect(page.locator("#ratings .name")).to_have_text(["Phoenix"])


def test_nobody_inherits_ratings_unasked(seeded, serve, open_page):
    seeded.set_questionnaire(["Alien"])
    before = {name: ratings_of(seeded, name) for name in ("Hailey", "Sam", "Dan")}
    url = serve(seeded, "sesame", "welcome").base_url
    host, guest = open_page(url, "/class#token=sesame"), open_page(url, "/#token=welcome")
    join(guest, "Hailey")
    host.get_by_role("button", name="Start without them: Hailey").click()
    expect(guest.get_by_role("heading", name="Hello, Hailey")).to_be_visible()

    host.get_by_text("Release another name").click()
    host.get_by_label("A stored name").fill("Sam")
    host.keyboard.press("Enter")
    expect(host.locator("#releasing")).to_contain_text("Sam has 6 ratings")
    host.get_by_role("button", name="Release without them").click()
    expect(host.locator("#releasing")).to_have_count(0)
    assert seeded.claim(seeded.open_session("guest"), "Sam")

    host.get_by_role("link", name="Answer it here").click()
    host.get_by_label("Name", exact=True).fill("Dan")
    host.keyboard.press("Enter")
    expect(host.locator("main")).to_contain_text(f"Dan has {len(before['Dan'])} ratings")
    host.get_by_role("button", name="Start without them").click()
    expect(host.get_by_role("heading", name="Hello, Dan")).to_be_visible()
    for name, ratings in before.items():
        assert (ratings_of(seeded, name), ratings_of(seeded, f"{name} (earlier)")) == ({}, ratings)


def test_the_projector_is_readable_and_shows_the_present_code(empty, serve, open_page):
    names = [f"Student {n}" for n in range(27)]
    names += ["Alexandra Martinez", "Alexandra Marshall", "Maximiliana Wommelsdorf"]
    empty.set_questionnaire(FILMS)
    empty.rate_many(
        (name, film, 1 + at * n % 5)
        for at, name in enumerate(names)
        for n, film in enumerate(FILMS)
    )
    server = serve(empty, "sesame")
    page = open_page(
        server.base_url, "/projector#token=sesame", viewport={"width": 1024, "height": 768}
    )
    labels = page.locator(".map:visible text")
    expect(labels).to_have_count(30)
    assert len(set(labels.all_text_contents())) == 30
    size = "(text) => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a"
    assert labels.first.evaluate(size) >= 14
    assert max(labels.evaluate_all("(all) => all.map((text) => text.getBBox().width)")) <= 80
    code = page.locator(".qr path").get_attribute("d")
    server.site.config.tokens["guest"] = "made-at-a-restart"
    expect(page.locator(".qr path")).not_to_have_attribute("d", code)
    # Where the host's token is new too, the view returns once the new link is opened in any tab.
    server.site.config.tokens["host"] = "another"
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    page.request.post("/signin", form={"token": "another"})
    expect(page.locator(".qr")).to_be_visible()
