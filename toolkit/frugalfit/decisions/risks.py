"""From log odds to risks and likelihoods, with numpy alone so that a rule loads quickly."""

import numpy as np


def risk_of(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.maximum(log_odds, -700)))


def log_likelihoods(log_odds: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Row by row. This form is several times as fast as `np.logaddexp`."""
    return y * log_odds - np.maximum(log_odds, 0) - np.log1p(np.exp(-np.abs(log_odds)))
