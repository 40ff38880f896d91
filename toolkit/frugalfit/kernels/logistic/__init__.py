"""Solvers for logistic regression."""
