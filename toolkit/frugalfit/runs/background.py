"""Draining a job in a thread, for a page that must stay responsive."""

import threading
from contextlib import closing
from typing import Generic, TypeVar

from frugalfit.runs.jobs import Job, Snapshot

T = TypeVar("T")


class Run(Generic[T]):
    """Starts a job at once. Poll `latest`, `error` and `running`: the thread calls nothing back."""

    def __init__(self, job: Job[T]) -> None:
        self.latest: Snapshot[T] | None = None
        self.error: Exception | None = None
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._drain, args=(job,), daemon=True)
        self._thread.start()

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    def stop(self) -> None:
        """End the job at its next snapshot, which is kept."""
        self._stopping.set()

    def wait(self, seconds: float | None = None) -> None:
        self._thread.join(seconds)

    def _drain(self, job: Job[T]) -> None:
        try:
            with closing(job):
                for self.latest in job:
                    if self._stopping.is_set():
                        break
        except Exception as error:
            self.error = error
