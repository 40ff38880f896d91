"""Folds and splits keep groups, and the copies in a resample, together."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold

from frugalfit import IndependentSplits, InputError, Study
from frugalfit.studies.splits import assign_folds, make_rounds

ROWS = 203
RESAMPLE = np.random.default_rng(1).integers(ROWS, size=ROWS)


@pytest.fixture
def study():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": random.normal(size=ROWS), "ward": random.integers(30, size=ROWS)})
    return Study(table.assign(y=np.arange(ROWS) < 23), outcome="y")


@pytest.mark.parametrize("stratify", [False, True])
def test_folds_are_even_and_follow_the_seed(study, stratify):
    folds = assign_folds(study, 5, seed=1, stratify=stratify)
    assert sorted(np.bincount(folds)) == [40, 40, 41, 41, 41]
    np.testing.assert_array_equal(folds, assign_folds(study, 5, seed=1, stratify=stratify))
    assert (folds != assign_folds(study, 5, seed=2, stratify=stratify)).any()


@pytest.mark.parametrize("seed", range(5))
def test_stratified_folds_share_the_events_evenly(study, seed):
    folds = assign_folds(study, 5, seed, stratify=True)
    assert sorted(np.bincount(folds, study.y)) == [4, 4, 5, 5, 5]


@pytest.mark.parametrize("stratify", [False, True])
@pytest.mark.parametrize(("asked", "made"), [(4, 4), (100, 30)])
def test_a_group_has_one_fold_and_no_fold_is_empty(study, stratify, asked, made):
    folds = assign_folds(study.replace(groups="ward"), asked, 0, stratify)
    assert (pd.Series(folds).groupby(study.table["ward"]).nunique() == 1).all()
    assert set(folds) == set(range(made))


@pytest.mark.parametrize("changes", [{}, {"max_cost": 1}, {"knots": {"x": 3}}, {"groups": "ward"}])
def test_copies_of_a_row_never_fall_on_both_sides(study, changes):
    resample = study.take(RESAMPLE).replace(**changes)
    folds = assign_folds(resample, 5, seed=0)
    pairs = [(folds != fold, folds == fold) for fold in range(5)]
    for splits in (6, IndependentSplits(4)):
        pairs += make_rounds(resample, splits, seed=0).pairs()
    for modelling, validation in pairs:
        assert not set(RESAMPLE[modelling]) & set(RESAMPLE[validation])


def test_a_splitter_that_parts_copies_is_refused(study):
    with pytest.raises(InputError, match="copies of one row on both of its sides"):
        make_rounds(study.take(RESAMPLE), list(KFold(3).split(RESAMPLE)), seed=0)


def test_only_repeated_rows_make_groups(study):
    assert study.take(np.unique(RESAMPLE)).group_codes is None
    assert study.take([7, 100, 7, -1, ROWS - 1]).group_codes.tolist() == [0, 1, 0, 2, 2]
    grouped = study.replace(groups="ward").take(RESAMPLE)
    assert grouped.group_codes.max() + 1 == grouped.table["ward"].nunique()
