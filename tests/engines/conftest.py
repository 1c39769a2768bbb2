import pytest

import tastesim
from samples import clustered_ratings


@pytest.fixture
def url(postgres):
    return postgres.new_database()


@pytest.fixture
def client(url):
    """Another program's connection to `url`."""
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        yield connection


@pytest.fixture
def served(url):
    """Some ratings on PostgreSQL."""
    with tastesim.connect(url, create=True) as db:
        db.import_ratings(clustered_ratings(20, 20))
        yield db


@pytest.fixture
def alike():
    """Asserts that two sets of lists have the same rows, in the same order."""

    def compare(found, expected):
        found, expected = ([list(row) for row in rows] for rows in (found, expected))
        assert expected
        assert [r.pop(4) for r in found] == pytest.approx([r.pop(4) for r in expected], abs=1e-9)
        assert found == expected

    return compare
