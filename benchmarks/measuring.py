"""What the benchmarks share: timing, the statsmodels yardstick and printing."""

import time
import warnings
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import statsmodels.api as sm

import frugalfit as ff
from frugalfit.studies.splits import make_rounds


def best_seconds(
    work: Callable[[], object], repeats: int = 3, clock: Callable[[], float] = time.process_time
) -> float:
    times = []
    for _ in range(repeats):
        began = clock()
        work()
        times.append(clock() - began)
    return min(times)


def statsmodels_risks(modelling: np.ndarray, y: np.ndarray, validation: np.ndarray) -> np.ndarray:
    return sm.Logit(y, modelling).fit(disp=0).predict(validation)


def peer_seconds(
    study: ff.Study,
    models: Iterable[Sequence[str]],
    splits: int = 6,
    risks: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray] = statsmodels_risks,
    repeats: int = 2,
) -> float:
    """A peer's mean CPU time to fit one model on one split and predict the rest.

    The peer gets standardised arrays already cut into splits, and is not charged for tallying.
    """
    pairs, total, count = make_rounds(study, splits, 0).pairs()[:splits], 0.0, 0
    for model in models:
        columns = study.design[:, study.encoding.columns_of(model)]
        columns = (columns - columns.mean(axis=0)) / columns.std(axis=0)
        design = np.column_stack([np.ones(study.y.size), columns])
        for modelling, validation in pairs:
            arrays = design[modelling], study.y[modelling], design[validation]
            with warnings.catch_warnings(action="ignore"):
                try:
                    total += best_seconds(lambda arrays=arrays: risks(*arrays), repeats)
                except np.linalg.LinAlgError:
                    continue
            count += 1
    return total / count


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, each row as soon as it is measured."""
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
