"""The shop's pages. They write only to the shop's own tables, and ask tastesim for shelves."""

import sqlite3
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from fastapi import Cookie, FastAPI, Form, HTTPException, Query, Request, Response
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import PlainTextResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from fastapi.templating import Jinja2Templates

from tastesim import Database, InputError

from . import shelves
from .tables import Tables, time_text

HERE = Path(__file__).parent
NEWCOMER = 0
# There is no login: a cookie holds the customer's number, which is their name in tastesim.
Customer = Annotated[int, Cookie(ge=0, lt=2**63)]
Product = Annotated[str, Form()]


class Card(NamedTuple):
    """A product, and why it is shown."""

    name: str
    title: str
    category: str
    price: float
    stock: int
    reason: str


def create_app(tables: Tables, db: Database) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])
    app.mount("/static", StaticFiles(directory=HERE / "static"))
    templates = Jinja2Templates(HERE / "templates")  # it escapes every value
    regulars = [int(row.name) for row in db.search(n=5)]
    largest_first = "SELECT category FROM products GROUP BY category ORDER BY count(*) DESC"
    categories = [name for (name,) in tables.run(largest_first)]

    def card(code: str, reason: str = "") -> Card:
        columns = "code, title, category, price, stock, ?"
        for row in tables.run(f"SELECT {columns} FROM products WHERE code = ?", reason, code):
            return Card(*row)
        raise HTTPException(404, "There is no such product.")

    def cards(shelf: shelves.Shelf) -> list[Card]:
        # tastesim hears of the stock with its next complete pass, a few seconds later.
        return [each for each in map(card, shelf, shelf.values()) if each.stock]

    def render(request: Request, template: str, customer: int, **values: Any) -> Response:
        values |= {"customer": customer, "regulars": regulars, "categories": categories}
        values |= {"cart": tables.cart(customer), "cards": cards}
        return templates.TemplateResponse(request, template, values)

    def record(table: str, customer: int, code: str) -> None:
        tables.run("INSERT OR IGNORE INTO customers VALUES (?)", customer)
        tables.run(f"INSERT INTO {table} VALUES (?, ?, ?)", customer, card(code).name, time_text())

    @app.exception_handler(InputError)
    def refuse(request: Request, error: InputError) -> Response:
        return PlainTextResponse(str(error), 400)

    @app.get("/")
    def home(request: Request, customer: Customer = NEWCOMER) -> Response:
        shown = {
            "For you": shelves.for_you(db, str(customer)),
            "Buy again": shelves.buy_again(db, str(customer)),
            "Trending": shelves.trending(db),
            "New arrivals": shelves.new_arrivals(db, str(customer)),
        }
        return render(request, "base.html", customer, shelves=shown)

    @app.get("/results")
    def results() -> Response:
        return PlainTextResponse(db.report("home").note)

    @app.get("/product")
    def product(request: Request, name: str, customer: Customer = NEWCOMER) -> Response:
        record("views", customer, name)
        shown = {"Customers also bought": shelves.also_bought(db, name)}
        return render(request, "product.html", customer, product=card(name), shelves=shown)

    @app.get("/category")
    def category(
        request: Request,
        tag: str,
        most: float | Literal[""] = "",  # an empty field is no limit
        page: Annotated[int, Query(ge=1)] = 1,
        customer: Customer = NEWCOMER,
    ) -> Response:
        codes = [
            code for (code,) in tables.run("SELECT code FROM products WHERE category = ?", tag)
        ]
        found, more = shelves.category(db, str(customer), codes, None if most == "" else most, page)
        values = {"tag": tag, "most": most, "page": page, "more": more}
        return render(request, "category.html", customer, found=cards(found), **values)

    @app.get("/cart")
    def cart(request: Request, customer: Customer = NEWCOMER) -> Response:
        counts = tables.cart(customer)
        lines = [card(code) for code in counts]
        total = sum(line.price * counts[line.name] for line in lines)
        shown = {"Goes with your cart": shelves.goes_with(db, list(counts))}
        return render(request, "cart.html", customer, lines=lines, total=total, shelves=shown)

    @app.post("/cart/add")
    def add(name: Product, customer: Customer = NEWCOMER) -> Response:
        record("cart_lines", customer, name)
        return RedirectResponse("/cart", 303)

    @app.post("/cart/remove")
    def remove(name: Product, customer: Customer = NEWCOMER) -> Response:
        tables.run("DELETE FROM cart_lines WHERE customer_id = ? AND code = ?", customer, name)
        return RedirectResponse("/cart", 303)

    @app.post("/checkout")
    def checkout(customer: Customer = NEWCOMER) -> Response:
        try:
            tables.check_out(customer)
        except sqlite3.IntegrityError:
            return PlainTextResponse("The cart holds more than is in stock. Remove some.", 409)
        return RedirectResponse("/cart?thanks=1", 303)

    @app.post("/customer")
    def switch(number: Annotated[int, Form(ge=0, lt=2**63)]) -> Response:
        response = RedirectResponse("/", 303)
        response.set_cookie("customer", str(number), httponly=True)
        return response

    return app
