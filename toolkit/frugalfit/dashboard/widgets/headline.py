"""The answer in a sentence, what to expect of it, and the audit's warnings."""

from functools import partial

from frugalfit.assessment.holdout.assessment import Assessment
from frugalfit.dashboard.state import State
from frugalfit.dashboard.view import View
from frugalfit.dashboard.widgets.formatting import next_step, signed
from frugalfit.dashboard.widgets.layout import DIMMED_IF_STALE, html, stack, tag
from frugalfit.dashboard.widgets.messages import reworded
from frugalfit.files import answer
from frugalfit.studies.study import Study
from frugalfit.wording import counted, named

_MOST_NAMES = 12
_LONG_SENTENCE = 110
"""Characters of variable names, beyond which the sentence is set in smaller type."""
_OPEN_WARNINGS = 2
"""Any further warnings are folded away."""
_PURPOSE = (
    "Each set of variables is scored by what its decisions gain or lose, less what it costs to "
    "collect. The answer will appear here."
)
_METHOD = (
    "To learn what to expect, the whole search is repeated on parts of the data, and each winner "
    "is judged on the rest."
)
HEADLINE_CSS = """
h2 { text-wrap: balance; }
.amount { font-weight: 700; }
.aside { color: var(--muted); font-size: 15px; }
.expectation { font-size: 16px; margin-top: 4px; }
.verdicts { font-size: 12.5px; line-height: 1.4; margin-top: 8px; min-height: 66px; }
.verdicts.brief { min-height: 22px; }
.verdicts p { border-left: 3px solid var(--accent); margin-bottom: 4px; padding-left: 8px; }
.verdicts .doubt { border-color: #e69500; }
"""


def marked(study: Study, text: str, style: str) -> str:
    """An `answer.Mark` for a pane that has `HEADLINE_CSS`."""
    return (
        tag("span", text, style) if style == "name" else signed("span", text, study.currency, style)
    )


def _expectation(state: State) -> str:
    """What to expect on new cases, or why that is not known yet."""
    task = state.assessing
    if state.assessment:
        return answer.expectation(state.assessment, partial(marked, state.study))
    if task.running:
        so_far = f" {task.fraction:.0%}" * (task.fraction > 0)
        return tag("span", f"Working out what to expect on new cases…{so_far}", "aside")
    if state.search.running:
        return tag("span", "What to expect on new cases follows when the search ends.", "aside")
    reason = task.error or "Press Run on the Trust page to find out."
    return tag("span", answer.unknown(reason), "aside")


def _verdicts(assessment: Assessment) -> str:
    said = [(text, "") for text in answer.findings(assessment)]
    said += [(text, "doubt") for text in assessment.cautions]
    currency = assessment.study.currency
    return "".join(signed("p", reworded(text), currency, style) for text, style in said)


def _caution_count(assessment: Assessment | None) -> str:
    if not (assessment and assessment.cautions):
        return ""
    count = counted(len(assessment.cautions), "caution")
    return tag("p", f"This comes with {count}: see “How sure is this?”, below the chart.", "doubt")


def audit_warnings(study: Study) -> str:
    """The warnings, and a remark on the columns with no price, which is how one is left out."""
    found = [x for x in study.findings if x.severity == "warning"]
    texts = (reworded(f"{x.finding} {x.action}") for x in found if x.kind != "no price")
    lines = [tag("p", f"Warning: {text}", "warning") for text in texts]
    remark = ""
    if len(lines) < len(found):
        unpriced = [name for name, why in study.sample.unused.items() if why.kind == "no price"]
        names = named([name for name in unpriced if name not in study.amounts])
        remark = tag("p", f"Left out, with no price: {names}.", "caption")
    first = "".join(lines[:_OPEN_WARNINGS])
    rest = lines[_OPEN_WARNINGS:]
    more = f"<details><summary>{len(rest)} more</summary>{''.join(rest)}</details>"
    return first + more * bool(rest) + remark


class Headline(View):
    """The top of a page. The page calls `draw` when the result or the assessment changes.

    If `brief`, it only counts the cautions, and the page finds a place for `verdicts`.
    """

    def __init__(self, state: State, brief: bool = False) -> None:
        super().__init__(state)
        self._brief = brief
        self.verdicts = html(css=HEADLINE_CSS, styles=DIMMED_IF_STALE)
        self.sentence = html(css=HEADLINE_CSS, styles=DIMMED_IF_STALE)
        self.outlook = html(css=HEADLINE_CSS, styles=DIMMED_IF_STALE)
        self.warnings = html()
        self.layout = stack(stack(self.sentence, self.outlook, gap=0), self.warnings, gap=8)
        self.follow(self._draw_outlook, "running", "fraction", "error", of=state.assessing)
        self.follow(self._draw_outlook, "running", of=state.search)
        state.param.watch(lambda _: None if state.result else self.draw(), "study")

    def draw(self) -> None:
        result = self.state.result
        self._draw_outlook()
        if result is None:
            self.sentence.object = tag("h2", "Which measurements are worth paying for?") + tag(
                "p", _PURPOSE, "caption"
            )
            step = next_step(self.state.study)
            self.warnings.param.update(object=tag("p", step, "warning"), visible=bool(step))
            return
        settled = self.state.settled
        study = result.study
        best = result.top(1).iloc[0]
        mark = partial(marked, study)
        advice = answer.advice(study, best["variables"], best["cost"], settled, _MOST_NAMES, mark)
        long = sum(map(len, best["variables"][:_MOST_NAMES])) > _LONG_SENTENCE
        self.sentence.object = f'<h2 class="{"many" * long}">{advice}</h2>'
        self.warnings.param.update(object=audit_warnings(study), visible=bool(study.warnings))

    def _draw_outlook(self) -> None:
        result = self.state.result
        assessment = self.state.assessment
        if result is None:
            self.outlook.param.update(object="", visible=False)
            self.verdicts.object = ""
            return
        said = _verdicts(assessment) if assessment else tag("div", _METHOD, "caption")
        if self._brief:
            self.verdicts.object = f'<div class="verdicts">{said}</div>'
            said = _caution_count(assessment)
        if (best := self.state.models.best) and best.study.max_share == result.study.max_share:
            said += "".join(signed("p", x, best.study.currency) for x in answer.capacity(best))
        markup = (
            f'<p class="expectation">{_expectation(self.state)}</p>'
            f'<div class="verdicts{" brief" * self._brief}">{said}</div>'
        )
        self.outlook.param.update(object=markup, visible=True)
