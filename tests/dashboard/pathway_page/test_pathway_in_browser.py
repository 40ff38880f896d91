import re
from xml.etree import ElementTree

import pytest

pytestmark = pytest.mark.browser

SCRIPT = "<img src=x onerror=window.hacked=1>"


def test_a_user_moves_a_variable_tries_a_case_prints_and_reloads(open_app):
    tab = open_app("hostile?page=Pathway")
    page = tab.page
    tab.sees("These are the best steps")
    tab.choose("3", "1")
    tab.sees("With one step")
    page.get_by_label("Put =1+1 in a new last step").click()
    tab.sees("Your steps cost")
    tab.sees("of cases, measure")

    for box in page.get_by_label("Value of").all():
        box.fill("-0.2")
    tab.sees("Next, measure =1+1")
    page.get_by_label("Value of =1+1").fill("2")
    tab.sees("which is above")
    page.get_by_label("No result for =1+1").check()
    tab.sees("Counted as missing: =1+1")

    with page.expect_download() as started:
        tab.press("Chart (SVG)")
    assert SCRIPT in ElementTree.parse(started.value.path()).getroot().itertext()
    tab.press("Print")
    page.frame_locator("iframe.printed").get_by_text("of cases, measure").wait_for(state="attached")
    assert page.locator("img").count() == 0 and page.evaluate("window.hacked") is None

    page.wait_for_url(re.compile("own_steps"))
    page.reload()
    tab.sees("Your steps cost")
    tab.press("Back to the best")
    tab.sees("With one step")
