"""A dashboard server and a browser, started only if a test asks for them."""

import os
import re
import signal
import sys
from pathlib import Path

import pytest

from browsing import CHROMIUM_FLAGS, Tab, chromium_path, free_port, serving

TESTS = Path(__file__).parent

# A shell's background job ignores Ctrl-C, which several tests send.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    """Put the long files first. Processes take whole files in turn, and so finish together.

    A browser test gets a second try, since a click can meet a page that is being drawn again.
    """
    for item in items:
        if "chromium" in item.fixturenames:
            item.add_marker(pytest.mark.flaky(reruns=1))
    long = {x.path for x in items if "chromium" in x.fixturenames or x.path.parent == TESTS}
    items.sort(key=lambda item: item.path not in long)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_a_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_a_skip_in_ci((yield))


def _fail_a_skip_in_ci(report):
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"CI allows no skip. {report.longrepr[2]}"
    return report


@pytest.fixture(scope="module")
def chromium():
    """Playwright keeps an event loop that seldom turns, where later tests' timers would wait."""
    path = chromium_path()
    if path is None:
        pytest.skip("No browser: install chromium, or set FRUGALFIT_CHROMIUM to its path.")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)


@pytest.fixture(scope="session")
def dashboard_server(tmp_path_factory):
    """Serves apps/explorer.py and each script in tests/apps, under its own name."""
    port, apps = free_port(), [TESTS.parent / "apps/explorer.py", *TESTS.glob("apps/*.py")]
    command = [sys.executable, "-m", "panel", "serve", *apps, "--address=127.0.0.1"]
    log = tmp_path_factory.mktemp("dashboard") / "server.log"
    with serving([*command, f"--port={port}"], port, log) as server:
        yield server


@pytest.fixture
def open_app(chromium, dashboard_server):
    """Opens an app by name. Afterwards, any outside request, console error or traceback fails."""
    tabs, logged = [], len(dashboard_server.log.read_text())

    def open_tab(name="explorer", width=1440, height=900):
        tabs.append(Tab(chromium, f"{dashboard_server.url}/{name}", width, height))
        return tabs[-1]

    yield open_tab
    for tab in tabs:
        tab.page.context.close()
    faults = [fault for tab in tabs for fault in tab.faults]
    assert not faults, "\n".join(faults)
    log = dashboard_server.log.read_text()[logged:]
    # Bokeh asserts that a tab is still there when it comes to that tab's last messages.
    log = re.sub(r"(assert self._session is not None\n(?: .*\n)*)AssertionError", r"\1", log)
    raised = set(re.findall(r"^Traceback .*\n(?: .*\n)+([\w.]+)", log, re.MULTILINE))
    # Tornado logs these when a tab closes while an update is on its way to it.
    closed = {"tornado.websocket.WebSocketClosedError", "tornado.iostream.StreamClosedError"}
    assert raised <= closed and "already known" not in log, log
