"""Running any job behind a page. The job's thread touches nothing here: a timer polls it."""

import logging
from typing import Any

import panel as pn
import param
from numba.core import event

from frugalfit.dashboard.arrival import on_its_way
from frugalfit.errors import InputError
from frugalfit.runs.background import Run
from frugalfit.runs.jobs import Job
from frugalfit.runs.workers import core_count

POLL_MILLISECONDS = 300
WORKERS = max(core_count() - 1, 1)
"""For a page's jobs. One core stays free to answer the browser."""


class _Compiler(event.Listener):
    """Knows whether numba is compiling. Loading a cached kernel does not count."""

    depth = 0

    def on_start(self, _: Any) -> None:
        self.depth += 1

    def on_end(self, _: Any) -> None:
        self.depth -= 1


_compiler = _Compiler()
event.register("numba:compile", _compiler)


def explain(error: Exception) -> str:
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
    error = param.String("", doc="Why the job failed, in words for the user.")

    def __init__(self, **params: Any) -> None:
        super().__init__(**params)
        self._run: Run[Any] | None = None
        self._timer = pn.io.PeriodicCallback(callback=self._tick, period=POLL_MILLISECONDS)
        if pn.state.curdoc and pn.state.curdoc.session_context:
            pn.state.on_session_destroyed(lambda _: self.stop())

    def start(self, job: Job[Any]) -> None:
        """Run this job in place of any other."""
        self.stop()
        self._run = Run(job)
        self.param.update(value=None, fraction=0.0, running=True, error="")
        # Panel loses updates that are sent to Material widgets while their page is loading.
        pn.state.onload(self._start_timer)

    def stop(self) -> None:
        """End the job at its next snapshot, which becomes `value`."""
        if self._run:
            self._run.stop()

    def discard(self) -> None:
        """End the job and forget what it found."""
        self.stop()
        self._run = None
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
        news: dict[str, Any] = {"running": running, "compiling": running and _compiler.depth > 0}
        if (latest := run.latest) and latest.value is not self.value:
            news |= {"value": latest.value, "fraction": min(latest.fraction, 1.0)}
        if not running:
            self._run, news["error"] = None, explain(run.error) if run.error else ""
        self.param.update(**news)

    def _start_timer(self) -> None:
        if not self._timer.running:
            self._timer.start()

    def _tick(self) -> None:
        if not on_its_way():
            self.poll()
        if self._run is None:
            self._timer.stop()
