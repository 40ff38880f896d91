"""Simulated annealing (Fouskakis & Draper 2008, sections 2.1 and 3.1.2)."""

import math
import random
from collections.abc import Callable
from functools import partial

import param

from frugalfit.errors import InputError
from frugalfit.selection.optimizers.adaptive import AdaptiveOptimizer
from frugalfit.selection.optimizers.base import Context, Problem, Proposals, setting
from frugalfit.studies.payoffs import Payoffs

PAPER_SCALE = 252.3
"""tp - fn + tn - fp for pneumonia, against which the paper's temperatures are dollars."""
_TIMED_STEPS = 3000
"""The length of the cooling schedule when the budget is in seconds alone."""


def temperature_at(schedule: str, start: float, end: float, step: float, steps: float) -> float:
    """The temperature at a step from 1 to `steps`."""
    if steps <= 1:
        return start
    done = (step - 1) / (steps - 1)
    if schedule == "straight":
        return start + (end - start) * done
    if schedule == "geometric":
        return float(start * (end / start) ** done)
    if schedule == "logarithmic":
        done = math.log((step + 1) / 2) / math.log((steps + 1) / 2)
    return 1 / (1 / start + (1 / end - 1 / start) * done)


def accepts(gain: float, temperature: float, rng: random.Random) -> bool:
    """The Metropolis rule, equation 6."""
    return gain >= 0 or rng.random() < math.exp(gain / temperature)


class Annealing(AdaptiveOptimizer):
    """Simulated annealing, as in Fouskakis & Draper (2008).

    It flips one variable at a time, and takes a worse model with a probability that falls as the
    run cools.

    Examples
    --------
    >>> optimizer = ff.Annealing(schedule="geometric", n_star=3)
    >>> ff.search(ff.example("heart"), optimizer, evaluations=300, progress=False).method
    'simulated annealing'
    """

    title = "Simulated annealing"

    iterations: int | None = setting(
        param.Integer,
        default=None,
        bounds=(1, None),
        doc="Steps in the run. If empty, it cools until the evaluations run out.",
    )
    start_temperature: float | None = setting(
        param.Number,
        default=None,
        bounds=(0, None),
        inclusive_bounds=(False, True),
        doc="In money. If empty, the paper's $1, scaled to the study's payoffs.",
    )
    end_temperature: float | None = setting(
        param.Number,
        default=None,
        bounds=(0, None),
        inclusive_bounds=(False, True),
        doc="In money. If empty, a tenth of the start.",
    )
    schedule: str = setting(
        param.Selector,
        default="reciprocal",
        objects=["straight", "geometric", "reciprocal", "logarithmic"],
        doc="The shape of the fall in temperature.",
    )

    _dollars_at_start = 1.0

    def check_settings(self, payoffs: Payoffs | None = None) -> None:
        start = self._start(payoffs) if payoffs else self.start_temperature
        end = self.end_temperature
        if start and end and end > start:
            raise InputError(
                f"The end temperature, {end:g}, is above the start temperature, {start:g}, so the "
                "run would heat up and never settle. Lower the end, or raise the start first."
            )

    def inactive_settings(self, criterion: str = "crossval") -> dict[str, str]:
        inactive = super().inactive_settings(criterion)
        if self.end_temperature and self.end_temperature == self.start_temperature:
            inactive["schedule"] = "The temperature does not fall."
        return inactive

    def _start(self, payoffs: Payoffs) -> float:
        return self.start_temperature or self._dollars_at_start * payoffs.scale / PAPER_SCALE

    def propose(self, problem: Problem, run: Context) -> Proposals:
        yield self.opening(problem, run)
        current = problem.random(run.rng)
        [utility] = yield self.visit([current])
        cooling = self.cooling(problem, run, 0)
        step = 0
        while step != self.iterations:
            step += 1
            temperature = cooling(step)
            proposal = current ^ 1 << run.rng.choice(problem.optional)
            [proposed] = yield self.visit([proposal])
            if accepted := accepts(proposed - utility, temperature, run.rng):
                current, utility = proposal, proposed
            run.note(temperature=temperature, accepted=[proposal] * accepted, current=current)
        return None

    def cooling(self, problem: Problem, run: Context, after: int) -> Callable[[int], float]:
        """The temperature at each step, starting hot after step `after` and ending with the run."""
        start = self._start(problem.payoffs)
        at = partial(temperature_at, self.schedule, start, self.end_temperature or start / 10)
        budget = run.budget
        if self.iterations:
            steps = self.iterations - after
            return lambda step: at(step - after, steps)
        total = _TIMED_STEPS if math.isinf(budget.evaluations) else budget.evaluations
        begun = budget.fraction * total
        return lambda _: at(1 + budget.fraction * total - begun, 1 + total - begun)
