"""How hard to shrink each term, learnt from all the terms of its family.

A term's coefficients are normal around zero, with a size of its own. Within a family the sizes are
log-normal. A narrow log-normal acts as a ridge, and a wide one lets a few terms be large while the
rest vanish; the data weigh a grid of both kinds, so nothing is tuned and nothing is random.
"""

import numpy as np
from scipy.special import softmax

SIZES = np.exp(np.arange(-7, 2.1, 0.5))
"""The standard deviations that a term may add to the log odds."""
_CENTRES = np.arange(-6, 0.1, 0.5)
_SPREADS = np.array([0.4, 0.8, 1.3, 2.0])
_LARGE = 2.0
"""Sizes well beyond this are rare, however wide the log-normal."""
_SHAPE, _SCALE = 3.0, 0.5
"""Of the gamma prior on how far an expected family moves the log odds."""

_SHAPES = softmax(
    -0.5 * ((np.log(SIZES) - _CENTRES[:, None, None]) / _SPREADS[:, None]) ** 2
    - 0.5 * (SIZES / _LARGE) ** 2,
    axis=2,
).reshape(-1, SIZES.size)
"""Each row is one candidate for a family's distribution over `SIZES`."""


def kept_shares(
    squares: np.ndarray, noise: np.ndarray, widths: np.ndarray, expected: bool
) -> np.ndarray:
    """The posterior mean of each term's coefficients, as a share of their unshrunken estimate.

    A term has `widths` estimates, each with variance `noise`, whose squares sum to `squares`.
    A family that is `expected` to matter is presumed to move the log odds by about 1 or 2 in all;
    for any other, every order of magnitude is as likely as the next.
    """
    signal = SIZES**2 / widths[:, None]
    total = signal + noise[:, None]
    log_fits = -0.5 * (widths[:, None] * np.log(total) + squares[:, None] / total)
    fits = softmax(log_fits, axis=1) + 1e-200
    evidence = np.log(fits @ _SHAPES.T)
    # Each term's prior comes from the other terms, so that its own estimate counts only once.
    support = evidence.sum(axis=0) - evidence
    if expected:
        overall = np.sqrt(widths.size) * (_SHAPES @ SIZES)
        support += _SHAPE * np.log(overall) - overall / _SCALE
    posterior = softmax(support, axis=1) @ _SHAPES * fits
    return np.asarray(np.average(signal / total, axis=1, weights=posterior))
