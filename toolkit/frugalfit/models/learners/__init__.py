"""Learners score subsets of variables, and fit the predictor that a rule holds."""
