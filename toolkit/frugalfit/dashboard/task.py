"""Background work for a page. A job's thread touches nothing here: a timer polls it."""

import logging
import random
import time
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar
from weakref import WeakKeyDictionary

import panel as pn
import param
from param.parameterized import batch_call_watchers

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
from frugalfit.runs.jobs import Job, Snapshot
from frugalfit.runs.progress import COMPILER
from frugalfit.runs.scheduler import SCHEDULER, Tenant
from frugalfit.runs.sharing import SharedJobs

T = TypeVar("T")

RESOURCES: dict[str, Any] = {"workers": SCHEDULER.cores, "executor": None}
"""Arguments for a page's jobs. One core stays free for the browser. A server adds its cluster."""
SHARED_JOBS = SharedJobs(256 * 2**20)
"""Jobs on the built-in examples, which run once for all sessions."""
EDIT_PAUSE_SECONDS = 0.25
"""A `pause` that lets a burst of edits end before slow work starts."""

_POLL_MILLISECONDS = 40
"""How soon a job's end is noticed, times the number of running jobs, up to `_NEWS_SECONDS`."""
_NEWS_SECONDS = 0.3
"""The least time between looks at a job's partial results. A quicker job is drawn only once."""
_DRAWING_SHARE = 0.15
"""The share of the server's time for drawing all sessions' partial results."""
_STATUS_SHARE = 0.05
"""The share for drawing their progress bars."""
_tenants = WeakKeyDictionary[Any, Tenant]()
_NOTEBOOK = Tenant(SCHEDULER)


def error_message(error: Exception) -> str:
    """Word an error for the user. One that is not theirs leaves its traceback in the log."""
    if isinstance(error, InputError):
        return str(error)
    logging.getLogger("frugalfit").error("A background job failed.", exc_info=error)
    return f"The run failed with {type(error).__name__}. The server's log has the details."


def job_of(function: Callable[..., T], *arguments: Any) -> Job[T]:
    """Make a job of one call."""
    yield Snapshot(function(*arguments), 1.0)


class _OneOff:
    """The key of a job that no later request can equal."""


class Task(param.Parameterized, Generic[T]):
    """Runs one job at a time in a thread, and shows its progress as parameters to watch.

    Each request has a key, which holds everything that the answer depends on. `value` and
    `error` always belong to the current `key`: a request with a new key clears them, and one
    with the same key does nothing. So a page may simply repeat its request after every change::

        task.request((study.fit_key, seed), partial(some_job, study, seed))

    A job ends when its browser tab closes.

    Parameters
    ----------
    on_value
        Called with each new value other than None.
    on_done
        Called when a job finishes, fails or is stopped, but not when it is replaced or cleared.
        It may request the next job. Both callbacks run before any watcher of the task, so views
        see what the task's owner has made of the news.
    finish_first
        Let a replaced job reach its next snapshot before the newest request starts, and keep its
        value in `last_value`. This suits a slider, which moves faster than the work is done.
    """

    value: param.Parameter[T | None] = param.Parameter(
        doc="The latest snapshot of the job for `key`, or None before the first."
    )
    last_value: param.Parameter[T | None] = param.Parameter(
        doc="With `finish_first`, the latest value of any job, which may be for an earlier key."
    )
    running = param.Boolean(False, doc="The job for `key` is running, or is waiting to start.")
    fraction = param.Magnitude(0.0, doc="The share of the work that is done.")
    compiling = param.Boolean(False, doc="The job may be waiting for kernels to compile.")
    place = param.Integer(0, doc="In the queue that sessions share; 0 while it has a core.")
    error = param.String("", doc="Why the job failed, in words for the user.")

    def __init__(
        self,
        *,
        on_value: Callable[[T], None] | None = None,
        on_done: Callable[[], None] | None = None,
        finish_first: bool = False,
    ) -> None:
        super().__init__()
        self.key: object = None
        """What `value` answers. None if nothing has been requested."""
        self.exception: BaseException | None = None
        """What is behind `error`, while there is one."""
        self.session = session_context()
        self._on_value = on_value
        self._on_done = on_done
        self._finish_first = finish_first
        self._make_job: Callable[[], Job[T | None]] | None = None
        self._share: Callable[[], Hashable] | None = None
        self._start_at: float | None = None
        """When the requested job is due. While this is set, `_run` is for an earlier key."""
        self._run: Run[T | None] | None = None
        self._when_idle = False
        self._news_at = 0.0
        self._timer = pn.io.PeriodicCallback(callback=self._tick, background=True)
        self._tenant = _NOTEBOOK
        if self.session:
            self._tenant = _tenants.setdefault(pn.state.curdoc, Tenant(SCHEDULER))
            pn.state.on_session_destroyed(self._end_with_session)

    @property
    def newest(self) -> T | None:
        """What the running job has found by now. On a busy server, `value` lags far behind."""
        latest = self._run.latest if self._run and self._start_at is None else None
        return latest.value if latest else None

    @property
    def awaits_first_draw(self) -> bool:
        """Whether a page that has loaded has yet to draw the job's first value."""
        return self.value is None and self.newest is not None and self._timer.running

    def request(
        self,
        key: object,
        make_job: Callable[[], Job[T | None]],
        *,
        share: Callable[[], Hashable] | None = None,
        pause: float = 0.0,
        block: float = 0.0,
        when_idle: bool = False,
    ) -> None:
        """Run a job in place of any other, unless `key` is the current key already.

        Parameters
        ----------
        key
            Anything but None. It is compared with `==`. A job that was stopped or has failed keeps
            its key, so only `restart` or `clear` lets it run again.
        make_job
            Makes the job, at the moment when it is to start. A job may yield None for progress.
        share
            Gives a key from `server.sharing`. Jobs with equal ones run once for all sessions.
        pause
            Seconds to wait first. A request that is replaced meanwhile never starts.
        block
            Seconds to wait for the answer, so that a quick one need not wait for the next poll.
        when_idle
            Start only once no task of any session is running. A repeated request can change this.
        """
        self._when_idle = when_idle
        if key == self.key:
            return
        self.key = key
        self._make_job = make_job
        self._share = share
        with batch_call_watchers(self):
            self.restart(pause)
            if block:
                self.wait(block)

    def submit(
        self,
        make_job: Callable[[], Job[T | None]],
        *,
        share: Callable[[], Hashable] | None = None,
        pause: float = 0.0,
    ) -> None:
        """As `request`, for work that is always new, such as reading an upload.

        It cannot be restarted, so that its inputs are freed when it ends.
        """
        self.request(_OneOff(), make_job, share=share, pause=pause)

    def restart(self, pause: float = 0.0) -> None:
        """Run the current request afresh, if there is one, as a Run button does."""
        if self._make_job is None:
            return
        self._start_at = time.monotonic() + pause
        if self._finish_first and self._run:
            self._run.stop()
        else:
            self._abandon()
            if self._is_due:
                self._launch()
        self.param.update(value=None, running=True, fraction=0.0, place=0, error="")
        # Panel loses updates that are sent to Material widgets while their page is loading.
        pn.state.onload(self._start_timer)

    def stop(self) -> None:
        """End the job at its next snapshot, which becomes `value`. The key stays."""
        if self._start_at is not None:
            self._start_at = None
            self._abandon()
            with batch_call_watchers(self):
                self.param.update(running=False, compiling=False)
                if self._on_done:
                    self._on_done()
        elif self._run:
            self._run.stop()

    def clear(self) -> None:
        """End the job, and forget its key and its value."""
        self.key = self._make_job = self._share = self._start_at = None
        self._abandon()
        self.param.update(
            value=None, last_value=None, running=False, fraction=0.0, compiling=False, error=""
        )

    def wait(self, seconds: float | None = None) -> None:
        """Skip any pause, and block until the task is idle or `seconds` have passed."""
        deadline = None if seconds is None else time.monotonic() + seconds
        while self._run or self._start_at is not None:
            run = self._run or self._launch()
            run.wait(None if deadline is None else max(deadline - time.monotonic(), 0))
            self.poll()
            if deadline is not None and time.monotonic() >= deadline:
                return

    def poll(self) -> None:
        """Bring the parameters up to date with the job. The timer calls this by itself."""
        if (run := self._run) is None:
            return
        running = run.running  # Read first, so that a last snapshot cannot be missed.
        value = run.latest.value if run.latest else None
        with batch_call_watchers(self):
            if self._finish_first and value is not None and value is not self.last_value:
                self.last_value = value
            if self._start_at is not None:
                if not running:
                    self._launch()
                return
            self._show_progress(run, running)
            if not running:
                self._abandon()
                self.exception = run.error
                self.error = error_message(run.error) if run.error else ""
            if value is not self.value:
                self.value = value
                if self._on_value and value is not None:
                    self._on_value(value)
            if self._on_done and not running:
                self._on_done()

    @property
    def _is_due(self) -> bool:
        is_held = self._when_idle and len(RUNNING_TASKS) > 0
        return self._start_at is not None and time.monotonic() >= self._start_at and not is_held

    def _launch(self) -> Run[T | None]:
        assert self._make_job is not None
        self._start_at = None
        job = SHARED_JOBS.follow(self._share() if self._share else None, self._make_job())
        self._run = Run(job, self._tenant)
        if isinstance(self.key, _OneOff):
            self._make_job = self._share = None
        self._news_at = time.monotonic() + _NEWS_SECONDS
        self._drawing = Throttle(_DRAWING_SHARE)
        self._status = Throttle(_STATUS_SHARE)
        RUNNING_TASKS.add(self)
        return self._run

    def _abandon(self) -> None:
        if self._run:
            self._run.abandon()
        self._run = None
        RUNNING_TASKS.discard(self)

    def _end_with_session(self, _: Any) -> None:
        RUNNING_TASKS.discard(self)  # or other sessions would wait for it to draw
        if self._run:
            self._run.abandon()

    def _show_progress(self, run: Run[T | None], running: bool) -> None:
        self.param.update(
            running=running,
            compiling=running and COMPILER.busy,
            place=run.place if running else 0,
            fraction=min(run.latest.fraction, 1.0) if run.latest else 0.0,
        )

    def _start_timer(self) -> None:
        if not self._timer.running:
            period = min(_POLL_MILLISECONDS * max(len(RUNNING_TASKS), 1), 1000 * _NEWS_SECONDS)
            # Of timers that tick together, the throttle would let only one draw each time.
            self._timer.period = round(period * random.uniform(0.7, 1))
            self._timer.start()

    def _tick(self) -> None:
        if awaiting_display():
            return
        if self._run:
            self._poll_throttled(self._run)
        elif self._is_due:
            self._launch()
        if not self.running:
            self._timer.stop()

    def _poll_throttled(self, run: Run[T | None]) -> None:
        """Poll, and so redraw, when the server has time. First values take priority."""
        if tab_has_closed():
            run.stop()
        if run.running and time.monotonic() < self._news_at:
            return
        tasks = len(RUNNING_TASKS)
        is_first = self.awaits_first_draw
        if not is_first:  # less half a tick, or one that came a moment early would be skipped
            self._news_at = time.monotonic() + _NEWS_SECONDS - self._timer.period / 2000
        is_due = self._drawing.due or not run.running
        if ALL_DRAWING.due and (is_first or (is_due and not other_sessions_wait())):
            with ALL_DRAWING.spending(), self._drawing.spending(tasks), batched_updates():
                self.poll()
        elif run.running and self._status.due:
            with self._status.spending(tasks):
                self._show_progress(run, True)
