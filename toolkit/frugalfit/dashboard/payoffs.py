"""Payoffs as an anchor with three ratios, or as four amounts, kept in step."""

from dataclasses import asdict
from html import escape
from typing import Any

from frugalfit.dashboard.fields import Field, number_field
from frugalfit.dashboard.fold import Fold
from frugalfit.dashboard.look import html, side_by_side, stack, tag
from frugalfit.dashboard.state import State
from frugalfit.dashboard.view import View
from frugalfit.dashboard.words import percent, with_unit
from frugalfit.studies.payoffs import Payoffs, Ratios
from frugalfit.studies.study import Study

_ANCHOR_AND_MISS = {"false_alarm", "miss_ratio"}
_AMOUNTS = ("tp", "fn", "fp", "tn")
_WHOLE_LABEL = {"& .MuiInputLabel-root:not(.MuiInputLabel-shrink)": {"fontSize": 12.5}}


def _labels(study: Study) -> dict[str, tuple[str, str]]:
    """Each field's label and help, in the study's own words."""
    act, rest = f"“{study.action}”", f"“{study.no_action}”"
    hit, miss = f"{act} was right", f"{rest} was wrong"
    alarm, clear = f"{act} was wrong", f"{rest} was right"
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


class PayoffsEditor(View):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._draft: dict[str, float] = {}
        """What has been typed for a study that has no payoffs yet."""
        self._table = state.study.sample.source
        self.fields: dict[str, Field] = {}
        self._break_even = html(margin=(4, 0, 0, 0))
        self.more = Fold("Rewards, and all four amounts", self._build_more)
        heading = html(tag("h3", "What mistakes cost"), margin=(0, 0, 6, 0))
        questions = self._pair("false_alarm", "miss_ratio")
        self.layout = stack(heading, questions, self._break_even, self.more, gap=4)
        self.follow(self._draw, "study")

    def _build_more(self) -> list[Any]:
        rows = [
            html(tag("p", "Rewards, as multiples of the cost of a false alarm.", "caption")),
            self._pair("hit_ratio", "clear_ratio"),
            html(tag("p", "The same payoffs as amounts. Losses are negative.", "caption")),
            self._pair("tp", "fn"),
            self._pair("fp", "tn"),
        ]
        self._draw()
        return rows

    def _pair(self, *names: str) -> Any:
        self.fields |= {name: self._field(name) for name in names}
        return side_by_side(*((stack(self.fields[name]), 100) for name in names), gap=10)

    def _field(self, name: str) -> Field:
        return number_field(
            self.state,
            "",
            lambda: self._values().get(name),
            lambda x: self._set(name, x),
            sx=_WHOLE_LABEL,
        )

    def _values(self) -> dict[str, float]:
        payoffs = self.state.study.payoffs
        return payoffs.ratios._asdict() | asdict(payoffs) if payoffs else self._draft

    def _set(self, name: str, number: float) -> None:
        group = _AMOUNTS if name in _AMOUNTS else Ratios._fields
        given = {key: x for key, x in self._values().items() if key in group} | {name: number}
        if given.keys() >= _ANCHOR_AND_MISS:
            self.state.change(payoffs=Payoffs.from_ratios(**given))
        elif given.keys() == set(_AMOUNTS):
            self.state.change(payoffs=Payoffs(**given))
        else:
            self._draft[name] = number

    def _draw(self) -> None:
        study = self.state.study
        labels = _labels(study)
        if study.sample.source is not self._table:
            self._table = study.sample.source
            self._draft = {}
        for name, field in self.fields.items():
            field.widget.label, field.widget.helper_text = labels[name]
            field.refresh()
        if study.payoffs is None:
            self._break_even.object = tag("p", "Fill in both boxes to start.", "warning")
            return
        self._draft = {}
        self._break_even.object = (
            f"<p>Break-even: {escape(study.action)} above a risk of "
            f"<b>{percent(study.payoffs.break_even)}</b>.</p>"
        )
