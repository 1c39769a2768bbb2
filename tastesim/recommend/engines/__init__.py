"""Engines that compute on a copy of the tables, and store nothing."""
