"""Net benefit against threshold (Vickers & Elkin 2006), less what the measurements cost."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from frugalfit.assessment.analysis import Analysis
from frugalfit.assessment.holdout.assessment import Assessment, HeldOutPolicy
from frugalfit.assessment.holdout.cases import Cases
from frugalfit.display import percent
from frugalfit.errors import InputError
from frugalfit.kernels.tallies import CUTOFFS
from frugalfit.selection.model import SubsetModel
from frugalfit.selection.result import Result
from frugalfit.wording import finite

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
    payoffs = source.study.need_payoffs()
    grid = _around(payoffs.break_even) if thresholds is None else _checked(thresholds)
    if isinstance(source, Assessment):
        cases, basis = source.cases, source.basis
        models = [_of_policy(policy, cases, grid) for policy in (source.chosen, source.everything)]
        rate = float(cases.weights @ cases.y)
        notes = source.notes
    else:
        places = np.unique(np.abs(CUTOFFS[1:-1] - grid[:, None]).argmin(axis=1)) + 1
        chosen, full = source.model(), source.model(study.candidates)
        grid = CUTOFFS[places]
        models = [_of_model(model, places) for model in (chosen, full)]
        rate = float(chosen.by_cutoff["tp"].iloc[0])
        basis = "the search's own tallies"
        notes = (_OWN_SCORES,)

    curves = [*models, _Flags(rate, 1 - rate, 0.0), _Flags(0.0, 0.0, 0.0)]
    before = np.array([hits - alarms * grid / (1 - grid) for hits, alarms, _ in curves])
    harms = np.array([[curve.cost / (payoffs.tp - payoffs.fn)] for curve in curves])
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


def _of_policy(policy: HeldOutPolicy, cases: Cases, grid: np.ndarray) -> _Flags:
    exceeded = np.searchsorted(grid, policy.risk)
    weights = cases.weights
    hits, alarms = (
        np.bincount(exceeded, weights * kind, grid.size + 1)[::-1].cumsum()[::-1][1:]
        for kind in (cases.y, 1 - cases.y)
    )
    return _Flags(hits, alarms, float(weights @ policy.cost))


def _of_model(model: SubsetModel, places: np.ndarray) -> _Flags:
    hits, alarms = model.by_cutoff[["tp", "fp"]].to_numpy()[places].T
    return _Flags(hits, alarms, model.cost)
