"""The third step: what was found in the data, with the usual remedies a click away."""

from collections.abc import Iterator
from functools import partial

import panel as pn

from frugalfit.dashboard.data_page.state import DataPageState
from frugalfit.dashboard.data_page.step import DataStep
from frugalfit.dashboard.state.edit_queue import Edit
from frugalfit.dashboard.widgets.controls import button
from frugalfit.dashboard.widgets.formatting import figures
from frugalfit.dashboard.widgets.layout import card, heading, html, in_line, stack, tag
from frugalfit.dashboard.widgets.messages import reworded
from frugalfit.dashboard.widgets.tables import DataTable, Markup, TableColumn, wrapped
from frugalfit.studies.audit.remedies import remedies
from frugalfit.studies.study import Study
from frugalfit.wording import counted

_MOST_WARNINGS = 12
_MOST_REMEDIES = 8
_TIMING = (
    "The audit cannot tell when a variable is measured. One that is known only after the decision "
    "is a leak, however harmless it looks: take its price away."
)


def _other_edits(study: Study) -> Iterator[tuple[str, Edit]]:
    """A label and an edit for each way to take a choice back, and for each note's remedy."""
    if count := sum(x.severity == "acknowledged" for x in study.findings):
        label = f"Show {counted(count, 'acknowledged warning')} again"
        yield label, partial(Study.replace, acknowledged=())
    for finding in study.findings:
        if finding.severity == "note":
            yield from ((remedy.label, remedy.apply) for remedy in remedies(study, finding))


def _severity(text: str) -> Markup:
    return Markup("<b>⚠ Warning</b>" if text == "warning" else tag("span", text.title(), "muted"))


class AuditStep(DataStep):
    def __init__(self, page_state: DataPageState) -> None:
        super().__init__(page_state)
        self._summary = html()
        self.warnings = stack()
        self.remedies = in_line(wrap=True)
        self.findings = DataTable(
            "The audit",
            "A warning bears on whether to trust the answer; a note records what was done.",
            "audit",
            page_size=25,
        )
        self._drawn: Study | None = None
        self.layout = stack(
            card(self._summary, self.warnings, self.remedies, gap=12), card(self.findings)
        )

    def _button(self, label: str, edit: Edit) -> pn.viewable.Viewable:
        return button(label, partial(self.page_state.edit, edit))

    def draw(self) -> None:
        if (study := self.state.study) is self._drawn:
            return
        self._drawn = study
        counts = {
            "rows used": study.y.size,
            "with the event": int(study.y.sum()),
            "variables to choose from": len(study.candidates),
            "warning" if len(study.warnings) == 1 else "warnings": len(study.warnings),
        }
        self._summary.object = heading("Read this before you trust an answer", _TIMING) + figures(
            (f"{count:,}", label) for label, count in counts.items()
        )
        rows = [
            in_line(
                html(tag("p", reworded(f"{x.finding} {x.action}"), "warning"), min_width=320),
                *(self._button(remedy.label, remedy.apply) for remedy in remedies(study, x)),
                wrap=True,
            )
            for x in study.findings[:_MOST_WARNINGS]
            if x.severity == "warning"
        ]
        self.warnings.param.update(objects=rows, visible=bool(rows))
        offered = list(dict(_other_edits(study)).items())[:_MOST_REMEDIES]
        buttons = [self._button(label, edit) for label, edit in offered]
        self.remedies.param.update(objects=buttons, visible=bool(buttons))
        self.findings.show(
            study.audit.assign(action=study.audit["action"].map(reworded)),
            [
                TableColumn("severity", "", _severity, 120, "left"),
                TableColumn("finding", "Found", wrapped, align="left"),
                TableColumn("action", "What was done", wrapped, align="left"),
            ],
        )
