import threading
import time
import weakref
from functools import partial
from types import SimpleNamespace

import holoviews as hv
import numba
import panel as pn
import pytest
from bokeh.document import Document
from bokeh.models import Column, Div
from panel.io.state import set_curdoc

import frugalfit as ff
from frugalfit.dashboard.server.redraw_throttle import RUNNING_TASKS, _walking_once
from frugalfit.dashboard.task import Task, job_of
from frugalfit.dashboard.widgets.pictures import Picture
from frugalfit.dashboard.widgets.run_bar import RunBar
from frugalfit.runs.jobs import Snapshot


def endless():
    while True:
        yield Snapshot("so far", 0.5)
        time.sleep(0.001)


def failing(error):
    yield Snapshot("so far", 0.5)
    raise error


def test_stop_keeps_what_was_found_and_may_be_repeated():
    task = Task()
    task.submit(endless)
    task.stop()
    task.wait()
    task.stop()
    assert (task.value, task.fraction, task.running, task.error) == ("so far", 0.5, False, "")


def test_a_job_that_is_stopped_before_it_starts_is_done():
    ends = []
    task = Task(on_done=lambda: ends.append((task.running, task.value)))
    task.submit(endless, pause=60)
    task.stop()
    task.stop()
    assert ends == [(False, None)]


def test_a_new_job_ends_the_old_one():
    task = Task()
    task.submit(endless)
    run = task._run
    task.submit(lambda: job_of(str, "new"))
    task.wait()
    run.wait(10)
    assert task.value == "new" and not run.running


def test_a_request_runs_only_if_its_key_is_new():
    task = Task()
    ran = []
    for key in ("a", "a", "b", "b"):
        task.request(key, lambda key=key: job_of(ran.append, key))
        task.wait()
    task.restart()
    task.wait()
    assert ran == ["a", "b", "b"]


def test_a_new_key_clears_the_value_and_the_error():
    task = Task()
    task.request(1, lambda: failing(ff.InputError("Fix this.")), block=30)
    assert (task.value, task.error) == ("so far", "Fix this.")
    task.request(2, endless, pause=60)
    assert (task.value, task.error, task.running) == (None, "", True)
    task.clear()


@pytest.mark.parametrize("ending", [Task.stop, Task.clear])
def test_a_request_that_ends_during_its_pause_never_starts(ending):
    task = Task()
    task.request(1, pytest.fail, pause=60)
    task._tick()
    ending(task)
    task.wait()
    assert not task.running


def test_finish_first_keeps_the_running_jobs_value_and_skips_the_requests_between():
    task = Task(finish_first=True)
    begun = threading.Event()
    released = threading.Event()
    seen = []

    def work(number):
        begun.set()
        released.wait(30)
        return number

    task.param.watch(lambda *_: seen.append((task.value, task.last_value)), "last_value")
    for number in (1, 2, 3):
        task.request(number, lambda number=number: job_of(work, number))
        begun.wait(30)
    released.set()
    task.wait()
    assert seen == [(None, 1), (3, 3)]


def test_the_owner_hears_before_any_watcher():
    heard = []
    task = Task(on_value=heard.append, on_done=lambda: heard.append("done"))
    task.submit(lambda: job_of(str, "value"))
    task.param.watch(lambda *_: heard.append("watcher"), ["running", "value"])
    task.wait()
    assert heard == ["value", "done", "watcher"]


@pytest.mark.parametrize(
    ("error", "shown", "logged"),
    [(ff.InputError("Fix this."), "Fix this.", False), (KeyError("x"), "with KeyError", True)],
)
def test_an_error_is_put_in_words(error, shown, logged, caplog):
    task = Task()
    task.submit(lambda: failing(error))
    task.wait()
    assert shown in task.error and bool(caplog.records) == logged


def test_it_says_when_it_is_compiling():
    inside, seen = threading.Event(), threading.Event()

    def marker():
        pass

    @numba.extending.overload(marker)
    def pause_while_compiling():
        inside.set()
        seen.wait(30)
        return lambda: 1

    task = Task()
    task.submit(lambda: job_of(numba.njit(lambda: marker())))
    inside.wait(30)
    task.poll()
    was_compiling = task.compiling
    seen.set()
    task.wait()
    assert was_compiling and not task.compiling and task.value == 1


def test_the_end_of_a_session_stops_its_job():
    document, context = Document(), SimpleNamespace()
    document._session_context = lambda: context
    with set_curdoc(document):
        task = Task()
    task.submit(endless)
    for callback in document.session_destroyed_callbacks:
        callback(context)
    assert task not in RUNNING_TASKS
    task.wait(10)
    assert not task.running


def test_a_job_stops_as_soon_as_its_tab_has_closed():
    document, session = Document(), SimpleNamespace(connection_count=1)
    context = SimpleNamespace(session=session)
    document._session_context = lambda: context
    task = Task()
    task.submit(endless)
    run = task._run
    with set_curdoc(document):
        task._tick()
        assert run.running
        session.connection_count = 0
        task._tick()
    run.wait(30)
    assert not run.running


def test_a_first_picture_waits_for_its_page_and_another_sessions_first_answer():
    RUNNING_TASKS.clear()  # of jobs that other tests left behind
    theirs = Task()
    ours = Document()
    picture = Picture("Title", "Caption")
    theirs.submit(endless)
    theirs._timer = SimpleNamespace(running=True)
    while not theirs.awaits_first_draw:
        time.sleep(0.001)
    retries = []
    context = SimpleNamespace(session=None, server_context=None)
    ours._session_context = lambda: context
    ours.add_timeout_callback = ours.add_next_tick_callback = lambda x, *_: retries.append(x)
    with set_curdoc(ours):
        for height in (1, 2):
            picture.show(hv.Overlay([hv.Curve([height])]), "kind")
        assert not retries
        pn.state._on_load(ours)
        retries.pop()()
        assert picture._pane.object is None
        theirs.clear()
        while retries:
            time.sleep(0.01)
            retries.pop()()
    assert picture._pane.object[()].get(0).dimension_values("y").tolist() == [2]


def test_a_submitted_job_lets_go_of_its_inputs():
    task = Task()
    inputs = {1, 2}
    held = weakref.ref(inputs)
    task.submit(partial(job_of, len, inputs))
    del inputs
    task.wait()
    assert (task.value, held()) == (2, None)


def test_a_job_for_an_idle_server_waits_for_others_until_it_is_needed():
    RUNNING_TASKS.clear()
    theirs = Task()
    theirs.submit(endless)
    first, second = Task(), Task()
    for task in (first, second):
        task.request("key", endless, when_idle=True)
        task._tick()
    assert set(RUNNING_TASKS) == {theirs}
    first.request("key", endless)
    first._tick()
    assert set(RUNNING_TASKS) == {theirs, first}
    theirs.clear()
    first.clear()
    second._tick()
    assert set(RUNNING_TASKS) == {second}
    second.clear()


def test_the_run_bar_gives_the_place_in_the_queue():
    task = Task()
    task.running = True
    bar = RunBar(task, print, lambda: "Searching.")
    task.place = 3
    assert (
        "Searching. Sharing the server: number 3 in the queue." in bar.status
        and bar.action == "Stop"
    )


def test_a_batch_of_updates_walks_the_page_once_and_only_for_new_parts(monkeypatch):
    document, page = Document(), Column(children=[Div()])
    document.add_root(page)
    walks, walk = [], Column.references
    monkeypatch.setattr(Column, "references", lambda self: walks.append(self) or walk(self))
    with _walking_once(document.models):
        page.children[0].text = "Only a text"
    assert not walks
    with _walking_once(document.models):
        page.children.append(Div())
        page.children.append(Div())
    assert len(walks) == 1
    assert all(part.document is document for part in page.children)
