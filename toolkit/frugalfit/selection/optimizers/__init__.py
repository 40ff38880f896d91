"""Optimizers only propose subsets; the search loop scores them."""
