"""The whole dashboard: its tabs, its sidebar and its address."""

from functools import cached_property
from pkgutil import resolve_name
from typing import Any

import panel as pn
import panel_material_ui as pmui
import param
from panel.custom import JSComponent
from panel.util import edit_readonly
from panel.viewable import Viewer

from frugalfit.dashboard.link_parameters import controls, read_controls
from frugalfit.dashboard.links import SHOWN, our_entries, read_link, write_link
from frugalfit.dashboard.server.connection import Connection
from frugalfit.dashboard.server.login import logout_links
from frugalfit.dashboard.server.redraw_throttle import session_context
from frugalfit.dashboard.server.sharing import shared_example
from frugalfit.dashboard.sidebar import Sidebar
from frugalfit.dashboard.state import State
from frugalfit.dashboard.view import Page, View, load_scripts
from frugalfit.dashboard.widgets.layout import HEADER_SX, TABS_SX, THEME, stack
from frugalfit.dashboard.widgets.panel_patches import BrowserPatches, DisplayProbe, page_css
from frugalfit.dashboard.work import OpenedWork
from frugalfit.datasets.examples import EXAMPLES
from frugalfit.errors import InputError
from frugalfit.files.saving import Work, attachments_of
from frugalfit.pathways.planned import PlannedPathway
from frugalfit.selection.result import Result
from frugalfit.studies.study import Study

PAGES = {
    "Data": "data_page.page:DataPage",
    "Select": "select_page:SelectPage",
    "Pathway": "pathway_page.page:PathwayPage",
    "Trust": "trust_page.page:TrustPage",
    "Use": "use_page.page:UsePage",
    "Optimizers": "optimizers_page.page:OptimizersPage",
    "Shrink": "shrink_page.page:ShrinkPage",
}
FIRST_PAGE = "Select"


def page_class(name: str) -> type[Page]:
    """Import a page. This waits for its first visit, since some take seconds to load."""
    return resolve_name(f"frugalfit.dashboard.{PAGES[name]}")


# Panel's own Location adds to the history, where Back would change the address and nothing else.
_REWRITE = "history.replaceState(null, '', location.pathname + cb_obj.value + location.hash)"


class AddressBar(View):
    """Keeps the browser's address equal to the link to what is shown, by a hidden widget."""

    def __init__(self, state: State, served: Study) -> None:
        super().__init__(state)
        self._served = served
        self._pages = list[Page]()
        self.layout = pn.widgets.TextInput(visible=False)
        self.layout.jscallback(value=_REWRITE)
        state.param.watch(self.write, list(SHOWN))
        if not state.message:  # a link that was refused stays, so that it can be corrected
            pn.state.onload(self.write)

    def include(self, page: Page) -> None:
        """Put this page's controls in the link whenever it is shown."""
        self._pages.append(page)
        if names := controls(type(page)):
            page.param.watch(self.write, names)

    def link(self) -> str:
        page = next((x for x in self._pages if x.shown), None)
        return write_link(self.state, self._served, page)

    def write(self, *_: Any) -> None:
        self.layout.value = f"?{self.link()}"


class Viewport(JSComponent):
    """Scrolls to the top at each new `page`, and closes the sidebar at the start if the window is
    so narrow that it would cover the page."""

    page = param.String()

    _esm = """
    export function render({model, el}) {
      model.on("page", () => {
        for (let node = el; node; node = node.parentNode ?? node.host) node.scrollTop &&= 0
      })
      if (innerWidth >= 600) return
      setTimeout(() => {
        for (const {data} of Bokeh.documents.flatMap((page) => [...page.all_models])) {
          if (data?.sidebar_open) data.sidebar_open = false
        }
      })
    }"""


class Explorer(State, Viewer):
    """The dashboard, for a notebook cell or a server. It starts searching at once.

    Its parameters and its widgets move each other. On a server it opens as its address says,
    keeps that address up to date, and comes back as it was after a reload or a lost connection.

    Parameters
    ----------
    study : Study, Result or Pathway, optional
        What to open on. A result or a pathway brings its settings and its ranking. By default, the
        heart example.
    **params
        Starting values of the attributes from `method` to `page`.

    Attributes
    ----------
    study : Study
        The study in the sidebar. `change` edits it.
    method, evaluations, splits, seed, cutoff
        As in `search`, except that `cutoff` is "tuned" or "break-even".
    optimizer : Optimizer or None
        The method's settings, if it has any.
    selected : tuple of str or None
        The variables of the model whose details are shown. None follows the best.
    pick : list of str
        The variables ticked under "Try your own pick".
    steps, step_cost, max_mean_cost
        As in `pathway`, with 100 for any number of steps.
    after : tuple of pairs of str
        Each pair has a variable, and one that it must follow in a pathway.
    own_steps : tuple of tuples of str
        The variables of each step of a pathway. If empty, the best are found.
    page : str
        "Data", "Select", "Pathway", "Trust", "Use", "Optimizers" or "Shrink".
    planning
        Its `pathway` is the one on screen, once there is one. Its `wait` blocks until then.
    result : Result or None
        The ranking on screen, once there is one. `wait` blocks until it is final.
    assessment : Assessment or None
        What to expect of `result` on new cases. `wait_for_assessment` blocks until it is known.

    Examples
    --------
    As the last line of a notebook cell, ``explorer`` displays it. A script has to wait.

    >>> explorer = ff.Explorer(ff.example("heart").replace(max_cost=3), splits=6)
    >>> explorer.change(costs={"chest_pain": 2})
    >>> explorer.wait().study.costs.total(["chest_pain"])
    2.0
    """

    page: param.Parameter[str] = param.Selector(
        default=FIRST_PAGE, objects=list(PAGES), doc="The page that is shown."
    )

    def __init__(self, study: Work | None = None, **params: Any) -> None:
        work = shared_example(EXAMPLES[0]) if study is None else study
        self._served = work.study if isinstance(work, Result | PlannedPathway) else work
        self._controls: dict[str, Any] = {}
        linked = self._read_address()
        given: dict[str, Any] = {"study": self._served, **params, **linked}
        super().__init__(**given)
        if not isinstance(work, Study) or attachments_of(work):
            OpenedWork.of(work).show(self)
            self.param.update(**linked)
        self.pages: dict[str, Page] = {}
        """Each page is built on its first visit."""

    def _read_address(self) -> dict[str, Any]:
        """The parameters that the session's link asks for, or else its refusal."""
        if not (entries := our_entries(pn.state.session_args)):
            return {}
        try:
            linked = read_link(entries, self._served, type(self))
            self._controls = read_controls(entries, page_class(linked["page"]))
        except InputError as error:
            return {"message": f"This link cannot be opened. {error}"}
        return linked

    @cached_property
    def sidebar(self) -> Sidebar:
        return Sidebar(self)

    @cached_property
    def _screen(self) -> pmui.Page:
        names = list(PAGES)
        main = stack(margin=16)
        tabs = pmui.TabMenu(items=names, margin=(0, 0, 0, 32), variant="scrollable", sx=TABS_SX)
        address = AddressBar(self, self._served) if session_context() else None

        viewport = Viewport(margin=0, height=0)

        def show_page(*_: Any) -> None:
            if self.page not in self.pages:
                controls = self._controls
                self._controls = {}
                self.pages[self.page] = page_class(self.page)(self, **controls)
                if address:
                    address.include(self.pages[self.page])
            for name, page in self.pages.items():
                page.shown = name == self.page
            if address:  # in a notebook it would scroll the whole notebook
                viewport.page = self.page
            tabs.active = names.index(self.page)
            main.objects = [self.pages[self.page].layout]

        show_page()
        self.param.watch(show_page, "page")
        tabs.param.watch(lambda event: setattr(self, "page", names[event.new]), "active")
        unseen: list[Any] = [DisplayProbe()]
        if address:
            unseen = [address, Connection(self, self._served, address.link)]
            self.search.poll()  # a result that is ready goes out with the page, at less cost
        screen = pmui.Page(
            title="frugalfit",
            header=[tabs, *logout_links()],
            sidebar=[self.sidebar],
            main=[main, BrowserPatches(), viewport, *unseen],
            sidebar_width=340,
            main_width=1500,
            busy_indicator=None,
            theme_config=THEME,
            sx=HEADER_SX,
            raw_css=[page_css()],
        )
        # A page follows the whole server's busy flag, so any session's every callback would
        # update all the others.
        with edit_readonly(screen):
            screen.busy = False
        return screen

    def __panel__(self) -> pmui.Page:
        load_scripts()
        return self._screen
