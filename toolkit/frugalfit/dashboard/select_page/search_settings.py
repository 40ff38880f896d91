"""The criterion, the method, its limit of evaluations and its settings."""

from typing import Any

from frugalfit.dashboard.state import State
from frugalfit.dashboard.view import View
from frugalfit.dashboard.widgets.controls import Collapsible, button, field_grid
from frugalfit.dashboard.widgets.fields import Field, accessors, choice_field, parameter_field
from frugalfit.dashboard.widgets.layout import html, side_by_side, stack, tag
from frugalfit.dashboard.widgets.optimizer_settings import OptimizerSettings
from frugalfit.display import percent
from frugalfit.selection.recipe import OPTIMIZERS
from frugalfit.wording import listed

METHOD_NAMES = {"Automatic": "auto", "Every subset": "exhaustive"} | {
    kind.title: name for name, kind in OPTIMIZERS.items()
}
_CRITERIA = {"Reference model": "reference", "Cross-validation": "crossval"}
_EXPLANATIONS = {
    "reference": "One cautious model of all the variables gives each case a risk, and every set "
    "of variables is scored by what its decisions would earn at those risks. Luck in the sample "
    "sways this less than it does cross-validation, and it needs no splits.",
    "crossval": "Every set of variables is fitted to some rows and scored by its decisions on the "
    "others, over many splits, as in Fouskakis and Draper (2008). It trusts no model, but luck in "
    "the sample sways it more than it does a reference model.",
}
_SETTINGS = ("evaluations", "splits", "seed", "cutoff")


def _carried_note(carried: dict[str, Any]) -> str:
    phrases = {
        "cutoff": lambda risk: f"a fixed cutoff of {percent(risk)}",
        "splits": lambda _: "splits of its own",
        "seconds": lambda seconds: f"a time limit of {seconds:g} seconds",
    }
    kept = listed([phrases[name](value) for name, value in carried.items()])
    return tag(
        "p", f"The work that you opened has {kept}, which these fields cannot show.", "warning"
    )


class SearchSettings(View):
    """`layout` opens above the plots. `tuning`, which can be tall, goes below them."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.fields: dict[str, Field] = {}
        self.tuning = OptimizerSettings(state, *accessors(state, "optimizer"))
        self.follow(lambda: self.tuning.refresh(state.study.criterion), "study", "optimizer")
        self._explanation = html()
        self.layout = Collapsible("Search settings", self._build)

    def _build(self) -> list[Any]:
        state = self.state
        self.fields["method"] = choice_field(
            state, "Method", METHOD_NAMES, *accessors(state, "method")
        )
        for name in _SETTINGS:
            self.fields[name] = parameter_field(state, state.param[name], *accessors(state, name))
        grid = field_grid(*self.fields.values(), width=160)
        criterion = self.fields["criterion"] = choice_field(
            state,
            "How models are scored",
            _CRITERIA,
            lambda: state.study.criterion,
            lambda criterion: state.change(criterion=criterion),
        )
        self.note = html()
        drop = button(
            "Use the fields instead", lambda: setattr(state, "carried", {}), align="start"
        )
        self._carried = stack(self.note, drop, gap=6)
        self.follow(self._draw, "study", "method", "optimizer", "carried", *_SETTINGS)
        scoring = side_by_side((stack(criterion), 200), (stack(self._explanation), 640))
        return [scoring, self._carried, grid]

    def _draw(self) -> None:
        criterion = self.state.study.criterion
        self._explanation.object = tag("p", _EXPLANATIONS[criterion], "caption")
        carried = self.state.carried
        self.fields["splits"].widget.disabled = criterion == "reference" or "splits" in carried
        self.fields["cutoff"].widget.disabled = "cutoff" in carried
        self.note.object = _carried_note(carried) if carried else ""
        self._carried.visible = bool(carried)
        self.fields["method"].widget.helper_text = (
            "Its own settings are below the plots."
            if self.tuning.fields
            else "Automatic screens every subset where that is quick, and otherwise uses Race."
        )
        for field in self.fields.values():
            field.refresh()
