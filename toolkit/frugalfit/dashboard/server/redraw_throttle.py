"""The browser tab that the running code serves, if any."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any
from weakref import WeakSet

import panel as pn


def session_context() -> Any:
    """None in a notebook or a script."""
    return pn.state.curdoc and pn.state.curdoc.session_context


def tab_has_closed() -> bool:
    """Known at once, whereas its session lives on for up to half a minute."""
    context = session_context()
    return bool(context and context.session and not context.session.connection_count)


_LONGEST_SECONDS = 15.0
_RETRY_MILLISECONDS = 300


class Throttle:
    """Spaces out an action, so that it takes at most a share of the time."""

    def __init__(self, share: float) -> None:
        self._share = share
        self._next = 0.0

    @property
    def due(self) -> bool:
        return time.monotonic() >= self._next

    @contextmanager
    def spending(self, sharers: int = 1) -> Iterator[None]:
        began = time.monotonic()
        used = time.thread_time()
        yield
        ended = time.monotonic()
        used = time.thread_time() - used
        self._next = max(began + min(used * sharers / self._share, _LONGEST_SECONDS), ended + used)


ALL_DRAWING = Throttle(0.5)
"""For all drawing. It leaves room for edits even when many runs begin or end at once."""
RUNNING_TASKS = WeakSet[Any]()
"""Every `Task` that has a job."""


def other_sessions_wait() -> bool:
    """Whether another session has a first answer that it has yet to draw."""
    here = session_context()
    return bool(here) and any(x.awaits_first_draw and x.session is not here for x in RUNNING_TASKS)


def draw_after_other_sessions(draw: Callable[[], None]) -> None:
    """Draw something costly when no other session waits for its first answer."""

    def retry() -> None:
        if ALL_DRAWING.due and not other_sessions_wait():
            with ALL_DRAWING.spending(), batched_updates(anew=True):
                draw()
        else:
            draw_after_other_sessions(draw)

    pn.state.curdoc.add_timeout_callback(retry, _RETRY_MILLISECONDS)


@contextmanager
def batched_updates(anew: bool) -> Iterator[None]:
    """Sends a server's updates together. Where parts are made `anew`, Bokeh would take stock of
    the whole page after each, and now does so once."""
    if not session_context():
        yield
        return
    # Not hold(freeze=True), which takes stock after sending. New parts then count as unsent, and
    # Panel drops their later updates or sends them twice.
    with pn.io.hold(), pn.state.curdoc.models.freeze() if anew else nullcontext():
        yield
