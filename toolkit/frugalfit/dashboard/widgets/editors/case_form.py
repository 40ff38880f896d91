"""Trying one case on a rule or a pathway."""

from dataclasses import replace
from importlib.resources import files
from typing import Any, ClassVar, NamedTuple

import pandas as pd
import panel as pn
import param
from panel.custom import JSComponent

from frugalfit.dashboard.widgets.layout import card, heading, html, tag
from frugalfit.decisions.pathway import MEASURE, Pathway
from frugalfit.decisions.policy import Policy
from frugalfit.decisions.reasons import REASONS
from frugalfit.decisions.rule import Rule
from frugalfit.display import money, percent
from frugalfit.errors import InputError
from frugalfit.studies.codings import MISSING_LEVEL, Category
from frugalfit.wording import listed

_CSS = """
.answer { background: color-mix(in srgb, var(--tone) 14%, transparent); border-radius: 8px;
  border-left: 4px solid var(--tone); padding: 8px 12px }
.answer h3 { font-size: 17px }
.answer .caption { margin-top: 6px }
.answer ol { margin: 0; padding-left: 20px }
.onward { --tone: #2b8acb } .act { --tone: #d55e00 } .dismiss { --tone: #009e73 }
"""


class CaseFields(JSComponent):
    """A box or a list for each variable. `values` holds what has been entered, as text."""

    fields = param.List(doc="Each has a name, the title of its group, a hint, and any choices.")
    values = param.Dict({})
    missing = param.String(MISSING_LEVEL, doc="The value of a measurement that gave no result.")

    _esm = (files(__package__) / "case_form.js").read_text("utf-8")
    _stylesheets: ClassVar[list[str]] = [(files(__package__) / "case_form.css").read_text("utf-8")]


class CaseForm(pn.viewable.Viewer):
    """Asks for a case's values, a step at a time, and gives the decision or what to measure next.

    Call `show` with any policy. What has been entered stays while the policy predicts the same
    outcome, and goes into no link or file.
    """

    def __init__(self) -> None:
        super().__init__()
        self.policy: Policy | None = None
        self.inputs = CaseFields(margin=0, sizing_mode="stretch_width")
        self.answer = html(css=_CSS)
        self._outcome: str | None = None
        self.inputs.param.watch(self._draw, "values")
        title = html(heading("Try a case", "Enter its values to see what follows."))
        self._layout = card(title, self.inputs, self.answer)

    def show(self, policy: Policy | None) -> None:
        """Follow this policy. With None there is no answer, and the boxes stay."""
        if policy is self.policy:
            return
        self.policy = policy
        if policy and policy.outcome != self._outcome:
            self._outcome = policy.outcome
            self.inputs.values = {}
        self._draw()

    def _draw(self, *_: Any) -> None:
        policy = self.policy
        if policy is None:
            self.answer.object = ""
            return
        stages = _stages(policy)
        fields = [
            _field(policy, name, f"Step {number}" if len(stages) > 1 else "")
            for number, stage in enumerate(stages, 1)
            for name in stage.variables
        ]
        entered = {}
        for name, _group, _hint, choices in fields:
            text = str(self.inputs.values.get(name, "")).strip()
            if text and (not choices or text in (*choices, MISSING_LEVEL)):
                entered[name] = text
        reached, answer = _follow(policy, entered)
        self.inputs.fields = fields[: sum(len(stage.variables) for stage in stages[:reached])]
        self.answer.object = f'<div role="status">{answer}</div>'

    def __panel__(self) -> pn.Column:
        return self._layout


class _Stage(NamedTuple):
    """What is asked for together, the rule and low risk that then apply, and the bill by then."""

    variables: tuple[str, ...]
    rule: Rule
    low: float
    bill: float


def _stages(policy: Policy) -> list[_Stage]:
    """The first also asks for any amounts that the payoffs turn on."""
    if isinstance(policy, Pathway):
        steps = zip(policy.steps, policy.bills, strict=True)
        stages = [_Stage(step.variables, step.rule, step.low, bill) for step, bill in steps]
    else:
        assert isinstance(policy, Rule)
        stages = [_Stage(policy.variables, policy, policy.cutoff, policy.cost)]
    own = [tuple(x for x in stage.variables if x not in policy.amounts) for stage in stages]
    own[0] += policy.amounts
    return [stage._replace(variables=names) for stage, names in zip(stages, own, strict=True)]


def _field(policy: Policy, name: str, group: str) -> tuple[str, str, str, list[str]]:
    coding = policy.encoding.coding(name) if name in policy.variables else None
    reading = policy.readings.get(name)
    if isinstance(coding, Category):
        return name, group, "", [level for level in coding.levels if level != MISSING_LEVEL]
    if not (reading and reading.usual):
        return name, group, "", []
    if reading.is_flag:
        return name, group, "", [reading.amount(end) for end in reading.usual]
    unit = reading.unit if reading.unit != "%" else ""
    return name, group, f"{reading.span(reading.usual)} {unit}".strip(), []


def _follow(policy: Policy, entered: dict[str, str]) -> tuple[int, str]:
    """How many stages the case has reached, and markup that says what follows."""
    if isinstance(policy, Rule | Pathway) and not (policy.variables or policy.amounts):
        return 1, tag("p", policy.instructions)
    stages = _stages(policy)
    known: dict[str, str | None] = dict.fromkeys(policy.variables)
    # Only a pathway needs to tell a missing result from one that is yet to come.
    missing = MISSING_LEVEL if isinstance(policy, Pathway) else None
    answer = ""
    for number, stage in enumerate(stages, 1):
        if lacking := [name for name in stage.variables if name not in entered]:
            return number, answer or tag("p", f"Enter {listed(lacking)}.", "caption")
        known |= {
            x: missing if entered[x] == MISSING_LEVEL else entered[x] for x in stage.variables
        }
        try:
            table = pd.DataFrame([known], dtype="str")
            case = policy.predict(table, reasons=True).iloc[0]
        except InputError as error:
            return number, tag("p", str(error), "warning")
        if case["reason"]:
            return number, tag("p", f"No decision: {case['reason']}.", "warning")
        goes_on = number < len(stages) and (case["decision"] == MEASURE or case["step"] > number)
        answer = _answer(table, case, stage, stages[number] if goes_on else None)
        if not goes_on:
            break
    return number, answer


def _answer(table: pd.DataFrame, case: pd.Series, stage: _Stage, following: _Stage | None) -> str:
    currency = stage.rule.currency
    risk = f"The risk is {percent(case['risk'])}"
    # Where payoffs differ from case to case, so do the limits.
    [upper] = stage.rule.cutoffs(table)
    [lower] = replace(stage.rule, cutoff=stage.low).cutoffs(table)
    low = percent(lower)
    high = percent(upper)
    if following:
        style = "onward"
        title = f"Next, measure {listed(following.variables, 30)}"
        price = money(following.bill - stage.bill, currency)
        text = f"{risk}, between {low} and {high}. That step costs {price}."
    else:
        acts = case["risk"] > upper
        style = "act" if acts else "dismiss"
        title = case["decision"][:1].upper() + case["decision"][1:]
        limit = f"above {high}" if acts else f"not above {low}"
        text = f"{risk}, which is {limit}. Measuring cost {money(stage.bill, currency)}."
    if case["filled"]:
        text += f" Counted as missing: {case['filled']}."
    if reasons := "".join(tag("li", case[name]) for name in REASONS if case[name]):
        reasons = (
            f"{tag('p', 'Main reasons, against an average case:', 'caption')}<ol>{reasons}</ol>"
        )
    return f'<div class="answer {style}">{tag("h3", title)}{tag("p", text)}{reasons}</div>'
