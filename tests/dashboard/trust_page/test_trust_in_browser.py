import pytest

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
    tab.table("break_even_prices").get_by_text("enters below").filter(visible=True).wait_for()
    tab.sees("Finished: the search was repeated")
    after = tab.download("expected_utility")
    assert after["cost"][2] == pytest.approx(before["cost"][2] + 498)

    tab.choose("(none)", "=1+1")
    tab.sees("two or more providers")
    assert tab.page.locator(".bk-Canvas").count() == 4
    assert tab.page.locator("img").count() == 0
    assert tab.page.evaluate("window.hacked") is None
