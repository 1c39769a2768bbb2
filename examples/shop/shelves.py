"""What the shop asks tastesim: one function for each shelf."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from tastesim import Database
from tastesim.results import Recommendation

SHELF = 6
PAGE = 12
NEW_DAYS = 14


@dataclass(frozen=True)
class Card:
    """A product, and why it is shown."""

    name: str
    title: str
    category: str
    price: float
    reason: str


def cards(db: Database, reasons: dict[str, str]) -> list[Card]:
    """Look up a whole shelf's products in one call. Your shop would read its own table."""
    return [
        Card(
            item.name,
            item.title or item.name,
            item.tags[0],
            float(item.attributes["price"]),
            reason,
        )
        for item, reason in zip(db.items(reasons), reasons.values(), strict=True)
    ]


def explained(db: Database, rows: Sequence[Recommendation]) -> list[Card]:
    return cards(db, {row.item_name: row.because for row in rows})


def for_you(db: Database, customer: str) -> list[Card]:
    # A customer is unknown until their first event. With `ignore_unknown` they get a list too.
    rows = db.recommend(customer, n=SHELF, max_per={"type": 2}, ignore_unknown=True)
    return explained(db, rows)


def buy_again(db: Database, customer: str) -> list[Card]:
    return explained(db, db.recommend(customer, again=True, n=SHELF, ignore_unknown=True))


def new_arrivals(db: Database, customer: str) -> list[Card]:
    since = date.today() - timedelta(days=NEW_DAYS)
    rows = db.recommend(customer, where=f"added>={since}", n=SHELF, ignore_unknown=True)
    return explained(db, rows)


def trending(db: Database) -> list[Card]:
    rows = db.trending(days=7, n=SHELF, max_per={"type": 2})
    return cards(db, {row.item_name: f"number {row.rank} this week" for row in rows})


def also_bought(db: Database, product: str) -> list[Card]:
    # Without the cap, a red clock's neighbours would be the same clock in five other colours.
    rows = db.similar(product, n=SHELF, max_per={"type": 2})
    return cards(
        db,
        {
            row.item_name: f"chosen by {row.shared} of the same customers"
            if row.shared
            else "alike in the catalogue"
            for row in rows
        },
    )


def goes_with(db: Database, cart: Sequence[str]) -> list[Card]:
    """`cart` is oldest first. What is in it is not listed."""
    return explained(db, db.recommend(recent=cart, n=SHELF)) if cart else []


def category(
    db: Database, customer: str, products: Sequence[str], most: float | None, page: int
) -> tuple[list[Card], bool]:
    """One page of a category in the customer's order, and whether another follows."""
    rows = db.recommend(
        customer,
        only=products,  # unlike `tag`, this keeps what the customer has already bought
        where=None if most is None else f"price<={most}",
        n=PAGE + 1,
        offset=(page - 1) * PAGE,
        ignore_unknown=True,
    )
    return explained(db, rows[:PAGE]), len(rows) > PAGE
