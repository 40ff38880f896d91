"""The rule for use by hand, a case to try, and the files that carry the work away."""

from collections.abc import Callable
from functools import partial
from html import escape
from typing import Any

import pandas as pd

from frugalfit.dashboard.reports import pathway_report, rule_report
from frugalfit.dashboard.task import Task, job_of
from frugalfit.dashboard.use_page.state import UsePageState
from frugalfit.dashboard.view import View
from frugalfit.dashboard.widgets.controls import Collapsible
from frugalfit.dashboard.widgets.downloads import Download, require_current
from frugalfit.dashboard.widgets.editors.case_form import CaseForm
from frugalfit.dashboard.widgets.formatting import digits, signed
from frugalfit.dashboard.widgets.layout import (
    RESULT_STYLES,
    card,
    heading,
    hide_if_stale,
    html,
    in_line,
    side_by_side,
    stack,
    tag,
)
from frugalfit.dashboard.widgets.tables import DataTable, TableColumn, wrapped
from frugalfit.dashboard.widgets.upload import Upload
from frugalfit.decisions.exports.card import Card
from frugalfit.decisions.exports.workbook import workbook_bytes
from frugalfit.decisions.forest import ForestPredictor
from frugalfit.decisions.pathway import Pathway
from frugalfit.decisions.policy import Policy
from frugalfit.decisions.policy_file import read_policy
from frugalfit.decisions.predictors import LeafPredictor, LinearPredictor
from frugalfit.decisions.rule import Rule
from frugalfit.errors import InputError
from frugalfit.files.code import Code, show_code
from frugalfit.pathways.planned import PlannedPathway

_TITLES = {"item": "What to read off the case", "if_missing": "If missing, use"}
_CODE_STYLE = (
    "background:#8881;border-radius:6px;font-size:12px;margin:0;padding:10px;"
    "max-height:260px;overflow:auto;white-space:pre-wrap"
)


def _column(key: str, is_number: bool) -> TableColumn:
    title = _TITLES.get(key, key.replace("_", " ").capitalize())
    if is_number:
        return TableColumn(key, title, digits(".12g"), 110)
    width = {"if_missing": 150, "decision": 150, "step": 70}.get(key)
    return TableColumn(key, title, wrapped, width, "left")


class RuleStep(View):
    def __init__(self, page_state: UsePageState) -> None:
        super().__init__(page_state.state)
        self.page_state = page_state
        self.rule: Policy | None = None
        self.rounding = Task[Card](on_done=self._draw_card)
        self.tasks = (self.rounding,)
        self.card = html(styles=RESULT_STYLES | {"overflow-x": "auto"})
        self.listing = html()
        self._instructions = html(styles=RESULT_STYLES)
        self._lacking = html()
        self.points = DataTable("Exact points", "To four digits; the file is exact.", "rule")
        self._listed: Policy | None = None
        self.case = CaseForm()
        self.upload = Upload("rule", _read_policy, self._open)
        makers: dict[str, tuple[str, Callable[[], bytes | str]]] = {
            "card.html": ("Card (HTML)", lambda: require_current(self.rounding.value).to_html()),
            "rule.xlsx": ("Workbook", lambda: workbook_bytes(require_current(self.rule))),
            "rule.sql": ("SQL", lambda: require_current(self.rule).to_sql()),
            "rule.json": ("Rule (JSON)", lambda: require_current(self.rule).to_json()),
            "report.html": ("Report (HTML)", self._report),
            "search.py": ("Python script", lambda: self._code().python),
            "study.toml": ("Study file", lambda: self._code().study_file),
        }
        self.downloads = {
            name: Download(label, name, make, self.state, width=130)
            for name, (label, make) in makers.items()
        }
        self.code = Collapsible("Show the code", self._build_code)
        self.exact = Collapsible("Show the exact rule", lambda: [self._instructions, self.points])
        for section in (self.code, self.exact):
            section.param.watch(lambda _: self.draw(self.rule), "open")
        self._sheet = card(self.card, self.exact)
        opening = html(heading("Open a rule", "A rule or a pathway that was saved as JSON."))
        beside = stack(self._files(), self.case, card(opening, self.upload))
        self.layout = side_by_side((stack(self.code.body, self._sheet), 560), (beside, 320))

    def _files(self) -> Any:
        captions = {
            "report.html": "The evidence, with the inputs and pictures.",
            "card.html": "This card, to print.",
            "rule.xlsx": "Type or paste cases, and formulas decide them.",
            "rule.sql": "One query, which scores a table named cases.",
            "rule.json": "For this page, Python or frugalfit predict.",
        }
        return card(
            html(heading("Take it away", "Each holds the rule shown here, and no row of data.")),
            *(
                in_line(self.downloads[name], html(tag("p", text, "caption"), align="center"))
                for name, text in captions.items()
            ),
            self._lacking,
            self.code.button,
        )

    def _build_code(self) -> list[Any]:
        return [
            in_line(self.downloads["search.py"], self.downloads["study.toml"], wrap=True),
            self.listing,
        ]

    def _open(self, policy: Policy) -> str:
        self.page_state.opened = policy
        return f"Opened the {policy.kind}."

    def _report(self) -> str:
        is_pathway = isinstance(require_current(self.rule), PlannedPathway)
        return pathway_report(self.state) if is_pathway else rule_report(self.state)

    def _code(self) -> Code:
        state = self.state
        period = {key: x for key, x in state.holdout.items() if key != "test"}
        if isinstance(self.rule, PlannedPathway):
            return show_code(self.rule, **period)
        return show_code(require_current(state.result), state.selected, **period)

    def draw(self, rule: Policy | None) -> None:
        self.rule = rule
        searched = rule is not None and rule is not self.page_state.opened
        refusals = _refusals(rule)
        for name, download in self.downloads.items():
            if name != "card.html":
                has_source = rule is not None if name.startswith("rule") else searched
                download.disabled = not has_source or name in refusals
        lacking = next(iter(refusals.values()), "")
        self._lacking.param.update(object=tag("p", lacking, "warning"), visible=bool(lacking))
        if self.code.open:
            texts = self._code() if searched else ["The code appears with a search’s result."]
            blocks = (f'<pre style="{_CODE_STYLE}">{escape(text)}</pre>' for text in texts)
            self.listing.object = "<br>".join(blocks)
        self.case.show(rule)
        hide_if_stale(self._sheet, stale=rule is None)
        if rule is None:
            self.rounding.clear()
        else:
            # Only a rule of format 1 needs cases for its card.
            cases = None if rule.rules[-1].case_mix else self.page_state.cases
            self.rounding.request((rule, cases), partial(job_of, rule.card, cases))
            if self.exact.open and rule is not self._listed:
                self._draw_points(rule)
        self._draw_card()

    def _draw_card(self) -> None:
        found = self.rounding.value
        self.downloads["card.html"].disabled = found is None
        if found:
            self.card.object = found.body(with_notes=False)
        elif error := self.rounding.error:
            self.card.object = tag("p", f"There is no card. {error}", "warning")
        elif self.rule:
            self.card.object = tag("p", "Choosing the card’s bands…", "caption")

    def _draw_points(self, policy: Policy) -> None:
        self._listed = policy
        assert isinstance(policy, Rule | Pathway)
        lines = policy.instructions.splitlines()
        self._instructions.object = "".join(signed("p", x, policy.currency) for x in lines)
        table = policy.rules[0].table()
        if isinstance(policy, Pathway):
            tables = {str(k): rule.table() for k, rule in enumerate(policy.rules, 1)}
            table = pd.concat(tables, names=["step", None]).reset_index("step").fillna("")
        keys = [key for key in table.columns if key != "variable" or "item" not in table]
        columns = [_column(key, table[key].dtype.kind == "f") for key in keys]
        self.points.show(table.reset_index(drop=True), columns)


def _read_policy(content: bytes, name: str) -> Policy:
    if not content.lstrip().startswith(b"{"):
        raise InputError(f"{name} is not a rule. Open a table or saved work on the Data page.")
    return read_policy(content, name, Rule, Pathway)


def _refusals(policy: Policy | None) -> dict[str, str]:
    """The files that this kind of rule cannot be written as, each with the reason."""
    predictors = [rule.predictor for rule in policy.rules] if policy else []
    if not all(
        isinstance(x, LinearPredictor | LeafPredictor | ForestPredictor) for x in predictors
    ):
        reason = "A classifier is code, so it has no workbook, SQL or JSON. Its card imitates it."
        return dict.fromkeys(["rule.xlsx", "rule.sql", "rule.json"], reason)
    if any(isinstance(x, ForestPredictor) for x in predictors):
        return {"rule.xlsx": "Boosted trees are too large for a workbook. The card imitates them."}
    return {}
