"""What the shop asks tastesim: one function for each shelf."""

from collections.abc import Sequence
from datetime import date, timedelta

from tastesim import Database
from tastesim.results import Recommendation

SHELF = 6
PAGE = 12
NEW_DAYS = 14

Shelf = dict[str, str]
"""The codes of some products, best first, each with the reason for showing it."""


def explained(rows: Sequence[Recommendation]) -> Shelf:
    return {row.item_name: row.because for row in rows}


def for_you(db: Database, customer: str) -> Shelf:
    # A new customer is unknown until the next sync. With `ignore_unknown` they get a list too.
    # `shelf` records what was shown, and gives the experiment's control the trending list.
    rows = db.recommend(customer, shelf="home", n=SHELF, variety=True, ignore_unknown=True)
    return explained(rows)


def buy_again(db: Database, customer: str) -> Shelf:
    return explained(db.recommend(customer, again=True, n=SHELF, ignore_unknown=True))


def new_arrivals(db: Database, customer: str) -> Shelf:
    since = date.today() - timedelta(days=NEW_DAYS)
    return explained(db.recommend(customer, where=f"added>={since}", n=SHELF, ignore_unknown=True))


def trending(db: Database) -> Shelf:
    rows = db.trending(days=7, n=SHELF, variety=True)
    return {row.item_name: f"number {row.rank} this week" for row in rows}


def also_bought(db: Database, product: str) -> Shelf:
    # Without `variety`, a red clock's neighbours would be the same clock in five other colours.
    rows = db.similar(product, n=SHELF, variety=True, ignore_unknown=True)
    return {
        row.item_name: f"chosen by {row.shared} of the same customers"
        if row.shared
        else "alike in the catalogue"
        for row in rows
    }


def goes_with(db: Database, cart: Sequence[str]) -> Shelf:
    """`cart` is oldest first. What is in it is not listed."""
    return explained(db.recommend(recent=cart, n=SHELF, ignore_unknown=True)) if cart else {}


def category(
    db: Database, customer: str, products: Sequence[str], most: float | None, page: int
) -> tuple[Shelf, bool]:
    """One page of a category in the customer's order, and whether another follows."""
    rows = db.recommend(
        customer,
        only=products,  # unlike `tag`, this keeps what the customer has already bought
        where=None if most is None else f"price<={most}",
        n=PAGE + 1,
        offset=(page - 1) * PAGE,
        ignore_unknown=True,
    )
    return explained(rows[:PAGE]), len(rows) > PAGE
