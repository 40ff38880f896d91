"""A fair-share scheduler for the background threads of this process.

A thread holds a core for a short time slice, and then queues again. Each tenant, such as a browser
tab, gets an equal share of the time however many threads it has. Scheduling is cooperative: a
thread enters with `scheduled` and calls `yield_core` often. In any other thread, `yield_core` and
`core_released` do nothing.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

SLICE_SECONDS = 0.05
OVERRUN_SECONDS = 0.5
"""A thread that holds a core longer, in a step that cannot pause, no longer keeps others out."""
_MOST_CHARGED_SECONDS = 2.0
"""The most that one slice counts against its tenant."""
_LONGEST_PAUSE_SECONDS = 0.3
"""A `paused` block may need a lock that a job holds, so jobs go on after this long."""
_POLL_SECONDS = 0.2
"""How often a waiting thread checks for an overrun, or for being cancelled."""


def core_count() -> int:
    """The cores that this process may use, allowing for affinity and a container's quota."""
    import loky  # Late, because it is slow to import and applying a rule does not need it.

    return loky.cpu_count()


@dataclass(eq=False)
class Tenant:
    """Whoever the work is for, such as one browser tab."""

    scheduler: "Scheduler"
    used: float = 0.0
    """Seconds of core time so far."""
    running: int = 0
    """Its threads that hold a core."""


@dataclass(eq=False)
class _CoreRequest:
    """One thread's claim on a core, waiting or granted."""

    tenant: Tenant
    began: float = 0.0
    granted: threading.Event = field(default_factory=threading.Event)


class Scheduler:
    """Lets `cores` threads work at once: by default all but one, which stays free for browsers.

    The next to run belongs to the tenant with the fewest running threads, and then the least time.
    """

    def __init__(self, cores: int | None = None) -> None:
        self._cores = cores
        self._lock = threading.Lock()
        self._waiting: list[_CoreRequest] = []
        self._running: list[_CoreRequest] = []
        self._clock = 0.0
        self._unpaused = threading.Event()
        self._unpaused.set()
        self._pause_ends = 0.0

    @cached_property
    def cores(self) -> int:
        return self._cores or max(core_count() - 1, 1)

    def position(self, tenant: Tenant) -> int:
        """The tenant's position in the queue, from 1; or 0 if it has a core or needs none."""
        with self._lock:
            queue = list(
                dict.fromkeys(request.tenant for request in sorted(self._waiting, key=_priority))
            )
            return queue.index(tenant) + 1 if tenant in queue and not tenant.running else 0

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Hold the threads at their next `yield_core`, while this one answers a user.

        A spare core is not enough, since all threads share the interpreter.
        """
        if not self._unpaused.is_set():
            yield
            return
        self._pause_ends = time.monotonic() + _LONGEST_PAUSE_SECONDS
        self._unpaused.clear()
        try:
            yield
        finally:
            self.resume()

    def resume(self) -> None:
        """End any pause."""
        self._unpaused.set()

    def await_resumption(self) -> None:
        self._unpaused.wait(self._pause_ends - time.monotonic())

    def acquire(self, request: _CoreRequest, unless: threading.Event | None = None) -> None:
        """Wait until the request is granted, or `unless` is set."""
        with self._lock:
            self._enqueue(request)
        self._await(request, unless)

    def release(self, request: _CoreRequest) -> None:
        with self._lock:
            self._end(request)
            self._admit()

    def renew(self, request: _CoreRequest, unless: threading.Event | None) -> None:
        """Release and acquire in one move, so that a tenant that is behind keeps its core."""
        with self._lock:
            self._end(request)
            self._enqueue(request)
        self._await(request, unless)

    def _enqueue(self, request: _CoreRequest) -> None:
        # Time spent idle earns no credit.
        request.tenant.used = max(request.tenant.used, self._clock - SLICE_SECONDS)
        self._waiting.append(request)
        self._admit()

    def _await(self, request: _CoreRequest, unless: threading.Event | None) -> None:
        while not request.granted.wait(_POLL_SECONDS) and not (unless and unless.is_set()):
            with self._lock:
                self._admit()

    def _end(self, request: _CoreRequest) -> None:
        if request.granted.is_set():
            request.granted.clear()
            self._running.remove(request)
            request.tenant.running -= 1
            request.tenant.used += min(time.monotonic() - request.began, _MOST_CHARGED_SECONDS)
        else:
            self._waiting.remove(request)

    def _admit(self) -> None:
        """Grant waiting requests while a core is free, or is held by a thread that has overrun."""
        while self._waiting:
            request = min(self._waiting, key=_priority)
            extra = len(self._running) - self.cores
            if extra >= 0:
                # The allowance doubles with each extra thread, so that few can pile up.
                oldest = self._running[-self.cores].began
                late = time.monotonic() - oldest > OVERRUN_SECONDS * 2**extra
                if not late or request.tenant.running > self.cores:
                    return
            self._waiting.remove(request)
            self._running.append(request)
            self._clock = max(self._clock, request.tenant.used)
            request.tenant.running += 1
            request.began = time.monotonic()
            request.granted.set()


def _priority(request: _CoreRequest) -> tuple[int, float]:
    return request.tenant.running, request.tenant.used


SCHEDULER = Scheduler()
"""The one scheduler that all of a server's sessions share."""


class _ThreadState(threading.local):
    request: _CoreRequest | None = None


_thread = _ThreadState()


def is_scheduled() -> bool:
    """Whether this thread is inside `scheduled`."""
    return _thread.request is not None


@contextmanager
def scheduled(tenant: Tenant, unless: threading.Event | None = None) -> Iterator[None]:
    """Wait for a core, and run the block under the scheduler.

    Setting `unless` ends the wait, for a thread that has only to clean up.
    """
    _thread.request = request = _CoreRequest(tenant)
    try:
        tenant.scheduler.acquire(request, unless)
        yield
    finally:
        _thread.request = None
        tenant.scheduler.release(request)


def yield_core(unless: threading.Event | None = None) -> None:
    """Wait out any pause, and queue for a core again if this thread's time slice is over."""
    if request := _thread.request:
        scheduler = request.tenant.scheduler
        scheduler.await_resumption()
        if time.monotonic() - request.began > SLICE_SECONDS:
            scheduler.renew(request, unless)


@contextmanager
def core_released() -> Iterator[None]:
    """Free this thread's core while it waits for something else."""
    if request := _thread.request:
        request.tenant.scheduler.release(request)
    try:
        yield
    finally:
        if request:
            request.tenant.scheduler.acquire(request)


def with_same_tenant(function: Callable[P, T]) -> Callable[P, T]:
    """Wrap a function for another thread, so that its time counts against this thread's tenant."""
    if (request := _thread.request) is None:
        return function

    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        with scheduled(request.tenant):
            return function(*args, **kwargs)

    return call
