"""The boxes for what mistakes cost."""

from functools import partial
from html import escape
from typing import Any

from frugalfit.dashboard.sidebar.stakes_editor import StakesEditor
from frugalfit.dashboard.state import State
from frugalfit.dashboard.view import View
from frugalfit.dashboard.widgets.controls import Collapsible
from frugalfit.dashboard.widgets.fields import Field, number_field, payoff_field
from frugalfit.dashboard.widgets.formatting import cutoff_in_use
from frugalfit.dashboard.widgets.layout import html, side_by_side, stack, tag
from frugalfit.display import percent
from frugalfit.plots.style import with_unit
from frugalfit.studies.payoffs import CELLS, Payoffs, Ratios
from frugalfit.studies.study import Study
from frugalfit.wording import listed

_ANCHOR_AND_MISS = {"false_alarm", "miss_ratio"}
_PAGES_OF_THE_MODEL = ("Data", "Select", "Trust")
"""The others show rules with cutoffs of their own."""
_WHOLE_LABEL = {"& .MuiInputLabel-root:not(.MuiInputLabel-shrink)": {"fontSize": 12.5}}


def _labels(study: Study) -> dict[str, tuple[str, str]]:
    """Each field's label and help, in the study's own words."""
    hit = f"“{study.action}” was right"
    alarm = f"“{study.action}” was wrong"
    miss = f"“{study.no_action}” was wrong"
    clear = f"“{study.no_action}” was right"
    return {
        "false_alarm": (with_unit("A false alarm", study), alarm),
        "miss_ratio": ("A miss (times worse)", miss),
        "hit_ratio": ("A hit (times)", hit),
        "clear_ratio": ("An all-clear (times)", clear),
        "tp": (with_unit("Hit, tp", study), hit),
        "fn": (with_unit("Miss, fn", study), miss),
        "fp": (with_unit("False alarm, fp", study), alarm),
        "tn": (with_unit("All-clear, tn", study), clear),
    }


def _payoff_values(study: Study) -> dict[str, Any]:
    if (payoffs := study.payoffs) is None:
        return {}
    return vars(payoffs) | ({} if study.amounts else payoffs.ratios._asdict())


def _with_payoff(study: Study, typed: dict[str, float], name: str) -> Study:
    """Apply an edit of the field `name`, once enough has been typed to make payoffs."""
    group = CELLS if name in CELLS else Ratios._fields
    values = typed | _payoff_values(study) | {name: typed[name]}
    given = {key: x for key, x in values.items() if key in group}
    if given.keys() >= _ANCHOR_AND_MISS:
        return study.replace(payoffs=Payoffs.from_ratios(**given))
    if given.keys() == set(CELLS):
        return study.replace(payoffs=Payoffs(**given))
    return study


class PayoffsEditor(View):
    """The payoffs as a false alarm's cost with three ratios, and as four amounts, kept in step."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._draft: dict[str, float] = {}
        """What has been typed for a study that has no payoffs yet."""
        self._table = state.study.sample.source
        self.fields: dict[str, Field] = {}
        self._break_even = html(margin=(4, 0, 0, 0))
        self.more = Collapsible("Rewards, and all four amounts", self._build_more)
        heading = html(tag("h3", "What mistakes cost"), margin=(0, 0, 6, 0))
        self._ratios = [self._pair("false_alarm", "miss_ratio")]
        """What shows ratios, which payoffs that differ by case do not have."""
        self.stakes = StakesEditor(state)
        self.layout = stack(heading, *self._ratios, self._break_even, self.more, self.stakes, gap=4)
        self.follow(self._draw, "study")
        self.follow(self._draw_cutoff, "models", *{"page"}.intersection(state.param))

    def _build_more(self) -> list[Any]:
        rewards = [
            html(tag("p", "Rewards, as multiples of the cost of a false alarm.", "caption")),
            self._pair("hit_ratio", "clear_ratio"),
        ]
        self._ratios += rewards
        self.fields |= {name: self._field(name) for name in CELLS}
        hint = "The payoffs as amounts, or as formulas such as -0.4 * balance. Losses are negative."
        self._draw()
        return [*rewards, html(tag("p", hint, "caption")), *(self.fields[x] for x in CELLS)]

    def _pair(self, *names: str) -> Any:
        self.fields |= {name: self._field(name) for name in names}
        return side_by_side(*((stack(self.fields[name]), 100) for name in names), gap=10)

    def _field(self, name: str) -> Field:
        make = payoff_field if name in CELLS else partial(number_field, label="")
        return make(
            self.state,
            read=lambda: (_payoff_values(self.state.study) or self._draft).get(name),
            write=lambda x: self._set(name, x),
            sx=_WHOLE_LABEL,
        )

    def _set(self, name: str, number: float) -> None:
        typed = self._draft | {name: number}
        self.state.edit(partial(_with_payoff, typed=typed, name=name))
        if self.state.study.payoffs is None:
            self._draft = typed

    def _draw(self) -> None:
        study = self.state.study
        labels = _labels(study)
        if study.sample.source is not self._table:
            self._table = study.sample.source
            self._draft = {}
        for name, field in self.fields.items():
            field.widget.label, field.widget.helper_text = labels[name]
            field.refresh()
        for row in self._ratios:
            row.visible = not study.amounts
        if study.payoffs is None:
            self._break_even.object = tag("p", "Fill in both boxes to start.", "warning")
            return
        self._draft = {}
        if study.amounts:
            own = f"Each case has its own break-even risk, from its {listed(study.amounts)}."
            self._break_even.object = tag("p", own)
            self.more.open = True
            return
        self._draw_cutoff()

    def _draw_cutoff(self) -> None:
        """Give the cutoff of the rule on screen, or the break-even risk until there is a rule."""
        study = self.state.study
        if study.payoffs is None or study.amounts:
            return
        if getattr(self.state, "page", "Select") not in _PAGES_OF_THE_MODEL:
            self._break_even.object = "<p>&nbsp;</p>"  # so that the sidebar does not jump
            return
        model = self.state.models.selected
        if model and model.variables:
            source, risk = "Selected model", cutoff_in_use(model)
        else:
            source, risk = "Break-even", study.payoffs.break_even
        self._break_even.object = (
            f"<p>{source}: {escape(study.action)} above a risk of <b>{percent(risk)}</b>.</p>"
        )
