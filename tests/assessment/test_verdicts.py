"""What an assessment says is true of the rule that it names."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import frugalfit as ff
from clinic import COSTS, clinic, clinic_table
from frugalfit.assessment.holdout.cases import outer_folds
from frugalfit.files.answer import answer

QUIET = {"workers": 1, "progress": False}
FREE_AGE = COSTS | {"age": 0.0}


def study_of(table=None, **changes):
    return clinic(table, **{"criterion": "reference"} | changes)


def assessed(study, **settings):
    return ff.assess(ff.search(study, **QUIET), **QUIET | settings)


def earned(rule, table):
    flagged, died = rule.decide(table), table["died"] == "yes"
    return -50.0 * (died & ~flagged) - 20.0 * (~died & flagged) - rule.cost


@pytest.mark.parametrize("criterion", ["crossval", "reference"])
def test_buying_nothing_is_a_search_of_the_free_variables_in_each_fold(criterion):
    table = clinic_table(400)
    settings = {"costs": FREE_AGE | {"ward": 0.0}, "criterion": criterion}
    study = study_of(table, **settings)
    found, folds = assessed(study, folds=3), outer_folds(study, 3, 0)
    amounts = np.empty(400)
    for fold in range(3):
        free = study_of(table[folds != fold], max_cost=0, **settings)
        amounts[folds == fold] = earned(ff.search(free, **QUIET).rule(), table[folds == fold])
    assert found.nothing.utility == pytest.approx(amounts.mean())
    assert not found.nothing.cost.any()
    assert "the best rule on what is free, which uses age and ward." in repr(found)


def test_shuffled_priced_columns_do_not_beat_the_free_one():
    table = clinic_table(1000)
    table[["marker", "ward"]] = table[["marker", "ward"]].sample(frac=1, random_state=0).to_numpy()
    found = assessed(study_of(table, costs=FREE_AGE, required=["ward"]))
    assert found.over_constant.interval[0] > 0 and not found.beats_nothing
    assert "not allowed while the study requires ward" in found.cautions[0]


def test_a_variable_behind_a_shared_fee_is_not_free():
    found = assessed(study_of(costs=ff.Costs.of(FREE_AGE, {"age": ("visit", 0.1)})), folds=2)
    assert found.nothing.variables == ()
    assert "Buying nothing means giving every case the same decision (act)." in repr(found)


def test_a_free_winner_is_compared_with_deciding_all_cases_alike():
    costs = {"age": 0, "marker": 100, "ward": 100}
    result = ff.search(study_of(clinic_table(1000), costs=costs), **QUIET)
    found = ff.assess(result, **QUIET)
    assert found.variables == ("age",) and found.over_nothing.value == 0
    assert not found.beats_nothing
    assert found.verdicts[0] == "The search found nothing worth buying."
    assert found.verdicts[1].startswith("The winner beats giving every case the same decision")
    marks = ff.frontier(result, **QUIET).marks.set_index("method")
    assert marks.loc["nothing", "variables"] == ("age",)


def test_with_no_prices_the_winner_is_compared_with_using_no_variable():
    found = assessed(study_of(costs=None), folds=3)
    assert found.beats_nothing and found.over_nothing == found.over_constant
    assert "buying" not in repr(found).lower()


@pytest.mark.parametrize("held_out", ["period", "test"])
def test_a_rule_that_loses_to_a_constant_decision_does_not_beat_nothing(held_out):
    # Acting on all is best at first. Then events all but vanish, and acting on none is.
    table = clinic_table(1200).assign(when=np.arange(1200))
    table.loc[905:, "died"] = "no"
    if held_out == "period":
        found = assessed(study_of(table), period="when", folds=2)
    else:
        found = assessed(study_of(table[:900]), test=table[900:], folds=2)
    on_none = -50 * (table["died"][900:] == "yes").mean()
    assert -19 < found.utility < on_none == pytest.approx(found.nothing.utility)
    assert not found.beats_nothing
    assert found.cautions[0].startswith("Buying nothing does better")
    assert "same decision (do not act)" in found.cautions[0]


def test_a_period_names_the_rule_that_it_judged():
    table = clinic_table(1200).assign(when=np.arange(1200))
    table.loc[600:, "noise"] += 4.0 * (table["died"][600:] == "yes") - 2
    costs = COSTS | {"noise": 0.5}
    result = ff.search(study_of(table, costs=costs), **QUIET)
    found = ff.assess(result, period="when", since=600, folds=2, **QUIET)
    earlier = ff.search(study_of(table[:600], costs=costs), **QUIET).rule()
    assert found.chosen.variables == earlier.variables == ("age", "marker", "ward")
    assert "noise" in found.variables
    words = answer(result, found)
    for sentence in (found.headline, words.expectation):
        assert "the earlier rows' rule, which uses age, marker and ward," in sentence
    assert words.figures[0].label == "the earlier rows' rule"
    assert "The winner beats" not in str(words) and "cannot judge it" in str(words)
    assert "cannot judge it" in ff.decision_curve(found).notes[0]
    assert "own score" not in repr(ff.plots.expected_utility(found).keys()).replace("_", " ")


def two_markers(seed, shared, costs):
    """Two markers that are as good as each other, and alike in the `shared` part."""
    rng = np.random.default_rng(seed)
    a, b = np.sqrt(shared) * rng.normal(size=300) + np.sqrt(1 - shared) * rng.normal(size=(2, 300))
    died = np.where(rng.random(300) < expit(a + b - 1), "yes", "no")
    table = pd.DataFrame({"a": a, "b": b, "died": died})
    return study_of(table, costs=costs, max_cost=max(costs.values()))


@pytest.mark.parametrize(
    ("shared", "costs", "phrase"),
    [
        (0.999, {"a": 1, "b": 1}, None),
        (0.0, {"a": 1, "b": 1}, "of cases differently. Take whichever is easier to collect"),
        (0.0, {"a": 0.2, "b": 0.6}, "and costs 0.40 a case less. Take that one if"),
    ],
)
def test_rivals_are_named_only_where_the_choice_matters(shared, costs, phrase):
    said = []
    for seed in range(14):
        found = assessed(two_markers(seed, shared, costs), folds=2)
        cautions = [text for text in found.cautions if "cannot tell" in text]
        assert bool(cautions) == bool(found.rivals)
        assert not (cautions and set(found.choices) == {found.variables})
        said += cautions
    assert any(phrase in text for text in said) if phrase else not said
