"""What a capable user would do without frugalfit, for the benchmark on real tables.

A peer is prepared from a study, which is not timed, and then fitted, which is. A fitted peer has
`variables`, `decide` and `spending`, as a frugalfit policy has.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import lightgbm
import numpy as np
import pandas as pd
from interpret.glassbox import ExplainableBoostingClassifier
from sklearn.model_selection import StratifiedKFold, train_test_split

import frugalfit as ff
from frugalfit.decisions.utility import acted_on, case_payoffs

LIGHTGBM = {
    "objective": "binary",
    "learning_rate": 0.1,
    "num_leaves": 12,
    "min_data_in_leaf": 10,
    "lambda_l2": 1,
    "num_threads": 1,
    "verbose": -1,
}
MOST_ROUNDS = 300
EARLY_STOPPING_ROUNDS = 15
CEGB_WEIGHTS = 2.0 ** np.arange(-3, 5)
LARGE_TABLE = 2500
"""A table with more rows is validated on one held-out part, and any other on three folds."""


@dataclass(frozen=True)
class PeerRule:
    """Buy the same variables for every case, and act above the break-even risk."""

    study: ff.Study
    variables: tuple[str, ...]
    risk: Callable[[pd.DataFrame], np.ndarray]

    def decide(self, table: pd.DataFrame) -> np.ndarray:
        return self.risk(table) > self.study.payoffs.break_even

    def spending(self, table: pd.DataFrame) -> np.ndarray:
        return np.full(len(table), self.study.costs.total(self.variables))


class Peer:
    """Some variables of a study as an array of floats, with categories as codes."""

    def __init__(self, study: ff.Study, variables: Sequence[str]) -> None:
        table = study.table
        self.study = study
        self.variables = tuple(variables)
        self.levels = {
            name: pd.Index(table[name].dropna().unique())
            for name in variables
            if not pd.api.types.is_numeric_dtype(table[name])
        }
        self.x = self.encode(table)
        self.y = study.y.astype(int)

    def encode(self, table: pd.DataFrame) -> np.ndarray:
        """A blank number is NaN, and a blank category is -1."""
        codes = {name: levels.get_indexer(table[name]) for name, levels in self.levels.items()}
        return table[list(self.variables)].assign(**codes).to_numpy(float)


class Subset(NamedTuple):
    """Columns of a peer's array, and what boosting on them showed on the validation rows."""

    columns: list[int]
    utility: float
    rounds: int
    gains: np.ndarray


class BackwardElimination(Peer):
    """LightGBM, on the subset with the best validated utility along a path of elimination.

    Each step drops the eighth of the variables that have the least split gain for their price.
    """

    def __init__(self, study: ff.Study) -> None:
        super().__init__(study, study.candidates)

    def fit(self) -> PeerRule:
        parts = validation_parts(self.y)
        path = []
        columns = list(range(len(self.variables)))
        while columns:
            path.append(self._validated(columns, parts))
            columns = self._survivors(path[-1])
        best = max(path, key=lambda subset: subset.utility)
        # All the rows support more rounds than the part that stopped early did.
        rounds = int(1.2 * best.rounds) + 1
        model = lightgbm.train(LIGHTGBM, self._dataset(slice(None), best.columns), rounds)
        return PeerRule(
            self.study,
            self._names(best.columns),
            lambda table: model.predict(self.encode(table)[:, best.columns], num_threads=1),
        )

    def _validated(self, columns: list[int], parts: Sequence[Sequence[np.ndarray]]) -> Subset:
        models = []
        earned = []
        for modelling, validation in parts:
            x = self.x[validation][:, columns]
            model = lightgbm.train(
                LIGHTGBM,
                self._dataset(modelling, columns),
                MOST_ROUNDS,
                valid_sets=[lightgbm.Dataset(x, self.y[validation])],
                callbacks=[lightgbm.early_stopping(EARLY_STOPPING_ROUNDS, verbose=False)],
            )
            payoffs = self.study.case_payoffs.take(validation)
            risk = model.predict(x, num_threads=1)
            acted = acted_on(payoffs, risk, np.ones(risk.size), self.study.max_share)
            earned.append(case_payoffs(payoffs, self.y[validation], acted).mean())
            models.append(model)
        return Subset(
            columns,
            utility=np.mean(earned) - self._cost(columns),
            rounds=int(np.mean([model.best_iteration for model in models])),
            gains=sum(model.feature_importance("gain") for model in models),
        )

    def _survivors(self, subset: Subset) -> list[int]:
        """The columns left after one step of elimination."""
        columns = subset.columns
        without = [self._cost([j for j in columns if j != dropped]) for dropped in columns]
        savings = self._cost(columns) - np.array(without)
        # Dropping a free variable, or one under a shared fee, may save nothing.
        merits = subset.gains / (savings + 0.1 * savings.mean() + 1e-9)
        kept = np.argsort(merits)[max(1, len(columns) // 8) :]
        return [columns[k] for k in sorted(kept)]

    def _dataset(self, rows: np.ndarray | slice, columns: list[int]) -> lightgbm.Dataset:
        categories = [k for k, name in enumerate(self._names(columns)) if name in self.levels]
        x = self.x[rows][:, columns]
        return lightgbm.Dataset(x, self.y[rows], categorical_feature=categories)

    def _names(self, columns: list[int]) -> tuple[str, ...]:
        return tuple(self.variables[j] for j in columns)

    def _cost(self, columns: list[int]) -> float:
        return self.study.costs.total(self._names(columns))


@dataclass(frozen=True)
class PeerPolicy:
    """Boosted trees that buy, for each case, the variables on its paths through them."""

    peer: Peer
    model: lightgbm.Booster

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(compress(self.peer.variables, self.model.feature_importance()))

    def decide(self, table: pd.DataFrame) -> np.ndarray:
        return self.acted(self.peer.encode(table))

    def spending(self, table: pd.DataFrame) -> np.ndarray:
        return self.bills(self.peer.encode(table))

    def acted(self, x: np.ndarray) -> np.ndarray:
        return self.model.predict(x, num_threads=1) > self.peer.study.payoffs.break_even

    def bills(self, x: np.ndarray) -> np.ndarray:
        """What each row pays, with each shared fee once."""
        used = np.zeros(x.shape, bool)
        leaves = self.model.predict(x, pred_leaf=True, num_threads=1).reshape(len(x), -1)
        for leaf, tree in zip(leaves.T, self.model.dump_model()["tree_info"], strict=True):
            used |= variables_on_paths(tree, x.shape[1])[leaf]
        costs = self.peer.study.costs.select(self.peer.variables)
        sharing = costs.fee_of[:, None] == np.arange(costs.fees.size)
        return used @ costs.prices + (used @ sharing) @ costs.fees


def variables_on_paths(tree: dict, variables: int) -> np.ndarray:
    """For each leaf of a dumped tree, which variables are tested on the way to it."""
    tested = np.zeros((tree["num_leaves"], variables), bool)
    waiting = [(tree["tree_structure"], [])]
    while waiting:
        node, above = waiting.pop()
        if "split_feature" in node:
            path = [*above, node["split_feature"]]
            waiting += [(node["left_child"], path), (node["right_child"], path)]
        else:
            tested[node.get("leaf_index", 0), above] = True
    return tested


class CostEfficientBoosting(Peer):
    """LightGBM's cost-efficient gradient boosting (CEGB; Peter et al. 2017), which buys per case.

    A split is charged for the cases that have not yet bought its variable. The weight of that
    charge is tuned on validated utility.
    """

    def __init__(self, study: ff.Study) -> None:
        super().__init__(study, study.candidates)

    def fit(self) -> PeerPolicy:
        parts = validation_parts(self.y)
        tried = {weight: self.validated(weight, parts) for weight in CEGB_WEIGHTS}
        best = max(tried, key=lambda weight: tried[weight][0])
        return self.refitted(best, tried[best][1])

    def validated(self, weight: float, parts: Sequence[Sequence[np.ndarray]]) -> tuple[float, int]:
        """The utility on the validation rows, and the number of rounds that suited them."""
        utilities = []
        rounds = []
        for modelling, validation in parts:
            x = self.x[validation]
            model = lightgbm.train(
                self._settings(weight),
                self._dataset(modelling),
                MOST_ROUNDS,
                valid_sets=[lightgbm.Dataset(x, self.y[validation])],
                callbacks=[lightgbm.early_stopping(EARLY_STOPPING_ROUNDS, verbose=False)],
            )
            policy = PeerPolicy(self, model)
            earned = case_payoffs(self.study.payoffs, self.y[validation], policy.acted(x))
            utilities.append(np.mean(earned - policy.bills(x)))
            rounds.append(model.best_iteration)
        return np.mean(utilities), int(np.mean(rounds))

    def refitted(self, weight: float, rounds: int) -> PeerPolicy:
        data = self._dataset(slice(None))
        return PeerPolicy(self, lightgbm.train(self._settings(weight), data, int(1.2 * rounds) + 1))

    def _settings(self, weight: float) -> dict:
        prices = np.array([self.study.costs.total([name]) for name in self.variables])
        charges = weight * prices / (self.study.payoffs.scale / 2)
        return LIGHTGBM | {"cegb_penalty_feature_lazy": charges.tolist()}

    def _dataset(self, rows: np.ndarray | slice) -> lightgbm.Dataset:
        categories = [j for j, name in enumerate(self.variables) if name in self.levels]
        return lightgbm.Dataset(self.x[rows], self.y[rows], categorical_feature=categories)


def validation_parts(y: np.ndarray) -> list[Sequence[np.ndarray]]:
    """Pairs of modelling rows and validation rows."""
    if y.size > LARGE_TABLE:
        return [train_test_split(np.arange(y.size), test_size=0.3, stratify=y, random_state=0)]
    return list(StratifiedKFold(3, shuffle=True, random_state=0).split(y, y))


class ExplainableBoosting(Peer):
    """The explainable boosting machine on given variables, at its default settings.

    Like a points rule, it adds up a curve for each variable and a few pairs.
    """

    def fit(self) -> PeerRule:
        if not self.variables:
            return PeerRule(self.study, (), lambda table: np.full(len(table), self.y.mean()))
        kinds = ["nominal" if name in self.levels else "continuous" for name in self.variables]
        model = ExplainableBoostingClassifier(feature_types=kinds, n_jobs=1)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Missing values detected")  # about its plots
            model.fit(self.x, self.y)
        return PeerRule(
            self.study, self.variables, lambda table: model.predict_proba(self.encode(table))[:, 1]
        )
