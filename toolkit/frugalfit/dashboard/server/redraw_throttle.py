"""Limiting the server's time for drawing, so that edits and first answers come first."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakSet

import panel as pn

from frugalfit.runs.scheduler import SCHEDULER

_LONGEST_SECONDS = 15.0
"""The longest that a throttle holds an action back."""
_RETRY_MILLISECONDS = 300


def session_context() -> Any:
    """Find the browser session that the running code serves. A notebook or script has none."""
    return pn.state.curdoc and pn.state.curdoc.session_context


def page_is_loading() -> bool:
    """Whether the session's browser has yet to show its page."""
    return bool(session_context()) and not pn.state.loaded


def tab_has_closed() -> bool:
    """Whether the browser has gone, though its session lives on for up to half a minute."""
    context = session_context()
    return bool(context and context.session and not context.session.connection_count)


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
        """Time the action, and put off the next. `sharers` throttles divide the share."""
        began = time.monotonic()
        used = time.thread_time()
        with SCHEDULER.paused():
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


def draw_after_answers(draw: Callable[[], None]) -> None:
    """Draw something costly once this page has loaded, and no other waits for its first answer."""

    def attempt() -> None:
        if ALL_DRAWING.due and not other_sessions_wait():
            with ALL_DRAWING.spending(), batched_updates():
                draw()
        else:
            pn.state.curdoc.add_timeout_callback(attempt, _RETRY_MILLISECONDS)

    pn.state.onload(lambda: pn.state.curdoc.add_next_tick_callback(attempt))


@contextmanager
def batched_updates() -> Iterator[None]:
    """Send a server's updates together."""
    if not session_context():
        yield
        return
    # The walk must come before the sending. New parts would otherwise count as unsent, and Panel
    # would drop their later updates or send them twice.
    with pn.io.hold(), _walking_once(pn.state.curdoc.models):
        yield


@contextmanager
def _walking_once(models: Any) -> Iterator[None]:
    """Put off the walk of the whole page that Bokeh makes after each new part.

    Its own `freeze` ends with a walk even if no part is new.
    """
    requests: list[None] = []
    models.recompute = lambda: requests.append(None)
    try:
        yield
    finally:
        del models.recompute
        if requests:
            models.recompute()
