"""Times Harrell's methods beside R's rms, on one core, and prints a Markdown table.

Give sizes as ROWSxCOLUMNS to time only those: python benchmarks/harrell.py 2532x14
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

import frugalfit as ff
from frugalfit.studies import populations

SIZES = ["2532x14", "2532x42", "300x14", "50000x14"]
PENALTY, RESAMPLES, REPEATS = 10, 200, 3


def has_rms() -> bool:
    if shutil.which("Rscript") is None:
        return False
    return subprocess.run(["Rscript", "-e", "library(rms)"], capture_output=True).returncode == 0


def time_rms(table: pd.DataFrame) -> dict[str, float]:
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
    model, chosen = ff.penalize(study, PENALTY), ff.stepwise(study)
    settings = {"resamples": RESAMPLES, "workers": 1, "progress": False}
    tasks = {
        "penalty trace": lambda: model.trace(progress=False),
        "validate": lambda: model.validate(**settings),
        "validate with stepwise": lambda: chosen.validate(**settings),
        "calibration": lambda: model.calibration(**settings),
    }
    with threadpool_limits(1):
        return {name: median_seconds(task) for name, task in tasks.items()}


def median_seconds(task: Callable[[], object]) -> float:
    """CPU time; the median leaves out a first call that loads compiled code."""
    seconds = []
    for _ in range(REPEATS):
        start = time.process_time()
        task()
        seconds.append(time.process_time() - start)
    return statistics.median(seconds)


def main(sizes: list[str]) -> None:
    with_rms = has_rms()
    if not with_rms:
        print("Skipping rms: install R and its rms package (Debian: r-cran-rms) to compare.\n")
    print("| Rows | Columns | Task | rms (ms) | frugalfit (ms) | Times as fast |")
    print("|--:|--:|---|--:|--:|--:|")
    for size in sizes:
        rows, columns = map(int, size.split("x"))
        table = populations.simulated(columns, rate=0.16).sample(rows)
        theirs = time_rms(table) if with_rms else {}
        for task, ours in time_ours(table).items():
            peer = f"{1000 * theirs[task]:,.0f}" if theirs else "–"
            ratio = f"{theirs[task] / ours:.0f}" if theirs else "–"
            print(f"| {rows:,} | {columns} | {task} | {peer} | {1000 * ours:,.1f} | {ratio} |")


if __name__ == "__main__":
    main(sys.argv[1:] or SIZES)
