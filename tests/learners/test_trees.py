"""The boosting kernel and the stored trees, against brute force and scikit-learn."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss

import frugalfit as ff
from frugalfit.decisions.forest import ForestPredictor, sum_trees
from frugalfit.kernels import boosting
from frugalfit.models.boosting import Booster
from frugalfit.runs.jobs import finish
from frugalfit.studies.codings import Category, Number
from frugalfit.studies.encoding import Encoding

CODINGS = (Number("a", 0.0), Number("b", 0.0), Category("c", tuple("pqrs"), "p"))


@pytest.mark.parametrize("count", [0, 1, 100, 254])
def test_numbers_are_cut_as_numpy_would(count):
    rng = np.random.default_rng(count)
    edges = np.sort(rng.normal(size=count))
    values = np.concatenate([edges, rng.normal(size=500), [-np.inf, np.inf, np.nan]])
    expected = [*(1 + np.searchsorted(edges, values[:-1])), 0]
    assert boosting.cut_numbers(values, edges).tolist() == expected


@pytest.mark.parametrize("seed", range(5))
def test_each_split_is_the_best_of_all_and_each_leaf_a_newton_step(seed):
    rng = np.random.default_rng(seed)
    cells = rng.integers(0, 8, (400, 2)).astype(np.uint8)  # 0 is a blank
    targets = expit(rng.normal(size=(8, 8))[*cells.T] + rng.normal(size=400))
    start = rng.normal(0, 0.3, 400)
    splits, values = np.empty((1, 5, 4), np.intp), np.zeros((1, 6))
    log_odds, state = start.copy(), np.array([seed], np.uint64)
    sizes = np.array([8, 8], np.intp)
    boosting.add_trees(cells, cells.T.copy(), sizes, targets, log_odds, 0.5, state, splits, values)
    residuals, curvatures = targets - expit(start), expit(start) * expit(-start)

    def step(rows):
        return residuals[rows].sum() / (curvatures[rows].sum() + boosting._RIDGE)

    def moved(leaf, column, limit, blank_above):
        above = np.where(cells[:, column] == 0, bool(blank_above), cells[:, column] > limit)
        return (leaf_of == leaf) & above

    def gain(split):
        parent, high = leaf_of == split[0], moved(*split)
        low = parent & ~high
        if min(curvatures[low].sum(), curvatures[high].sum()) < boosting._LEAST_CURVATURE:
            return 0
        fits = [residuals[rows].sum() * step(rows) for rows in (low, high, parent)]
        return fits[0] + fits[1] - fits[2]

    leaf_of = np.zeros(400, int)
    for new, split in enumerate(splits[0], 1):
        assert gain(split) == pytest.approx(max(map(gain, np.ndindex(new, 2, 8, 2))), rel=1e-4)
        leaf_of[moved(*split)] = new
    assert values[0] == pytest.approx([0.5 * step(leaf_of == k) for k in range(6)], abs=1e-5)
    assert log_odds == pytest.approx(start + values[0, leaf_of])


def draw(rows, seed):
    rng = np.random.default_rng(seed)
    a, b, c = *rng.normal(size=(2, rows)), rng.integers(0, 4, rows)
    blank = rng.random(rows) < 0.2
    log_odds = np.where(blank, 1.5, 2 * np.sign(a * b)) + np.array([0, 1, -1, 0.5])[c]
    return np.array([np.where(blank, np.nan, a), b, c]), 1.0 * (rng.random(rows) < expit(log_odds))


@pytest.fixture(scope="module")
def booster():
    booster = Booster(CODINGS, *draw(2000, 0), np.zeros(2000))
    finish(booster.fit(np.arange(2000) % 3, 0.2))
    return booster


@pytest.fixture(scope="module")
def rule(booster):
    predictor = ForestPredictor(Encoding(CODINGS), (0.0,) * 6, booster.trees())
    study = ff.Study(as_table(booster.values).assign(y=booster.targets), outcome="y")
    return ff.Rule.for_study(study, predictor, 0.5, learner="trees")


def as_table(values):
    return pd.DataFrame({"a": values[0], "b": values[1], "c": ["pqrs"[int(k)] for k in values[2]]})


def test_they_predict_as_well_as_scikit_learn(booster, rule):
    values, y = draw(5000, 1)
    peer = HistGradientBoostingClassifier(max_iter=40, max_leaf_nodes=12, categorical_features=[2])
    risks = peer.fit(booster.values.T, booster.targets).predict_proba(values.T)[:, 1]
    loss = log_loss(y, rule.risk(as_table(values)))
    assert loss < 1.03 * log_loss(y, risks)
    assert log_loss(booster.targets, expit(booster.held_out)) == pytest.approx(loss, abs=0.04)


def test_the_stored_trees_are_the_grown_ones(booster):
    trees = booster.trees()
    each = len(trees) // 3
    for fold in range(3):
        own = trees[fold * each : (fold + 1) * each]
        log_odds = 3 * sum_trees(own, booster.values[:, fold::3])
        assert log_odds == pytest.approx(booster.held_out[fold::3], abs=1e-4)


def test_the_file_can_be_followed_case_by_case(rule):
    values, _ = draw(20, 2)
    totals = np.zeros(20)
    for tree in json.loads(rule.to_json())["trees"]:
        for case in range(20):
            at = 0
            for new, (leaf, variable, test, blank_moves) in enumerate(tree["splits"], 1):
                x = values[variable, case]
                moves = x in test if variable == 2 else blank_moves if np.isnan(x) else x > test
                at = new if at == leaf and moves else at
            totals[case] += tree["values"][at]
    opened = ff.Rule.from_json(rule.to_json())
    assert opened == rule
    assert opened.risk(as_table(values)) == pytest.approx(expit(totals))


@pytest.mark.parametrize(
    ("splits", "values"),
    [
        ([[0, 0, 1.5, False]], [0]),
        ([[1, 0, 1.5, False]], [0, 1]),
        ([[0, 3, 1.5, False]], [0, 1]),
        ([[0, 0, [1], False]], [0, 1]),
        ([[0, 2, [4], False]], [0, 1]),
        ([[0, 2, 1.5, False]], [0, 1]),
        ([[0, 0, 1.5]], [0, 1]),
        ([[0, 0, 1.5, False]], [0, float("nan")]),
    ],
)
def test_a_damaged_tree_is_refused(rule, splits, values):
    data = json.loads(rule.to_json()) | {"trees": [{"splits": splits, "values": values}]}
    with pytest.raises(ff.InputError, match="is damaged"):
        ff.Rule.from_json(json.dumps(data))
