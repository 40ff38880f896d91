"""The sidebar's controls for payoffs that depend on a column, and for a cap on the share."""

from dataclasses import replace
from functools import partial
from typing import Any

from frugalfit.dashboard.state import State
from frugalfit.dashboard.view import View
from frugalfit.dashboard.widgets.controls import Collapsible
from frugalfit.dashboard.widgets.fields import Field, choice_field, number_field
from frugalfit.dashboard.widgets.layout import stack
from frugalfit.errors import InputError
from frugalfit.studies.amounts import read_amounts
from frugalfit.studies.payoffs import Amount
from frugalfit.studies.study import Study
from frugalfit.wording import quoted

_MISTAKES = {"fn": "A miss", "fp": "A false alarm"}
_FLAT = "Nothing: it is the same for all"


def with_amount(study: Study, cell: str, column: str) -> Study:
    """Make a mistake's payoff proportional to a column, or flat if that is ''. Its mean stays."""
    payoffs = study.need_payoffs()
    among = study.y == (cell == "fn")
    now = getattr(study.case_payoffs.take(among), cell)
    mean = float(now.mean()) if cell in payoffs.amounts else now
    payoff: Any = float(f"{mean:.3g}")
    if column:
        amounts = read_amounts(study.sample, column)[among]
        if mean >= 0 or amounts[amounts > 0].size == 0:
            raise InputError(
                f"{_MISTAKES[cell]} can be in proportion to {quoted(column)} only if it is a loss "
                f"and the amounts are positive. Type a formula for {cell} among the four amounts."
            )
        payoff = Amount(column, float(f"{mean / amounts[amounts >= 0].mean():.3g}"))
    return study.replace(payoffs=replace(payoffs, **{cell: payoff}))


class StakesEditor(View):
    """Which column each mistake's cost depends on, and the share of cases that can be acted on."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.fields: dict[str, Field] = {}
        self.section = Collapsible("Amounts by case, and capacity", self._build)
        self.layout = stack(self.section, gap=0)
        self.follow(self._draw, "study")

    def _build(self) -> list[Any]:
        for cell, mistake in _MISTAKES.items():
            self.fields[cell] = choice_field(
                self.state,
                f"{mistake} costs in proportion to",
                self._options(),
                partial(self._column, cell),
                partial(self._set_column, cell),
            )
        self.fields["max_share"] = number_field(
            self.state,
            "Act on at most (% of cases)",
            lambda: (share := self.state.study.max_share) and 100 * share,
            self._set_share,
            optional=True,
            placeholder="No limit",
            helper_text="Those with the largest expected gain.",
        )
        return list(self.fields.values())

    def _options(self) -> dict[str, str]:
        study = self.state.study
        kinds = study.sample.frame.dtypes
        numbers = [x for x in kinds.index if kinds[x].kind in "fiu" and x != study.outcome]
        return {_FLAT: ""} | {name: name for name in [*numbers, *study.amounts]}

    def _column(self, cell: str) -> str:
        payoff = getattr(self.state.study.payoffs, cell, None)
        return payoff.column if isinstance(payoff, Amount) else ""

    def _set_column(self, cell: str, column: str) -> None:
        self.state.edit(partial(with_amount, cell=cell, column=column))

    def _set_share(self, percent: float | None) -> None:
        if percent is not None and not 0 < percent <= 100:
            raise InputError(f"The share cannot be {percent:g}%. Give one above 0 and up to 100.")
        self.state.change(max_share=percent and round(percent / 100, 14))

    def _draw(self) -> None:
        study = self.state.study
        self.layout.visible = study.payoffs is not None
        if study.max_share and not self.fields:
            self.section.open = True
        for name, field in self.fields.items():
            if name in _MISTAKES:
                field.widget.param.update(options=self._options(), value=self._column(name))
            field.refresh()
