"""Searching the subsets of a study for the highest utility."""
