"""The most liked items. They also fill the other methods' lists, so `ranking.py` scores them."""

from tastesim.recommend.sql.terms import Method

METHOD = Method("popular", "Most popular", position=4)
