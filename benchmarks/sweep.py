"""Time every public call on tables of many shapes, to find what is slow or grows too fast.

The tables are synthetic and the prices invented. It needs Linux and GNU time.
"""

import argparse
import inspect
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import chdir, redirect_stderr, suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from threadpoolctl import threadpool_limits

import frugalfit as ff
from frugalfit.models.generalized_df import forward_selection
from measuring import print_table

SCRIPT = Path(__file__).with_suffix(".txt").read_text()
CALLS = [line for line in SCRIPT.splitlines() if line and not line.startswith("#")]
PREREQUISITES = {call.partition(" = ")[0]: call for call in CALLS if " = " in call}
PREREQUISITE_FACTOR = 5
"""A call whose result others need gets so many times the limit."""
LAUNCHED = ("150 x 3", "50,000 x 8")
"""The shapes on which commands are run too."""
TICK = 0.02
NOTABLE_SECONDS = 0.05
NOTABLE_WAIT = 0.5
NOTABLE_MEGABYTES = 50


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


def problem(table: pd.DataFrame, knots: int = 0) -> dict[str, Any]:
    *names, outcome = table.columns
    rate = table[outcome].mean()
    return {
        "outcome": outcome,
        "costs": {name: rate * (0.1 + 0.2 * (j % 5)) for j, name in enumerate(names)},
        "payoffs": ff.Payoffs(tp=0, fn=-100 * (1 - rate), fp=-100 * rate, tn=0),
        "knots": dict.fromkeys(table[names].select_dtypes("number"), knots) if knots else None,
    }


def look_at(*things: Any) -> None:
    """Display each as a notebook would, and read all its public properties."""
    for thing in things:
        repr(thing), getattr(thing, "_repr_html_", str)()
        for name, member in inspect.getmembers(type(thing)):
            if not name.startswith("_") and isinstance(member, property | cached_property):
                getattr(thing, name)


class OutOfTime(BaseException):
    """Unlike Ctrl-C, no call turns this into an unfinished result."""


class Session:
    """The calls' variables for one table, and what each call took."""

    def __init__(self, knots: int, limit: float) -> None:
        table = pd.read_csv("table.csv")
        arguments = problem(table, knots)
        cases = table.iloc[:, :-1]
        rows = np.arange(len(table))
        payoffs = arguments["payoffs"]
        self.limit = limit
        self.figures = dict[str, str]()
        self.names = {"ff": ff, "look_at": look_at, "forward_selection": forward_selection}
        self.names |= arguments | {
            "arguments": arguments,
            "table": table.copy().assign(site=rows % 20, stake=0.5 + rows % 11 / 10),
            "by_case": replace(payoffs, fn=ff.Amount("stake", payoffs.fn)),
            "X": cases,
            "y": table.iloc[:, -1],
            "numbers": cases.select_dtypes("number").fillna(0),
            "variables": cases.columns.tolist(),
        }

    def run(self, call: str) -> None:
        """Makes what the call needs first, and skips it if one of those failed."""
        if call in self.figures:
            return
        self.figures[call] = ""
        expression = call.rpartition(" = ")[2]
        needs = re.findall(r"(?<![.\w\"])\w+\b(?![=(])", expression)
        for name in filter(PREREQUISITES.__contains__, needs):
            self.run(PREREQUISITES[name])
            if name not in self.names:
                return
        limit = self.limit * (PREREQUISITE_FACTOR if " = " in call else 1)
        self.figures[call] = measure(call, self.names, limit)

    def untimed(self) -> list[str]:
        """Public functions, and methods of what the calls made, that the script never names."""
        owners = {"ff": ff.__all__, "ff.plots": ff.plots.__all__}
        for kind in (type(self.names.get(name)) for name in PREREQUISITES):
            owners[kind.__name__] = [
                name
                for name, method in inspect.getmembers(kind, inspect.isroutine)
                if str(getattr(method, "__module__", "")).startswith("frugalfit")
                and not name.startswith("_")
            ]
        named = {
            word + end for word in re.findall(r"\w+", SCRIPT) for end in ("", "_table", "_job")
        }
        return [f"{owner}.{x}" for owner, names in owners.items() for x in names if x not in named]


def megabytes(field: str, process: int | str = "self") -> float:
    status = Path(f"/proc/{process}/status").read_text()
    return int(re.findall(rf"{field}:\s+(\d+)", status)[0]) / 1024


def measure(call: str, names: dict[str, Any], limit: float) -> str:
    """CPU time, added memory, and the longest wait for a signal, which is Ctrl-C's wait too."""

    def tick(*_: object) -> None:
        ticks.append(time.process_time())
        if ticks[-1] - ticks[0] > limit:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise OutOfTime

    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = megabytes("VmRSS")
    ticks = [time.process_time()]
    signal.signal(signal.SIGALRM, tick)
    signal.setitimer(signal.ITIMER_REAL, TICK, TICK)
    try:
        with redirect_stderr(StringIO()):
            exec(call, names)
        text = f"{time.process_time() - ticks[0]:.2f}"
    except OutOfTime:
        text = f">{limit:g}"
    except ff.InputError:
        return "refused"
    except Exception as error:
        return type(error).__name__
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    for thread in threading.enumerate():  # so that the next call is not charged for this one
        if thread.name.startswith("frugalfit"):
            thread.join()
    added = megabytes("VmHWM") - before
    wait = np.diff(ticks).max(initial=0)
    memory = f" ({added:.0f} MB)" if added > NOTABLE_MEGABYTES else ""
    return text + memory + (f" [{wait:.1f}]" if wait > NOTABLE_WAIT else "")


def launch(*arguments: str) -> str:
    """The CPU time and peak memory of a new Python process."""
    command = ["/usr/bin/time", "-f", "%U %S %M", sys.executable, *arguments]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    user, system, kilobytes = map(float, report.split()[-3:])
    return f"{user + system:.2f} ({kilobytes / 1024:.0f} MB)"


def serve(*arguments: str) -> str:
    """The same for a server, until it listens."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        address = spare.getsockname()
    command = [sys.executable, *arguments, f"--port={address[1]}"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with suppress(ConnectionRefusedError), socket.create_connection(address):
                    spent = int(Path(f"/proc/{server.pid}/schedstat").read_text().split()[0]) / 1e9
                    return f"{spent:.2f} ({megabytes('VmHWM', server.pid):.0f} MB)"
                time.sleep(TICK)
        finally:
            server.kill()
    return "failed"


def launches(session: Session, wanted: str) -> dict[str, str]:
    """With the kernels already compiled, as on any launch but the first."""
    names = session.names
    program = ("-m", "frugalfit")
    select = [*program, "select", "table.csv", f"--outcome={names['outcome']}"]
    for option, amounts in ("costs", names["costs"]), ("payoffs", asdict(names["payoffs"])):
        select.append(f"--{option}=" + ",".join(f"{name}={x:f}" for name, x in amounts.items()))
    commands = {
        "import frugalfit": (launch, "-c", "import frugalfit"),
        "from frugalfit import search": (launch, "-c", "from frugalfit import Study, search"),
        "frugalfit --help": (launch, *program, "--help"),
        "frugalfit select": (launch, *select),
        "frugalfit predict": (launch, *program, "predict", "rule.json", "table.csv"),
        "frugalfit serve": (serve, *program, "serve", "--no-show"),
    }
    commands = {name: command for name, command in commands.items() if re.search(wanted, name)}
    if "frugalfit predict" in commands:
        session.run('rule.save("rule.json")')
    return {name: how(*arguments) for name, (how, *arguments) in commands.items()}


def session_on(table: pd.DataFrame, knots: int, wanted: str, limit: float) -> Session:
    table.to_csv("table.csv", index=False)
    session = Session(knots, limit)
    for call in filter(re.compile(wanted).search, CALLS):
        session.run(call)
    return session


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", type=Path, help="a CSV file whose last column is a 0/1 outcome")
    parser.add_argument("--shape", default="", help="a pattern for the synthetic tables to use")
    parser.add_argument("--call", default="", help="a pattern for the calls and commands to time")
    parser.add_argument("--limit", type=float, default=3, help="CPU seconds for one call")
    options = parser.parse_args()
    columns = {}
    tables = {
        name: (x.table, x.knots) for name, x in SHAPES.items() if re.search(options.shape, name)
    }
    if options.table:
        tables[options.table.name] = pd.read_csv(options.table).copy, 0
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])  # so that `workers` defaults to 1
    with tempfile.TemporaryDirectory() as folder, chdir(folder), threadpool_limits(1):
        # These load every module and kernel.
        for shape in Shape(2_000, 3, levels=60), Shape(20_000, 4):
            session_on(shape.table(), 0, "ff.lasso", np.inf)
        untimed = session_on(Shape(200, 4).table(), 0, options.call, np.inf).untimed()
        for name, (table, knots) in tables.items():
            print(f"Timing {name}", file=sys.stderr)
            session = session_on(table(), knots, options.call, options.limit)
            launched = name in LAUNCHED or name not in SHAPES or len(tables) == 1
            columns[name] = session.figures | (launches(session, options.call) if launched else {})
    figures = pd.DataFrame(columns).fillna("")
    quick = figures.apply(pd.to_numeric, errors="coerce").lt(NOTABLE_SECONDS).all(axis=1)
    quick &= not options.call
    title = (
        "CPU seconds on one core, (added memory, where over 50 MB) and [the longest wait for "
        "Ctrl-C, where over half a second]. Tables are rows x variables."
    )
    print_table(title, ["Call", *figures], figures[~quick].itertuples())
    if quick.any():
        print(f"\n{quick.sum()} other lines took under {NOTABLE_SECONDS} s on every table.")
    if untimed:
        print(f"\nNot in sweep.txt: {', '.join(untimed)}.")


if __name__ == "__main__":
    main()
