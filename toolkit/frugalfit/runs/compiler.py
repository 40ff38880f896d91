"""Knowing when numba compiles, so that the first launch can say what it is waiting for."""

from collections.abc import Callable
from typing import Any

from numba.core import event


class _CompileListener(event.Listener):
    """Tells whether numba is compiling, so that a first launch can explain its wait.

    Loading a cached kernel does not count.
    """

    def __init__(self) -> None:
        self._depth = 0
        self.watchers: list[Callable[[], None]] = []
        """Called in the compiling thread whenever `busy` changes."""

    @property
    def busy(self) -> bool:
        return self._depth > 0

    def on_start(self, _: Any) -> None:
        self._move(1)

    def on_end(self, _: Any) -> None:
        self._move(-1)

    def _move(self, change: int) -> None:
        was_busy = self.busy
        self._depth = max(self._depth + change, 0)
        if self.busy != was_busy:
            for watcher in self.watchers[:]:
                watcher()


COMPILER = _CompileListener()
event.register("numba:compile", COMPILER)
