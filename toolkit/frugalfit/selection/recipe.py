"""How a search was asked to run. With the study, it fixes the result."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

from frugalfit.errors import InputError
from frugalfit.selection.optimizers.annealing import Annealing
from frugalfit.selection.optimizers.base import Optimizer
from frugalfit.selection.optimizers.genetic import Genetic
from frugalfit.selection.optimizers.improved_annealing import ImprovedAnnealing
from frugalfit.selection.optimizers.race import Race
from frugalfit.selection.optimizers.tabu import Tabu
from frugalfit.studies.splits import whole_number
from frugalfit.studies.wording import suggestion

OPTIMIZERS: dict[str, type[Optimizer]] = {
    "race": Race,
    "annealing": Annealing,
    "improved-annealing": ImprovedAnnealing,
    "genetic": Genetic,
    "tabu": Tabu,
}
METHODS = ("auto", "exhaustive", *OPTIMIZERS)


def as_method(method: Any) -> str | Optimizer:
    """ "auto", "exhaustive", or an optimizer that nobody else can change."""
    if isinstance(method, Optimizer):
        return method.copy()
    if isinstance(method, type) and issubclass(method, Optimizer):
        return method()
    if not isinstance(method, str) or method not in METHODS:
        raise InputError(
            f"There is no method {method!r}. {suggestion(str(method), METHODS)} An optimizer's "
            "settings, such as ff.Tabu(n_star=5), also serve."
        )
    return OPTIMIZERS[method]() if method in OPTIMIZERS else method


@dataclass(frozen=True, eq=False)
class Recipe:
    """The arguments of `search` that bear on its result."""

    method: str | Optimizer = "auto"
    evaluations: int | None = None
    seconds: float | None = None
    splits: Any = 48
    seed: int = 0
    cutoff: str | float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "method", as_method(self.method))
        object.__setattr__(self, "seed", whole_number(self.seed, "seed", 0))
        if self.evaluations is not None:
            object.__setattr__(
                self, "evaluations", whole_number(self.evaluations, "evaluations", 1)
            )
        seconds = self.seconds
        if seconds is not None and not (isinstance(seconds, Real) and 0 < seconds < math.inf):
            raise InputError(f"seconds={seconds!r} is not a time limit. Give a positive number.")
        if hasattr(self.splits, "__next__"):
            object.__setattr__(self, "splits", list(self.splits))
