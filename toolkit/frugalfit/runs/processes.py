"""Worker processes, for jobs that run mostly Python and so cannot share one interpreter."""

import os
import signal
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from importlib import import_module

import loky

_IDLE_SECONDS = 60
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


def _settle(module: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C, and ends its workers
    if hasattr(os, "nice"):
        os.nice(10)  # a dashboard on the same cores goes first
    import_module(module)


@contextmanager
def worker_processes(count: int, module: str) -> Iterator[Executor]:
    """Processes that start importing `module` at once, and are killed on leaving the block.

    loky's need no `if __name__ == "__main__"`, and can run classes defined in a notebook.
    """
    pool = loky.ProcessPoolExecutor(
        count, timeout=_IDLE_SECONDS, initializer=_settle, initargs=(module,), env=_ONE_THREAD
    )
    try:
        pool.submit(int)
        yield pool
    finally:
        pool.shutdown(kill_workers=True)
