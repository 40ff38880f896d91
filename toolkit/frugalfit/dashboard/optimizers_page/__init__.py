"""The Optimizers page."""
