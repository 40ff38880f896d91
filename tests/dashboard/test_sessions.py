"""What sessions share, and what they must not."""

import gc
import weakref

import pandas as pd
import pytest

import frugalfit as ff
from frugalfit.dashboard.server.sharing import example_name, result_key, work_key
from frugalfit.dashboard.state import State
from frugalfit.scoring.criteria import CrossValidation
from frugalfit.scoring.tallies import TallyStore
from frugalfit.selection.recipe import Recipe

ALONE = 1
"""The subset that is fitted by itself before a search, to load the kernels."""


@pytest.fixture
def study(small):
    return small.replace(criterion="crossval")


@pytest.fixture
def tallied(monkeypatch):
    """The size of each batch of subsets that is fitted, except for batches of one."""
    sizes = []
    add_rounds = CrossValidation.add_rounds

    def counting(self, subsets, *rest):
        if len(subsets) > 1 and self.learner._rows == 303:
            sizes.append(len(subsets))
        return add_rounds(self, subsets, *rest)

    monkeypatch.setattr(CrossValidation, "add_rounds", counting)
    monkeypatch.setattr(State, "assess", lambda *_: None)
    return sizes


def with_a_column_of_names(study):
    return study.replace(table=study.sample.source.frame.assign(patient="a name"))


def test_an_example_is_fitted_once_for_all_prices(study, tallied):
    studies = [study, study, study.replace(costs={"age": 70}), study.replace(max_cost=9)]
    first = State(study, method="exhaustive", seed=801)
    first.wait()
    others = [State(x, method="exhaustive", seed=801) for x in studies]
    results = [state.wait() for state in others]
    assert sum(tallied) == 2**7 - ALONE
    for own, result in zip(studies, results, strict=True):
        assert result.study is own
        pd.testing.assert_frame_equal(
            result.top(None), ff.search(own, "exhaustive", seed=801).top(None)
        )


@pytest.mark.parametrize("method", ["auto", "race", "tabu"])
def test_searches_side_by_side_end_as_they_do_alone(method):
    heart = ff.example("heart").replace(criterion="crossval")
    studies = [heart.replace(costs={"chest_pain": price}) for price in (1, 1, 60, 300)]
    states = [State(x, method=method, evaluations=3000, seed=802) for x in studies]
    for own, state in zip(studies, states, strict=True):
        alone = ff.search(own, method, evaluations=3000, seed=802)
        pd.testing.assert_frame_equal(state.wait().top(None), alone.top(None))


def test_an_upload_is_never_shared_or_kept(study, tallied):
    upload = with_a_column_of_names(study)
    assert upload.fingerprint == study.fingerprint
    states = [State(upload, method="exhaustive", seed=803) for _ in range(2)]
    result, _ = (state.wait() for state in states)
    assert sum(tallied) == 2 * (2**7 - ALONE) and result_key(result) is None
    kept = [weakref.ref(x) for x in (upload.sample, result.criterion, result.tallies.blocks[0])]
    del upload, states, result, _
    gc.collect()
    assert [x() for x in kept] == [None] * 3


def test_only_the_example_itself_with_our_own_code_has_a_key(study):
    class Mine(ff.Tabu):
        pass

    assert example_name(study.replace(costs={"age": 9})) == "heart"
    assert example_name(study.replace(about="Our ward, 2026")) is None
    assert work_key(study, Recipe(Mine())) is None
    recipes = [Recipe(), Recipe(seed=1), Recipe(splits=6), Recipe("exhaustive", 9), Recipe("tabu")]
    keys = {work_key(x, recipe) for x in (study, study.replace(max_cost=3)) for recipe in recipes}
    assert len(keys) == 10 and None not in keys


def test_the_examples_store_keeps_to_its_capacity(study, monkeypatch):
    store = TallyStore(100_000)
    monkeypatch.setattr("frugalfit.dashboard.server.sharing.EXAMPLE_TALLIES", store)
    for seed in range(810, 816):
        state = State(study.replace(excluded=study.variables[4:]), splits=6, seed=seed)
        assert state.wait().criterion.store is store and state.models.pick
    assert 0 < store._indexes.currsize <= 100_000


def test_an_edit_keeps_progress_that_was_not_yet_drawn(study, tallied):
    state = State(with_a_column_of_names(study), method="exhaustive")
    state.wait()
    state.change(excluded=study.variables[8:])
    state.search._run.wait()
    state.change(costs={"age": 9})
    assert not state.search.running and len(state.result.ranking) == sum(tallied) + ALONE == 2**8


def test_nothing_holds_on_to_a_dashboard_that_has_drawn_its_pictures(study, tallied):
    explorer = ff.Explorer(with_a_column_of_names(study))
    explorer.__panel__()
    explorer.wait()
    kept = weakref.ref(explorer.study.sample)
    del explorer
    for _ in range(3):
        gc.collect()
    assert kept() is None
