"""A progress bar that leaves no trace, in a terminal or in a notebook."""

import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from numba.core import event

_QUIET_SECONDS = 1.0
_COMPILING = "Compiling the engine, this once"
_LAYOUT = "{desc}: {percentage:3.0f}%|{bar}| {remaining} left"
_HIDDEN = """<i class="ff-gone"></i><style>
.jp-OutputArea-child:has(.ff-gone),
.jp-Cell-outputWrapper:has(.ff-gone):not(:has(.jp-OutputArea-child ~ .jp-OutputArea-child)) {
  display: none }</style>"""
"""Hides a finished bar. A notebook cannot remove one output, and leaves a gap for an empty one."""


def in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def can_draw() -> bool:
    """Whether a bar could be redrawn in place. In a file or a pipe it would only be litter."""
    try:
        return in_notebook() or sys.stderr.isatty()
    except (AttributeError, ValueError):  # there is no standard error, or it is closed
        return False


class _NotebookLine:
    """An output that is rewritten in place. tqdm's own notebook bar needs ipywidgets."""

    encoding = "utf-8"

    def __init__(self) -> None:
        from IPython.display import display

        self._output = display({}, raw=True, display_id=True)

    def write(self, text: str) -> None:
        line = text.strip()
        self._output.update({"text/plain": line} if line else {"text/html": _HIDDEN}, raw=True)


class Progress:
    """A progress bar that appears once a call has lasted a second, or has to compile."""

    def __init__(self, label: str) -> None:
        self._label = label
        self._quiet_until = time.monotonic() + _QUIET_SECONDS
        self._bar: Any = None
        self._lock = threading.Lock()
        COMPILER.watchers.append(self._show_compiling)

    def show(self, fraction: float) -> None:
        if self._bar is not None:
            self._bar.update(min(fraction, 1.0) - self._bar.n)
        elif fraction < 1 and time.monotonic() > self._quiet_until:
            self._open(fraction)

    def close(self) -> None:
        COMPILER.watchers.remove(self._show_compiling)
        if self._bar is not None:
            self._bar.close()

    def _show_compiling(self) -> None:
        self._open(0.0)
        self._bar.set_description_str(_COMPILING if COMPILER.busy else self._label)

    def _open(self, fraction: float) -> None:
        from tqdm import tqdm  # Late, because most calls end before a bar would be of any use.

        with self._lock:
            if self._bar is None:
                where = {"file": _NotebookLine(), "ncols": 70} if in_notebook() else {}
                look = {"desc": self._label, "bar_format": _LAYOUT, "leave": False}
                self._bar = tqdm(total=1.0, initial=fraction, **look, **where)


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
