import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import frugalfit as ff
from frugalfit.dashboard.shrink_page.jobs import shrunk_job
from frugalfit.dashboard.shrink_page.page import ShrinkPage
from frugalfit.dashboard.state import State

HARD = Path(__file__).parents[2] / "data" / "hard-inputs"


def opened(study):
    state = State(study)
    state.search.clear()
    return ShrinkPage(state)


@pytest.fixture
def page(small):
    page = opened(small)
    page.wait()
    yield page
    page.state.search.clear()


def hidden(view):
    return view.layout.styles["--results"] == "hidden"


def test_the_slider_and_the_parameter_move_each_other(page, small):
    assert page.model().penalty == pytest.approx(ff.penalize(small).penalty)
    slider = page.penalty_slider.slider.widget
    slider.value = 200
    expected = ff.penalize(small, 99)
    assert page.model().df == pytest.approx(expected.df)
    assert f"<b>{expected.df:.1f}</b>" in page.penalty_slider.readout.object
    page.penalty = 9
    assert slider.value == 100
    for position in (1, 2, 37, 299):
        slider.value = position
        assert slider.value == position


def test_the_rule_is_the_librarys_for_that_accuracy(page, small):
    page.param.update(penalty=20, accuracy=0.8, by_price=True)
    approximation = ff.penalize(small, 20).approximate(by_price=True)
    expected = approximation.rule(approximation.step_for(0.8))
    np.testing.assert_allclose(page.rule().risk(small.table), expected.risk(small.table))
    assert small.money(expected.cost) in page.approximation.sentence.object
    page.approximation.choose_best()
    variables = page.rule().variables
    steps = page.approximation.steps.frame
    assert variables == steps["variables"][steps["utility"].idxmax()]


@pytest.mark.parametrize("limit", [None, 20])
def test_best_utility_looks_at_every_order_and_within_the_limit(limit):
    study = ff.example("heart").replace(max_cost=limit)
    page = opened(study)
    page.wait()
    page.approximation.choose_best()
    model = ff.penalize(study)
    steps = pd.concat(model.approximate(by_price=x).table() for x in (False, True, "forward"))
    best = steps[steps["cost"] <= (limit or np.inf)].nlargest(1, "utility").iloc[0]
    assert page.rule().variables == best["variables"] != ()
    assert limit or page.by_price == "forward"  # deleting backwards loses the cheap variables


def test_a_new_price_hides_the_old_utilities_and_keeps_the_fit(page):
    base = page.fits.base.value
    cost = page.rule().cost
    page.state.change(costs={"chest_pain": 11})
    assert hidden(page.approximation) and not hidden(page.penalty_plots)
    assert page.rule().cost == pytest.approx(cost + 10)
    assert page.model().cost == page.state.study.costs.total(page.state.study.candidates)
    assert page.fits.base.value is base and not hidden(page.approximation)


def test_splines_go_on_continuous_variables_and_leave_the_study_alone(page, small):
    page.knots = 3
    assert hidden(page.penalty_plots) and hidden(page.approximation)
    curved = {term.name for term in page.model().design.terms if term.kind == "spline"}
    assert curved == {"age", "rest_bp", "cholesterol"}
    assert page.state.study is small


def test_a_simulation_is_redrawn_and_judged_on_its_test_sample(page):
    page.param.update(source="correlated", rival="lasso")
    page.penalty_choice.new_sample()
    population = ff.populations.harrell_correlated()
    study, test = population.study(seed=1), population.test_sample(1)
    assert page.model().df == pytest.approx(ff.penalize(study).df)
    rule = ff.lasso(study).rule()
    wrong = (rule.decide(test) != test["y"]).mean()
    picks = page.approximation.picks.frame
    assert picks["test_utility"].iloc[1] == pytest.approx(-100 * wrong - rule.cost)


def test_validation_runs_on_request_and_goes_when_the_penalty_moves(page, small):
    page.penalty = 5
    page.wait()
    assert page.fits.validation.value is None
    page.fits.validate()
    page.fits.repeat_stepwise()
    page.wait()
    expected = ff.penalize(small, 5).validate(workers=1)
    np.testing.assert_allclose(
        page.checks.indexes.frame["corrected"], expected["corrected"], atol=1e-6
    )
    page.penalty = 6
    assert page.fits.validation.value is None
    assert page.fits.stability.value.resamples == 200
    page.knots = 3
    assert page.fits.stability.value is None


def test_a_hidden_page_does_no_work_until_it_is_shown(page):
    page.shown = False
    page.state.change(excluded=page.state.study.variables[3:])
    page.penalty = 3
    assert not any(x.running for x in (page.fits.base, page.fits.simplified))
    page.shown = True
    page.fits.wait()
    assert len(page.fits.shrunk.value.model.variables) == 3


def test_a_study_with_every_variable_excluded_says_so(small):
    with pytest.raises(ff.InputError, match="use at least one"):
        opened(small.replace(excluded=small.variables)).wait()


def test_a_table_with_no_prices_yet_is_sent_to_the_data_page(small):
    with pytest.raises(ff.InputError, match="a price, on the Data page"):
        opened(ff.Study(small.table, outcome=small.outcome, costs=ff.Costs.of({}))).wait()


@pytest.mark.parametrize(
    "name",
    ["complete_separation", "duplicate_and_collinear", "more_predictors_than_events", "six_events"],
)
def test_awkward_data_with_no_payoffs_is_drawn(name):
    page = opened(ff.Study(HARD / name / "data.csv", outcome="outcome"))
    page.penalty_plots.numbers.open = True
    page.penalty = 0
    page.wait()
    page.layout.get_root()
    assert "Give payoffs" in page.approximation.sentence.object
    assert "nan" not in page.penalty_slider.readout.object


def test_penalties_that_are_overtaken_are_never_fitted_or_shown_as_current(page, monkeypatch):
    go = threading.Event()
    fitted = []
    shown = []

    def slow_job(base, penalty):
        go.wait(30)
        fitted.append(penalty)
        yield from shrunk_job(base, penalty)

    monkeypatch.setattr("frugalfit.dashboard.shrink_page.state.shrunk_job", slow_job)
    page.fits.shrunk.param.watch(lambda x: shown.append(x.new and x.new.penalty), "value")
    for penalty in (1, 2, 3):
        page.penalty = penalty
    assert page.penalty_plots.layout.styles["opacity"] == "0.5"
    go.set()
    page.wait()
    assert 2 not in fitted and shown == [None, 3]
    assert page.penalty_plots.layout.styles["opacity"] == "1"


@pytest.mark.parametrize("rival", ["garrote", "entry"])
def test_constraints_are_kept_or_flagged(small, rival):
    page = opened(small.replace(interactions=[("age", "sex")], required=["age"], max_cost=3))
    page.param.update(rival=rival, chosen_by="cv", accuracy=1)
    page.wait()
    assert "above the spending limit" in page.approximation.sentence.object
    page.approximation.choose_best()
    assert "above the spending limit" not in page.approximation.sentence.object
    assert "age" in page.rule().variables and page.rule().cost <= 3
