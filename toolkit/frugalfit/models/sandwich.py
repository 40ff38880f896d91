"""Cluster-robust (sandwich) covariances, for rows that come in groups."""

import numpy as np

from frugalfit.decisions.risks import risk_of
from frugalfit.models.columns import Fit
from frugalfit.models.design import Design


def covariance_of(
    design: Design, fit: Fit, weights: np.ndarray | None = None, penalty: np.ndarray | None = None
) -> np.ndarray:
    """The covariance of a fit to all the design's columns: the usual one, or else a sandwich.

    With groups, the sandwich is widened wherever it is narrower than the usual covariance. Left
    alone, it gives no variance to whatever one group determines, and too little if groups are few.
    """
    if design.study.group_codes is None:
        return fit.covariance
    effects, axes = np.linalg.eigh(_design_effects(design, design.matrix, fit, weights, penalty))
    root = fit.root @ axes * np.sqrt(np.maximum(effects, 1))
    return root @ root.T


def df_spent(design: Design, matrix: np.ndarray, fit: Fit, weights: np.ndarray) -> float:
    """The d.f. that AIC should count for grouped rows: the sum of the slopes' design effects."""
    effects = _design_effects(design, matrix, fit, weights, None).diagonal()[1:]
    return float(max(effects.sum(), effects.size))


def _design_effects(
    design: Design,
    matrix: np.ndarray,
    fit: Fit,
    weights: np.ndarray | None,
    penalty: np.ndarray | None,
) -> np.ndarray:
    """The covariance of the groups' scores, scaled so that independent rows give the identity."""
    codes = design.study.group_codes
    assert codes is not None
    weights = np.ones(design.rows) if weights is None else weights
    # A group drawn twice is two groups, not one of twice the size.
    residuals = np.sqrt(weights) * (design.y - risk_of(matrix @ fit.coefficients))
    drawn = np.bincount(codes, weights) > 0
    scores = np.array([np.bincount(codes, column * residuals)[drawn] for column in matrix.T])
    scores -= scores.mean(axis=1, keepdims=True)
    spread = scores @ scores.T * drawn.sum() / max(drawn.sum() - 1, 1)
    if penalty is not None:
        spread[1:, 1:] += penalty
    root = fit.root
    return root.T @ spread @ root
