"""The picture of the chosen rule's points."""

from frugalfit import plots
from frugalfit.dashboard.state import State
from frugalfit.dashboard.view import View
from frugalfit.dashboard.widgets.layout import RESULT_STYLES, card, hide_if_stale, html, stack, tag
from frugalfit.dashboard.widgets.pictures import Picture
from frugalfit.decisions.predictors import Predictor

_COLUMNS = 3
_LEAST_WIDTH = 560
"""The pixels that the text of `_COLUMNS` panels needs. A narrower page scrolls them."""


class RulePoints(View):
    """The points of the best model, or of the one that was clicked."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.picture = Picture(
            "What raises its risk",
            "Each variable adds points (log odds), counted from its lowest value or first level. "
            "More points mean a higher risk. Orange marks extra points for a pair. Bends that "
            "would crowd are drawn apart.",
            least_width=_LEAST_WIDTH,
            fit_axes=False,
        )
        self._drawn: Predictor | None = None
        self._body = stack(self.picture)
        self._instructions = html(styles=RESULT_STYLES)
        self.layout = card(self._body, self._instructions)

    def draw(self) -> None:
        model = self.state.models.selected
        rule = None if model is None else model.rule()
        # A running search changes its best model often, and this picture is slow to draw.
        waiting = rule is None or (self.state.search.running and not self.state.settled)
        if rule and not waiting:
            self._body.visible = rule.has_points
            self._instructions.object = "" if rule.has_points else tag("p", rule.instructions)
            if rule.has_points and rule.predictor is not self._drawn:
                drawing = plots.points(rule, self.state.study.table, _COLUMNS)
                self.picture.show(drawing, kind="points")
            self._drawn = rule.predictor
        hide_if_stale(self.layout, stale=rule is None or rule.predictor is not self._drawn)
