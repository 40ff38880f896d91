"""A decision rule: what to measure, how to turn it into a risk, and when to act."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from frugalfit.decisions.forest import ForestPredictor
from frugalfit.decisions.policy import LABELS, Decisions, Policy
from frugalfit.decisions.predictors import LeafPredictor, LinearPredictor, Predictor
from frugalfit.decisions.readings import learn_readings
from frugalfit.decisions.risks import risk_of
from frugalfit.display import money, percent, summary_html
from frugalfit.errors import InputError
from frugalfit.studies.encoding import Encoding
from frugalfit.studies.study import Study
from frugalfit.tables.table import Table
from frugalfit.wording import finite, listed, quoted


@dataclass(frozen=True, repr=False)
class Rule(Policy):
    """Measure the same variables for every case, and act when the risk is above a cutoff.

    Get one from `Result.rule`, from a fitted model's `rule`, or from `load`. It needs no study,
    and holds no row of the data.

    Parameters
    ----------
    predictor : Predictor
        Turns a case into log odds.
    cutoff : float
        The risk above which to act. 0 means every case, and 1 none.
    learner : str, default "linear"
        The kind of model: "points", "linear", "trees" or "classifier".
    costs, payoffs, prevalence
        What the rule was chosen under.
    readings : mapping, optional
        How each variable was written, and its plausible range. New cases are checked against them.
    note : str
        A remark on the fit, such as that it needed a ridge.
    title, about, outcome, event, action, no_action, currency : str
        The study's labels.

    Examples
    --------
    >>> study = ff.example("heart")
    >>> rule = ff.search(study, "race", evaluations=99, progress=False).rule(["age", "sex"])
    >>> rule.variables
    ('age', 'sex')
    >>> list(rule.predict(study.table).columns)
    ['risk', 'decision', 'filled', 'reason']
    """

    predictor: Predictor
    cutoff: float
    learner: str = "linear"

    kind = "rule"
    format = 2

    def __post_init__(self) -> None:
        object.__setattr__(self, "cutoff", finite(self.cutoff, "The cutoff"))
        if not 0 <= self.cutoff <= 1:
            raise InputError(f"The cutoff is {self.cutoff:g}. Give a risk from 0 to 1.")

    @classmethod
    def for_study(
        cls,
        study: Study,
        predictor: Predictor,
        cutoff: float,
        note: str = "",
        learner: str = "linear",
    ) -> "Rule":
        """A rule with the study's prices, payoffs and labels."""
        return cls(
            predictor,
            cutoff,
            learner,
            costs=study.costs.select(predictor.encoding.variables),
            payoffs=study.payoffs,
            prevalence=study.prevalence,
            readings=learn_readings(study, predictor.encoding.variables),
            note=" ".join(filter(None, [note, *study.leaks(predictor.encoding.variables)])),
            **{label: getattr(study, label) for label in LABELS},
        )

    @classmethod
    def of(
        cls,
        study: Study,
        variables: Iterable[str],
        coefficients: np.ndarray,
        cutoff: float,
        note: str = "",
    ) -> "Rule":
        """A linear rule. `coefficients` holds the intercept, then one for each column of
        `study.encoding.select(variables)`, in the table's units and at the study's prevalence."""
        predictor = LinearPredictor(study.encoding.select(variables), tuple(coefficients))
        return cls.for_study(study, predictor, cutoff, note)

    @property
    def encoding(self) -> Encoding:
        """How each variable is read from a table."""
        return self.predictor.encoding

    @property
    def coefficients(self) -> pd.Series:
        """Log odds for each unit of each model column, in the table's units, intercept first."""
        return self.predictor.coefficients

    @property
    def has_points(self) -> bool:
        """Whether the rule is a sum of points, as trees and classifiers are not."""
        return isinstance(self.predictor, LinearPredictor)

    @property
    def cost(self) -> float:
        """What the rule's variables cost for one case."""
        return self.costs.total(self.variables)

    def apply(self, table: Table) -> Decisions:
        risk = risk_of(self.predictor.log_odds(table))
        return Decisions(risk, self.flags(risk), np.full(risk.size, self.cost))

    def flags(self, risk: np.ndarray) -> np.ndarray:
        """True for each risk to act on."""
        # A cutoff of 0 means everyone, even where a risk has rounded to 0.
        return (risk > self.cutoff) | (self.cutoff == 0)

    def table(self) -> pd.DataFrame:
        """The rule for use by hand; `instructions` says how.

        Returns
        -------
        DataFrame
            The points to add up or, for a single tree, each leaf's conditions, risk and decision.
            Boosted trees give each variable's share of splits, and a classifier its variables.
        """
        table = self.predictor.table()
        if "risk" not in table:
            return table
        return table.assign(decision=self._words(self.flags(table["risk"].to_numpy()))).round(4)

    @property
    def instructions(self) -> str:
        """How to reach a decision from `table`."""
        if not self.variables or self.cutoff in (0, 1):
            acts = self.apply(Table(pd.DataFrame(np.nan, [0], list(self.variables)))).acted[0]
            return f"Every case gets the same decision: {self.action if acts else self.no_action}."
        percents = [name for name, reading in self.readings.items() if reading.unit == "%"]
        units = f" Give {listed(percents, len(percents))} in percent." * bool(percents)
        steps = self.predictor.by_hand.format(
            threshold=math.log(self.cutoff / (1 - self.cutoff)),
            percent=100 * self.cutoff,
            action=self.action,
            no_action=self.no_action,
        )
        return steps + units

    def _own_data(self) -> dict[str, Any]:
        return {"learner": self.learner, "cutoff": self.cutoff, **self.predictor.to_data()}

    @classmethod
    def _from_data(cls, data: dict[str, Any], **shared: Any) -> Self:
        predictor = predictor_from_data(data)
        shared["costs"] = shared["costs"].select(predictor.encoding.variables)
        learner = "linear" if data["format"] == 1 else str(data["learner"])
        return cls(predictor, data["cutoff"], learner, **shared)

    def __repr__(self) -> str:
        return (
            f"<Rule: {self.action} if the risk of {quoted(self.outcome)} is above "
            f"{percent(self.cutoff)}, from {listed(self.variables) or 'no variables'}>"
        )

    def _repr_html_(self) -> str:
        facts = {
            "Predicts": f"{self.outcome} is {self.event}",
            "Collect": listed(self.variables, most=30) or "nothing",
            "Cost per case": money(self.cost, self.currency),
            "Decide": self.instructions,
            "Note": self.note,
            "About": self.about,
        }
        points = self.table().astype(str).rename(columns={"if_missing": "if missing, use"})
        return summary_html(f"Rule for {self.title}" if self.title else "Rule", facts, points)


def predictor_from_data(data: dict[str, Any]) -> Predictor:
    """The reverse of `Predictor.to_data`. Damage raises KeyError, TypeError or ValueError."""
    if "trees" in data:
        return ForestPredictor.from_data(data)
    return (LeafPredictor if "leaves" in data else LinearPredictor).from_data(data)
