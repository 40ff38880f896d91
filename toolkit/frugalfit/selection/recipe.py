"""How a search was asked to run. With the study, it fixes the result."""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from frugalfit.errors import InputError
from frugalfit.scoring.pricing import DEFAULT_CUTOFF
from frugalfit.selection.optimizers.annealing import Annealing
from frugalfit.selection.optimizers.base import Optimizer
from frugalfit.selection.optimizers.genetic import Genetic
from frugalfit.selection.optimizers.improved_annealing import ImprovedAnnealing
from frugalfit.selection.optimizers.race.race import Race
from frugalfit.selection.optimizers.tabu import Tabu
from frugalfit.studies.splits import MAX_SPLITS
from frugalfit.studies.study import Study
from frugalfit.wording import suggestion, whole_number

OPTIMIZERS: dict[str, type[Optimizer]] = {
    "race": Race,
    "annealing": Annealing,
    "improved-annealing": ImprovedAnnealing,
    "genetic": Genetic,
    "tabu": Tabu,
}
METHODS = ("auto", "exhaustive", *OPTIMIZERS)


def as_method(method: Any) -> str | Optimizer:
    """A method in checked form: "auto", "exhaustive", or a private copy of an optimizer."""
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
    """None stands for the default."""

    def __post_init__(self) -> None:
        evaluations = self.evaluations
        vars(self).update(
            method=as_method(self.method),
            evaluations=None
            if evaluations is None
            else whole_number(evaluations, "evaluations", 1),
            seconds=_seconds(self.seconds),
            splits=_splits(self.splits),
            seed=whole_number(self.seed, "seed", 0),
            cutoff=_cutoff(self.cutoff),
        )


def search_key(study: Study, recipe: Recipe, *fits: object) -> str:
    """A hash of what steers a search, where `fits` identifies its tallies."""
    prices = (study.costs.to_data(), study.payoffs, study.required, study.excluded, study.max_cost)
    # Left out where there is none, so that checkpoints from before it keep their key.
    capacity = () if study.max_share is None else (study.max_share,)
    budget = None if recipe.method == "exhaustive" else recipe.evaluations
    settings = (recipe.method, budget, recipe.seed, recipe.cutoff)
    return hashlib.sha256(repr((fits, prices + capacity, settings)).encode()).hexdigest()


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _seconds(seconds: Any) -> float | None:
    if seconds is None:
        return None
    if not (_is_number(seconds) and 0 < seconds < math.inf):
        raise InputError(f"seconds={seconds!r} is not a time limit. Give a positive number.")
    return seconds if isinstance(seconds, int) else float(seconds)


def _splits(splits: Any) -> Any:
    """A count is checked here, since the reference criterion never looks at it."""
    if isinstance(splits, Real):
        return whole_number(splits, "splits", 1, MAX_SPLITS)
    if isinstance(splits, type):
        raise InputError(f"splits is the class {splits.__name__}. Give {splits.__name__}(...).")
    is_listing = isinstance(splits, Iterator) or (isinstance(splits, np.ndarray) and splits.ndim)
    return list(splits) if is_listing else splits


def _cutoff(cutoff: Any) -> str | float | None:
    if cutoff is None or isinstance(cutoff, str):
        return None if cutoff == DEFAULT_CUTOFF else cutoff
    if not _is_number(cutoff):
        raise InputError(f'cutoff={cutoff!r} is not one risk. Give one, "tuned" or "break-even".')
    return float(cutoff)
