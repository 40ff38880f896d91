"""What stands beside every page: the study, its payoffs and its prices."""

import param
from panel.custom import JSComponent

from frugalfit.dashboard.examples import shared_example
from frugalfit.dashboard.fields import choice_field
from frugalfit.dashboard.look import html, stack, tag
from frugalfit.dashboard.payoffs import PayoffsEditor
from frugalfit.dashboard.prices import Prices
from frugalfit.dashboard.state import State
from frugalfit.dashboard.view import View
from frugalfit.datasets.examples import EXAMPLES
from frugalfit.studies.study import Study

_OWN = "own"


class LeaveGuard(JSComponent):
    """While `armed`, the browser asks before it closes or reloads the tab."""

    armed = param.Boolean(False)

    _esm = """
    export function render({model}) {
      const ask = (event) => model.armed && event.preventDefault()
      window.addEventListener("beforeunload", ask)
      model.on("remove", () => window.removeEventListener("beforeunload", ask))
    }"""


class StudyPicker(View):
    """Switches between the examples and the user's own studies, each as it was last edited."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._edited: dict[str, Study] = {}
        self._keys = {shared_example(name).sample.source: name for name in EXAMPLES}
        self._first = self._current()
        options = {"": self._first}
        self.field = choice_field(state, "Study", options, self._current, self._open)
        self._about = html()
        self.guard = LeaveGuard(margin=0, height=0)
        self.layout = stack(self.field, stack(self._about, self.guard, gap=0), gap=6)
        self.follow(self._draw, "study")

    def _current(self) -> str:
        """Each table has a place of its own, so that no upload displaces earlier work."""
        table = self.state.study.sample.source
        if table not in self._keys:
            example = self.state.example
            own = len(self._edited.keys() - set(EXAMPLES))
            fresh = f"{_OWN} {own + 1}" if own else _OWN
            self._keys[table] = example if example and example not in self._edited else fresh
        return self._keys[table]

    def _open(self, name: str) -> None:
        self.state.study = self._edited.get(name) or shared_example(name)

    def _draw(self) -> None:
        study = self.state.study
        options = dict[str, str]()
        self._edited[self._current()] = study
        for key in EXAMPLES:
            title = self._edited.get(key, shared_example(key)).title
            options[title if title and title not in options else f"{title} ({key})".strip()] = key
        own = {key: x for key, x in self._edited.items() if key not in EXAMPLES}
        for number, (key, x) in enumerate(own.items(), 1):
            name = x.title or x.sample.source.file_name or x.outcome
            options[f"Your study{f' {number}' * (len(own) > 1)}: {name}"] = key
        if options != (widget := self.field.widget).options:
            widget.param.update(options=options, value=self._current())
            widget.param.trigger("value")  # the browser knows it by its label, which may be new
        self.field.refresh()
        self.guard.armed = bool(own.keys() - {self._first})
        size = f"{study.y.size:,} rows, {int(study.y.sum()):,} with the event."
        self._about.object = tag("p", study.about or size, "caption")


class Sidebar(View):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.picker = StudyPicker(state)
        self.payoffs = PayoffsEditor(state)
        self.prices = Prices(state)
        self.layout = stack(self.picker, self.payoffs, self.prices, gap=12, margin=16)
