"""The browser tab that the running code serves, if any."""

from typing import Any

import panel as pn


def session_context() -> Any:
    """None in a notebook or a script."""
    return pn.state.curdoc and pn.state.curdoc.session_context


def tab_has_closed() -> bool:
    """Known at once, whereas its session lives on for up to half a minute."""
    context = session_context()
    return bool(context and context.session and not context.session.connection_count)
