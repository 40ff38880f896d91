"""Running a job in a thread, for a page that must stay responsive."""

import threading
from contextlib import closing
from typing import Generic, TypeVar

from frugalfit.runs.jobs import Job, Snapshot
from frugalfit.runs.scheduler import SCHEDULER, Tenant, scheduled, yield_core

T = TypeVar("T")


class Run(Generic[T]):
    """A job in its own thread, which starts at once and runs under the scheduler.

    Poll `latest`, `error` and `running`: the thread calls nothing back. The runs of one `tenant`
    divide its share of the cores between them.
    """

    def __init__(self, job: Job[T], tenant: Tenant | None = None) -> None:
        self.latest: Snapshot[T] | None = None
        self.error: Exception | None = None
        self._tenant = tenant or Tenant(SCHEDULER)
        self._stopping = threading.Event()
        self._abandoned = threading.Event()
        self._thread = threading.Thread(target=self._drain, args=(job,), daemon=True)
        self._thread.start()

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    @property
    def place(self) -> int:
        """Its tenant's position in the queue for the cores; 0 while it has one."""
        return self._tenant.scheduler.position(self._tenant)

    def stop(self) -> None:
        """End the job at its next snapshot, which is kept."""
        self._stopping.set()

    def abandon(self) -> None:
        """As `stop`, but a job that has not begun never does."""
        self._abandoned.set()
        self.stop()

    def wait(self, seconds: float | None = None) -> None:
        self._tenant.scheduler.resume()
        self._thread.join(seconds)

    def _drain(self, job: Job[T]) -> None:
        try:
            with scheduled(self._tenant, self._abandoned), closing(job):
                if self._abandoned.is_set():
                    return
                for self.latest in job:
                    if self.latest.fraction < 1:
                        yield_core(self._stopping)
                    if self._stopping.is_set():
                        break
        except Exception as error:
            self.error = error
