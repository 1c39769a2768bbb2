"""A question under a deadline is answered as usual, or given up with nothing harmed."""

import sqlite3
from contextlib import closing

import pytest

import tastesim
from samples import clustered_ratings
from tastesim.deadline import TooSlowError, attempt


def test_a_quick_question_is_answered(bands_file):
    with tastesim.connect(bands_file) as db:
        assert attempt(lambda: db.recommend("Hailey"), 60) == db.recommend("Hailey")


def test_a_long_statement_is_stopped_and_can_be_asked_again(empty_file):
    with tastesim.connect(empty_file) as db:
        db.import_ratings(clustered_ratings(900, 60, 25), train=False)
        expected = db.recommend("u1", "u2")
        with pytest.raises(TooSlowError):
            attempt(lambda: db.recommend("u1", "u2"), 0)
        assert db.recommend("u1", "u2") == expected
        assert db.rate("u1", "new", 4).changed


def test_it_is_not_tried_where_a_reader_might_wait(bands_file, served):
    with closing(sqlite3.connect(bands_file)) as raw:
        raw.execute("PRAGMA journal_mode = DELETE")
    with (
        tastesim.connect(bands_file) as journal,
        tastesim.connect(":memory:", create=True) as memory,
    ):
        for db in (journal, memory, served):
            with pytest.raises(TooSlowError):
                attempt(db.top, 60)


def test_a_replaced_file_is_opened_only_with_no_deadline(bands_file, films_file):
    with tastesim.connect(bands_file) as db:
        attempt(db.top, 60)
        films_file.replace(bands_file)
        with pytest.raises(TooSlowError):
            attempt(db.top, 60)
        assert db.top()[0].item_name.startswith("i")
        assert attempt(db.top, 60) == db.top()
