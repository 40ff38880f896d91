"""Scoring subsets that the user names."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from frugalfit.errors import InputError
from frugalfit.runs.jobs import Job, Snapshot, drain
from frugalfit.runs.workers import Workers
from frugalfit.scoring.criteria import make_criterion
from frugalfit.scoring.ledger import CAPACITY, Ledger
from frugalfit.scoring.scorer import Scorer
from frugalfit.scoring.subsets import Constraints, from_positions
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
    models = [models] if isinstance(models, str) else list(models)
    if any(isinstance(model, str) or not isinstance(model, Iterable) for model in models):
        raise InputError(
            "Give a list of models, each a tuple of variable names: "
            '[("age", "sex"), ("age",), ()] has three.'
        )
    subsets = [from_positions(study.positions(model)) for model in models]
    recipe = Recipe(splits=splits, seed=seed, cutoff=cutoff)
    study.need_payoffs()
    scoring = make_criterion(study, recipe.splits, recipe.seed)
    pricer, tables = scoring.pricer(study, cutoff), []

    def table(part: list[int], start: int, ledger: Ledger) -> pd.DataFrame:
        places = [i for i, subset in enumerate(part) if subset in ledger.row_of]
        ranking = Ranking.unsorted(ledger, study, scoring, pricer)
        rows = ranking[[ledger.row_of[part[i]] for i in places]].table(ledger, study)
        return rows if len(places) == len(subsets) else rows.set_axis([start + i for i in places])

    def job(pool: Workers) -> Job[tuple[list[int], int, Ledger]]:
        total = max(len(subsets) * scoring.rounds * scoring.splits_per_round, 1)
        for start in range(0, max(len(subsets), 1), CAPACITY):
            part = subsets[start : start + CAPACITY]
            scorer = Scorer(scoring, pricer, Constraints(study), pool, Ledger())
            for _ in scorer.score(part, scoring.rounds):
                yield Snapshot(
                    (part, start, scorer.ledger), start / len(subsets) + scorer.tallied / total
                )
            if start + CAPACITY < len(subsets):
                tables.append(table(part, start, scorer.ledger))
                part = []
            yield Snapshot(
                (part, start, scorer.ledger), min((start + CAPACITY) / max(len(subsets), 1), 1)
            )

    with Workers(workers, executor) as pool:
        last = table(*drain(job(pool), "Scoring", progress))
    return pd.concat([*tables, last]) if tables else last
