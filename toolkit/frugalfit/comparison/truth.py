"""The best models, known well enough to judge optimizers by."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from frugalfit.comparison.setup import Setup
from frugalfit.runs.jobs import Steps
from frugalfit.runs.workers import Workers
from frugalfit.scoring.scorer import Scorer
from frugalfit.scoring.subsets import census
from frugalfit.selection.optimizers.base import Optimizer, Request
from frugalfit.selection.plans import SCREEN_SUBSETS
from frugalfit.selection.recipe import OPTIMIZERS
from frugalfit.selection.screening import Screening

_PROXY_MODELS = 3000
_PROXY_BUDGETS = 10
_SHORTLIST_ROUNDS = 4
_SCREEN_SURVIVORS = 500


@dataclass(frozen=True, eq=False)
class Truth:
    utilities: dict[int, float]
    """The fully scored subsets, best first."""
    table: pd.DataFrame
    """The same models, with the columns of `Result.top`."""
    finders: dict[str, dict[int, bool]] | None
    """For a proxy: the subsets that each method's long run met, and whether on several splits."""

    def dimensions(self) -> pd.DataFrame:
        """Table 9. A model that several methods found counts for each."""
        rows = {}
        for method, met in (self.finders or {}).items():
            found = [subset for subset in self.utilities if subset in met]
            row: dict[str, float] = {}
            for suffix, subsets in (("", found), ("_long", [s for s in found if met[s]])):
                sizes = pd.Series([subset.bit_count() for subset in subsets], dtype=float)
                row[f"mean_size{suffix}"] = sizes.mean()
                row[f"sd_size{suffix}"] = sizes.std()
                row[f"share{suffix}"] = sizes.size / len(self.utilities)
            rows[method] = row
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")


def truth_work(subsets: float, rounds: int) -> tuple[float, int]:
    """Roughly what `find_truth` takes: rounds of scoring, and long runs in units of a budget."""
    if subsets <= SCREEN_SUBSETS:
        return subsets * _SHORTLIST_ROUNDS + min(subsets, _SCREEN_SURVIVORS) * rounds, 0
    methods = len(OPTIMIZERS)
    return _PROXY_MODELS * (methods * _SHORTLIST_ROUNDS + rounds), methods * _PROXY_BUDGETS


def find_truth(
    arena: Setup, evaluations: int, seed: int, threads: Workers, processes: Workers
) -> Steps[Truth]:
    """By enumeration where that is possible, and otherwise by the proxy of section 3.2."""
    scorer = arena.scorer(threads)
    finders = None
    if census(scorer.constraints).subsets <= SCREEN_SUBSETS:
        yield from Screening(scorer).steps()
    else:
        finders = yield from _proxy(arena, scorer, _PROXY_BUDGETS * evaluations, seed, processes)
    ledger = scorer.tallies
    study = arena.study
    full = arena.judge.full_splits
    ranking = scorer.ranking()
    ranking = ranking[ranking.splits == full][:_PROXY_MODELS]
    subsets = [ledger.subsets[row] for row in ranking.row]
    utilities = dict(zip(subsets, ranking.utility.tolist(), strict=True))
    return Truth(utilities, ranking.table(ledger, study), finders)


def _proxy(
    arena: Setup, scorer: Scorer, evaluations: int, seed: int, processes: Workers
) -> Generator[None, None, dict[str, dict[int, bool]]]:
    optimizers = [kind() for kind in OPTIMIZERS.values()]
    found = []
    tasks = [(optimizer, evaluations, seed) for optimizer in optimizers]
    for met in processes.poll(_long_run, arena, tasks):
        if met is not None:
            found.append(met)
        yield None
    # Apparent utilities from different numbers of splits cannot be compared, so the runs' best
    # meet on a few common rounds before the best of those are scored in full.
    pooled = list(dict.fromkeys(subset for met in found for subset in met))
    brief = yield from scorer.score(pooled, min(_SHORTLIST_ROUNDS, arena.judge.rounds))
    best = np.argsort(np.negative(brief), kind="stable")[:_PROXY_MODELS]
    yield from scorer.score([pooled[i] for i in best], arena.judge.rounds)
    return {optimizer.title: met for optimizer, met in zip(optimizers, found, strict=True)}


def _long_run(arena: Setup, task: tuple[Optimizer, int, int]) -> dict[int, bool]:
    optimizer, evaluations, seed = task
    apparent: dict[int, float] = {}

    def watch(request: Request, reply: list[float], _: dict[str, Any]) -> None:
        apparent.update(
            pair for pair in zip(request.subsets, reply, strict=True) if pair[1] > -np.inf
        )

    with Workers(1) as workers:
        loop = arena.loop(evaluations, seed, workers).run(optimizer, watch)
    best = sorted(apparent, key=apparent.__getitem__, reverse=True)[:_PROXY_MODELS]
    at_length = set(loop.scored_at_length)
    return {subset: subset in at_length for subset in [*loop.table(), *best]}
