"""Telling the built-in examples, which all sessions may share, from anyone's own data."""

from collections.abc import Hashable
from functools import cache

from frugalfit.datasets.examples import EXAMPLES, example
from frugalfit.selection.recipe import OPTIMIZERS, Recipe
from frugalfit.selection.result import Result
from frugalfit.selection.recipe import search_key
from frugalfit.studies.settings import LABELS
from frugalfit.studies.study import Study

shared_example = cache(example)
"""Studies never change, so all sessions can use the same one."""


def is_variant(study: Study, original: Study) -> bool:
    """Whether they differ at most in prices, payoffs, constraints, prevalence and criterion."""

    def words(x: Study) -> list[object]:
        labels = [getattr(x, label) for label in LABELS]
        return [labels, x.sample.source.name, x.costs.fee_names, x.costs.fee_of.tolist()]

    if study.sample is not original.sample and (
        study.sample.digest != original.sample.digest
        # A table can match in every variable, and yet carry a column of names.
        or not study.sample.source.frame.equals(original.sample.source.frame)
    ):
        return False
    return words(study) == words(original)


def example_name(study: Study) -> str | None:
    return next((name for name in EXAMPLES if is_variant(study, shared_example(name))), None)


def work_key(study: Study, recipe: Recipe, *what: Hashable) -> Hashable:
    """A key for `Background.start`: equal wherever the study, the recipe and `what` are equal.

    It is None, which shares nothing, unless the study is an example and the code is all ours.
    """
    ours = isinstance(recipe.method, str) or type(recipe.method) in OPTIMIZERS.values()
    if not (ours and isinstance(recipe.splits, int) and (name := example_name(study))):
        return None
    fits = (study.fingerprint, study.criterion, recipe.splits, recipe.evaluations, recipe.seconds)
    return name, search_key(study, recipe, fits), *what


def result_key(result: Result, *what: Hashable) -> Hashable:
    """As `work_key`, for work that starts from a result, such as its assessment."""
    ranking = result.ranking
    outcome = (ranking.utility.tobytes(), result.tallies.packed[ranking.row].tobytes())
    progress = (result.method, result.evaluations, result.finished, result.provisional)
    return work_key(result.study, result.recipe, hash(outcome), progress, *what)
