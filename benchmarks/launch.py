"""From `frugalfit serve` until Chromium shows heart's answer, beside an empty Panel page.

Under a minute. The browser is already open, and Python's bytecode is cached, as after pip.
The page is checked every 50 ms. The first chart is timed too, since it follows the answer.
"""

import compileall
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from playwright.sync_api import Browser, Locator, sync_playwright

import frugalfit
from measuring import print_table

PATIENCE_SECONDS = 300
SERVE = ["-m", "frugalfit", "serve", "--no-show", "--port"]
EMPTY_PAGE = """
import sys, panel as pn
pn.serve(lambda: pn.pane.Markdown("Empty"), int(sys.argv[1]), "127.0.0.1", show=False,
         websocket_origin="127.0.0.1:" + sys.argv[1])
"""
ANSWER = "Finished: 8,192 models"


def listens(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def wait_for(part: Locator) -> None:
    """Playwright's own wait soon looks only twice a second."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not part.first.is_visible():
        if time.monotonic() > deadline:
            raise TimeoutError(f"The page never showed {part}.")
        time.sleep(0.05)


def launch(browser: Browser, arguments: list[str], text: str, cache: str) -> list[str]:
    """The wall time until the text shows, the CPU time of the server and of its children by
    then, and the wall time until any chart shows."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    page = browser.new_page()
    began = time.perf_counter()
    server = psutil.Popen(
        [sys.executable, *arguments, str(port)],
        env=os.environ | {"NUMBA_CACHE_DIR": cache},
        stdout=subprocess.DEVNULL,
    )
    try:
        while server.poll() is None and not listens(port):
            time.sleep(0.02)
        page.goto(f"http://127.0.0.1:{port}", timeout=1000 * PATIENCE_SECONDS)
        wait_for(page.get_by_text(text))
        wall = time.perf_counter() - began
        children = sum(sum(child.cpu_times()[:2]) for child in server.children())
        times = server.cpu_times()
        figures = [wall, sum(times[:2]), children + sum(times[2:4])]
        if text == ANSWER:
            wait_for(page.locator(".bk-Figure .bk-Canvas"))
            figures.append(time.perf_counter() - began)
        while server.cpu_percent(0.5) > 5:  # what follows the answer has kernels to compile too
            pass
        return [*(f"{x:.2f}" for x in figures), ""][:4]
    finally:
        for process in [*server.children(), server]:
            process.kill()
        server.wait()
        page.close()


if __name__ == "__main__":
    compileall.compile_dir(Path(frugalfit.__file__).parent, quiet=1)
    chromium = os.environ.get("FRUGALFIT_CHROMIUM") or shutil.which("chromium")
    launches = {
        "An empty Panel page": (["-c", EMPTY_PAGE], "Empty"),
        "The first launch": (SERVE, ANSWER),
        "A later launch": (SERVE, ANSWER),
    }
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as cache:
        browser = playwright.chromium.launch(executable_path=chromium)
        rows = ([name, *launch(browser, *how, cache)] for name, how in launches.items())
        header = ["", "Wall", "The server's CPU", "Its compilers' CPU", "Wall, with the chart"]
        print_table("Seconds", header, rows)
