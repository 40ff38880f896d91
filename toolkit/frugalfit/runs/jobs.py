"""Long jobs: generators of snapshots, and the blocking calls that run them with a progress bar."""

import sys
import time
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from typing import Generic, TypeAlias, TypeVar

from frugalfit.runs.scheduler import yield_core

T = TypeVar("T", covariant=True)
S = TypeVar("S")

SNAPSHOT_SECONDS = 0.1
"""About how often a job should yield, since that is how soon it can be stopped."""


@dataclass(frozen=True)
class Snapshot(Generic[T]):
    """What a job has found so far. A value before the last must show that it is unfinished."""

    value: T
    fraction: float
    """The share of the work that is done, from 0 to 1."""


Job: TypeAlias = Generator[Snapshot[T], None, None]


Steps: TypeAlias = Generator[None, None, T]
"""Work that pauses now and then, so that its job can report or stop."""


def pausing(steps: Steps[T], pause: Callable[[], S]) -> Generator[S, None, T]:
    """Run the steps and return their result, yielding `pause()` at each pause."""
    with closing(steps):
        try:
            while True:
                next(steps)
                yield pause()
        except StopIteration as ending:
            return ending.value


def finish(steps: Steps[T]) -> T:
    """Run the steps to their end, and return their result."""
    try:
        while True:
            next(steps)
    except StopIteration as ending:
        return ending.value


class Pace:
    """Tells a loop when its next snapshot is due. Asking also lets other threads have the core."""

    def __init__(self, seconds: float = SNAPSHOT_SECONDS) -> None:
        self._seconds = seconds
        self._last = time.monotonic()

    def due(self) -> bool:
        yield_core()
        now = time.monotonic()
        if now - self._last < self._seconds:
            return False
        self._last = now
        return True


def drain(job: Job[T], label: str, progress: bool = True) -> T:
    """Run a job to its end and return its last value. Ctrl-C returns what it had found by then."""
    from frugalfit.runs.progress import Progress  # Late, so that applying a rule loads no numba.

    latest = None
    bar = Progress(label) if progress else None
    try:
        with closing(job):
            for latest in job:
                if bar is not None:
                    bar.show(latest.fraction)
    except KeyboardInterrupt:
        if latest is None:
            raise
        print(f"\n{label}: interrupted. The result is unfinished.", file=sys.stderr)
    finally:
        if bar is not None:
            bar.close()
    assert latest is not None, "a job yields at least once"
    return latest.value
