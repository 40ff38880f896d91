"""A decision rule: what to measure, how to turn it into a risk, and when to act."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from frugalfit.decisions.cases.case_mix import CaseMix
from frugalfit.decisions.cases.readings import learn_readings
from frugalfit.decisions.forest import ForestPredictor
from frugalfit.decisions.policy import LABELS, Decisions, Policy
from frugalfit.decisions.predictors import LeafPredictor, LinearPredictor, Predictor
from frugalfit.decisions.risks import risk_of
from frugalfit.decisions.utility import (
    EVEN,
    capacity_threshold,
    expected_gain,
    in_population,
    stakes_beyond,
    weighted_risk,
)
from frugalfit.display import money, percent, summary_html
from frugalfit.errors import InputError
from frugalfit.studies.encoding import Encoding
from frugalfit.studies.payoffs import CasePayoffs
from frugalfit.studies.study import Study
from frugalfit.tables.table import Table, TableSource
from frugalfit.wording import finite, listed, quoted


@dataclass(frozen=True, repr=False)
class Rule(Policy):
    """Measure the same variables for every case, and act when the risk is above a cutoff.

    Get one from `Result.rule`, from a fitted model's `rule`, or from `load`. It needs no study,
    and holds no row of the data.

    Where a payoff is an `Amount`, it acts when the expected gain is above `min_gain`. With
    miss = tp - fn and alarm = tn - fp for the case, that gain is risk × miss - (1 - risk) × alarm.

    Parameters
    ----------
    predictor : Predictor
        Turns a case into log odds.
    cutoff : float
        The risk above which to act. 0 means every case, and 1 none. With a `min_gain` it applies
        to the weighted risk that `scores` gives, and is one half except in a pathway.
    learner : str, default "linear"
        The kind of model: "points", "linear", "trees" or "classifier".
    min_gain : float, optional
        Under an `Amount`, the expected gain above which to act: 0, or more to meet `max_share`.
    case_mix : CaseMix, optional
        A summary of the cases that it was fitted to, from which `card` chooses its bands.
    costs, payoffs, prevalence, max_share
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
    min_gain: float | None = None
    case_mix: CaseMix | None = field(default=None, kw_only=True)

    kind = "rule"
    format = 2

    def __post_init__(self) -> None:
        object.__setattr__(self, "cutoff", finite(self.cutoff, "The cutoff"))
        if not 0 <= self.cutoff <= 1:
            raise InputError(f"The cutoff is {self.cutoff:g}. Give a risk from 0 to 1.")
        if self.min_gain is not None:
            object.__setattr__(self, "min_gain", finite(self.min_gain, "min_gain"))
            if not self.amounts:
                raise InputError("min_gain is for payoffs with an Amount. Give a cutoff instead.")

    @classmethod
    def for_study(
        cls,
        study: Study,
        predictor: Predictor,
        cutoff: float | None,
        note: str = "",
        learner: str = "linear",
        capped: bool = True,
    ) -> "Rule":
        """A rule with the study's prices, payoffs and labels.

        With no `cutoff` it acts where that is expected to pay, within `max_share` if `capped`.
        """
        amounts = study.amounts if cutoff is None else ()
        even = EVEN if amounts or cutoff is not None else study.need_payoffs().break_even
        rule = cls(
            predictor,
            even if cutoff is None else cutoff,
            learner,
            0.0 if amounts else None,
            case_mix=CaseMix.of_study(study, predictor.encoding, amounts),
            costs=study.costs.select(predictor.encoding.variables),
            payoffs=study.payoffs,
            prevalence=study.prevalence,
            readings=learn_readings(study, [*predictor.encoding.variables, *amounts]),
            note=" ".join(filter(None, [note, *study.leaks(predictor.encoding.variables)])),
            **{label: getattr(study, label) for label in LABELS},
        )
        if cutoff is None and capped and study.max_share:
            return rule.within_share(study, risk_of(predictor.log_odds(Table(study.table))))
        return rule

    def within_share(self, study: Study, risk: np.ndarray) -> "Rule":
        """This rule, with its threshold raised until the study's rows, at these risks, meet its
        `max_share`."""
        weights, _ = in_population(study.y, study.prevalence)
        payoffs = None if self.min_gain is None else study.case_payoffs
        return replace(self, max_share=study.max_share)._raised(risk, weights, payoffs)

    def meeting_share(self, table: Table, weights: np.ndarray) -> "Rule":
        """This rule, with its threshold set afresh so that these cases meet its `max_share`."""
        if self.max_share is None or self.payoffs is None:
            return self
        risk = risk_of(self.predictor.log_odds(table))
        if self.min_gain is None:
            even = self.cutoff if self.payoffs.columns else self.payoffs.break_even
            return replace(self, cutoff=even)._raised(risk, weights, None)
        return replace(self, min_gain=0.0)._raised(risk, weights, self._payoffs_in(table))

    def _raised(self, risk: np.ndarray, weights: np.ndarray, payoffs: CasePayoffs | None) -> "Rule":
        if self.min_gain is None or payoffs is None:
            least = min(capacity_threshold(risk, weights, self.max_share), 1.0)
            return replace(self, cutoff=max(self.cutoff, least))
        least = capacity_threshold(expected_gain(payoffs, risk), weights, self.max_share)
        return replace(self, min_gain=max(self.min_gain, least))

    @classmethod
    def of(
        cls,
        study: Study,
        variables: Iterable[str],
        coefficients: np.ndarray,
        cutoff: float | None,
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
    def amounts(self) -> tuple[str, ...]:
        """The columns of the payoffs that a decision turns on. Every case must bring them."""
        return self.payoffs.columns if self.payoffs and self.min_gain is not None else ()

    @property
    def rules(self) -> tuple["Rule", ...]:
        return (self,)

    def with_rules(self, rules: Sequence["Rule"]) -> "Rule":
        return rules[0]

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
        return Decisions(risk, self.flags(risk, table), np.full(risk.size, self.cost))

    def _payoffs_in(self, table: Table | None) -> CasePayoffs:
        if table is None or self.payoffs is None:
            raise InputError(
                f"This rule cannot decide from a risk alone: it needs {listed(self.amounts)}."
            )
        return self.payoffs.of_cases(table.numbers)

    def scores(self, risk: np.ndarray, table: Table | None = None) -> np.ndarray:
        """What is compared with `cutoff`: these risks of the table's cases, weighted if there is a
        `min_gain`. That is risk × m / (risk × m + (1 - risk) × a), or 0 for 0 / 0, where
        m = max(tp - fn - min_gain, 0) and a = max(tn - fp + min_gain, 0)."""
        if self.min_gain is None:
            return risk
        return weighted_risk(self._payoffs_in(table), risk, self.min_gain)

    def flags(self, risk: np.ndarray, table: Table | None = None) -> np.ndarray:
        """True for each risk to act on. A rule with `amounts` needs the cases' table too."""
        # A cutoff of 0 means everyone, even where a risk has rounded to 0.
        return (self.scores(risk, table) > self.cutoff) | (self.cutoff == 0)

    def cutoffs(self, table: TableSource) -> np.ndarray:
        """The risk above which each case is acted on.

        Parameters
        ----------
        table : DataFrame or path
            Cases that have the rule's variables and amounts.

        Returns
        -------
        ndarray
            `cutoff` for every row, unless a payoff is an `Amount`. Then it is each case's own, 1
            where no risk would make acting pay, and NaN where the amount is blank.
        """
        cases = self.read(table).table
        if self.min_gain is None:
            return np.full(len(cases), self.cutoff)
        alarm, miss = stakes_beyond(self._payoffs_in(cases), self.min_gain)
        both = self.cutoff * alarm + (1 - self.cutoff) * miss
        return np.divide(self.cutoff * alarm, both, out=np.ones(len(cases)), where=both != 0)

    @property
    def condition(self) -> str:
        """When the rule acts, as a clause."""
        if self.min_gain is None:
            return f"the risk is above {percent(self.cutoff)}"
        if self.cutoff != EVEN:
            return f"the weighted risk is above {percent(self.cutoff)}"
        return f"the expected gain is above {money(self.min_gain, self.currency)}"

    @property
    def gain_formula(self) -> str:
        """How to work out a case's expected gain from its risk."""
        assert self.payoffs is not None
        miss, alarm = map(self.payoffs.loss_formula, ("miss", "alarm"))
        return f"risk × {miss} - (1 - risk) × {alarm}"

    @property
    def weighting(self) -> str:
        """What the weighted risk is, in a sentence."""
        assert self.payoffs is not None
        miss, alarm = map(self.payoffs.loss_formula, ("miss", "alarm"))
        if self.min_gain:
            miss, alarm = f"{miss} - {self.min_gain:.6g}", f"{alarm} + {self.min_gain:.6g}"
        return (
            "The weighted risk is risk × m / (risk × m + (1 - risk) × a), where m is "
            f"{miss} and a is {alarm}, or 0 if negative."
        )

    def table(self) -> pd.DataFrame:
        """The rule for use by hand; `instructions` says how.

        Returns
        -------
        DataFrame
            The points to add up or, for a single tree, each leaf's conditions, risk and decision.
            Boosted trees give each variable's share of splits, and a classifier its variables.
        """
        table = self.predictor.table()
        if "risk" not in table or self.amounts:
            return table
        return table.assign(decision=self._words(self.flags(table["risk"].to_numpy()))).round(4)

    @property
    def instructions(self) -> str:
        """How to reach a decision from `table`."""
        if not (self.variables or self.amounts) or self.cutoff in (0, 1):
            blank = pd.DataFrame(np.nan, [0], list({*self.variables, *self.amounts}))
            acts = self.apply(Table(blank)).acted[0]
            return f"Every case gets the same decision: {self.action if acts else self.no_action}."
        if self.amounts:
            start = "Find the case's risk with predict."
            if self.has_points:
                start = "Add up the points. The risk is 1 / (1 + exp(-total))."
            return f"{start} {self.protocol}{self.units}"
        steps = self.predictor.by_hand.format(
            threshold=math.log(self.cutoff / (1 - self.cutoff)),
            percent=100 * self.cutoff,
            action=self.action,
            no_action=self.no_action,
        )
        return steps + self.units

    @property
    def units(self) -> str:
        """A sentence, after a space, that names the variables to give in percent, or ''."""
        percents = [name for name, reading in self.readings.items() if reading.unit == "%"]
        return f" Give {listed(percents, len(percents))} in percent." * bool(percents)

    @property
    def protocol(self) -> str:
        gain = f"The expected gain from acting is {self.gain_formula}. " if self.amounts else ""
        return f"{gain}If {self.condition}, {self.action}; otherwise {self.no_action}."

    def _own_data(self) -> dict[str, Any]:
        deciding = {"learner": self.learner, "cutoff": self.cutoff, "min_gain": self.min_gain}
        mix = {"case_mix": self.case_mix.to_data()} if self.case_mix else {}
        return deciding | self.predictor.to_data() | mix

    @classmethod
    def _from_data(cls, data: dict[str, Any], **shared: Any) -> Self:
        predictor = predictor_from_data(data)
        shared["costs"] = shared["costs"].select(predictor.encoding.variables)
        learner = "linear" if data["format"] == 1 else str(data["learner"])
        if "case_mix" in data:
            shared["case_mix"] = CaseMix.from_data(data["case_mix"], predictor.encoding)
        return cls(predictor, data["cutoff"], learner, data.get("min_gain"), **shared)

    def __repr__(self) -> str:
        if self.amounts:
            used = listed(list(dict.fromkeys([*self.variables, *self.amounts])))
            return f"<Rule: {self.action} if {self.condition}, from {used}>"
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
