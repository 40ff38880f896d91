"""The sidebar's parts, one above another."""

from frugalfit.dashboard.sidebar.learner_picker import LearnerPicker
from frugalfit.dashboard.sidebar.payoffs_editor import PayoffsEditor
from frugalfit.dashboard.sidebar.prices_editor import PricesEditor
from frugalfit.dashboard.sidebar.study_picker import StudyPicker
from frugalfit.dashboard.state import State
from frugalfit.dashboard.view import View
from frugalfit.dashboard.widgets.layout import heading, html, stack, tag


class Sidebar(View):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.picker = StudyPicker(state)
        self.payoffs = PayoffsEditor(state)
        self.prices = PricesEditor(state)
        self.learner = LearnerPicker(state)
        self.editors = stack(self.picker, self.payoffs, self.learner, self.prices, gap=12)
        self.pending = html()
        self.layout = stack(self.pending, self.editors, gap=12, margin=16)
        self.follow(self._draw_pending, "pending_file", "page")

    def _draw_pending(self) -> None:
        """Keep the last study's prices from standing beside a table that has just been uploaded."""
        name = self.state.pending_file
        is_beside = bool(name) and getattr(self.state, "page", "") == "Data"
        if is_beside:
            said = heading(name, "Choose its outcome. Its prices and payoffs will then be here.")
        else:
            said = tag("p", f"{name} is waiting for its outcome, on the Data page.", "warning")
        self.pending.param.update(object=said, visible=bool(name))
        self.editors.visible = not is_beside
