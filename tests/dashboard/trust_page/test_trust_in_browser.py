import re

import pandas as pd
import pytest

from stripes import stripes

pytestmark = pytest.mark.browser

SCRIPT = "<img src=x onerror=window.hacked=1>"


def test_a_user_reads_the_page_and_edits_a_price_while_names_stay_text(open_app):
    tab = open_app("hostile")
    tab.sees("On new cases, expect")
    tab.page.get_by_role("tab", name="Trust").click()
    for text in ["made this very choice", "payoffs tried", "acting on all or on none"]:
        tab.sees(text)
    before = tab.download("expected_utility")
    assert f"fee{SCRIPT}" in tab.download("stability")["name"].tolist()

    tab.set_price("=1+1", "500")
    tab.table("break_even_prices").get_by_text("bought if the price falls").filter(
        visible=True
    ).wait_for()
    tab.sees("Finished: the search was repeated")
    after = tab.download("expected_utility")
    assert after["cost"][2] == pytest.approx(before["cost"][2] + 498)

    tab.choose("(none)", "=1+1")
    tab.sees("two or more providers")
    assert tab.page.locator(".bk-Canvas").count() == 5
    assert tab.page.locator("img").count() == 0
    assert tab.page.evaluate("window.hacked") is None


@pytest.mark.slow
def test_budgets_agree_with_the_limit_and_one_click_switches_to_trees(open_app):
    tab = open_app("striped?page=Trust")
    tab.sees("Up to this budget, collect these")
    budgets = tab.download("budgets")
    assert budgets["cost"].tolist() == pytest.approx([0, 0.01, 0.03])

    tab.sees("Trees would save")
    points = tab.download("expected_utility")["utility"][0]
    tab.press("Use trees")
    tab.page.get_by_text("Trees would save").wait_for(state="hidden")
    tab.sees("made this very choice")
    assert tab.download("expected_utility")["utility"][0] > points + 1

    tab.page.get_by_placeholder("No limit").fill("0.015")
    tab.page.keyboard.press("Enter")
    tab.sees(f"Collect {budgets['variables'][1]}, at a cost of 0.01")

    tab.choose("Random folds", "Another table")
    tab.drop("test", "wrong.csv", b"a,b\n1,2\n")
    tab.sees("There is no outcome in")
    tab.drop("test", "site.csv", stripes().table[:200].to_csv(index=False).encode())
    tab.sees("Judged on 200 held-out cases of a separate table")
    tab.reload()
    tab.sees("The rule is judged on site.csv")
    tab.sees("On the other table")


@pytest.mark.slow
def test_a_tab_and_its_link_agree_and_trust_describes_their_winner(open_app):
    tab = open_app("explorer?example=pneumonia83&criterion=crossval&evaluations=600&splits=6")
    tab.sees("Finished")
    tab.set_price("blood_urea_nitrogen", "9")
    tab.page.wait_for_url(re.compile("blood_urea_nitrogen=9"))
    tab.sees("On new cases, expect")
    other = open_app(tab.page.url.rpartition("/")[2])
    other.sees("On new cases, expect")
    ranking = tab.download("league")
    pd.testing.assert_frame_equal(ranking, other.download("league"))

    tab.page.get_by_role("tab", name="Trust").click()
    tab.sees("Up to this budget, collect these")
    assert tab.download("frontier")["variables"][0] == ranking["variables"][0]
    tab.sees("the far end of a range")
