"""The part of the Trust page that compares providers, such as hospitals."""

import re

import panel as pn

from frugalfit.assessment.providers import ProviderComparison
from frugalfit.dashboard.trust_page.section import Section, analysis_html, two_columns
from frugalfit.dashboard.widgets.formatting import digits
from frugalfit.dashboard.widgets.pictures import Picture
from frugalfit.dashboard.widgets.tables import DataTable, Markup, TableColumn, wrapped
from frugalfit.plots.decisions import funnel
from frugalfit.studies.study import Study

_PROVIDER = re.compile(r"(?<![a-z])(hospital|provider|clinic|site|centre|center)(?![a-z])", re.I)
_FLAGS = {"high": "▲ high ", "low": "▼ low ", "as expected": ""}
_TERMS = "The cheap rule is the search’s winner; the full model buys everything."
_PICK_A_COLUMN = (
    "Choose the column that names each case’s provider, such as its hospital. Each provider’s "
    "events are then compared with those that its cases’ risks predict."
)


def provider_columns(study: Study) -> list[str]:
    """The columns that might name providers. Those with no price are likelier, and come first."""
    names = [name for name in study.table.columns if name != study.outcome]
    return sorted(names, key=set(study.variables).__contains__)


def likely_provider(study: Study) -> str | None:
    """The first unpriced column with a name like "hospital", if there is one."""
    unpriced = (name for name in provider_columns(study) if name not in study.variables)
    return next(filter(_PROVIDER.search, unpriced), None)


class ProvidersSection(Section[ProviderComparison]):
    def __init__(self, controls: pn.Row) -> None:
        self._model = "cheap"
        self.picture = Picture(
            "Funnel plot",
            "Chance seldom leaves the funnel. Shrinking discounts a small one’s luck.",
        )
        self.flags = DataTable(
            "Observed ÷ expected events",
            "Changed flags first. A flag is a reason to look, not a verdict.",
            "providers",
            page_size=12,
        )
        question = "Does the cheap rule flag the same providers as the full model?"
        super().__init__(question, two_columns(self.picture, self.flags, (440, 410)))
        self.layout.insert(1, controls)

    def use(self, model: str) -> None:
        """Draw the funnel of the "cheap" or the "full" model."""
        self._model = model
        if self.found is not None:
            self.draw(self.found)

    def ask_for_column(self) -> None:
        self.fold(_PICK_A_COLUMN)

    def summary_html(self, found: ProviderComparison) -> str:
        return analysis_html(found, _TERMS)

    def draw(self, found: ProviderComparison) -> None:
        drawing = funnel(found, self._model)
        self.picture.show(drawing, tuple(layer.label for layer in drawing))
        own = found.table[found.table["model"] == self._model].set_index("provider")
        flags = found.flags.join(own[["shrunk", "p"]], on="provider")
        flags = flags.sort_values(["changed", "p"], ascending=[False, True])
        cells = {
            model: flags[f"flag_{model}"].map(_FLAGS) + flags[f"ratio_{model}"].map("{:.2f}".format)
            for model in ("cheap", "full")
        }
        names = [
            wrapped(str(name), "changes" * changed)
            for name, changed in zip(flags["provider"], flags["changed"], strict=True)
        ]
        self.flags.show(
            flags.assign(name=names, **cells),
            [
                TableColumn("name", "Provider", Markup, align="left"),
                TableColumn("cases", "Cases", "{:,}".format, 54),
                TableColumn("cheap", "Cheap rule", width=92),
                TableColumn("full", "Full model", width=92),
                TableColumn("shrunk", "Shrunken", digits(".2f"), 72),
            ],
            whole=found.table,
        )
