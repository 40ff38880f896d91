import numpy as np
import pandas as pd
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import frugalfit as ff
from clinic import COSTS, PAYOFFS, clinic, clinic_table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
EVEN = ff.FrugalClassifier(payoffs=ff.Payoffs(1, -1, -1, 1))
UNEVEN = ff.FrugalClassifier(payoffs=ff.Payoffs(0, -9, -1, 0))
NUMBERS = ["age", "marker", "noise"]


@pytest.fixture
def data():
    table = clinic_table()
    return table.drop(columns="died"), table["died"]


def classifier(**changes):
    return ff.FrugalClassifier(**{"costs": COSTS, "payoffs": PAYOFFS} | changes)


# scikit-learn excuses its own FixedThresholdClassifier from this check, for the same reason.
@estimator_checks.parametrize_with_checks(
    [UNEVEN], expected_failed_checks=lambda _: {"check_classifiers_train": "The cutoff is not 0.5"}
)
def test_scikit_learn_s_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # or one check skips itself
    check(estimator)


@pytest.mark.parametrize(
    "name",
    [
        "check_classifiers_train",
        "check_dataframe_column_names_consistency",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
    ],
)
def test_scikit_learn_s_other_checks(name):
    getattr(estimator_checks, name)("FrugalClassifier", EVEN)


def test_it_predicts_as_a_fixed_threshold_on_its_own_risks_does(data):
    X, y = data
    fitted = classifier().fit(X, y)
    peer = FixedThresholdClassifier(FrozenEstimator(fitted), threshold=fitted.cutoff_)
    np.testing.assert_array_equal(fitted.predict(X), peer.fit(X, y).predict(X))
    assert ((fitted.predict(X) == "yes") != (fitted.predict_proba(X)[:, 1] > 0.5)).any()


def test_it_is_the_search_and_its_rule(data):
    X, y = data
    untouched = X.copy()
    fitted = classifier(criterion="crossval", random_state=4).fit(X, y)
    rule = ff.search(clinic(), seed=4).rule()
    assert fitted.get_support().tolist() == [True, True, True, False]
    assert tuple(fitted.get_feature_names_out()) == fitted.variables_ == rule.variables
    np.testing.assert_array_equal(fitted.predict_proba(X)[:, 1], rule.risk(X))
    np.testing.assert_array_equal(fitted.predict(X), np.where(rule.decide(X), "yes", "no"))
    assert fitted.transform(X).shape == (240, 3)
    fitted.set_output(transform="pandas")
    pd.testing.assert_frame_equal(fitted.transform(X), X.drop(columns="noise"))
    pd.testing.assert_frame_equal(X, untouched)


def test_arrays_take_a_list_of_prices_and_fit_as_scikit_learn_does(data):
    X, y = data[0][NUMBERS].fillna(0).to_numpy(), data[1]
    fitted = classifier(costs=[0.1, 1, 3], criterion="crossval").fit(X, y)
    assert fitted.get_feature_names_out().tolist() == ["x0", "x1"]
    oracle = LogisticRegression(C=np.inf, tol=1e-10).fit(fitted.transform(X), y)
    np.testing.assert_allclose(fitted.predict_proba(X), oracle.predict_proba(X[:, :2]), atol=1e-5)
    with pytest.raises(ff.InputError, match="2 prices, and X has 3"):
        classifier(costs=[1, 2]).fit(X, y)


def test_the_event_can_be_either_class(data):
    X, y = data
    words = y.map({"yes": "died", "no": "survived"})
    fitted = classifier(event="died").fit(X, words)
    plain = classifier().fit(X, y)
    np.testing.assert_array_equal(fitted.predict(X) == "died", plain.predict(X) == "yes")
    np.testing.assert_array_equal(fitted.predict_proba(X)[:, 0], plain.predict_proba(X)[:, 1])
    with pytest.raises(ff.InputError, match="event='died'"):
        classifier().fit(X, words)
    with pytest.warns(UserWarning, match="take 'sick' as the event"):
        classifier().fit(X, y.map({"yes": "sick", "no": "healthy"}))


@pytest.mark.parametrize("dtype", ["str", "category", object])
def test_cross_validation_survives_gaps_and_a_level_seen_once(data, dtype):
    X, y = data
    X.loc[[3, 100], "ward"] = ["island", None]
    X = X.astype({"ward": dtype})
    with pytest.warns(UserWarning, match="'island', which the model has never seen"):
        scores = cross_val_score(classifier(), X, y, cv=3, scoring="roc_auc", error_score="raise")
    assert scores.min() > 0.75
    assert classifier().fit_transform(X, y)[3, 2] == "island"


def test_in_pipelines_and_grids(data):
    X, y = data[0][NUMBERS].fillna(0), data[1]
    frugal = classifier(costs={"age": 0.1, "marker": 1, "noise": 3}, splits=6)
    pipeline = make_pipeline(StandardScaler(), frugal, LogisticRegression())
    pipeline.set_output(transform="pandas").fit(X, y)
    assert pipeline[-1].feature_names_in_.tolist() == ["age", "marker"]
    grid = GridSearchCV(frugal, {"max_cost": [0, 2]}, cv=2, scoring="roc_auc").fit(X, y)
    assert grid.best_params_ == {"max_cost": 2}


def test_groups_and_awkward_names(data):
    X, y = data[0].rename(columns={"age": "outcome", "marker": "groups"}), data[1]
    with pytest.raises(TypeError, match="positional"):
        classifier(costs=None).fit(X, y, np.ones(240))  # where other estimators take weights
    fitted = classifier(costs=None).fit(X, y, groups=np.arange(240) // 4)
    assert fitted.result_.study.group_codes.max() == 59
    assert fitted.result_.study.variables == tuple(X.columns)


def test_buying_nothing_still_predicts(data):
    X, y = data
    fitted = classifier(costs=[1e3] * 4).fit(X, y)
    assert fitted.predict(X).tolist() == ["yes"] * 240
    assert fitted.transform(X).shape == (240, 0)


def test_a_leak_is_not_used_without_a_warning(data):
    X, y = data
    with pytest.warns(UserWarning, match="'closed' reproduces the outcome"):
        classifier(costs=None, splits=3).fit(X.assign(closed=y), y)
