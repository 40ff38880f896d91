"""Annealing that knows prices and restarts (Fouskakis & Draper 2008, section 3.1.4)."""

from itertools import cycle

import numpy as np
import param

from frugalfit.errors import InputError
from frugalfit.selection.optimizers.annealing import Annealing, accepts
from frugalfit.selection.optimizers.base import Context, Problem, Proposals, setting
from frugalfit.studies.payoffs import Payoffs


def desirability(costs: np.ndarray, correlations: np.ndarray) -> np.ndarray:
    """Table 6's d, which is 1 for a variable that is both the cheapest and the best correlated.

    A free variable counts as the cheapest, and one with no correlation gets infinity.
    """
    cheapest = costs[costs > 0].min() if costs.any() else 1.0
    strengths = np.abs(correlations)
    weakness = np.full(costs.size, np.inf)
    np.divide(strengths.max(), strengths, out=weakness, where=strengths > 0)
    return np.asarray(np.maximum(costs / cheapest, 1) * weakness)


def own_costs(problem: Problem) -> np.ndarray:
    """Each optional variable's price, plus an equal part of any fee that it shares."""
    optional = list(problem.optional)
    fee_of = problem.costs.fee_of[optional]
    sharers = np.bincount(fee_of + 1)[fee_of + 1]
    return np.asarray(
        problem.costs.prices[optional] + np.append(problem.costs.fees, 0)[fee_of] / sharers
    )


class ImprovedAnnealing(Annealing):
    """The improved simulated annealing of Fouskakis & Draper (2008).

    It starts from the smallest model, prefers cheap variables that correlate with the outcome, and
    starts again from a random model when it is stuck.

    Examples
    --------
    >>> optimizer = ff.ImprovedAnnealing(n_star=5, patience=20)
    >>> ff.search(ff.example("heart"), optimizer, evaluations=300, progress=False).method
    'improved annealing'
    """

    title = "Improved annealing"

    n_star: int = setting(param.Integer, default=15)
    start_temperature: float | None = setting(
        param.Number,
        default=None,
        doc="In money. If empty, the paper's $0.50, scaled to the study's payoffs.",
    )
    schedule: str = setting(param.Selector, default="logarithmic")
    p_min: float = setting(
        param.Magnitude, default=0.1, label="p min", doc="The least chance of proposing a variable."
    )
    p_max: float = setting(
        param.Magnitude,
        default=0.9,
        label="p max",
        doc="The greatest chance of proposing a variable.",
    )
    decay: float = setting(
        param.Number,
        default=0.1,
        bounds=(0, None),
        inclusive_bounds=(False, True),
        doc="How fast that chance falls for dearer or weaker variables: the paper's c.",
    )
    patience: int = setting(
        param.Integer, default=50, bounds=(1, None), doc="Steps without a move before a restart."
    )

    _dollars_at_start = 0.5

    def check_settings(self, payoffs: Payoffs | None = None) -> None:
        super().check_settings(payoffs)
        if self.p_min > self.p_max:
            raise InputError(
                f"p min, {self.p_min:g}, is above p max, {self.p_max:g}, so the worst variables "
                "would be proposed most. Lower p min, or raise p max first."
            )

    def inactive_settings(self, criterion: str = "crossval") -> dict[str, str]:
        inactive = super().inactive_settings(criterion)
        if self.p_min == self.p_max:
            inactive["decay"] = "Every variable has the same chance."
        return inactive

    def entry_chances(self, desirabilities: np.ndarray) -> np.ndarray:
        """Each variable's probability of being proposed for entry: equation 7."""
        fall = np.exp(-self.decay * (desirabilities - 1))
        return np.asarray(self.p_min + (self.p_max - self.p_min) * fall)

    def propose(self, problem: Problem, run: Context) -> Proposals:
        correlations = problem.correlations[list(problem.optional)]
        chances = self.entry_chances(desirability(own_costs(problem), correlations)).tolist()
        yield self.opening(problem, run)
        current = problem.required
        stuck = 0
        cooling = self.cooling(problem, run, 0)
        [utility] = yield self.visit([current])
        for step, (j, enters) in enumerate(cycle(zip(problem.optional, chances, strict=True)), 1):
            stuck += 1
            if run.rng.random() < (1 - enters if current >> j & 1 else enters):
                proposal = current ^ 1 << j
                temperature = cooling(step)
                [proposed] = yield self.visit([proposal])
                if accepted := accepts(proposed - utility, temperature, run.rng):
                    current = proposal
                    utility = proposed
                    stuck = 0
                run.note(temperature=temperature, accepted=[proposal] * accepted, current=current)
            if step == self.iterations:
                break
            if stuck == self.patience:
                current = problem.random(run.rng)
                stuck = 0
                [utility] = yield self.visit([current])
                cooling = self.cooling(problem, run, step)
                run.note(phase="restart", accepted=[current], current=current)
        return None
