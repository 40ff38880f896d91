import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from distributed import Client
from typer.testing import CliRunner

import frugalfit as ff
from browsing import PATIENCE_SECONDS, Tab, free_port, serving
from clusters import running_cluster
from frugalfit.cli.app import app
from frugalfit.runs import cluster as dask_runs
from frugalfit.runs.workers import Workers
from frugalfit.selection.recipe import Recipe
from frugalfit.selection.search import search_job

HEART = ff.example("heart").replace(criterion="crossval")
SMALL = HEART.replace(excluded=HEART.variables[7:])


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.add_workers("first", "second")
        yield cluster


def shared_data(cluster):
    held = cluster.client.run(lambda dask_worker: list(dask_worker.plugins))
    return [name for names in held.values() for name in names if name.startswith("frugalfit")]


def tasks_done(cluster):
    return sum(cluster.client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_data_reaches_each_worker_once_and_leaves_with_the_job(cluster, tmp_path):
    arrivals = str(tmp_path / "arrivals")

    def arrive():
        with open(arrivals, "a") as file:  # noqa: PTH123
            print(os.getpid(), file=file)

    class Data:
        def __reduce__(self):
            return arrive, ()

    def slow(_, task):
        time.sleep(0.02)
        return task, os.getpid()

    with Workers(executor=cluster.client) as workers:
        tasks, used = zip(*workers.map(slow, Data(), range(30)), strict=True)
    pids = sorted(worker.pid for worker in cluster.workers.values())
    assert tasks == tuple(range(30)) and sorted(set(used)) == pids
    assert sorted(map(int, (tmp_path / "arrivals").read_text().split())) == pids
    assert shared_data(cluster) == []


def test_a_client_that_vanishes_leaves_no_data(cluster):
    with Client(cluster.address, set_as_default=False) as client:
        assert list(Workers(executor=client).map(lambda a, b: a + b, 1, [2])) == [3]
        assert len(shared_data(cluster)) == 2
    deadline = time.monotonic() + PATIENCE_SECONDS
    while shared_data(cluster):
        assert time.monotonic() < deadline


def test_compare_and_assess_give_the_local_result(cluster):
    def both(**where):
        found = ff.compare(
            SMALL, ["tabu", "race"], runs=3, evaluations=200, truth_splits=9, **where
        )
        assessed = ff.assess(ff.search(SMALL), folds=3, **where)
        runs = [(x.setting, x.run, x.p20) for x in found.records]
        return runs, found.known.utilities, assessed.utility, assessed.interval

    before = tasks_done(cluster)
    with ThreadPoolExecutor(1) as thread:
        assert both(executor=cluster.client) == both(executor=thread)
    assert tasks_done(cluster) >= before + 5


def test_select_takes_a_scheduler(cluster, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    command = "select heart --criterion crossval --method exhaustive --max-cost 120 --json"
    before = tasks_done(cluster)
    there = CliRunner().invoke(app, f"{command} --scheduler {cluster.address}")
    assert there.exit_code == 0 and tasks_done(cluster) > before
    assert json.loads(there.stdout) == json.loads(CliRunner().invoke(app, command).stdout)


@pytest.mark.browser
@pytest.mark.slow
def test_serve_takes_a_scheduler(chromium, tmp_path):
    """With a cluster of its own, since another test kills the shared one's workers."""
    with running_cluster(tmp_path) as cluster:
        cluster.add_workers("only")
        port = free_port()
        options = ["--no-show", f"--scheduler={cluster.address}"]
        command = [sys.executable, "-m", "frugalfit", "serve", f"--port={port}", *options]
        with serving(command, port, tmp_path / "log") as server:
            tab = Tab(chromium, f"{server.url}/?criterion=crossval&max_cost=120", 1440, 900)
            tab.sees("Finished:")
            shown = tab.download("league")["utility"].tolist()
            assert tasks_done(cluster) > 0 and tab.faults == []
            tab.page.context.close()
    alone = ff.search(HEART.replace(max_cost=120), "exhaustive")
    assert shown == pytest.approx(list(alone.top()["utility"]))


def test_a_missing_scheduler_is_explained(monkeypatch):
    monkeypatch.setattr(dask_runs, "_CONNECT_SECONDS", 0.2)
    refused = pytest.raises(ff.InputError, match="No Dask scheduler answers")
    with refused, dask_runs.connected(f"tcp://127.0.0.1:{free_port()}"):
        pass


def test_enumeration_outlives_every_worker_that_it_began_with(cluster):
    job = search_job(HEART, Recipe("exhaustive", splits=24), executor=cluster.client)
    for snapshot in job:
        if snapshot.fraction > 0:
            break
    cluster.kill("first")
    cluster.kill("second")
    assert not snapshot.value.finished
    cluster.add_workers("late")
    *_, last = job
    assert tasks_done(cluster) > 0
    alone = ff.search(HEART, "exhaustive", splits=24)
    pd.testing.assert_frame_equal(last.value.top(None), alone.top(None))
