"""Telling the user when a pathway clearly saves more than the best fixed rule."""

from functools import partial

from frugalfit.dashboard.state import State
from frugalfit.dashboard.view import View
from frugalfit.dashboard.widgets.controls import button
from frugalfit.dashboard.widgets.headline import HEADLINE_CSS, marked
from frugalfit.dashboard.widgets.layout import DIMMED_IF_STALE, growing, html, in_line, stack
from frugalfit.files.answer import pathway_saving


class PathwayOffer(View):
    """A sentence, and in an explorer a button to the Pathway page. The page calls `draw`."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.text = html(css=HEADLINE_CSS, styles=DIMMED_IF_STALE)
        go = button("See the pathway", partial(setattr, state, "page", "Pathway"))
        go.visible = "page" in state.param
        self.layout = in_line(growing(stack(self.text), 400), go, wrap=True, visible=False)

    def draw(self) -> None:
        path = self.state.planning.pathway
        found = self.state.planning.assessment
        self.layout.visible = bool(path and found and found.beats_fixed)
        if path and found:
            self.text.object = f"<p>{pathway_saving(found, path, partial(marked, path.study))}</p>"
