"""An upload's preview is true, and Import does what it showed."""

import re

import pytest
from playwright.sync_api import expect

from browser_tools import settled, upload

REVISED = b"user,item,rating,revised\nHailey,Deadmau5,2,5\nHailey,Norah Jones,2,3\n"


def imported(page):
    page.get_by_role("button", name="Import").dblclick()
    expect(page.get_by_role("heading", name="Imported", exact=True)).to_be_visible()


def rating_of(database, item):
    return database.ratings("Hailey", item)[0].rating


def test_a_correction_after_a_refusal_is_what_gets_imported_and_undone(visit, seeded):
    page, before = visit(seeded), list(seeded.ratings("Hailey"))
    upload(page, REVISED)
    expect(page.get_by_role("alert")).to_contain_text("Update ratings")
    page.get_by_label("Ratings column").select_option(label="revised")
    page.get_by_label("Update ratings").check()
    expect(page.locator("#understood th.used")).to_contain_text(["user", "item", "revised"])
    settled(page)
    imported(page)
    assert (rating_of(seeded, "Deadmau5"), rating_of(seeded, "Norah Jones")) == (5, 3)
    page.get_by_text("Undo the last import").click()
    page.get_by_role("button", name="Undo it").click()
    expect(page.get_by_role("heading", name="The import is undone")).to_be_visible()
    assert seeded.ratings("Hailey") == before


@pytest.mark.parametrize("changed", ["option", "data"])
def test_import_refuses_a_plan_that_was_not_shown(visit, seeded, changed):
    page = visit(seeded, java_script_enabled=False)
    sent = {"file": {"name": "a.csv", "mimeType": "text/csv", "buffer": REVISED}}
    page.goto(page.request.post("/upload", multipart=sent).url + "&update=true")
    if changed == "option":
        page.get_by_label("Ratings column").select_option(label="revised")
    else:
        seeded.unrate("Hailey", "Norah Jones")
    with page.expect_navigation():
        page.get_by_role("button", name="Import").click()
    while page.locator("progress").count():
        page.get_by_role("link", name="Refresh").click()
    expect(page.get_by_role("heading", name="Nothing was imported")).to_be_visible()
    assert rating_of(seeded, "Deadmau5") == 1


def test_the_preview_gives_true_roles_and_the_rows(visit, empty):
    page = visit(empty)
    cases = [
        (
            "#file",
            b"First name,Last name,Dune,Emma\nAnn,Lee,4,5\nBo,Ray,3,1\n",
            "People People Item Item",
        ),
        ("#file", b"Timestamp,Rate [Dune],Rate [Emma]\n2026-01-05 09:00,4,5\n", "Dates Item Item"),
        ("#catalog", b"item,title,tags,price\n1,Dune,space,4\n", "Items Titles Tags Attribute"),
    ]
    for field, content, roles in cases:
        upload(page, content, field)
        shown = [f"{number} · {role}" for number, role in enumerate(roles.split(), 1)]
        expect(page.locator(".preview small")).to_have_text(shown)
        expect(page.locator(".preview tbody tr").first).to_contain_text("4")


def test_a_left_out_column_can_be_ticked_back_even_past_the_sixtieth(visit, empty):
    header = ",".join(["Name", *(f"Film {n}" for n in range(70)), "Total"])
    rows = [",".join([name, *["4", "2"] * 35, "3"]) for name in ("Ann", "Bo")]
    page = visit(empty)
    upload(page, "\n".join([header, *rows]).encode())
    expect(page.locator(".preview small").last).to_have_text("72 · Left out")
    page.get_by_role("group", name="Keep after all").get_by_label("Total").check()
    expect(page.locator(".preview small").last).to_have_text("72 · Item")
    page.get_by_role("group", name="Leave out").get_by_label("Film 69").check()
    expect(page.locator("#understood")).to_contain_text("140 ratings")
    page.get_by_role("group", name="Leave out").get_by_label("Film 69").uncheck()
    expect(page.locator("#understood")).to_contain_text("142 ratings")


def test_what_means_unrated_may_hold_a_space(visit, empty):
    page = visit(empty)
    upload(page, b"user,item,rating\nAnn,Dune,4\nAnn,Emma,No idea\nBo,Dune,Ask Cy\nBo,Emma,3\n")
    page.get_by_label("Means unrated").fill("No idea, Ask Cy")
    page.keyboard.press("Enter")
    expect(page.locator("#understood")).to_contain_text("Read 2 ratings")
    imported(page)


def test_the_same_file_can_be_chosen_again_after_going_back(visit, seeded):
    page = visit(seeded)
    upload(page, REVISED)
    page.go_back()
    expect(page.locator("#file")).to_have_value("")


def test_answers_in_words_are_listed_and_numbered(visit, empty):
    rows = [
        "Timestamp,Name,Did you like it? [Dune],Did you like it? [Emma]",
        '2026-01-05 09:00,Ann,"Yes, loved it","No, hated it"',
        '2026-01-05 09:01,Bo,It was fine,"Yes, loved it"',
        '2026-01-05 09:02,Cy,"Well, pass",It was fine',
    ]
    page, answers = visit(empty), ["No, hated it", "It was fine", "Yes, loved it", "Well, pass"]
    upload(page, "\n".join(rows).encode())
    for answer, number in zip(answers, ("1", "2", "2", "unrated"), strict=True):
        page.get_by_label(answer).select_option(number)
        settled(page)
    expect(page.get_by_role("alert")).to_contain_text("its own number")
    page.get_by_label("Yes, loved it").select_option("3")
    expect(page.locator("#understood")).to_contain_text("Read 5 ratings")
    for typed in ("x", ""):  # an edit that is taken back leaves the preview true
        page.locator("#rare").evaluate("(details) => (details.open = true)")
        page.get_by_label("Prefix").fill(typed)
        expect(page.get_by_role("button", name="Import")).to_be_enabled(enabled=not typed)
    imported(page)
    assert {row.item_name: row.rating for row in empty.ratings("Ann")} == {"Dune": 3, "Emma": 1}


def test_a_refused_file_shows_its_cause_its_rows_and_menus(visit, seeded):
    page = visit(seeded)
    causes = {
        b"user,item,rating,stars\nAnn,Dune,4,4\nAnn,Emma,oops,3\nBo,Dune,2,2\n": "oops|several",
        b"user,item,rating\nAnn,Phoenix,95\n": "95",
        REVISED: "overwrite 2 stored ratings",
    }
    for content, cause in causes.items():
        upload(page, content)
        expect(page.get_by_role("alert")).to_contain_text(re.compile(cause))
        expect(page.locator(".preview tbody tr")).to_have_count(content.count(b"\n") - 1)
        expect(page.locator("select#rating_col")).to_contain_text("rating")


def test_a_catalogue_is_pointed_to_its_upload_corrected_and_undone(visit, seeded):
    page = visit(seeded)
    upload(page, b"movieId,title,genres\n1,Alien (1979),Horror|Sci-Fi\n2,Up (2009),Comedy\n")
    expect(page.get_by_role("alert")).to_contain_text("looks like a catalogue")
    page.get_by_role("link", name="Read it as a catalogue").click()
    expect(page.locator("#understood")).to_contain_text("Would set 2 titles")

    upload(page, b"Nr,Bezeichnung,Fach\nA1,Red mug,kitchen|red\nPhoenix,Live,music\n", "#catalog")
    for label, header in {"Items": "Nr", "Titles": "Bezeichnung", "Tags": "Fach"}.items():
        page.get_by_label(f"{label} column").select_option(label=header)
        expect(page.locator(".preview th", has_text=header)).to_contain_text(label)
        settled(page)
    imported(page)
    assert [(row.title, row.tags) for row in seeded.items(["A1"])] == [
        ("Red mug", ("kitchen", "red"))
    ]
    page.get_by_text("Undo the last import").click()
    for part in ("class.csv", "2 titles", "tags of 2 items", "1 new item"):
        expect(page.locator("#undo-import")).to_contain_text(part)
    page.get_by_role("button", name="Undo it").click()
    expect(page.get_by_role("heading", name="The import is undone")).to_be_visible()
    assert seeded.is_new_name("A1", items=True)
    assert (seeded.items(["Phoenix"])[0].title, seeded.tags()) == (None, [])
