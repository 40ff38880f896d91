"""Starting a server, and using its pages in a browser."""

import os
import re
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import pandas as pd
from playwright.sync_api import TimeoutError as BrowserTimeout
from playwright.sync_api import expect

PATIENCE_SECONDS = 120
"""Enough for a busy machine that has yet to compile the kernels."""
CHROMIUM_FLAGS = ["--disable-gpu"]
"""With no graphics card, Chromium would spend much of its time on imitating one."""


class Server(NamedTuple):
    url: str
    process: subprocess.Popen
    log: Path


def chromium_path():
    names = filter(None, [os.environ.get("FRUGALFIT_CHROMIUM"), "chromium", "chromium-browser"])
    return next(filter(None, map(shutil.which, names)), None)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def serving(command, port, log):
    with log.open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=subprocess.STDOUT)
    try:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not _listens(port):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield Server(f"http://localhost:{port}", process, log)
    finally:
        process.kill()
        process.wait()


def _listens(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


class Tab:
    """A Playwright `page`, with the `faults` seen on it and the dashboard's common gestures."""

    def __init__(self, browser, url, width, height):
        self.page = page = browser.new_page(viewport={"width": width, "height": height})
        self.faults = []
        page.set_default_timeout(1000 * PATIENCE_SECONDS)
        page.on("console", self._note_error)
        page.on("pageerror", lambda error: self.faults.append(error.stack or str(error)))
        page.on("request", self._check_stays_local)
        page.goto(url)

    def _note_error(self, line):
        # Later Panels have no icon under a prefix.
        if line.type == "error" and not line.location["url"].endswith("/favicon.ico"):
            self.faults.append(line.text)

    def _check_stays_local(self, request):
        address = urlsplit(request.url)
        if address.scheme.startswith("http") and address.hostname != "localhost":
            self.faults.append(f"Asked for {request.url}")

    def sees(self, text):
        """Wait until this text or pattern is on show."""
        shown = self.page.get_by_text(text).filter(visible=True).first
        deadline = time.monotonic() + PATIENCE_SECONDS
        # Playwright's own wait soon looks only twice a second.
        while not shown.is_visible():
            assert time.monotonic() < deadline, f"The page never showed {text!r}."
            self.page.wait_for_timeout(100)

    def press(self, button):
        self.page.get_by_role("button", name=button).first.click()

    def fill(self, label, text):
        box = self.page.get_by_role("textbox", name=label)
        box.fill(text)
        box.press("Enter")

    def choose(self, current, option):
        """In the drop-down list that now shows `current`."""
        # Their role depends on the version of panel-material-ui.
        older, newer = (self.page.get_by_role(x, name=option) for x in ("menuitem", "option"))
        for _ in range(PATIENCE_SECONDS // 10):
            self.page.get_by_role("combobox").filter(has_text=current).first.click()
            with suppress(BrowserTimeout):
                older.or_(newer).click(timeout=10_000)
                return
            self.page.keyboard.press("Escape")  # A list that was still being drawn opens again.
        raise AssertionError(f"The list that shows {current!r} never offered {option!r}.")

    def turn(self, name):
        """Go to a page, or to a step of the Data page."""
        self.page.get_by_role("tab", name=re.compile(f"{name}$")).click()

    def drop(self, place, name, content):
        file = {"name": name, "mimeType": "text/csv", "buffer": content}
        self.page.locator(f".upload-{place} input[type=file]").set_input_files(file)

    def paste(self, box, text):
        script = """(box, text) => {
          const clipboardData = new DataTransfer()
          clipboardData.setData("text/plain", text)
          box.dispatchEvent(new ClipboardEvent("paste", {clipboardData, cancelable: true}))
        }"""
        box.evaluate(script, text)

    def fetch(self, button):
        """The path of the file that a button downloads."""
        with self.page.expect_download() as started:
            self.press(button)
        return started.value.path()

    def waits_until_kept(self):
        """Until the server has said, later than now, that the browser has all of the work."""
        self.page.evaluate("dispatchEvent(new Event('frugalfit-edit'))")
        self.page.locator("html[data-kept]").wait_for(state="attached")

    def reload(self):
        self.waits_until_kept()
        self.page.reload()
        self.page.locator(".frugalfit-cover").wait_for(state="attached")
        self.page.locator(".frugalfit-cover").wait_for(state="hidden")

    def table(self, filename):
        """The table that downloads under this name, without `.csv`."""
        return self.page.locator(f".table-{filename}")

    def download(self, filename):
        with self.page.expect_download() as started:
            self.table(filename).get_by_role("button", name="CSV").click()
        return pd.read_csv(started.value.path(), encoding="utf-8-sig")

    def price_box(self, name, table="prices"):
        return self.table(table).get_by_label(f"Price of {name}", exact=True)

    def sees_price(self, name, text, table="prices"):
        box = self.price_box(name, table)
        expect(box).to_have_value(text, timeout=1000 * PATIENCE_SECONDS)

    def type_prices(self, texts):
        """From the box that has the cursor, as fast as the browser takes keys."""
        for text in texts:
            self.page.keyboard.type(text)
            self.page.keyboard.press("Tab")

    def set_price(self, name, text):
        self.price_box(name).fill(text)
        self.price_box(name).press("Enter")
