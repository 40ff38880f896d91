"""The models that the data cannot tell from a search's winner, though the choice matters."""

from collections.abc import Sequence

import numpy as np

from frugalfit.assessment.holdout.assessment import Rival
from frugalfit.assessment.holdout.cases import Cases, estimate_earnings
from frugalfit.runs.jobs import Steps
from frugalfit.selection.result import Result
from frugalfit.tables.table import Table

RUNNERS_UP = 9
_MOST_FITS = 6
_CHEAPER_BY = 0.25
"""The share of the winner's cost that a clearly cheaper model saves."""
_MANY_CASES = 0.1
"""The share of cases that a clearly different model decides differently."""


def close_rivals(
    result: Result, acted: np.ndarray, choices: Sequence[tuple[str, ...]], trifle: float
) -> Steps[tuple[Rival, ...]]:
    """The models within chance of the winner that are clearly cheaper or decide differently.

    There are none if most of the repeats' `choices` are the winner. `acted` marks the rows that
    the winner acts on, and a saving below `trifle` does not count. The cheapest come first.
    """
    study = result.study
    winner, *runners_up = result.top(RUNNERS_UP + 1)["variables"]
    if 2 * choices.count(winner) > len(choices):
        return ()
    cost = study.costs.total
    least_saving = max(_CHEAPER_BY * cost(winner), trifle)
    cheaper = [x for x in (*choices, *runners_up) if cost(winner) - cost(x) > least_saving]
    others = [x for x in dict.fromkeys([*cheaper, *choices]) if x != winner]

    table = Table(study.table)
    cases = Cases.of(study, np.arange(study.y.size))
    rivals = []
    for variables in others[:_MOST_FITS]:
        yield
        model = result.model(variables)
        flagged = model.rule().apply(table).acted
        differing = float(cases.weights @ (flagged != acted))
        gap = estimate_earnings(cases, acted, flagged, 0.0, 0.0)
        close = result.ranking.utility[0] - model.utility <= gap.interval[1] - gap.value
        if close and (variables in cheaper or differing >= _MANY_CASES):
            saving = cost(winner) - cost(variables) if variables in cheaper else 0.0
            rivals.append(Rival(variables, saving, differing))
    return tuple(sorted(rivals, key=lambda rival: (-rival.saving, -rival.differing)))
