"""Time every public call on tables of many shapes, to find what is slow or grows too fast.

    python benchmarks/sweep.py [--table FILE.csv] [--only TEXT] [--limit SECONDS]

The tables are synthetic and the prices invented. Peak memory needs Linux and GNU time.
"""

import argparse
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from threadpoolctl import threadpool_limits

import frugalfit as ff
from measuring import print_table

MAIN_PATH, PATIENCE = ("search", "assess"), 10
"""These get so many times the limit."""
LAUNCHED = ("150 x 3", "50,000 x 8")
TICK = 0.02
NOTABLE_WAIT = 0.5
QUIET = {"progress": False}
ALONE = {"progress": False, "workers": 1}


@dataclass(frozen=True)
class Shape:
    rows: int
    variables: int
    levels: int = 0
    """Of the first three variables, which are then categories."""
    knots: int = 0
    intercept: float = -1.2
    strength: float = 1.5

    def table(self) -> pd.DataFrame:
        """Correlated numbers and flags with a few gaps, and effects that fade down the list."""
        rng = np.random.default_rng(self.rows + self.variables)
        values = rng.normal(size=(self.variables, self.rows)) + 0.5 * rng.normal(size=self.rows)
        signal = 0.8 ** np.arange(self.variables) * rng.choice([-1, 1], self.variables) @ values
        risks = expit(self.intercept + self.strength * signal / signal.std())
        columns = {}
        for j, column in enumerate(values):
            if j < 3 and self.levels:
                columns[f"x{j}"] = [f"c{level:.0f}" for level in expit(column) * self.levels]
            elif j % 4 == 3:
                columns[f"x{j}"] = np.where(column > 0.5, "yes", "no")
            else:
                gaps = rng.random(self.rows) < (0.02 if j % 4 == 2 else 0)
                columns[f"x{j}"] = np.where(gaps, np.nan, (50 + 10 * column).round(2))
        return pd.DataFrame(columns | {"y": (rng.random(self.rows) < risks).astype(int)})


SHAPES = {
    "150 x 3": Shape(150, 3),
    "2,000 x 300": Shape(2_000, 300),
    "50,000 x 8": Shape(50_000, 8),
    "500,000 x 8": Shape(500_000, 8),
    "5,000 x 6, 100 levels": Shape(5_000, 6, levels=100),
    "3,000 x 12, splines": Shape(3_000, 12, knots=5),
    "20,000 x 12, 1% events": Shape(20_000, 12, intercept=-5.7),
    "400 x 12, separated": Shape(400, 12, strength=40),
}


class Skipped(Exception):
    """The call needs an earlier one that ran out of time."""


class Results(dict[str, Any]):
    def __missing__(self, name: str) -> None:
        raise Skipped


def problem(table: pd.DataFrame, knots: int) -> dict[str, Any]:
    *names, outcome = table.columns
    rate = table[outcome].mean()
    return {
        "outcome": outcome,
        "costs": {name: rate * (0.1 + 0.2 * (j % 5)) for j, name in enumerate(names)},
        "payoffs": ff.Payoffs(tp=0, fn=-100 * (1 - rate), fp=-100 * rate, tn=0),
        "knots": dict.fromkeys(table[names].select_dtypes("number"), knots) if knots else None,
    }


def calls(path: Path, knots: int, found: Results) -> dict[str, Callable[[], Any]]:
    """In the order a user would make them, so those after `search` reuse its reference model."""
    table = pd.read_csv(path).copy()
    arguments, names = problem(table, knots), table.columns[:-1].tolist()
    table["site"] = np.arange(len(table)) % 20
    saved = path.with_name("work.frugalfit")
    return {
        "Study, from CSV": lambda: ff.Study(path, **arguments),
        "Study": lambda: ff.Study(table, **arguments),
        "audit": lambda: found["Study"].audit,
        "search": lambda: ff.search(found["Study"], **ALONE),
        "top": lambda: found["search"].top(),
        "assess": lambda: ff.assess(found["search"], **ALONE),
        "rule": lambda: found["search"].rule(),
        "predict": lambda: found["rule"].predict(table),
        "report": lambda: ff.report(found["search"], assessment=found["assess"], **QUIET),
        "save": lambda: ff.save(found["search"], saved),
        "load": lambda: (found["save"], ff.load(saved)),
        "show_code": lambda: ff.show_code(found["search"]),
        "evaluate": lambda: ff.evaluate(found["Study"], [names[:2], names], **ALONE),
        "search, crossval": lambda: ff.search(found["Study"], criterion="crossval", **ALONE),
        "contest": lambda: ff.contest(found["Study"], **QUIET),
        "frontier": lambda: ff.frontier(found["search"], **ALONE),
        "break_even_prices": lambda: ff.break_even_prices(found["search"], **ALONE),
        "payoff_map": lambda: ff.payoff_map(found["search"], **ALONE),
        "decision_curve": lambda: ff.decision_curve(found["assess"]),
        "compare_providers": lambda: ff.compare_providers(found["search"], "site"),
        "penalize": lambda: ff.penalize(found["Study"], **QUIET),
        "trace": lambda: found["penalize"].trace(**QUIET),
        "validate, 20 resamples": lambda: found["penalize"].validate(resamples=20, **ALONE),
        "calibration, 20 resamples": lambda: found["penalize"].calibration(resamples=20, **ALONE),
        "approximate": lambda: found["penalize"].approximate(),
        "stepwise": lambda: ff.stepwise(found["Study"]),
        "lasso": lambda: ff.lasso(found["Study"], **QUIET),
        "garrote": lambda: ff.garrote(found["Study"], **QUIET),
        "enter_in_order": lambda: ff.enter_in_order(found["Study"]),
    }


class OutOfTime(BaseException):
    """Unlike Ctrl-C, no call turns this into an unfinished result."""


def megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def measure(name: str, call: Callable[[], Any], found: Results, limit: float) -> str:
    """CPU time, added memory, and the longest wait for a signal, which is Ctrl-C's wait too."""
    ticks = [time.process_time()]

    def tick(*_: object) -> None:
        ticks.append(time.process_time())
        if ticks[-1] - ticks[0] > limit:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise OutOfTime

    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = megabytes("VmRSS")
    signal.signal(signal.SIGALRM, tick)
    signal.setitimer(signal.ITIMER_REAL, TICK, TICK)
    try:
        found[name] = call()
        text = f"{time.process_time() - ticks[0]:.2f}"
    except OutOfTime:
        text = f">{limit:g}"
    except ff.InputError:
        return "refused"
    except Skipped:
        return ""
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    for thread in threading.enumerate():  # so that the next call is not charged for this one
        if thread.name.startswith("frugalfit"):
            thread.join()
    added, wait = megabytes("VmHWM") - before, np.diff(ticks).max(initial=0)
    memory = f" ({added:.0f} MB)" if added > 50 else ""
    return text + memory + (f" [{wait:.1f}]" if wait > NOTABLE_WAIT else "")


def launch(*arguments: str) -> str:
    """The CPU time and peak memory of a new Python process."""
    command = ["/usr/bin/time", "-f", "%U %S %M", sys.executable, *arguments]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    user, system, kilobytes = map(float, report.split()[-3:])
    return f"{user + system:.2f} ({kilobytes / 1024:.0f} MB)"


def launches(path: Path) -> dict[str, str]:
    """With the kernels already compiled, as on any launch but the first."""
    arguments, rule = problem(pd.read_csv(path), 0), str(path.with_name("rule.json"))
    options = [f"--outcome={arguments['outcome']}", f"--rule={rule}", "--workers=1"]
    for option, amounts in ("costs", arguments["costs"]), ("payoffs", asdict(arguments["payoffs"])):
        options.append(f"--{option}=" + ",".join(f"{name}={x:f}" for name, x in amounts.items()))
    return {
        "import frugalfit": launch("-c", "import frugalfit"),
        "import, to search": launch("-c", "from frugalfit import Study, search"),
        "frugalfit select": launch("-m", "frugalfit", "select", str(path), *options),
        "frugalfit predict": launch("-m", "frugalfit", "predict", rule, str(path)),
    }


def column(path: Path, knots: int, limit: float) -> dict[str, str]:
    found = Results()
    return {
        name: measure(name, call, found, limit * (PATIENCE if name in MAIN_PATH else 1))
        for name, call in calls(path, knots, found).items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", type=Path, help="a CSV file whose last column is a 0/1 outcome")
    parser.add_argument("--only", default="", help="a pattern for the names of synthetic tables")
    parser.add_argument("--limit", type=float, default=2, help="CPU seconds for one call")
    options, columns = parser.parse_args(), {}
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        path = Path(folder, "table.csv")
        Shape(200, 4).table().to_csv(path, index=False)
        column(path, 0, np.inf)  # loads every module and kernel
        for name, shape in SHAPES.items():
            if re.search(options.only, name):
                print(f"Timing {name}", file=sys.stderr)
                shape.table().to_csv(path, index=False)
                columns[name] = column(path, shape.knots, options.limit)
                columns[name] |= launches(path) if name in LAUNCHED else {}
        if options.table:
            path.write_bytes(options.table.read_bytes())
            columns[options.table.name] = column(path, 0, options.limit) | launches(path)
    table = pd.DataFrame(columns).fillna("")
    title = (
        "CPU seconds on one worker, (added memory, where over 50 MB) and [the longest wait for "
        "Ctrl-C, where over half a second]. Tables are rows x variables."
    )
    print_table(title, ["Call", *table], table.itertuples())


if __name__ == "__main__":
    main()
