import math
import re
from dataclasses import replace
from xml.etree import ElementTree

import holoviews as hv
import numpy as np
import pandas as pd
import pytest

import frugalfit as ff

NAMES = [
    "<img src=x onerror=window.hacked=1> & $a$",
    "a_very_long_name_of_a_laboratory_measurement_taken_on_admission_in_mmol_per_litre" * 2,
    "W" * 70,
    "血液検査の結果" * 4,
    "Артериальное давление\n при поступлении\x07",
]


def texts(path):
    root = ElementTree.fromstring(ff.plots.flow_chart(path).svg)
    return [x.text for x in root.iter("{http://www.w3.org/2000/svg}text")]


@pytest.fixture(scope="module")
def awkward():
    """Pathways of no variable, one step and five steps, whose every word is awkward."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(500, 5))
    table = dict(zip(NAMES, values.T, strict=True))
    table["y"] = (rng.logistic(size=500) < values.sum(axis=1)).astype(int)
    study = ff.Study(
        pd.DataFrame(table),
        outcome="y",
        costs=dict.fromkeys(NAMES, 1234.5),
        payoffs=ff.Payoffs(tp=0, fn=-9e5, fp=-1e5, tn=0),
        title=NAMES[1],
        action="refer urgently to the cardiology outpatient clinic",
        no_action=NAMES[0],
        currency="CHF",
    )
    path = ff.pathway(ff.search(study, workers=1, progress=False), 1, progress=False)
    five = path.with_steps([[name] for name in study.variables], progress=False)
    return [path.reprice(max_cost=0), path, five]


def test_the_chart_gives_each_step_and_its_shares_add_up(path):
    shown = texts(path)
    assert [x for x in shown if x in path.variables] == [x for s in path.steps for x in s.variables]
    bills = [path.costs.total(step.rule.variables) for step in path.steps]
    assert "+" + path.study.money(bills[1] - bills[0]) in shown
    limits = [float(x) for x in re.findall(r"Risk (?:above )?([\d.]+)%", "\n".join(shown))]
    assert limits == pytest.approx([100 * x for s in path.steps for x in (s.low, s.high)])

    cases = path.predict(path.study.table, finished=True)
    counted = [
        100 * ((cases["step"] == number) & (cases["decision"] == decision)).mean()
        for number in range(1, len(path.steps) + 1)
        for decision in (path.no_action, path.action)
    ]
    exits = [int(x) for x in re.findall(r"(\d+)% of all cases", "\n".join(shown))]
    assert exits == pytest.approx(counted, abs=1.01) and sum(exits) == 100
    assert f"For {sum(exits[2:])}% of cases, measure" in shown


def test_an_exit_that_no_risk_can_take_is_left_out(path):
    first = replace(path.steps[0], low=0.0)
    changed = replace(path, steps=(first, *path.steps[1:]))
    count = sum(x.endswith("or less") for x in texts(changed))
    assert count == len(path.steps) - 1


def test_a_loaded_pathway_has_the_same_chart_and_only_svg_is_written(path, tmp_path):
    path.save(tmp_path / "pathway.json")
    loaded = ff.load(tmp_path / "pathway.json")
    ff.plots.flow_chart(loaded).save(tmp_path / "chart.svg")
    assert (tmp_path / "chart.svg").read_text("utf-8") == ff.plots.flow_chart(path).svg
    with pytest.raises(ff.InputError, match=r"End its name in \.svg"):
        ff.plots.flow_chart(path).save(tmp_path / "chart.png")
    with pytest.raises(ff.InputError, match="needs a pathway"):
        ff.plots.flow_chart(path.result)
    with pytest.raises(ff.InputError, match="read from JSON"):
        ff.plots.utility_by_steps(loaded)


FAULTS = """() => [...document.querySelectorAll("svg")].filter(x => x.checkVisibility()).flatMap(svg => {
  const frame = svg.getBoundingClientRect()
  const boxes = [...svg.querySelectorAll("text")].map(x => [x.textContent, x.getBoundingClientRect()])
  return boxes.flatMap(([text, a], k) => {
    const outside = a.left < frame.left - 1 || a.right > frame.right + 1 || a.bottom > frame.bottom + 1
    const touching = boxes.slice(0, k).some(([, b]) =>
      a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 3 && b.top < a.bottom - 3)
    return outside || touching || a.height < 11 ? [text] : []
  })
})"""  # noqa: E501


@pytest.mark.browser
def test_awkward_names_stay_text_and_nothing_overlaps_on_a_desk_or_a_phone(awkward, chromium):
    assert [len(x.steps) for x in awkward] == [1, 1, 5]
    assert "Measure nothing" in texts(awkward[0])
    assert "W" * 70 in "".join(texts(awkward[2]))
    page = chromium.new_page()
    page.set_content("".join(x._repr_html_() for x in awkward))
    for width in (800, 350):
        page.set_viewport_size({"width": width, "height": 900})
        assert page.locator("svg").filter(visible=True).count() == 3
        assert page.evaluate(FAULTS) == []
    assert page.locator("img").count() == 0
    page.close()


def test_the_plots_draw_the_planners_figures(path):
    _, later, fixed, star = ff.plots.utility_by_steps(path).values()
    assert fixed["y"].tolist() == pytest.approx([path.result.model().utility])
    assert later["x"].tolist() == [2, 3] and star["y"].tolist() == [path.utility]
    table = path.tradeoff(progress=False)
    plot = ff.plots.mistakes_by_spending(path)
    *_, staged, rules, star = plot.values()
    assert [*rules["y"], *staged["y"]] == table["mistakes"].tolist()
    assert star["x"].tolist() == [path.mean_spending]
    hv.render(plot)


def test_a_report_lets_a_reader_follow_the_pathway_by_hand(path):
    assessment = ff.assess(path, folds=2, progress=False)
    page = ff.report(path, assessment=assessment).partition("<script>")[0]
    assert "<svg" in page and "<h2>The rule</h2>" not in page
    assert path.study.money(abs(assessment.over_fixed.value)) in page
    totals = map(float, re.findall(r"If the total is (?:above )?(-?[\d.]+)", page))
    limits = [x for step in path.steps for x in dict.fromkeys([step.high, step.low])]
    assert [1 / (1 + math.exp(-x)) for x in totals] == pytest.approx(limits, abs=2e-4)
    assert page.count("This case") == len(path.steps)
    for work in (path.result, path.with_steps([path.variables], progress=False)):
        with pytest.raises(ff.InputError, match="not an assessment of this"):
            ff.report(work, assessment=assessment)
