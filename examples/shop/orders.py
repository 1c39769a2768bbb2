"""Past orders, generated or read from a file, and how they get into tastesim."""

import csv
import gzip
import random
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path
from typing import NamedTuple

from tastesim import Database

COLUMNS = ("CustomerID", "StockCode", "Description", "Quantity", "UnitPrice", "InvoiceDate")
PATTERNS = ("Harbour", "Meadow", "Polka", "Orchard", "Midnight", "Copper", "Linen", "Alpine")
ROOMS = (
    {"mug": 6.5, "teapot": 19.0, "bowl": 8.0, "tray": 12.0},
    {"candle": 4.5, "cushion": 15.0, "clock": 24.0, "vase": 11.0},
)

# Orders name no category, so a word of the title stands in for one.
CATEGORIES = {
    *ROOMS[0],
    *ROOMS[1],
    "bag",
    "box",
    "card",
    "doormat",
    "holder",
    "sign",
    "tin",
    "wrap",
}


class Line(NamedTuple):
    """A line of an order. One with no customer only shows that the product was on sale."""

    customer: int | None
    code: str
    title: str
    quantity: float
    price: float
    time: datetime


def generate() -> list[Line]:
    """Ninety days of orders. Each customer favours one pattern, and shops for a room at a time."""
    dice, start = random.Random(1), datetime(2024, 1, 1, tzinfo=UTC)
    stock: dict[tuple[str, str, str], Line] = {}
    prices = ROOMS[0] | ROOMS[1]
    for number, (pattern, size, kind) in enumerate(product(PATTERNS, ("small", "large"), prices)):
        price = prices[kind] * (1.5 if size == "large" else 1) + dice.randrange(4) / 2
        added = start + timedelta(days=85 if dice.random() < 0.08 else 0)
        title = f"{pattern} {size} {kind}"
        stock[pattern, size, kind] = Line(None, f"P{number + 100}", title, 0, price, added)
    lines = list(stock.values())
    for customer in range(1001, 1301):
        favourite = dice.choice(PATTERNS)
        for _ in range(dice.randint(1, 5)):
            time = start + timedelta(days=dice.uniform(0, 90))
            pattern = favourite if dice.random() < 0.8 else dice.choice(PATTERNS)
            for kind in dice.sample(list(dice.choice(ROOMS)), dice.randint(1, 3)):
                line = stock[pattern, dice.choice(("small", "large")), kind]
                if line.time <= time:
                    lines.append(line._replace(customer=customer, quantity=1, time=time))
    return lines


def read(path: Path) -> list[Line]:
    """Read a CSV file that has `COLUMNS`. It may be gzipped."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
        rows, lines = csv.DictReader(file, restval=""), []
        if missing := [name for name in COLUMNS if name not in (rows.fieldnames or ())]:
            raise ValueError(f"It needs the columns {', '.join(missing)}.")
        for row in rows:
            customer, code, title, quantity, price, time = (row[name].strip() for name in COLUMNS)
            try:
                number = int(customer.removesuffix(".0")) if customer else None
                at = datetime.fromisoformat(time).astimezone(UTC)
                line = Line(number, code, title, float(quantity), float(price), at)
            except ValueError as error:
                raise ValueError(f"Line {rows.line_num}: {error}.") from None
            if line.title and line.price > 0:  # the others are corrections of the stock
                lines.append(line)
    if not any(line.customer is not None for line in lines):
        raise ValueError("It has no order with a customer, a description and a price.")
    return lines


def load(db: Database, lines: list[Line]) -> dict[str, list[str]]:
    """Store the catalogue and the orders, and train. Returns each category's products."""
    # Trending counts back from the newest data. Unless the old orders end today, the first clicks
    # in the shop would leave them all behind.
    shift = datetime.now(UTC) - max(line.time for line in lines)
    catalog: dict[str, dict[str, object]] = {}
    for line in sorted(lines, key=lambda line: line.time):
        kind = next((word for word in line.title.lower().split() if word in CATEGORIES), None)
        entry = catalog.setdefault(line.code, {"added": str((line.time + shift).date())})
        entry.update(item=line.code, title=line.title, price=line.price, tags=kind or "gift")
        entry["type"] = kind  # an attribute for `max_per`, which does not cap items that lack it
    purchases = [
        {"user": customer, "item": code, "quantity": quantity, "time": time + shift}
        for customer, code, _, quantity, _, time in lines
        if customer is not None
    ]
    # A negative quantity becomes a refund.
    db.import_ratings(purchases, kind="purchase", catalog=list(catalog.values()), train=True)
    categories = defaultdict(list)
    for code, entry in catalog.items():
        categories[str(entry["tags"])].append(code)
    return dict(sorted(categories.items(), key=lambda each: -len(each[1])))  # largest first
