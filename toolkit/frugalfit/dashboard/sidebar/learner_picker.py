"""The sidebar's choice of the kind of rule."""

from typing import Any

from frugalfit.dashboard.state import State
from frugalfit.dashboard.view import View
from frugalfit.dashboard.widgets.fields import choice_field
from frugalfit.dashboard.widgets.layout import stack

_OPTIONS = {"Points": "points", "Straight lines": "linear", "Boosted trees": "trees"}
_HELP = {
    "points": "Can be added up by hand, and may bend.",
    "linear": "A plain logistic model, as in the paper.",
    "trees": "May save more, but needs a computer.",
    "classifier": "It cannot be saved or put in a link.",
}


class LearnerPicker(View):
    """Switches the study's learner. A classifier that a study came with stays on offer."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._classifier: Any = None
        self.field = choice_field(
            state,
            "Kind of rule",
            self._options(),
            lambda: state.study.learner_name,
            lambda name: state.change(learner=self._classifier if name == "classifier" else name),
        )
        self.layout = stack(self.field)
        self.follow(self._draw, "study")

    def _options(self) -> dict[str, str]:
        if self.state.study.learner_name == "classifier":
            self._classifier = self.state.study.learner
        if self._classifier is None:
            return _OPTIONS
        return _OPTIONS | {f"Your {type(self._classifier).__name__}": "classifier"}

    def _draw(self) -> None:
        name = self.state.study.learner_name
        self.field.widget.param.update(options=self._options(), value=name, helper_text=_HELP[name])
