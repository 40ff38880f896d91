"""A pathway: measure in steps, and stop as soon as a case's risk is clearly low or clearly high."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from frugalfit.decisions.cases.new_cases import Needed, NewCases
from frugalfit.decisions.flow_chart import FlowChart
from frugalfit.decisions.policy import Decisions, Policy
from frugalfit.decisions.reasons import REASONS, main_reasons, with_reasons
from frugalfit.decisions.rule import Rule
from frugalfit.display import money, percent
from frugalfit.errors import InputError
from frugalfit.studies.codings import MISSING_LEVEL
from frugalfit.studies.costs import price
from frugalfit.studies.encoding import Encoding
from frugalfit.tables.table import Table, TableSource
from frugalfit.wording import counted, find_name, finite, listed, quoted

MEASURE = "measure next"
"""The decision for a case whose next measurements are still blank."""


@dataclass(frozen=True)
class Step:
    """One round of measuring, and the risks at which to stop after it.

    A case is dismissed at a risk of `low` or less, acted on above `high`, and otherwise goes on.
    Where a payoff is an `Amount`, both apply to the weighted risk of `Rule.scores`.
    `rule` gives the risk from this step's variables and all earlier ones. `dismissed`, `acted` and
    `share`, which reach the step, are shares of all the cases that the pathway was planned on.
    """

    variables: tuple[str, ...]
    rule: Rule
    low: float
    share: float
    dismissed: float
    acted: float

    @property
    def high(self) -> float:
        return self.rule.cutoff

    def __repr__(self) -> str:
        return (
            f"Step(variables={self.variables}, low={self.low:g}, high={self.high:g}, "
            f"share={self.share:.3g})"
        )


class _Routes(NamedTuple):
    """For each case: the steps that it has completed, its latest risk, and what follows from it."""

    steps: np.ndarray
    risk: np.ndarray
    acted: np.ndarray
    waiting: np.ndarray


@dataclass(frozen=True, repr=False)
class Pathway(Policy):
    """Measure something for every case, decide the clear cases, and measure more for the rest.

    Get one from `pathway` or `load`. A value is read only if its case reaches its step. `decide`,
    `risk` and `spending` take finished records, in which a blank is a missing result. `predict`
    takes cases that are under way, for which a blank has yet to be measured.

    Parameters
    ----------
    steps : tuple of Step
        Each has the `variables` that it adds, the risks `low` and `high` between which to go on,
        the `share` of cases that reach it, and the `rule` that gives the risk.
    step_cost : float, default 0
        What each step after the first costs beyond its variables.
    costs, payoffs, prevalence, max_share
        What the pathway was planned under.
    readings : mapping, optional
        How each variable was written, and its plausible range. New cases are checked against them.
    note : str
        A remark on the fits.
    title, about, outcome, event, action, no_action, currency : str
        The study's labels.

    Examples
    --------
    >>> study = ff.example("heart")
    >>> path = ff.pathway(ff.search(study, progress=False), steps=2, progress=False)
    >>> path.steps[0].share
    1.0
    >>> list(path.predict(study.table).columns)
    ['risk', 'decision', 'step', 'measure', 'filled', 'reason']
    """

    steps: tuple[Step, ...]
    step_cost: float = 0.0

    kind = "pathway"
    format = 1

    def __post_init__(self) -> None:
        if not self.steps or self.steps[-1].low != self.steps[-1].high:
            raise InputError("A pathway's last step must decide every case.")
        known: list[str] = []
        for number, step in enumerate(self.steps, 1):
            known += step.variables
            if not 0 <= step.low <= step.high:
                raise InputError(f"Step {number} has a low risk that is not from 0 to its high.")
            if sorted(known) != sorted(step.rule.variables):
                raise InputError(f"The rule of step {number} does not match what was measured.")
        if sorted(known) != sorted(self.variables):
            raise InputError("The pathway's prices do not match its steps.")

    @property
    def learner(self) -> str:
        """The kind of model that gives the risks."""
        return self.steps[0].rule.learner

    @property
    def encoding(self) -> Encoding:
        """How each variable is read from a table."""
        return self.steps[-1].rule.encoding

    @property
    def amounts(self) -> tuple[str, ...]:
        """The columns of the payoffs that a decision turns on. Every case must bring them."""
        return self.steps[0].rule.amounts

    @property
    def rules(self) -> tuple[Rule, ...]:
        return tuple(step.rule for step in self.steps)

    def with_rules(self, rules: Sequence[Rule]) -> "Pathway":
        """A plain pathway, since the plan and its figures belong to the present rules."""
        steps = (replace(x, rule=rule) for x, rule in zip(self.steps, rules, strict=True))
        kept = {x.name: getattr(self, x.name) for x in fields(Pathway)}
        return replace(Pathway(**kept), steps=tuple(steps))

    @property
    def cutoff(self) -> float:
        """The risk above which to act after the last step."""
        return self.steps[-1].high

    @property
    def bills(self) -> np.ndarray:
        """What a case has cost by the end of each step, with each shared fee paid once."""
        totals = [self.costs.total(step.rule.variables) for step in self.steps]
        return np.array(totals) + self.step_cost * np.arange(len(totals))

    @property
    def mean_spending(self) -> float:
        """What measuring cost per case, among the cases that the pathway was planned on."""
        return float(np.diff(self.bills, prepend=0) @ [step.share for step in self.steps])

    def table(self) -> pd.DataFrame:
        """The steps.

        Returns
        -------
        DataFrame
            For each step: its `variables`, the `price` that it adds, the risks `low` and `high`,
            and the shares of all cases that reach it (`share`), and are `dismissed` or `acted` on.
        """
        columns = ("variables", "low", "high", "share", "dismissed", "acted")
        table = pd.DataFrame(
            {name: [getattr(step, name) for step in self.steps] for name in columns},
            pd.RangeIndex(1, len(self.steps) + 1, name="step"),
        )
        table.insert(1, "price", np.diff(self.bills, prepend=0))
        return table

    @property
    def instructions(self) -> str:
        """The protocol in words, a line for each step."""
        if not self.variables:
            return self.steps[0].rule.instructions
        lines = []
        risk = "weighted risk" if self.amounts else "risk"
        for number, step in enumerate(self.steps, 1):
            line = f"{number}. Measure {listed(step.variables, most=len(step.variables))}."
            if step.high < 1:
                line += f" If the {risk} is above {percent(step.high)}, {self.action}."
            if 0 < step.low < step.high:
                line += f" If the {risk} is {percent(step.low)} or less, {self.no_action}."
            rest = f"go to step {number + 1}" if step.low < step.high else self.no_action
            stops = step.high < 1 or 0 < step.low < step.high
            lines.append(f"{line} {'Otherwise' if stops else 'Then'} {rest}.")
        if self.amounts:
            lines.append(self.steps[0].rule.weighting)
        return "\n".join(lines)

    @property
    def protocol(self) -> str:
        return self.instructions

    def _follow(self, table: Table, unmeasured: Needed) -> _Routes:
        """Take the rows through the steps. Each waits at the first that it has not measured."""
        count = len(table)
        flags = np.zeros(count, bool), np.ones(count, bool)
        found = _Routes(np.zeros(count, int), np.full(count, np.nan), *flags)
        rows = np.arange(count)
        for number, step in enumerate(self.steps, 1):
            for name in unmeasured.keys() & step.variables:
                rows = rows[~unmeasured[name][rows]]
            reaching = table if rows.size == count else table.take(rows)
            risk, acted, _ = step.rule.apply(reaching)
            going_on = ~acted & (step.rule.scores(risk, reaching) > step.low)
            found.steps[rows] = number
            found.risk[rows] = risk
            found.acted[rows] = acted
            found.waiting[rows] = going_on
            rows = rows[going_on]
        return found

    def apply(self, table: Table) -> Decisions:
        steps, risk, acted, _ = self._follow(table, {})
        return Decisions(risk, acted, self.bills[steps - 1])

    def meeting_share(self, table: Table, weights: np.ndarray) -> "Pathway":
        """This pathway, with the odds of all its thresholds raised alike, if need be, until these
        cases meet its `max_share`."""

        def raised(shift: float) -> "Pathway":
            def moved(risk: float) -> float:
                return risk / (risk + (1 - risk) * math.exp(-shift))

            steps = (
                replace(x, low=moved(x.low), rule=replace(x.rule, cutoff=moved(x.high)))
                for x in self.steps
            )
            return replace(self.with_rules(self.rules), steps=tuple(steps))

        def fits(path: "Pathway") -> bool:
            share = np.average(path.apply(table).acted, weights=weights)
            return bool(share <= (self.max_share or 1))

        if self.max_share is None or fits(self):
            return self
        shifts = np.geomspace(0.001, 30, 1000)
        return raised(float(shifts[bisect_left(shifts[:-1], True, key=lambda x: fits(raised(x)))]))

    def steps_taken(self, table: Table) -> np.ndarray:
        """How many steps each row takes, for a table as `apply` takes it."""
        return self._follow(table, {}).steps

    def needed(self, cases: NewCases) -> Needed:
        return self._bought(self._follow(cases.table, {}))

    def _bought(self, routes: _Routes) -> Needed:
        numbered = enumerate(self.steps)
        return {name: routes.steps > k for k, step in numbered for name in step.variables}

    def predict(
        self, table: TableSource, finished: bool = False, *, reasons: bool = False
    ) -> pd.DataFrame:
        """Each case's decision so far, or what to measure next.

        Parameters
        ----------
        table : DataFrame or path
            Cases with the first step's columns. A blank, or a later column that is absent, has not
            been measured yet. Write "(missing)" for a measurement that gave no result.
        finished : bool, default False
            Whether the records are complete, so that every blank is a missing result.
        reasons : bool, default False
            Whether to add each case's three main reasons, from what it has measured so far.

        Returns
        -------
        DataFrame
            `risk` after the last `step` that the case has completed; `decision`, in the study's
            words or "measure next"; the variables to `measure`; and `filled` and `reason`, as from
            a rule.
        """
        later = () if finished else set(self.variables) - set(self.steps[0].variables)
        cases = self.read(table, later)
        unmeasured = {} if finished else {x: _unmeasured(cases, x) for x in self.variables}
        routes = self._follow(cases.table, unmeasured)
        decisions = np.where(routes.waiting, MEASURE, self._words(routes.acted))
        found = cases.checked(self._bought(routes)).predictions(routes.risk, decisions)
        waiting = routes.waiting & (found["reason"] == "").to_numpy()
        measure = cases.names_where(
            {
                name: waiting & (routes.steps == done) & unmeasured.get(name, False)
                for done, step in enumerate(self.steps)
                for name in step.variables
            }
        )
        found.insert(2, "step", routes.steps)
        found.insert(3, "measure", pd.Series(measure, found.index, "str"))
        return with_reasons(found, self._reasons(cases.table, routes)) if reasons else found

    def _reasons(self, table: Table, routes: _Routes) -> np.ndarray:
        directions = np.where(routes.waiting, 0, np.where(routes.acted, 1, -1))
        texts = np.full((len(REASONS), len(table)), "", object)
        for number, rule in enumerate(self.rules, 1):
            rows = np.flatnonzero(routes.steps == number)
            texts[:, rows] = main_reasons(rule, table.take(rows), directions[rows])
        return texts

    def reprice(self, **changes: Any) -> "Pathway":
        """Plan again at other prices. Only a pathway that still has its search can."""
        raise InputError(
            "A pathway that was read from JSON holds no data, so it cannot be planned again. Use "
            "ff.pathway on the result of its search, or keep it with ff.save."
        )

    def _own_data(self) -> dict[str, Any]:
        steps = [vars(step) | {"rule": step.rule.to_data()} for step in self.steps]
        return {"step_cost": self.step_cost, "steps": steps}

    @classmethod
    def _from_data(cls, data: dict[str, Any], **shared: Any) -> Self:
        figures = ("low", "share", "dismissed", "acted")
        steps = tuple(
            Step(
                tuple(map(str, entry["variables"])),
                Rule.from_data(entry["rule"]),
                *(finite(entry[name], f"A step's {name}") for name in figures),
            )
            for entry in data["steps"]
        )
        return cls(steps, price(data["step_cost"], "a further step"), **shared)

    def __repr__(self) -> str:
        spending = money(self.mean_spending, self.currency)
        size = f"{counted(len(self.steps), 'step')}, {spending} a case on average"
        return f"Pathway for {quoted(self.title or self.outcome)}: {size}.\n{self.instructions}"

    def _repr_html_(self) -> str:
        return FlowChart(self).html()


def _unmeasured(cases: NewCases, name: str) -> np.ndarray:
    """The rows in which a variable is blank, and not marked as having been measured."""
    blank = cases.columns[name].blank
    if find_name(name, cases.source.columns):
        written = cases.source.column(name)[blank].astype("str").str.strip().str.lower()
        blank[blank] = written != MISSING_LEVEL
    return blank
