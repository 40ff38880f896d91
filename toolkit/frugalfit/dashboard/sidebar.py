"""What stands beside every page: the study, its payoffs and its prices."""

from frugalfit.dashboard.fields import choice_field
from frugalfit.dashboard.look import html, stack, tag
from frugalfit.dashboard.payoffs import PayoffsEditor
from frugalfit.dashboard.prices import Prices
from frugalfit.dashboard.state import State, shared_example
from frugalfit.dashboard.view import View
from frugalfit.studies.examples import EXAMPLES
from frugalfit.studies.study import Study

_OWN = "own"


class StudyPicker(View):
    """Switches between the examples and the user's own study, each as it was last edited."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._edited: dict[str, Study] = {}
        self._examples = {shared_example(name).title: name for name in EXAMPLES}
        options = self._examples | ({} if state.example else {"": _OWN})
        self.field = choice_field(state, "Study", options, self._current, self._open)
        self._about = html()
        self.layout = stack(self.field, self._about, gap=6)
        self.follow(self._draw, "study")

    def _current(self) -> str:
        return self.state.example or _OWN

    def _open(self, name: str) -> None:
        self.state.study = self._edited.get(name) or shared_example(name)

    def _draw(self) -> None:
        study, options = self.state.study, dict(self._examples)
        self._edited[self._current()] = study
        if own := self._edited.get(_OWN):
            options[f"Your study: {own.title or own.outcome}"] = _OWN
        self.field.widget.param.update(options=options, value=self._current())
        size = f"{study.y.size:,} rows, {int(study.y.sum()):,} with the event."
        self._about.object = tag("p", study.about or size, "caption")


class Sidebar(View):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.picker, self.payoffs = StudyPicker(state), PayoffsEditor(state)
        self.prices = Prices(state)
        self.layout = stack(self.picker, self.payoffs, self.prices, gap=12, margin=16)
