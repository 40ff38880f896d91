"""The risks and decisions for new cases, and recalibration on those whose outcomes are known."""

from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import panel_material_ui as pmui

from frugalfit.dashboard.task import Task, job_of
from frugalfit.dashboard.use_page.state import UsePageState
from frugalfit.dashboard.view import View
from frugalfit.dashboard.widgets.controls import button
from frugalfit.dashboard.widgets.downloads import Download, require_current
from frugalfit.dashboard.widgets.formatting import figures
from frugalfit.dashboard.widgets.layout import (
    card,
    heading,
    hide_if_stale,
    html,
    in_line,
    side_by_side,
    stack,
    tag,
)
from frugalfit.dashboard.widgets.messages import reworded
from frugalfit.dashboard.widgets.refusal import Refusal
from frugalfit.dashboard.widgets.tables import DataTable, show_rows
from frugalfit.dashboard.widgets.upload import Upload
from frugalfit.decisions.cases.units import UnitsError, confirm_units
from frugalfit.decisions.pathway import MEASURE, Pathway
from frugalfit.decisions.policy import Policy
from frugalfit.decisions.reasons import REASONS
from frugalfit.display import percent
from frugalfit.files.tables import as_written, predictions_csv, predictions_xlsx
from frugalfit.tables.table import Table, read_table
from frugalfit.wording import find_name, named, quoted

_SHOWN_ROWS = 100
_SWITCHES = {
    "reasons": "Give each case’s three main reasons",
    "finished": "The records are complete: a blank is a missing result",
}


class ScoredCases(NamedTuple):
    cases: Table
    predictions: pd.DataFrame
    measured: tuple[str, ...]
    first_rows: pd.DataFrame
    counts: list[tuple[int, str]]


def score_cases(rule: Policy, cases: Table, reasons: bool, finished: bool) -> ScoredCases:
    stage = {"finished": finished} if isinstance(rule, Pathway) else {}
    predictions = rule.predict(cases, reasons=reasons, **stage)
    words = [rule.action, rule.no_action, *[MEASURE] * (bool(stage) and not finished)]
    undecided = (predictions["reason"] != "").to_numpy()
    decisions = predictions["decision"][~undecided]
    counts = [
        (len(cases), "cases"),
        *((int((decisions == word).sum()), word) for word in words),
    ]
    filled = (predictions["filled"] != "").to_numpy()
    troubles = {"got no decision": undecided, "had a blank filled in": filled}
    counts += [(int(has.sum()), label) for label, has in troubles.items() if has.any()]
    rows = np.argsort(~undecided, kind="stable")[:_SHOWN_ROWS]
    first = predictions.iloc[rows]
    first = first.assign(risk=first["risk"].map(percent, na_action="ignore"))
    first = first.drop(columns=[name for name, cells in first.items() if (cells == "").all()])
    if undecided.any() and cases.file_name:
        first.insert(0, str(first.index.name), first.index)
    own = as_written(cases, rows)
    for name, (_, column) in zip(own.names, own.cells.items(), strict=True):
        if (title := name or "(no name)") not in first.columns:
            first[title] = column.array
    return ScoredCases(cases, predictions, rule.measured, first, counts)


class CasesStep(View):
    def __init__(self, page_state: UsePageState) -> None:
        super().__init__(page_state.state)
        self.page_state = page_state
        self.recalibrating = Task[Policy](on_done=self._finish_recalibrating)
        self.scoring = Task[ScoredCases](on_done=self._draw_scores)
        self.upload = Upload("cases", self._read, self._take)
        self.tasks = self.recalibrating, self.scoring
        self._rule: Policy | None = None
        self.switches = {
            name: pmui.Checkbox(label=label, size="small", margin=0)
            for name, label in _SWITCHES.items()
        }
        for name, switch in self.switches.items():
            switch.param.watch(lambda x, name=name: setattr(page_state, name, x.new), "value")
        self._offer = html()
        self.recalibrate = button("Recalibrate", self._recalibrate)
        self.refusal = Refusal(self.state)
        self._calibration = card(
            in_line(self._offer, self.recalibrate), self.refusal, visible=False
        )
        self._needs = html()
        self.summary = html()
        self.confirm = button(
            "Confirm the units", self._confirm_units, align="start", visible=False
        )
        self.sheet = DataTable(
            "Risks and decisions",
            f"Up to {_SHOWN_ROWS} of your cases, starting with any that got no decision. The "
            "buttons above download them all, in their own order. “filled” names the variables "
            "that were blank, and were treated as the study treated its own blanks.",
            "first_scored_cases",
            page_size=10,
        )
        self.downloads = {
            kind: Download(
                f"All cases ({kind})",
                f"scored.{kind.lower()}",
                partial(self._file, kind),
                self.state,
            )
            for kind in ("CSV", "xlsx")
        }
        self._results = card(self.sheet)
        title = html(
            heading("Score new cases", "Upload a table, in the same units as the study’s.")
        )
        self.layout = stack(
            side_by_side(
                (card(title, self.upload, *self.switches.values()), 340),
                (
                    card(
                        self._needs,
                        self.summary,
                        self.confirm,
                        in_line(*self.downloads.values(), wrap=True),
                    ),
                    460,
                ),
            ),
            self._calibration,
            self._results,
        )

    def _file(self, kind: str) -> bytes:
        cases, predictions, measured, *_ = require_current(self.scoring.value)
        if kind == "CSV":
            return predictions_csv(cases, predictions)
        return predictions_xlsx(cases, predictions, measured)

    def _read(self, content: bytes, name: str) -> Table:
        cases = read_table(content, name, keep_original=True)
        if rule := self._rule:
            with suppress(UnitsError):  # the user may yet confirm the units
                rule.predict(cases)  # so that a file which cannot be scored displaces none that was
        return cases

    def _take(self, cases: Table) -> str:
        self.refusal.show("")
        self.page_state.cases = cases
        self.state.studies.mark_saved(False)
        return "\n".join([f"Read {cases.name}.", *(f"{x.finding} {x.action}" for x in cases.notes)])

    def _confirm_units(self) -> None:
        if (cases := self.page_state.cases) is not None and (name := self._doubted_variable()):
            self._take(confirm_units(cases, name))

    def _doubted_variable(self) -> str:
        """The variable whose units keep the cases from being scored, or ''."""
        cause = self.scoring.exception
        return cause.variable if self.scoring.error and isinstance(cause, UnitsError) else ""

    def _recalibrate(self) -> None:
        if self._rule and (cases := self.page_state.cases) is not None:
            self.recalibrating.submit(partial(job_of, self._rule.recalibrate, cases))

    def _finish_recalibrating(self) -> None:
        self.refusal.show(self.recalibrating.error)
        if found := self.recalibrating.value:
            self.page_state.opened = found

    def _draw_offer(self, rule: Policy | None, cases: Table | None) -> None:
        """Offer to recalibrate where the cases have outcomes."""
        outcome = rule and cases is not None and find_name(rule.outcome, cases.columns)
        self._calibration.visible = bool(outcome) and rule is not self.recalibrating.value
        text = (
            f"These cases have the outcome, {quoted(outcome)}. If they come from another site or "
            "period, fit the risks to them. The page then shows the new rule, and what changed."
        )
        self._offer.object = heading("Fit the rule to these cases", text)

    def draw(self, rule: Policy | None) -> None:
        page_state = self.page_state
        cases = page_state.cases
        if rule is not self._rule and self.recalibrating.running:
            self.recalibrating.clear()
        self._rule = rule
        needs = ""
        if rule and rule.inputs.variables:
            needs = f"It needs only {named(rule.inputs.variables, 30)}, in any order."
        if isinstance(rule, Pathway):
            needs += " Leave blank whatever has yet to be measured."
        self._needs.object = heading(f"The {rule.kind if rule else 'rule'} in use", needs)
        for name, switch in self.switches.items():
            switch.value = getattr(page_state, name)
        self.switches["finished"].visible = isinstance(rule, Pathway)
        self._draw_offer(rule, cases)
        if rule is None or cases is None:
            self.scoring.clear()
        else:
            inputs = rule, cases, page_state.reasons, page_state.finished
            self.scoring.request(inputs, partial(job_of, score_cases, *inputs))
        self._draw_scores()

    def _draw_scores(self) -> None:
        result = self.scoring.value
        error = reworded(self.scoring.error)
        if doubted := self._doubted_variable():
            error += " If its units are right, confirm them below."
        self.confirm.visible = bool(doubted)
        for download in self.downloads.values():
            download.disabled = result is None
        self._results.visible = self.page_state.cases is not None
        hide_if_stale(self._results, stale=result is None)
        if result is None:
            waiting = tag("p", "Scoring the cases…", "caption") * self.scoring.running
            self.summary.object = tag("p", f"Not scored. {error}", "error") if error else waiting
            return
        self.summary.object = figures((f"{count:,}", label) for count, label in result.counts)
        show_rows(self.sheet, result.first_rows, wide=("reason", *REASONS))
