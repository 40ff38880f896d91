import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import frugalfit as ff
from frugalfit.models.validation.resampling import Bootstrap


@pytest.fixture(scope="module")
def studies():
    """300 patients, and the same with six copies of each. Only the two cheapest columns matter."""
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.normal(size=(300, 8))).add_prefix("x")
    costs = {name: price for price, name in enumerate(table)}
    table["y"] = rng.logistic(size=300) < table["x0"] - table["x1"]
    study = ff.Study(table, outcome="y", costs=costs)
    copies = study.table.loc[np.arange(300).repeat(6)].rename_axis("patient").reset_index()
    return study, ff.Study(copies, outcome="y", costs=study.costs, groups="patient")


@pytest.mark.parametrize("select", [ff.stepwise, ff.enter_in_order])
def test_copies_of_a_patient_are_no_further_evidence(studies, select):
    once, copied = map(select, studies)
    assert copied.variables == once.variables
    assert len(select(studies[1].replace(groups=False)).variables) > len(once.variables)


def test_stepwise_tests_grouped_rows_by_their_sandwich(studies):
    study = studies[1]
    peer = sm.Logit(study.y, sm.add_constant(study.design)).fit(
        disp=0, cov_type="cluster", cov_kwds={"groups": study.group_codes, "use_correction": False}
    )
    first = ff.stepwise(study).steps["chi2"].iloc[0]
    assert first == pytest.approx((peer.tvalues[1:] ** 2).min() * 299 / 300, rel=1e-5)


@pytest.mark.parametrize("select", [ff.stepwise, ff.enter_in_order])
def test_a_group_drawn_twice_counts_as_two_groups(studies, select):
    study = studies[1]
    model = select(studies[1])
    weights = Bootstrap(model.study, 1, 0).training(0)
    patients = np.arange(300).repeat(weights[::6].astype(int))
    drawn = study.table.iloc[6 * patients.repeat(6)].assign(patient=np.arange(300).repeat(6))
    afresh = select(ff.Study(drawn, outcome="y", costs=study.costs, groups="patient"))
    again = model.design.in_units(model.recipe(model.design, weights).beta)
    assert again == pytest.approx(afresh.coefficients.to_numpy())
