"""Ctrl-C inside a step of a larger piece of work must stop it, and leave nothing half made."""

import signal
from itertools import count

import numpy as np
import pytest

import frugalfit as ff
from frugalfit.models.logistic import Logistic
from frugalfit.models.penalty_scores import Scorer
from frugalfit.models.sparse import Problem
from frugalfit.runs.jobs import Pace


def interrupt(monkeypatch, owner, name, after):
    calls, method = count(), getattr(owner, name)

    def interrupted(*arguments):
        if next(calls) == after:
            raise KeyboardInterrupt
        return method(*arguments)

    monkeypatch.setattr(owner, name, interrupted)
    monkeypatch.setattr(Pace, "due", lambda _: True)


def test_ctrl_c_inside_the_kernel_stays_an_interruption():
    rng = np.random.default_rng(0)
    logistic = Logistic(rng.normal(size=(100_000, 20)), rng.random(100_000))
    logistic.fit()

    def fit_until_stopped():
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.005)
        for _ in range(1000):
            logistic.fit()

    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            fit_until_stopped()
    finally:
        signal.signal(signal.SIGVTALRM, before)


def test_the_frontier_never_shows_an_unfinished_lasso(monkeypatch):
    study = ff.example("heart")
    result = ff.search(study.take(np.arange(250)), evaluations=300)
    interrupt(monkeypatch, Problem, "solve", after=25)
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
    interrupt(monkeypatch, Scorer, "score", after=3)
    with pytest.raises(KeyboardInterrupt):
        work(ff.example("heart"))
