"""Moving a variable to another step, and what that costs."""

from collections.abc import Mapping
from typing import Any

from frugalfit.dashboard.state import State
from frugalfit.dashboard.state.planning import NamedSteps, options_of
from frugalfit.dashboard.view import View
from frugalfit.dashboard.widgets.controls import button
from frugalfit.dashboard.widgets.editors.step_grid import StepGrid
from frugalfit.dashboard.widgets.formatting import priced, signed
from frugalfit.dashboard.widgets.layout import card, heading, html, in_line, tag
from frugalfit.dashboard.widgets.refusal import Refusal
from frugalfit.errors import InputError
from frugalfit.pathways.planned import PlannedPathway
from frugalfit.wording import listed

_CAPTION = "Choose a step for any variable. The risks at which to stop are then found again."


def _steps_of(path: PlannedPathway | None) -> NamedSteps:
    return tuple(step.variables for step in path.steps) if path else ()


class StepEditor(View):
    """Edits the state's `own_steps` and `after`. The page calls `draw`."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.grid = StepGrid(self._receive)
        self.verdict = html(styles={"min-height": "42px"})
        self._back = button("Back to the best", lambda: setattr(state, "own_steps", ()))
        self._best: NamedSteps = ()
        """The steps of the latest best pathway, which stay in view while the next is planned."""
        self.refusal = Refusal(state)
        title = html(heading("Move a variable", _CAPTION))
        self.layout = card(title, in_line(self.verdict, self._back), self.refusal, self.grid)

    def move(self, name: str, number: int) -> None:
        """Put a variable in a step, counted from 1, or with 0 in none. It may be refused."""
        state = self.state
        best = state.planning.best
        if best is None:
            raise InputError("The pathway is being planned again. Move it when that is shown.")
        before = [*(state.own_steps or self._best), ()]
        moved = (
            tuple(x for x in state.study.variables if (k == number if x == name else x in step))
            for k, step in enumerate(before, 1)
        )
        steps = tuple(filter(None, moved)) or ((),)
        # Steps that a later edit has ruled out may take several moves to mend.
        if not state.planning.arranging.error:
            best.check_steps(steps)
        state.own_steps = () if steps == self._best else steps

    def place_after(self, name: str, earlier: str) -> None:
        """Let a variable come only after another or, with "", at any time. It may be refused."""
        state = self.state
        pairs = [pair for pair in state.after if pair[0] != name]
        pairs += [(name, earlier)] if earlier else []
        options = options_of(state.steps, state.step_cost, None, pairs)
        options.check(state.study)
        state.after = options.after

    def _receive(self, message: Mapping[str, Any]) -> None:
        with self.refusal.reporting():
            if "step" in message:
                self.move(message["name"], message["step"])
            else:
                self.place_after(message["name"], message["after"])

    def draw(self) -> None:
        state = self.state
        study = state.study
        self._best = _steps_of(state.planning.best) or self._best
        steps = state.own_steps or self._best
        number = {name: k for k, step in enumerate(steps, 1) for name in step}
        # In the order of the best pathway, so that no row jumps when it is moved.
        shown = {*study.candidates, *number, *(later for later, _ in state.after)}
        ordered = dict.fromkeys([*(name for step in self._best for name in step), *study.variables])
        self.grid.rows = [
            [
                name,
                study.money(study.costs.total([name])),
                number.get(name, 0),
                listed(earlier for later, earlier in state.after if later == name),
            ]
            for name in ordered
            if name in shown and name in study.variables
        ]
        self._back.visible = bool(state.own_steps)
        self.verdict.object = self._verdict()

    def _verdict(self) -> str:
        planning = self.state.planning
        path = planning.pathway
        best = planning.best
        if reason := planning.arranging.error:
            return tag("p", reason, "warning")
        if not (path and best):
            return tag("p", planning.searching.error or "Waiting for the pathway…", "caption")
        if not path.given:
            return tag("p", "These are the best steps that were found.")
        study = path.study

        def change(amount: float) -> str:
            return f"{priced(study, abs(amount))} {'less' if amount < 0 else 'more'}"

        loss = best.utility - path.utility
        text = (
            f"Your steps cost {change(loss)} a case than the planner’s, by its own score: "
            f"{change(path.mean_spending - best.mean_spending)} in measuring, and "
            f"{change(path.mistakes - best.mistakes)} in mistakes."
        )
        if unused := [x for step in self.state.own_steps for x in step if x not in path.variables]:
            text += f" No case is worth sending on to {listed(unused)}, so the chart stops sooner."
        return signed("p", text, study.currency)
