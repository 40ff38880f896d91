import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import frugalfit as ff
from rms_cases import assert_same, each_case, reference


@each_case
def test_deletions_match_fastbw(case):
    study, values = reference(case)
    model = ff.stepwise(study)
    expected = values["fastbw"]
    assert_same(model.steps, expected["steps"])
    assert_same(model.path.steps, expected["all_steps"])
    assert list(model.kept) == expected["kept"]
    assert_same(model.approximate_coefficients, expected["coef"])


def test_the_kept_terms_are_refitted():
    study, _ = reference("B")
    model = ff.stepwise(study, alpha=0.05)
    expected = sm.Logit(study.y, sm.add_constant(study.table[list(model.kept)])).fit(disp=0)
    assert model.risk(study.table) == pytest.approx(expected.predict(), abs=1e-8)
    assert model.steps.p.min() >= 0.05 > model.path.steps.p[len(model.steps) + 1]


def test_the_hierarchical_rule_keeps_the_parents_of_an_interaction():
    study, _ = reference("C")
    assert "age * male" in ff.stepwise(study).kept
    assert {"age", "male"} <= set(ff.stepwise(study).variables)
    deleted = list(ff.stepwise(study, hierarchical=True).path.steps.deleted)
    assert deleted.index("age * male") < min(deleted.index("age"), deleted.index("male"))


def test_stability_counts_what_selection_on_the_resampled_tables_keeps():
    study, _ = reference("B")
    resamples = np.random.default_rng(5).integers(250, size=(12, 250))
    # As new tables, since `take` would treat the copies of a row as one group.
    tables = [study.table.iloc[rows] for rows in resamples]
    choices = [ff.stepwise(study.replace(table=table)).kept for table in tables]
    stability = ff.stepwise(study).stability(resamples)
    shares = {name: np.mean([name in kept for kept in choices]) for name in study.variables}
    assert_same(stability.terms.set_index("term").share, shares)
    assert set(stability.models.terms) == set(choices)


def test_real_effects_survive_when_all_variables_together_separate_the_outcome():
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.normal(size=(120, 50))).add_prefix("x")
    model = ff.stepwise(ff.Study(table.assign(y=generator.logistic(3 * table.x7) > 2), outcome="y"))
    assert "x7" in model.kept
    assert "no unique maximum" in model.notes[0]
