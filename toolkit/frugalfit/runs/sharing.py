"""Jobs that many callers ask for alike: one runs for all, and its result is kept for a while."""

import gc
import threading
import time
from collections.abc import Hashable
from dataclasses import dataclass, field
from types import FunctionType, ModuleType
from typing import Any, TypeVar

import numpy as np

from frugalfit.runs.jobs import SNAPSHOT_SECONDS, Job, Snapshot
from frugalfit.runs.scheduler import standing_aside

T = TypeVar("T")


@dataclass(eq=False)
class _Joint:
    """A job in progress. Whichever follower holds `stepping` takes it one snapshot further."""

    job: Job[Any]
    followers: int = 0
    latest: Snapshot[Any] | None = None
    ended: bool = False
    error: Exception | None = None
    stepping: threading.Lock = field(default_factory=threading.Lock)


class SharedJobs:
    """Keeps the most recently used results, up to `capacity` bytes."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._lock = threading.Lock()
        self._running: dict[Hashable, _Joint] = {}
        self._kept: dict[Hashable, tuple[Snapshot[Any], int]] = {}

    def follow(self, key: Hashable, job: Job[T]) -> Job[T]:
        """The snapshots of `job`, or of an earlier one with this key, which must be its equal.

        The work goes on for as long as anyone follows it. A key of None shares nothing.
        """
        if key is None:
            yield from job
            return
        with self._lock:
            if kept := self._kept.pop(key, None):
                self._kept[key] = kept
            else:
                joint = self._running.setdefault(key, _Joint(job))
                joint.followers += 1
        if kept:
            yield kept[0]
            return
        try:
            while not joint.ended:
                self._step(key, joint)
                if joint.latest and not joint.ended:
                    yield joint.latest
            if joint.error:
                raise joint.error
            if joint.latest:
                yield joint.latest
        finally:
            with self._lock:
                joint.followers -= 1
                if last := not joint.followers and not joint.ended:
                    del self._running[key]
            if last:
                joint.job.close()

    def _step(self, key: Hashable, joint: _Joint) -> None:
        if not joint.stepping.acquire(blocking=False):
            with standing_aside():
                time.sleep(SNAPSHOT_SECONDS)
            return
        try:
            if not joint.ended:
                joint.latest = next(joint.job)
        except StopIteration:
            self._end(key, joint, joint.latest)
        except Exception as error:
            joint.error = error
            self._end(key, joint, None)
        finally:
            joint.stepping.release()

    def _end(self, key: Hashable, joint: _Joint, result: Snapshot[Any] | None) -> None:
        size = _bytes_held(result)
        with self._lock:
            joint.ended = True
            del self._running[key]
            if result and size <= self._capacity:
                self._kept[key] = result, size
            while sum(size for _, size in self._kept.values()) > self._capacity:
                del self._kept[next(iter(self._kept))]


def _bytes_held(value: object) -> int:
    seen = set()
    waiting = [value]
    total = 0
    while waiting:
        item = waiting.pop()
        if id(item) not in seen and not isinstance(item, type | ModuleType | FunctionType):
            seen.add(id(item))
            total += item.nbytes if isinstance(item, np.ndarray) else object.__sizeof__(item)
            waiting += gc.get_referents(item)
    return total
