"""Judging a search on cases that it never saw."""
