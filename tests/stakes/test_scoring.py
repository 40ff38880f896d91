"""The search's scores under payoffs by case and a cap on the share, against brute force."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedKFold

import frugalfit as ff
from frugalfit.models.learners.linear import LinearLearner
from frugalfit.models.learners.refitted import RefittedLearner
from frugalfit.scoring.scorer import TallyTask, perform
from loans import PAYOFFS, best_cases, earned, loan_study, loans

QUIET = {"progress": False, "workers": 1}
FLAT = ff.Payoffs(tp=-20, fn=-120, fp=-20, tn=0)


def logistic(table, names, fitted, targets):
    design = np.column_stack([np.ones(len(table)), table[list(names)]])
    fit = sm.GLM(targets[fitted], design[fitted], sm.families.Binomial()).fit()
    return fit.predict(design)


def by_subset(result):
    return result.top(None).set_index("variables").sort_index()


@pytest.mark.parametrize("learner", ["linear", LogisticRegression(C=1e9, tol=1e-9)], ids=str)
@pytest.mark.parametrize("share", [None, 0.1])
def test_listed_splits_are_scored_case_by_case(learner, share):
    table = loans()
    order = [np.random.default_rng(seed).permutation(600) for seed in range(4)]
    splits = [(rows[:400], rows[400:]) for rows in order]
    models = [(), ("a",), ("a", "b", "c")]
    study = loan_study(table, learner=learner, max_share=share)
    found = ff.evaluate(study, models, splits=splits, **QUIET)
    for names, (_, row) in zip(models, found.iterrows(), strict=True):
        payoffs = []
        for fitted, judged in splits:
            cases = table.iloc[judged]
            risk = logistic(table, names, fitted, table["y"].to_numpy())[judged]
            acted = best_cases(risk * 0.5 * cases["loan"].to_numpy() - 20, share)
            payoffs.append(earned(cases, acted).mean())
        assert row["payoff"] == pytest.approx(np.mean(payoffs), rel=1e-5)
        assert row["se"] == pytest.approx(np.std(payoffs, ddof=1) / 2, rel=1e-4)
        assert np.isnan(row["cutoff"])


@pytest.mark.parametrize("prevalence", [None, 0.1])
def test_rounds_of_three_folds_pool_their_cases(prevalence):
    table = loans()
    y = table["y"].to_numpy()
    study = loan_study(table, criterion="crossval", max_share=0.08, prevalence=prevalence)
    result = ff.search(study, "exhaustive", splits=6, **QUIET)
    rate = prevalence or y.mean()
    weights = np.where(y, rate / y.sum(), (1 - rate) / (1 - y).sum())
    payoffs = []
    for number in range(2):
        risk = np.empty(y.size)
        for fitted, judged in result.criterion.splits.pairs(number, number + 1):
            risk[judged] = logistic(table, "ab", fitted, y)[judged]
        odds = risk / (1 - risk) * rate / (1 - rate) * (1 - y.mean()) / y.mean()
        gains = odds / (1 + odds) * 0.5 * table["loan"].to_numpy() - 20
        payoffs.append(weights @ earned(table, best_cases(gains, 0.08, weights)))
    model = result.model(["a", "b"])
    assert model.payoff == pytest.approx(np.mean(payoffs), rel=1e-5)
    assert model.table.iloc[:, 0].sum() == pytest.approx(0.079, abs=0.001 + 1e-6)


@pytest.mark.parametrize("share", [None, 0.1])
def test_the_reference_criterion_expects_what_its_risks_do(share):
    table = loans(3000)
    result = ff.search(loan_study(table, learner="linear", max_share=share), **QUIET)
    truth = result.criterion.reference.risks
    for names in [(), ("b",), ("a", "c"), ("a", "b", "c")]:
        risk = logistic(table, names, slice(None), truth)
        acted = best_cases(risk * 0.5 * table["loan"].to_numpy() - 20, share)
        # The tally is smoothed across the threshold, which the brute force is not.
        expected = earned(table, acted, truth).mean()
        assert result.model(names).payoff == pytest.approx(expected, rel=0.015)


@pytest.mark.parametrize("criterion", ["reference", "crossval"])
def test_an_amount_that_never_varies_scores_as_flat_payoffs_do(criterion):
    study = loan_study(loans().assign(loan=250.0), criterion=criterion, payoffs=FLAT)
    # The flat break-even risk is 0.16, which is on the grid of cutoffs.
    flat = study.replace(payoffs=ff.Payoffs(-20, -125, -20, 0))
    expected = by_subset(ff.search(flat, "exhaustive", cutoff="break-even", **QUIET))
    found = by_subset(ff.search(study.replace(payoffs=PAYOFFS), "exhaustive", **QUIET))
    tolerance = 1e-5 if criterion == "crossval" else 2e-3
    np.testing.assert_allclose(found["payoff"], expected["payoff"], rtol=tolerance)
    np.testing.assert_allclose(found["se"], expected["se"], rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize(
    "settings",
    [{}, {"criterion": "crossval"}, {"learner": "trees", "excluded": ["b", "noise"]}],
    ids=["points", "crossval", "trees"],
)
def test_new_payoffs_need_no_fit_and_new_prices_no_tally(settings, monkeypatch):
    study = loan_study(**settings)
    changes = {"payoffs": ff.Payoffs(0, ff.Amount("loan", -0.2, -5), -30, 2), "max_share": 0.1}
    fresh = ff.search(study.replace(**changes), "exhaustive", **QUIET)
    result = ff.search(study, "exhaustive", **QUIET)
    for learner in (LinearLearner, RefittedLearner):
        for method in ("fits", "tally_expected", "tally_splits"):
            monkeypatch.setattr(learner, method, None)
    repriced = result.reprice(**changes)
    pd.testing.assert_frame_equal(repriced.top(None), fresh.top(None))
    assert not repriced.provisional
    assert repriced.reprice(costs={"a": 9}).tallies is repriced.tallies


def test_flat_payoffs_and_amounts_are_repriced_into_each_other():
    study = loan_study(payoffs=FLAT, criterion="crossval")
    flat = ff.search(study, "exhaustive", splits=6, **QUIET)
    by_case = ff.search(study.replace(payoffs=PAYOFFS), "exhaustive", splits=6, **QUIET)
    pd.testing.assert_frame_equal(flat.reprice(payoffs=PAYOFFS).top(None), by_case.top(None))
    pd.testing.assert_frame_equal(by_case.reprice(payoffs=FLAT).top(None), flat.top(None))


@pytest.mark.parametrize("method", ["race", "annealing", "improved-annealing", "genetic", "tabu"])
def test_a_resumed_optimizer_gives_the_answer_of_a_fresh_one(method):
    study = loan_study(criterion="crossval")
    settings = {"evaluations": 300, "splits": 6, **QUIET}
    capped = study.replace(max_share=0.1)
    resumed = ff.search(capped, resume=ff.search(study, method, **settings), **QUIET)
    pd.testing.assert_frame_equal(resumed.top(), ff.search(capped, method, **settings).top())


def test_a_cap_on_flat_payoffs_reprices_the_same_tallies():
    table = loans(3000)
    y = table["y"].to_numpy()
    splits = list(RepeatedKFold(n_splits=2, n_repeats=1, random_state=0).split(table))
    result = ff.search(loan_study(table, payoffs=FLAT), "exhaustive", splits=splits, **QUIET)
    capped = result.reprice(max_share=0.07)
    assert capped.tallies is result.tallies
    risk = np.empty(y.size)
    for fitted, judged in splits:
        risk[judged] = logistic(table, "abc", fitted, y)[judged]
    acted = best_cases(risk, 0.07)
    model = capped.model(["a", "b", "c"])
    assert model.payoff == pytest.approx(np.where(acted, -20, -120 * y).mean(), abs=0.06)
    assert model.table.iloc[:, 0].sum() == pytest.approx(0.07)
    assert model.cutoff == pytest.approx(risk[acted].min(), abs=0.01)
    assert model.rule().decide(table).sum() == 210
    # Cases of one risk cannot be divided, so with no variable none is acted on.
    assert capped.model([]).payoff == pytest.approx(-120 * y.mean())
    assert not capped.rule([]).decide(table).any()
    pd.testing.assert_frame_equal(result.reprice(max_share=0.99).top(1), result.top(1))


def test_one_cutoff_for_all_cases_is_refused():
    with pytest.raises(ff.InputError, match="gives each case its own"):
        ff.search(loan_study(), cutoff=0.2, **QUIET)


@pytest.mark.parametrize("learner", ["trees", LogisticRegression()], ids=str)
def test_slow_learners_are_shortlisted_and_keep_near_the_cap(learner):
    study = loan_study(loans(1000), learner=learner, max_share=0.1, excluded=["noise"])
    result = ff.search(study, **QUIET)
    assert "shortlist" in result.method
    assert result.rule().decide(loans(5000, seed=4)).mean() == pytest.approx(0.1, abs=0.025)
    resumed = ff.search(study.replace(payoffs=FLAT), resume=result, **QUIET)
    pd.testing.assert_frame_equal(resumed.top(), ff.search(resumed.study, **QUIET).top())


def test_a_criterion_tallies_the_same_money_in_another_process():
    result = ff.search(loan_study(criterion="crossval", max_share=0.1), "exhaustive", **QUIET)
    sent = pickle.loads(pickle.dumps(result.criterion))
    block = result.tallies.blocks[0]
    task = TallyTask(block.packed, 0, block.rounds, None, np.zeros(1, np.uint8))
    np.testing.assert_array_equal(perform(sent, task)[0], block.tallies)
