"""The outcome of a comparison study, and the paper's tables from it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from frugalfit.comparison.truth import Truth
from frugalfit.display import summary_html
from frugalfit.errors import InputError
from frugalfit.selection.optimizers.base import Optimizer
from frugalfit.selection.recipe import OPTIMIZERS
from frugalfit.studies.study import Study
from frugalfit.wording import counted, suggestion

_EQUAL_SPENDING = 0.02
"""Settings whose evaluations differ by less than this share of the budget need no adjustment."""
_MOST_LEVELS = 6
_RANGES = 3


class RunRecord(NamedTuple):
    """The outcome of one run of one setting."""

    setting: int
    run: int
    p20: float
    """The share of the true best 20 that is in the run's table."""
    missed: float
    """The true utility of the best model, less that of the run's first."""
    evaluations: int
    seconds: float
    """Of CPU time."""
    brief_visits: int
    """Proposals scored on one split or round."""
    long_visits: int
    """Proposals scored on more."""


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Seeded runs of several optimizers, judged against the true best models.

    The score, p20, is the share of the true best 20 models in a run's league table. The tables'
    numbers are those of Fouskakis & Draper (2008).
    """

    study: Study
    settings: tuple[Optimizer, ...]
    evaluations: int
    """Each run's budget."""
    records: tuple[RunRecord, ...]
    known: Truth | None
    finished: bool

    @property
    def truth(self) -> pd.DataFrame:
        """The best models, as in `Result.top`; empty until they are known."""
        return self.known.table if self.known else pd.DataFrame()

    @cached_property
    def runs(self) -> pd.DataFrame:
        """One row for each run; `setting` is a position in `settings`."""
        runs = pd.DataFrame(self.records, columns=RunRecord._fields).astype(
            RunRecord.__annotations__
        )
        runs.insert(0, "method", [self.settings[i].title for i in runs["setting"]])
        return runs

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """One row for each setting that has run, best first, indexed by position in `settings`.

        `adjusted` is p20 at the full budget, by regression on evaluations within each method. It
        differs from p20 only where settings fix their own iterations, and so spend unequally.
        """
        table = self.runs.groupby("setting").agg(
            method=("method", "first"),
            runs=("run", "size"),
            evaluations=("evaluations", "mean"),
            seconds=("seconds", "mean"),
            p20=("p20", "mean"),
            se=("p20", "sem"),
            sd=("p20", "std"),
            missed=("missed", "mean"),
        )
        table.insert(1, "settings", [repr(self.settings[i]) for i in table.index])
        table["adjusted"] = table["p20"]
        for _, rows in table.groupby("method"):
            short = self.evaluations - rows["evaluations"]
            if len(rows) > 2 and np.ptp(short) > _EQUAL_SPENDING * self.evaluations:
                slope = np.polyfit(rows["evaluations"], rows["p20"], 1)[0]
                table.loc[rows.index, "adjusted"] += slope * short
        table = table.sort_values(["adjusted", "missed"], ascending=[False, True], kind="stable")
        return table.assign(adjusted=table["adjusted"].clip(0, 1))

    def summary(self) -> pd.DataFrame:
        """Summarise each method over its settings.

        Returns
        -------
        pandas.DataFrame
            The `best`, `median` and `worst` adjusted p20, and the median utility `missed`.
        """
        return self.ranking.groupby("method", sort=False).agg(
            settings=("runs", "size"),
            runs=("runs", "sum"),
            best=("adjusted", "max"),
            median=("adjusted", "median"),
            worst=("adjusted", "min"),
            missed=("missed", "median"),
        )

    def inputs(self, method: str) -> pd.DataFrame:
        """List the inputs that vary among one method's settings.

        Parameters
        ----------
        method : str
            The method's name or title, such as "tabu".

        Returns
        -------
        pandas.DataFrame
            A column for each such input, indexed by position in `settings`.
        """
        title = self._title(method)
        values = {i: x.settings() for i, x in enumerate(self.settings) if x.title == title}
        inputs = pd.DataFrame(list(values.values()), index=list(values))
        return inputs.loc[:, inputs.astype(str).nunique(dropna=False) > 1]

    def table(self, method: str) -> pd.DataFrame:
        """Rank one method's settings, as in Tables 3, 4, 5 and 7.

        Parameters
        ----------
        method : str
            The method's name or title, such as "tabu".

        Returns
        -------
        pandas.DataFrame
            That method's rows of `ranking`, with a column for each input that varies.
        """
        rows = self.ranking[self.ranking["method"] == self._title(method)]
        scores = rows.drop(columns=["method", "settings"])
        return pd.concat([self.inputs(method).loc[rows.index], scores], axis=1)

    def effects(self, method: str) -> pd.DataFrame:
        """Average one method's adjusted p20 at each value of each input.

        Parameters
        ----------
        method : str
            The method's name or title, such as "tabu".

        Returns
        -------
        pandas.DataFrame
            A row for each value. An input with more than six numbers has them grouped into ranges.
        """
        inputs = self.inputs(method)
        scores = self.ranking["adjusted"].reindex(inputs.index)
        rows = [
            (name, value, part.count(), part.mean(), part.sem())
            for name in inputs
            for value, part in scores.groupby(_levels(inputs[name]), dropna=False, observed=True)
        ]
        return pd.DataFrame(rows, columns=["input", "value", "settings", "p20", "se"])

    def dimensions(self) -> pd.DataFrame:
        """Describe the true best models that each method's long run found, as in Table 9.

        Returns
        -------
        pandas.DataFrame
            Their sizes and their share, in all and (`_long`) on more than one split. It is empty
            where the truth is an enumeration.
        """
        return self.known.dimensions() if self.known else pd.DataFrame()

    def effort(self) -> pd.DataFrame:
        """Say how each method spends its budget, as in Table 10.

        Returns
        -------
        pandas.DataFrame
            A run's mean visits on one split (or round) and on more, its evaluations and seconds.
        """
        columns = ["brief_visits", "long_visits", "evaluations", "seconds"]
        return self.runs.groupby("method")[columns].mean()

    def _title(self, method: str) -> str:
        titles = list(dict.fromkeys(setting.title for setting in self.settings))
        title = OPTIMIZERS[method].title if method in OPTIMIZERS else method
        if title not in titles:
            raise InputError(f"{method!r} is not in this comparison. {suggestion(method, titles)}")
        return title

    @property
    def status(self) -> str:
        done = f"{counted(len(self.records), 'run')} of {self.evaluations:,} evaluations"
        return f"{'Finished' if self.finished else 'Unfinished'}: {done}."

    def __repr__(self) -> str:
        return f"{self.status}\n{self.summary().round(3).to_string()}"

    def _repr_html_(self) -> str:
        source = "a proxy from long runs" if self.known and self.known.finders else "enumeration"
        facts = {
            "Study": self.study.title,
            "Runs": self.status,
            "Score": f"p20, the share of the best 20 models that a run finds. Truth by {source}.",
        }
        return summary_html(
            "Comparison of optimizers", facts, self.summary().round(3).reset_index()
        )


def _levels(values: pd.Series) -> pd.Series:
    """An input's values, or a few ranges of them if it has many numbers."""
    if values.nunique() <= _MOST_LEVELS or not pd.api.types.is_numeric_dtype(values):
        return values
    ranges = pd.qcut(values, _RANGES, duplicates="drop").cat.remove_unused_categories()
    ends = values.groupby(ranges, observed=True).agg(["min", "max"]).to_numpy()
    return ranges.cat.rename_categories(
        [f"{low:g}" if low == high else f"{low:g} to {high:g}" for low, high in ends]
    )
