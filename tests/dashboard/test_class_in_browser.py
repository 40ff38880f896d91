"""The teaching guide's recipe, with its login and its link, against a real server."""

import re
import shlex
import sys
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest

import frugalfit as ff
from browsing import PATIENCE_SECONDS, Tab, free_port, serving
from frugalfit.dashboard.server.launch import serve

GUIDE = (Path(__file__).parents[2] / "docs/how-to/teaching.md").read_text(encoding="utf-8")


@pytest.fixture
def classroom(tmp_path, monkeypatch):
    """As the guide says, but listening on loopback alone."""
    setting, _, *arguments = shlex.split(re.search(r"^FRUGALFIT_PASSWORD=.*", GUIDE, re.M)[0])
    monkeypatch.setenv(*setting.split("="))
    arguments[arguments.index("--address") + 1] = "127.0.0.1"
    port = free_port()
    command = [sys.executable, "-m", "frugalfit", *arguments, f"--port={port}"]
    with serving(command, port, tmp_path / "log") as server:
        yield server, setting.split("=")[1]


@pytest.mark.browser
@pytest.mark.slow
def test_a_student_logs_in_follows_a_link_and_leaves_another(chromium, classroom):
    server, password = classroom
    query = re.search(r"^http://\S+/(\?\S+)", GUIDE, re.M)[1]
    with urlopen(f"{server.url}/{query}", timeout=PATIENCE_SECONDS) as reply:
        assert "/login" in reply.url and "token" not in reply.read().decode()
    with pytest.raises(HTTPError):
        urlopen(f"{server.url}/ws", timeout=PATIENCE_SECONDS)

    tab = Tab(chromium, f"{server.url}/{query}", 1440, 900)
    page = tab.page
    for attempt, answer in [("a guess", "name or password is wrong"), (password, "Finished:")]:
        page.get_by_label("Your name").fill("Ann")
        page.get_by_label("Password").fill(attempt)
        tab.press("Log in")
        tab.sees(answer)
    study = ff.example("heart").replace(costs={"thallium_scan": 20}, max_cost=150)
    expected = ff.search(study, "exhaustive", seed=7).top()
    assert tab.download("league")["utility"].tolist() == pytest.approx(list(expected["utility"]))
    assert page.url.endswith(query)

    visited = page.evaluate("history.length")
    tab.set_price("age", "2.5")
    page.wait_for_url(re.compile(r"price\.age=2\.5&price\.thallium_scan=20"))
    assert page.evaluate("history.length") == visited
    page.get_by_role("tab", name="Data").click()
    page.get_by_role("tab", name="Audit").click()
    page.wait_for_url(re.compile(r"page=Data.*&page\.step=Audit$"))

    page.goto(f"{server.url}/?example=<img src=x onerror=window.hacked=1>")
    tab.sees("This link cannot be opened. There is no example called '<img")
    assert page.evaluate("window.hacked") is None
    page.context.close()
    assert tab.faults == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"password": ""}, "empty"),
        ({"password": "no-such-class.json"}, "does not exist"),
        ({"origins": ["localhost:web"]}, "not an address"),
    ],
)
def test_a_mistake_in_the_login_or_origins_is_refused(options, message):
    with pytest.raises(ff.InputError, match=message):
        serve(port=0, show=False, **options)
