"""Simulated populations, for lessons and benchmarks that need to know the truth."""

from frugalfit.datasets.pneumonia import pneumonia, pneumonia83
from frugalfit.datasets.population import Draw, Population
from frugalfit.datasets.simulations import harrell_correlated, harrell_splines, simulated

__all__ = [
    "Draw",
    "Population",
    "harrell_correlated",
    "harrell_splines",
    "pneumonia",
    "pneumonia83",
    "simulated",
]
