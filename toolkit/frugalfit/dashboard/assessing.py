"""Work that follows a search, such as its assessment, and that waits for a pause in editing."""

import time
from collections.abc import Callable
from typing import Any

import panel as pn
import param

from frugalfit.dashboard.task import Background, Task
from frugalfit.dashboard.widgets.panel_patches import awaiting_display

Start = Callable[[Background], None]

_PAUSE_SECONDS = 0.35
_TICK_MILLISECONDS = 200


class Assessing(Task[Any]):
    """A task under the names of `Deferred`, for the pages that still use those."""

    busy = param.Boolean(False)

    @property
    def job(self) -> Task[Any]:
        return self

    @param.depends("running", watch=True)
    def _mirror(self) -> None:
        self.busy = self.running


class Deferred(param.Parameterized):
    """Starts a job in `job` after a short pause, unless another has been asked for by then."""

    busy = param.Boolean(False, doc="A job is waiting or running.")

    def __init__(self, **params: Any) -> None:
        super().__init__(**params)
        self.job = Background()
        self._waiting: Start | None = None
        self._due = 0.0
        self._timer = pn.io.PeriodicCallback(callback=self._tick, period=_TICK_MILLISECONDS)
        self.job.param.watch(self._settle, "running")

    def ask(self, start: Start) -> None:
        """The last job's value is forgotten at once."""
        self._due = time.monotonic() + _PAUSE_SECONDS
        self._replace(start)
        pn.state.onload(lambda: self._timer.running or self._timer.start())

    def cancel(self) -> None:
        self._replace(None)

    def wait(self) -> None:
        """Skip the pause, and block until the job ends."""
        self._start()
        self.job.wait()

    def _replace(self, start: Start | None) -> None:
        self._waiting = start
        self.job.discard()
        self._settle()

    def _settle(self, *_: Any) -> None:
        self.busy = self._waiting is not None or self.job.running

    def _start(self) -> None:
        start = self._waiting
        self._waiting = None
        if start is not None:
            start(self.job)

    def _tick(self) -> None:
        if time.monotonic() >= self._due and not awaiting_display():
            self._start()
        if self._waiting is None:
            self._timer.stop()
