"""Cost-aware selection as a scikit-learn classifier."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from frugalfit.decisions.pathway import Pathway
from frugalfit.decisions.policy import Decisions
from frugalfit.decisions.rule import Rule
from frugalfit.errors import InputError
from frugalfit.pathways.options import PathwayOptions
from frugalfit.pathways.planned import pathway
from frugalfit.selection.result import Result
from frugalfit.selection.search import search
from frugalfit.studies.cleaning.outcomes import plain_event
from frugalfit.studies.study import Study
from frugalfit.tables.cells import label_of
from frugalfit.tables.table import Table
from frugalfit.wording import named, quoted

_STUDY_SETTINGS = (
    *("payoffs", "categorical", "knots", "interactions", "required", "excluded"),
    *("max_cost", "max_share", "prevalence", "learner"),
)
_PATHWAY_SETTINGS = ("steps", "max_mean_cost", "step_cost", "after")
_SEARCH_SETTINGS = ("method", "evaluations", "splits", "cutoff", "criterion", "workers")


class FrugalClassifier(ClassifierMixin, SelectorMixin, BaseEstimator):
    """A model of the features that are worth their price, and the decision that pays.

    It is a scikit-learn classifier and feature selector. `predict` acts above `cutoff_`, which
    follows from the payoffs and is seldom one half. An array's columns are called x0, x1 and so on.

    Parameters
    ----------
    costs : mapping, sequence, DataFrame, path or Costs, optional
        Each feature's price, as for `Study`, or a list with one price for each column.
    payoffs : Payoffs or mapping, optional
        What each decision is worth, as for `Study`.
    event : label, optional
        The class that the payoffs call positive; by default the second of `classes_`. Labels in
        words other than yes and no need it, unless the second is the rarer.
    categorical : sequence of str, default ()
        Columns of numbers that are codes.
    knots : mapping of str to int, optional
        The features to fit as curves, each with its number of knots.
    interactions : sequence of pairs of str, default ()
        Pairs of features that interact.
    required, excluded : sequence of str, default ()
        Features that every model has, and that no model has.
    max_cost : float, optional
        The most to spend on one case.
    max_share : float, optional
        The largest share of cases to give the event's label.
    prevalence : float, optional
        The true share of events, if they were oversampled.
    learner : {"points", "linear", "trees"} or classifier, optional
        The kind of rule, as for `Study`.
    steps : int or None, default 1
        With more than one, features are bought in steps for the cases that need them.
    max_mean_cost, step_cost, after
        For those steps, as for `pathway`.
    criterion : {"reference", "crossval"}, optional
        How models are scored, as for `search`.
    method : str or Optimizer, default "auto"
        How to search, as for `search`.
    evaluations : int, optional
        The search's budget.
    splits : int, IndependentSplits, splitter or list, default 48
        The validation splits under "crossval", as for `search`.
    cutoff : {"tuned", "break-even"} or float, optional
        The risk above which to act; by default tuned.
    workers : int, optional
        Cores to use; by default all.
    random_state : int, RandomState or None, default 0
        The search's seed.

    Attributes
    ----------
    classes_ : numpy.ndarray
        The two labels, sorted.
    variables_ : tuple of str
        The chosen features.
    cutoff_ : float
        The risk above which `predict` gives the event, after the last step if there are several.
    rule_ : Rule or Pathway
        The fitted rule, or the pathway if `steps` is not 1.
    result_ : Result
        The search. It holds the training rows.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(500, 3))
    >>> y = 2 * X[:, 0] + rng.logistic(size=500) > 0
    >>> payoffs = ff.Payoffs(tp=0, fn=-100, fp=-100, tn=0)
    >>> classifier = ff.FrugalClassifier([3, 3, 3], payoffs).fit(X, y)
    >>> classifier.variables_
    ('x0',)
    >>> classifier.predict([[2, 0, 0], [-2, 0, 0]]).tolist()
    [True, False]
    """

    def __init__(
        self,
        costs: Any = None,
        payoffs: Any = None,
        *,
        event: Any = None,
        categorical: Sequence[str] = (),
        knots: Mapping[str, int] | None = None,
        interactions: Sequence[Sequence[str]] = (),
        required: Sequence[str] = (),
        excluded: Sequence[str] = (),
        max_cost: float | None = None,
        max_share: float | None = None,
        prevalence: float | None = None,
        learner: Any = None,
        steps: int | None = 1,
        max_mean_cost: float | None = None,
        step_cost: float = 0.0,
        after: Mapping[str, str | Sequence[str]] | None = None,
        criterion: str | None = None,
        method: Any = "auto",
        evaluations: int | None = None,
        splits: Any = 48,
        cutoff: str | float | None = None,
        workers: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.costs = costs
        self.payoffs = payoffs
        self.event = event
        self.categorical = categorical
        self.knots = knots
        self.interactions = interactions
        self.required = required
        self.excluded = excluded
        self.max_cost = max_cost
        self.max_share = max_share
        self.prevalence = prevalence
        self.learner = learner
        self.steps = steps
        self.max_mean_cost = max_mean_cost
        self.step_cost = step_cost
        self.after = after
        self.criterion = criterion
        self.method = method
        self.evaluations = evaluations
        self.splits = splits
        self.cutoff = cutoff
        self.workers = workers
        self.random_state = random_state

    def fit(self, X: Any, y: Any, *, groups: Any = None) -> Self:
        """Search for the features worth their price, and fit the rule on them.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, features)
            The features, which may hold text and missing values.
        y : array of shape (rows,)
            Labels of two classes.
        groups : array of shape (rows,), optional
            Rows with one value stay on one side of every split.

        Returns
        -------
        FrugalClassifier
            This estimator.
        """
        table = self._table(X, y=y, reset=True)
        y = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
        check_consistent_length(table, y, groups)
        self.classes_, self._event_index = _classes(y, self.event)
        settings = {name: getattr(self, name) for name in _STUDY_SETTINGS}
        settings["costs"] = self._prices()
        is_event = y == self.classes_[self._event_index]
        for role, values in [("outcome", is_event), ("groups", groups)]:
            if values is not None:
                settings[role] = role
                while settings[role] in table.columns:  # a feature may have that name
                    settings[role] += "_"
                table[settings[role]] = np.asarray(values)
        study = Study(table, **settings)
        for warning in study.warnings:
            warnings.warn(warning, stacklevel=2)
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        search_settings = {name: getattr(self, name) for name in _SEARCH_SETTINGS}
        result = search(study, seed=seed, progress=False, **search_settings)
        if not (result.finished or (self.method == "exhaustive" and self.evaluations)):
            raise KeyboardInterrupt  # `search` swallows it, but a loop over folds must stop
        self.result_ = result
        self.rule_: Rule | Pathway = self._policy(result)
        self.variables_ = self.rule_.variables
        self.cutoff_ = np.nan if self.rule_.amounts else self.rule_.cutoff
        return self

    def _policy(self, result: Result) -> Rule | Pathway:
        options = {name: getattr(self, name) for name in _PATHWAY_SETTINGS}
        if PathwayOptions.of(**options) == PathwayOptions(steps=1):
            return result.rule()
        path = pathway(result, **options, workers=self.workers, progress=False)
        return path.fixed_rule if self.steps == 1 else path

    def predict_proba(self, X: Any) -> np.ndarray:
        """Give each case's probability of each class.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, features)
            New cases, with the columns that `fit` saw.

        Returns
        -------
        numpy.ndarray of shape (rows, 2)
            The probabilities, in the order of `classes_`.
        """
        risk = self._decisions(X).risk
        return np.column_stack([1 - risk, risk] if self._event_index else [risk, 1 - risk])

    def predict(self, X: Any) -> np.ndarray:
        """Give the event's label where the risk is above `cutoff_`, and the other label elsewhere.

        Where a payoff is an `Amount`, each case has its own cutoff, and `cutoff_` is NaN.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, features)
            New cases, with the columns that `fit` saw.

        Returns
        -------
        numpy.ndarray of shape (rows,)
            The labels.
        """
        acted = self._decisions(X).acted
        return self.classes_[(acted == bool(self._event_index)).astype(int)]

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return np.array([name in self.variables_ for name in self._names])

    def _table(self, X: Any, reset: bool, y: Any = "no_validation") -> pd.DataFrame:
        """Check `X` as scikit-learn requires, and return it as a table with the features' names."""
        if isinstance(X, pd.DataFrame):
            validate_data(self, X, y, reset=reset, skip_check_array=True)
        else:
            values = check_array(X, dtype=None, ensure_all_finite="allow-nan", estimator=self)
            given = X if hasattr(X, "columns") else values
            validate_data(self, given, y, reset=reset, skip_check_array=True)
            X = pd.DataFrame(values)
        if reset:
            numbered = [f"x{index}" for index in range(X.shape[1])]
            self._names = list(getattr(self, "feature_names_in_", numbered))
        return X.set_axis(self._names, axis="columns")

    def _prices(self) -> Any:
        if not isinstance(self.costs, list | tuple | np.ndarray):
            return self.costs
        if np.shape(self.costs) != (len(self._names),):
            raise InputError(
                f"costs lists {len(self.costs)} prices, and X has {len(self._names)} columns. "
                "Give one price for each column, or a dict by name."
            )
        return dict(zip(self._names, self.costs, strict=True))

    def _decisions(self, X: Any) -> Decisions:
        """Decide every case, and warn of any value that could not be used.

        A rule would refuse such a case, but a fold of a cross-validation may lack a level, and
        scikit-learn has no way to leave a case undecided.
        """
        check_is_fitted(self)
        # A Table comes from `confirm_units`.
        cases = self.rule_.checked(X if isinstance(X, Table) else self._table(X, reset=False))
        cases.check_amounts(np.arange(len(cases.source)))
        if note := cases.replacements():
            warnings.warn(note, stacklevel=3)
        return self.rule_.apply(cases.table)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "rule_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _classes(y: np.ndarray, event: Any) -> tuple[np.ndarray, int]:
    """The two classes, and the index of the event among them."""
    check_classification_targets(y)
    classes = np.unique(y)
    if classes.size != 2:
        count = "one class" if classes.size == 1 else f"{classes.size} classes"
        raise InputError(f"Only binary classification is supported. y has {count}.")
    if event is not None:
        if event not in classes.tolist():
            raise InputError(f"event is {event!r}, but the classes are {named(classes)}.")
        return classes, classes.tolist().index(event)
    labels = [label_of(label) for label in classes]
    if plain := plain_event(labels):
        return classes, labels.index(plain)
    if classes.dtype.kind not in "biuf" and 2 * np.count_nonzero(y == classes[1]) > y.size:
        # As with "died" and "survived": the convention would turn the payoffs upside down.
        raise InputError(
            f"The classes are {named(classes)}, and the payoffs do not say which is the event. "
            f"Name it, as in event={labels[0]!r}."
        )
    if labels != ["-1", "1"]:
        message = f"The payoffs take {quoted(labels[1])} as the event. Set event to be sure."
        warnings.warn(message, stacklevel=3)
    return classes, 1
