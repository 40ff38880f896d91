"""Scoring subsets that the user names."""

from collections.abc import Iterable
from contextlib import closing
from functools import reduce
from operator import or_
from typing import Any

import pandas as pd

from frugalfit.errors import InputError
from frugalfit.runs.jobs import Job, Snapshot, drain
from frugalfit.runs.workers import Workers
from frugalfit.scoring.criteria import Criterion, make_criterion
from frugalfit.scoring.pricing import Pricer, Ranking
from frugalfit.scoring.scorer import tally
from frugalfit.scoring.subsets import from_positions, names_in
from frugalfit.scoring.tallies import Tallies, TallyBlock
from frugalfit.selection.recipe import Recipe
from frugalfit.selection.search import with_criterion
from frugalfit.studies.study import Study


def evaluate(
    study: Study,
    models: Iterable[Iterable[str]],
    *,
    splits: Any = 48,
    seed: int = 0,
    cutoff: str | float = "tuned",
    criterion: str | None = None,
    workers: int | None = None,
    executor: Any = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Score the models that you name, on the same splits. The study's constraints do not apply.

    Ctrl-C returns the rows scored so far.

    Parameters
    ----------
    study : Study
        The data, prices and payoffs.
    models : list of tuples of str
        The variables of each model.
    splits, seed, cutoff, criterion, workers, executor, progress
        As for `search`.

    Returns
    -------
    DataFrame
        A row for each model, in the order given, with the columns of `Result.top`.

    Examples
    --------
    >>> ff.evaluate(ff.example("heart"), [("age", "sex"), ()], progress=False)["cost"].tolist()
    [2.0, 0.0]
    """
    study = with_criterion(study, criterion, splits)
    subsets = _subsets(study, models)
    # The reference model leaves out what is excluded, and so would find it worthless.
    named = names_in(reduce(or_, subsets, 0), study)
    if set(named) & set(study.excluded):
        study = study.replace(excluded=[x for x in study.arguments()["excluded"] if x not in named])
    recipe = Recipe(splits=splits, seed=seed, cutoff=cutoff)
    study.need_payoffs()
    scored = make_criterion(study, recipe.splits, recipe.seed)
    with Workers(workers, executor) as pool:
        job = _scoring(study, subsets, scored, Pricer(study, recipe.cutoff), pool)
        found, tables = drain(job, "Scoring", progress)
    row_of = {subset: row for row, subset in enumerate(found)}
    rows = {i: row_of[subset] for i, subset in enumerate(subsets) if subset in row_of}
    return pd.concat(tables).iloc[list(rows.values())].set_axis(pd.Index(rows, dtype=int))


def _subsets(study: Study, models: Any) -> list[int]:
    models = list(models) if isinstance(models, Iterable) else [models]
    if any(isinstance(model, str) or not isinstance(model, Iterable) for model in models):
        raise InputError(
            "Give a list of models, each a tuple of variable names: "
            '[("age", "sex"), ("age",), ()] has three.'
        )
    return [from_positions(study.positions(model)) for model in models]


def _scoring(
    study: Study, subsets: list[int], criterion: Criterion, pricer: Pricer, pool: Workers
) -> Job[tuple[list[int], list[pd.DataFrame]]]:
    """The subsets scored so far, and tables that hold their rows in the same order."""

    def table(*blocks: TallyBlock) -> pd.DataFrame:
        tallies = Tallies(blocks)
        priced = Ranking.unsorted(tallies, study, criterion.splits_per_round, pricer)
        return priced.table(tallies, study)

    found = list[int]()
    tables = [table()]
    yield Snapshot((found, tables), 0.0)
    with closing(tally(criterion, subsets, criterion.rounds, pool)) as blocks:
        for block in blocks:
            if block is not None:
                tables.append(table(block))
                found += block.subsets
            yield Snapshot((found, tables), len(found) / len(subsets))
