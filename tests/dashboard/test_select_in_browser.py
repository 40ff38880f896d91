import re

import panel as pn
import pytest

import frugalfit as ff
from frugalfit.display import percent

pytestmark = pytest.mark.browser

SCRIPT = "<img src=x onerror=window.hacked=1>"
RELABEL_WHILE_DRAWING = """() => {
  const widget = Bokeh.Models["panel.models.esm.ReactComponent"].prototype, {watch} = widget
  widget.watch = function (view, name) {
    if (name === "label") {
      widget.watch = watch
      this.data.setv({label: "Relabelled"}, {sync: false})
    }
    watch.apply(this, arguments)
  }
}"""
"""Changes the next Material widget just before it begins to listen."""
ECHO_AN_OLD_LABEL = """() => {
  const {data} = [...Bokeh.documents[0].all_models].find((x) => x.data?.label === "Relabelled")
  for (const label of ["Older", "Newer"]) data.setv({label}, {sync: false})
  data.setv({label: "Older"})
  return data.label
}"""
"""Does as a Material widget that has drawn one update while the next arrived."""
POINTS_DRAWN = """([height, low, high]) => [...Bokeh.index.all_views()].find(({model, el}) =>
  model.y_range?.start === low && model.y_range.end === high && el?.offsetHeight === height
)?.model.id"""
"""The id of the figure that has this height on the page, and these limits."""


def best_saving(result):
    return result.study.money(result.model().utility - result.model([]).utility)


def test_the_points_picture_grows_and_shrinks_with_the_rule_without_being_rebuilt(open_app):
    tab = open_app()
    result = ff.search(ff.example("heart"), progress=False, workers=1)
    tab.sees("Finished: 8,192 models")
    heights, figures = set(), set()
    for costs in ({}, {"age": 900}, {"age": 1, "chest_pain": 900}):
        for name, price in costs.items():
            tab.set_price(name, str(price))
        result = result.reprice(costs=costs)
        options = ff.plots.points(result.rule(), result.study.table).opts.get("plot").kwargs
        drawn = tab.page.wait_for_function(POINTS_DRAWN, arg=[options["height"], *options["ylim"]])
        heights.add(options["height"])
        figures.add(drawn.json_value())
    assert len(heights) == 3 and len(figures) == 1


def test_a_user_edits_prices_and_explores_the_heart_example(open_app):
    tab = open_app()
    result = ff.search(ff.example("heart"), "exhaustive", progress=False, workers=1)
    tab.sees("Finished: 8,192 models")
    tab.sees(best_saving(result))
    tab.sees("search’s own scores")

    tab.set_price("vessels_coloured", "400")
    result = result.reprice(costs={"vessels_coloured": 400})
    tab.sees(best_saving(result))
    tab.set_price("age", "-3")
    tab.sees("The price of 'age' is -3")
    tab.price_box("age").press("Escape")
    tab.sees_price("age", "1.00")

    tab.fill("A miss", "0")
    tab.sees("A miss must be worse than a hit")
    tab.fill("A miss", "1")
    tab.page.get_by_text("A miss must be worse").wait_for(state="hidden")
    tab.page.get_by_label("Use of sex").select_option("never")
    study = result.study.replace(payoffs=ff.Payoffs(0, -2500, -2500, 0), excluded=["sex"])
    result = ff.search(study, "exhaustive", progress=False, workers=1)
    tab.sees("Finished: 4,096 models")
    tab.sees(f"refer above a risk of {percent(result.rule().cutoff)}")
    assert tab.download("league")["utility"].tolist() == pytest.approx(
        list(result.top()["utility"])
    )

    button = tab.table("league").get_by_role("button", name="CSV")
    with tab.page.expect_download():  # a second click must download too
        assert button.evaluate("button => (button.click(), button.ariaBusy)") == "true"
    assert button.get_attribute("aria-busy") == "false"

    tab.table("league").locator("tbody tr").nth(2).click()
    tab.sees("The model you clicked")
    tab.sees(f"{result.model(2).sensitivity:.1%}")
    tab.press("Back to the best")
    tab.page.get_by_role("heading", name="The best model", exact=True).wait_for()
    tab.page.locator(".bk-Canvas").first.click(position={"x": 90, "y": 100})
    tab.sees("The model you clicked")

    tab.page.get_by_role("checkbox", name="rest_ecg").click()
    gap = result.model().utility - result.model(["rest_ecg"]).utility
    tab.sees(f"Your pick does {result.study.money(gap)} a case worse than the best")

    tab.press("Back to the best")  # or the clicked model would stay in view
    tab.sees("What raises its risk")
    tab.choose("Points", "Straight lines")
    tab.sees(best_saving(ff.search(study.replace(learner="linear"), progress=False, workers=1)))
    tab.page.wait_for_url(re.compile("learner=linear"))


@pytest.mark.slow
def test_a_long_search_updates_live_and_stops_and_resumes(open_app):
    tab = open_app(width=1280, height=720)
    tab.sees("at a cost of")
    tab.choose("Heart disease", "83 variables")
    tab.sees("2,532 synthetic patients")
    tab.press("Search settings")
    tab.choose("Automatic", "Every subset")
    tab.sees("would take some")
    tab.table("league").locator("tbody tr").first.wait_for(state="hidden")

    tab.fill("Most evaluations", "100000000")
    tab.sees("Best so far")
    tab.choose("Every subset", "Tabu")
    tab.page.get_by_role("textbox", name="List size").wait_for()
    tab.sees(re.compile(r"Searching: \d+ models"))
    tab.press("Stop")
    tab.sees("Unfinished")
    assert len(tab.download("frequencies")) == 83
    tab.press("Run")
    tab.sees("Searching")
    tab.press("Stop")
    tab.sees("Unfinished")


def test_hostile_names_stay_text(open_app):
    tab = open_app("hostile")
    tab.sees("Finished: 8 models")
    tab.page.evaluate(RELABEL_WHILE_DRAWING)
    tab.press("Rewards")
    tab.sees("Relabelled")
    if pn.__version__.startswith("1.9."):  # later ones send no echo
        assert tab.page.evaluate(ECHO_AN_OLD_LABEL) == "Newer"
    tab.set_price(SCRIPT, "-1")
    tab.sees(f"The price of '{SCRIPT}' is -1")
    tab.page.get_by_role("checkbox", name=SCRIPT).click()
    tab.sees("Your pick does")
    assert "'=1+1" in tab.download("prices")["variable"].tolist()
    assert tab.page.locator("img").count() == 0
    assert tab.page.evaluate("window.hacked") is None

    next_page = tab.table("frequencies").get_by_role("button", name="Next")
    assert not next_page.is_visible()
    tab.choose("Your study", "Heart disease")
    next_page.click()
    tab.table("frequencies").locator("tbody tr").nth(3).wait_for(state="detached")


def test_a_phone_starts_on_the_answer_and_sees_refusals_in_the_sidebar(open_app):
    tab = open_app("hostile", width=390, height=800)
    tab.page.get_by_role("button", name="Open drawer").wait_for()
    tabs = tab.page.get_by_role("tablist").bounding_box()
    assert tabs["x"] + tabs["width"] <= 390  # or the last pages could not be scrolled to
    tab.press("Open drawer")
    tab.fill("Spending limit", "-1")
    tab.sees("The spending limit cannot be -1")
