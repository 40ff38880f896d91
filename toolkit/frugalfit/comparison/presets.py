"""Grids of optimizer settings, over the ranges of the paper's sections 3.1.1 to 3.1.4."""

import random
from collections.abc import Iterable
from itertools import product
from typing import Any, TypeVar

from frugalfit.errors import InputError
from frugalfit.selection.optimizers.annealing import PAPER_SCALE, Annealing
from frugalfit.selection.optimizers.base import Optimizer
from frugalfit.selection.optimizers.genetic import Genetic
from frugalfit.selection.optimizers.improved_annealing import ImprovedAnnealing
from frugalfit.selection.optimizers.race.race import Race
from frugalfit.selection.optimizers.tabu import Tabu
from frugalfit.selection.recipe import OPTIMIZERS, as_method

OptimizerT = TypeVar("OptimizerT", bound=Optimizer)

RUNS = {"quick": 6, "paper": 30}
"""Each preset's runs of each setting."""
_QUICK_SETTINGS = 12
"""How many settings of each method the quick preset keeps."""

_TABU_SETTINGS = ("n_star", "preliminary", "intensification", "restarts", "diversification")
_TABU_RANGES = ((2, 20), (2, 21), (2, 40), (0, 8), (1, 15))
_TABLE_3 = [
    *[(10, 10, 6, 3, 3), (6, 2, 7, 2, 2), (10, 2, 4, 6, 4), (9, 2, 4, 1, 2), (5, 14, 15, 5, 1)],
    *[(10, 9, 12, 3, 3), (14, 11, 2, 0, 1), (7, 2, 4, 2, 2), (6, 4, 2, 2, 3), (20, 3, 5, 0, 2)],
    *[(10, 4, 2, 1, 6), (10, 4, 8, 1, 2), (2, 15, 35, 8, 2), (15, 5, 3, 1, 6), (15, 6, 12, 1, 5)],
    (8, 4, 1, 1, 3),
]
_TEMPERATURES = ((10, 1), (10, 0.1), (2.5, 0.1), (1, 0.1), (0.5, 0.05))
"""The start and end of each cooling, in the paper's dollars."""
_SIMPLE_CROSSOVER = {30: 0.88, 50: 0.5, 80: 0.3}
"""The probability of a simple crossover, for each size of population."""


def grid(kind: type[OptimizerT], **choices: Iterable[Any]) -> list[OptimizerT]:
    """Make an optimizer for every combination of settings, to give to `compare`.

    Parameters
    ----------
    kind : type
        The optimizer's class, such as `Tabu`.
    **choices : iterable
        The values to try, for each setting that is to vary.

    Returns
    -------
    list of Optimizer
        One for each combination, with the last setting varying fastest.

    Examples
    --------
    >>> ff.grid(ff.Tabu, n_star=[2, 5], list_size=[3])
    [Tabu(n_star=2, list_size=3), Tabu(n_star=5, list_size=3)]
    """
    return [
        kind(**dict(zip(choices, values, strict=True))) for values in product(*choices.values())
    ]


def preset(name: str, scale: float) -> list[Optimizer]:
    """The paper's 49 + 108 + 144 + 108 settings, or 12 of each at random, and then `Race`.

    The paper prints only some of its tabu and annealing settings; the rest are drawn from its
    ranges. Temperatures are scaled to payoffs of this `scale`. Every setting uses its whole budget,
    and the genetic algorithm never restarts, as published.
    """
    if name not in RUNS:
        raise InputError(
            f'There is no preset {name!r}. Give "quick", "paper" or a list of optimizers.'
        )
    rng = random.Random(2008)
    drawn = [tuple(rng.randint(*limits) for limits in _TABU_RANGES) for _ in range(33)]
    tabu = [Tabu().copy(**dict(zip(_TABU_SETTINGS, row, strict=True))) for row in _TABLE_3 + drawn]
    genetic = [
        setting.copy(crossover_probability=_SIMPLE_CROSSOVER[setting.population])
        for setting in grid(
            Genetic,
            n_star=(2, 5, 10, 15),
            population=_SIMPLE_CROSSOVER,
            crossover=Genetic.param.crossover.objects,
            elitist=(True, False),
            kept=(1.0, 0.0),
            restart=[False],
        )
    ]
    methods: list[list[Any]] = [tabu, genetic]
    for kind in (Annealing, ImprovedAnnealing):
        coolings = [
            setting
            for start, end in _TEMPERATURES
            for setting in grid(
                kind,
                n_star=(2, 3, 5, 10, 15, 20),
                start_temperature=[float(f"{start * scale / PAPER_SCALE:.3g}")],
                end_temperature=[float(f"{end * scale / PAPER_SCALE:.3g}")],
                schedule=kind.param.schedule.objects,
            )
        ]
        methods.append(rng.sample(coolings, 108))
    if name == "quick":
        methods = [rng.sample(settings, _QUICK_SETTINGS) for settings in methods]
    return [*(setting for settings in methods for setting in settings), Race()]


def as_optimizers(given: Iterable[Any]) -> list[Optimizer]:
    """Private copies of optimizers, which may be given by name."""
    is_one = isinstance(given, str) or not isinstance(given, Iterable)
    methods = [as_method(method) for method in ([given] if is_one else given)]
    optimizers = [method for method in methods if isinstance(method, Optimizer)]
    if not methods or len(optimizers) < len(methods):
        raise InputError(
            "Give a list of one or more optimizers, as settings such as ff.Tabu(n_star=5) or by "
            f"name: {', '.join(OPTIMIZERS)}."
        )
    return optimizers
