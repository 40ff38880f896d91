import pytest

pytestmark = pytest.mark.browser


@pytest.mark.slow
def test_a_user_watches_steps_compares_and_adopts_on_a_study_with_hostile_names(open_app):
    tab = open_app("hostile")
    tab.page.get_by_role("tab", name="Optimizers").click()
    tab.sees("ends highest")
    assert len(tab.download("contest")) == 5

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
    tab.table("settings").get_by_role("button", name="2", exact=True).click()
    tab.choose("All methods", "Tabu search")
    tab.table("settings").get_by_role("columnheader", name="Preliminary").wait_for()
    tab.table("settings").get_by_role("cell", name="10", exact=True).first.wait_for()
    tab.table("settings").locator("[aria-current=page]", has_text="1").wait_for()
    tab.page.get_by_role("combobox").filter(has_text="Tabu search").last.click()
    tab.page.get_by_text("All methods").last.click()
    tab.table("settings").get_by_role("columnheader", name="Method and settings").wait_for()
    tab.table("settings").get_by_role("button", name="2", exact=True).click()
    tab.table("settings").get_by_role("cell", name="13", exact=True).click()
    tab.sees(f"now searches with {wanted['method']}: {wanted['inputs']}.")

    tab.set_price("=1+1", "7")
    tab.sees("Out of date")
    tab.table("settings").locator("tbody tr").first.wait_for(state="hidden")
    assert tab.page.evaluate("window.hacked") is None


def test_a_link_opens_its_step_and_run_takes_its_enumeration_further(open_app):
    link = "page=Optimizers&page.part=step&page.stepped=genetic&page.step_evaluations=800"
    search = "criterion=crossval&method=exhaustive&evaluations=100"
    tab = open_app(f"hostile?{search}&{link}&page.step=2", 1280, 800)
    tab.sees("Step 2 of")
    tab.sees("Parent B")
    assert tab.page.get_by_role("textbox", name="Mutation").is_disabled()
    assert tab.page.get_by_text("Proposals so far").bounding_box()["y"] < 480
    assert "population" not in tab.download("proposals")
    tab.press("Forward")
    tab.sees("Restart: makes 80 models anew")

    tab.page.get_by_role("tab", name="Select").click()
    tab.sees("Out of evaluations")
    tab.page.get_by_role("button", name="Run", exact=True).click()
    tab.sees("Finished: 8 models")
