"""Simulated populations, for lessons and benchmarks that need to know the truth.

`simulated`, `pneumonia`, `pneumonia83`, `harrell_splines` and `harrell_correlated` each return a
`Population`.

Examples
--------
>>> population = ff.populations.simulated(variables=5, effects="sparse")
>>> population.study(rows=200, seed=1).candidates
('x1', 'x2', 'x3', 'x4', 'x5')
"""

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
