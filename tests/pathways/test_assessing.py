"""Assessing a pathway repeats its planning, and compares it with the fixed rule case by case."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest

import frugalfit as ff
from frugalfit.assessment.holdout.cases import outer_folds


@pytest.fixture(scope="module")
def assessment(path):
    return ff.assess(path, folds=3, workers=1, progress=False)


def earned(study, policy, table):
    acted = policy.decide(table)
    errors = np.where(table["y"] == 1, study.payoffs.fn * ~acted, study.payoffs.fp * acted)
    return errors - policy.spending(table)


def test_it_equals_planning_without_each_fold_by_hand(path, assessment):
    study = path.study
    folds = outer_folds(study, 3, 0)
    amounts = np.empty((2, folds.size))
    for fold in range(3):
        own = ff.pathway(ff.search(study.take(folds != fold), progress=False), progress=False)
        cases = study.table[folds == fold]
        amounts[:, folds == fold] = [earned(study, x, cases) for x in (own, own.fixed_rule)]
    assert assessment.utility == pytest.approx(amounts[0].mean())
    assert assessment.over_fixed.value == pytest.approx(np.mean(amounts[0] - amounts[1]))
    assert assessment.table().set_index("buy")["utility"]["fixed"] == pytest.approx(
        amounts[1].mean()
    )
    assert "the best fixed rule" in " ".join(assessment.verdicts)
    assert assessment.variables == path.variables


def test_a_test_table_judges_the_pathway_itself(population, result):
    path = ff.pathway(result, max_mean_cost=0.5, step_cost=0.02, progress=False)
    test = population.sample(3000, 77)
    found = ff.assess(path, test=test, folds=2, progress=False)
    gains = earned(path.study, path, test) - earned(path.study, path.fixed_rule, test)
    assert found.over_fixed.value == pytest.approx(gains.mean())
    assert found.fixed.cost.max() <= 0.5


def test_given_steps_are_held_and_one_step_gains_nothing(path):
    given = ff.assess(path.with_steps([["x6"], ["x5", "x4"]]), folds=2, progress=False)
    assert all(set(names) <= {"x4", "x5", "x6"} for names in given.choices)
    assert any("held as given" in caution for caution in given.cautions)
    single = ff.assess(path.reprice(steps=1), folds=2, progress=False)
    assert single.over_fixed.value == 0
    assert single.verdicts[0].startswith("Further steps gained nothing")
    with pytest.raises(ff.InputError, match="holds no data"):
        ff.assess(ff.Pathway.from_json(path.to_json()))


def test_another_process_gives_the_same(path, assessment):
    fresh = ff.search(path.study, progress=False)
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        again = ff.pathway(fresh, executor=executor, progress=False)
        assessed = ff.assess(again, folds=3, executor=executor, progress=False)
    assert again.steps == path.steps
    assert assessed.over_fixed == assessment.over_fixed
