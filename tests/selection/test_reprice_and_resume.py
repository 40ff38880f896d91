"""A result takes new prices, or goes on searching, from the fits that it has."""

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import frugalfit as ff
from frugalfit.scoring.criteria import CrossValidation
from frugalfit.selection.search import search_job
from oracle import FEES, thirds, toy_study


@pytest.fixture
def fitted(monkeypatch):
    """Lists the number of (model, round) pairs in each call to the engine."""
    calls, add_rounds = [], CrossValidation.add_rounds

    def counting(self, subsets, tallies, start, stop, halt):
        calls.append(len(subsets) * (stop - start))
        return add_rounds(self, subsets, tallies, start, stop, halt)

    monkeypatch.setattr(CrossValidation, "add_rounds", counting)
    return calls


@pytest.mark.parametrize("seed", range(4))
def test_a_repriced_enumeration_equals_a_fresh_one_and_fits_nothing(seed, fitted):
    study, rng = toy_study(seed=seed, costs=FEES), np.random.default_rng(seed)
    changes = {
        "costs": {"lab": rng.uniform(0, 3), "x1": rng.uniform(0, 3)},
        "payoffs": ff.Payoffs.from_ratios(rng.uniform(5, 90), rng.uniform(0.2, 9), rng.random()),
        "max_cost": rng.uniform(1, 4),
        "excluded": ["x4"],
    }
    fresh, result = (
        ff.search(study.replace(**changes), "exhaustive"),
        ff.search(study, "exhaustive"),
    )
    fitted.clear()
    repriced = result.reprice(**changes)
    assert_frame_equal(repriced.top(None), fresh.top(None), check_exact=True)
    assert not fitted
    assert not repriced.provisional


@pytest.mark.parametrize("method", ["race", "tabu"])
@pytest.mark.parametrize("criterion", ["reference", "crossval"])
def test_a_finished_answer_does_not_depend_on_earlier_prices(method, criterion):
    settings = {"method": method, "evaluations": 300, "workers": 1}
    first = ff.search(toy_study(14, criterion=criterion), **settings)
    repriced = first.reprice(costs={"x0": 30, "x5": 0})
    fresh = ff.search(repriced.study, **settings)
    stopped = next(search_job(repriced.study, first.recipe, repriced)).value
    assert len(stopped.ranking) == len(first.ranking)
    for earlier in (first, repriced, stopped):
        resumed = ff.search(repriced.study, resume=earlier, workers=1)
        assert_frame_equal(resumed.top(None), fresh.top(None), check_exact=True)
        assert resumed.status == fresh.status


def test_a_repriced_shortcut_is_provisional_until_it_is_resumed(fitted):
    study = toy_study(11, 800)
    repriced = ff.search(study).reprice(costs={"x0": 30})
    fresh = ff.search(repriced.study)
    fitted.clear()
    resumed = ff.search(repriced.study, resume=repriced)
    assert repriced.provisional
    assert "Provisional" in repr(repriced)
    assert not resumed.provisional
    assert_frame_equal(resumed.top(), fresh.top(), check_exact=True)
    assert 0 < 3 * sum(fitted) <= fresh.evaluations - 3 * 2**11


def test_lifting_a_cap_is_provisional_and_tightening_it_is_not():
    result = ff.search(toy_study(max_cost=1.5), "exhaustive")
    assert result.reprice(max_cost=None).provisional
    assert not result.reprice(max_cost=1).provisional
    assert result.reprice(max_cost=1).top(None)["cost"].max() <= 1


def test_more_splits_go_on_from_the_tallies_already_made(fitted):
    study = toy_study()
    brief, full = ff.search(study, "exhaustive", splits=12), ff.search(study, "exhaustive")
    fitted.clear()
    assert_frame_equal(
        ff.search(study, splits=48, resume=brief).top(None), full.top(None), check_exact=True
    )
    assert sum(fitted) == 64 * 12
    assert_frame_equal(ff.search(study, splits=12, resume=full).top(None), brief.top(None))


def test_tallies_from_other_data_are_refused():
    result = ff.search(toy_study())
    with pytest.raises(ff.InputError, match="other data"):
        ff.search(toy_study(seed=1), resume=result)
    with pytest.raises(ff.InputError, match="alters the fits"):
        result.reprice(prevalence=0.01)


def test_a_budget_cuts_an_enumeration_short_and_it_resumes():
    study = toy_study()
    part = ff.search(study, "exhaustive", evaluations=1000)
    assert (part.finished, part.evaluations, len(part.ranking)) == (False, 960, 20)
    whole = ff.search(study, resume=part, evaluations=10**6)
    assert whole.finished
    assert_frame_equal(whole.top(None), ff.search(study, "exhaustive").top(None))


def test_resuming_completes_an_enumeration_whose_budget_is_spent():
    study = toy_study()
    whole = ff.search(study, resume=ff.search(study, "exhaustive", evaluations=1000))
    assert whole.finished
    assert len(whole.ranking) == 64


def test_under_the_reference_criterion_an_exclusion_needs_a_resume_not_a_reprice():
    study = toy_study(criterion="reference")
    result, without = ff.search(study, cutoff=0.3), study.replace(excluded=["x0"])
    with pytest.raises(ff.InputError, match=r"reference model.*resume=result"):
        result.reprice(excluded=["x0"])
    resumed = ff.search(without, resume=result)
    assert_frame_equal(resumed.top(), ff.search(without, cutoff=0.3).top())


def test_listed_splits_are_used_when_resuming_a_reference_search():
    study, splits = toy_study(criterion="reference"), thirds(400, 2)
    resumed = ff.search(study, resume=ff.search(study), splits=splits)
    assert_frame_equal(resumed.top(), ff.search(study, splits=splits).top())
