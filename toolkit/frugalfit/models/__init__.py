"""Fitted models: learners, the reference model, and the methods of Harrell (2001)."""
