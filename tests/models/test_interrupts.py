"""Ctrl-C inside a step of a larger piece of work must stop it, and leave nothing half made."""

import inspect
import pickle
import signal
from itertools import count, cycle

import numpy as np
import pytest

import frugalfit as ff
from frugalfit.models.logistic import Logistic
from frugalfit.models.penalized.scorer import PenaltyScorer
from frugalfit.models.selectors.entry import enter_in_order_job
from frugalfit.models.selectors.garrote import garrote_job
from frugalfit.models.selectors.lasso import lasso_job
from frugalfit.models.selectors.sparse import SparseSolver
from frugalfit.models.selectors.stepwise import stepwise_job
from frugalfit.runs.jobs import Pace


def interrupt(monkeypatch, owner, name, after):
    calls = count()
    method = getattr(owner, name)

    def interrupted(*arguments):
        if next(calls) == after:
            raise KeyboardInterrupt
        return method(*arguments)

    monkeypatch.setattr(owner, name, interrupted)
    monkeypatch.setattr(Pace, "due", lambda _: True)


def long_fit():
    rng = np.random.default_rng(0)
    return Logistic(rng.normal(size=(100_000, 20)), rng.random(100_000)).fit


def long_lasso():
    model = ff.lasso(ff.populations.simulated(20).study(50_000), 0.01)
    solver = SparseSolver(model.design, model.fixed_recipe.make_problem, np.ones(50_000), 1e-14)
    penalties = cycle([0.01, 0.0101])
    return lambda: solver.solve(next(penalties))


@pytest.mark.parametrize("prepare", [long_fit, long_lasso])
def test_ctrl_c_inside_the_kernel_stays_an_interruption(prepare):
    fit = prepare()
    fit()

    def fit_until_stopped():
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.005)
        for _ in range(1000):
            fit()

    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            fit_until_stopped()
    finally:
        signal.signal(signal.SIGVTALRM, before)


def test_the_frontier_never_shows_an_unfinished_lasso(monkeypatch):
    study = ff.example("heart")
    result = ff.search(study.take(np.arange(250)), evaluations=300)
    interrupt(monkeypatch, SparseSolver, "solve", after=25)
    with pytest.raises(KeyboardInterrupt):
        ff.frontier(result)
    marks = ff.frontier(result).marks.set_index("method")
    assert marks.loc["lasso", "variables"] == ff.lasso(result.study).variables


@pytest.mark.parametrize(
    "work",
    [ff.garrote, lambda study: ff.stepwise(study).path, lambda study: ff.lasso(study).path],
    ids=["garrote", "stepwise path", "lasso path"],
)
def test_nothing_is_built_on_an_unfinished_penalty(work, monkeypatch):
    interrupt(monkeypatch, PenaltyScorer, "score", after=3)
    with pytest.raises(KeyboardInterrupt):
        work(ff.example("heart"))


@pytest.mark.parametrize("job", [stepwise_job, enter_in_order_job, lasso_job, garrote_job])
def test_a_job_reports_progress_and_its_call_shows_the_same_arguments(job):
    study = ff.example("heart")
    call = getattr(ff, job.__name__.removesuffix("_job"))
    *early, last = job(study)
    fractions = [snapshot.fraction for snapshot in (*early, last)]
    assert fractions == sorted(fractions) and fractions[0] < 0.5 and fractions[-1] == 1
    assert all(snapshot.value is None for snapshot in early)
    assert last.value.variables == call(study, progress=False).variables
    assert inspect.signature(call).parameters == inspect.signature(job).parameters
    assert pickle.loads(pickle.dumps(call)) is call
