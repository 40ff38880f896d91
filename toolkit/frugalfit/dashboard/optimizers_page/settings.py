"""Everything that can be set on the Optimizers page."""

import param

from frugalfit.comparison.presets import RUNS
from frugalfit.selection.optimizers.annealing import Annealing
from frugalfit.selection.optimizers.base import Optimizer
from frugalfit.selection.recipe import OPTIMIZERS

PAPER_METHODS = {kind.title: name for name, kind in OPTIMIZERS.items() if name != "race"}
"""The four optimizers of Fouskakis and Draper (2008): each title, with its name."""


def _budget(default: int, most: int) -> param.Integer:
    return param.Integer(default, bounds=(100, most), label="Evaluations a run")


def _seed() -> param.Integer:
    return param.Integer(0, bounds=(0, 2**32), label="Seed")


class OptimizersSettings(param.Parameterized):
    """The parameters of `OptimizersPage`, which its parts read and set."""

    part: param.Parameter[str] = param.Selector(
        objects={
            "Watch a race": "race",
            "Compare settings": "compare",
            "Step through a run": "step",
        }
    )

    race_evaluations = _budget(3000, 100_000)
    race_seed = _seed()

    preset: param.Parameter[str] = param.Selector(
        objects={"Quick": "quick", "The paper’s size": "paper"}
    )
    runs = param.Integer(RUNS["quick"], bounds=(1, 100), label="Runs of each setting")
    evaluations = _budget(3000, 100_000)
    seed = _seed()
    effects_of: param.Parameter[str] = param.Selector(
        default="tabu", objects=PAPER_METHODS, label="Method"
    )
    listed: param.Parameter[str] = param.Selector(
        objects={"All methods": "all"} | PAPER_METHODS, label="List"
    )

    stepped = param.ClassSelector(class_=Optimizer, default=Annealing())
    step_evaluations = _budget(2000, 20_000)
    step_seed = _seed()
    step = param.Integer(1, bounds=(1, None))
    playing = param.Boolean(False)
