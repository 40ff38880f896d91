"""What a study holds, and what follows from that: its keys, payoffs and audit."""

import dataclasses
import hashlib
import math
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from frugalfit.display import money
from frugalfit.errors import InputError
from frugalfit.studies.amounts import checked_payoffs, typical_payoffs
from frugalfit.studies.audit.report import audit
from frugalfit.studies.costs import Costs
from frugalfit.studies.encoding import Encoding
from frugalfit.studies.payoffs import Amount, CasePayoffs, Payoffs
from frugalfit.studies.sample import Sample
from frugalfit.studies.settings import (
    ROLES,
    Settings,
    check_constraints,
)
from frugalfit.tables.findings import Finding
from frugalfit.wording import quoted


class StudyParts(Settings):
    """The base class of `Study`, which adds the ways to make one."""

    sample: Sample
    price_list: Costs | None
    costs: Costs
    outcome: str
    event: str
    categorical: tuple[str, ...]
    knots: dict[str, int]
    interactions: tuple[tuple[str, str], ...]
    groups: str | None
    missing: dict[str, tuple[str, ...]]
    _settings: Settings

    def _assemble(self, sample: Sample, price_list: Costs | None, settings: Settings) -> None:
        """Set the attributes from parts that are already checked."""
        variables = sample.encoding.variables
        usual = "points" if settings.criterion == "reference" else "linear"
        self.__dict__.update(
            {name: getattr(sample.roles, name) for name in ROLES} | vars(settings),
            # A column that is not a variable has no position, so it needs no excluding.
            excluded=tuple(name for name in settings.excluded if name in variables),
            learner=usual if settings.learner is None else settings.learner,
            groups=sample.groups,
            sample=sample,
            price_list=price_list,
            costs=(price_list or Costs.of(dict.fromkeys(variables, 0.0))).select(variables),
            _settings=settings,
        )
        check_constraints(settings, self.costs, sample.unused)
        if self.amounts:
            _ = self.case_payoffs  # now, so that a faulty amount is reported here

    def __setattr__(self, name: str, value: Any) -> None:
        raise dataclasses.FrozenInstanceError(
            f"A Study never changes. Use study.replace({name}=...)."
        )

    @property
    def table(self) -> pd.DataFrame:
        """The cleaned rows that have an outcome, with all their columns."""
        return self.sample.frame.copy(deep=False)

    @property
    def y(self) -> np.ndarray:
        """1.0 for each row with the event, and 0.0 for the others."""
        return self.sample.y

    @property
    def encoding(self) -> Encoding:
        """How the variables become model columns."""
        return self.sample.encoding

    @property
    def design(self) -> np.ndarray:
        """The model columns of all variables: read-only, and contiguous by column."""
        return self.sample.design

    @property
    def group_codes(self) -> np.ndarray | None:
        """Each row's group, numbered from 0, or None if the rows are independent."""
        return self.sample.group_codes

    @property
    def units(self) -> np.ndarray:
        """Each row's unit of splitting and resampling: its group, or else its own number."""
        return np.arange(self.y.size) if self.group_codes is None else self.group_codes

    @property
    def variables(self) -> tuple[str, ...]:
        """The usable priced columns in table order, excluded ones too."""
        return self.encoding.variables

    @cached_property
    def candidates(self) -> tuple[str, ...]:
        """The variables that are not excluded."""
        return tuple(name for name in self.variables if name not in self.excluded)

    @property
    def scorable(self) -> tuple[str, ...]:
        """The variables that the criterion can score. The reference model omits excluded ones."""
        return self.candidates if self.criterion == "reference" else self.variables

    @cached_property
    def log_odds_shift(self) -> float:
        """The amount to add to log odds fitted on these rows, to match `prevalence`."""
        if self.prevalence is None:
            return 0.0
        rate = float(self.y.mean())
        return math.log(self.prevalence / (1 - self.prevalence) * (1 - rate) / rate)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of what fits depend on, which leaves out prices, payoffs and constraints."""
        return hashlib.sha256(f"{self.sample.digest} {self.prevalence}".encode()).hexdigest()[:32]

    @property
    def learner_name(self) -> str:
        """The name of the learner, which is "classifier" for any of scikit-learn's."""
        return self.learner if isinstance(self.learner, str) else "classifier"

    @cached_property
    def learner_key(self) -> str:
        """What flexible fits depend on beyond the fingerprint: the learner, and the blank cells."""
        learner = self.learner
        if not isinstance(learner, str):
            learner = type(learner).__qualname__, learner.get_params()
        return hashlib.sha256(f"{learner!r} {self.sample.blanks_digest}".encode()).hexdigest()[:32]

    @cached_property
    def fit_key(self) -> Hashable:
        """Equal for two studies that can share their fits and tallies.

        The reference model is fitted to the candidates, so under that criterion they count too.
        """
        candidates = self.candidates if self.criterion == "reference" else None
        return self.fingerprint, self.criterion, self.learner_key, candidates

    @cached_property
    def price_key(self) -> Hashable:
        """Equal for two studies with the same prices, shared fees, payoffs and constraints."""
        constraints = frozenset(self.required), frozenset(self.excluded), self.max_cost
        return self.costs, self.payoffs, self.max_share, self.amounts_key, constraints

    @property
    def amounts(self) -> tuple[str, ...]:
        """The columns that the payoffs depend on."""
        return self.payoffs.columns if self.payoffs else ()

    @cached_property
    def amounts_key(self) -> str:
        """A hash of each case's payoffs and of `max_share`, or '' where the payoffs are flat."""
        if not self.amounts:
            return ""
        numbers = np.hstack([*self.case_payoffs, self.max_share or 1.0])
        return hashlib.sha256(repr(self.payoffs).encode() + numbers.tobytes()).hexdigest()[:32]

    @cached_property
    def case_payoffs(self) -> CasePayoffs:
        """The four payoffs, with an array over the rows in place of each `Amount`."""
        return checked_payoffs(self.sample, self.need_payoffs())

    @cached_property
    def typical_payoffs(self) -> Payoffs:
        """The payoffs if they are flat, or else their means. They set scales, and value nothing."""
        return typical_payoffs(self.case_payoffs, self.y) if self.amounts else self.need_payoffs()

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """The rows of `audit`."""
        return audit(self.sample, self.costs, self._settings, self.price_list)

    @cached_property
    def audit(self) -> pd.DataFrame:
        """Findings, warnings first: severity, kind, column, finding and action."""
        columns = list(Finding._fields[:5])
        return pd.DataFrame([x[:5] for x in self.findings], columns=columns, dtype="str")

    @property
    def warnings(self) -> tuple[str, ...]:
        """The audit's warnings as sentences, to show beside any answer."""
        return tuple(f"{x.finding} {x.action}" for x in self.findings if x.severity == "warning")

    def leaks(self, names: Sequence[str]) -> list[str]:
        """The warnings that one of these variables may be a leak, which a rule keeps with it."""
        if self.sample.is_part:  # a resample is not audited
            return []
        warnings = (x for x in self.findings if x.severity == "warning" and x.column in names)
        return [x.finding for x in warnings if x.kind == "leak"]

    def need_payoffs(self) -> Payoffs:
        """Return the payoffs, or raise `InputError` if the study has none."""
        if self.payoffs is None:
            raise InputError(
                "This needs payoffs, and the study has none. Say what each decision is worth, "
                "with losses negative: for example tp=0, fn=-500, fp=-100, tn=0."
            )
        return self.payoffs

    def money(self, amount: float) -> str:
        """Format an amount in the study's currency."""
        return money(amount, self.currency)

    @property
    def payoff_texts(self) -> dict[str, str]:
        """Each of the four payoffs as money, or as its formula."""
        payoffs = vars(self.payoffs) if self.payoffs else {}
        return {
            cell: str(x) if isinstance(x, Amount) else self.money(x) for cell, x in payoffs.items()
        }

    def positions(self, names: Iterable[str]) -> tuple[int, ...]:
        """The index of each name in `variables`."""
        names = [names] if isinstance(names, str) else list(names)
        for name in names:
            if why := self.sample.unused.get(name):
                raise InputError(f"{quoted(name)} is not a variable. {why.finding} {why.action}")
        return tuple(self.costs.positions(names))
