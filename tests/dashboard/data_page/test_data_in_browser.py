import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import frugalfit as ff

pytestmark = pytest.mark.browser

SCRIPT = "<img src=x onerror=window.hacked=1>"


def fetch(tab, label, path):
    with tab.page.expect_download() as started:
        tab.press(label)
    started.value.save_as(path)
    return path


def test_from_a_file_of_hostile_names_to_scored_cases(open_app, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(300, 2)).round(3), columns=[SCRIPT, "=1+1"])
    table["état"] = rng.choice(["légère", SCRIPT], 300)
    event = rng.logistic(size=300) < 2 * table[SCRIPT] + 2 * (table["état"] == SCRIPT)
    table[f"y{SCRIPT}"] = np.where(event, f"ill{SCRIPT}", "well")
    content = table.to_csv(index=False).encode("cp1252")

    tab = open_app("hostile")
    tab.turn("Data")
    tab.sees("400 rows and 5 columns")
    tab.drop("data", f"{SCRIPT}.csv", content)
    tab.sees("légère")
    tab.sees("Its prices and payoffs will then be here")
    tab.table("prices").wait_for(state="hidden")
    tab.choose("Choose…", f"y{SCRIPT}")
    tab.sees("Choose the event")
    tab.choose("Choose…", "ill")
    tab.sees("Give a price")
    tab.drop("data", "broken.csv", content + b"1,2\n")
    tab.sees("Not opened, and nothing has changed")

    tab.press("Next: prices")
    tab.price_box(SCRIPT, "price_list").click()
    tab.type_prices(["1", "50", "2"])
    tab.sees("3 variables to choose from")
    tab.press("Next: audit")
    tab.sees("The event is 'ill")
    tab.fill("A false alarm", "100")
    tab.fill("A miss", "2")
    tab.turn("Payoffs")
    tab.fill("Title", "Renamed")
    tab.page.get_by_role("combobox").filter(has_text="Renamed").wait_for()
    tab.turn("Use")
    tab.sees("At a total of")
    tab.page.get_by_label(f"Value of {SCRIPT}").fill("2")
    tab.page.get_by_label("Value of état").select_option(SCRIPT)
    tab.sees(f"{SCRIPT} is 2 (odds ×")
    assert "SELECT" in tab.fetch("SQL").read_text("utf-8")
    tab.press("Show the exact rule")
    tab.sees(f"if état is {SCRIPT}")
    tab.press("Show the code")
    tab.sees("ff.search")

    for _ in range(2):  # the second click must download too
        rule = ff.load(fetch(tab, "Rule (JSON)", tmp_path / "rule.json"))
    assert (rule.variables, rule.cost) == ((SCRIPT, "état"), 3)
    assert "Add up the points" in fetch(tab, "Report", tmp_path / "r.html").read_text("utf-8")
    assert ff.load(fetch(tab, "holds your data", tmp_path / "w.frugalfit")).rule() == rule

    tab.turn("New cases")
    tab.drop("cases", "new.csv", content)
    tab.sees("Risks and decisions")
    scored = pd.read_csv(fetch(tab, "All cases (CSV)", tmp_path / "s.csv"), encoding="utf-8-sig")
    np.testing.assert_allclose(scored["risk"], rule.risk(table))
    assert "'=1+1" in scored.columns
    assert tab.page.locator("img").count() == 0

    tab.turn("Data")
    tab.turn("Table")
    tab.sees("Next: prices")
    tab.turn("Select")
    tab.table("league").get_by_text(f"{SCRIPT}, état").first.wait_for()
    assert tab.page.locator("img").count() == 0
    assert tab.page.evaluate("window.hacked") is None


def test_findings_are_remedied_or_acknowledged(open_app):
    tab = open_app("findings")
    tab.turn("Data")
    tab.turn("Table")
    tab.sees("Missing codes")
    tab.turn("Audit")
    tab.sees("probably a leak")
    tab.press("Read 998 and 999 in 'age' as missing")
    tab.sees("'age' is missing in 10 rows")
    tab.press("Acknowledge")
    tab.sees("Show 1 acknowledged warning again")
    tab.turn("Table")
    tab.sees("Column types")
    expect(tab.page.get_by_label("Missing codes of age")).to_have_value("998, 999")
    tab.fill("Missing codes of age", "999")
    kind = tab.page.get_by_label("Type of age")
    kind.select_option("curve, 3 knots")
    kind.locator("option[selected]", has_text="3 knots").wait_for(state="attached")
    tab.turn("Audit")
    tab.sees("Read 998 in 'age' as missing")
    assert tab.page.evaluate("window.hacked") is None
