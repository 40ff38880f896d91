"""Running equal jobs once for all callers, and caching their results."""

import gc
import threading
import time
from collections.abc import Hashable
from dataclasses import dataclass, field
from types import FunctionType, ModuleType
from typing import Any, TypeVar

import numpy as np
from cachetools import LRUCache

from frugalfit.runs.jobs import SNAPSHOT_SECONDS, Job, Snapshot
from frugalfit.runs.scheduler import core_released

V = TypeVar("V")


@dataclass(eq=False)
class _SharedJob:
    """A job in progress. Whichever follower holds `stepping` takes it one snapshot further."""

    job: Job[Any]
    followers: int = 0
    latest: Snapshot[Any] | None = None
    ended: bool = False
    error: Exception | None = None
    stepping: threading.Lock = field(default_factory=threading.Lock)


class SharedJobs:
    """Jobs in progress by key, and a cache of the latest results, up to `capacity` bytes."""

    def __init__(self, capacity: int) -> None:
        self.uncounted: list[object] = []
        """Long-lived things that results refer to, whose memory has a limit of its own."""
        self._lock = threading.Lock()
        self._running: dict[Hashable, _SharedJob] = {}
        self._results: LRUCache[Hashable, tuple[Snapshot[Any], int]] = LRUCache(
            capacity, getsizeof=lambda entry: entry[1]
        )

    def follow(self, key: Hashable, job: Job[V]) -> Job[V]:
        """Yield the snapshots of `job`, or of an earlier job with this key, which must be its
        equal.

        The work goes on for as long as anyone follows it. A key of None shares nothing.
        """
        if key is None:
            yield from job
            return
        with self._lock:
            cached = self._results.get(key)
            if not cached:
                shared = self._running.setdefault(key, _SharedJob(job))
                shared.followers += 1
        if cached:
            yield cached[0]
            return
        try:
            while not shared.ended:
                self._step(key, shared)
                if shared.latest and not shared.ended:
                    yield shared.latest
            if shared.error:
                raise shared.error
            if shared.latest:
                yield shared.latest
        finally:
            with self._lock:
                shared.followers -= 1
                if last := not shared.followers and not shared.ended:
                    del self._running[key]
            if last:
                shared.job.close()

    def _step(self, key: Hashable, shared: _SharedJob) -> None:
        """Advance the job by one snapshot, or wait a moment if another follower is doing so."""
        if not shared.stepping.acquire(blocking=False):
            with core_released():
                time.sleep(SNAPSHOT_SECONDS)
            return
        try:
            if not shared.ended:
                shared.latest = next(shared.job)
        except StopIteration:
            self._end(key, shared, shared.latest)
        except Exception as error:
            shared.error = error
            self._end(key, shared, None)
        finally:
            shared.stepping.release()

    def _end(self, key: Hashable, shared: _SharedJob, result: Snapshot[Any] | None) -> None:
        size = _bytes_held(result, self.uncounted)  # slow, so outside the lock
        with self._lock:
            shared.ended = True
            del self._running[key]
            if result and size <= self._results.maxsize:
                self._results[key] = result, size


def _bytes_held(value: object, uncounted: list[object]) -> int:
    """Estimate the memory of all that a value refers to, apart from code and `uncounted`."""
    seen = set(map(id, uncounted))
    waiting = [value]
    total = 0
    while waiting:
        item = waiting.pop()
        if id(item) not in seen and not isinstance(item, type | ModuleType | FunctionType):
            seen.add(id(item))
            total += item.nbytes if isinstance(item, np.ndarray) else object.__sizeof__(item)
            waiting += gc.get_referents(item)
    return total
