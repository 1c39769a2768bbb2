"""How each engine reads an attribute's value, which may be a number or any text."""

from sqlalchemy import Double, Text

from tastesim.storage.dialects import sql_function

# Bounded, since PostgreSQL fails on a number past a double's range.
_DIGITS = "'^[+-]?([0-9]{{1,30}}([.][0-9]{{0,30}})?|[.][0-9]{{1,30}})([eE][+-]?[0-9]{{1,2}})?$'"

number_or_null = sql_function(
    "number_or_null",
    Double(),
    f"CASE WHEN {{0}} ~ {_DIGITS} THEN CAST({{0}} AS DOUBLE PRECISION) END",
    # Compared with a cast, text becomes a number only if all of it is one.
    sqlite="CASE WHEN CAST({0} AS NUMERIC) = {0} THEN CAST({0} AS REAL) END",
    duckdb=f"CASE WHEN regexp_matches({{0}}, {_DIGITS}) THEN TRY_CAST({{0}} AS DOUBLE) END",
    trino=f"CASE WHEN regexp_like({{0}}, {_DIGITS}) THEN TRY_CAST({{0}} AS DOUBLE) END",
)
# PostgreSQL would order text by the server's language, and the others go by code point.
in_code_order = sql_function("in_code_order", Text(), "{}", postgresql='({} COLLATE "C")')
