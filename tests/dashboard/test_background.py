import threading
import time
from types import SimpleNamespace

import holoviews as hv
import numba
import pytest
from bokeh.document import Document
from panel.io.state import set_curdoc

import frugalfit as ff
from frugalfit.dashboard.server.redraw_throttle import RUNNING_TASKS
from frugalfit.dashboard.task import Background
from frugalfit.dashboard.widgets.controls import RunBar
from frugalfit.dashboard.widgets.pictures import Picture
from frugalfit.runs.jobs import Snapshot


def endless():
    while True:
        yield Snapshot("so far", 0.5)
        time.sleep(0.001)


def failing(error):
    yield Snapshot("so far", 0.5)
    raise error


def test_stop_keeps_what_was_found_and_may_be_repeated():
    job = Background()
    job.start(endless())
    job.stop()
    job.wait()
    job.stop()
    assert (job.value, job.fraction, job.running, job.error) == ("so far", 0.5, False, "")


def test_a_new_job_ends_the_old_one():
    job, old = Background(), endless()
    job.start(old)
    run = job._run
    job.start(Snapshot("new", 1.0) for _ in range(1))
    job.wait()
    run.wait(10)
    assert job.value == "new" and not run.running


@pytest.mark.parametrize(
    ("error", "shown", "logged"),
    [(ff.InputError("Fix this."), "Fix this.", False), (KeyError("x"), "with KeyError", True)],
)
def test_an_error_is_put_in_words(error, shown, logged, caplog):
    job = Background()
    job.start(failing(error))
    job.wait()
    assert shown in job.error and bool(caplog.records) == logged


def test_it_says_when_it_is_compiling():
    inside, seen = threading.Event(), threading.Event()

    def marker():
        pass

    @numba.extending.overload(marker)
    def pause_while_compiling():
        inside.set()
        seen.wait(30)
        return lambda: 1

    job = Background()
    job.start(Snapshot(numba.njit(lambda: marker())(), 1.0) for _ in range(1))
    inside.wait(30)
    job.poll()
    was_compiling = job.compiling
    seen.set()
    job.wait()
    assert was_compiling and not job.compiling and job.value == 1


def test_the_end_of_a_session_stops_its_job():
    document, context = Document(), SimpleNamespace()
    document._session_context = lambda: context
    with set_curdoc(document):
        job = Background()
    job.start(endless())
    for callback in document.session_destroyed_callbacks:
        callback(context)
    assert job not in RUNNING_TASKS
    job.wait(10)
    assert not job.running


def test_a_job_stops_as_soon_as_its_tab_has_closed():
    document, session = Document(), SimpleNamespace(connection_count=1)
    context = SimpleNamespace(session=session)
    document._session_context = lambda: context
    job = Background()
    job.start(endless())
    run = job._run
    with set_curdoc(document):
        job._tick()
        assert run.running
        session.connection_count = 0
        job._tick()
    run.wait(30)
    assert not run.running


def test_a_first_picture_waits_for_another_sessions_first_answer():
    RUNNING_TASKS.clear()  # of jobs that other tests left behind
    theirs, ours, picture = Background(), Document(), Picture("Title", "Caption")
    theirs.start(endless())
    theirs._timer = SimpleNamespace(running=True)
    while not theirs.awaits_first_draw:
        time.sleep(0.001)
    retries, context = [], SimpleNamespace(session=None, server_context=None)
    ours._session_context = lambda: context
    ours.add_timeout_callback = lambda retry, _: retries.append(retry)
    with set_curdoc(ours):
        for height in (1, 2):
            picture.show(hv.Overlay([hv.Curve([height])]), "kind")
        retries.pop()()
        assert picture._pane.object is None
        theirs.discard()
        while retries:
            time.sleep(0.01)
            retries.pop()()
    assert picture._pane.object[()].get(0).dimension_values("y").tolist() == [2]


def test_the_run_bar_gives_the_place_in_the_queue():
    job = Background()
    job.running = True
    bar = RunBar(job, print, lambda: "Searching.")
    job.place = 3
    assert "Searching. Sharing the server: number 3 in the queue." in bar._status.object
