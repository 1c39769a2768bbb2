"""What is kept beside the tables that `recommend_into` makes."""

from sqlalchemy import Column, Table, Text

from tastesim.storage.schema.metadata import metadata

# What has followed a user's name in a stored `because`. With it, `forget` tells a reason that
# names Sam from one that names Sam Smith, whatever its words are.
reason_endings = Table(
    "tastesim_reason_endings", metadata, Column("ending", Text, primary_key=True)
)
