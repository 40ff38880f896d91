"""Worker processes, for jobs that run mostly Python and so cannot share one interpreter."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import loky

from frugalfit.runs.jobs import SNAPSHOT_SECONDS
from frugalfit.runs.scheduler import SCHEDULER, core_released, is_scheduled, with_same_tenant

_IDLE_SECONDS = 60
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


def _initialize_worker(module: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C, and ends its workers
    if hasattr(os, "nice"):
        os.nice(10)  # a dashboard on the same cores goes first
    import_module(module)


def _start(count: int, module: str) -> loky.ProcessPoolExecutor:
    return loky.ProcessPoolExecutor(
        count,
        timeout=_IDLE_SECONDS,
        initializer=_initialize_worker,
        initargs=(module,),
        env=_ONE_THREAD,
    )


_idle: list[loky.ProcessPoolExecutor] = []
_free_slots = threading.Semaphore(SCHEDULER.cores + 1)
"""One more process than cores, so that one very long task cannot hold up everyone's."""


class _SharedPool(ThreadPoolExecutor):
    """Runs each task under the scheduler, in one of the few processes that all jobs share."""

    def __init__(self, count: int, module: str) -> None:
        super().__init__(count, "frugalfit")
        self._module = module
        self.closed = False

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return super().submit(with_same_tenant(self._call), function, *args, **kwargs)

    def _call(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        while not _free_slots.acquire(blocking=False):
            with core_released(), _free_slots:
                pass
        try:
            if self.closed:
                raise CancelledError
            return self._call_in_process(function, *args, **kwargs)
        finally:
            _free_slots.release()

    def _call_in_process(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        try:
            process = _idle.pop()
        except IndexError:
            process = _start(1, self._module)
        try:
            future = process.submit(function, *args, **kwargs)
            while not wait([future], SNAPSHOT_SECONDS).done:
                if self.closed:
                    raise CancelledError
            result = future.result()
        except BaseException:
            process.shutdown(kill_workers=True)
            raise
        _idle.append(process)
        return result


@contextmanager
def worker_processes(count: int, module: str) -> Iterator[Executor]:
    """Provide an executor of processes that import `module`. Leaving the block kills their tasks.

    loky's processes need no `if __name__ == "__main__"`, and can run classes defined in a notebook.
    """
    if is_scheduled():
        shared = _SharedPool(count, module)
        try:
            yield shared
        finally:
            shared.closed = True
            shared.shutdown(wait=False, cancel_futures=True)
        return
    pool = _start(count, module)
    try:
        pool.submit(int)  # so that they start importing at once
        yield pool
    finally:
        pool.shutdown(kill_workers=True)
