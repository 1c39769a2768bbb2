"""Ratings in and out."""

from tastesim.database.base import Base


class Transfer(Base):
    pass
