"""Bands and orders against brute force."""

from itertools import combinations_with_replacement, product

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import frugalfit as ff
from frugalfit.kernels.bands import EDGES, choose_bands, mix_rows, risk_bins
from frugalfit.pathways import orders
from frugalfit.pathways.cases import _mixtures

NAMES = ["a", "b", "c", "d"]
CELLS = np.array(list(product([0, 1], repeat=4)))
MISS, FALSE_ALARM = 200, 100


def discrete_problem(seed):
    """Four flags: each pattern's share and gain from acting, and a study with just those shares."""
    generator = np.random.default_rng(seed)
    rates = generator.uniform(0.25, 0.75, 4)
    counts = (8000 * np.where(CELLS, rates, 1 - rates).prod(axis=1)).round().astype(int)
    events = (counts * expit((CELLS - rates) @ generator.uniform(0.8, 2.5, 4) - 0.7)).round()
    table = pd.DataFrame(CELLS.repeat(counts, axis=0), columns=NAMES)
    table["y"] = np.concatenate([np.arange(n) < k for n, k in zip(counts, events, strict=True)])
    prices = dict(zip(NAMES, generator.uniform(0.5, 4, 4).round(2), strict=True))
    costs = ff.Costs.of(prices, dict.fromkeys("cd", ("fee", 1.0)))
    payoffs = ff.Payoffs(tp=0, fn=-MISS, fp=-FALSE_ALARM, tn=0)
    study = ff.Study(table, outcome="y", costs=costs, payoffs=payoffs, learner="linear")
    risks = events / counts
    return counts / counts.sum(), MISS * risks - FALSE_ALARM * (1 - risks), study


def best_from(shares, gains, costs, known, steps):
    """The most that these cases can earn, over every next purchase and every pair of thresholds."""
    groups = CELLS[:, known] @ 2 ** np.arange(len(known))
    totals = np.bincount(groups.astype(int), shares * gains, 16)
    best = totals.clip(0).sum()
    unknown = [j for j in range(4) if j not in known]
    if not steps or not unknown:
        return best
    means = (totals / np.bincount(groups.astype(int), shares, 16).clip(1e-12))[groups.astype(int)]
    limits = [*np.unique(means[shares > 0]), np.inf]
    for bought in product([False, True], repeat=len(unknown)):
        more = known + [j for j, wanted in zip(unknown, bought, strict=True) if wanted]
        price = costs.total([NAMES[j] for j in more]) - costs.total([NAMES[j] for j in known])
        for low, high in combinations_with_replacement(limits, 2) if any(bought) else ():
            if low < high:
                going_on = shares * (low <= means) * (means < high)
                later = best_from(going_on, gains, costs, more, steps - 1) - price * going_on.sum()
                best = max(best, shares * (means >= high) @ gains + later)
    return best


def shortfall(seed, steps):
    """How much less the planned pathway earns than the best of all."""
    shares, gains, study = discrete_problem(seed)
    path = ff.pathway(ff.search(study, progress=False), steps, progress=False)
    cells = pd.DataFrame(CELLS, columns=NAMES)
    earned = shares @ (path.decide(cells) * gains - path.spending(cells))
    return best_from(shares, gains, study.costs, [], steps) - earned


@pytest.mark.parametrize(("seed", "steps"), [(0, 2), (1, 2), (2, 3), (3, 3), (4, 3)])
def test_a_discrete_problem_is_solved_exactly(seed, steps):
    assert shortfall(seed, steps) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(("seed", "steps"), [(0, 2), (3, 3)])
def test_the_local_search_can_do_without_enumeration(seed, steps, monkeypatch):
    monkeypatch.setattr(orders, "_FEW_ORDERS", 0)
    assert shortfall(seed, steps) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("cutoff", [None, 3])
def test_two_steps_get_the_best_of_all_bands(cutoff):
    generator = np.random.default_rng(5)
    for _ in range(10):
        first = generator.integers(0, 5, 400)
        bins = np.array([first, first + generator.integers(0, 3, 400)], np.uint8)
        acting = ((bins[1] - 2.8 + generator.normal(0, 0.3, 400)) / 400).astype(np.float32)
        weights = np.full(400, 1 / 400, np.float32)
        prices = np.array([0.1, generator.uniform(0, 0.3)])

        def worth(low, high, cut, bins=bins, acting=acting, prices=prices):
            going_on = (low <= bins[0]) & (bins[0] < high)
            acted = (bins[0] >= high) | (going_on & (bins[1] >= cut))
            return acting @ acted - prices @ [1, going_on.mean()]

        bands = np.zeros((2, 2), np.intp)
        found = choose_bands(bins, acting, weights, prices, cutoff or 0, not cutoff, 8, bands)
        allowed = [
            (low, high, cut)
            for low, high, cut in product(range(8), repeat=3)
            if low <= high and (not cutoff or low <= cutoff == cut <= high)
        ]
        assert found == pytest.approx(worth(*bands[0], bands[1, 0]), abs=1e-5)
        assert found == pytest.approx(max(worth(*x) for x in allowed), abs=1e-5)


def test_bins_count_the_edges_below_a_risk():
    log_odds = np.random.default_rng(0).uniform(-15, 15, 100_000).astype(np.float32)
    expected = np.searchsorted(logit(EDGES[1:-1]), log_odds.astype(float) + 0.3)
    assert np.array_equal(risk_bins(log_odds, 0.3), expected)


def test_mixtures_keep_means_and_covariances():
    generator = np.random.default_rng(0)
    first = generator.exponential(size=300)
    values = np.array([first, first + generator.normal(size=300)], np.float32)
    mixed = np.array([mix_rows(row, *_mixtures(300, 4000)) for row in values])
    assert mixed.mean(axis=1) == pytest.approx(values.mean(axis=1), abs=1e-4)
    assert np.cov(mixed) == pytest.approx(np.cov(values), rel=0.06)
