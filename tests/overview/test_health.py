import pytest


@pytest.mark.both_stores
@pytest.mark.parametrize("spare", ["users", "items"])
def test_the_findings_are_the_same_whichever_side_is_larger(db, spare):
    db.rate_many(
        [
            *[("Even", item, 3.7) for item in "abc"],
            *[("Nearly", item, rating) for item, rating in zip("abc", (4, 4, 4.001), strict=True)],
            ("Alone", "x", 2),
            ("Zoë", "a", 1),
        ]
    )
    db.event_many([("Browser", "y", "view"), ("Buyer", "a", "purchase"), ("zoe", "b", "view")])
    extra = [f"{spare} {letter}" for letter in "abcdefghijklmnop"]
    db.sql(f"INSERT INTO {spare} (name) VALUES " + ", ".join(f"('{n}')" for n in extra), write=True)
    db.sql("INSERT INTO named_ratings VALUES ('Buyer', 'A', 2, NULL)", write=True)
    found = db.stats()
    assert found.isolated_users == 2 + (len(extra) if spare == "users" else 0)
    assert (found.constant_raters, found.near_duplicate_names, found.outliers) == (1, 2, 0)
    assert '"Alone", "Browser"' in " ".join(found.advice)
    assert '"Zoë" and "zoe"; "a" and "A"' in " ".join(found.advice)
    quick = db.stats(health=False)
    assert (quick.ratings, quick.events, quick.isolated_users) == (9, 3, None)
    assert quick.mean_rating == pytest.approx((3 * 3.7 + 12.001 + 5) / 9)
