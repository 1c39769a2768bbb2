"""The stored settings, as `config` shows and sets them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, func, select

from tastesim.errors import ConflictError, InputError, NotTrainedError, OptionError
from tastesim.messages import command, hint, option
from tastesim.options import finite_rating, method_name
from tastesim.results import Setting
from tastesim.storage.scale import choose_again, outside, read_scale
from tastesim.storage.schema.tables import models, ratings, settings
from tastesim.text import quoted

DEFAULT = "auto"


@dataclass(frozen=True)
class Key:
    columns: tuple[str, ...]
    read: Callable[..., tuple[Any, ...]]
    example: tuple[object, ...]
    meaning: str


def _scale(low: str, high: str) -> tuple[float, float]:
    ends = finite_rating(low), finite_rating(high)
    if ends[0] >= ends[1]:
        raise ValueError
    return ends


def _between(
    kind: Callable[[str], float], low: float, high: float
) -> Callable[[str], tuple[float]]:
    def read(text: str) -> tuple[float]:
        if not low <= kind(text) <= high:
            raise ValueError
        return (kind(text),)

    return read


def _manual(word: str) -> tuple[str]:
    if word != "manual":
        raise ValueError
    return (word,)


KEYS = {
    "scale": Key(
        ("scale_low", "scale_high"),
        _scale,
        (1, 5),
        "The lowest and the highest rating. auto: chosen from the ratings, and kept from the 50th",
    ),
    "method": Key(
        ("method",),
        lambda name: (method_name(name),),
        ("users",),
        "The default method. auto: nearest below 100 ratings, else items if trained, else users",
    ),
    "neighbors": Key(
        ("neighbors",),
        _between(int, 1, 1_000_000),
        (50,),
        "How many neighbors the users method takes, up to 1000000. auto: 100, or 200 if sparse",
    ),
    "regularization": Key(
        ("regularization",),
        _between(float, 0.001, 1000),
        (2,),
        "How strongly the next train shrinks its weights, from 0.001 to 1000. auto: 1",
    ),
    "recency": Key(
        ("recency",),
        lambda word: (bool(("off", "on").index(word)),),
        ("off",),
        "Whether the next train learns from times: on or off. auto: on",
    ),
    "training": Key(
        ("training",),
        _manual,
        ("manual",),
        "manual: train only when asked. auto: import, sync and serve train when the model is due",
    ),
}


def key_named(name: str) -> str:
    key = name.strip().lower() if isinstance(name, str) else None
    if key is None or key not in KEYS:
        raise OptionError(f"There is no setting {quoted(str(name))}.", f"Use {', '.join(KEYS)}.")
    return key


def parse(key: str, values: Sequence[object]) -> dict[str, Any]:
    """The columns that store a value. `auto` or None clears them."""
    setting = KEYS[key]
    texts = " ".join(DEFAULT if value is None else str(value) for value in values).lower().split()
    if texts == [DEFAULT]:
        return dict.fromkeys(setting.columns)
    try:
        if len(texts) == len(setting.columns):
            return dict(zip(setting.columns, setting.read(*texts), strict=True))
    except ValueError:
        pass
    raise InputError(
        f"{quoted(' '.join(texts))} is no value for {key}. {setting.meaning}.",
        hint("try " + command("config", key, *setting.example)),
    )


def store(connection: Connection, columns: dict[str, Any]) -> None:
    if columns.get("scale_low") is not None:
        _require_fit(connection, columns["scale_low"], columns["scale_high"])
    elif "scale_low" in columns and not read_scale(connection).configured:
        choose_again(connection)
    trained = select(models.c.name).where(models.c.name == "items")
    if columns.get("method") == "items" and not connection.scalar(trained):
        raise NotTrainedError(
            "The items method needs a model.", hint("run " + command("train") + " first")
        )
    connection.execute(settings.update().values(columns))


def read(connection: Connection) -> list[Setting]:
    row = connection.execute(select(settings)).one()._mapping

    def shown(value: object) -> str:
        if isinstance(value, bool):
            return "on" if value else "off"
        return f"{value:.15g}" if isinstance(value, float) else str(value)

    return [
        Setting(
            name,
            DEFAULT
            if row[key.columns[0]] is None
            else " ".join(shown(row[c]) for c in key.columns),
            key.meaning,
        )
        for name, key in KEYS.items()
    ]


def _require_fit(connection: Connection, low: float, high: float) -> None:
    if read_scale(connection).likes:
        raise ConflictError(
            "This database holds likes, which have no scale.",
            hint("keep ratings in another " + option("db")),
        )
    ends = select(func.min(ratings.c.rating), func.max(ratings.c.rating))
    lowest, highest = connection.execute(ends).one()
    if lowest is not None and (lowest < low or highest > high):
        raise ConflictError(
            f"The stored ratings run from {lowest:g} to {highest:g}, past that scale.",
            "Give a wider one, or correct those first.",
            hint("list them with " + outside(low, high)),
        )
