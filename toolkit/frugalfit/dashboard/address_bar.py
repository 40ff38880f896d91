"""Keeping the browser's address bar equal to the link to what it shows."""

from typing import Any

import panel as pn

from frugalfit.dashboard.links import SHOWN, write_link
from frugalfit.dashboard.page_links import controls
from frugalfit.dashboard.state import State
from frugalfit.dashboard.view import Page, View
from frugalfit.studies.study import Study

# Panel's own Location adds to the history, where Back would change the address and nothing else.
_REWRITE = "history.replaceState(null, '', location.pathname + cb_obj.value + location.hash)"


class AddressBar(View):
    """An unseen part of the screen, whose value is the link's query."""

    def __init__(self, state: State, served: Study) -> None:
        super().__init__(state)
        self._served = served
        self._pages = list[Page]()
        self.layout = pn.widgets.TextInput(visible=False)
        self.layout.jscallback(value=_REWRITE)
        state.param.watch(self.write, list(SHOWN), precedence=2)
        if not state.message:  # a link that was refused stays, so that it can be corrected
            pn.state.onload(self.write)

    def include(self, page: Page) -> None:
        """Its controls are in the link whenever it is shown."""
        self._pages.append(page)
        if names := controls(type(page)):
            page.param.watch(self.write, names, precedence=2)

    def write(self, *_: Any) -> None:
        page = next((x for x in self._pages if x.shown), None)
        self.layout.value = f"?{write_link(self.state, self._served, page)}"
