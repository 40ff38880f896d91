"""Each of the dashboard's common actions in Chromium, on the heart example or on a study file.

An action ends when the server and the browser have both been idle for a second, so its time
includes all that it sets off: a price edit's assessment and pathway, for example. Run it twice
if the kernels have yet to be compiled.
"""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated

import psutil
import typer
from playwright.sync_api import sync_playwright

import frugalfit as ff
from measuring import print_table

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from browsing import CHROMIUM_FLAGS, Tab, chromium_path, free_port, serving

STEP_SECONDS = 0.1
IDLE_SECONDS = 1.0
IDLE_SHARE = 0.25
Action = tuple[str, Callable[[], object]]


def cpu_seconds(server: psutil.Process) -> tuple[float, float]:
    """The server's CPU time, and that of the browser's pages."""
    pages = [x for x in psutil.Process().children(True) if "--type=renderer" in str(x.cmdline())]
    return sum(server.cpu_times()[:2]), sum(sum(x.cpu_times()[:2]) for x in pages)


def timed(name: str, act: Callable[[], object], server: psutil.Process) -> list[str]:
    before = now = cpu_seconds(server)
    began = time.perf_counter()
    act()
    ended = time.perf_counter()
    while time.perf_counter() < ended + IDLE_SECONDS:
        last = now
        time.sleep(STEP_SECONDS)
        now = cpu_seconds(server)
        if sum(now) - sum(last) > IDLE_SHARE * STEP_SECONDS:
            ended = time.perf_counter()
    return [name, *(f"{x:.1f}" for x in (ended - began, now[0] - before[0], now[1] - before[1]))]


def actions(tab: Tab, url: str, study: ff.Study) -> Iterator[Action]:
    """Each name is given once the page is ready for its action, which must then be taken."""
    name = study.variables[0]
    table = study.table.to_csv(index=False).encode()
    saved: list[Path] = []
    yield "Open, search, assess and plan", lambda: tab.page.goto(url)
    yield "Edit a price on Select", lambda: tab.set_price(name, "0.11")
    yield "Edit a payoff", lambda: tab.fill("A miss", "4")
    yield "Click a model", tab.table("league").locator("tbody tr").nth(2).click
    for number, page in enumerate(["Pathway", "Trust"], 2):
        yield f"Open {page}", lambda x=page: tab.turn(x)
        yield f"Edit a price on {page}", lambda x=number: tab.set_price(name, f"0.1{x}")
    for page in ["Optimizers", "Shrink", "Use"]:
        yield f"Open {page}", lambda x=page: tab.turn(x)
    yield "Download the report", lambda: tab.fetch("Report")
    yield "Save the work", lambda: saved.append(tab.fetch("holds your data"))
    yield "Open New cases", lambda: tab.turn("New cases")
    yield "Score the table", lambda: tab.drop("cases", "cases.csv", table)
    yield "Download its scores", lambda: tab.fetch("All cases (CSV)")
    yield "Go back to Select", lambda: tab.turn("Select")
    yield "Open Data", lambda: tab.turn("Data")
    yield "Upload the table", lambda: tab.drop("data", "table.csv", table)
    yield "Open the saved work", lambda: tab.drop("data", "work.frugalfit", saved[0].read_bytes())
    yield "Reload", tab.reload


def main(source: Annotated[Path | None, typer.Argument(help="A study file.")] = None) -> None:
    study = ff.load(source) if source else ff.example("heart")
    port = free_port()
    command = [sys.executable, "-m", "frugalfit", "serve", "--no-show", f"--port={port}"]
    with (
        tempfile.TemporaryDirectory() as folder,
        serving([*command, *filter(None, [source])], port, Path(folder) / "log") as server,
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=chromium_path(), args=CHROMIUM_FLAGS)
        tab = Tab(browser, "about:blank", 1440, 900)
        process = psutil.Process(server.process.pid)
        print_table(
            f"Seconds, on {study.y.size:,} rows and {len(study.variables)} variables",
            ["Action", "Wall", "The server's CPU", "The page's CPU"],
            (timed(name, act, process) for name, act in actions(tab, server.url, study)),
        )
        print(*tab.faults, sep="\n")


if __name__ == "__main__":
    typer.run(main)
