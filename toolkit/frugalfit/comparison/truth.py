"""Finding the true best models, well enough to judge optimizers by."""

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
"""How many of the long runs' best models are scored in full."""
_PROXY_BUDGETS = 10
"""A long run has this many times the budget of a compared one."""
_SHORTLIST_ROUNDS = 4
"""The common rounds on which those best models are chosen."""
_SCREEN_FINALISTS = 500
"""About how many models an enumeration scores in full. It serves only to estimate time."""


@dataclass(frozen=True, eq=False)
class Truth:
    """The best models, scored on splits that no compared run sees."""

    utilities: dict[int, float]
    """The fully scored subsets, best first."""
    table: pd.DataFrame
    """The same models, with the columns of `Result.top`."""
    finders: dict[str, dict[int, bool]] | None
    """For a proxy: the subsets that each method's long run saw, and whether on several splits."""

    def dimensions(self) -> pd.DataFrame:
        """Table 9. A model that several methods found counts for each."""
        rows = {}
        for method, visited in (self.finders or {}).items():
            found = [subset for subset in self.utilities if subset in visited]
            row: dict[str, float] = {}
            for suffix, subsets in (("", found), ("_long", [s for s in found if visited[s]])):
                sizes = pd.Series([subset.bit_count() for subset in subsets], dtype=float)
                row[f"mean_size{suffix}"] = sizes.mean()
                row[f"sd_size{suffix}"] = sizes.std()
                row[f"share{suffix}"] = sizes.size / len(self.utilities)
            rows[method] = row
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")


def truth_work(subsets: float, rounds: int) -> tuple[float, int]:
    """Roughly what `find_truth` takes: rounds of scoring, and long runs in units of a budget."""
    if subsets <= SCREEN_SUBSETS:
        return subsets * _SHORTLIST_ROUNDS + min(subsets, _SCREEN_FINALISTS) * rounds, 0
    methods = len(OPTIMIZERS)
    return _PROXY_MODELS * (methods * _SHORTLIST_ROUNDS + rounds), methods * _PROXY_BUDGETS


def find_truth(
    setup: Setup, evaluations: int, seed: int, threads: Workers, processes: Workers
) -> Steps[Truth]:
    """Find the best models by enumeration if possible, and otherwise by section 3.2's proxy."""
    scorer = setup.scorer(threads)
    finders = None
    if census(scorer.constraints).subsets <= SCREEN_SUBSETS:
        yield from Screening(scorer).steps()
    else:
        finders = yield from _proxy(setup, scorer, _PROXY_BUDGETS * evaluations, seed, processes)
    tallies = scorer.tallies
    study = setup.study
    full = setup.judge.full_splits
    ranking = scorer.ranking()
    ranking = ranking[ranking.splits == full][:_PROXY_MODELS]
    subsets = [tallies.subsets[row] for row in ranking.row]
    utilities = dict(zip(subsets, ranking.utility.tolist(), strict=True))
    return Truth(utilities, ranking.table(tallies, study), finders)


def _proxy(
    setup: Setup, scorer: Scorer, evaluations: int, seed: int, processes: Workers
) -> Generator[None, None, dict[str, dict[int, bool]]]:
    """Give every optimizer a long run, score their best models, and return `Truth.finders`."""
    optimizers = [kind() for kind in OPTIMIZERS.values()]
    found = []
    tasks = [(optimizer, evaluations, seed) for optimizer in optimizers]
    for visited in processes.poll(_long_run, setup, tasks):
        if visited is not None:
            found.append(visited)
        yield None
    # Apparent utilities from different numbers of splits cannot be compared, so the runs' best
    # meet on a few common rounds before the best of those are scored in full.
    pooled = list(dict.fromkeys(subset for visited in found for subset in visited))
    brief = yield from scorer.score(pooled, min(_SHORTLIST_ROUNDS, setup.judge.rounds))
    best = np.argsort(np.negative(brief), kind="stable")[:_PROXY_MODELS]
    yield from scorer.score([pooled[i] for i in best], setup.judge.rounds)
    return {optimizer.title: visited for optimizer, visited in zip(optimizers, found, strict=True)}


def _long_run(setup: Setup, task: tuple[Optimizer, int, int]) -> dict[int, bool]:
    """The best subsets of one run, each with whether it was scored on more than one split."""
    optimizer, evaluations, seed = task
    apparent: dict[int, float] = {}

    def watch(request: Request, reply: list[float], _: dict[str, Any]) -> None:
        apparent.update(
            pair for pair in zip(request.subsets, reply, strict=True) if pair[1] > -np.inf
        )

    with Workers(1) as workers:
        loop = setup.loop(evaluations, seed, workers).run(optimizer, watch)
    best = sorted(apparent, key=apparent.__getitem__, reverse=True)[:_PROXY_MODELS]
    at_length = set(loop.scored_at_length)
    return {subset: subset in at_length for subset in [*loop.table(), *best]}
