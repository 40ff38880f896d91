"""A decision rule: what to measure, how to turn it into a risk, and when to act."""

import json
import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from frugalfit.decisions.risks import risk_of
from frugalfit.decisions.scorecard import scorecard
from frugalfit.display import money, summary_html
from frugalfit.errors import InputError
from frugalfit.studies.costs import Costs
from frugalfit.studies.encoding import Encoding
from frugalfit.studies.payoffs import Payoffs, as_payoffs
from frugalfit.studies.price_lists import read_costs
from frugalfit.studies.study import Study
from frugalfit.tables.disk import FilePath, write_atomically
from frugalfit.tables.table import TableSource, read_table
from frugalfit.wording import finite, listed, quoted

KIND = "frugalfit rule"
FORMAT = 1
LABELS = ("title", "about", "outcome", "event", "action", "no_action", "currency")


@dataclass(frozen=True, repr=False)
class Rule:
    """Act on a case when its risk is above `cutoff`. Holds no row of the data it came from.

    Its methods take a DataFrame or a file that has the rule's variables, in any order.
    """

    encoding: Encoding
    weights: tuple[float, ...]
    cutoff: float
    costs: Costs
    payoffs: Payoffs | None
    prevalence: float | None
    note: str
    title: str
    about: str
    outcome: str
    event: str
    action: str
    no_action: str
    currency: str

    def __post_init__(self) -> None:
        weights = tuple(finite(weight, "A coefficient") for weight in self.weights)
        object.__setattr__(self, "weights", weights)
        object.__setattr__(self, "cutoff", finite(self.cutoff, "The cutoff"))
        if not 0 <= self.cutoff <= 1:
            raise InputError(f"The cutoff is {self.cutoff:g}. Give a risk from 0 to 1.")
        if len(weights) != (needed := len(self.encoding.column_names) + 1):
            raise InputError(f"The rule needs {needed} coefficients, and has {len(weights)}.")

    @classmethod
    def of(
        cls,
        study: Study,
        variables: Iterable[str],
        coefficients: np.ndarray,
        cutoff: float,
        note: str = "",
    ) -> "Rule":
        """`coefficients` holds the intercept, then one for each column of
        `study.encoding.select(variables)`, in the table's units and at the study's prevalence."""
        encoding = study.encoding.select(variables)
        return cls(
            encoding,
            tuple(coefficients),
            cutoff,
            study.costs.select(encoding.variables),
            study.payoffs,
            study.prevalence,
            note,
            **{label: getattr(study, label) for label in LABELS},
        )

    @property
    def variables(self) -> tuple[str, ...]:
        return self.encoding.variables

    @property
    def coefficients(self) -> pd.Series:
        names = ["Intercept", *self.encoding.column_names]
        return pd.Series(self.weights, index=names, name="coefficient")

    @property
    def cost(self) -> float:
        """What the rule's variables cost for one case."""
        return self.costs.total(self.variables)

    def risk(self, table: TableSource) -> np.ndarray:
        """Each row's probability of the event."""
        log_odds = self.weights[0] + self.encoding.encode(table) @ np.array(self.weights[1:])
        return risk_of(log_odds)

    def decide(self, table: TableSource) -> np.ndarray:
        """True for each row to act on."""
        return self.flags(self.risk(table))

    def flags(self, risk: np.ndarray) -> np.ndarray:
        """True for each risk to act on."""
        # A cutoff of 0 means everyone, even where a risk has rounded to 0.
        return (risk > self.cutoff) | (self.cutoff == 0)

    def predict(self, table: TableSource) -> pd.DataFrame:
        """Each row's risk, its decision in words, and the variables that were missing and filled.

        The index is the DataFrame's, or the line numbers of the file.
        """
        table = read_table(table)
        risk = self.risk(table)
        filled = np.full(len(table), "", dtype=object)
        for coding in self.encoding.codings:
            filled[coding.missing(table)] += f"{coding.name}, "
        return pd.DataFrame(
            {
                "risk": risk,
                "decision": np.where(self.flags(risk), self.action, self.no_action),
                "filled": pd.Series(filled, dtype="str").str.removesuffix(", ").array,
            },
            index=table.frame.index,
        )

    def table(self) -> pd.DataFrame:
        """The rule as points to add up by hand; `instructions` says what to do with the total."""
        return scorecard(self.encoding, np.array(self.weights))

    @property
    def instructions(self) -> str:
        if not self.variables or self.cutoff in (0, 1):
            acts = self.flags(self.risk(pd.DataFrame(np.nan, [0], list(self.variables))))[0]
            return f"Every case gets the same decision: {self.action if acts else self.no_action}."
        threshold = math.log(self.cutoff / (1 - self.cutoff))
        return (
            f"Add up the points. If the total is above {threshold:.3f}, which is a risk of "
            f"{100 * self.cutoff:.4g}%, {self.action}; otherwise {self.no_action}."
        )

    def save(self, path: FilePath) -> None:
        """Write the rule as JSON, which `frugalfit.load` reads."""
        write_atomically(path, self.to_json())

    def to_json(self) -> str:
        columns = zip(self.encoding.column_names, self.weights[1:], strict=True)
        data = {
            "kind": KIND,
            "format": FORMAT,
            **{label: getattr(self, label) for label in (*LABELS, "note")},
            "cutoff": self.cutoff,
            "intercept": self.weights[0],
            "coefficients": [{"column": name, "coefficient": x} for name, x in columns],
            **self.encoding.to_data(),
            "costs": self.costs.to_data(),
            "payoffs": self.payoffs and asdict(self.payoffs),
            "prevalence": self.prevalence,
        }
        return json.dumps(data, indent=2, ensure_ascii=False) + "\n"

    @classmethod
    def from_json(cls, content: str | bytes, name: str = "The file") -> "Rule":
        """The reverse of `to_json`; `name` is what messages call the file."""
        try:
            data = json.loads(content)
            is_rule = isinstance(data, dict) and data.get("kind") == KIND
            if is_rule and data["format"] == FORMAT:
                return cls._from_data(data)
        except (KeyError, TypeError, ValueError, RecursionError) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
            raise InputError(
                f"{name} is damaged: {cause.rstrip('.')}. Restore a copy, or save the rule again."
            ) from None
        if not is_rule:
            raise InputError(f"{name} is not a frugalfit rule. Give a file that Rule.save wrote.")
        raise InputError(
            f"{name} has format {data['format']!r}, so a newer frugalfit wrote it: this one reads "
            f"format {FORMAT}. Upgrade frugalfit."
        )

    @classmethod
    def _from_data(cls, data: dict[str, Any]) -> "Rule":
        encoding = Encoding.from_data(data)
        if tuple(entry["column"] for entry in data["coefficients"]) != encoding.column_names:
            raise ValueError("its coefficients do not match its variables")
        prevalence = data["prevalence"]
        return cls(
            encoding,
            (data["intercept"], *(entry["coefficient"] for entry in data["coefficients"])),
            data["cutoff"],
            # Text in this place would be taken for a path, which a rule must never open.
            read_costs({**data["costs"]}).select(encoding.variables),
            as_payoffs(data["payoffs"]),
            None if prevalence is None else finite(prevalence, "The prevalence"),
            **{label: str(data[label]) for label in (*LABELS, "note")},
        )

    def __repr__(self) -> str:
        return (
            f"<Rule: {self.action} if the risk of {quoted(self.outcome)} is above "
            f"{self.cutoff:g}, from {listed(self.variables) or 'no variables'}>"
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
