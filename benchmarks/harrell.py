"""Times Harrell's methods beside R's rms and glmnet, on one core, and prints a Markdown table.

Give sizes as ROWSxCOLUMNS to time only those: python benchmarks/harrell.py 2532x14
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

import frugalfit as ff
from measuring import best_seconds, print_table

SIZES = ["2532x14", "2532x42", "300x14", "50000x14"]
PENALTY = 10
RESAMPLES = 200


def has_r() -> bool:
    """Whether R is installed with rms and glmnet."""
    if shutil.which("Rscript") is None:
        return False
    loading = ["Rscript", "-e", "library(rms); library(glmnet)"]
    return subprocess.run(loading, capture_output=True).returncode == 0


def time_r(table: pd.DataFrame) -> dict[str, float]:
    """Each task's seconds in R, as harrell.R prints them."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        table.to_csv(path, index=False)
        script = Path(__file__).with_suffix(".R")
        output = subprocess.check_output(
            ["Rscript", script, path, str(PENALTY), str(RESAMPLES)],
            text=True,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
        )
    lines = (line.split(",") for line in output.splitlines())
    return {task: float(seconds) for task, seconds in lines}


def time_ours(table: pd.DataFrame) -> dict[str, float]:
    study = ff.Study(table, outcome="y")
    model = ff.penalize(study, PENALTY)
    chosen = ff.stepwise(study)
    settings = {"resamples": RESAMPLES, "workers": 1, "progress": False}
    tasks = {
        "penalty trace": lambda: model.trace(progress=False),
        "validate": lambda: model.validate(**settings),
        "validate with stepwise": lambda: chosen.validate(**settings),
        "calibration": lambda: model.calibration(**settings),
        "lasso": lambda: ff.lasso(study, progress=False),
    }
    with threadpool_limits(1):
        return {name: best_seconds(task) for name, task in tasks.items()}


def figures(sizes: list[str], with_r: bool) -> Iterator[tuple[str, ...]]:
    for size in sizes:
        rows, columns = map(int, size.split("x"))
        table = ff.populations.simulated(columns, rate=0.16).sample(rows)
        theirs = time_r(table) if with_r else {}
        for task, ours in time_ours(table).items():
            r_ms = f"{1000 * theirs[task]:,.0f}" if theirs else "–"
            ratio = f"{theirs[task] / ours:.0f}" if theirs else "–"
            yield f"{rows:,} x {columns}", task, r_ms, f"{1000 * ours:,.1f}", ratio


def main(sizes: list[str]) -> None:
    if not (with_r := has_r()):
        print("To compare, install R with rms and glmnet (Debian: r-cran-rms, r-cran-glmnet).")
    header = ["Rows x columns", "Task", "R (ms)", "frugalfit (ms)", "Times as fast"]
    print_table("CPU time on one core.", header, figures(sizes, with_r))


if __name__ == "__main__":
    main(sys.argv[1:] or SIZES)
