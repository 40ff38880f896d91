import pytest

pytestmark = pytest.mark.browser


def test_a_user_races_steps_compares_and_adopts_on_a_study_with_hostile_names(open_app):
    tab = open_app("hostile")
    tab.page.get_by_role("tab", name="Optimizers").click()
    tab.sees("ends highest")
    assert len(tab.download("race")) == 5

    tab.press("Step through a run")
    tab.sees("Step 1 of")
    tab.press("Forward")
    tab.sees("Starts from")
    tab.press("Play")
    tab.sees("Proposes to")
    tab.choose("Simulated annealing", "Tabu search")
    tab.sees("Current model and tabu list")
    tab.page.locator(".MuiSlider-root").click()
    tab.sees("Tabu now:")

    tab.press("Compare settings")
    tab.sees("49 settings × 6 runs")
    tab.fill("Runs of each setting", "0")
    tab.sees("Not changed. Runs of each setting cannot be 0")
    tab.fill("Runs of each setting", "1")
    tab.fill("Evaluations a run", "200")
    tab.sees("49 settings × 1 run: about")
    tab.page.get_by_role("button", name="Run", exact=True).click()
    tab.sees("Finished: 49 runs")
    wanted = tab.download("settings").iloc[12]
    tab.table("settings").get_by_role("button", name="Show Page 2").click()
    tab.table("settings").get_by_role("gridcell", name="13", exact=True).click()
    tab.sees(f"now searches with {wanted['method']}: {wanted['inputs']}.")

    tab.set_price("=1+1", "7")
    tab.sees("Out of date")
    tab.table("settings").locator(".tabulator-row").first.wait_for(state="hidden")
    assert tab.page.evaluate("window.hacked") is None
