"""Solvers for logistic regression.

Searches use the quick fit (`bfgs`, in float32) and fall back on the safe fit (`newton`, in
float64). `proximal` fits the lasso and the garrote. All take their derivatives from `likelihood`.
"""
