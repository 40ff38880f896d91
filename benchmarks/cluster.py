"""A Dask scheduler with one worker process and then two, on loopback, against a local core.

Times are by the clock, the best of two, after a warm-up that loads each worker's kernels.
The assessment has default settings; the other jobs use the paper's criterion.
"""

import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import pandas as pd

import frugalfit as ff
from measuring import best_seconds, print_table

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from clusters import running_cluster

PNEUMONIA = ff.example("pneumonia").replace(criterion="crossval")
HEART = ff.example("heart").replace(criterion="crossval")
SEARCHED = ff.search(ff.example("pneumonia83"), progress=False)


def enumeration(**where: Any) -> pd.DataFrame:
    return ff.search(PNEUMONIA, "exhaustive", splits=96, progress=False, **where).top(None)


def comparison(**where: Any) -> pd.DataFrame:
    found = ff.compare(HEART, runs=2, evaluations=2000, progress=False, **where)
    return pd.DataFrame([(x.setting, x.run, x.p20) for x in found.records])


def assessment(**where: Any) -> pd.DataFrame:
    found = ff.assess(SEARCHED, progress=False, **where)
    return pd.DataFrame([[found.utility, *found.interval]])


JOBS = (enumeration, comparison, assessment)


def measure(repeats: int, **where: Any) -> list[tuple[float, pd.DataFrame]]:
    ff.assess(ff.search(HEART, "race", evaluations=9000, **where), progress=False, **where)
    measured = []
    for job in JOBS:
        found: list[pd.DataFrame] = []
        seconds = best_seconds(
            lambda job=job, found=found: found.append(job(**where)), repeats, time.perf_counter
        )
        measured.append((seconds, found[-1]))
    return measured


def main() -> None:
    settings = [measure(1, workers=1)]
    with tempfile.TemporaryDirectory() as folder, running_cluster(Path(folder)) as cluster:
        for name in ("first", "second"):
            cluster.add_workers(name)
            settings.append(measure(2, executor=cluster.client))
    rows = []
    for job, measured in zip(JOBS, zip(*settings, strict=True), strict=True):
        seconds, results = zip(*measured, strict=True)
        same = "yes" if all(results[0].equals(x) for x in results) else "NO"
        gain = f"{seconds[1] / seconds[2]:.2f}"
        rows.append((job.__name__, *(f"{x:.1f}" for x in seconds), gain, same))
    header = ["Job", "One local core", "One worker", "Two workers", "Gain", "Same result"]
    print_table("Seconds. The target is a gain of 1.6 from the second worker.", header, rows)


if __name__ == "__main__":
    main()
