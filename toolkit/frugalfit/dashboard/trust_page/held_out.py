"""The parts of the Trust page that rest on cases which the search never saw."""

import math

from frugalfit.assessment.holdout.assessment import Assessment
from frugalfit.assessment.holdout.decision_curve import decision_curve
from frugalfit.dashboard.trust_page.section import Section, analysis_html, item_cells, two_columns
from frugalfit.dashboard.widgets.formatting import amount, digits, priced, signed
from frugalfit.dashboard.widgets.layout import stack
from frugalfit.dashboard.widgets.pictures import Picture
from frugalfit.dashboard.widgets.tables import (
    DataTable,
    Markup,
    TableColumn,
    money_column,
    share_bar,
)
from frugalfit.display import percent
from frugalfit.plots import trust

_THRESHOLDS_LISTED = 11


def _interval_text(low: float, high: float) -> str:
    return f"{amount(low)} to {amount(high)}" if math.isfinite(low) else ""


class OptimismSection(Section[Assessment]):
    def __init__(self) -> None:
        self.picture = Picture(
            "Saving to expect",
            "A diamond to the right of its dot was flattered by the search.",
            least_width=410,
        )
        self.gains = DataTable(
            "What this choice saves",
            "After its cost, compared case by case on held-out cases.",
            "expected_utility",
        )
        self.stability = DataTable(
            "Stability",
            "How often the repeated searches bought each.",
            "stability",
            page_size=11,
        )
        both = two_columns(stack(self.picture, self.gains), self.stability, (500, 340))
        super().__init__("How much of the score is luck?", both)

    def summary_html(self, found: Assessment) -> str:
        study = found.study
        wins = found.choices.count(found.variables)
        luck = found.score - found.utility
        text = (
            f"{wins} of {len(found.choices)} repeated searches made this very choice. The search’s "
            f"own score is {priced(study, abs(luck))} a case {'above' if luck >= 0 else 'below'} "
            "what was found on held-out cases."
        )
        return signed("p", text, study.currency)

    def draw(self, found: Assessment) -> None:
        study = found.study
        table = found.table()
        shares = trust.stability_table(found)
        self.picture.show(trust.expected_saving(found), study.currency)
        self.gains.show(
            table.assign(span=list(map(_interval_text, table["gain_low"], table["gain_high"])))[1:],
            [
                TableColumn(
                    "buy", "Against", lambda name: found.labels[name].capitalize(), align="left"
                ),
                money_column("gain", "Saving", study),
                TableColumn("span", "95% interval", width=170),
            ],
            whole=table,
        )
        self.stability.show(
            shares.assign(item=item_cells(shares)),
            [
                TableColumn("item", "Variable or fee", Markup, align="left"),
                TableColumn("bought", "This choice", lambda bought: "buys" * bought, 80, "left"),
                TableColumn("share", "Share", share_bar, 104, "left"),
            ],
            whole=shares,
        )


class ThresholdsSection(Section[Assessment]):
    def __init__(self) -> None:
        self.picture = Picture(
            "Decision curve",
            "The highest line is the best policy. The upright one is break-even.",
            least_width=420,
        )
        self.benefits = DataTable(
            "Net benefit",
            "True positives per case, less false alarms and prices.",
            "decision_curve",
        )
        super().__init__(
            "Does it pay at other thresholds?", two_columns(self.picture, self.benefits)
        )

    def summary_html(self, found: Assessment) -> str:
        return self._summary

    def draw(self, found: Assessment) -> None:
        curve = decision_curve(found)
        self._summary = analysis_html(curve, "A threshold is the risk at which acting just pays.")
        self.picture.show(trust.decision_curve(curve), "curve")
        wide = curve.wide.reset_index()
        nearest = int((wide["threshold"] - curve.break_even).abs().argmin())
        step = math.ceil(len(wide) / _THRESHOLDS_LISTED)
        benefits = [
            TableColumn(policy, policy.capitalize(), digits(".4f"))
            for policy in wide.columns.drop(["threshold", "act on none"])
        ]
        columns = [TableColumn("threshold", "Threshold", percent, 80), *benefits]
        self.benefits.show(
            wide[nearest % step :: step], columns, nearest // step, whole=curve.table
        )
