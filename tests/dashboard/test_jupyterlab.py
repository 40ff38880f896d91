"""The dashboard and a lesson's widgets in real JupyterLab, with no network."""

import secrets
import sys
from contextlib import contextmanager, suppress

import nbformat
import pytest
from playwright.sync_api import TimeoutError as PlaywrightTimeout

import frugalfit as ff
from browsing import PATIENCE_SECONDS, Tab, free_port, serving

pytestmark = pytest.mark.browser

CELLS = [
    """\
import frugalfit as ff
heart = ff.example("heart").replace(criterion="crossval")
explorer = ff.Explorer(heart.replace(excluded=heart.variables[7:]))
explorer""",
    'print("Best:", *explorer.result.model().variables)',
    'explorer.change(costs={"sex": 77})',
    'explorer.param.update(method="tabu", evaluations=10**9)',
    'print("Searching:", explorer.search.running)',
    """\
explorer.search.clear()
found = ff.search(explorer.study)
ff.interact(lambda n: [f"Square: {n * n}", found.top(n), ff.plots.frequencies(found)], n=[3, 4])""",
    """\
import pathlib, time
from frugalfit.runs.jobs import Snapshot, drain
def job():
    while not pathlib.Path("go").exists():
        yield Snapshot(time.sleep(0.05), 0.5)
drain(job(), "Waiting")""",
]


@contextmanager
def jupyterlab(folder):
    """Serves a folder, with none of the user's own settings. Gives a notebook's address."""
    port, token = free_port(), secrets.token_hex()
    command = [
        *("env", f"JUPYTER_CONFIG_DIR={folder}/.config", f"JUPYTER_DATA_DIR={folder}/.data"),
        *(sys.executable, "-m", "jupyterlab", folder, "--no-browser", "--allow-root"),
        *("--ip=127.0.0.1", f"--port={port}", f"--IdentityProvider.token={token}"),
        *("--LabApp.news_url=None", "--LabApp.extension_manager=readonly"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    with serving(command, port, folder / "lab.log") as server:
        yield lambda name: f"{server.url}/doc/tree/{name}?token={token}"
        server.process.terminate()  # Unlike a kill, this shuts its kernels down.
        server.process.wait()


def run_cell(tab, number):
    cell = tab.page.locator(".jp-CodeCell").nth(number)
    # JupyterLab ignores the keys until it has finished connecting to the kernel.
    for _ in range(PATIENCE_SECONDS):
        cell.locator(".cm-content").press("Control+Enter")
        with suppress(PlaywrightTimeout):
            return (
                cell.locator(".jp-InputPrompt")
                .get_by_text("[ ]")
                .wait_for(state="hidden", timeout=1000)
            )
    pytest.fail(f"Cell {number} did not run.")


@pytest.mark.slow
def test_cells_and_widgets_move_each_other(chromium, small, tmp_path):
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    cells = list(map(nbformat.v4.new_code_cell, CELLS))
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), tmp_path / "a.ipynb")
    before = ff.search(small, "exhaustive", progress=False, workers=1)
    after = before.reprice(costs={"chest_pain": 900})
    assert "chest_pain" in set(before.model().variables) - set(after.model().variables)

    with jupyterlab(tmp_path) as address:
        tab = Tab(chromium, address("a.ipynb"), 1500, 1600)
        tab.sees("| Idle")
        run_cell(tab, 0)
        tab.sees("Finished: 128 models")
        leader = tab.table("league").locator("tbody tr").first
        leader.get_by_text("chest_pain").wait_for()

        assert len(tab.download("league")) == 20

        tab.set_price("chest_pain", "900")
        saving = after.model().utility - after.model(()).utility
        leader.get_by_text(f"{saving:,.2f}").wait_for()
        run_cell(tab, 1)
        tab.sees(" ".join(["Best:", *after.model().variables]))

        run_cell(tab, 2)
        tab.sees_price("sex", "77.00")
        tab.press("Search settings")
        run_cell(tab, 3)
        tab.page.get_by_role("combobox").filter(has_text="Tabu").wait_for()
        tab.sees("Best so far")
        run_cell(tab, 4)
        tab.sees("Searching: True")

        tab.page.get_by_role("tab", name="Data").click()
        tab.drop("data", "pieces.csv", b"x,y\n" + b"0.123456789,1\n" * 400_000)
        tab.sees("400,000 rows")

        run_cell(tab, 5)
        tab.sees("Square: 9")
        tab.page.get_by_role("slider").last.press("ArrowRight")
        tab.sees("Square: 16")

        run_cell(tab, 6)
        tab.sees("Waiting:  50%")
        (tmp_path / "go").touch()
        last = tab.page.locator(".jp-CodeCell").nth(6)
        last.locator(".jp-InputPrompt").get_by_text("[*]").wait_for(state="hidden")
        last.locator(".jp-Cell-outputWrapper").wait_for(state="hidden")

        tab.page.keyboard.press("Control+s")
        tab.sees("Saving completed")
        tab.page.context.close()
    assert 5e6 < (tmp_path / "a.ipynb").stat().st_size < 25e6
    assert tab.faults == []
