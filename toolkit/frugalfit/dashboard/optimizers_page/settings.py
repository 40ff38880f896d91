"""Everything that can be set on the Optimizers page."""

import param

from frugalfit.comparison.presets import RUNS
from frugalfit.selection.optimizers.annealing import Annealing
from frugalfit.selection.optimizers.base import Optimizer
from frugalfit.selection.recipe import OPTIMIZERS

PAPERS_FOUR = {kind.title: name for name, kind in OPTIMIZERS.items() if name != "race"}


def _budget(default: int, most: int) -> param.Integer:
    return param.Integer(default, bounds=(100, most), label="Evaluations a run")


def _seed() -> param.Integer:
    return param.Integer(0, bounds=(0, 2**32), label="Seed")


class OptimizersSettings(param.Parameterized):
    part = param.Selector(
        objects={
            "Watch a race": "race",
            "Compare settings": "compare",
            "Step through a run": "step",
        }
    )

    race_evaluations = _budget(3000, 100_000)
    race_seed = _seed()

    preset = param.Selector(objects={"Quick": "quick", "The paper’s size": "paper"})
    runs = param.Integer(RUNS["quick"], bounds=(1, 100), label="Runs of each setting")
    evaluations = _budget(3000, 100_000)
    seed = _seed()
    effects_of = param.Selector(default="tabu", objects=PAPERS_FOUR, label="Method")
    listed = param.Selector(objects={"All methods": "all"} | PAPERS_FOUR, label="List")

    stepped = param.ClassSelector(class_=Optimizer, default=Annealing())
    step_evaluations = _budget(2000, 20_000)
    step_seed = _seed()
    step = param.Integer(1, bounds=(1, None))
    playing = param.Boolean(False)
