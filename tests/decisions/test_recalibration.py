from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit

import frugalfit as ff
from awkward_rules import (
    AGE,
    POLICIES,
    WARD,
    awkward_table,
    curved_rule,
    fitted_rule,
    single_tree,
    three_steps,
)


def new_site(policy, intercept, slope, rows=4000):
    cases = awkward_table(rows, seed=7)
    cases = cases[policy.predict(cases)["reason"] == ""]
    risk = expit(intercept + slope * logit(policy.risk(cases)))
    return cases.assign(died=(np.random.default_rng(0).random(len(cases)) < risk).astype(int))


@pytest.mark.parametrize("make", [curved_rule, single_tree, lambda: fitted_rule("trees")])
def test_a_wrong_slope_is_refitted_as_statsmodels_does(make):
    rule = make()
    site = new_site(rule, -0.7, 0.5)
    expected = sm.Logit(site["died"], sm.add_constant(logit(rule.risk(site)))).fit(disp=0)
    new = ff.Rule.from_json(rule.recalibrate(site).to_json())
    np.testing.assert_allclose(new.risk(site), expected.predict(), rtol=1e-5)
    assert "too extreme" in new.note
    assert f"changes in {np.sum(new.decide(site) != rule.decide(site)):,} cases" in new.note
    assert (new.cutoff, new.variables) == (rule.cutoff, rule.variables)


def test_a_sound_slope_is_kept_and_oversampling_is_undone():
    rule = curved_rule()
    site = new_site(rule, -1, 1)
    offset = logit(rule.risk(site))
    ones = np.ones(len(site))
    shift = sm.GLM(site["died"], ones, sm.families.Binomial(), offset=offset).fit().params.iloc[0]
    new = rule.recalibrate(site)
    np.testing.assert_allclose(logit(new.risk(site)), offset + shift, atol=1e-6)
    assert f"multiplied by {np.exp(shift):#.3g}" in new.note
    rare = rule.recalibrate(site, prevalence=0.02)
    shift += logit(0.02) - logit(site["died"].mean())
    np.testing.assert_allclose(logit(rare.risk(site)), offset + shift, atol=1e-6)
    with pytest.raises(ff.InputError, match="give their true prevalence"):
        rare.recalibrate(site)


@pytest.mark.parametrize("kind", ["capped", "amount", "pathway by amount"])
def test_the_largest_share_is_met_at_the_new_site(kind):
    rule = replace(POLICIES[kind](), max_share=0.1)
    site = new_site(rule, 1, 1)
    new = rule.recalibrate(site)
    assert rule.max_share - 0.01 < new.decide(site).mean() <= rule.max_share
    assert "meet its largest share" in new.note


def test_each_step_of_a_pathway_is_fitted_to_the_cases_that_reach_it():
    path = three_steps()
    site = new_site(path, -1, 1)
    taken = path.predict(site, finished=True)["step"]
    new = path.recalibrate(site.assign(**{WARD: site[WARD].where(taken == 3)}))
    for number, step in enumerate(new.steps, 1):
        own = site[taken >= number]
        assert step.rule.risk(own).mean() == pytest.approx(own["died"].mean())
        assert f"Step {number}, {len(own):,} cases" in new.note
    assert sum(step.acted + step.dismissed for step in new.steps) == pytest.approx(1)
    assert new.steps[1].share == pytest.approx((new.predict(site, True)["step"] > 1).mean())


def test_unusable_cases_are_left_out_and_useless_tables_refused():
    rule = curved_rule()
    site = new_site(rule, 0, 1, 400).reset_index(drop=True)
    slips = site.assign(died=site["died"].mask(site.index == 0))
    slips.loc[1:2, AGE] = -5
    new = rule.recalibrate(slips)
    assert "without 3 that" in new.note
    assert replace(new, note="") == replace(rule.recalibrate(site[3:]), note="")
    for table, message in [
        (site.drop(columns="died"), "Add the column 'died'"),
        (site[:15], "at least 10 of each"),
        (site.assign(died=1 - site["died"]), "does not go with more events"),
    ]:
        with pytest.raises(ff.InputError, match=message):
            rule.recalibrate(table)
