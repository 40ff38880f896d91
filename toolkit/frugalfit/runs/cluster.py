"""Running tasks on a Dask cluster."""

import asyncio
import logging
import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any, cast
from uuid import uuid4

import cloudpickle

from frugalfit.errors import InputError

try:
    from distributed import Client, KilledWorker, SchedulerPlugin, WorkerPlugin, get_worker
except ImportError:
    raise InputError("A cluster needs Dask. Run: pip install 'frugalfit[cluster]'") from None

_CONNECT_SECONDS = 5


class _SharedData(WorkerPlugin):
    """The data that all of a job's tasks share, as a plugin on each worker.

    Dask gives a plugin once to each worker, even one that joins later, whereas scattered data is
    lost with its worker, and is dropped and sent again between tasks.
    """

    def __init__(self, shared: Any) -> None:
        self.shared = shared


class _OrphanCleaner(SchedulerPlugin):
    """Removes the shared data of a client that was killed before it could do so."""

    name = "frugalfit-cleaner"
    idempotent = True

    def remove_client(self, scheduler: Any, client: str) -> None:
        names = [name for name in scheduler.worker_plugins if name.startswith(_prefix(client))]
        self._removing = asyncio.gather(
            *(scheduler.unregister_worker_plugin(None, name) for name in names)
        )


def _prefix(client: str) -> str:
    return f"frugalfit-{client}-"


def _run_task(plugin: str, call: bytes) -> Any:
    function, task = pickle.loads(call)
    return function(cast(_SharedData, get_worker().plugins[plugin]).shared, task)


class Cluster:
    """One job's use of a Dask client."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._plugins: dict[int, tuple[Any, str]] = {}
        self.threads = sum(client.nthreads().values())

    def submit(self, function: Callable[[Any, Any], Any], shared: Any, task: Any) -> Any:
        """Submit `function(shared, task)`, sending `shared` to the workers only the first time."""
        if id(shared) not in self._plugins:
            name = _prefix(self._client.id) + uuid4().hex
            self._plugins[id(shared)] = shared, name
            self._client.register_plugin(_OrphanCleaner())
            try:
                self._client.register_plugin(_SharedData(shared), name)
            except OSError:  # a worker died in the middle of it
                self._client.register_plugin(_SharedData(shared), name)
        # As bytes, or Dask would search the task for futures, and rebuild its tuples.
        call = cloudpickle.dumps((function, task))
        key = f"{getattr(function, '__name__', 'task').strip('_')}-{uuid4().hex}"
        return self._client.submit(_run_task, self._plugins[id(shared)][1], call, key=key)

    def close(self) -> None:
        """Take the job's data off the workers."""
        while self._plugins and self._client.status == "running":
            with suppress(OSError):
                self._client.unregister_worker_plugin(self._plugins.popitem()[1][1])


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """Connect to the Dask scheduler at this address, turning its failures into `InputError`."""
    logging.getLogger("distributed").setLevel(logging.ERROR)
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f"No Dask scheduler answers at {address!r}. Start one with `dask scheduler`, and give "
            "the address that it prints, such as tcp://127.0.0.1:8786."
        ) from None
    try:
        if not client.nthreads():
            raise InputError(
                f"The scheduler at {address} has no workers. Start some: dask worker {address}"
            )
        yield client
    except (CancelledError, KilledWorker) as error:
        raise InputError(
            f"The cluster at {address} lost its scheduler, or one worker after another. See their "
            "logs, and run the same command again."
        ) from error
    finally:
        client.close()
