"""Saving, loading and reporting."""
