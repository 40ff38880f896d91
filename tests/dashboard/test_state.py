import random
import threading

import numpy as np
import pandas as pd
import pytest
from bokeh.models import Plot

import frugalfit as ff
from frugalfit.dashboard.select_page import SelectPage
from frugalfit.dashboard.server.sharing import EXAMPLE_TALLIES
from frugalfit.dashboard.state import State
from frugalfit.plots import selection
from frugalfit.scoring.criteria import CrossValidation


def fresh(study, method="exhaustive", **options):
    return ff.search(study, method, progress=False, workers=1, **options).top()


@pytest.fixture
def state(small):
    state = State(small, method="exhaustive")
    state.wait()
    return state


def test_a_pick_loses_a_variable_that_the_reference_model_no_longer_sees(small):
    state, (first, second) = State(small.replace(criterion="reference")), small.variables[:2]
    state.wait()
    state.pick = [first, second]
    state.change(excluded=[first])
    state.wait()
    assert state.models.pick.variables == (second,)


@pytest.mark.parametrize("criterion", ["crossval", "reference"])
def test_it_searches_by_itself_as_python_does(criterion):
    study = ff.example("heart").replace(criterion=criterion)
    result = State(study).wait()
    expected = ff.search(study, progress=False, workers=1)
    assert result.finished and result.method == expected.method
    pd.testing.assert_frame_equal(result.top(None), expected.top(None))


def test_an_edit_after_a_screening_ranks_again_at_once_and_then_settles():
    state = State(ff.example("heart").replace(criterion="crossval"))
    state.wait()
    state.change(costs={"chest_pain": 900})
    assert state.result.study is state.study and state.result.provisional
    pd.testing.assert_frame_equal(state.wait().top(), fresh(state.study, "auto"))
    assert state.settled


def test_an_edit_ranks_again_at_once_with_no_fit(state, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(CrossValidation, "add_rounds", None)
        state.change(costs={"chest_pain": 900}, payoffs=ff.Payoffs(0, -5000, -2500, 0))
    assert not state.search.running
    pd.testing.assert_frame_equal(state.result.top(), fresh(state.study))


def test_an_edit_that_admits_new_models_resumes_the_search(state):
    state.change(excluded=state.study.variables[8:])
    assert state.result.provisional and state.search.running
    pd.testing.assert_frame_equal(state.wait().top(), fresh(state.study))


@pytest.mark.parametrize("seed", range(3))
def test_the_result_always_belongs_to_the_study_whatever_the_order_of_edits(small, seed):
    state, rng, seen = State(small), random.Random(seed), []
    state.param.watch(lambda *_: seen.append((state.result, state.study)), ["study", "result"])
    edits = [
        lambda: state.change(costs={rng.choice(small.candidates): rng.uniform(0, 200)}),
        lambda: state.change(max_cost=rng.choice([None, 3, 150])),
        lambda: state.change(prevalence=rng.choice([None, 0.2])),
        lambda: state.change(excluded=small.variables[rng.randint(5, 7) :]),
        lambda: setattr(state, "seed", rng.randint(0, 2)),
        state.search.stop,
        state.search.poll,
        state.run,
        state.wait,
    ]
    for _ in range(30):
        rng.choice(edits)()
    state.run()
    pd.testing.assert_frame_equal(state.wait().top(), fresh(state.study, seed=state.seed))
    assert all(result is None or result.study is study for result, study in seen)


def test_a_method_starts_afresh_and_follows_its_settings(state, small):
    state.param.update(method="tabu", evaluations=600)
    assert state.result is None and isinstance(state.optimizer, ff.Tabu)
    state.optimizer.n_star = 2
    expected = fresh(small, ff.Tabu(n_star=2), evaluations=600)
    pd.testing.assert_frame_equal(state.wait().top(), expected)
    state.optimizer = ff.Genetic(population=10)
    assert state.method == "genetic" and state.wait().recipe.method.population == 10
    state.method = "auto"
    assert state.optimizer is None


def test_edits_take_effect_in_order_whether_slow_or_not(state):
    released = threading.Event()

    def slow_edit(study):
        released.wait(30)
        return study.replace(costs={"age": 5, "sex": 5})

    state.edit(slow_edit, slow=True)
    state.change(costs={"age": -1})
    state.change(costs={"age": 7})
    released.set()
    costs = state.wait().study.costs
    assert (costs.total(["age"]), costs.total(["sex"])) == (7, 5) and "-1" in state.message


def test_another_study_drops_the_edits_that_are_waiting(state, small):
    state.edit(lambda study: study.replace(title="Lost"), slow=True)
    state.study = other = small.replace(max_cost=9)
    assert state.wait().study is other


def test_a_view_sees_no_stale_result_whatever_else_changes_with_the_study(state, small):
    seen = []
    state.param.watch(lambda *_: seen.append(state.result.study is state.study), "message")
    state.param.update(message="First in the batch.", study=small.replace(max_cost=9))
    assert seen == [True]


def test_a_new_cutoff_needs_no_search(state):
    state.cutoff = "break-even"
    assert not state.search.running and set(state.result.top()["cutoff"]) == {0.25}


@pytest.mark.parametrize("seconds", [1.0, 0.0], ids=["at once", "in the background"])
def test_the_models_in_view_score_as_evaluate_does(small, seconds, monkeypatch):
    monkeypatch.setattr("frugalfit.dashboard.state.models_in_view._AT_ONCE_SECONDS", seconds)
    state = State(small, pick=["thallium_scan", "age"])
    state.selected = ()
    state.wait()
    expected = ff.evaluate(small, [("age", "thallium_scan"), ()], progress=False)
    found = [state.models.pick, state.models.selected]
    assert [model.utility for model in found] == pytest.approx(list(expected["utility"]))


def test_other_data_clears_the_result_and_the_choices(state):
    state.param.update(pick=["age"], selected=("sex",))
    state.example = "credit"
    assert (state.result, state.pick, state.selected, state.example) == (None, [], None, "credit")
    state.search.clear()


def test_it_takes_only_a_study():
    with pytest.raises(ff.InputError, match="takes a Study, not str"):
        State("heart")


@pytest.mark.parametrize(
    "setting",
    [{"cutoff": 0.4}, {"seconds": 600}, {"splits": [(range(200), range(200, 303))]}],
    ids=["cutoff", "seconds", "splits"],
)
def test_an_adopted_result_keeps_the_settings_that_no_field_can_show(small, setting):
    explorer = ff.Explorer(ff.search(small, "exhaustive", progress=False, workers=1, **setting))
    page = SelectPage(explorer)
    page.settings.layout.open = True
    explorer.change(costs={"age": 30})
    assert not explorer.search.running and "cannot show" in page.settings.note.object
    pd.testing.assert_frame_equal(explorer.result.top(), fresh(explorer.study, **setting))
    explorer.seed = 2
    pd.testing.assert_frame_equal(explorer.wait().top(), fresh(explorer.study, seed=2, **setting))
    assert (explorer.result.recipe.seconds == 600) == ("seconds" in setting)
    explorer.change(table=small.table.head(150))
    pd.testing.assert_frame_equal(explorer.wait().top(), fresh(explorer.study, seed=2))
    assert not page.settings.note.object


def test_an_edit_of_its_field_ends_a_carried_setting(small):
    explorer = ff.Explorer(ff.search(small, cutoff=0.4, progress=False, workers=1))
    explorer.cutoff = "break-even"
    assert set(explorer.wait().top()["cutoff"]) == {0.25}


def test_a_refilled_picture_holds_what_a_new_one_would(state, monkeypatch):
    def drawn(root):
        sources = [line.data_source.data for line in root.select_one({"type": Plot}).renderers]
        return [{name: list(column) for name, column in data.items()} for data in sources]

    page = SelectPage(state)
    panes = [page.by_size._pane, page.details.curve._pane]
    roots = [pane.get_root() for pane in panes]
    before = list(map(drawn, roots))
    with monkeypatch.context() as patch:
        patch.delattr(selection, "picture")
        state.change(costs={"chest_pain": 900})
        state.selected = ("age",)
    assert all(drawn(root) != old for root, old in zip(roots, before, strict=True))
    assert list(map(drawn, roots)) == [drawn(pane.get_root()) for pane in panes]


def test_the_shared_tallies_do_not_count_against_the_cache_of_results(monkeypatch):
    monkeypatch.setattr(EXAMPLE_TALLIES, "ballast", np.empty(2**30, np.uint8), raising=False)
    first, second = (State(evaluations=137, seed=41).wait() for _ in range(2))
    assert first.tallies is second.tallies


def test_an_optimizer_that_was_replaced_is_no_longer_followed(small):
    old = ff.Tabu()
    state = State(small.replace(payoffs=None), optimizer=old)
    heard = []
    state.method = "genetic"
    state.param.watch(heard.append, "optimizer")
    old.n_star = 3
    assert not heard and not old.param.watchers.get("n_star", {}).get("value")
    state.optimizer = old
    old.n_star = 4
    assert len(heard) == 2


def test_a_failure_to_score_a_pick_is_told_and_the_next_pick_is_tried(small, monkeypatch):
    def failing(*_):
        yield from ()
        raise ff.InputError("No memory.")

    state = State(small)
    state.wait()
    with monkeypatch.context() as patch:
        patch.setattr("frugalfit.dashboard.state.models_in_view._AT_ONCE_SECONDS", 0.0)
        patch.setattr(ff.Result, "is_ready", lambda *_: False)
        patch.setattr(ff.Result, "prepare_job", failing)
        state.pick = ["age"]
        state.wait()
    assert state.scoring.error == "No memory." and "No memory." in state.notice
    state.pick = ["sex"]
    state.wait()
    assert state.models.pick.variables == ("sex",) and state.notice == state.scoring.error == ""
