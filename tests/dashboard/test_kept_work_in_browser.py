"""Work survives a reload, a lost connection and a restart, and no page shows a stale answer."""

import re
import sys
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pytest

import frugalfit as ff
from browsing import Tab, free_port, serving
from frugalfit.files.saving import to_bytes
from frugalfit.tables.table import read_table
from relay import Relay

pytestmark = pytest.mark.browser

APP = Path(__file__).parents[1] / "apps/hostile.py"
PAYOFFS = ff.Payoffs(tp=0, fn=-200, fp=-100, tn=0)
NAMES = ["age", "urea", "crp", "sodium"]
PRICES = ["1.00", "2.00", "3.00", "4.00"]


def synthetic(names, rows=240):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, len(names))).round(2), columns=names)
    return table.assign(ill=np.where(rng.logistic(size=rows) < table.sum(axis=1), "yes", "no"))


def csv(table):
    return table.to_csv(index=False).encode()


def start_study(tab, table):
    tab.drop("data", "ward.csv", csv(table))
    tab.sees("Choose the outcome")
    tab.choose("Choose…", "ill")
    tab.sees("Give a price")
    tab.press("Next: prices")
    tab.price_box(table.columns[0], "price_list").click()


def open_study(tab):
    """From the Data page."""
    table = read_table(csv(synthetic(NAMES)), "ward.csv")
    costs = dict(zip(NAMES, map(float, PRICES), strict=True))
    study = ff.Study(table, outcome="ill", costs=costs, payoffs=PAYOFFS, learner="linear")
    tab.drop("data", "ward.frugalfit", to_bytes(study))
    tab.sees("ward.csv: 4 variables to choose from")


def test_uploads_choices_and_cases_survive_a_reload_and_saving(open_app, tmp_path):
    tab = open_app("hostile?page=Data")
    tab.set_price("=1+1", "77")
    open_study(tab)
    table = synthetic(NAMES)
    tab.drop("data", "lacking.csv", csv(table.drop(columns=["age", "crp"])))
    tab.sees("It lacks 'age' and 'crp'")
    tab.sees("Not saved to a file")
    tab.reload()
    tab.sees("lacking.csv: 2 variables to choose from")
    tab.drop("data", "ward.csv", csv(table))
    tab.sees("ward.csv: 4 variables to choose from")
    for name, price in zip(NAMES, PRICES, strict=True):
        tab.sees_price(name, price)

    tab.turn("Select")
    tab.sees("Finished: 16 models")
    tab.table("league").locator("tbody tr").nth(10).click()
    tab.sees("The model you clicked")
    chosen = tuple(tab.download("league")["variables"][10].split(", "))
    tab.turn("Use")
    tab.turn("New cases")
    tab.sees("the model that you clicked")
    tab.drop("cases", "new.csv", csv(table.head(12)))
    tab.sees("Risks and decisions")
    scored = tab.fetch("All cases (CSV)").read_bytes()

    tab.reload()
    tab.sees("Risks and decisions")
    assert tab.fetch("All cases (CSV)").read_bytes() == scored
    assert tab.page.get_by_text("cannot be opened").count() == 0
    tab.turn("Rule")
    tab.sees("the model that you clicked")
    rule = ff.Rule.from_json(tab.fetch("Rule (JSON)").read_bytes(), "rule.json")
    report = tab.fetch("Report (HTML)").read_text("utf-8")
    headline = re.search(r'class="headline">(.*?)<', report)[1]
    assert rule.variables == chosen == tuple(x for x in NAMES if x in headline)
    saved = tab.fetch("holds your data").read_bytes()
    tab.page.get_by_text("Not saved").wait_for(state="hidden")

    address = urlsplit(tab.page.url).query

    # The revisions share one entry, and the first study has kept its edit.
    tab.choose("Your study 2: ward.csv", "Your study 1")
    tab.sees_price("=1+1", "77.00")

    other = open_app(f"hostile?{address}")
    other.sees("someone’s own data")
    assert other.page.get_by_text("ward.csv").count() == 0
    other.turn("Data")
    other.drop("data", "work.frugalfit", saved)
    other.sees("the model that you chose and its new cases")
    other.turn("Use")
    other.turn("New cases")
    other.sees("Risks and decisions")
    assert other.fetch("All cases (CSV)").read_bytes() == scored


def test_prices_land_on_their_variables_at_any_speed(open_app):
    names = [f"m{i}" for i in range(12)]
    table = synthetic(names).astype({"m3": object})
    table.loc[5, "m3"] = "inf"
    tab = open_app("hostile?page=Data")
    start_study(tab, table)
    tab.type_prices(["10", "£11", "1,200", "13", "cheap"])
    for number in range(15, 22):  # now with time for the server's redraws to come between keys
        tab.page.keyboard.type(str(number), delay=120)
        tab.page.keyboard.press("Tab")
    tab.sees("10 variables to choose from")
    expected = [10, 11, 1200, np.nan, np.nan, *range(15, 22)]
    np.testing.assert_array_equal(tab.download("price_list")["cost"], expected)
    tab.sees("'m3' is 'inf'")
    tab.sees("'cheap' is not a number")
    refused = tab.table("price_list").locator("[aria-invalid=true]")
    assert [box.input_value() for box in refused.all()] == ["13", "cheap"]

    tab.paste(tab.price_box("m10", "price_list"), "1\n2\n3\n")
    tab.sees("Nothing was pasted")
    tab.paste(tab.price_box("m3", "price_list"), "Cost (£)\r\n\r\n£4\r\n1,250.50\r\n")
    tab.paste(tab.price_box("m0", "price_list"), "M11\t7\nm1\t8")
    tab.sees_price("m1", "8.00")
    expected = [10, 8, 1200, np.nan, 4, 1250.5, *range(16, 21), 7]
    np.testing.assert_array_equal(tab.download("price_list")["cost"], expected)
    assert refused.count() == 0
    tab.page.wait_for_function(  # nothing stays dimmed
        "button => getComputedStyle(button).getPropertyValue('--stale-opacity') === ''",
        arg=tab.table("price_list").element_handle(),
    )


def test_a_long_search_waits_for_run_after_a_reload_and_in_a_link(open_app):
    tab = open_app("hostile?price.2=55&method=tabu&evaluations=5000000")
    tab.sees("does not start by itself")
    tab.fill("Spending limit", "40")
    tab.reload()
    tab.sees("does not start by itself")
    tab.sees_price("=1+1", "55.00")
    assert "max_cost=40" in tab.page.url
    tab.press("Run")
    tab.sees("at a cost of")
    assert tab.page.get_by_text("does not start by itself").count() == 0


def test_a_page_comes_back_after_a_cut_a_sleep_and_a_restart(chromium, tmp_path):
    relay = Relay()
    relay.target = port = free_port()
    command = [sys.executable, "-m", "panel", "serve", APP, "--address=127.0.0.1"]
    command += [f"--port={port}", "--prefix=/stats/app"]
    command.append(f"--allow-websocket-origin=localhost:{relay.port}")

    def comes_back(price):
        tab.page.wait_for_function("!window.isOldPage")
        tab.sees("Finished: 16 models")
        tab.sees_price("urea", price)
        tab.page.locator(".frugalfit-cover").wait_for(state="hidden")
        tab.page.evaluate("window.isOldPage = true")

    with serving(command, port, tmp_path / "first.log"):
        url = f"http://localhost:{relay.port}/stats/app/hostile?page=Data"
        tab = Tab(chromium, url, 1440, 900)
        open_study(tab)
        tab.turn("Select")
        tab.sees("Finished: 16 models")
        tab.page.evaluate("window.isOldPage = true")
        tab.waits_until_kept()
        relay.cut()
        tab.sees("Disconnected from the server")
        tab.price_box("urea").evaluate("box => box.focus()")
        tab.page.keyboard.press("9")
        assert tab.price_box("urea").input_value() == "2.00"
        relay.mend()
        comes_back("2.00")

        tab.set_price("urea", "5")
        tab.sees_price("urea", "5.00")
        tab.waits_until_kept()
        relay.silence()
        # No reply can come, so whatever marks the answer is the browser's own doing.
        tab.fill("A miss", "3")
        tab.page.get_by_text("Out of date").wait_for(state="visible")
        assert not tab.page.get_by_text("Finished: 16 models").is_visible()
        tab.page.evaluate("() => { const {now} = Date; Date.now = () => now() + 3600e3 }")
        tab.sees("The server is not answering")
        relay.mend()
        comes_back("5.00")
        tab.sees("Your last edit may not have arrived")
        league = tab.download("league")
        tab.waits_until_kept()

    tab.sees("Disconnected from the server")
    with serving(command, port, tmp_path / "second.log"):
        comes_back("5.00")
        pd.testing.assert_frame_equal(tab.download("league"), league)
        tab.page.context.close()
    relay.close()
    assert [x for x in tab.faults if not re.search("net::ERR|WebSocket|not connected", x)] == []
