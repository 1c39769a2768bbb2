"""The shop's pages. Each thing that a customer does is stored as an event."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import Cookie, FastAPI, Form, Query, Request, Response
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import PlainTextResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from fastapi.templating import Jinja2Templates

from tastesim import Database, InputError, UnknownNameError

from . import shelves

HERE = Path(__file__).parent
NEWCOMER = 0
# There is no login: a cookie holds the customer's number, which is their name in tastesim.
Customer = Annotated[int, Cookie()]
Product = Annotated[str, Form()]


def create_app(db: Database, categories: dict[str, list[str]]) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])
    app.mount("/static", StaticFiles(directory=HERE / "static"))
    templates = Jinja2Templates(HERE / "templates")  # it escapes every value
    regulars = [int(row.name) for row in db.search(n=5)]
    carts: defaultdict[int, Counter[str]] = defaultdict(Counter)

    def render(request: Request, template: str, customer: int, **values: Any) -> Response:
        values |= {"customer": customer, "regulars": regulars, "categories": categories}
        return templates.TemplateResponse(request, template, values | {"cart": carts[customer]})

    @app.exception_handler(InputError)
    def refuse(request: Request, error: InputError) -> Response:
        return PlainTextResponse(str(error), 404 if isinstance(error, UnknownNameError) else 400)

    @app.get("/")
    def home(request: Request, customer: Customer = NEWCOMER) -> Response:
        shown = {
            "For you": shelves.for_you(db, str(customer)),
            "Buy again": shelves.buy_again(db, str(customer)),
            "Trending": shelves.trending(db),
            "New arrivals": shelves.new_arrivals(db, str(customer)),
        }
        return render(request, "base.html", customer, shelves=shown)

    @app.get("/product")
    def product(request: Request, name: str, customer: Customer = NEWCOMER) -> Response:
        # Look it up first: `event` would add an unknown name as a new item.
        [card] = shelves.cards(db, {name: ""})
        db.event(str(customer), card.name, "view")
        shown = {"Customers also bought": shelves.also_bought(db, card.name)}
        return render(request, "product.html", customer, product=card, shelves=shown)

    @app.get("/category")
    def category(
        request: Request,
        tag: str,
        most: float | Literal[""] = "",  # an empty field is no limit
        page: Annotated[int, Query(ge=1)] = 1,
        customer: Customer = NEWCOMER,
    ) -> Response:
        limit = None if most == "" else most
        found, more = shelves.category(db, str(customer), categories.get(tag, []), limit, page)
        values = {"tag": tag, "most": most, "page": page, "more": more}
        return render(request, "category.html", customer, found=found, **values)

    @app.get("/cart")
    def cart(request: Request, customer: Customer = NEWCOMER) -> Response:
        counts = carts[customer]
        lines = shelves.cards(db, dict.fromkeys(counts, ""))
        total = sum(line.price * counts[line.name] for line in lines)
        shown = {"Goes with your cart": shelves.goes_with(db, list(counts))}
        return render(request, "cart.html", customer, lines=lines, total=total, shelves=shown)

    @app.post("/cart/add")
    def add(name: Product, customer: Customer = NEWCOMER) -> Response:
        [item] = db.items(name)
        db.event(str(customer), item.name, "cart")
        carts[customer][item.name] += 1
        return RedirectResponse("/cart", 303)

    @app.post("/cart/remove")
    def remove(name: Product, customer: Customer = NEWCOMER) -> Response:
        if count := carts[customer].pop(name, 0):
            db.event(str(customer), name, "remove_from_cart", count)
        return RedirectResponse("/cart", 303)

    @app.post("/checkout")
    def checkout(customer: Customer = NEWCOMER) -> Response:
        order = carts[customer]
        db.event_many([(str(customer), name, "purchase", count) for name, count in order.items()])
        order.clear()
        return RedirectResponse("/", 303)

    @app.post("/customer")
    def switch(number: Annotated[int, Form()]) -> Response:
        response = RedirectResponse("/", 303)
        response.set_cookie("customer", str(number), httponly=True)
        return response

    return app
