import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

import frugalfit as ff
from frugalfit.models.selectors.entry import enter_in_order
from rms_cases import reference


def test_entry_by_cost_counts_a_shared_fee_once():
    steps = enter_in_order(ff.example("heart")).path.steps
    assert list(steps.entered[6:10]) == ["rest_ecg", "exercise_angina", "st_depression", "st_slope"]
    assert steps.cost.iloc[-1] == pytest.approx(323.97)


def test_the_users_order_is_followed_and_stopped_by_corrected_aic():
    study = reference("B")[0]
    order = ["x1", "x2", "x15", "x14"]
    model = enter_in_order(study, order)
    aicc = []
    for count in range(1, 5):
        fit = sm.Logit(study.y, sm.add_constant(study.table[order[:count]])).fit(disp=0)
        aicc.append(fit.llr - 2 * count * 250 / (250 - count - 1))
    assert model.path.steps.aicc.to_numpy() == pytest.approx(aicc, abs=1e-4)
    assert set(model.variables) == set(order[: np.argmax(aicc) + 1])
    assert model.validate(20).optimism["Q"] > model.validate(20, rechoose=False).optimism["Q"]


def test_components_match_scikit_learn():
    study, _ = reference("B")
    scores = PCA(3).fit_transform(scale(study.design))
    expected = sm.Logit(study.y, sm.add_constant(scores)).fit(disp=0).predict()
    third = enter_in_order(study, "components").path.model(3)
    assert third.risk(study.table) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("order", ["price", ["age"], ["amout"]])
def test_a_bad_order_is_refused(order):
    with pytest.raises(ff.InputError):
        enter_in_order(ff.example("credit"), order)
