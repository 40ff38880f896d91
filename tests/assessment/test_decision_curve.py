import numpy as np
import pytest
import statsmodels.api as sm

import frugalfit as ff
from clinic import clinic, clinic_table
from frugalfit.assessment.holdout.decision_curve import decision_curve

pytestmark = pytest.mark.filterwarnings("ignore:The reference criterion uses no splits")
QUIET = {"progress": False, "workers": 1}


def net_benefit(y, risk, threshold, prevalence=None):
    rate, flagged = prevalence or y.mean(), risk > threshold
    odds = threshold / (1 - threshold)
    return rate * flagged[y == 1].mean() - (1 - rate) * flagged[y == 0].mean() * odds


@pytest.mark.parametrize("prevalence", [None, 0.2])
@pytest.mark.parametrize("criterion", ["crossval", "reference"])
def test_held_out_curves_follow_the_definition(criterion, prevalence):
    result = ff.search(clinic(criterion=criterion, prevalence=prevalence), splits=6, **QUIET)
    assessment = ff.assess(result, folds=3, **QUIET)
    curve, y = decision_curve(assessment, [0.4, 0.05, 0.123]), assessment.cases.y
    assert curve.held_out
    policies = {"chosen model": assessment.chosen, "full model": assessment.everything}
    for threshold, row in curve.wide.iterrows():
        for name, policy in policies.items():
            harm = np.average(policy.cost, weights=assessment.cases.weights) / 50
            expected = net_benefit(y, policy.risk, threshold, prevalence) - harm
            assert row[name] == pytest.approx(expected)
        everyone = net_benefit(y, np.ones(y.size), threshold, prevalence)
        assert (row["act on all"], row["act on none"]) == (pytest.approx(everyone), 0)


def test_a_result_gives_the_curve_of_its_own_splits():
    study = clinic(clinic_table(600).dropna(), costs={"age": 0.1, "marker": 1.0})
    train, test = np.arange(300), np.arange(300, study.y.size)
    curve = decision_curve(ff.search(study, splits=[(train, test)], **QUIET))
    design = sm.add_constant(study.table[["age", "marker"]].to_numpy(float))
    risk = sm.Logit(study.y[train], design[train]).fit(disp=0).predict(design[test])
    expected = [net_benefit(study.y[test], risk, t) - 1.1 / 50 for t in curve.wide.index]
    np.testing.assert_allclose(curve.wide["full model"], expected, atol=1e-9)
    assert not curve.held_out
    assert "search's own" in curve.headline
    assert "flatter" in curve._repr_html_()


@pytest.mark.parametrize("prevalence", [None, 0.1])
@pytest.mark.parametrize("criterion", ["crossval", "reference"])
def test_at_break_even_it_is_utility_in_true_positives(criterion, prevalence):
    payoffs = ff.Payoffs(tp=10, fn=-70, fp=-15, tn=5)
    study = clinic(criterion=criterion, prevalence=prevalence, payoffs=payoffs)
    result = ff.search(study, splits=6, cutoff="break-even", **QUIET)
    curve, rate = decision_curve(result), prevalence or study.y.mean()
    gain = result.model().utility - (rate * -70 + (1 - rate) * 5)
    assert curve.wide["chosen model"][curve.break_even] == pytest.approx(gain / 80, abs=1e-5)


def test_default_thresholds_follow_lopsided_payoffs():
    result = ff.search(clinic(payoffs=ff.Payoffs(0, -2000, -1, 0)), splits=3, **QUIET)
    curve = decision_curve(result)
    assert curve.wide.index[0] < curve.break_even < curve.wide.index[-1] < 0.01
    assert "does not beat" in repr(curve)


def test_bad_input_is_refused():
    result = ff.search(clinic(), splits=3, **QUIET)
    for thresholds in ([], [0], [0.2, 1], ["a"], [np.nan]):
        with pytest.raises(ff.InputError, match="threshold"):
            decision_curve(result, thresholds)
    with pytest.raises(ff.InputError, match="not Study"):
        decision_curve(clinic())
