import os
import threading
import time
from collections import Counter

import pytest

from frugalfit.runs import scheduler
from frugalfit.runs.background import Run
from frugalfit.runs.jobs import Pace, Snapshot
from frugalfit.runs.processes import worker_processes
from frugalfit.runs.scheduler import SCHEDULER, Scheduler, Tenant
from frugalfit.runs.sharing import SharedJobs
from frugalfit.runs.workers import Workers


@pytest.fixture(autouse=True)
def short_slices(monkeypatch):
    monkeypatch.setattr(scheduler, "SLICE_SECONDS", 0.002)
    monkeypatch.setattr(scheduler, "OVERRUN_SECONDS", 60)


class Cores:
    """Notes who worked, and how many at once."""

    def __init__(self):
        self.now = []
        self.most = 0
        self.steps = Counter()

    def work(self, name):
        self.now.append(name)
        self.most = max(self.most, len(self.now))
        time.sleep(0.003)
        self.steps[name] += 1
        self.now.remove(name)

    def job(self, name, total):
        while self.steps.total() < total:
            self.work(name)
            yield Snapshot(name, 0.5)


def blocked(gate, entered=None):
    if entered:
        entered.set()
    gate.wait(60)
    yield Snapshot("done", 1.0)


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def finish(runs):
    for run in runs:
        run.wait(60)
    assert [(run.running, run.error) for run in runs] == [(False, None)] * len(runs)


def test_a_pause_holds_jobs_until_its_outermost_block_ends(monkeypatch):
    monkeypatch.setattr(scheduler, "_LONGEST_PAUSE_SECONDS", 60)
    queue, cores = Scheduler(1), Cores()
    with queue.paused():
        with queue.paused():
            run = Run(cores.job("held", 5), Tenant(queue))
        until(cores.steps.total)
        time.sleep(0.05)
        assert cores.steps.total() == 1
    until(lambda: not run.running)
    assert cores.steps.total() == 5


def test_a_pause_ends_when_it_waits_for_a_job_or_lasts_too_long(monkeypatch):
    queue = Scheduler(1)
    with queue.paused():
        overdue = Run(Cores().job("overdue", 5), Tenant(queue))
        until(lambda: not overdue.running)
    monkeypatch.setattr(scheduler, "_LONGEST_PAUSE_SECONDS", 600)
    with queue.paused():
        finish([Run(Cores().job("awaited", 5), Tenant(queue))])


def test_a_tenant_with_many_jobs_gets_no_more_than_one_with_one():
    queue = Scheduler(1)
    cores = Cores()
    greedy, modest = Tenant(queue), Tenant(queue)
    runs = [Run(cores.job("greedy", 200), greedy) for _ in range(8)]
    finish([*runs, Run(cores.job("modest", 200), modest)])
    assert cores.most == 1 and 60 < cores.steps["modest"] < 140


def test_the_threads_of_a_job_are_scheduled_too():
    queue = Scheduler(2)
    cores = Cores()

    def long_task(*_):
        pace = Pace()
        for _ in range(5):
            cores.work("task")
            pace.due()
        return True

    def job():
        with Workers(4) as workers:
            yield Snapshot(list(workers.map(long_task, None, range(4))), 1.0)

    finish([Run(job(), Tenant(queue)) for _ in range(4)])
    assert cores.most == 2 and cores.steps["task"] == 80


def test_each_tenant_knows_its_place_and_an_abandoned_job_never_begins():
    queue = Scheduler(1)
    gate = threading.Event()
    entered = threading.Event()
    begun = threading.Event()
    runs = [Run(blocked(gate, entered), Tenant(queue))]
    entered.wait(60)
    for job in (blocked(gate, begun), blocked(gate)):
        runs.append(Run(job, Tenant(queue)))
        until(lambda: runs[-1].place)
    assert [run.place for run in runs] == [0, 1, 2]
    runs[1].abandon()
    finish([runs[1]])
    assert runs[2].place == 1 and not begun.is_set()
    gate.set()
    finish(runs)


def test_a_step_that_cannot_pause_stalls_nobody_else(monkeypatch):
    monkeypatch.setattr(scheduler, "OVERRUN_SECONDS", 0.01)
    queue = Scheduler(1)
    gate = threading.Event()
    cores = Cores()
    hog = Tenant(queue)
    stuck = [Run(blocked(gate), hog) for _ in range(6)]
    until(lambda: hog.running == 2)
    finish([Run(cores.job("other", 2), Tenant(queue))])
    assert hog.running == 2 and all(run.running for run in stuck)
    gate.set()
    finish(stuck)


def test_queued_jobs_share_a_few_processes():
    def job():
        with worker_processes(2, "os") as pool, Workers(2, pool) as workers:
            yield Snapshot(next(workers.map(lambda *_: os.getpid(), None, [1])), 1.0)

    runs = [Run(job()) for _ in range(SCHEDULER.cores + 4)]
    finish(runs)
    pids = {run.latest.value for run in runs}
    assert len(pids) <= SCHEDULER.cores + 1 and os.getpid() not in pids


def counting(steps, size=0, fault=None):
    for step in range(1, 4):
        steps.append(step)
        yield Snapshot((step, bytes(size)), step / 3)
    if fault:
        raise fault


def test_a_shared_job_runs_once_and_outlives_whoever_began_it():
    shared = SharedJobs(10_000)
    steps = []
    first, second = (shared.follow("key", counting(steps)) for _ in range(2))
    next(first), next(second)
    first.close()
    assert list(second)[-1].value[0] == 3
    assert [x.value[0] for x in shared.follow("key", counting(steps))] == [3]
    assert steps == [1, 2, 3]


def test_nothing_is_kept_of_a_job_that_was_left_or_failed_or_had_no_key():
    shared = SharedJobs(10_000)
    steps = []
    left = shared.follow("key", counting(steps))
    next(left)
    left.close()
    with pytest.raises(KeyError):
        list(shared.follow("key", counting(steps, fault=KeyError())))
    for key in ("key", None, None):
        list(shared.follow(key, counting(steps)))
    assert steps == [1, *[1, 2, 3] * 4]


def test_the_least_recently_used_results_make_room():
    shared = SharedJobs(10_000)
    runs = Counter()
    for key, size in [*((key, 4000) for key in "abacab"), ("huge", 20_000), ("a", 4000)]:
        list(shared.follow(key, counting(steps := [], size)))
        runs[key] += bool(steps)
    assert runs == {"a": 1, "b": 2, "c": 1, "huge": 1}
