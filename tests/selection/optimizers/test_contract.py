"""What every optimizer promises, a user's own included."""

import functools

import pytest
from pandas.testing import assert_frame_equal

import frugalfit as ff
from frugalfit.runs import jobs
from frugalfit.scoring.criteria import CrossValidation
from frugalfit.selection.recipe import Recipe
from frugalfit.selection.search import search_job
from oracle import thirds, toy_study


class Reckless(ff.Optimizer):
    """Ignores every constraint, repeats itself, and never ends."""

    def propose(self, problem, run):
        while True:
            subsets = [run.rng.getrandbits(len(problem.variables) + 1) for _ in range(4)]
            yield ff.Request([*subsets, problem.random(run.rng)] * 2, splits=6)
            yield ff.Request([])


OPTIMIZERS = [
    ff.Race(),
    ff.Annealing(),
    ff.Annealing(adaptive=False, n_star=3),
    ff.ImprovedAnnealing(),
    ff.ImprovedAnnealing(shared_splits=True),
    ff.Genetic(population=10),
    ff.Genetic(population=7, crossover="simple", elitist=False, kept=0.5),
    ff.Tabu(),
    ff.Tabu(shared_splits=True, n_star=6),
    Reckless(),
]
pytestmark = pytest.mark.parametrize("optimizer", OPTIMIZERS, ids=repr)
study_of = functools.cache(toy_study)


@pytest.mark.parametrize("budget", [1, 2, 50, 777])
def test_the_budget_is_never_exceeded(optimizer, budget):
    result = ff.search(study_of(8), optimizer, evaluations=budget)
    assert result.evaluations <= budget
    assert result.finished
    assert result.top(1)["splits"][0] == 48


def test_the_same_seed_gives_the_same_result(optimizer):
    first, again, other = (
        ff.search(study_of(12), optimizer, evaluations=600, seed=s) for s in (1, 1, 2)
    )
    assert_frame_equal(first.top(None), again.top(None), check_exact=True)
    assert not first.top().equals(other.top())


def test_constraints_are_always_met(optimizer):
    study = study_of(10).replace(required=["x7"], excluded=["x0"], max_cost=1.8)
    result = ff.search(study, optimizer, evaluations=900)
    scored = result.reprice(required=[], excluded=[], max_cost=None).top(None)
    assert all("x7" in names and "x0" not in names for names in scored["variables"])
    assert scored["cost"].max() <= 1.8


def test_a_cap_of_two_among_65(optimizer):
    study = study_of(65)
    study = study.replace(costs=dict.fromkeys(study.variables, 1.0), max_cost=2)
    scored = ff.search(study, optimizer, evaluations=1500).reprice(max_cost=None).top(None)
    assert scored["size"].max() == 2


@pytest.mark.parametrize("variables", [1, 63, 64, 65, 300])
def test_any_number_of_variables(optimizer, variables):
    study = study_of(variables)
    last = study.variables[-1]
    study = study.replace(required=[last] * (variables > 1), max_cost=5)
    top = ff.search(study, optimizer, evaluations=400, splits=6).top(3)
    assert last in top["variables"][0]
    assert_frame_equal(top, ff.evaluate(study, top["variables"], splits=6), check_exact=True)


@pytest.mark.parametrize("changes", [{"max_cost": 0}, {"required": ["x0", "x1"]}], ids=str)
def test_a_problem_with_one_answer_ends(optimizer, changes):
    result = ff.search(study_of(2).replace(**changes), optimizer, evaluations=300)
    assert list(result.top()["variables"]) == [tuple(changes.get("required", ()))]


def test_listed_splits_the_reference_criterion_and_a_time_limit(optimizer):
    study = study_of(7)
    for options in (
        {"splits": thirds(400, 2), "evaluations": 500},
        {"criterion": "reference", "evaluations": 200},
        {"seconds": 0.02},
    ):
        assert ff.search(study, optimizer, **options).finished


def test_a_stopped_run_resumes_to_the_unbroken_result_without_repeating_work(
    optimizer, monkeypatch
):
    study = study_of(12)
    rounds = []
    add_rounds = CrossValidation.add_rounds

    def counting(self, subsets, tallies, start, stop, halt):
        rounds.append(len(subsets) * (stop - start))
        return add_rounds(self, subsets, tallies, start, stop, halt)

    monkeypatch.setattr(CrossValidation, "add_rounds", counting)
    monkeypatch.setattr(jobs.Pace, "due", lambda _: True)
    unbroken = ff.search(study, optimizer, evaluations=1200, workers=1)
    work = sum(rounds)
    rounds.clear()
    job = search_job(study, Recipe(optimizer, evaluations=1200), workers=1)
    stopped = next(snapshot.value for snapshot in job if snapshot.fraction > 0.4)
    job.close()
    resumed = ff.search(study, resume=stopped, workers=1)
    assert not stopped.finished
    assert resumed.evaluations == unbroken.evaluations
    assert_frame_equal(resumed.top(None), unbroken.top(None), check_exact=True)
    assert sum(rounds) == work
