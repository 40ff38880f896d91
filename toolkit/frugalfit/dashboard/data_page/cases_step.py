"""The last step: the rule's risks and decisions for new cases."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from frugalfit.dashboard.data_page.rule_step import require_current
from frugalfit.dashboard.data_page.state import DataPageState
from frugalfit.dashboard.data_page.step import DataStep, show_rows
from frugalfit.dashboard.data_page.upload import Upload
from frugalfit.dashboard.task import Task, job_of
from frugalfit.dashboard.widgets.downloads import Download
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
from frugalfit.dashboard.widgets.tables import DataTable
from frugalfit.decisions.rule import Rule
from frugalfit.files.tables import as_written, predictions_csv, predictions_xlsx
from frugalfit.tables.table import Table, read_table
from frugalfit.wording import named

_SHOWN_ROWS = 100


class ScoredCases(NamedTuple):
    cases: Table
    predictions: pd.DataFrame
    measured: tuple[str, ...]
    first_rows: pd.DataFrame
    counts: list[tuple[int, str]]


def score_cases(rule: Rule, cases: Table) -> ScoredCases:
    predictions = rule.predict(cases)
    undecided = (predictions["reason"] != "").to_numpy()
    decisions = predictions["decision"][~undecided]
    counts = [
        (len(cases), "cases"),
        *((int((decisions == word).sum()), word) for word in (rule.action, rule.no_action)),
        (int(undecided.sum()), "got no decision"),
        (int((predictions["filled"] != "").sum()), "had a blank filled in"),
    ]
    rows = np.argsort(~undecided, kind="stable")[:_SHOWN_ROWS]
    first = predictions.iloc[rows].round({"risk": 4})
    first = first.drop(columns=[name for name in ("filled", "reason") if not first[name].any()])
    if undecided.any() and cases.file_name:
        first.insert(0, str(first.index.name), first.index)
    own = as_written(cases, rows)
    for name, (_, column) in zip(own.names, own.cells.items(), strict=True):
        if (title := name or "(no name)") not in first.columns:
            first[title] = column.array
    return ScoredCases(cases, predictions, rule.measured, first, counts)


class CasesStep(DataStep):
    follows_result = True

    def __init__(self, page_state: DataPageState) -> None:
        super().__init__(page_state)
        self.scoring = Task[ScoredCases](on_done=self._draw_scores)
        self.upload = Upload("cases", self._read, self._take)
        self._rule: Rule | None = None
        self._needs = html()
        self.summary = html()
        self.sheet = DataTable(
            "Risks and decisions",
            f"Up to {_SHOWN_ROWS} of your cases, starting with any that got no decision. The "
            "buttons above download them all, in their own order.",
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
                (card(title, self.upload), 340),
                (
                    card(self._needs, self.summary, in_line(*self.downloads.values(), wrap=True)),
                    460,
                ),
            ),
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
            rule.predict(cases)  # so that a file which cannot be scored displaces none that was
        return cases

    def _take(self, cases: Table) -> str:
        self.page_state.cases = cases
        self.state.studies.mark_saved(False)
        return " ".join([f"Read {cases.name}.", *(f"{x.finding} {x.action}" for x in cases.notes)])

    def draw(self) -> None:
        self._rule = rule = self.page_state.rule()
        needs = self.page_state.rule_origin()
        if rule and rule.variables:
            needs += f" It needs only {named(rule.variables, 30)}, in any order."
        self._needs.object = heading("The rule in use", needs)
        cases = self.page_state.cases
        if rule is None or cases is None:
            self.scoring.clear()
        else:
            job = partial(job_of, score_cases, rule, cases)
            self.scoring.request((id(rule), cases), job)
        self._draw_scores()

    def _draw_scores(self) -> None:
        result = self.scoring.value
        error = self.scoring.error
        for download in self.downloads.values():
            download.disabled = result is None
        hide_if_stale(self._results, stale=result is None)
        if result is None:
            self.summary.object = tag("p", f"Not scored. {error}", "error") * bool(error)
            return
        self.summary.object = figures((f"{count:,}", label) for count, label in result.counts)
        show_rows(self.sheet, result.first_rows, wide="reason")
