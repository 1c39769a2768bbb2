import re
from urllib.parse import urlencode

from playwright.sync_api import expect

from browser_tools import listed, star

HOSTILE = ["<script>alert(1)</script>", '"><img src=x onerror=alert(1)>', "</text></svg>{{7*7}}&"]
GRID = b"Name,Form,Dune,Emma,Ulysses\nAnn,4,5,3,\nBo,5,4,,2\nCy,3,,1,5\n"


def every_page(a, b, item):
    queries = {
        "/person": {"user": a},
        "/why": {"user": a, "item": item},
        "/compare": {"a": a, "b": b},
        "/group": {"user": [a, b]},
        "/map": {"user": a},
        "/item": {"item": item},
        "/search": {"q": a},
        "/": {},
    }
    return [f"{path}?{urlencode(query, doseq=True)}" for path, query in queries.items()]


def test_seed_rate_and_see_the_list_change(visit, empty):
    page = visit(empty)
    page.get_by_role("button", name="Load the band data").click()
    page.get_by_role("link", name="Hailey").click()
    listed(page).to_have_text(["Phoenix", "Blues Traveler", "Slightly Stoopid"])
    page.evaluate("window.sameDocument = true")
    star(page, "#list", "Phoenix", 4.5).click()
    listed(page).to_have_text(["Blues Traveler", "Slightly Stoopid"])
    assert empty.ratings("Hailey", "Phoenix")[0].rating == 4.5
    page.get_by_role("button", name="Undo").click()
    listed(page).to_have_count(3)
    page.get_by_role("button", name="Not interested: Blues Traveler").click()
    listed(page).to_have_text(["Phoenix", "Slightly Stoopid"])
    page.get_by_label("Method").select_option("popular")
    listed(page).to_have_text([r.item_name for r in empty.recommend("Hailey", method="popular")])
    page.locator("#list").get_by_text("Show the SQL").click()
    assert page.locator("#list pre").inner_text().startswith(("WITH", "SELECT"))
    assert page.evaluate("window.sameDocument")


def test_a_newcomer_gets_a_list_by_keyboard(visit, seeded):
    page = visit(seeded)
    page.get_by_label("Your name").fill("Zoe")
    page.keyboard.press("Enter")
    page.get_by_label("Find or add").fill("norah")
    expect(page.locator("#next .picker")).to_have_count(2)
    for key in ("Tab", "Tab", *["ArrowRight"] * 8, "Enter"):
        page.keyboard.press(key)
    listed(page).not_to_have_count(0)
    assert [(row.item_name, row.rating) for row in seeded.ratings("Zoe")] == [("Norah Jones", 5)]
    expect(star(page, "#next", "Norah Jones", 5)).to_be_focused()


def test_upload_a_grid_and_correct_it(visit, empty):
    page = visit(empty)
    page.set_input_files("#file", {"name": "class.csv", "mimeType": "text/csv", "buffer": GRID})
    expect(page.locator("#understood")).to_contain_text("9 ratings by 3 users of 4 items")
    assert empty.stats().ratings == 0
    page.get_by_role("checkbox", name="Form").check()
    expect(page.locator("#understood")).to_contain_text("6 ratings by 3 users of 3 items")
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_role("heading", name="Imported", exact=True)).to_be_visible()
    assert {row.item_name: row.rating for row in empty.ratings("Bo")} == {"Dune": 4, "Ulysses": 2}


def test_compare_and_group_through_the_search_boxes(visit, seeded):
    page = visit(seeded, "/compare")
    page.get_by_label("First person").fill("jord")
    page.get_by_role("option", name="Jordyn").click()
    page.get_by_label("Second person").fill("sam")
    expect(page.get_by_role("option")).to_have_text(["Sam"])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator(".verdict")).to_have_text("6 of at most 20")
    expect(page.locator("#terms tbody b")).to_have_text(["2.5", "2", "0", "0.5", "1"])
    expect(page.locator(".scatter circle")).to_have_count(5)
    page.get_by_label("Metric").select_option("euclidean")
    expect(page.locator("#terms tbody b")).to_have_text(["6.25", "4", "0", "0.25", "1"])
    expect(page.locator("#terms tfoot")).to_contain_text(re.compile(r"√11.5 =\s+3.39"))
    page.goto("/group?user=Hailey")
    page.get_by_label("Add someone").fill("ver")
    page.get_by_role("option", name="Veronica").click()
    listed(page).to_have_text([row.item_name for row in seeded.recommend("Hailey", "Veronica")])


def test_train_and_evaluate_end_in_a_chart(visit, empty):
    pairs = [(u, i) for u in range(30) for i in range(20) if (u * i + u) % 3]
    empty.import_ratings([(f"u{u}", f"i{i}", 1 + (u + i) % 2 * 4) for u, i in pairs])
    page = visit(empty, "/models")
    page.get_by_role("button", name="Train", exact=True).click()
    expect(page.locator("#train .badge")).to_have_text("Up to date")
    page.get_by_role("button", name="Evaluate").click()
    expect(page.locator("#results .meter")).to_have_count(len(empty.evaluate()))


def test_hostile_names_are_text(visit, empty):
    empty.rate_many((u, i, 1 + n) for u in HOSTILE[:2] for n, i in enumerate(HOSTILE))
    empty.rate(HOSTILE[1], "new", 5)
    page = visit(empty)
    for path in every_page(HOSTILE[0], HOSTILE[1], HOSTILE[0]):
        page.goto(path)
        expect(page.locator("main")).to_contain_text(HOSTILE[0])
        expect(page.locator("main :is(script, img)")).to_have_count(0)
        if path.startswith(("/compare", "/map")):
            assert HOSTILE[0] in page.locator("svg title").all_text_contents()
    page.get_by_label("Your name").fill("<")
    expect(page.get_by_role("option")).to_have_count(2)
    page.get_by_role("option", name=HOSTILE[0]).click()
    star(page, "#ratings", HOSTILE[1], 5).click()
    expect(page.locator("#toast")).to_contain_text(f"{HOSTILE[0]} rated {HOSTILE[1]} 5")


def test_nothing_is_wider_than_a_phone(visit, seeded):
    long = "W" * 200
    seeded.rate_many([(long, long, 4), (long, "Phoenix", 5), ("Sam", long, 2)])
    page = visit(seeded, viewport={"width": 340, "height": 700}, color_scheme="dark")
    for path in [
        *every_page(long, "Sam", long),
        "/person?user=Sam",
        "/data",
        "/models",
        "/class",
        "/projector",
    ]:
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth") <= 340, path
    page.goto("/")
    expect(page.get_by_role("navigation").get_by_role("link").last).to_be_in_viewport(ratio=1)


def test_the_printed_link_signs_in(visit, seeded):
    page = visit(seeded, "/#token=sesame", token="sesame")
    expect(page.get_by_role("link", name="Hailey")).to_be_visible()
    expect(page).not_to_have_url(re.compile("sesame"))


def test_the_page_works_without_scripts(visit, seeded):
    page = visit(seeded, "/person?user=Hailey", java_script_enabled=False)
    star(page, "#list", "Phoenix", 5).click()
    listed(page).to_have_text(["Blues Traveler", "Slightly Stoopid"])
