"""Running any job behind a page. The job's thread touches nothing here: a timer polls it."""

import logging
from collections.abc import Hashable
from typing import Any
from weakref import WeakKeyDictionary

import panel as pn
import param

from frugalfit.dashboard.server.redraw_throttle import (
    ALL_DRAWING,
    RUNNING_TASKS,
    Throttle,
    batched_updates,
    other_sessions_wait,
    session_context,
    tab_has_closed,
)
from frugalfit.dashboard.widgets.panel_patches import awaiting_display
from frugalfit.errors import InputError
from frugalfit.runs.background import Run
from frugalfit.runs.compiler import COMPILER
from frugalfit.runs.jobs import Job
from frugalfit.runs.scheduler import QUEUE, Party
from frugalfit.runs.sharing import SharedJobs

POLL_MILLISECONDS = 300
RESOURCES: dict[str, Any] = {"workers": QUEUE.cores, "executor": None}
"""For a page's jobs. One core stays free to answer the browser. A server adds its cluster."""
SHARED_JOBS = SharedJobs(256 * 2**20)

_DRAWING_SHARE = 0.15
"""Of the server's time, for drawing the progress of all sessions' runs. Edits get the rest."""
_STATUS_SHARE = 0.05
_parties = WeakKeyDictionary[Any, Party]()
_NOTEBOOK = Party(QUEUE)


def error_message(error: Exception) -> str:
    """What to tell the user. A fault that is not theirs leaves its traceback in the log."""
    if isinstance(error, InputError):
        return str(error)
    logging.getLogger("frugalfit").error("A background job failed.", exc_info=error)
    return f"The run failed with {type(error).__name__}. The server's log has the details."


class Background(param.Parameterized):
    """One job at a time, as parameters to watch. It stops when its browser session ends."""

    value = param.Parameter(doc="The latest snapshot's value, or None before the first.")
    fraction = param.Magnitude(0.0, doc="The share of the work that is done.")
    running = param.Boolean(False)
    compiling = param.Boolean(False, doc="The job may be waiting for kernels to compile.")
    place = param.Integer(0, doc="In the queue that sessions share; 0 while it has a core.")
    error = param.String("", doc="Why the job failed, in words for the user.")

    def __init__(self, **params: Any) -> None:
        super().__init__(**params)
        self._run: Run[Any] | None = None
        self._timer = pn.io.PeriodicCallback(
            callback=self._tick, period=POLL_MILLISECONDS, background=True
        )
        self._party = _NOTEBOOK
        self.session = session_context()
        if self.session:
            self._party = _parties.setdefault(pn.state.curdoc, Party(QUEUE))
            pn.state.on_session_destroyed(self._end_with_session)

    @property
    def newest(self) -> Any:
        """What the running job has found by now. On a busy server, `value` lags far behind."""
        return self._run.latest.value if self._run and self._run.latest else None

    @property
    def unanswered(self) -> bool:
        """Whether a page that has loaded has yet to draw the job's first value."""
        return self.value is None and self.newest is not None and self._timer.running

    def start(self, job: Job[Any], key: Hashable = None) -> None:
        """Run this job in place of any other. Jobs with equal keys, which come from
        `examples.work_key` or `examples.result_key`, run once for all sessions."""
        self._abandon()
        self._run = Run(SHARED_JOBS.follow(key, job), self._party)
        self._drawing, self._status = Throttle(_DRAWING_SHARE), Throttle(_STATUS_SHARE)
        RUNNING_TASKS.add(self)
        self.param.update(value=None, fraction=0.0, running=True, place=0, error="")
        # Panel loses updates that are sent to Material widgets while their page is loading.
        pn.state.onload(self._start_timer)

    def stop(self) -> None:
        """End the job at its next snapshot, which becomes `value`."""
        if self._run:
            self._run.stop()

    def discard(self) -> None:
        """End the job and forget what it found."""
        self._abandon()
        self.param.update(value=None, fraction=0.0, running=False, compiling=False, error="")

    def wait(self, seconds: float | None = None) -> None:
        """Block until the job ends, for scripts and notebook cells."""
        if self._run:
            self._run.wait(seconds)
            self.poll()

    def poll(self) -> None:
        if (run := self._run) is None:
            return
        running = run.running  # Read first, so that a last snapshot cannot be missed.
        news: dict[str, Any] = {"running": running} | self._standing(run, running)
        if (latest := run.latest) and latest.value is not self.value:
            news["value"] = latest.value
        if not running:
            self._abandon()
            news["error"] = error_message(run.error) if run.error else ""
        self.param.update(**news)

    def _standing(self, run: Run[Any], running: bool) -> dict[str, Any]:
        return {
            "compiling": running and COMPILER.busy,
            "place": run.place if running else 0,
            "fraction": min(run.latest.fraction, 1.0) if run.latest else 0.0,
        }

    def _end_with_session(self, _: Any) -> None:
        RUNNING_TASKS.discard(self)  # or other sessions would wait for it to draw
        if self._run:
            self._run.abandon()

    def _abandon(self) -> None:
        if self._run:
            self._run.abandon()
        self._run = None
        RUNNING_TASKS.discard(self)

    def _start_timer(self) -> None:
        if not self._timer.running:
            self._timer.start()

    def _draw(self) -> None:
        with (
            ALL_DRAWING.spending(),
            self._drawing.spending(len(RUNNING_TASKS)),
            batched_updates(self.unanswered),
        ):
            self.poll()

    def _tick(self) -> None:
        if (run := self._run) and not awaiting_display():
            if tab_has_closed():
                run.stop()
            is_urgent = self.unanswered or not run.running
            if ALL_DRAWING.due and (is_urgent or (self._drawing.due and not other_sessions_wait())):
                self._draw()
            elif run.running and self._status.due:
                with self._status.spending(len(RUNNING_TASKS)):
                    self.param.update(**self._standing(run, True))
        if self._run is None:
            self._timer.stop()
