"""The dashboard: one state object, and small Panel viewers of it."""
