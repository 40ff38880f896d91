"""A subclass of `Model` gets prediction and validation from a rule and a way to refit."""

from dataclasses import dataclass
from functools import partial

import pandas as pd
import pytest

import frugalfit as ff
from frugalfit.decisions.rule import Rule
from frugalfit.models.logistic import Logistic
from frugalfit.models.model import Model


def refit(study, weights):
    fit = Logistic(study.design, study.y).fit(weights=weights)
    return fit.log_odds(study.design), fit.ridged


@dataclass(frozen=True, eq=False)
class PlainModel(Model):
    study: ff.Study
    variables: tuple[str, ...]

    def rule(self, cutoff=None):
        coefficients = Logistic(self.study.design, self.study.y).fit().coefficients
        coefficients[0] += self.study.log_odds_shift
        return Rule.of(self.study, self.variables, coefficients, cutoff, "")

    def _log_odds(self):
        return refit(self.study, None)[0]

    def _refitter(self, rechoose):
        return partial(refit, self.study)


@pytest.fixture(scope="module")
def models():
    study = ff.populations.simulated(4).study(300).replace(prevalence=0.05)
    return PlainModel(study, study.variables), ff.penalize(study, 0)


def test_risks_coefficients_and_cost_come_from_the_rule(models):
    plain, expected = models
    assert plain.risk(plain.study.table) == pytest.approx(expected.risk(plain.study.table))
    pd.testing.assert_series_equal(plain.coefficients, expected.coefficients)
    assert plain.cost == expected.cost


@pytest.mark.parametrize(
    "how", [{"resamples": 20}, {"folds": 5}, {"test": ff.populations.simulated(4).sample(200)}]
)
def test_any_refitter_validates_as_the_logistic_one_does(models, how):
    plain, expected = models
    pd.testing.assert_frame_equal(plain.validate(**how), expected.validate(**how), atol=1e-6)
    pd.testing.assert_frame_equal(
        plain.calibration(**how).curve, expected.calibration(**how).curve, atol=1e-6
    )
