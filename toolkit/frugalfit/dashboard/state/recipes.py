"""How the dashboard searches: its settings, and the `Recipe` that they stand for."""

import math
from dataclasses import replace
from typing import Any

import param

from frugalfit.scoring.subsets import Constraints, census
from frugalfit.selection.optimizers.base import Optimizer
from frugalfit.selection.recipe import METHODS, OPTIMIZERS, Recipe, as_method
from frugalfit.studies.study import Study

MOST_SPLITS = 3000
MOST_EVALUATIONS = 2_000_000
"""The most work that a page starts on opening, before anyone has pressed Run."""
_SLOW_FIT = 1000
"""How many evaluations a fit of trees or of a classifier counts as."""


class RecipeSettings(param.Parameterized):
    """The parameters of a `State` that say how to search."""

    method: param.Parameter[str] = param.Selector(
        default="auto", objects=list(METHODS), doc="How to search."
    )
    optimizer = param.ClassSelector(class_=Optimizer, doc="The method's settings, if it has any.")
    evaluations = param.Integer(
        None,
        bounds=(1, 10**9),
        label="Most evaluations",
        doc="An evaluation scores one model on one split. If empty, as many as suit the study.",
    )
    splits = param.Integer(
        48,
        bounds=(1, MOST_SPLITS),
        doc="How often each model is fitted to some rows and tried on others.",
    )
    seed = param.Integer(0, bounds=(0, 2**32), doc="The same seed gives the same result.")
    cutoff: param.Parameter[str] = param.Selector(
        objects={"Tuned": "tuned", "Break-even": "break-even"},
        doc="The risk above which to act: each model’s best, or the one that the payoffs imply.",
    )
    carried = param.Dict(
        {},
        doc="An adopted result's settings that no parameter can hold: a cutoff that is a risk, "
        "splits that are no count, or seconds. They last until the rows change.",
    )
    _optimizer_watcher: Any = None

    @property
    def recipe(self) -> Recipe:
        cutoff = None if self.cutoff == self.param.cutoff.default else self.cutoff
        method = self.optimizer or self.method
        recipe = Recipe(method, self.evaluations, None, self.splits, self.seed, cutoff)
        return replace(recipe, **self.carried)

    def _match_method(self, changed: set[str]) -> None:
        """Make `method` and `optimizer` agree, and follow the optimizer's own settings."""
        kind = OPTIMIZERS.get(self.method)
        if "optimizer" in changed and self.optimizer:
            names = (name for name, known in OPTIMIZERS.items() if known is type(self.optimizer))
            self.method = next(names, self.method)
        elif changed & {"method", "optimizer"} and type(self.optimizer) is not kind:
            self.optimizer = kind() if kind else None
        if watcher := self._optimizer_watcher:
            if watcher.inst is self.optimizer:
                return
            watcher.inst.param.unwatch(watcher)
        self._optimizer_watcher = self.optimizer and self.optimizer.param.watch(
            lambda *_: self.param.trigger("optimizer"), list(self.optimizer.settings())
        )


def settings_of(recipe: Recipe) -> dict[str, Any]:
    """The `RecipeSettings` that give this recipe. `carried` has what no other can hold."""
    settings: dict[str, Any] = {"evaluations": recipe.evaluations, "seed": recipe.seed}
    if isinstance(recipe.method, str):
        settings |= {"method": recipe.method, "optimizer": None}
    else:
        settings["optimizer"] = as_method(recipe.method)
    carried: dict[str, Any] = {"seconds": recipe.seconds} if recipe.seconds else {}
    countable = isinstance(recipe.splits, int) and recipe.splits <= MOST_SPLITS
    (settings if countable else carried)["splits"] = recipe.splits
    cutoff = "tuned" if recipe.cutoff is None else recipe.cutoff
    (settings if isinstance(cutoff, str) else carried)["cutoff"] = cutoff
    return settings | {"carried": carried}


def reason_to_ask(study: Study, recipe: Recipe) -> str:
    """Say why a search is too long to start unasked, or give "" if it is not."""
    work: float = recipe.evaluations or 0
    if recipe.method == "exhaustive":  # the only method with no budget of its own
        splits = recipe.splits if isinstance(recipe.splits, int) else 1
        each = splits if study.criterion == "crossval" else 1
        work = min(work or math.inf, census(Constraints(study)).subsets * each)
        work *= 1 if study.learner_name in ("points", "linear") else _SLOW_FIT
    if work <= MOST_EVALUATIONS:
        return ""
    return (
        f"A search of more than {MOST_EVALUATIONS:,} evaluations does not start by itself. Press "
        "Run on the Select page, or allow fewer evaluations."
    )
