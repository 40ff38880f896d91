"""Learners that fit each subset in Python: boosted trees, and any scikit-learn classifier.

A fit takes them a thousand times as long as the kernels, so points propose their subsets.
"""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logit

from frugalfit.decisions.forest import ForestPredictor
from frugalfit.decisions.predictors import LinearPredictor, Predictor
from frugalfit.errors import InputError
from frugalfit.kernels.logistic.likelihood import FIRST_COLUMN, INTERCEPT, new_data_matrix
from frugalfit.kernels.tallies import tally_expected, tally_observed
from frugalfit.models.boosting import Booster, can_grow_trees
from frugalfit.models.learners.base import FittedModels, FittedSubset, Learner
from frugalfit.models.learners.linear import smoothing_decay
from frugalfit.models.learners.points import PointsLearner, fit_points
from frugalfit.models.reference.risks import ReferenceFit
from frugalfit.runs.jobs import finish
from frugalfit.studies.splits import Rounds, assign_folds
from frugalfit.studies.study import Study
from frugalfit.tables.table import Table

_SURE = 1e-9
"""A classifier's risks are kept this far from 0 and 1."""


class _Effort(NamedTuple):
    """The folds that choose the number of trees, and the learning rate."""

    folds: int
    rate: float


_FOR_SCORING, _FOR_RULES = _Effort(3, 0.2), _Effort(5, 0.05)


class RefittedLearner(Learner):
    """Tallies any model that can be fitted to some rows and predict others."""

    def __init__(self, study: Study, reference: ReferenceFit | None) -> None:
        self._study = study
        self.reference = reference

    @cached_property
    def proposer(self) -> Learner:
        return PointsLearner(self._study, self.reference)

    @property
    def widths(self) -> np.ndarray:
        return self.proposer.widths

    def explained(self, subsets: np.ndarray, near: np.ndarray, owners: np.ndarray) -> np.ndarray:
        return self.proposer.explained(subsets, near, owners)

    def seconds(self, variables: float, splits: int) -> float:
        return (5e-3 + 4e-7 * self._study.y.size * (variables + 5)) * max(splits, 1)

    def fit_seconds(self, rows: int, variables: float) -> float:
        return 10 * self.seconds(variables, 0)

    def _names(self, subset: np.ndarray) -> list[str]:
        bought = np.unpackbits(subset, bitorder="little")
        return list(compress(self._study.variables, bought))

    def _predict(self, names: Sequence[str], fitted: np.ndarray, judged: np.ndarray) -> np.ndarray:
        """The log odds of the `judged` rows, at the table's event rate, from a fit to others."""
        part = self._study.take(fitted)
        if not 0 < part.y.sum() < part.y.size:
            return np.full(judged.size, logit(np.clip(part.y.mean(), _SURE, 1 - _SURE)))
        cases = Table(self._study.table.take(judged))
        return self._fit(part, names).log_odds(cases) - part.log_odds_shift

    def _predict_round(
        self, subset: np.ndarray, splits: Rounds, number: int
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each split of a round, the rows that it judges and their log odds in use."""
        for fitted, judged in splits.pairs(number, number + 1):
            log_odds = self._predict(self._names(subset), fitted, judged)
            yield judged, log_odds + self._study.log_odds_shift

    def held_out(self, names: Sequence[str]) -> np.ndarray:
        """Each row's log odds, at the table's event rate, from a fit that did not see it."""
        folds = assign_folds(self._study, _FOR_SCORING.folds, 0, stratify=True)
        log_odds = np.empty(folds.size)
        for fold in range(folds.max() + 1):
            judged = np.flatnonzero(folds == fold)
            log_odds[judged] = self._predict(names, np.flatnonzero(folds != fold), judged)
        return log_odds

    def tally_expected(
        self, subsets: np.ndarray, tallies: np.ndarray, halt: np.ndarray
    ) -> np.ndarray:
        assert self.reference is not None
        risks = self.reference.risks
        shift = self._study.log_odds_shift
        decay = smoothing_decay(risks.size)
        for m, subset in enumerate(subsets):
            if halt[0]:
                break
            data, model, beta = _as_model(self.held_out(self._names(subset)), risks)
            sizes = np.full(1, model.size, np.intp)
            tally_expected(
                data, model, sizes, beta, shift, risks.size, decay, tallies[m : m + 1], halt
            )
        return np.zeros(len(subsets), int)

    def tally_splits(
        self,
        subsets: np.ndarray,
        tallies: np.ndarray,
        splits: Rounds,
        rounds: range,
        halt: np.ndarray,
    ) -> np.ndarray:
        for subset, tally in zip(subsets, tallies, strict=True):
            for number in rounds:
                if halt[0]:
                    break
                parts = zip(*self._predict_round(subset, splits, number), strict=True)
                judged, log_odds = map(np.concatenate, parts)
                data, model, beta = _as_model(log_odds, self._study.y[judged])
                tally_observed(data, model[0], beta[0], judged.size, number, tally)
        return np.zeros(len(subsets), int)

    def fits(
        self, subsets: np.ndarray, splits: Rounds | None, rounds: range, halt: np.ndarray
    ) -> list[np.ndarray]:
        """A fit's numbers are its log odds for the rows that it judges."""
        shape = len(rounds), 1 if splits is None else splits.splits, 1 + self._study.y.size
        fits = [np.zeros(shape, np.float32) for _ in subsets]
        for subset, fit in zip(subsets, fits, strict=True):
            for number, kept in zip(rounds, fit[..., 1:], strict=True):
                if halt[0]:
                    break
                if splits is None:
                    kept[0] = self.held_out(self._names(subset)) + self._study.log_odds_shift
                    continue
                for split, (judged, log_odds) in enumerate(
                    self._predict_round(subset, splits, number)
                ):
                    kept[split, judged] = log_odds
        return fits

    def predictions(
        self, subsets: np.ndarray, fits: list[np.ndarray]
    ) -> Iterator[tuple[slice, slice, FittedModels]]:
        for m, fit in enumerate(fits):
            for r, kept in enumerate(fit):
                data, model, _ = _as_model(kept[:, 1:].sum(axis=0), self._study.y)
                identity = np.tile(np.array([0, 0, 1], np.float32), (1, 1, len(kept), 1))
                sizes = np.full(1, model.size, np.intp)
                yield slice(m, m + 1), slice(r, r + 1), FittedModels(data, model, sizes, identity)

    def fit(self, study: Study, variables: Sequence[str]) -> FittedSubset:
        return FittedSubset(self._fit(study, variables))

    @abstractmethod
    def _fit(self, study: Study, names: Sequence[str]) -> Predictor:
        """Fit these variables to the outcomes of the learner's study, or of a part of it."""


def _as_model(log_odds: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, ...]:
    """A data matrix, and a batch of one model that gives these log odds, for the tally kernels."""
    data = new_data_matrix(targets, 1, np.float32)
    data[FIRST_COLUMN, : log_odds.size] = log_odds
    return data, np.array([[INTERCEPT, FIRST_COLUMN]], np.intp), np.array([[0, 1]], np.float32)


class TreesLearner(RefittedLearner):
    """Boosted trees that start from the points model, the more so the less the reference model
    owes to trees. Where trees add nothing on held-out rows, the points model is left."""

    def held_out(self, names: Sequence[str]) -> np.ndarray:
        points = fit_points(self._study, names, self.reference).predictor(0.0)
        return _boost(self._study, points, self.reference, _FOR_SCORING)[1].held_out

    def fit(self, study: Study, variables: Sequence[str]) -> FittedSubset:
        return _fit_trees(study, variables, self.reference, _FOR_RULES)

    def _fit(self, study: Study, names: Sequence[str]) -> Predictor:
        return _fit_trees(study, names, None, _FOR_SCORING).predictor


def _boost(
    study: Study, start: LinearPredictor, reference: ReferenceFit | None, effort: _Effort
) -> tuple[LinearPredictor, Booster]:
    """Grow trees from points at the table's event rate. Returns the share of the points kept."""
    table = Table(study.table)
    encoding = start.encoding
    growing = bool(encoding.codings) and can_grow_trees(study)
    if growing and reference is not None:
        weights = (1 - reference.tree_share) * np.array(start.weights)
        weights[0] += reference.tree_share * logit(study.y.mean())
        start = LinearPredictor(encoding, tuple(weights))
    targets = study.y if reference is None else reference.rule_targets(study.y)
    booster = Booster(encoding.codings, encoding.values(table), targets, start.log_odds(table))
    if growing:
        finish(booster.fit(assign_folds(study, effort.folds, 0, stratify=True), effort.rate))
    return start, booster


def _fit_trees(
    study: Study, names: Sequence[str], reference: ReferenceFit | None, effort: _Effort
) -> FittedSubset:
    points = fit_points(study, names, reference).predictor(0.0)
    start, booster = _boost(study, points, reference, effort)
    shift = study.log_odds_shift
    if not (trees := booster.trees()):
        held_out = points.log_odds(Table(study.table))
        return FittedSubset(points.rescaled(shift, 1.0), held_out=held_out)
    forest = ForestPredictor(start.encoding, start.rescaled(shift, 1.0).weights, trees)
    return FittedSubset(forest, held_out=booster.held_out.astype(np.float32))


@dataclass(frozen=True)
class ClassifierPredictor(Predictor):
    """A fitted scikit-learn classifier of the encoding's columns. As code, it cannot be saved."""

    classifier: Any
    shift: float
    slope: float = 1.0

    by_hand = (
        "A classifier cannot be applied by hand: use the rule's predict. If the risk is above "
        "{percent:.4g}%, {action}; otherwise {no_action}."
    )

    def log_odds(self, table: Table) -> np.ndarray:
        columns = self.encoding.encode(table)
        risks = self.classifier.predict_proba(columns)[:, 1] if len(columns) else np.empty(0)
        return np.asarray(self.slope * logit(risks.clip(_SURE, 1 - _SURE)) + self.shift)

    def rescaled(self, intercept: float, slope: float) -> "ClassifierPredictor":
        shift = intercept + slope * self.shift
        return ClassifierPredictor(self.encoding, self.classifier, shift, slope * self.slope)

    def table(self) -> pd.DataFrame:
        return pd.DataFrame({"variable": self.encoding.variables})

    def to_data(self) -> dict[str, Any]:
        raise InputError(
            "This rule holds a scikit-learn classifier, which is code and cannot be saved. Search "
            'with learner="trees" or "points" for a rule that can.'
        )


class ClassifierLearner(RefittedLearner):
    """The study's own classifier, fitted to the outcomes on the study's model columns."""

    def _fit(self, study: Study, names: Sequence[str]) -> Predictor:
        from sklearn.base import clone  # It takes most of a second to import.
        from sklearn.calibration import CalibratedClassifierCV

        encoding = study.encoding.select(names)
        columns = study.design[:, study.encoding.columns_of(names)]
        if not columns.shape[1]:
            return LinearPredictor(encoding, (logit(study.y.mean()) + study.log_odds_shift,))
        classifier = clone(study.learner)
        if not hasattr(classifier, "predict_proba"):
            classifier = CalibratedClassifierCV(classifier, ensemble=False)
        classifier.fit(columns, study.y.astype(int))
        return ClassifierPredictor(encoding, classifier, study.log_odds_shift)
