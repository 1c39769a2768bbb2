"""Past orders, generated or read from a file, and how they fill the shop's tables."""

import csv
import gzip
import random
import re
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from itertools import chain, product
from pathlib import Path
from statistics import mode
from typing import NamedTuple

from .tables import Tables, time_text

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

# The descriptions of lines that are no goods. A "carriage clock" and a "charger" are goods.
CHARGES = re.compile(
    r"(?i)\b(postage|fee|charges?|commission|bad debt|voucher|resolution image)\b"
    r"|carriage$|^(discount|manual|samples)$"
)
USUAL_OF = 30  # latest lines, which give a product its title and its price
STOCK, DEAD_AFTER = 20, timedelta(days=60)  # a product that has not sold for so long has no stock


class Line(NamedTuple):
    """An order's line. A guest's has no customer, and one of no pieces shows what was on sale."""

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
    end = start + timedelta(days=90)
    lines = [line._replace(time=time) for line in stock.values() for time in (line.time, end)]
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
                line = Line(number, code.upper(), title, float(quantity), float(price), at)
            except ValueError as error:
                raise ValueError(f"Line {rows.line_num}: {error}.") from None
            # A line with no description or no price is a correction of the stock.
            if line.title and line.price >= 0.01 and not CHARGES.search(line.title):
                lines.append(line)
    if not any(line.customer is not None for line in lines):
        raise ValueError("It has no order with a customer, a description and a price.")
    return lines


def fill(tables: Tables, lines: list[Line]) -> None:
    """Store the orders, and the customers and products that they mention."""
    # The old orders end today, so that the newest products are new arrivals.
    today = datetime.now(UTC)
    shift = today - max(line.time for line in lines)
    sales = defaultdict[str, list[Line]](list)
    for line in sorted(lines, key=lambda line: line.time):
        sales[line.code].append(line._replace(time=line.time + shift))
    orders = (
        (line.customer, line.code, line.quantity, line.price, time_text(line.time))
        for line in chain.from_iterable(sales.values())
        if line.quantity
    )
    with tables.transaction() as connection:
        products = (product_of(each, today) for each in sales.values())
        connection.executemany("INSERT INTO products VALUES (?, ?, ?, ?, ?, ?)", products)
        connection.executemany("INSERT INTO order_lines VALUES (?, ?, ?, ?, ?)", orders)
        connection.execute(
            "INSERT INTO customers SELECT DISTINCT customer_id FROM order_lines "
            "WHERE customer_id IS NOT NULL"
        )


def product_of(lines: list[Line], today: datetime) -> tuple[str, str, str, float, str, int]:
    """A row of `products`, from the product's lines in order of time."""
    sold = [line for line in lines if line.quantity >= 0]
    # Single lines may have a bulk price, a guest's price or a slip, so the usual one counts.
    usual = ([line for line in sold if line.customer is not None] or sold or lines)[-USUAL_OF:]
    title, price = mode(line.title for line in usual), mode(line.price for line in usual)
    category = next((word for word in title.lower().split() if word in CATEGORIES), "gift")
    is_alive = any(today - line.time <= DEAD_AFTER for line in sold)
    return lines[0].code, title, category, price, str(lines[0].time.date()), STOCK * is_alive
