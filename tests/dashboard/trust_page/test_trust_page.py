import html
import re

import numpy as np
import pandas as pd
import pytest
from bokeh.document import Document
from bokeh.models import Plot, Scatter

import frugalfit as ff
from clinic import clinic, clinic_table
from frugalfit.dashboard.trust_page.page import TrustPage

QUIET = {"workers": 1, "progress": False}


def wards(**changes):
    table = clinic_table()
    return clinic(table.assign(hospital=[f"H{row % 6}" for row in table.index]), **changes)


def sections(page):
    return [
        page.performance,
        page.subgroups,
        page.optimism,
        page.frontier,
        page.break_even,
        page.payoff_map,
        page.thresholds,
        page.providers,
    ]


def said(section):
    return html.unescape(re.sub("<.*?>", "", section.summary.object)).replace("−", "-")


@pytest.fixture
def page():
    page = TrustPage(wards())
    page.wait()
    return page


@pytest.mark.parametrize("criterion", ["crossval", "reference"])
def test_each_part_shows_what_the_library_says_after_an_edit(criterion):
    page = TrustPage(wards(criterion=criterion))
    root = page.optimism.picture.__panel__().get_root(Document())
    page.wait()
    page.state.change(costs={"marker": 2.5}, payoffs=ff.Payoffs(0, -70, -20, 0))
    page.wait()
    result = ff.search(page.state.study, **QUIET)
    assessment = ff.assess(result, **QUIET)
    for section, table, expected in [
        (page.break_even, page.break_even.table, ff.break_even_prices(result, **QUIET)),
        (page.payoff_map, page.payoff_map.models, ff.payoff_map(result, **QUIET)),
        (page.thresholds, page.thresholds.benefits, ff.decision_curve(assessment)),
        (page.providers, page.providers.flags, ff.compare_providers(result, "hospital")),
    ]:
        pd.testing.assert_frame_equal(table.frame, expected.table)
        assert all(text in said(section) for text in [expected.headline, *expected.notes])
    assert ff.frontier(result, **QUIET).headline in said(page.frontier)
    pd.testing.assert_frame_equal(page.optimism.gains.frame, assessment.table())
    [plot] = root.select({"type": Plot})
    *_, dots, diamond = (x.data_source.data for x in plot.renderers if isinstance(x.glyph, Scatter))
    np.testing.assert_allclose(dots["x"], assessment.table()["gain"][1:])
    np.testing.assert_allclose(diamond["x"], result.top(1)["utility"] - assessment.nothing.utility)


def test_an_edit_hides_every_answer_at_once_and_none_comes_back_stale(page):
    assert all(section.found is not None for section in sections(page))
    page.state.change(costs={"age": 9})
    for section in sections(page):
        assert section.body.styles["--results"] == "hidden" and "Working it out" in said(section)
    page.wait()
    assert all(section.found.study is page.state.study for section in sections(page))


def test_a_hidden_page_does_no_work_and_catches_up(page):
    page.state.change(costs={"age": 9})
    page.shown = False
    page.state.change(costs={"age": 8})
    assert not page.analyses.task.running
    page.shown = True
    assert page.frontier.found is None
    page.wait()
    assert page.frontier.found.study is page.state.study


def test_the_provider_column_and_the_funnel_follow_their_parameters(page):
    assert page.provider_column == page.column_field.widget.value == "hospital"
    page.column_field.widget.value = "ward"
    page.funnel_model = "full"
    assert page.providers.found is None and page.frontier.found is not None
    page.wait()
    assert "Of 3 providers" in said(page.providers) and page.model_field.widget.value == "full"
    page.provider_column = "noise"
    page.wait()
    assert "two or more providers" in said(page.providers)
    page.provider_column = None
    assert "Choose the column" in said(page.providers)
    assert page.providers.body not in page.providers.layout


def test_other_data_drops_a_column_that_it_lacks(page):
    page.state.study = clinic()
    page.wait()
    assert page.provider_column is None and page.optimism.found.study is page.state.study


def test_an_unfinished_search_is_assessed_only_on_request():
    page = TrustPage(wards())
    page.state.param.update(method="exhaustive", evaluations=5 * 48)
    page.wait()
    assert page.optimism.found is page.frontier.found is None
    page.run()
    page.wait()
    assert "unfinished" in page.headline.outlook.object and page.frontier.found is not None


@pytest.mark.parametrize(
    "changes", [{"max_cost": 0}, {"required": ["age", "marker", "ward", "noise"]}]
)
def test_a_study_that_allows_one_model_has_every_answer(changes):
    page = TrustPage(wards(**changes))
    page.layout.get_root(Document())
    page.wait()
    assert all(section.found is not None for section in sections(page))


def test_a_study_without_payoffs_waits_for_them():
    page = TrustPage(wards(payoffs=None))
    page.wait()
    assert all(section.found is None for section in sections(page))
    assert "fill in the two boxes" in page.headline.warnings.object
    page.state.change(payoffs=ff.Payoffs(0, -50, -20, 0))
    assert not page.headline.warnings.visible
    page.wait()
    assert all(section.found is not None for section in sections(page))


def test_each_answer_is_shown_before_the_next_is_known():
    page = TrustPage(wards())
    seen = []

    def count(*_):
        seen.append(sum(section.found is not None for section in sections(page)))

    page.state.wait()
    page.analyses.task.param.watch(count, "running")
    page.analyses.task.wait()
    assert seen == [1, 2, 3, 4] and page.optimism.found is None
    assert (
        page.optimism.body not in page.optimism.layout
        and page.break_even.body in page.break_even.layout
    )


def test_new_labels_change_the_words_and_repeat_no_work(page):
    table = page.break_even.found.table
    page.state.change(currency="€", title="Renamed")
    assert not page.analyses.task.running and page.break_even.found.table is table
    assert all(section.found.study is page.state.study for section in sections(page))
    assert "€" in said(page.frontier)


def test_another_cutoff_is_asked_again(page):
    page.state.cutoff = "break-even"
    assert page.analyses.task.running and page.break_even.found is None


def test_stop_ends_the_other_questions_too_and_run_takes_them_up(page):
    page.state.change(costs={"marker": 2.5})
    page.state.wait()
    assert page.analyses.task.running
    page.run_bar.press("Stop")
    assert page.run_bar.action == "Run"
    assert not page.analyses.task.running and "Press Run" in said(page.frontier)
    page.run()
    page.wait()
    assert page.break_even.table.frame is not None and "Press Run" not in said(page.frontier)
    assert page.run_bar.action == ""


def test_the_held_out_cases_and_the_groups_follow_the_users_choices():
    days = pd.date_range("2022-01-01", periods=240).strftime("%d/%m/%Y")
    page = TrustPage(clinic(clinic_table().assign(seen=days)))
    state = page.state
    page.wait()
    assert state.assessment.held_out == "folds" and page.subgroups.found.column == "age"
    page.holdout.choice.widget.value = "period:seen"
    page.holdout.since.widget.value = "soon"
    assert "'soon'" in page.holdout.since.refusal and state.since is None
    page.holdout.since.widget.value = "1/6/2022"
    page.group_field.widget.value = "ward"
    assert page.performance.found is None and page.subgroups.found is None
    page.wait()
    expected = ff.assess(state.result, period="seen", since="2022-06-01", **QUIET)
    pd.testing.assert_frame_equal(page.performance.table.frame, expected.performance.reset_index())
    pd.testing.assert_frame_equal(page.subgroups.table.frame, expected.by("ward").table)

    page.policy = "pathway"
    page.wait()
    expected = ff.assess(ff.pathway(state.result), period="seen", since="2022-06-01", **QUIET)
    assert expected.headline in said(page.performance)
    pd.testing.assert_frame_equal(page.subgroups.table.frame, expected.by("ward").table)

    state.study = clinic()
    assert state.wait_for_assessment().held_out == "folds"
    assert page.holdout.choice.widget.value == "folds"
