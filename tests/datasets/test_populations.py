import pickle

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from scipy.stats import skew

import frugalfit as ff
from frugalfit.datasets import populations
from frugalfit.datasets.simulations import EFFECTS


def test_the_pneumonia_population_has_the_published_moments():
    table, risk = populations.pneumonia().draw(100_000, seed=1)
    died = table.died == 1
    assert risk.mean() == pytest.approx(0.158, abs=0.003)
    assert risk[died].mean() - risk[~died].mean() == pytest.approx(0.289, abs=0.01)
    assert table.apache_score.corr(table.died) == pytest.approx(0.39, abs=0.01)
    assert table.temperature.corr(table.died) == pytest.approx(-0.06, abs=0.01)


@pytest.mark.parametrize("effects", EFFECTS)
@pytest.mark.parametrize(("variables", "rate"), [(3, 0.5), (40, 0.02)])
def test_true_risks_are_calibrated_at_the_rate_asked_for(variables, effects, rate):
    table, risk = populations.simulated(variables, effects, rate, seed=4).draw(30_000)
    fit = sm.Logit(table.y, sm.add_constant(np.log(risk / (1 - risk)))).fit(disp=0)
    assert risk.mean() == pytest.approx(rate, rel=0.08)
    assert np.all(abs(fit.params - [0, 1]) < 4 * fit.bse)


@pytest.mark.parametrize("effects", ["dense", "sparse", "nonlinear"])
@pytest.mark.parametrize("variables", [14, 60])
def test_a_handful_of_variables_is_worth_buying(variables, effects):
    study = populations.simulated(variables, effects).study(5000)
    rule = ff.penalize(study).approximate(by_price=True).rule()
    assert 1 <= len(rule.variables) <= 8


@pytest.mark.parametrize(
    ("effects", "sums"),
    [
        ("dense", [13.4675988372, 17.4478742446, 19, 2.33]),
        ("sparse", [13.4675988372, 16.9932832304, 17, 2.33]),
        ("nonlinear", [13.4675988372, 16.2480472293, 19, 2.33]),
    ],
)
def test_a_seed_keeps_its_draws(effects, sums):
    population = populations.simulated(6, effects, 0.3, seed=5)
    table, risk = population.draw(50, 1)
    found = [table.x6.sum(), risk.sum(), table.y.sum(), sum(population.prices.values())]
    assert found == pytest.approx(sums, abs=1e-8)


def shaped(effects, seed):
    """The columns of a draw, strongest first, and its true log odds."""
    population = populations.simulated(6, effects, seed=seed)
    table, risk = population.draw(20_000)
    return list(table.to_numpy().T[population.cases.ranked]), logit(risk)


def explained(log_odds, columns):
    return sm.OLS(log_odds, sm.add_constant(np.column_stack(columns).astype(float))).fit().rsquared


@pytest.mark.parametrize("seed", range(3))
def test_skewed_variables_act_through_their_logarithms(seed):
    x, log_odds = shaped("skewed", seed)
    assert [skew(column) > 3 for column in x] == [True, False] * 3
    assert explained(log_odds, [*np.log(x[::2]), *x[1::2]]) == pytest.approx(1)
    assert explained(log_odds, x) < 0.85


@pytest.mark.parametrize("seed", range(3))
def test_threshold_effects_are_steps(seed):
    x, log_odds = shaped("thresholds", seed)
    steps = [x[0] > 0.8, x[0] < -0.8, x[1] > 0, x[2] > 1.2, x[2] < -1.2]
    assert explained(log_odds, steps + x[3:]) == pytest.approx(1)
    assert explained(log_odds, x) < 0.85


@pytest.mark.parametrize("seed", range(3))
def test_two_variables_matter_only_together(seed):
    x, log_odds = shaped("pairs", seed)
    agree = x[1] * x[2] > 0
    assert explained(log_odds, [agree, x[0] * x[3], x[0], *x[3:]]) == pytest.approx(1)
    assert explained(log_odds, [agree]) > 0.2
    for alone in x[1:3]:
        assert explained(expit(log_odds), [alone, abs(alone), alone > 0]) < 0.001


@pytest.mark.parametrize("seed", range(3))
def test_blanks_say_something_of_the_risk(seed):
    x, log_odds = shaped("blanks", seed)
    blank = np.isnan(x)
    assert blank.mean(axis=1) == pytest.approx([0.25, 0.4, 0.15, 0, 0, 0], abs=0.015)
    assert explained(log_odds, [*np.nan_to_num(x), *blank[:3]]) == pytest.approx(1)
    assert explained(log_odds, list(np.nan_to_num(x))) < 0.85


@pytest.mark.parametrize("effects", EFFECTS)
def test_a_population_can_be_pickled_and_studied(effects):
    population = populations.simulated(4, effects)
    assert pickle.loads(pickle.dumps(population)).sample(50).equals(population.sample(50))
    assert population.study(300).candidates == ("x1", "x2", "x3", "x4")


def test_draws_repeat_and_the_test_sample_is_apart():
    population = pickle.loads(pickle.dumps(populations.simulated(5, seed=2)))
    assert population.sample(50, 1).equals(populations.simulated(5, seed=2).sample(50, 1))
    assert not population.sample(50, 1).equals(population.sample(50, 2))
    assert not population.test_sample(1).x1.isin(population.sample(10_000, 1).x1).any()


def test_true_utility_matches_the_average_over_observed_cases():
    population = populations.simulated(6)
    rule = ff.search(population.study(300), progress=False).rule(["x1"])
    table, pay = population.sample(200_000, seed=9), population.payoffs
    acted = np.asarray(rule.decide(table), int)
    assert 0 < acted.mean() < 1
    payoff = np.array([[pay.tn, pay.fp], [pay.fn, pay.tp]])[table.y, acted]
    expected = payoff.mean() - population.prices["x1"]
    assert population.utility(rule) == pytest.approx(expected, abs=4 * payoff.std() / 200_000**0.5)


def test_harrells_simulations_have_his_sizes_and_effects():
    splines = populations.harrell_splines().study()
    assert (*splines.design.shape, splines.y.sum()) == (175, 15, 92)
    population = populations.harrell_correlated()
    correlated, test = population.study(), population.test_sample()
    assert (*correlated.design.shape, correlated.y.sum()) == (250, 15, 119)
    assert len(test) == 10_000
    assert test.x1.corr(test.x15) == pytest.approx(0.4, abs=0.03)


@pytest.mark.parametrize("bad", [{"variables": 301}, {"effects": "few"}, {"rate": 1}])
def test_bad_settings_are_named(bad):
    with pytest.raises(ff.InputError, match=next(iter(bad))):
        populations.simulated(**bad)
