"""The Pathway page."""
