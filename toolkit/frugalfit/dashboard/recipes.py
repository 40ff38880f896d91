"""A search's recipe, as the dashboard's settings."""

import math
from typing import Any

from frugalfit.scoring.subsets import Constraints, census
from frugalfit.selection.recipe import Recipe, as_method
from frugalfit.studies.study import Study

MOST_SPLITS = 3000
MOST_EVALUATIONS = 2_000_000
"""The most work that a page starts on opening, before anyone has pressed Run."""
_SLOW_FIT = 1000
"""How many evaluations a fit of trees or of a classifier counts as."""


def settings_of(recipe: Recipe) -> dict[str, Any]:
    """The parameters of a `State` that give this recipe. `carried` has what no other can hold."""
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
