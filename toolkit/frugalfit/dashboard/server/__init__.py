"""Serving the dashboard to many browsers: launching, sharing work, and throttling redraws."""
