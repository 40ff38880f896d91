"""Building jobs from parts, and blocking calls from jobs."""

import inspect
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from functools import wraps
from typing import ParamSpec, TypeVar

from frugalfit.runs.jobs import Job, Snapshot, drain
from frugalfit.runs.scheduler import give_way

P = ParamSpec("P")
T = TypeVar("T")


def blocking(job: Callable[P, Job[T | None]], label: str) -> Callable[P, T]:
    """Drains `name_job` as `name`. The job declares the keyword `progress`, for this form to read.

    A job yields None while half an answer would mislead, and Ctrl-C then stays an interruption.
    """

    @wraps(job, assigned=("__module__", "__doc__"))
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        value = drain(job(*args, **kwargs), label, bool(kwargs.get("progress", True)))
        if value is None:
            raise KeyboardInterrupt
        return value

    call.__name__ = job.__name__.removesuffix("_job")
    call.__qualname__ = job.__qualname__.removesuffix("_job")
    signature = inspect.signature(job)
    vars(call)["__signature__"] = signature.replace(return_annotation=signature.empty)
    return call


def gathering(items: Iterable[T], count: int) -> Generator[Snapshot[None], None, list[T]]:
    """Up to `count` slow items, as most of a job."""
    found: list[T] = []
    for item in items:
        found.append(item)
        give_way()
        yield Snapshot(None, len(found) / (count + 1))
    return found


def collect(items: Iterable[T], count: int, label: str) -> list[T]:
    """The same under a progress bar."""

    def job() -> Job[list[T] | None]:
        yield Snapshot((yield from gathering(items, count)), 1.0)

    return blocking(job, label)()


def stage(job: Job[T | None], start: float, end: float) -> Generator[Snapshot[None], None, T]:
    """Report a job as one stretch of a longer one, and return its last value."""
    with closing(job):
        for snapshot in job:
            yield Snapshot(None, start + (end - start) * snapshot.fraction)
    assert snapshot.value is not None
    return snapshot.value
