import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import frugalfit as ff
from frugalfit.datasets.examples import EXAMPLES

# Fouskakis and Draper (2008), Table 6: price and correlation with death, in the table's order.
PRICES = [3.33, 0.17, 0.17, 0.83, 0.5, 0.83, 0.5, 0.33, 0.33, 1, 0.67, 0.67, 0.83, 0.17]
CORRELATIONS = np.array([39, 17, 29, 10, 32, 35, 20, 13, 18, 6, 8, 14, 22, -6]) / 100


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_example_says_what_is_illustrative(name):
    study = ff.example(name)
    assert "illustrative" in study.about
    assert ("synthetic" in study.title) == name.startswith("pneumonia")
    assert study.criterion == ("crossval" if name.startswith("pneumonia") else "reference")


def test_an_unknown_name_lists_the_choices():
    with pytest.raises(ff.InputError, match="heart, pneumonia"):
        ff.example("../heart")


def test_heart_has_its_published_totals():
    study = ff.example("heart")
    assert (len(study.y), study.y.sum()) == (303, 139)
    assert study.costs.total(study.variables) == pytest.approx(323.97)


def test_credit_shares_fees_and_leaves_out_protected_variables():
    study = ff.example("credit")
    assert study.y.sum() == 300
    assert study.costs.total(["status", "savings"]) == 14
    assert set(study.variables) - set(study.candidates) == {
        "age",
        "foreign_worker",
        "personal_status_sex",
    }


@pytest.mark.parametrize(("name", "variables"), [("pneumonia", 14), ("pneumonia83", 83)])
def test_pneumonia_has_the_published_facts(name, variables):
    study = ff.example(name)
    scale = study.design[:, :14]
    assert study.design.shape == (2532, variables)
    assert round(study.y.mean(), 3) == 0.158
    assert study.costs.prices[:14] == pytest.approx(PRICES)
    assert np.corrcoef(study.y, scale.T)[0, 1:] == pytest.approx(CORRELATIONS, abs=0.04)
    risk = sm.Logit(study.y, sm.add_constant(scale)).fit(disp=0).predict()
    assert risk[study.y == 1].mean() - risk[study.y == 0].mean() == pytest.approx(0.289, abs=0.01)
    assert sum(name.endswith("_invented") for name in study.variables) == max(variables - 31, 0)
    assert study.table.hospital.nunique() == 36


@pytest.mark.parametrize("name", ["pneumonia", "pneumonia83"])
def test_pneumonia_is_the_default_draw_of_its_population(name):
    stored, drawn = ff.example(name), getattr(ff.populations, name)().study()
    pd.testing.assert_frame_equal(stored.table, drawn.table)
    pd.testing.assert_frame_equal(stored.costs.table(), drawn.costs.table())
    assert stored.payoffs == drawn.payoffs
