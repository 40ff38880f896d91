"""Keeping the browser's address bar equal to the link to what it shows."""

from typing import Any

import panel as pn

from frugalfit.dashboard.links import write_link
from frugalfit.dashboard.state import State
from frugalfit.studies.study import Study

# Panel's own Location adds to the history, where Back would change the address and nothing else.
_REWRITE = "history.replaceState(null, '', location.pathname + cb_obj.value + location.hash)"
_SHOWN = ("study", "page", "method", "optimizer", "evaluations", "splits", "seed", "cutoff", "pick")


def address_bar(state: State, served: Study) -> pn.widgets.TextInput:
    """An unseen part of the page, whose value is the link's query."""
    query = pn.widgets.TextInput(visible=False)
    query.jscallback(value=_REWRITE)

    def write(*_: Any) -> None:
        query.value = f"?{link}" if (link := write_link(state, served)) else "?"

    state.param.watch(write, list(_SHOWN), precedence=2)
    if not state.message:  # a link that was refused stays, so that it can be corrected
        pn.state.onload(write)
    return query
