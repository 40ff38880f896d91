"""The engine, through the public API, beside statsmodels and scikit-learn. About a minute.

With a folder as its argument, it times the study files there instead.
"""

import multiprocessing
import random
import resource
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

import frugalfit as ff
from measuring import best_seconds, peer_seconds, print_table

PAPERS_PRECISION = 57
"""Balanced splits that give the standard error of the paper's 500 independent ones."""


def scikit_learn_risks(modelling: np.ndarray, y: np.ndarray, validation: np.ndarray) -> np.ndarray:
    model = LogisticRegression(C=np.inf, fit_intercept=False, solver="newton-cholesky")
    return model.fit(modelling, y).predict_proba(validation)[:, 1]


def random_models(study: ff.Study, count: int, size: int | None = None) -> list[list[str]]:
    rng = random.Random(0)
    names = study.candidates
    if size:
        return [rng.sample(names, size) for _ in range(count)]
    return [[name for name in names if rng.random() < 0.5] for _ in range(count)]


def evaluations() -> Iterator[list[str]]:
    pneumonia = ff.example("pneumonia")
    cases = [
        ("pneumonia", pneumonia, 1000, None, 200),
        ("heart", ff.example("heart"), 1000, None, 100),
        ("50,000 rows", ff.populations.pneumonia().study(50_000, seed=1), 128, None, 100),
        ("40 of 83 variables", ff.example("pneumonia83"), 256, 40, 100),
        ("credit", ff.example("credit"), 256, None, None),
    ]
    for name, study, count, size, target in cases:
        models = random_models(study, count, size)
        score = partial(ff.evaluate, study, models, criterion="crossval", workers=1, progress=False)
        ours = best_seconds(score) / (48 * count)
        sample = models[: 40 if count > 200 else 10]
        peers = [peer_seconds(study, sample), peer_seconds(study, sample, risks=scikit_learn_risks)]
        ratios = [f"{peer / ours:.0f}× ({peer * 1e6:,.0f} µs)" for peer in peers]
        yield [name, f"{ours * 1e6:.1f} µs", *ratios, f"{target}×" if target else ""]


def study_files(folder: Path) -> Iterator[list[str]]:
    """Both sides fit the same random models. statsmodels' refusals are not timed."""
    for path in sorted(folder.glob("*.toml")):
        study = ff.load(path).replace(criterion="crossval")
        models = random_models(study, 32)
        score = partial(ff.evaluate, study, workers=1, progress=False)
        score(models[:1], splits=3)  # loads the kernels
        ours = best_seconds(partial(score, models), 2) / (48 * len(models))
        peer = peer_seconds(study, models, splits=1, repeats=1)
        shape = "{:,} × {}".format(*study.design.shape)
        yield [
            path.stem,
            shape,
            f"{ours * 1e6:,.1f} µs",
            f"{peer / ours:.0f}× ({peer * 1e6:,.0f} µs)",
        ]


def enumeration_megabytes() -> float:
    study = ff.example("pneumonia")
    ff.evaluate(study, [study.variables])
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    ff.search(study, "exhaustive", splits=PAPERS_PRECISION, workers=1, progress=False).top()
    return (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024


def enumeration(megabytes: float) -> Iterator[list[str]]:
    study = ff.example("pneumonia")
    search = partial(ff.search, study, "exhaustive", splits=PAPERS_PRECISION, progress=False)
    one, two = (best_seconds(partial(search, workers=n), clock=time.perf_counter) for n in (1, 2))
    peer = 10 * 500 * peer_seconds(study, random_models(study, 40))
    result = search()
    reprice = best_seconds(lambda: result.reprice(costs={"age": 0.5}).top(), 5)
    se = np.sqrt((result.top(None)["se"] ** 2).mean())
    yield ["One core", f"{one:.2f} s", f"under statsmodels' 10 models × 500 splits: {peer:.2f} s"]
    yield ["Two workers", f"{two:.2f} s, {one / two:.2f}×", "1.7×"]
    yield ["Standard error (RMS over models)", f"{se:.3f}", "0.06"]
    yield ["Extra memory", f"{megabytes:.0f} MB", "300 MB"]
    yield ["Repricing", f"{reprice * 1e3:.0f} ms, {reprice / one:.1%}", "2%"]


if __name__ == "__main__" and sys.argv[1:]:
    header = ["Random models of", "Rows × columns", "frugalfit", "Against statsmodels"]
    print_table("One evaluation on one core (target 200×)", header, study_files(Path(sys.argv[1])))
elif __name__ == "__main__":
    # First, and in a process of its own: peak memory never falls, and a child inherits it.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        megabytes = fresh.submit(enumeration_megabytes).result()
    header = [
        "Random models of",
        "frugalfit",
        "Against statsmodels",
        "Against scikit-learn",
        "Target",
    ]
    print_table("One evaluation on one core", header, evaluations())
    print_table(
        f"All 16,384 pneumonia models, {PAPERS_PRECISION} splits",
        ["", "Measured", "Target"],
        enumeration(megabytes),
    )
