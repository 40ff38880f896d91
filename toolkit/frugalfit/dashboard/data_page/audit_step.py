"""The third step: what was found in the data, with the usual remedies a click away."""

from collections.abc import Iterator
from functools import partial

from frugalfit.dashboard.data_page.columns import CATEGORY, retyped
from frugalfit.dashboard.data_page.edits import without_variable
from frugalfit.dashboard.data_page.state import DataPageState
from frugalfit.dashboard.data_page.step import DataStep
from frugalfit.dashboard.state import Edit
from frugalfit.dashboard.widgets.controls import button
from frugalfit.dashboard.widgets.formatting import figures
from frugalfit.dashboard.widgets.layout import card, heading, html, in_line, stack, tag
from frugalfit.dashboard.widgets.tables import DataTable, Markup, TableColumn, wrapped
from frugalfit.studies.study import Study
from frugalfit.wording import quoted

_MOST_REMEDIES = 8
_TIMING = (
    "The audit cannot tell when a variable is measured. One that is known only after the decision "
    "is a leak, however harmless it looks: take its price away."
)


def remedies(study: Study) -> Iterator[tuple[str, Edit]]:
    """A label and an edit for each finding that has a usual remedy."""
    for kind, name in study.audit[["kind", "column"]].itertuples(index=False):
        if kind == "repeated ids":
            yield f"Group the rows by {quoted(name)}", partial(Study.replace, groups=name)
        elif name not in study.candidates:
            continue
        elif kind in ("leak", "separation", "identifier"):
            yield f"Never use {quoted(name)}", partial(without_variable, name=name)
        elif kind == "integer codes":
            yield f"Read {quoted(name)} as a category", partial(retyped, name=name, wanted=CATEGORY)


def _severity(text: str) -> Markup:
    return Markup("<b>⚠ Warning</b>" if text == "warning" else tag("span", "Note", "muted"))


class AuditStep(DataStep):
    def __init__(self, page_state: DataPageState) -> None:
        super().__init__(page_state)
        self._summary = html()
        self.remedies = in_line(wrap=True)
        self.findings = DataTable(
            "The audit",
            "A warning bears on whether to trust the answer; a note records what was done. Set "
            "“categorical” and “groups” under Table, and “excluded” as never in the sidebar.",
            "audit",
            page_size=25,
        )
        self._drawn: Study | None = None
        self.layout = stack(card(self._summary, self.remedies), card(self.findings))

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
        offered = list(dict(remedies(study)).items())[:_MOST_REMEDIES]
        buttons = [button(label, partial(self.page_state.edit, edit)) for label, edit in offered]
        self.remedies.param.update(objects=buttons, visible=bool(buttons))
        self.findings.show(
            study.audit,
            [
                TableColumn("severity", "", _severity, 96, "left"),
                TableColumn("finding", "Found", wrapped, align="left"),
                TableColumn("action", "What was done", wrapped, align="left"),
            ],
        )
