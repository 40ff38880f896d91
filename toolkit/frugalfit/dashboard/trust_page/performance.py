"""The parts of the Trust page on how well the rule predicts, overall and for each group."""

import numpy as np
import panel as pn

from frugalfit.assessment.holdout.assessment import Assessment
from frugalfit.assessment.holdout.performance import (
    MEASURES,
    calibration_text,
    decisions_text,
    performance_texts,
)
from frugalfit.assessment.holdout.subgroups import Subgroups
from frugalfit.assessment.holdout.verdicts import basis_text
from frugalfit.dashboard.trust_page.section import Section, analysis_html, two_columns
from frugalfit.dashboard.widgets.formatting import signed, true_minus
from frugalfit.dashboard.widgets.layout import tag
from frugalfit.dashboard.widgets.pictures import Picture
from frugalfit.dashboard.widgets.tables import DataTable, Markup, TableColumn, wrapped
from frugalfit.plots import trust

_PICK_A_COLUMN = (
    "Choose a column such as sex, age or site, even one that the rule does not use. Its groups "
    "are then compared on the held-out cases."
)
_SHOWN_BY_GROUP = (
    "event_rate",
    "acted",
    "sensitivity",
    "specificity",
    "ppv",
    "auc",
    "intercept",
    "spending",
)


class PerformanceSection(Section[Assessment]):
    def __init__(self, controls: pn.Row) -> None:
        self.picture = Picture(
            "Calibration",
            "Each dot is a band of cases, with its 95% interval. On the dashes, a risk means what "
            "it says. An orange diamond is clearly off.",
        )
        self.table = DataTable("Performance", "On the held-out cases.", "performance")
        both = two_columns(self.picture, self.table, (330, 520))
        super().__init__("How well does it predict?", both)
        self.layout.insert(1, controls)

    def summary_html(self, found: Assessment) -> str:
        said = decisions_text(found.study, found.performance), calibration_text(found.calibration)
        # The page's own headline is about the rule.
        saving = signed("p", found.headline, found.study.currency) if found.fixed else ""
        return saving + tag("p", " ".join(said)) + tag("p", basis_text(found), "caption")

    def draw(self, found: Assessment) -> None:
        self.picture.show(trust.calibration(found))
        texts = performance_texts(found.study, found.performance)
        self.table.show(
            texts.assign(item=list(map(_two_lines, texts["measure"], texts["meaning"]))),
            [
                TableColumn("item", "Measure", Markup, align="left"),
                TableColumn("value", "Value", true_minus, 64),
                TableColumn("interval", "95% interval", true_minus, 110),
            ],
            whole=found.performance.reset_index(),
        )


class SubgroupsSection(Section[Subgroups]):
    def __init__(self, controls: pn.Row) -> None:
        self.table = DataTable(
            "Performance by group",
            "Sens. and Spec. are sensitivity and specificity. 95% intervals are in grey, and the "
            "download has every measure.",
            "by_group",
            page_size=8,
        )
        super().__init__("Does it work as well for every group?", self.table)
        self.layout.insert(1, controls)

    def ask_for_column(self) -> None:
        self.fold(_PICK_A_COLUMN)

    def summary_html(self, found: Subgroups) -> str:
        return analysis_html(found)

    def draw(self, found: Subgroups) -> None:
        texts = found.texts()
        values = (texts["value"] + np.where(texts["differs"], "*", "")).map(true_minus)
        spans = texts["interval"].where(texts["measure"] != "spending", "").map(true_minus)
        cells = texts.assign(cell=list(map(_two_lines, values, spans, texts["differs"])))
        wide = cells.pivot(index="group", columns="measure", values="cell")
        self.table.show(
            found.wide[["cases"]].join(wide).reset_index(),
            [
                TableColumn("group", found.column, wrapped, 140, "left"),
                TableColumn("cases", "Cases", "{:,}".format, 60),
                *(TableColumn(x, MEASURES[x].short, Markup) for x in _SHOWN_BY_GROUP),
            ],
            whole=found.table,
        )


def _two_lines(text: str, aside: str, is_bold: bool = False) -> str:
    """Markup for a cell with an aside below its text."""
    first = tag("b" if is_bold else "span", text)
    return f'<div class="wrapped">{first}<br>{tag("small", aside, "muted")}</div>'
