"""Long jobs: generators of snapshots, and the blocking calls that run them with a progress bar."""

import inspect
import sys
import time
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from dataclasses import dataclass
from functools import reduce, wraps
from operator import or_
from types import NoneType, UnionType
from typing import (
    Any,
    ForwardRef,
    Generic,
    ParamSpec,
    TypeAlias,
    TypeVar,
    Union,
    get_args,
    get_origin,
)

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


def paced(steps: Steps[T], pause: Callable[[], S]) -> Generator[S, None, T]:
    """As `pausing`, for steps that pause far more often than a snapshot is due."""
    pace = Pace()
    with closing(steps):
        try:
            while True:
                next(steps)
                if pace.due():
                    yield pause()
        except StopIteration as ending:
            return ending.value


def drain(job: Job[T], label: str, progress: bool = True) -> T:
    """Run a job to its end and return its last value. Ctrl-C returns what it had found by then."""
    # Late, so that applying a rule loads no numba.
    from frugalfit.runs.progress import Progress, can_draw

    latest = None
    bar = Progress(label) if progress and can_draw() else None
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


P = ParamSpec("P")
V = TypeVar("V")


def blocking(job: Callable[P, Job[V | None]], label: str) -> Callable[P, V]:
    """Make `name` from `name_job`: a function that runs the job and returns its last value.

    The function has the job's docstring, parameters and defaults, and the value's type as its
    return type. It shows a progress bar with this label unless called with `progress=False`, a
    keyword that the job must declare. Ctrl-C returns the value so far; if that is None, as it is
    while half an answer would mislead, KeyboardInterrupt is raised.
    """

    @wraps(job, assigned=("__module__", "__doc__"))
    def call(*args: P.args, **kwargs: P.kwargs) -> V:
        value = drain(job(*args, **kwargs), label, bool(kwargs.get("progress", True)))
        if value is None:
            raise KeyboardInterrupt
        return value

    signature = inspect.signature(job)
    returned = _value_type(signature.return_annotation)
    call.__name__ = job.__name__.removesuffix("_job")
    call.__qualname__ = job.__qualname__.removesuffix("_job")
    call.__annotations__ = job.__annotations__ | {"return": returned}
    vars(call)["__signature__"] = signature.replace(return_annotation=returned)
    return call


def _value_type(annotation: Any) -> Any:
    """The V of the annotation `Job[V]` or `Job[V | None]`, which may be quoted."""
    if isinstance(annotation, str):
        return annotation.removeprefix("Job[").removesuffix("]").removesuffix(" | None")
    if not get_args(annotation):
        return annotation
    (value,) = get_args(get_args(annotation)[0])
    if isinstance(value, ForwardRef):
        return value.__forward_arg__.removesuffix(" | None")
    if get_origin(value) in (Union, UnionType):
        return reduce(or_, (kind for kind in get_args(value) if kind is not NoneType))
    return value


def gathering(items: Iterable[V], count: int) -> Generator[Snapshot[None], None, list[V]]:
    """List up to `count` slow items, reporting progress. The job adds its last snapshot."""
    found: list[V] = []
    for item in items:
        found.append(item)
        yield_core()
        yield Snapshot(None, len(found) / (count + 1))
    return found


def collect(items: Iterable[V], count: int, label: str) -> list[V]:
    """List up to `count` slow items under a progress bar."""

    def job() -> Job[list[V] | None]:
        yield Snapshot((yield from gathering(items, count)), 1.0)

    return blocking(job, label)()


def stage(job: Job[V | None], start: float, end: float) -> Generator[Snapshot[None], None, V]:
    """Run a job as the part of a longer one from `start` to `end`, and return its last value."""
    with closing(job):
        for snapshot in job:
            yield Snapshot(None, start + (end - start) * snapshot.fraction)
    assert snapshot.value is not None
    return snapshot.value
