import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit

import frugalfit as ff
from frugalfit.assessment.funnel_limits import count_distributions
from frugalfit.assessment.providers import compare_providers
from frugalfit.models.means import shrink_means

pytestmark = pytest.mark.filterwarnings("ignore:The reference criterion uses no splits")


def patients(rows=4000, hospitals=20, seed=0):
    """Hospital 0 is worse and 1 is better. Hospital 2 only has sicker patients, by a dear test."""
    rng = np.random.default_rng(seed)
    hospital = rng.integers(hospitals, size=rows)
    age, scan = rng.normal(size=(2, rows))
    scan += 1.5 * (hospital == 2)
    log_odds = 1.5 * age + scan - 1.5 + 1.2 * (hospital == 0) - 1.5 * (hospital == 1)
    names = [f"<h{number:03}>" for number in hospital]
    died = rng.random(rows) < expit(log_odds)
    return pd.DataFrame({"age": age, "scan": scan, "hospital": names, "died": died})


def searched(table, **settings):
    settings = {"costs": {"age": 0.1, "scan": 50}, "criterion": "crossval"} | settings
    study = ff.Study(table, outcome="died", payoffs=ff.Payoffs(0, -60, -20, 0), **settings)
    return ff.search(study, splits=3, workers=1, progress=False)


def test_count_distributions_match_scipy():
    rng = np.random.default_rng(0)
    providers = rng.permutation(np.repeat(np.arange(7), [1, 2, 3, 4, 5, 64, 300]))
    risks = rng.beta(0.5, 2, providers.size)
    seen = []
    for batch, chances in count_distributions(risks, providers):
        for provider, row in zip(batch, chances, strict=True):
            expected = stats.poisson_binom(risks[providers == provider]).pmf(np.arange(row.size))
            np.testing.assert_allclose(row, expected, atol=1e-13)
            seen.append(provider)
    assert sorted(seen) == list(range(7))


@pytest.mark.parametrize("rows", [150, 2000])
def test_figures_match_statsmodels_and_scipy(rows):
    table = patients(rows)
    found = compare_providers(searched(table), "hospital", model=["age"], level=0.9)
    risk = sm.Logit(table.died, sm.add_constant(table.age)).fit(disp=0).predict()
    cheap = found.table.query("model == 'cheap'")
    variances = []
    for row in cheap.itertuples():
        own = (table.hospital == row.provider).to_numpy()
        chance = stats.poisson_binom(risk[own])
        counts = np.arange(own.sum() + 1)
        assert (row.cases, row.observed) == (own.sum(), table.died[own].sum())
        assert row.expected == pytest.approx(risk[own].sum())
        at_least, at_most = chance.sf(counts - 1), chance.cdf(counts)
        p = min(2 * at_least[row.observed], 2 * at_most[row.observed], 1)
        assert row.p == pytest.approx(p, abs=1e-6)
        ratios = counts / row.expected
        for lower, upper, tail in [
            (row.lower, row.upper, 0.05),
            (row.outer_lower, row.outer_upper, 0.001),
        ]:
            assert ((ratios > upper) == (at_least < tail)).all()
            assert ((ratios < lower) == (at_most < tail)).all()
        assert (row.flag == "high", row.flag == "low") == (
            row.ratio > row.upper,
            row.ratio < row.lower,
        )
        variances.append(chance.var() / row.expected**2)
    shrunk = shrink_means(cheap.ratio.to_numpy(), variances).shrunk
    np.testing.assert_allclose(cheap.shrunk, shrunk, rtol=1e-5)


@pytest.mark.parametrize("prevalence", [None, 0.1])
@pytest.mark.parametrize("criterion", ["crossval", "reference"])
def test_the_cheap_rule_blames_a_hospital_for_what_it_does_not_measure(criterion, prevalence):
    result = searched(patients(), criterion=criterion, prevalence=prevalence)
    found = compare_providers(result, "hospital", level=0.998)
    assert found.variables == ("age",)
    assert found.flags.flag_full[:3].tolist() == ["high", "low", "as expected"]
    assert found.flags.flag_cheap[:3].tolist() == ["high", "low", "high"]
    assert "<h002>" in found.changes.provider.tolist()
    totals = found.table.groupby("model")[["observed", "expected"]].sum()
    np.testing.assert_allclose(totals.observed, totals.expected)
    assert "<h002>" in found.headline
    assert "<h002>" not in found._repr_html_()


def test_a_priced_provider_column_is_left_out_of_the_models():
    result = searched(patients(), costs={"age": 0, "hospital": 0}, required=["hospital"])
    found = compare_providers(result, "hospital")
    assert found.variables == ("age",)
    assert found.flags.flag_full[0] == "high"
    assert "left out of both" in found.notes[0]


def test_repeated_rows_of_a_patient_are_not_more_evidence():
    once = patients(3000, 60).assign(patient=np.arange(3000))
    repeated = once.loc[once.index.repeat(4)]

    def flagged(table, **settings):
        found = compare_providers(searched(table, **settings), "hospital")
        return (found.flags.flag_cheap != "as expected").sum()

    assert abs(flagged(repeated, groups="patient") - flagged(once)) <= 3
    assert flagged(repeated, groups=False) > 2 * flagged(once)
    assert flagged(once, groups="hospital") == flagged(once)


def test_few_providers_and_missing_ones_are_noted():
    table = patients(600, 3)
    table.loc[:9, "hospital"] = None
    found = compare_providers(searched(table), "hospital")
    assert found.flags.cases.sum() == 590
    assert found.table.shrunk.isna().all()
    assert "10 rows" in found.notes[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"column": "hospitl"}, "Did you mean 'hospital'"),
        ({"column": "died"}, "other than the outcome"),
        ({"column": None}, "one column"),
        ({"column": "age"}, "several cases"),
        ({"column": "country"}, "two or more"),
        ({"column": "hospital", "level": 95}, "level is 95"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(ff.InputError, match=message):
        compare_providers(searched(patients(200).assign(country="x")), **arguments)
