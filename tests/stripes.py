"""A synthetic study in which trees decide far better than points."""

import numpy as np
import pandas as pd
from scipy.special import expit

from clinic import clinic


def stripes(rows=1500):
    """The risk rises and falls along `a` more often than a curve of points can bend."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((rows, 2)), columns=["a", "b"])
    log_odds = np.where((np.floor(24 * table["a"]) % 2 == 0) & (table["b"] < 0.8), 3, -3)
    table["died"] = np.where(rng.random(rows) < expit(log_odds), "yes", "no")
    return clinic(table, costs={"a": 0.02, "b": 0.01}, criterion="reference")
