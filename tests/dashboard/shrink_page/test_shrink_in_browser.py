import pytest

import frugalfit as ff

pytestmark = pytest.mark.browser


def open_shrink(open_app, name):
    tab = open_app(name)
    tab.sees("Finished")
    tab.page.get_by_role("tab", name="Shrink").click()
    tab.sees("of the full model.")
    return tab


def test_a_user_shrinks_a_simulation_and_downloads_a_rule(open_app):
    tab = open_shrink(open_app, "hostile")
    tab.press("Choose the variables")
    assert len(tab.download("coefficients")) == 4
    assert tab.page.locator("img").count() == 0
    assert tab.page.evaluate("window.hacked") is None

    tab.choose("The sidebar’s study", "5 splines")
    study = ff.populations.harrell_splines().study()
    tab.sees(f"{ff.penalize(study).df:.1f} of 15")
    slider = tab.page.locator(".penalty-slider")
    slider.get_by_role("slider").press("Home")
    tab.sees(f"{ff.penalize(study, 0).aicc:.1f}")
    slider.get_by_role("slider").press("End")
    tab.sees(f"{ff.penalize(study, 999).df:.1f}")
    slider.get_by_role("button", name="Best").click()

    approximation = ff.penalize(study).approximate()
    row = tab.table("approximation").locator("tbody tr").nth(2)
    accuracy = f"{approximation.steps['r2'][3]:.1%}"
    row.get_by_text(accuracy).click()
    tab.sees(f"to keep {accuracy}")
    with tab.page.expect_download() as started:
        tab.press("Download the rule")
    rule = ff.Rule.from_json(started.value.path().read_text())
    expected = approximation.rule(3).coefficients.to_dict()
    assert rule.coefficients.to_dict() == pytest.approx(expected, abs=1e-6)

    tab.table("validation").get_by_role("button", name="Run").click()
    tab.sees("each choosing its own penalty")
    assert "test_sample" in tab.download("validation")
