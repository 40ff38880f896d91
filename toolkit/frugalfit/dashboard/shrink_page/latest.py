"""Work that follows a control which may move faster than the work is done."""

from collections.abc import Callable, Hashable
from typing import Any

import param

from frugalfit.dashboard.task import Background
from frugalfit.runs.jobs import Job


class Latest(param.Parameterized):
    """Runs one job at a time, and skips every request that a later one overtakes.

    A job yields None until it has its answer.
    """

    value = param.Parameter(doc="The last answer, which may be to an earlier request.")
    current = param.Boolean(False, doc="Whether `value` answers the last request.")

    def __init__(self) -> None:
        super().__init__()
        self.job = Background()
        self.key: Hashable = None
        self._begun: Hashable = None
        self._make: Callable[[], Job[Any]] | None = None
        self.job.param.watch(self._collect, "running", precedence=0)

    @property
    def answer(self) -> Any:
        """The answer to the last request, or None until there is one."""
        return self.value if self.current else None

    def ask(self, key: Hashable, make: Callable[[], Job[Any]], patience: float = 0) -> None:
        """Waits `patience` seconds, so that a quick answer need not wait for the next poll."""
        if key == self.key:
            return
        with param.parameterized.batch_call_watchers(self):
            self.key = key
            self._make = make
            self.current = False
            if self.job.running:
                self._begun = None
                self.job.stop()
            else:
                self.begin()
            if patience:
                self.job.poll()
                self.job.wait(patience)

    def begin(self) -> None:
        if self._make:
            self._begun = self.key
            self.job.start(self._make())

    def forget(self) -> None:
        self.key = self._begun = self._make = None
        self.job.discard()
        self.param.update(value=None, current=False)

    def wait(self) -> None:
        while self.job.running:
            self.job.wait()

    def _collect(self, _: Any) -> None:
        if self.job.running:
            return
        overtaken = self._begun != self.key
        if self.job.value is not None:
            self.param.update(value=self.job.value, current=not overtaken)
        if overtaken:
            self.begin()
