"""What goes wrong with real fingers, keyboards and networks."""

import re
import sqlite3
import threading
from contextlib import closing

import pytest
from playwright.sync_api import expect

from browser_tools import PHONE, centre, listed, settled, star

BROKEN_WORDS = """(query) => [...document.querySelectorAll(query)].flatMap(({firstChild: text}) =>
    [...text.data.matchAll(/\\w+/g)].filter((word) => {
        const range = new Range();
        range.setStart(text, word.index);
        range.setEnd(text, word.index + word[0].length);
        return range.getClientRects().length > 1;
    }).map(String))"""


def two_camps(database, people=30):
    pairs = [(u, i) for u in range(people) for i in range(20) if (u * i + u) % 3 or i < 2]
    database.import_ratings([(f"Student {u}", f"i{i}", 1 + (u + i) % 2 * 4) for u, i in pairs])


@pytest.mark.parametrize("button", ["4 of 5", "Not interested"])
def test_a_double_tap_is_one_change(visit, seeded, button):
    page = visit(seeded, "/person?user=Hailey", **PHONE)
    target = page.locator("#list").get_by_role("button", name=button).first
    target.scroll_into_view_if_needed()
    spot = centre(target)
    page.clock.install()
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)
    page.touchscreen.tap(*spot)
    listed(page).to_have_count(2)
    page.clock.run_for(250)
    page.touchscreen.tap(*spot)
    page.clock.resume()
    settled(page)
    listed(page).to_have_text(["Blues Traveler", "Slightly Stoopid"])


def test_a_double_click_on_train_is_one_job(visit, serve, seeded, monkeypatch):
    finish, train, calls = threading.Event(), seeded.train, []
    monkeypatch.setattr(seeded, "train", lambda **_: calls.append(finish.wait(60)) or train())
    page = visit(seeded, "/models")
    page.get_by_role("button", name="Train", exact=True).dblclick()
    expect(page.locator("progress")).to_be_visible()
    assert page.request.post("/train").ok  # as without scripts
    finish.set()
    expect(page.locator("#train .badge")).to_have_text("Up to date")
    assert len(calls) == 1


def test_three_quick_chips_make_a_group_of_three_that_says_who_likes_what(visit, seeded):
    page, held, names = visit(seeded, "/group"), [], ["Bill", "Hailey", "Sam"]
    page.route("**/group?*", lambda route: held.append(route))
    for name in names:
        with page.expect_request("**/group?*"):
            page.get_by_role("checkbox", name=name).check()
    page.unroute_all()
    expect(page.locator("#members .badge")).to_have_text("3 people")
    listed(page).to_have_text([row.item_name for row in seeded.recommend(names)])
    for reason in page.locator("#list li").all_inner_texts():
        assert re.search("|".join(names), reason)
        assert len(re.findall(r"\d of (you|\d) rated", reason)) <= 1


def test_undoing_a_new_item_leaves_the_catalogue_as_it_was(visit, seeded):
    seeded.rate("Sam", "Finding Nemo (2003)", 5)
    page = visit(seeded, "/person?user=Hailey")
    page.get_by_label("Find or add").fill("Finding Nemo 2")
    star(page, "#next", "Finding Nemo 2", 4).click()
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#toast")).to_contain_text("Removed")
    assert [row.name for row in seeded.search("nemo", items=True)] == ["Finding Nemo (2003)"]


def test_a_newcomer_s_list_goes_on_to_other_people(visit, seeded):
    # Zoe's closest match has one band left, and dislikes it.
    seeded.rate_many([("Zoe", "Muse", 5), ("Yan", "Muse", 5), ("Yan", "Phoenix", 1)])
    seeded.rate_many([("Xi", "Muse", 4), ("Xi", "Norah Jones", 5)])
    assert [row.score for row in seeded.recommend("Zoe", method="nearest")] == [1]
    page = visit(seeded, "/person?user=Zoe")
    expect(page.locator("#list .name").first).to_have_text("Norah Jones")
    expect(page.locator("#list")).to_contain_text("asks many people")
    page.get_by_role("link", name="Why Norah Jones?").click()
    expect(page.locator("#parts")).to_contain_text("1 person with similar taste")


def test_rating_the_five_bands_offered_gives_no_list_of_dislikes(visit, seeded):
    seeded.rate_many(("Zoe", row.name, 4) for row in seeded.search(items=True, n=5))
    page = visit(seeded, "/person?user=Zoe")
    expect(page.locator("#list .because")).not_to_have_count(0)
    expect(page.locator("#list .because", has_text=re.compile("rated it 1$"))).to_have_count(0)


def test_on_a_phone_s_map_everyone_is_named_and_a_tap_finds_them(visit, empty):
    two_camps(empty)  # with many equal raters
    page = visit(empty, "/map?user=Student+4", **PHONE)
    expect(page.locator(".map:visible text")).to_have_count(30)
    under_each_dot = """(dots) => dots.map((dot) => {
        dot.scrollIntoView({block: "center"});
        const {x, y, width, height} = dot.getBoundingClientRect();
        const hit = document.elementFromPoint(x + width / 2, y + height / 2);
        return hit.closest("a") === dot.parentNode;
    })"""
    assert page.locator(".map:visible circle").evaluate_all(under_each_dot) == [True] * 30
    page.locator(".map:visible a", has_text="Student 10").tap()
    expect(page.locator("h1")).to_have_text("Student 10")


def test_finding_someone_moves_and_recolours_nobody(visit, empty, monkeypatch):
    monkeypatch.setattr("tastesim.overview.taste_map.MAP_USERS", 10)
    two_camps(empty)
    page = visit(empty, "/map")
    dots = "(all) => all.map((a) => [a.id, a.getAttribute('transform'), a.classList[0]].join())"
    before = page.locator(".map:visible a").evaluate_all(dots)
    page.get_by_label("Find someone").fill("Student 0")
    page.keyboard.press("Enter")
    expect(page.locator(".map:visible .chosen")).to_contain_text("Student 0")
    assert page.locator(".map:visible a:not(.chosen)").evaluate_all(dots) == before
    page.get_by_text("Show the SQL").click()
    rows = empty.sql(page.locator("pre").inner_text())
    assert rows.columns[:2] == ["user_name", "item_name"]
    assert {row[0] for row in rows} == set(page.locator(".map:visible title").all_text_contents())


def test_models_shows_the_present_state_and_outlasts_a_failed_poll(visit, empty, monkeypatch):
    two_camps(empty)
    finish, train = threading.Event(), empty.train
    monkeypatch.setattr(empty, "train", lambda **_: finish.wait(60) and train())
    page = visit(empty, "/models")
    page.get_by_role("button", name="Train", exact=True).click()
    expect(page.locator("progress")).to_be_visible()
    page.route("**/models", lambda route: route.abort())
    expect(page.locator("#offline")).to_be_visible()
    page.unroute_all()
    finish.set()
    expect(page.locator("#train .notice")).to_be_visible()
    page.get_by_role("button", name="Evaluate").click()
    expect(page.locator("#results")).to_contain_text("What to do next")
    empty.import_ratings([("New", "i1", 3)])
    page.reload()
    expect(page.locator("#train .badge")).to_have_text("1 change since")
    expect(page.locator("#train .notice, #results:visible")).to_have_count(0)


@pytest.mark.parametrize("user", ["Hailey", "Newcomer"])
def test_the_finder_stays_in_place_on_a_phone(visit, seeded, user):
    page = visit(seeded, f"/person?user={user}", **PHONE)
    finder = page.get_by_label("Find or add")
    finder.fill("phoe")
    expect(page.locator("#next")).to_contain_text("new item")
    target = star(page, "#next", "Phoenix", 5)
    target.scroll_into_view_if_needed()
    top = finder.bounding_box()["y"]
    target.tap()
    expect(target).to_have_attribute("aria-pressed", "true")
    assert finder.bounding_box()["y"] == pytest.approx(top, abs=40)


def test_titles_break_between_words_on_a_phone(visit, empty):
    a, b = "Maximiliana Featherstonehaugh", "Bartholomew Cholmondeley-Warner"
    films = ["Shawshank Redemption, The (1994)", "Independence Day (1996)", "Terminator"]
    empty.rate_many((user, film, 4.5) for user in (a, b) for film in films)
    empty.rate(b, "Casablanca", 5)
    page = visit(empty, **PHONE)
    for path in (f"/compare?a={a}&b={b}&metric=euclidean", f"/why?user={a}&item=Casablanca"):
        page.goto(path)
        expect(page.locator("td .name bdi")).not_to_have_count(0)
        assert page.evaluate(BROKEN_WORDS, "td .name bdi") == []


def test_a_questionnaire_s_terms_are_all_in_sight_on_a_phone(visit, empty):
    empty.rate_many((user, f"Film {n}", 1 + n % 5) for user in "AB" for n in range(12))
    table = visit(empty, "/compare?a=A&b=B&metric=agreement", **PHONE).locator("#terms .scroll")
    assert table.evaluate("(box) => box.scrollHeight - box.clientHeight") == 0


def test_search_follows_an_input_method(visit, seeded):
    seeded.rate("Sam", "기생충", 5)
    page = visit(seeded, "/person?user=Hailey")
    page.get_by_label("Find or add").focus()
    keyboard = page.context.new_cdp_session(page)
    for text in ("기", "기생"):
        keyboard.send(
            "Input.imeSetComposition", {"text": text, "selectionStart": 1, "selectionEnd": 1}
        )
        expect(page.locator("#next .name")).to_have_text(["기생충", text])
    keyboard.send("Input.insertText", {"text": "기생"})
    expect(page.get_by_label("Find or add")).to_have_value("기생")


def test_a_numbered_person_is_found_as_the_page_shows_them(visit, seeded):
    seeded.rate("4", "Phoenix", 5)
    page = visit(seeded, "/search?q=Person+4")
    expect(page.locator("#people .name")).to_have_text(["Person 4"])
    page.goto("/")
    page.get_by_label("Your name").fill("Person 4")
    expect(page.get_by_role("option")).to_have_text(["4"])
    page.keyboard.press("Enter")
    expect(page.locator("#ratings .name")).to_have_text(["Phoenix"])


def test_typing_sam_offers_sam_and_opens_no_page_of_theirs(visit, seeded):
    page = visit(seeded, "/person?user=sam")
    expect(page.locator("h1")).to_have_text("Welcome, sam")
    expect(page.locator(".chip")).to_contain_text("Sam")
    page.goto("/compare?a=sam&b=Jordyn")
    expect(page.locator("main .notice")).to_contain_text("Sam")


def test_a_busy_database_shows_that_saving_goes_on(visit, seeded):
    page = visit(seeded, "/person?user=Hailey")
    with closing(sqlite3.connect("web.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        star(page, "#list", "Phoenix", 5).click()
        expect(page.locator("#toast")).to_contain_text(re.compile("saving", re.IGNORECASE))
    expect(page.locator("#toast")).to_contain_text("Hailey rated Phoenix 5")


@pytest.mark.parametrize(("section", "item"), [("#list", "Phoenix"), ("#ratings", "Deadmau5")])
def test_undo_is_one_tab_away(visit, seeded, section, item):
    page, before = visit(seeded, "/person?user=Hailey"), list(seeded.ratings("Hailey"))
    star(page, section, item, 2).focus()
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Undo")).to_be_visible()
    page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="Undo")).to_be_focused()
    with page.expect_response("**/change"):
        page.keyboard.press("Enter")
    expect(page.locator(section)).to_be_focused()
    assert seeded.ratings("Hailey") == before


def test_the_tag_outlasts_why(visit, seeded):
    seeded.item("Phoenix", tag=["pop"])
    page = visit(seeded, "/person?user=Hailey")
    page.get_by_label("Tag", exact=True).click()
    page.get_by_role("option", name="pop", exact=True).click()
    listed(page).to_have_text(["Phoenix"])
    for go_back in (page.go_back, page.get_by_role("link", name="Back to").click):
        page.get_by_role("link", name="Why Phoenix?").click()
        expect(page.locator("h1")).to_have_text("Why Phoenix?")
        go_back()
        expect(page.get_by_label("Tag", exact=True)).to_have_value("pop")
        listed(page).to_have_text(["Phoenix"])


def test_what_is_typed_before_the_scripts_arrive_counts(visit, seeded):
    page, held = visit(seeded), []
    page.route("**/forms.js", lambda route: held.append(route))
    with page.expect_request("**/forms.js"):
        page.goto("/person?user=Hailey", wait_until="commit")
    page.get_by_label("Find or add").fill("phoen")
    page.unroute_all()  # which lets the script through
    expect(page.locator("#next .picker")).to_have_count(2)


@pytest.fixture
def films(empty):
    """Numeric ids beside titles with years, as MovieLens has them."""
    titles = {"300": "Quiz Show (1994)", "2256": "Parasite (1982)", "2571": "Matrix, The (1999)"}
    titles |= {"1221": "Godfather: Part II, The (1974)", "51662": "300 (2007)"}
    for name, title in titles.items():
        empty.item(name, title=title, tag="old" if "(19" in title else "new")
    empty.rate_many([*(("Bo", name, 4) for name in titles), ("Ann", "2571", 5)])
    return empty


def test_the_new_item_row_is_only_for_a_new_item(visit, films):
    page = visit(films, "/person?user=Ann")
    for typed, found in {"300": "300 (2007)", "parasite": "Parasite", "matrix": "Matrix"}.items():
        page.get_by_label("Find or add").fill(typed)
        expect(page.locator("#next")).to_contain_text("To add another item")
        expect(page.locator("#next .name").first).to_contain_text(found)
        settled(page)
        expect(page.locator("#next .badge")).to_have_count(0)
    page.get_by_label("Find or add").fill("Parasite (2019)")
    star(page, "#next", "Parasite (2019)", 4).click()
    settled(page)
    assert [row.item_name for row in films.ratings("Ann")] == ["2571", "Parasite (2019)"]


def test_a_sequel_is_found_through_the_header_rated_and_removed(visit, films):
    page, title = visit(films, "/person?user=Ann"), "Godfather: Part II, The (1974)"
    page.get_by_label("Search people and items").fill("godfather 2")
    page.keyboard.press("Enter")
    star(page, "#items", title, 3).click()
    settled(page)
    assert films.ratings("Ann", "1221")[0].rating == 3
    page.goto("/item?item=1221")
    page.get_by_label("Rate as").fill("Cy")
    page.keyboard.press("Enter")
    star(page, "#mine", title, 2).click()
    expect(page.locator("#raters .name")).to_have_text(["Bo", "Ann", "Cy"])
    page.get_by_text("Remove this item").click()
    page.get_by_role("button", name="Remove for good").click()
    expect(page.locator("main [role=status]")).to_contain_text("3 ratings")
    assert not films.search("godfather", items=True)


def test_the_filters_are_those_that_the_data_has(visit, films):
    page, top = visit(films), "#top .name"
    page.get_by_text("More filters").click()
    page.get_by_label("Year from").fill("1999")
    page.keyboard.press("Enter")
    expect(page.locator(top)).to_have_text(["Matrix, The (1999)", "300 (2007)"])
    page.get_by_label("Tag", exact=True).click()
    page.get_by_role("option", name="old").click()
    expect(page.locator(top)).to_have_count(1)
    tag = page.get_by_label("Tag", exact=True).bounding_box()
    page.mouse.click(tag["x"] + tag["width"] - 18, tag["y"] + tag["height"] / 2)  # its cross
    expect(page.locator(top)).to_have_count(2)

    films.item("300", set={"year": 1994, "studio": "Hollywood", "colour": True})
    page.goto("/item?item=300")
    expect(page.locator("main")).to_contain_text("year: 1994")
    page.goto("/")
    page.get_by_text("More filters").click()
    offered = page.locator("#filters label")
    expect(offered).to_contain_text(["Colour", "Studio", "Year from", "Year to"])
    assert "Where" not in offered.all_inner_texts()
    page.get_by_label("Studio").click()
    page.get_by_role("option", name="Hollywood").click()
    expect(page.locator(top)).to_have_text(["Quiz Show (1994)"])


def test_compare_keeps_its_metric_for_another_person(visit, seeded):
    page = visit(seeded, "/compare?a=Jordyn&b=Sam")
    page.get_by_label("Metric").select_option("pearson")
    expect(page.locator("#terms h2")).to_have_text("Pearson similarity")
    page.get_by_label("Second person").fill("Dan")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Jordyn and Dan")
    expect(page.locator("#terms h2")).to_have_text("Pearson similarity")


def test_a_low_rating_is_found_and_its_removal_undone(visit, seeded):
    seeded.rate_many(("Hailey", f"Band {n}", 5) for n in range(9))
    stored = "SELECT * FROM named_ratings WHERE user_name = 'Hailey' ORDER BY item_name"
    page, before = visit(seeded, "/person?user=Hailey"), list(seeded.sql(stored))
    page.get_by_role("link", name="Show the lowest first").click()
    page.get_by_role("button", name="Remove: Deadmau5").click()
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#toast")).to_contain_text("Hailey rated Deadmau5 1")
    assert list(seeded.sql(stored)) == before


def test_undoing_a_newcomer_s_first_rating_removes_them(visit, seeded):
    page = visit(seeded, "/person?user=Haliey")
    star(page, "#next", "Phoenix", 4).click()
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("h1")).to_have_text("Welcome, Haliey")
    assert seeded.is_new_name("Haliey")


def test_a_person_downloads_everything_and_is_told_of_their_erasure(visit, seeded):
    seeded.rate("Zoe", "Phoenix", 4, "2024-03-09 18:02")
    seeded.event("Zoe", "Ungu", "play", at="2024-03-10")
    seeded.hide("Zoe", "Deadmau5")
    page = visit(seeded, "/person?user=Zoe")
    with page.expect_download() as download:
        page.locator("#ratings").get_by_role("link", name="Download").click()
    assert download.value.path().read_text().splitlines()[1:] == [
        "Zoe,Deadmau5,,,hidden,,",
        "Zoe,Phoenix,,4.0,rating,,2024-03-09 18:02:00",
        "Zoe,Ungu,,,play,1.0,2024-03-10 00:00:00",
    ]
    page.get_by_text("Erase this person").click()
    page.get_by_role("button", name="Erase for good").click()
    expect(page.locator("main")).to_contain_text("Erased Zoe and their 1 rating and 1 event.")
