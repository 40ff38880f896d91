import pickle

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import frugalfit as ff
from frugalfit.runs.jobs import drain
from frugalfit.runs.workers import Workers
from frugalfit.scoring.criteria import CrossValidation, make_criterion
from frugalfit.scoring.scorer import tally
from frugalfit.scoring.tallies import TallyStore
from frugalfit.selection.recipe import Recipe
from frugalfit.selection.search import start_job
from oracle import toy_study


def tallies_of(criterion, subsets, rounds, store):
    with Workers(1) as workers:
        blocks = filter(None, tally(criterion, subsets, rounds, workers, store))
        return {s: x for block in blocks for s, x in zip(block.subsets, block.tallies, strict=True)}


@pytest.mark.parametrize("capacity", [0, 20_000, 10**8])
@pytest.mark.parametrize("seed", range(3))
def test_what_a_store_holds_changes_no_tally(capacity, seed):
    rng, store = np.random.default_rng(seed), TallyStore(capacity)
    criterion = make_criterion(toy_study(), 24, 0)
    for _ in range(12):
        subsets, rounds = rng.integers(16, size=5).tolist(), int(rng.choice([1, 2, 4, 8]))
        found = tallies_of(criterion, subsets, rounds, store)
        fresh = tallies_of(criterion, subsets, rounds, TallyStore())
        assert found.keys() == set(subsets)
        assert all(np.array_equal(found[subset], fresh[subset]) for subset in subsets)
        assert sum(store.index(criterion.identity, r).bytes for r in (1, 2, 4, 8)) <= capacity


def test_with_a_shared_store_what_ifs_and_repeats_fit_nothing_twice(monkeypatch):
    study = toy_study(8)
    start = drain(start_job(study, Recipe(), TallyStore(shared=True)), "", False)
    result = ff.search(study, "race", evaluations=600, resume=start)

    def answers():
        return ff.break_even_prices(result).table, ff.assess(result).table()

    first = answers()
    monkeypatch.setattr(CrossValidation, "add_rounds", None)
    for before, after in zip(first, answers(), strict=True):
        assert_frame_equal(before, after)


def test_searches_that_start_from_one_store_share_their_tallies(monkeypatch):
    store, study = TallyStore(), toy_study()

    def search():
        return ff.search(study, resume=drain(start_job(study, Recipe(), store), "", False)).top()

    first = search()
    monkeypatch.setattr(CrossValidation, "add_rounds", None)
    assert_frame_equal(search(), first)


def test_a_prepared_model_needs_no_fit_at_other_prices(monkeypatch):
    result, names = ff.search(toy_study(), "race", evaluations=30), ("x4", "x5")
    assert not result.is_ready(names)
    assert drain(result.prepare_job([names]), "", False) == 1
    monkeypatch.setattr(CrossValidation, "add_rounds", None)
    monkeypatch.delattr(type(result.criterion.learner), "fit")
    dearer = result.reprice(costs={"x4": 5, "x5": 1})
    assert dearer.is_ready(names)
    assert dearer.model(names).rule().cost == 6


def test_caches_stay_behind_when_a_criterion_is_sent_to_a_worker():
    result = ff.search(toy_study())
    result.rule()
    sent = pickle.loads(pickle.dumps(result.criterion))
    assert not sent.store.index(sent.identity, 1).blocks
    assert not sent.has_cached(("fit", result.model().variables))
