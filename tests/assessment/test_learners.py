"""The assessment and the what-if calls under each learner, and what a price edit fits again."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import frugalfit as ff
from clinic import PAYOFFS, clinic, clinic_table
from frugalfit.assessment.holdout.cases import outer_folds
from frugalfit.assessment.sensitivity import what_if
from frugalfit.models.learners.points import PointsLearner
from frugalfit.models.reference import blend
from frugalfit.selection import repeats
from stripes import stripes

QUIET = {"workers": 1, "progress": False}


class Pickling(ThreadPoolExecutor):
    """Shares no object with its caller, as another process would not."""

    def submit(self, function, *arguments):
        def copy(value):
            return pickle.loads(pickle.dumps(value))

        return super().submit(lambda: copy(function(*copy(arguments))))


def calls_of(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(1) or original(*given))
    return calls


@pytest.mark.parametrize("where", ["small table", "large table", "executor"])
def test_a_price_edit_fits_no_reference_again(monkeypatch, where):
    if where == "large table":
        monkeypatch.setattr(repeats, "_KEPT_CELLS", 0)
    study = clinic(criterion="reference")
    result = ff.search(study, **QUIET)
    references = calls_of(monkeypatch, blend, "_fit")
    with Pickling(1) as executor:
        settings = QUIET | {"folds": 3, "executor": executor if where == "executor" else None}
        ff.assess(result, **settings)
        assert len(references) == 3
        rules = calls_of(monkeypatch, PointsLearner, "fit")
        ff.assess(result.reprice(costs={"noise": 3.5}), **settings)
        assert bool(rules) == (where != "small table")
        found = ff.assess(result.reprice(costs={"marker": 30}), **settings)
    assert len(references) == 3
    afresh = ff.search(clinic(criterion="reference").replace(costs={"marker": 30}), **QUIET)
    pd.testing.assert_frame_equal(found.table(), ff.assess(afresh, folds=3, **QUIET).table())


def test_a_result_keeps_none_of_its_repeats_tallies():
    study = ff.populations.simulated(11, seed=2).study(300)
    result = ff.search(study, **QUIET)
    ff.assess(result, folds=2, **QUIET)
    parts = result.criterion.cached("parts", dict).values()
    kept = [result.criterion, *(fits.criterion for fits in parts)]
    held = sum(index.bytes for criterion in kept for index in criterion.store._indexes.values())
    assert len(kept) == 3
    assert held == sum(block.tallies.nbytes for block in result.tallies.blocks)


def test_the_gain_of_trees_is_that_of_trees_fitted_without_each_fold():
    study = stripes()
    found = ff.assess(ff.search(study, **QUIET), folds=3, **QUIET)
    folds = outer_folds(study, 3, 0)
    acted = np.empty(folds.size, bool)
    for fold, variables in enumerate(found.choices):
        trees = ff.search(study.take(folds != fold).replace(learner="trees"), **QUIET)
        rule = trees.model(variables).rule(PAYOFFS.break_even)
        acted[folds == fold] = rule.decide(study.table[folds == fold])
    gain = (acted.astype(int) - found.chosen.flagged) * np.where(study.y, 50, -20)
    assert found.trees_gain.value == pytest.approx(gain.mean())
    assert found.trees_are_better and "set the learner to trees" in repr(found)


def test_trees_are_not_tried_where_the_reference_has_no_use_for_them():
    for criterion in ("reference", "crossval"):
        found = ff.assess(ff.search(clinic(criterion=criterion), **QUIET), folds=2, **QUIET)
        assert found.trees_gain is None and not found.trees_are_better


@pytest.mark.parametrize(
    "learner", ["linear", "trees", DecisionTreeClassifier(max_depth=3, random_state=0)]
)
def test_every_call_works_with_groups_prevalence_constraints_and_an_executor(learner):
    table = clinic_table().assign(patient=np.arange(240) // 2, site=np.arange(240) % 5)
    limits = {"required": ["age"], "max_cost": 2, "groups": "patient", "prevalence": 0.3}
    study = clinic(table, criterion="reference", learner=learner, **limits)
    result = ff.search(study.replace(costs={"ward": 0}), **QUIET)
    with Pickling(1) as executor:
        found = ff.assess(result, folds=2, executor=executor, **QUIET)
        for call in (ff.frontier, ff.break_even_prices, ff.payoff_map):
            assert call(result, executor=executor, **QUIET).best == found.variables
    pd.testing.assert_frame_equal(found.table(), ff.assess(result, folds=2, **QUIET).table())
    assert all("age" in names and "noise" not in names for names in found.choices)
    for source in (found, result):
        assert np.isfinite(ff.decision_curve(source).table["net_benefit"]).all()
    assert ff.compare_providers(result, "site").flags["cases"].tolist() == [48] * 5


def test_points_propose_the_subsets_that_trees_score(monkeypatch):
    population = ff.populations.simulated(8, seed=2)
    result = ff.search(population.study(300, learner="trees"), **QUIET)
    monkeypatch.setattr(what_if, "_LISTABLE", 0)
    scored = calls_of(monkeypatch, type(result.criterion.learner), "held_out")
    prices = ff.break_even_prices(result, **QUIET)
    assert prices.coverage == "searched" and 0 < len(scored) < 2**8 / 3
    best = result.model(prices.best).utility
    for row in prices.table.dropna().itertuples():
        other = result.model(set(prices.best) - set(row.drops) | set(row.adds))
        assert abs(row.change) == pytest.approx(best - other.utility, abs=1e-6)


def u_shape(**settings):
    """The risk is high at both ends of `u`, which a straight line cannot see."""
    rng = np.random.default_rng(0)
    x, u = rng.normal(size=(2, 600))
    died = rng.random(600) < expit(x + 1.5 * u**2 - 2)
    # Each case has a twin with the opposite `u`, so that its slope is exactly 0.
    table = pd.DataFrame({"x": [*x, *x], "u": [*u, *-u], "died": [*died, *died]})
    table["site"] = np.where(table["u"].abs() > 1.5, 0, 1 + table.index % 5)
    return clinic(table, **{"costs": {"x": 0.1, "u": 50}, "criterion": "reference"} | settings)


def test_a_variable_is_called_useless_only_as_far_as_that_was_shown(monkeypatch):
    def status(**settings):
        found = ff.break_even_prices(ff.search(u_shape(**settings), **QUIET), **QUIET)
        said = found.table.set_index("name").loc["u", "status"]
        assert said == "not bought" or any(said in note.lower() for note in found.notes)
        return said

    assert status() == "not bought"
    assert status(criterion="crossval") == "no gain as a line"
    assert status(costs=ff.Costs.of({"x": 0.1, "u": 1}, {"u": ("lab", 50)})) == "not worth its fee"
    monkeypatch.setattr(what_if, "_LISTABLE", 0)
    assert status(criterion="crossval") == "no gain found"


@pytest.mark.parametrize("criterion", ["reference", "crossval"])
def test_the_full_model_explains_what_a_cheap_rule_that_bends_does(criterion):
    study = u_shape(costs={"x": 0.1, "u": 0.1}, criterion=criterion, learner="points")
    flags = ff.compare_providers(ff.search(study, **QUIET), "site").flags
    assert flags.loc[0, ["ratio_cheap", "ratio_full"]].tolist() == pytest.approx([1, 1], abs=0.1)


def test_a_classifier_that_learns_its_rows_by_heart_still_flags_a_provider():
    table = clinic_table(600).assign(site=np.arange(600) % 4)
    table.loc[table["site"] == 0, "died"] = "yes"
    learner = KNeighborsClassifier(25, weights="distance")
    result = ff.search(clinic(table, criterion="reference", learner=learner), **QUIET)
    assert ff.compare_providers(result, "site", model=["age"]).flags["flag_cheap"][0] == "high"
