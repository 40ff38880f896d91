"""From a CSV file of 30 simulated variables to an assessed pathway, at each given number of rows.

The default is 100,000, 300,000 and 1,000,000 rows. Each runs in a process of its own.
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import csv

import frugalfit as ff
from measuring import print_table

POPULATION = ff.populations.simulated(30, "nonlinear", 0.2, 5)


def write(path: Path, rows: int) -> None:
    csv.write_csv(pa.Table.from_pandas(POPULATION.study(rows, 1).table.round(4)), path)


def stages(path: Path) -> list[float]:
    """The CPU seconds of each stage, with default settings."""
    like = POPULATION.study(2000, 1)
    quietly = {"progress": False}
    steps: list[Callable[[Any], Any]] = [
        lambda _: ff.Study(path, outcome=like.outcome, costs=like.costs, payoffs=like.payoffs),
        lambda study: ff.search(study, **quietly),
        lambda result: ff.pathway(result, **quietly),
        lambda pathway: ff.assess(pathway, **quietly),
    ]
    value = None
    seconds = []
    for step in steps:
        began = time.process_time()
        value = step(value)
        seconds.append(time.process_time() - began)
    return seconds


def measure(path: Path, rows: int) -> list[str]:
    seconds = stages(path)
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return [f"{rows:,}", *(f"{x:.1f}" for x in (*seconds, sum(seconds))), f"{gigabytes:.2f}"]


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """Peak memory never falls, so no process may serve twice."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        return fresh.submit(function, *arguments).result()


def table(sizes: list[int]) -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "cases.csv")
        for rows in sizes:
            in_new_process(write, path, rows)
            yield in_new_process(measure, path, rows)


if __name__ == "__main__":
    header = ["Rows", "Read", "Search", "Pathway", "Assess", "All", "Peak GB (target 4)"]
    sizes = [int(x) for x in sys.argv[1:]] or [100_000, 300_000, 1_000_000]
    print_table("CPU seconds", header, table(sizes))
