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

from frugalfit.errors import InputError
from frugalfit.selection.search import search
from frugalfit.studies.codings import Category
from frugalfit.studies.outcomes import plain_event
from frugalfit.studies.study import Study
from frugalfit.tables.cells import label_of, read_labels
from frugalfit.wording import named, quoted, spelling_key

_STUDY_SETTINGS = (
    *("payoffs", "categorical", "knots", "interactions", "required", "excluded"),
    *("max_cost", "prevalence"),
)
_SEARCH_SETTINGS = ("method", "evaluations", "splits", "cutoff", "criterion", "workers")


class FrugalClassifier(ClassifierMixin, SelectorMixin, BaseEstimator):
    """A logistic model of the features that are worth their price, and the decision that pays.

    The arguments are those of `Study` and `search`, with `random_state` for the seed. `costs` may
    also list one price for each column. An array's columns are called x0, x1 and so on. `event`
    is the class that the payoffs call positive, by default the second of `classes_`. Labels in
    words other than yes and no need it, unless the second is the rarer.

    `predict` acts above `cutoff_`, which follows from the payoffs and is seldom one half. `fit`
    leaves `variables_`, `rule_` and `result_`; the last holds the training rows.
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
        prevalence: float | None = None,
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
        self.prevalence = prevalence
        self.criterion = criterion
        self.method = method
        self.evaluations = evaluations
        self.splits = splits
        self.cutoff = cutoff
        self.workers = workers
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Search for the best features. Rows with one value of `groups` stay together."""
        table = self._table(X, y=y, reset=True)
        y = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
        check_consistent_length(table, y, groups)
        self.classes_, self._event_place = _classes(y, self.event)
        settings = {name: getattr(self, name) for name in _STUDY_SETTINGS}
        settings["costs"] = self._prices()
        for role, values in [
            ("outcome", y == self.classes_[self._event_place]),
            ("groups", groups),
        ]:
            if values is not None:
                settings[role] = role
                while settings[role] in table.columns:
                    settings[role] += "_"
                table[settings[role]] = np.asarray(values)
        study = Study(table, **settings)
        for warning in study.warnings:
            warnings.warn(warning, stacklevel=2)
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        how = {name: getattr(self, name) for name in _SEARCH_SETTINGS}
        result = search(study, seed=seed, progress=False, **how)
        if not (result.finished or (self.method == "exhaustive" and self.evaluations)):
            raise KeyboardInterrupt  # `search` swallows it, but a loop over folds must stop
        self.result_ = result
        self.rule_ = result.rule()
        self.variables_, self.cutoff_ = self.rule_.variables, self.rule_.cutoff
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        cases = self._cases(X)
        risk = self.rule_.risk(cases)
        return np.column_stack([1 - risk, risk] if self._event_place else [risk, 1 - risk])

    def predict(self, X: Any) -> np.ndarray:
        cases = self._cases(X)
        return self.classes_[(self.rule_.decide(cases) == bool(self._event_place)).astype(int)]

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return np.array([name in self.variables_ for name in self._names])

    def _table(self, X: Any, reset: bool, y: Any = "no_validation") -> pd.DataFrame:
        """A DataFrame keeps its types, and an array of text or objects is read cell by cell."""
        if isinstance(X, pd.DataFrame):
            validate_data(self, X, y, reset=reset, skip_check_array=True)
        else:
            values = check_array(X, dtype=None, ensure_all_finite="allow-nan", estimator=self)
            given = X if hasattr(X, "columns") else values
            validate_data(self, given, y, reset=reset, skip_check_array=True)
            X = pd.DataFrame(values)
        if reset:
            numbered = [f"x{place}" for place in range(X.shape[1])]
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

    def _cases(self, X: Any) -> pd.DataFrame:
        """A level that training never saw counts as the commonest, since any fold may miss one."""
        check_is_fitted(self)
        table = self._table(X, reset=False)
        for coding in self.rule_.encoding.codings:
            if isinstance(coding, Category):
                labels = pd.Series(read_labels(table[coding.name]), table.index)
                known = set(map(spelling_key, coding.levels))
                if unseen := [x for x in labels.dropna().unique() if spelling_key(x) not in known]:
                    warnings.warn(
                        f"{quoted(coding.name)} is {named(unseen)}, which training never saw. "
                        f"Taken as {quoted(coding.commonest)}.",
                        stacklevel=3,
                    )
                    labels = labels.astype("str")
                    table[coding.name] = labels.mask(labels.isin(unseen), coding.commonest).array
        return table

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "rule_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _classes(y: np.ndarray, event: Any) -> tuple[np.ndarray, int]:
    """The two classes, and the place of the event among them."""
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
