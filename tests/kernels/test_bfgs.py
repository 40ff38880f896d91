"""The float32 fit and its algebra, against numpy and the conditions for a maximum."""

import numpy as np
import pandas as pd
import pytest
from numba import njit
from scipy.special import expit

import frugalfit as ff
from frugalfit.kernels.logistic.all_rows import fit_models
from frugalfit.kernels.logistic.bfgs import invert
from frugalfit.kernels.logistic.likelihood import aligned_zeros
from frugalfit.models.learners.layout import declared_terms, guide_for, lay_out
from oracle import PAYOFFS


@njit
def call_invert(source, places, inverse):
    return invert(source, places, 1e-3, inverse)


def inverse_of(matrix, places):
    inverse = aligned_zeros(len(places), 128, np.empty((1, 1), np.float32))
    inverse[:] = np.nan
    regular = call_invert(np.tril(matrix), np.asarray(places), inverse)
    return inverse[:, : len(places)] if regular else None


@pytest.mark.parametrize("size", [1, 2, 31, 32, 33, 70])
def test_an_inverse_matches_numpy_at_every_tile_boundary(size):
    rng = np.random.default_rng(size)
    matrix = np.cov(rng.normal(size=(80, 300)))
    places = np.sort(rng.permutation(80)[:size])
    expected = np.linalg.inv(matrix[np.ix_(places, places)])
    np.testing.assert_allclose(inverse_of(matrix, places), expected, atol=1e-5)


def test_a_nearly_collinear_column_is_refused():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 500))
    matrix = np.cov([a, b, a + b + 0.01 * noise])
    assert inverse_of(matrix, [0, 1, 2]) is None
    assert inverse_of(matrix, [0, 2]) is not None


@pytest.mark.parametrize("seed", range(12))
def test_fits_to_risks_reach_the_maximum_however_strong_or_rare_the_outcome(seed):
    rng = np.random.default_rng(seed)
    rows = [200, 3000][seed % 2]
    strength = [0.5, 2, 6][seed % 3]
    intercept = -3 * (seed // 6)
    values = rng.normal(size=(rows, 8)) + rng.normal(size=(rows, 1))
    values[:, 0] = np.exp(values[:, 0])
    values[:, 1] = values[:, 1] > 2
    signal = (values - values.mean(axis=0)) / values.std(axis=0) @ rng.normal(size=8)
    risks = expit(intercept + strength * signal / signal.std())
    table = pd.DataFrame(values).add_prefix("x").assign(y=np.arange(rows) % 2)
    data, _ = lay_out(declared_terms(ff.Study(table, outcome="y", payoffs=PAYOFFS)), risks)
    guides = np.stack([guide_for(data, guess) for guess in (risks, np.full(rows, risks.mean()))])
    sizes = rng.integers(1, 10, 20)
    fallbacks = np.zeros(20, int)
    models = np.array(
        [[1, *np.sort(rng.permutation(8)[: n - 1]) + 2, *[0] * (9 - n)] for n in sizes]
    )
    betas = fit_models(data, models, sizes, guides, 1e-7, fallbacks, np.zeros(1, np.uint8))
    for model, size, beta in zip(models, sizes, betas, strict=True):
        design = data[model[:size], :rows].astype(float)
        fitted = expit(beta[:size] @ design)
        gradient = design @ (risks - fitted)
        information = design * fitted * (1 - fitted) @ design.T
        assert gradient @ np.linalg.solve(information, gradient) < 1e-4
    assert fallbacks.sum() <= 1
