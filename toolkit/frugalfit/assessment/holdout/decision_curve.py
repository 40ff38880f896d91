"""Net benefit against threshold (Vickers & Elkin 2006), less what the measurements cost."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from frugalfit.assessment.analysis import Analysis
from frugalfit.assessment.holdout.assessment import Assessment
from frugalfit.assessment.holdout.cases import Cases
from frugalfit.decisions.utility import (
    capacity_threshold,
    error_losses,
    expected_gain,
    weighted_risk,
)
from frugalfit.display import percent
from frugalfit.errors import InputError
from frugalfit.kernels.tallies import CUTOFFS
from frugalfit.selection.model import SubsetModel
from frugalfit.selection.result import Result
from frugalfit.studies.payoffs import CasePayoffs, Payoffs
from frugalfit.tables.table import Table
from frugalfit.wording import finite, named

POLICIES = ("chosen model", "full model", "act on all", "act on none")
_OWN_SCORES = (
    "These are the search's own tallies, which flatter the chosen model. Give "
    "ff.assess(result) instead for held-out cases."
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DecisionCurve(Analysis):
    """A row for each `policy` and `threshold`, in true positives per case.

    `net_benefit` is `before_cost` less the policy's cost, where one true positive is worth
    tp - fn. A model acts on the cases whose risk exceeds the threshold.

    Where a payoff is an `Amount`, each hit and false alarm counts in proportion to its stake. The
    threshold is then that of a case with the mean stakes, and other cases' move with it.

    Under `max_share`, a model acts only on so many cases, and "act on all" picks them at random.
    """

    title = "Decision curve"

    held_out: bool
    basis: str
    """Where the figures come from, in words."""
    break_even: float
    """The threshold that the study's payoffs imply."""

    @property
    def wide(self) -> pd.DataFrame:
        """Net benefit, with a row for each threshold and a column for each policy."""
        wide = self.table.pivot(index="threshold", columns="policy", values="net_benefit")
        return wide[list(POLICIES)].rename_axis(columns=None)

    @property
    def headline(self) -> str:
        wide = self.wide
        ahead = wide.iloc[:, 0] > wide.iloc[:, 2:].max(axis=1) + 1e-9
        nearest = int(np.abs(wide.index.to_numpy() - self.break_even).argmin())
        if not ahead.iloc[nearest]:
            return (
                f"By {self.basis}, the chosen model does not beat acting on all or on none at a "
                f"threshold of {percent(wide.index[nearest])}, net of its cost."
            )
        runs = (~ahead).cumsum()
        span = wide.index[ahead & (runs == runs.iloc[nearest])]
        return (
            f"By {self.basis}, the chosen model beats acting on all or on none at thresholds "
            f"from {percent(span[0])} to {percent(span[-1])}, net of its cost."
        )

    def _summary(self) -> pd.DataFrame:
        return self.wide.iloc[:: -(-len(self.wide) // 12)].reset_index()


class _Flags(NamedTuple):
    """The shares of all cases that are flagged rightly and wrongly, by threshold."""

    hits: Any
    alarms: Any
    cost: float


def decision_curve(
    source: Assessment | Result, thresholds: Iterable[float] | None = None
) -> DecisionCurve:
    """The net benefit of the chosen model, the full model, acting on all and acting on none.

    Parameters
    ----------
    source : Assessment or Result
        An assessment gives it on held-out cases, and a result from the search's own tallies.
    thresholds : list of float, optional
        Risks above which to act; for a result, they snap to its grid of cutoffs. By default they
        span the break-even risk.

    Returns
    -------
    DecisionCurve
        `table` has a row for each policy and threshold, and `wide` a column for each policy.

    Examples
    --------
    >>> study = ff.example("heart").replace(max_cost=5)
    >>> result = ff.search(study, progress=False)
    >>> ff.decision_curve(result).wide.columns.tolist()
    ['chosen model', 'full model', 'act on all', 'act on none']
    """
    if not isinstance(source, Assessment | Result):
        raise InputError(
            f"decision_curve takes an assessment or a result, not {type(source).__name__}. Call "
            "ff.decision_curve(ff.assess(result))."
        )
    study = source.study
    payoffs = study.typical_payoffs
    share = study.max_share or 1.0
    grid = _around(payoffs.break_even) if thresholds is None else _checked(thresholds)
    if isinstance(source, Assessment):
        cases, basis = source.cases, source.basis
        policies = [(x.risk, x.cost) for x in (source.chosen, source.everything)]
        curves = _of_cases(policies, cases, payoffs, grid, share)
        notes = source.notes
    elif study.amounts:
        rules = source.rule(), source.rule(study.candidates)
        applied = [rule.apply(Table(study.table)) for rule in rules]
        cases = Cases.of(study, np.arange(study.y.size))
        curves = _of_cases([(x.risk, x.spending) for x in applied], cases, payoffs, grid, share)
        basis = "the study's own rows"
        notes = (_OWN_SCORES.replace("the search's own tallies", basis),)
    else:
        places = np.unique(np.abs(CUTOFFS[1:-1] - grid[:, None]).argmin(axis=1)) + 1
        chosen, full = source.model(), source.model(study.candidates)
        grid = CUTOFFS[places]
        rate = float(chosen.by_cutoff["tp"].iloc[0])
        curves = [_of_model(model, places, share) for model in (chosen, full)]
        curves.append(_Flags(share * rate, share * (1 - rate), 0.0))
        basis = "the search's own tallies"
        notes = (_OWN_SCORES,)

    if study.amounts:
        notes += (
            f"Cases count in proportion to their stakes, which depend on {named(study.amounts)}. "
            "The threshold is that of a case with the mean stakes.",
        )
    if share < 1:
        notes += (f"No policy acts on more than {percent(share)} of cases.",)
    curves.append(_Flags(0.0, 0.0, 0.0))
    before = np.array([hits - alarms * grid / (1 - grid) for hits, alarms, _ in curves])
    harms = np.array([[curve.cost / error_losses(payoffs)[1]] for curve in curves])
    columns = {
        "policy": np.repeat(POLICIES, grid.size),
        "threshold": np.tile(grid, len(curves)),
        "net_benefit": (before - harms).ravel(),
        "before_cost": before.ravel(),
    }
    return DecisionCurve(
        study=study,
        table=pd.DataFrame(columns),
        notes=notes,
        held_out=isinstance(source, Assessment),
        basis=basis,
        break_even=payoffs.break_even,
    )


def _around(break_even: float) -> np.ndarray:
    """The tallies' cutoffs, from a twentieth of the break-even odds to five times them."""
    inner = CUTOFFS[1:-1]
    centre = np.clip(break_even, inner[0], inner[-1])
    relative = inner / (1 - inner) * (1 - centre) / centre
    return np.asarray(inner[(relative >= 1 / 20) & (relative <= 5)])


def _checked(thresholds: Any) -> np.ndarray:
    given = thresholds if isinstance(thresholds, Iterable) else [thresholds]
    grid = np.unique([finite(value, "A threshold") for value in given])
    if not grid.size or grid[0] <= 0 or grid[-1] >= 1:
        raise InputError("Give one or more thresholds, each a risk between 0 and 1, such as 0.2.")
    return grid


def _of_cases(
    policies: list[tuple[np.ndarray, np.ndarray]],
    cases: Cases,
    typical: Payoffs,
    grid: np.ndarray,
    share: float,
) -> list[_Flags]:
    """The flags of each policy, given as its risks and spending, and then of acting on all."""
    assert cases.payoffs is not None
    losses = error_losses(cases.payoffs)
    alarm, miss = (x / usual for x, usual in zip(losses, error_losses(typical), strict=True))
    kinds = cases.weights * cases.y * miss, cases.weights * (1 - cases.y) * alarm
    curves = []
    for risk, spending in policies:
        scores = weighted_risk(CasePayoffs(miss, 0, 0, alarm), risk, 0) if np.ndim(miss) else risk
        gains = expected_gain(cases.payoffs, risk)
        has_room = gains > capacity_threshold(gains, cases.weights, share)
        exceeded = has_room * np.searchsorted(grid, scores)
        hits, alarms = (
            np.bincount(exceeded, kind, grid.size + 1)[::-1].cumsum()[::-1][1:] for kind in kinds
        )
        curves.append(_Flags(hits, alarms, float(cases.weights @ spending)))
    return [*curves, _Flags(share * kinds[0].sum(), share * kinds[1].sum(), 0.0)]


def _of_model(model: SubsetModel, places: np.ndarray, share: float) -> _Flags:
    flagged = model.by_cutoff[["tp", "fp"]].to_numpy()
    lowest = np.argmax(flagged.sum(axis=1) <= share + 1e-6)
    hits, alarms = flagged[np.maximum(places, lowest)].T
    return _Flags(hits, alarms, model.cost)
