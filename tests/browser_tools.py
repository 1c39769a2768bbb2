"""Finding things on the page, for the browser tests."""

from playwright.sync_api import expect

PHONE = {"viewport": {"width": 375, "height": 700}, "has_touch": True, "is_mobile": True}


def listed(page):
    return expect(page.locator("#list .name"))


def star(page, section, item, rating):
    picker = page.locator(section).get_by_role("group", name=f"Rate {item}", exact=True)
    return picker.get_by_role("button", name=f"{rating} of 5", exact=True)


def upload(page, content, field="#file"):
    page.goto("/data")
    page.set_input_files(field, {"name": "class.csv", "mimeType": "text/csv", "buffer": content})
    expect(page.get_by_role("heading", name="Is this read correctly?")).to_be_visible()


def settled(page):
    """Waits until no update is on its way."""
    expect(page.locator("main[aria-busy], .shield, .saving")).to_have_count(0)


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
