"""The choice of cases to judge on: random folds, a later period, or another table."""

from typing import Any

import panel_material_ui as pmui

from frugalfit.assessment.holdout.cases import other_table
from frugalfit.assessment.holdout.periods import date_columns, later_period
from frugalfit.dashboard.state import State
from frugalfit.dashboard.view import View
from frugalfit.dashboard.widgets.fields import Field, choice_field
from frugalfit.dashboard.widgets.layout import growing, html, in_line, stack, tag
from frugalfit.dashboard.widgets.upload import Upload
from frugalfit.studies.study import Study
from frugalfit.tables.table import Table, read_table
from frugalfit.wording import counted

_FOLDS = "folds"
_TEST = "test"
_PERIOD = "period:"
_NO_DATES = "With a column of dates, the latest cases could be held out instead."


class HoldoutChoice(View):
    """Sets the state's `period`, `since` and `test`. The page calls `draw` when they change."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._listed: Study | None = None
        self._dates: tuple[str, ...] = ()
        self._awaits_table = False
        fixed: dict[str, Any] = {"sizing_mode": "fixed", "width": 250}
        self.choice = choice_field(
            state, "Judge on", self._options(), self._chosen, self._choose, **fixed
        )
        box = pmui.TextInput(
            label="Later cases start at", placeholder="The last quarter", size="small", margin=0
        )
        box.param.update(fixed | {"width": 190})
        self.since = Field(state, box, lambda: state.since or "", self._set_since)
        self.upload = Upload("test", self._read_table, self._take_table)
        self._advice = html()
        self._controls = in_line(self.choice, growing(stack(self._advice), 240), wrap=True)
        self.layout = stack(self._controls, gap=8, margin=(6, 0, 0, 0))

    def _options(self) -> dict[str, str]:
        holdout = self.state.holdout
        periods = dict.fromkeys(filter(None, [*self._dates, holdout.get("period")]))
        later = {f"Later cases, by {name}": _PERIOD + name for name in periods}
        return {"Random folds": _FOLDS, **later, "Another table": _TEST}

    def _chosen(self) -> str:
        holdout = self.state.holdout
        if "test" in holdout or self._awaits_table:
            return _TEST
        return _PERIOD + holdout["period"] if holdout else _FOLDS

    def _choose(self, choice: str) -> None:
        period = choice.removeprefix(_PERIOD) if choice.startswith(_PERIOD) else None
        self._awaits_table = choice == _TEST
        if not self._awaits_table:
            self.upload.say("")
            self.state.param.update(period=period, since=None, test=None)
        self.draw()

    def _set_since(self, text: str) -> None:
        since = text.strip() or None
        later_period(self.state.study, self.state.holdout["period"], since)  # or it refuses
        self.state.since = since

    def _read_table(self, content: bytes, name: str) -> Table:
        table = read_table(content, name)
        other_table(self.state.study, table)  # or it refuses
        return table

    def _take_table(self, table: Table) -> str:
        self._awaits_table = False
        self.state.param.update(period=None, since=None, test=table)
        return ""

    def _advice_text(self) -> str:
        holdout = self.state.holdout
        if "test" in holdout:
            table = holdout["test"]
            return f"The rule is judged on {table.name}, which has {counted(len(table), 'row')}."
        if self._awaits_table:
            return "Drop a table with the outcome, the rule’s variables and any free ones."
        if holdout:
            return "The search is repeated on the earlier cases, and its rule judged on the later."
        if self._dates:
            return "This table has dates. A rule can pay on random folds and lose on later cases."
        return _NO_DATES

    def draw(self) -> None:
        study = self.state.study
        if self._listed is None or study.sample is not self._listed.sample:
            self._dates = date_columns(study)
        self._listed = study
        chosen = self._chosen()
        self.choice.widget.param.update(options=self._options(), value=chosen)
        self.since.refresh()
        self._advice.object = tag("p", self._advice_text(), "caption")
        if (len(self._controls) == 3) != chosen.startswith(_PERIOD):
            self._controls[1:-1] = [self.since] * chosen.startswith(_PERIOD)
        if (len(self.layout) == 2) != (chosen == _TEST):
            self.layout[1:] = [self.upload] * (chosen == _TEST)
