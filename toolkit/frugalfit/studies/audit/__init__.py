"""Checks of a study's data, and what was done about each finding."""
