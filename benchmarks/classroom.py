"""A class on one server, over loopback: replies to price edits, results, errors and memory.

Each student opens the heart example with default settings and a seed of their own, which starts a
search of all 8,192 subsets that nobody shares. Once all pages show a ranking, each edits five
prices, pausing for 2 to 18 seconds before each. Every edit starts an assessment too, which is six
more searches, and a pathway if the server is idle.
A reply is complete when all tables and pictures have been sent.
The lone session makes twenty edits, with a mean pause of half a second.
"""

import asyncio
import random
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import psutil
import typer

import frugalfit as ff
from frugalfit.dashboard.widgets.formatting import amount
from frugalfit.selection.baseline import Baseline
from measuring import print_table
from students import PATIENCE_SECONDS, Student

EDITS, LONE_EDITS, AT_ONCE = 5, 20, 5
EXPIRY_SECONDS = 21
"""A closed session is kept for some 14 seconds, and its garbage for 5 more."""
STUDY = ff.example("heart")


class Server(NamedTuple):
    port: int
    process: psutil.Process
    log: Path

    def cpu_seconds(self) -> float:
        return sum(self.process.cpu_times()[:2])

    def faults(self) -> int:
        """Tracebacks, other than Tornado's for a tab that closed with an update on its way."""
        tracebacks = self.log.read_text().split("Traceback (most recent call last)")[1:]
        return sum("ClosedError" not in text for text in tracebacks)


class Visit(NamedTuple):
    seed: int
    prices: dict[str, float]
    replies: list[float]
    student: Student


@contextmanager
def serving() -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "frugalfit", "serve", f"--port={port}", "--no-show"]
    with tempfile.NamedTemporaryFile("w") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log)
        try:
            server = Server(port, psutil.Process(process.pid), Path(log.name))
            for _ in range(10 * PATIENCE_SECONDS):
                if server.process.net_connections() or process.poll() is not None:
                    break
                time.sleep(0.1)
            yield server
            if server.faults():
                print(server.log.read_text()[-3000:], file=sys.stderr)
        finally:
            process.kill()
            process.wait()


def link(seed: int) -> str:
    return f"example=heart&seed={seed}"


async def visit(student: Student, seed: int, pause: float, edits: int) -> Visit:
    rng, prices, replies = random.Random(seed), {}, []
    for edit in range(edits):
        await asyncio.sleep(pause * rng.uniform(0.2, 1.8))
        name = rng.choice(STUDY.variables)
        prices[name] = rng.randrange(1, 200) + (edit + 1) / 64
        replies.append(await student.edit_price(name, prices[name]))
    await student.until(lambda: student.shows("Finished:"))
    await asyncio.sleep(1)
    return Visit(seed, prices, replies, student)


def same_as_alone(visits: list[Visit]) -> int:
    """How many league tables show the costs and savings that the library finds by itself."""
    same = 0
    for x in visits:
        result = ff.search(STUDY.replace(costs=x.prices), seed=x.seed, progress=False)
        top, shown = result.top(), x.student.table("league")
        savings = top["utility"] - Baseline.of(result).utility
        columns = ([escape(amount(y)) for y in column] for column in (top["cost"], savings))
        same += all(column in shown for column in columns)
    return same


async def lesson(server: Server, students: int, pause: float) -> None:
    first = await Student().open(server.port, link(students))
    await visit(first, students + 1, 0, 1)  # which loads the kernels
    lone = await visit(first, students, 0.5, LONE_EDITS)
    first.close()
    began, cpu = time.perf_counter(), server.cpu_seconds()
    tabs = await asyncio.gather(*(Student().open(server.port, link(i)) for i in range(students)))
    for tab in tabs:
        await tab.until(tab.shows_a_ranking)
    opening = time.perf_counter() - began
    visits = await asyncio.gather(*(visit(tab, i, pause, EDITS) for i, tab in enumerate(tabs)))
    seconds, cpu = time.perf_counter() - began, server.cpu_seconds() - cpu
    memory = server.process.memory_info().rss / 2**20
    for x in visits:
        x.student.close()
    replies = [reply for x in visits for reply in x.replies]
    one, all_ = (1000 * np.percentile(x, [50, 95, 100]) for x in (lone.replies, replies))
    print_table(
        f"Replies to a price edit, in ms, with a mean pause of {pause:g} s in the class",
        ["Sessions", "Edits", "Median", "95th percentile", "Longest"],
        [(1, len(lone.replies), *one.round()), (students, len(replies), *all_.round())],
    )
    print_table(
        "The class",
        ["Measure", "Found", "Target"],
        [
            ("95th percentile, against a lone session's", f"{all_[1] / one[1]:.1f}", "at most 5"),
            ("Errors", server.faults() + sum(len(x.student.errors) for x in visits), 0),
            ("Results the same as alone", same_as_alone(visits), students),
            ("Sessions that saw a place in the queue", sum(x.student.queued for x in visits), ""),
            ("Seconds until all pages show a ranking", f"{opening:.0f}", ""),
            ("Seconds, and the server's CPU seconds", f"{seconds:.0f}, {cpu:.0f}", ""),
            ("The server's memory, MB", f"{memory:.0f}", ""),
        ],
    )


async def turnover(server: Server, sessions: int) -> None:
    """The first half fills the shared caches, and the allocator's own. Prices repeat, since
    each new one adds an assessment to those that are kept."""

    async def come_and_go(number: int) -> None:
        student = await Student().open(server.port, link(0))
        await student.until(student.shows_a_ranking)
        await student.edit_price("age", 2.5 + number % 10)
        student.close()

    rows, opened = [], 0
    for total in (sessions // 2, sessions):
        cpu = server.cpu_seconds()
        for first in range(opened, total, AT_ONCE):
            await asyncio.gather(*map(come_and_go, range(first, min(first + AT_ONCE, total))))
        each = 1000 * (server.cpu_seconds() - cpu) / (total - opened)
        await asyncio.sleep(EXPIRY_SECONDS)
        memory, opened = server.process.memory_info().rss / 2**20, total
        rows.append((total, f"{memory:.0f}", server.process.num_threads(), f"{each:.0f}"))
    header = ["Sessions opened and closed", "Memory, MB", "Threads", "CPU ms for each"]
    print_table(f"Turnover, with {server.faults()} errors", header, rows)


def main(
    part: Annotated[str, typer.Argument(help="lesson or turnover")] = "lesson",
    students: int = 30,
    pause: Annotated[float, typer.Option(help="Mean seconds between a student's edits.")] = 10,
    sessions: int = 200,
) -> None:
    with serving() as server:
        asyncio.run(
            lesson(server, students, pause) if part == "lesson" else turnover(server, sessions)
        )


if __name__ == "__main__":
    typer.run(main)
