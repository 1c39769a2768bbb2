"""The most liked items: the fill of other methods' lists, alone."""

from tastesim.recommend.sql.terms import Method

METHOD = Method("popular", "Most popular", position=4)
