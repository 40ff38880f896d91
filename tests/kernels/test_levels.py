"""Thin levels and repeated columns stay on the quick path, and still get the weak ridge's fit."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import frugalfit as ff
import oracle

pytestmark = pytest.mark.filterwarnings("ignore::frugalfit.errors.AuditWarning")

ROWS = 600


def awkward_study(seed):
    """Levels of 1 to 12 cases, a rare flag, and a level that two categories share."""
    rng = np.random.default_rng(seed)
    sizes = [1, 1, 2, 3, 5, 12, 200, ROWS - 224]
    site = rng.permutation(np.repeat(list("abcdefgh"), sizes))
    plan = rng.choice(["none", "basic", "full"], ROWS)
    extra = np.where(plan == "none", "none", rng.choice(["yes", "no"], ROWS))
    flag = np.zeros(ROWS)
    flag[rng.choice(np.flatnonzero(site == "h"), 4, replace=False)] = 1
    x = rng.normal(size=ROWS)
    y = rng.random(ROWS) < expit(x - 0.5 + (plan == "full") + (extra == "yes"))
    table = pd.DataFrame({"site": site, "flag": flag, "plan": plan, "extra": extra, "x": x, "y": y})
    return ff.Study(table, outcome="y", payoffs=oracle.PAYOFFS, criterion="crossval")


def ridge_utility(study, model, splits):
    """By scikit-learn, with the weak ridge on each variable's whitened columns."""
    blocks = []
    for name in model:
        columns = study.design[:, study.encoding.columns_of([name])]
        blocks.append(np.linalg.qr(columns - columns.mean(axis=0))[0] * np.sqrt(ROWS))
    design = np.hstack(blocks)
    solver = LogisticRegression(C=1e4, solver="newton-cholesky", tol=1e-13, max_iter=500)
    risks = [solver.fit(design[m], study.y[m]).predict_proba(design[v])[:, 1] for m, v in splits]
    y = np.concatenate([study.y[v] for _, v in splits])
    return oracle.payoffs_by_cutoff(study, np.concatenate(risks), y).max()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "model", [("site", "x"), ("plan", "extra", "x"), ("site", "flag", "plan", "extra", "x")]
)
def test_utilities_match_scikit_learn_with_no_safe_fit(seed, model):
    study = awkward_study(seed)
    splits = oracle.thirds(ROWS, 4)
    result = ff.search(study.replace(required=model), "exhaustive", splits=splits, progress=False)
    expected = ridge_utility(study, model, splits)
    assert result.model(model).payoff == pytest.approx(expected, abs=1e-4 * study.payoffs.scale)
    assert result.safe_fits == 0


@pytest.mark.parametrize("unused", [0, 10])
def test_a_level_seen_only_outside_the_modelling_rows_leaks_nothing(unused):
    study = awkward_study(0)
    rare = study.table["site"].isin(list("abcdef")).to_numpy() | (study.table["flag"] > 0)
    order = np.argsort(rare.to_numpy(), kind="stable")
    splits = [(order[:400], order[400 : ROWS - unused])]
    flagged = []
    for outcome in (False, True):
        other = study.replace(table=study.table.assign(y=np.where(rare, outcome, study.y > 0)))
        model = ff.search(other, "exhaustive", splits=splits).model(["site", "flag", "x"])
        flagged.append(model.by_cutoff.eval("tp + fp"))
    np.testing.assert_allclose(*flagged)


def test_a_tally_does_not_depend_on_its_batch():
    study = awkward_study(1)
    result = ff.search(study, "exhaustive", splits=12, progress=False)
    for row in result.top(None).itertuples():
        assert ff.evaluate(study, [row.variables], splits=12)["utility"][0] == row.utility
