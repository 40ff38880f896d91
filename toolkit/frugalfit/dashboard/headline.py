"""The answer in a sentence, its main figures, and the audit's warnings."""

from typing import Any

from frugalfit.dashboard.look import html, stack, tag
from frugalfit.dashboard.state import Models, State
from frugalfit.dashboard.view import View
from frugalfit.dashboard.words import figures, priced
from frugalfit.selection.model import Model
from frugalfit.studies.study import Study
from frugalfit.studies.wording import listed

_MOST_NAMES, _LONG_SENTENCE, _OPEN_WARNINGS = 12, 110, 2
_PURPOSE = (
    "Each set of variables is scored by what its decisions gain or lose, less what it costs to "
    "collect. The answer will appear here."
)


def answer(study: Study, best: Any, everything: Model | None, settled: bool) -> str:
    """What to collect, what that costs, and what it saves against collecting everything."""
    most = _MOST_NAMES + (len(best.variables) == _MOST_NAMES + 1)
    names = listed([tag("span", name, "name") for name in best.variables], most)
    text = f"{'Collect' if settled else 'Best so far: collect'} {names or '<b>nothing</b>'}"
    if best.variables:
        text += f", for {tag('b', priced(study, best.cost))} a case"
    if everything and everything.variables == best.variables:
        text += ": every variable earns its price" if best.variables else ""
    elif everything:
        saving = best.utility - everything.utility
        text += f". That {'saves' if saving >= 0 else 'loses'} "
        text += f"{tag('b', priced(study, abs(saving)))} a case against collecting everything"
    long = sum(map(len, best.variables[:_MOST_NAMES])) > _LONG_SENTENCE
    return f'<h2 class="{"many" * long}">{text}.</h2>'


def scores(study: Study, models: Models) -> str:
    labelled = [
        (models.best, "this choice"),
        (models.everything, "collecting everything"),
        (models.nothing, "collecting nothing"),
    ]
    pairs = [(priced(study, x.utility) if x else "…", label) for x, label in labelled]
    note = (
        "Utility per case: what the decisions gain or lose, less the price of the variables. These "
        "are the search’s own scores, which flatter the winner."
    )
    return f'<div class="scores">{figures(pairs)}{tag("p", note, "caption")}</div>'


def warnings(study: Study) -> str:
    lines = [tag("p", f"Warning: {text}", "warning") for text in study.warnings]
    first, rest = "".join(lines[:_OPEN_WARNINGS]), lines[_OPEN_WARNINGS:]
    more = f"<details><summary>{len(rest)} more</summary>{''.join(rest)}</details>"
    return first + more * bool(rest)


class Headline(View):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.sentence, self.scores, self.warnings = html(), html(), html()
        self.layout = stack(self.sentence, self.scores, self.warnings, gap=8)

    def draw(self) -> None:
        result, models = self.state.result, self.state.models
        if result is None:
            self.sentence.object = tag("h2", "Which measurements are worth paying for?") + tag(
                "p", _PURPOSE, "caption"
            )
            self.scores.visible = self.warnings.visible = False
            return
        settled, study = result.finished and not result.provisional, result.study
        # On large data the ranking comes before the closer look at its best row.
        best = models.best or next(result.top(1).itertuples())
        self.sentence.object = answer(study, best, models.everything, settled)
        self.scores.param.update(object=scores(study, models), visible=True)
        self.warnings.param.update(object=warnings(study), visible=bool(study.warnings))
