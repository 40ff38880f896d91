"""Spreading a job's tasks over threads, an executor or a Dask cluster."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from numbers import Integral
from typing import Any, Self, TypeVar

from frugalfit.errors import InputError
from frugalfit.runs.jobs import SNAPSHOT_SECONDS
from frugalfit.runs.scheduler import core_count, core_released, with_same_tenant

T = TypeVar("T")


class Workers:
    """Runs `function(shared, task)` for many tasks and gives the results in order.

    `executor` is a `concurrent.futures.Executor` or a Dask client, and stays the caller's to
    close. Without one, the tasks run on `count` threads. Use as a context manager.
    """

    def __init__(self, count: int | None = None, executor: Any = None) -> None:
        if count is not None and (not isinstance(count, Integral) or count < 1):
            raise InputError(
                f"workers={count!r} is not a number of workers. Give 1 or more, or leave it out "
                "to use every core."
            )
        if executor is not None and not hasattr(executor, "submit"):
            raise InputError(
                f"executor={executor!r} cannot run tasks. Give a concurrent.futures.Executor or a "
                "Dask client."
            )
        self._cluster = None
        if hasattr(executor, "register_plugin"):
            from frugalfit.runs.cluster import Cluster

            self._cluster = Cluster(executor)
        if count is None:
            count = self._cluster.threads if self._cluster else core_count()
        self.count = max(int(count), 1)
        self.executor = executor
        self._threads = ThreadPoolExecutor(self.count, "frugalfit")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        if self._cluster:
            self._cluster.close()

    def map(
        self, function: Callable[[Any, Any], T], shared: Any, tasks: Iterable[Any]
    ) -> Generator[T, None, None]:
        """Yield the results in order. Tasks are drawn lazily, so there may be any number."""
        with closing(self.poll(function, shared, tasks)) as results:
            yield from (result for result in results if result is not None)

    def poll(
        self, function: Callable[[Any, Any], T], shared: Any, tasks: Iterable[Any]
    ) -> Generator[T | None, None, None]:
        """As `map`, with a None for each short wait, so that slow tasks cannot delay a stop."""
        pending: deque[tuple[Any, threading.Event]] = deque()
        submitted = (_with_event(self._submit(function, shared, task)) for task in tasks)
        try:
            pending.extend(islice(submitted, (4 if self._cluster else 2) * self.count))
            while pending:
                future, done = pending[0]
                with core_released():
                    results = [future.result()] if done.wait(SNAPSHOT_SECONDS) else []
                if results:
                    pending.popleft()
                    pending.extend(islice(submitted, 1))
                yield results[0] if results else None
        finally:
            for future, _ in pending:
                future.cancel()

    def _submit(self, function: Callable[[Any, Any], T], shared: Any, task: Any) -> Any:
        if self._cluster:
            return self._cluster.submit(function, shared, task)
        if self.executor:
            return self.executor.submit(function, shared, task)
        return self._threads.submit(with_same_tenant(function), shared, task)


def _with_event(future: Any) -> tuple[Any, threading.Event]:
    """A future, and an event that is set when it ends.

    Dask's `result(timeout)` can fail if the time runs out while the result is being fetched.
    """
    done = threading.Event()
    future.add_done_callback(lambda _: done.set())
    return future, done
