import asyncio
import html
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import frugalfit as ff
from clinic import clinic, clinic_table
from frugalfit.assessment.holdout.assess import assess_job
from frugalfit.dashboard.select_page import SelectPage
from frugalfit.dashboard.state import State
from frugalfit.files.answer import answer

QUIET = {"workers": 1, "progress": False}


@pytest.fixture
def assessed(monkeypatch):
    """The results whose assessment was started."""
    results = []

    def spy(result, **options):
        results.append(result)
        return assess_job(result, **options)

    monkeypatch.setattr("frugalfit.dashboard.state.state.assess_job", spy)
    return results


def text_of(headline):
    markup = headline.sentence.object + headline.outlook.object + headline.verdicts.object
    return html.unescape("".join(x.rpartition(">")[2] for x in markup.split("<"))).replace("−", "-")


def test_the_headline_has_the_words_and_figures_of_the_other_interfaces():
    page = SelectPage(clinic(currency="$"))
    page.state.wait_for_assessment()
    result = ff.search(page.state.study, **QUIET)
    words, shown = answer(result, ff.assess(result, **QUIET)), text_of(page.headline)
    parts = [words.headline, words.expectation, *words.findings, *words.cautions]
    assert [part for part in parts if part not in shown] == []
    assert "-$" not in shown

    page.state.change(max_cost=0)
    shown = text_of(page.headline)
    assert "Collect nothing." in shown and "Working out" in shown and "beats" not in shown


@pytest.mark.parametrize(
    "edit",
    [
        lambda state: state.change(costs={"age": 4}),
        lambda state: state.change(payoffs=ff.Payoffs(0, -90, -20, 0)),
        lambda state: state.change(criterion="reference"),
        lambda state: setattr(state, "cutoff", "break-even"),
        lambda state: setattr(state, "seed", 3),
    ],
)
def test_any_change_puts_it_out_of_date_before_a_page_hears_and_starts_it_again(edit):
    state, seen = State(clinic()), []
    state.wait_for_assessment()
    state.param.watch(lambda *_: seen.append(state.assessment), ["study", "result"])
    edit(state)
    assert seen and not any(seen)
    found = state.wait_for_assessment()
    options = {"seed": state.seed, "cutoff": state.recipe.cutoff}
    expected = ff.assess(ff.search(state.study, **options, **QUIET), **QUIET)
    pd.testing.assert_frame_equal(found.table(), expected.table())


def test_a_look_at_another_model_keeps_it():
    state = State(clinic())
    assessment = state.wait_for_assessment()
    state.param.update(pick=["age"], selected=("noise",))
    assert state.assessment is assessment and not state.assessing.running


@pytest.mark.parametrize("method", ["auto", "exhaustive"])
def test_it_repeats_the_method_that_was_asked_for(assessed, method):
    state = State(clinic(), method=method)
    state.wait_for_assessment()
    in_python = ff.search(state.study, method, **QUIET)
    assert (state.result.method, state.result.recipe.method) == (in_python.method, method)
    assert [result.recipe.method for result in assessed] == [method]


def test_a_burst_of_edits_is_assessed_once_with_no_call(assessed):
    async def edit_and_idle():
        state = State(clinic())
        state.wait()
        for price in (1, 2, 3):
            state.change(costs={"age": price})
        while state.assessment is None:
            await asyncio.sleep(0.05)
        return state

    with ThreadPoolExecutor(1) as thread:  # A browser test may hold this thread's event loop.
        state = thread.submit(asyncio.run, asyncio.wait_for(edit_and_idle(), 120)).result()
    assert [result.study for result in assessed] == [state.study]


def test_data_that_allow_no_assessment_keep_their_ranking_and_say_why():
    page = SelectPage(
        clinic(clinic_table().assign(died=["yes"] + ["no"] * 239), criterion="reference")
    )
    assert page.state.wait_for_assessment() is None
    assert "is not known. The rows outside one fold hold no events" in text_of(page.headline)


def test_the_reference_criterion_shows_no_splits_and_no_error():
    page = SelectPage(clinic())
    page.settings.layout.open = True
    page.state.wait()
    assert "±" in [x.title for x in page.league.columns]
    page.settings.fields["criterion"].widget.value = "reference"
    assert page.state.wait().study.criterion == "reference"
    assert "±" not in [x.title for x in page.league.columns] and "splits" not in page.scoring.object
    assert page.settings.fields["splits"].widget.disabled


def test_new_labels_change_the_words_and_repeat_no_work(assessed):
    page = SelectPage(clinic(currency="$"))
    state = page.state
    state.change(title="Given during the search")
    utility = state.wait_for_assessment().utility
    state.change(currency="€", action="treat")
    assert not state.search.running and not state.assessing.running and len(assessed) == 1
    assert state.result.study is state.assessment.study is state.study
    assert state.assessment.utility == utility
    assert "€" in text_of(page.headline) and "$" not in text_of(page.headline)
