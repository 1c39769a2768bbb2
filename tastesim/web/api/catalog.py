"""The JSON routes of the catalogue. Each is one call of the method of the same name."""

from typing import Annotated

from fastapi import Query, Response
from pydantic import AliasChoices, Field, StrictBool, StrictFloat, StrictInt, StrictStr

from tastesim.database.catalog import Attribute, Item, ItemChange, Merge
from tastesim.results import Rows
from tastesim.web.api.dispatch import api_router
from tastesim.web.api.schemas import Closed, Results, answered
from tastesim.web.server.site import TheDatabase, TheSite

router = api_router()


class ItemBody(Closed):
    name: StrictStr | StrictInt = Field(validation_alias=AliasChoices("name", "item"))
    title: StrictStr | None = Field(None, description='"" clears it.')
    tag: list[StrictStr] | StrictStr = Field([], description="Tags to add.")
    untag: list[StrictStr] | StrictStr = Field([], description="Tags to take off.")
    set: dict[str, StrictBool | StrictInt | StrictFloat | StrictStr | None] = Field(
        {}, description="Attributes by name. null clears one."
    )


class ItemNames(Closed):
    name: list[str]


class MergeBody(Closed):
    old: StrictStr | StrictInt
    new: StrictStr | StrictInt
    items: StrictBool = Field(False, description="old and new are items.")


@router.get("/items", response_model=Results[Item])
def items(db: TheDatabase, query: Annotated[ItemNames, Query()]) -> Response:
    """Items' titles, tags and attributes."""
    return answered(db.items(query.name))


@router.get("/attributes", response_model=Results[Attribute])
def attributes(db: TheDatabase) -> Response:
    """The attributes that items have."""
    return answered(db.attributes())


@router.post("/item", response_model=Results[ItemChange])
async def item(site: TheSite, body: ItemBody) -> Response:
    """Add an item, or change its title, tags and attributes."""
    return answered(Rows.of(await site.write(lambda db: db.item(**dict(body)))))


@router.post("/merge", response_model=Results[Merge])
async def merge(site: TheSite, body: MergeBody) -> Response:
    """Move one name's rows to another, and remove the first."""
    return answered(Rows.of(await site.write(lambda db: db.merge(**dict(body)))))
