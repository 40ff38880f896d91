"""The queue for this process's cores. Background threads work in short turns, and each party
gets an equal share of the time however many threads it has."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

TURN_SECONDS = 0.05
PATIENCE_SECONDS = 0.5
"""A turn that lasts longer, in a step that cannot pause, no longer keeps others waiting."""
_MOST_CHARGED_SECONDS = 2.0
_LOOK_SECONDS = 0.2


def core_count() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@dataclass(eq=False)
class Party:
    """Whoever the work is for, such as one browser tab."""

    queue: "Queue"
    used: float = 0.0
    turns: int = 0


@dataclass(eq=False)
class _Turn:
    party: Party
    began: float = 0.0
    granted: threading.Event = field(default_factory=threading.Event)


class Queue:
    """Lets `cores` threads work at once. The party that has had least time goes next."""

    def __init__(self, cores: int) -> None:
        self.cores = cores
        self._lock = threading.Lock()
        self._waiting: list[_Turn] = []
        self._working: list[_Turn] = []
        self._clock = 0.0

    def place(self, party: Party) -> int:
        """Counting from 1 among the parties that wait; 0 for one that does not."""
        with self._lock:
            line = list(dict.fromkeys(turn.party for turn in sorted(self._waiting, key=_claim)))
            return line.index(party) + 1 if party in line and not party.turns else 0

    def enter(self, turn: _Turn, unless: threading.Event | None = None) -> None:
        with self._lock:
            self._line_up(turn)
        self._await(turn, unless)

    def leave(self, turn: _Turn) -> None:
        with self._lock:
            self._end(turn)
            self._admit()

    def renew(self, turn: _Turn, unless: threading.Event | None) -> None:
        """Leave and enter in one move, so that a party that is behind keeps its core."""
        with self._lock:
            self._end(turn)
            self._line_up(turn)
        self._await(turn, unless)

    def _line_up(self, turn: _Turn) -> None:
        # Time spent idle earns no credit.
        turn.party.used = max(turn.party.used, self._clock - TURN_SECONDS)
        self._waiting.append(turn)
        self._admit()

    def _await(self, turn: _Turn, unless: threading.Event | None) -> None:
        while not turn.granted.wait(_LOOK_SECONDS) and not (unless and unless.is_set()):
            with self._lock:
                self._admit()

    def _end(self, turn: _Turn) -> None:
        if turn.granted.is_set():
            turn.granted.clear()
            self._working.remove(turn)
            turn.party.turns -= 1
            turn.party.used += min(time.monotonic() - turn.began, _MOST_CHARGED_SECONDS)
        else:
            self._waiting.remove(turn)

    def _admit(self) -> None:
        while self._waiting:
            turn = min(self._waiting, key=_claim)
            extra = len(self._working) - self.cores
            if extra >= 0:
                # Patience doubles with each extra thread, so that few can pile up.
                oldest = self._working[-self.cores].began
                late = time.monotonic() - oldest > PATIENCE_SECONDS * 2**extra
                if not late or turn.party.turns > self.cores:
                    return
            self._waiting.remove(turn)
            self._working.append(turn)
            self._clock = max(self._clock, turn.party.used)
            turn.party.turns += 1
            turn.began = time.monotonic()
            turn.granted.set()


def _claim(turn: _Turn) -> tuple[int, float]:
    return turn.party.turns, turn.party.used


QUEUE = Queue(max(core_count() - 1, 1))
"""One core stays free to answer browsers."""


class _Here(threading.local):
    turn: _Turn | None = None


_here = _Here()


def in_queue() -> bool:
    """Whether this thread works in turns. If not, the functions below change nothing."""
    return _here.turn is not None


@contextmanager
def taking_turns(party: Party, unless: threading.Event | None = None) -> Iterator[None]:
    """Wait for a core. Setting `unless` ends the wait, for a thread that has only to clean up."""
    _here.turn = turn = _Turn(party)
    try:
        party.queue.enter(turn, unless)
        yield
    finally:
        _here.turn = None
        party.queue.leave(turn)


def give_way(unless: threading.Event | None = None) -> None:
    """Go back into the queue if this thread's turn is over."""
    if (turn := _here.turn) and time.monotonic() - turn.began > TURN_SECONDS:
        turn.party.queue.renew(turn, unless)


@contextmanager
def standing_aside() -> Iterator[None]:
    """Free this thread's core while it waits for something else."""
    if turn := _here.turn:
        turn.party.queue.leave(turn)
    try:
        yield
    finally:
        if turn:
            turn.party.queue.enter(turn)


def for_same_party(function: Callable[P, T]) -> Callable[P, T]:
    """The function, to be called in another thread, where it takes turns as this one does."""
    if (turn := _here.turn) is None:
        return function

    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        with taking_turns(turn.party):
            return function(*args, **kwargs)

    return call
