"""The base classes of pages and their parts.

No watcher needs a precedence, because an object is brought up to date before any view hears of
a change to it. A `Task` calls its owner's `on_value` and `on_done` first. A state object has one
watcher for all of its inputs, and adds it in its constructor, before any view exists. Views then
`follow` what they show, and only read.
"""

from collections.abc import Callable
from importlib import import_module
from pkgutil import walk_packages
from typing import Any

import panel as pn
import panel_material_ui as pmui
import param
from holoviews.core.data import disable_pipeline

from frugalfit.dashboard import widgets
from frugalfit.dashboard.state import State
from frugalfit.dashboard.widgets.layout import (
    THEME,
    dim_if_stale,
    html,
    load_extensions,
    stack,
    tag,
)
from frugalfit.dashboard.widgets.messages import reworded
from frugalfit.dashboard.widgets.panel_patches import (
    BrowserPatches,
    DisplayProbe,
    ignore_resent_models,
    keep_stylesheets_local,
    share_material_code,
)
from frugalfit.studies.study import Study


def load_scripts() -> None:
    """Load what the browser needs. A page cannot add a script once it is displayed."""
    load_extensions()
    # Nor does Panel tell every open page of a component whose class is defined later.
    for module in walk_packages(widgets.__path__, f"{widgets.__name__}."):
        import_module(module.name)
    ignore_resent_models()
    keep_stylesheets_local()
    share_material_code()


class View(pn.viewable.Viewer):
    """A part of the screen that is drawn from the state. Subclasses set `layout`."""

    layout: pn.viewable.Viewable

    def __init__(self, state: State, **params: Any) -> None:
        super().__init__(**params)
        self.state = state

    def follow(
        self, draw: Callable[[], None], *names: str, of: param.Parameterized | None = None
    ) -> None:
        """Draw now, and after each change to these parameters of the state, or `of` a task."""
        (self.state if of is None else of).param.watch(lambda *_: draw(), list(names))
        draw()

    def __panel__(self) -> pn.viewable.Viewable:
        return self.layout


class Page(View):
    """A tab of the explorer. Given a study, or an explorer to follow, it fills a notebook cell.

    Subclasses write `build`. While hidden, a page draws nothing, and it catches up when shown.
    """

    shown = param.Boolean(True)

    def __init__(self, state: State | Study | None = None, **params: Any) -> None:
        super().__init__(state if isinstance(state, State) else State(state), **params)
        self.state.choices.include(self, params)
        self._overdue: dict[Callable[[], None], None] = {}
        sticky = {"position": "sticky", "top": "8px", "z-index": "10"}
        self._notice = html(styles=sticky)
        self.layout = stack(self._notice, *self.build())
        self.follow(self._draw_notice, "message", "notice")
        self.follow(self._mark_stale, "running", of=self.state.editing)

    def build(self) -> list[Any]:
        """The page's rows, from the top down."""
        raise NotImplementedError

    def follow(
        self, draw: Callable[[], None], *names: str, of: param.Parameterized | None = None
    ) -> None:
        """As `View.follow`, but a hidden page puts off drawing until it is shown."""

        def draw_if_shown() -> None:
            if self.shown:
                with disable_pipeline():  # pictures need no history, and it is slow to keep
                    draw()
            else:
                self._overdue[draw] = None

        super().follow(draw_if_shown, *names, of=of)

    @param.depends("shown", watch=True)
    def _catch_up(self) -> None:
        overdue = self._overdue
        self._overdue = {}
        for draw in overdue:
            draw()

    def _draw_notice(self) -> None:
        message = reworded(self.state.message)
        notice = self.state.notice
        markup = f'<div role="alert">{tag("p", f"Not changed. {message}", "error")}</div>'
        markup = markup * bool(message) + tag("p", notice, "warning") * bool(notice)
        self._notice.param.update(object=markup, visible=bool(markup))

    def _mark_stale(self) -> None:
        dim_if_stale(self.layout, stale=self.state.editing.running)

    def __panel__(self) -> pmui.Column:
        load_scripts()
        return pmui.Column(
            self.layout,
            BrowserPatches(),
            DisplayProbe(),
            theme_config=THEME,
            sizing_mode="stretch_width",
        )
