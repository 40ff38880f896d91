"""Scoring subsets that the user names."""

from collections.abc import Iterable
from functools import reduce
from operator import or_
from typing import Any

import pandas as pd

from frugalfit.errors import InputError
from frugalfit.runs.jobs import Job, Snapshot, drain
from frugalfit.runs.workers import Workers
from frugalfit.scoring.criteria import make_criterion
from frugalfit.scoring.scorer import Scorer
from frugalfit.scoring.subsets import Constraints, from_positions, names_in
from frugalfit.scoring.tallies import CAPACITY, Tallies
from frugalfit.selection.ranking import Ranking
from frugalfit.selection.recipe import Recipe
from frugalfit.selection.search import with_criterion
from frugalfit.studies.study import Study


def evaluate(
    study: Study,
    models: Iterable[Iterable[str]],
    *,
    splits: Any = 48,
    seed: int = 0,
    cutoff: str | float | None = None,
    criterion: str | None = None,
    workers: int | None = None,
    executor: Any = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Score each model, a collection of variable names, on the same splits.

    The rows keep the order given and have the columns of `Result.top`. The study's constraints do
    not apply. The other arguments are those of `search`. Ctrl-C returns the rows scored so far.
    """
    study = with_criterion(study, criterion, splits)
    subsets = _subsets(study, models)
    # The reference model leaves out what is excluded, and so would find it worthless.
    named = names_in(reduce(or_, subsets, 0), study)
    if set(named) & set(study.excluded):
        study = study.replace(excluded=[x for x in study.arguments()["excluded"] if x not in named])
    recipe = Recipe(splits=splits, seed=seed, cutoff=cutoff)
    with Workers(workers, executor) as pool:
        return pd.concat(drain(_scoring(study, subsets, recipe, pool), "Scoring", progress))


def _subsets(study: Study, models: Any) -> list[int]:
    models = list(models) if isinstance(models, Iterable) else [models]
    if any(isinstance(model, str) or not isinstance(model, Iterable) for model in models):
        raise InputError(
            "Give a list of models, each a tuple of variable names: "
            '[("age", "sex"), ("age",), ()] has three.'
        )
    return [from_positions(study.positions(model)) for model in models]


def _scoring(
    study: Study, subsets: list[int], recipe: Recipe, pool: Workers
) -> Job[list[pd.DataFrame]]:
    """One table for each ledger's worth of subsets. The last is added even if the job is closed."""
    study.need_payoffs()
    criterion = make_criterion(study, recipe.splits, recipe.seed)
    tables = list[pd.DataFrame]()
    pricer = criterion.pricer(study, recipe.cutoff)
    count = max(len(subsets), 1)
    splits = criterion.full_splits
    for start in range(0, count, CAPACITY):
        part = subsets[start : start + CAPACITY]
        scorer = Scorer(criterion, pricer, Constraints(study), pool, Tallies())
        try:
            for _ in scorer.score(part, criterion.rounds):
                yield Snapshot(tables, (start + scorer.tallied / splits) / count)
        finally:
            tables.append(_scored_rows(study, scorer, part, start))
    yield Snapshot(tables, 1.0)


def _scored_rows(study: Study, scorer: Scorer, subsets: list[int], start: int) -> pd.DataFrame:
    ledger = scorer.tallies
    rows = {i: ledger.row_of[x] for i, x in enumerate(subsets, start) if x in ledger.row_of}
    ranking = Ranking.unsorted(ledger, study, scorer.criterion, scorer.pricer)
    return ranking[list(rows.values())].table(ledger, study).set_axis(pd.Index(rows, dtype=int))
