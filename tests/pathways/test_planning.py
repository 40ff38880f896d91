"""Planning: what it gains, the constraints, new prices, and steps that the user gives."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import frugalfit as ff
from frugalfit.models.learners.linear import LinearLearner
from frugalfit.models.learners.points import PointsLearner
from frugalfit.pathways.planned import pathway_job


def plan(result, *arguments, **options):
    return ff.pathway(result, *arguments, **options, progress=False)


def step_of(path):
    return {name: k for k, step in enumerate(path.steps) for name in step.variables}


def test_steps_truly_gain_about_what_is_promised(population):
    path = plan(ff.search(population.study(1500, 2), progress=False))
    truth = population.utility(path) - population.utility(path.fixed_rule)
    assert truth > 0.1
    assert path.gain == pytest.approx(truth, abs=0.2)


def test_its_figures_are_those_of_the_studys_rows(path, result):
    found = path.predict(result.study.table)
    for number, step in enumerate(path.steps, 1):
        ends = found["decision"][found["step"] == number]
        assert step.share == pytest.approx((found["step"] >= number).mean())
        assert step.acted == pytest.approx((ends == "act").sum() / len(found))
        assert step.dismissed == pytest.approx((ends == "do not act").sum() / len(found))
    assert path.mean_spending == pytest.approx(path.spending(result.study.table).mean())
    assert path.utility == pytest.approx(result.top(1)["utility"].item() + path.gain)
    by_steps = path.by_steps()
    assert by_steps["limit"].tolist() == [1, 2, 3]
    assert by_steps["utility"].is_monotonic_increasing
    assert by_steps["utility"].iloc[-1] == pytest.approx(path.utility)
    assert ff.Pathway.from_json(path.to_json()).steps == path.steps


def test_one_step_is_the_fixed_rule(result):
    for path in (plan(result, 1), plan(result, 3, step_cost=50)):
        (step,) = path.steps
        assert step.rule == result.rule()
        assert path.gain == 0


def test_the_studys_constraints_hold(result, path):
    late, first = path.steps[-1].variables[0], path.steps[0].variables[0]
    study = result.study.replace(required=[late], excluded=[first], max_cost=0.9 * path.bills[-1])
    found = plan(ff.search(study, progress=False), step_cost=0.05)
    assert step_of(found)[late] == 0
    assert first not in found.variables
    assert found.spending(study.table).max() <= study.max_cost


@pytest.mark.parametrize("share", [0, 0.6, 0.85])
def test_mean_spending_is_capped(result, path, share):
    cap = share * path.mean_spending
    found = plan(result, max_mean_cost=cap)
    assert 0.6 * cap <= found.spending(result.study.table).mean() <= cap + 1e-9
    assert found.fixed_rule.cost <= cap
    assert found.gain >= 0


def test_a_variable_can_be_made_to_follow_another(result, path):
    first, late = path.steps[0].variables[0], path.steps[-1].variables[0]
    found = plan(result, after={first: late})
    assert step_of(found)[late] < step_of(found)[first]
    assert first not in found.fixed_rule.variables


def test_repricing_equals_planning_afresh_and_repeats_no_fit(result, path, monkeypatch):
    changes = {"costs": {path.steps[0].variables[0]: 2.0}, "payoffs": ff.Payoffs(0, -90, -30, 0)}
    afresh = plan(ff.search(result.study.replace(**changes), progress=False))
    repriced = path.reprice(**changes)
    assert repriced.steps == afresh.steps != path.steps
    monkeypatch.setattr(PointsLearner, "fit", None)
    monkeypatch.setattr(LinearLearner, "_fit_all_rows", None)
    back = repriced.reprice(costs=result.study.costs, payoffs=result.study.payoffs)
    assert back.steps == path.steps


def test_steps_that_the_user_gives_are_valued_alike(path):
    names = [step.variables for step in path.steps]
    same = path.with_steps(names)
    assert same.steps == path.steps
    assert same.utility == pytest.approx(path.utility)
    joined = path.with_steps([names[0] + names[1], [], *names[2:]])
    assert set(joined.steps[0].variables) == {*names[0], *names[1]}
    assert joined.utility < path.utility
    assert path.with_steps([]).variables == ()


def test_the_tradeoff_has_the_pathway_below_the_fixed_rules(path):
    table = path.tradeoff(progress=False)
    fixed, staged = (table[table["kind"] == kind] for kind in ("fixed rule", "pathway"))
    assert all(a > b for a, b in pairwise(fixed["mistakes"]))
    assert len(staged) > 4
    own = staged[np.isclose(staged["spending"], path.mean_spending)]
    assert own["mistakes"].item() == pytest.approx(path.mistakes)
    assert path.mistakes < np.interp(path.mean_spending, fixed["spending"], fixed["mistakes"])


@pytest.mark.parametrize(
    "settings",
    [
        {"learner": "linear"},
        {"learner": "trees"},
        {"learner": LogisticRegression()},
        {"criterion": "crossval"},
        {"criterion": "crossval", "learner": "points"},
    ],
    ids=str,
)
def test_every_learner_gains(settings):
    population = ff.populations.simulated(4, "dense", 0.3, seed=3)
    study = population.study(500, 1, **settings)
    with ThreadPoolExecutor(2) as executor:
        path = plan(ff.search(study, progress=False), 2, executor=executor)
    table, risk = population.draw(20_000, 9)
    gains = risk * -study.payoffs.fn + (1 - risk) * study.payoffs.fp
    worth = [np.mean(x.decide(table) * gains - x.spending(table)) for x in (path, path.fixed_rule)]
    assert path.learner == study.learner_name
    assert worth[0] > worth[1] + 0.1


def test_a_case_control_sample_is_planned_for_its_population(population):
    table = population.sample(5000, 4)
    table = table[(table["y"] == 1) | (table.index % 3 == 0)]
    path = plan(ff.search(population.study().replace(table=table, prevalence=0.3), progress=False))
    assert path.mean_spending == pytest.approx(path.spending(population.sample()).mean(), rel=0.1)
    assert population.utility(path) > population.utility(path.fixed_rule) + 0.1


def test_the_job_can_be_stopped_before_it_has_a_value(result):
    job = pathway_job(result)
    assert next(job).value is None
    job.close()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"steps": 0}, "steps=0 cannot be used"),
        ({"step_cost": -1}, "step_cost is -1"),
        ({"max_mean_cost": "3"}, "max_mean_cost is '3'"),
        ({"after": ["x1"]}, "Give a dict"),
        ({"after": {"x11": "x2"}}, "'x11' is not a priced variable"),
        ({"after": {"x1": "x2", "x2": ["x1"]}}, "'x1' after 'x2' after 'x1'"),
        ({"after": {"x5": "x2"}}, "'x5' is required"),
        ({"max_mean_cost": 0}, "above max_mean_cost"),
    ],
)
def test_bad_options_are_refused(result, options, message):
    with pytest.raises(ff.InputError, match=message):
        plan(result.reprice(required=["x5"]), **options)


def test_given_steps_must_meet_the_constraints(result):
    path = plan(result.reprice(required=["x5"], max_cost=2.5), after={"x1": "x2"})
    for steps, message in [
        ([["x2"], ["x5"]], "first step must have 'x5'"),
        ([["x5"], ["x5"]], "in two steps"),
        ([["x5"], ["x1", "x2"]], "'x1' must come in a step after 'x2'"),
        ([["x5", "x2"], ["x1", "x3", "x4", "x6", "x7", "x8"]], "dearest route"),
        ("x5", "Give lists"),
    ]:
        with pytest.raises(ff.InputError, match=message):
            path.with_steps(steps)


def test_pure_noise_buys_nothing():
    for seed in range(3):
        generator = np.random.default_rng(seed)
        table = pd.DataFrame(generator.normal(size=(400, 6)), columns=list("abcdef"))
        table["y"] = generator.random(400) < 0.3
        costs = dict.fromkeys("abcdef", 0.3)
        study = ff.Study(table, outcome="y", costs=costs, payoffs=ff.Payoffs(0, -50, -30, 0))
        path = plan(ff.search(study, progress=False))
        assert path.variables == ()
        assert not path.spending(table).any()


def test_a_fixed_cutoff_lies_in_every_band(result):
    path = plan(result.reprice(cutoff=0.4))
    assert path.cutoff == 0.4
    assert all(step.low <= 0.4 <= step.high for step in path.steps)


def test_the_fixed_rule_is_kept_where_quick_fits_mislead(result, path, monkeypatch):
    """Here they take each variable for another."""
    honest = LinearLearner.log_odds

    def misleading(learner, subsets):
        bits = np.unpackbits(subsets, axis=1, bitorder="little")
        bits[:, :8] = np.roll(bits[:, :8], 3, axis=1)
        return honest(learner, np.packbits(bits, axis=1, bitorder="little"))

    monkeypatch.setattr(LinearLearner, "log_odds", misleading)
    found = plan(ff.search(result.study, progress=False))
    assert [step.rule for step in found.steps] == [path.fixed_rule]
    assert not found.by_steps()["gain"].any()
