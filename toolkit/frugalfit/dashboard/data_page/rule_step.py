"""The fifth step: the rule for use by hand, and the files that carry the work away."""

from html import escape
from typing import Any, TypeVar

from frugalfit.dashboard.data_page.state import DataPageState
from frugalfit.dashboard.data_page.step import DataStep
from frugalfit.dashboard.widgets.controls import Collapsible, RunBar, button
from frugalfit.dashboard.widgets.downloads import Download
from frugalfit.dashboard.widgets.formatting import collect, digits, signed
from frugalfit.dashboard.widgets.headline import audit_warnings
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
from frugalfit.dashboard.widgets.tables import DataTable, TableColumn, wrapped
from frugalfit.decisions.rule import Rule
from frugalfit.display import money
from frugalfit.errors import InputError
from frugalfit.files.answer import expectation
from frugalfit.files.code import Code, show_code
from frugalfit.files.reporting import report_page

T = TypeVar("T")

_MOST_NAMES = 30
_TITLES = {"item": "What to read off the case", "if_missing": "If missing, use"}
_CODE_STYLE = (
    "background:#8881;border-radius:6px;font-size:12px;margin:0;padding:10px;"
    "max-height:260px;overflow:auto;white-space:pre-wrap"
)


def require_current(thing: T | None) -> T:
    """Refuse a download that was clicked just after a change made it out of date."""
    if thing is None:
        raise InputError("That file is out of date. Download it when the new result is shown.")
    return thing


def _column(key: str, is_number: bool) -> TableColumn:
    title = _TITLES.get(key, key.replace("_", " ").capitalize())
    if is_number:
        return TableColumn(key, title, digits(".12g"), 110)
    return TableColumn(
        key, title, wrapped, 150 if key in ("if_missing", "decision") else None, "left"
    )


class RuleStep(DataStep):
    follows_result = True

    def __init__(self, page_state: DataPageState) -> None:
        super().__init__(page_state)
        state = self.state
        self.rule: Rule | None = None
        self.summary = html()
        self._instructions = html()
        self.listing = html()
        self._outlook = html()
        self._run_bar = RunBar(state.search, state.run, self.page_state.rule_origin)
        self._running = stack(self._run_bar)
        self._origin = html()
        self._close = button(
            "Close this rule", lambda: setattr(page_state, "opened_rule", None), align="start"
        )
        self.points = DataTable(
            "The rule, by hand", "Points are rounded; the file is exact.", "rule"
        )
        makers = {
            "rule.json": ("Rule (JSON)", lambda: require_current(self.rule).to_json()),
            "report.html": ("Report (HTML)", self._report),
            "search.py": ("Python script", lambda: self._code().python),
            "study.toml": ("Study file", lambda: self._code().study_file),
        }
        self.downloads = {
            name: Download(label, name, make, state) for name, (label, make) in makers.items()
        }
        self.code = Collapsible("Show the code", self._build_code)
        self.code.param.watch(lambda _: self.draw(), "open")
        self._sheet = card(self._instructions, self.points)
        self.layout = stack(
            card(self.summary, self._outlook, self._running, self._origin, self._close),
            side_by_side((stack(self.code.body, self._sheet), 560), (stack(self._files()), 280)),
        )

    def _files(self) -> Any:
        report_text = "One printable page on this rule, with the inputs, the audit and pictures."
        return card(
            html(
                heading("Take it away", "Both hold the rule shown here, and no row of your data.")
            ),
            self.downloads["report.html"],
            html(tag("p", report_text, "caption")),
            self.downloads["rule.json"],
            html(
                tag(
                    "p",
                    "Open it here later to score new cases, or use frugalfit predict.",
                    "caption",
                )
            ),
            self.code.button,
        )

    def _build_code(self) -> list[Any]:
        return [
            in_line(self.downloads["search.py"], self.downloads["study.toml"], wrap=True),
            self.listing,
        ]

    def _expectation(self) -> str:
        state = self.state
        if state.assessing.running:
            done = state.assessing.fraction
            return f"Working out what to expect on new cases ({done:.0%}). Reports lack it so far."
        if state.assessment and state.selected is None:
            return expectation(state.assessment)
        return ""

    def _report(self) -> str:
        state = self.state
        reason = state.assessing.error or "It had not been worked out when this was written."
        require_current(self.rule)
        return report_page(
            require_current(state.result), state.assessment or reason, state.selected
        )

    def _code(self) -> Code:
        return show_code(require_current(self.state.result), self.state.selected)

    def draw(self) -> None:
        rule = self.page_state.rule()
        opened = bool(self.page_state.opened_rule)
        searched = rule is not None and not opened
        for name, download in self.downloads.items():
            download.disabled = rule is None if name == "rule.json" else not searched
        self._run_bar.refresh()
        self._running.visible = not opened and self.state.study.payoffs is not None
        self._origin.param.update(
            object=tag("p", self.page_state.rule_origin(), "caption"),
            visible=not self._running.visible,
        )
        self._close.visible = opened
        outlook = self._expectation() if searched else ""
        self._outlook.param.update(
            object=signed("p", outlook, self.state.study.currency), visible=bool(outlook)
        )
        if self.code.open:
            texts = self._code() if searched else ["The code appears with a search’s result."]
            blocks = (f'<pre style="{_CODE_STYLE}">{escape(text)}</pre>' for text in texts)
            self.listing.object = "<br>".join(blocks)
        hide_if_stale(self._sheet, stale=rule is None)
        if rule is None:
            self.summary.object = tag("h2", "The decision rule")
            self._instructions.object = ""
        elif rule is not self.rule:
            self._draw_rule(rule, opened)
        self.rule = rule

    def _draw_rule(self, rule: Rule, opened: bool) -> None:
        cautions = tag("p", rule.note, "warning") * bool(rule.note)
        cautions += "" if opened else audit_warnings(self.state.study)
        bought = collect(rule.variables, money(rule.cost, rule.currency), _MOST_NAMES)
        self.summary.object = (
            f'<h2 class="many">{bought}.</h2><div style="margin-top:6px">{cautions}</div>'
        )
        self._instructions.object = signed("h2", rule.instructions, rule.currency, "many")
        table = rule.table()
        keys = [key for key in table.columns if key != "variable"]
        self.points.show(table, [_column(key, table[key].dtype.kind == "f") for key in keys])
