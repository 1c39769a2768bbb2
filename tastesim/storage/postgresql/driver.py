"""Steps on a connection of psycopg."""

from typing import Any

import psycopg
from psycopg.sql import Identifier
from sqlalchemy import Connection


def driver(connection: Connection) -> psycopg.Connection[Any]:
    found = connection.connection.dbapi_connection
    assert isinstance(found, psycopg.Connection)
    return found


def identifier(*parts: str) -> str:
    return Identifier(*parts).as_string()
