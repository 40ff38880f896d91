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
    return [page.luck, page.cheaper, page.prices, page.payoffs, page.thresholds, page.providers]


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
    root = page.luck.picture.__panel__().get_root(Document())
    page.wait()
    page.state.change(costs={"marker": 2.5}, payoffs=ff.Payoffs(0, -70, -20, 0))
    page.wait()
    result = ff.search(page.state.study, **QUIET)
    assessment = ff.assess(result, **QUIET)
    for section, table, expected in [
        (page.prices, page.prices.table, ff.break_even_prices(result, **QUIET)),
        (page.payoffs, page.payoffs.models, ff.payoff_map(result, **QUIET)),
        (page.thresholds, page.thresholds.benefits, ff.decision_curve(assessment)),
        (page.providers, page.providers.flags, ff.compare_providers(result, "hospital")),
    ]:
        pd.testing.assert_frame_equal(table.frame, expected.table)
        assert all(text in said(section) for text in [expected.headline, *expected.notes])
    assert ff.frontier(result, **QUIET).headline in said(page.cheaper)
    pd.testing.assert_frame_equal(page.luck.gains.frame, assessment.table())
    [plot] = root.select({"type": Plot})
    *_, dots, diamond = (x.data_source.data for x in plot.renderers if isinstance(x.glyph, Scatter))
    np.testing.assert_allclose(dots["x"], assessment.table()["utility"])
    np.testing.assert_allclose(diamond["x"], result.top(1)["utility"])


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
    assert not page.inquiry.work.busy
    page.shown = True
    assert page.cheaper.found is None
    page.wait()
    assert page.cheaper.found.study is page.state.study


def test_the_provider_column_and_the_funnel_follow_their_parameters(page):
    assert page.provider_column == page.column_field.widget.value == "hospital"
    page.column_field.widget.value = "ward"
    page.funnel_model = "full"
    assert page.providers.found is None and page.cheaper.found is not None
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
    assert page.provider_column is None and page.luck.found.study is page.state.study


def test_an_unfinished_search_is_assessed_only_on_request():
    page = TrustPage(wards())
    page.state.param.update(method="exhaustive", evaluations=5 * 48)
    page.wait()
    assert page.luck.found is page.cheaper.found is None
    page.run()
    page.wait()
    assert "unfinished" in page.headline.outlook.object and page.cheaper.found is not None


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
    page, seen = TrustPage(wards()), []
    page.inquiry.param.watch(
        lambda _: seen.append([x.found is not None for x in sections(page)]), "answered"
    )
    page.state.wait()
    page.inquiry.wait()
    assert [sum(shown) for shown in seen] == [1, 2, 3, 4] and page.luck.found is None
    assert page.luck.body not in page.luck.layout and page.prices.body in page.prices.layout


def test_new_labels_change_the_words_and_repeat_no_work(page):
    table = page.prices.found.table
    page.state.change(currency="€", title="Renamed")
    assert not page.inquiry.work.busy and page.prices.found.table is table
    assert all(section.found.study is page.state.study for section in sections(page))
    assert "€" in said(page.cheaper)


def test_another_cutoff_is_asked_again(page):
    page.state.cutoff = "break-even"
    assert page.inquiry.work.busy and page.prices.found is None


def test_stop_ends_the_other_questions_too_and_run_takes_them_up(page):
    page.state.change(costs={"marker": 2.5})
    page.state.wait()
    assert page.inquiry.work.busy
    for _ in range(2):
        page.run_bar._stop.clicks += 1
    assert not page.inquiry.work.busy and "Press Run" in said(page.cheaper)
    page.run()
    page.wait()
    assert page.prices.table.frame is not None and "Press Run" not in said(page.cheaper)
