"""A decision problem: checked data, prices, payoffs and constraints."""

import hashlib
import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import FrozenInstanceError, asdict
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from frugalfit.display import money, summary_html
from frugalfit.errors import InputError
from frugalfit.studies.audit.report import audit
from frugalfit.studies.cleaning import clean
from frugalfit.studies.costs import Costs
from frugalfit.studies.encoding import Encoding
from frugalfit.studies.payoffs import Payoffs
from frugalfit.studies.price_lists import read_costs
from frugalfit.studies.sample import Roles, Sample, checked_knots, checked_pairs
from frugalfit.studies.settings import SETTINGS, Settings, check_constraints, checked_settings
from frugalfit.tables.table import TableSource, read_table
from frugalfit.wording import counted, known_names, listed, quoted, suggestion

ROLE_ARGUMENTS = ("outcome", "event", "categorical", "knots", "interactions", "groups")
ARGUMENTS = (*ROLE_ARGUMENTS, "costs", *SETTINGS)


class Study(Settings):
    """A table with a yes/no outcome, a price for each variable, and the payoffs of decisions.

    `table` is a DataFrame, or the path of a CSV, TSV, xlsx or Parquet file. `event` is the
    value of `outcome` to predict; 0/1, true/false and yes/no need none. `costs` is a dict, or a
    table or file with the columns variable, cost and optionally shared, shared_cost. The priced
    columns are the candidates; with no `costs`, every column is a free one.

    `categorical` names columns of numbers that are codes, `knots` gives variables a spline, and
    `interactions` lists pairs. `required`, `excluded` and `max_cost` constrain a search. Rows
    with one value of `groups` stay together in every split. `prevalence` is the population's
    event rate, where the table's differs by design. The rest are labels.

    A study never changes: `replace` makes another. Read `audit` before trusting an answer.
    """

    sample: Sample
    price_list: Costs | None
    costs: Costs
    outcome: str
    event: str
    categorical: tuple[str, ...]
    knots: dict[str, int]
    interactions: tuple[tuple[str, str], ...]
    groups: str | None
    _settings: Settings

    def __init__(
        self,
        table: TableSource,
        *,
        outcome: str,
        event: Any = None,
        costs: Costs | Mapping[str, Any] | TableSource | None = None,
        payoffs: Payoffs | Mapping[str, float] | None = None,
        categorical: Sequence[str] = (),
        knots: Mapping[str, int] | None = None,
        interactions: Sequence[Sequence[str]] = (),
        required: Sequence[str] = (),
        excluded: Sequence[str] = (),
        max_cost: float | None = None,
        groups: str | None = None,
        prevalence: float | None = None,
        currency: str = "",
        criterion: str = "reference",
        title: str = "",
        about: str = "",
        action: str = "act",
        no_action: str = "do not act",
    ) -> None:
        source = read_table(table)
        columns = source.columns
        settings = checked_settings(
            columns,
            payoffs=payoffs,
            required=required,
            excluded=excluded,
            max_cost=max_cost,
            prevalence=prevalence,
            currency=currency,
            criterion=criterion,
            title=title,
            about=about,
            action=action,
            no_action=no_action,
        )
        outcome = known_names([outcome], columns, "outcome")[0]
        price_list = None if costs is None else read_costs(costs, columns)
        roles = Roles(
            outcome,
            event,
            None if price_list is None else frozenset(price_list.variables),
            known_names(categorical, columns, "categorical"),
            checked_knots(knots, columns),
            checked_pairs(interactions, columns),
            None if groups is None else known_names([groups], columns, "groups")[0],
        )
        self._assemble(clean(source, roles, settings.excluded), price_list, settings)

    def _assemble(self, sample: Sample, price_list: Costs | None, settings: Settings) -> "Study":
        variables = sample.encoding.variables
        costs = (price_list or Costs.of(dict.fromkeys(variables, 0.0))).select(variables)
        check_constraints(settings, costs, sample.unused)
        self.__dict__.update(
            {name: getattr(sample.roles, name) for name in ROLE_ARGUMENTS} | vars(settings),
            # A column that is no variable has no position, so it needs no excluding.
            excluded=tuple(name for name in settings.excluded if name in variables),
            sample=sample,
            price_list=price_list,
            costs=costs,
            _settings=settings,
        )
        return self

    def __setattr__(self, name: str, value: Any) -> None:
        raise FrozenInstanceError(f"A Study never changes. Use study.replace({name}=...).")

    @property
    def table(self) -> pd.DataFrame:
        """The cleaned rows that have an outcome, with all their columns."""
        return self.sample.frame.copy(deep=False)

    @property
    def y(self) -> np.ndarray:
        return self.sample.y

    @property
    def encoding(self) -> Encoding:
        return self.sample.encoding

    @property
    def design(self) -> np.ndarray:
        """The model columns of all variables: read-only, and contiguous by column."""
        return self.sample.design

    @property
    def group_codes(self) -> np.ndarray | None:
        return self.sample.group_codes

    @property
    def units(self) -> np.ndarray:
        """What is split or resampled: each row's group, or else its own number."""
        return np.arange(self.y.size) if self.group_codes is None else self.group_codes

    @property
    def variables(self) -> tuple[str, ...]:
        """The usable priced columns in table order, excluded ones too."""
        return self.encoding.variables

    @cached_property
    def candidates(self) -> tuple[str, ...]:
        return tuple(name for name in self.variables if name not in self.excluded)

    @property
    def scorable(self) -> tuple[str, ...]:
        """The reference model never sees an excluded variable, so it cannot value one."""
        return self.candidates if self.criterion == "reference" else self.variables

    @cached_property
    def log_odds_shift(self) -> float:
        """What moves log odds fitted on these rows to the population's event rate."""
        if self.prevalence is None:
            return 0.0
        rate = float(self.y.mean())
        return math.log(self.prevalence / (1 - self.prevalence) * (1 - rate) / rate)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of what fits depend on, which leaves out prices, payoffs and constraints."""
        return hashlib.sha256(f"{self.sample.digest} {self.prevalence}".encode()).hexdigest()[:32]

    @cached_property
    def fit_key(self) -> Hashable:
        """Equal for two studies that can share their fits and tallies.

        The reference model is fitted to the candidates, so under that criterion they count too.
        """
        candidates = self.candidates if self.criterion == "reference" else None
        return self.fingerprint, self.criterion, candidates

    @cached_property
    def price_key(self) -> Hashable:
        """Equal for two studies with the same prices, shared fees, payoffs and constraints."""
        constraints = frozenset(self.required), frozenset(self.excluded), self.max_cost
        return self.costs, self.payoffs, constraints

    @cached_property
    def audit(self) -> pd.DataFrame:
        """Findings, warnings first: severity, kind, column, finding and action."""
        return audit(self)

    @property
    def warnings(self) -> tuple[str, ...]:
        """The audit's warnings as sentences, to show beside any answer."""
        serious = self.audit[self.audit["severity"] == "warning"]
        return tuple(f"{row.finding} {row.action}" for row in serious.itertuples())

    def need_payoffs(self) -> Payoffs:
        if self.payoffs is None:
            raise InputError(
                "This needs payoffs, and the study has none. Say what each decision is worth, "
                "with losses negative: for example tp=0, fn=-500, fp=-100, tn=0."
            )
        return self.payoffs

    def money(self, amount: float) -> str:
        return money(amount, self.currency)

    def positions(self, names: Iterable[str]) -> tuple[int, ...]:
        names = [names] if isinstance(names, str) else list(names)
        for name in names:
            if why := self.sample.unused.get(name):
                raise InputError(f"{quoted(name)} is not a variable. {why.finding} {why.action}")
        return tuple(self.costs.positions(names))

    def arguments(self) -> dict[str, Any]:
        """The keywords that make this study again from its table."""
        roles = {name: getattr(self, name) for name in ROLE_ARGUMENTS}
        return roles | {"costs": self.price_list} | vars(self._settings)

    def replace(self, **changes: Any) -> "Study":
        """A study with some arguments changed; the design is shared wherever it stays the same.

        A dict of `costs` changes only the variables and shared fees that it names.
        """
        for name in changes.keys() - {"table", *ARGUMENTS}:
            raise InputError(f"A study has no {quoted(name)}. {suggestion(name, ARGUMENTS)}")
        source = read_table(changes.pop("table", self.sample.source))
        if changes.get("costs") is not None:
            before = self.price_list or self.costs
            changes["costs"] = read_costs(changes["costs"], source.columns, before)
        if changes.get("outcome", self.outcome) != self.outcome:
            changes.setdefault("event", None)
        arguments = self.arguments() | changes
        given = {name: arguments[name] for name in SETTINGS}
        settings = checked_settings(source.columns, **given)
        if source is self.sample.source and self._keeps_design(changes, settings):
            return object.__new__(Study)._assemble(self.sample, arguments["costs"], settings)
        if source is self.sample.source and self.sample.is_part:
            source = read_table(self.table)
        return Study(source, **arguments)

    def _keeps_design(self, changes: Mapping[str, Any], settings: Settings) -> bool:
        for name in changes.keys() & set(ROLE_ARGUMENTS):
            new = tuple(changes[name]) if isinstance(changes[name], list) else changes[name]
            if repr(new) != repr(getattr(self, name)):
                return False
        readmitted = set(self._settings.excluded) - set(settings.excluded)
        if not readmitted <= set(self.variables):
            return False
        if (costs := changes.get("costs", self.price_list)) is None:
            return self.price_list is None
        priced = self.sample.roles.priced or ()
        return set(self.variables) <= set(costs.variables) <= {*self.variables, *priced}

    def take(self, rows: Any) -> "Study":
        """These rows alone, with the same variables, and fills, knots and levels learnt anew."""
        part = self.sample.take(rows)
        return object.__new__(Study)._assemble(part, self.price_list, self._settings)

    def __repr__(self) -> str:
        return f"<Study {quoted(self.title or self.outcome)}: {self._size()}>"

    def _size(self) -> str:
        counts = {"row": self.y.size, "event": int(self.y.sum()), "candidate": len(self.candidates)}
        return ", ".join(counted(count, noun) for noun, count in counts.items())

    def _repr_html_(self) -> str:
        payoffs = asdict(self.payoffs) if self.payoffs else {}
        facts = {
            "About": self.about,
            "Data": self._size(),
            "Event": f"{self.outcome} is {self.event}",
            "Candidates": listed(self.candidates, most=30),
            "Cost of them all": self.money(self.costs.total(self.candidates)),
            "Payoffs": ", ".join(f"{name} {self.money(x)}" for name, x in payoffs.items()),
            "Required": listed(self.required),
            "Excluded": listed(self.excluded),
            "Cost cap": "" if self.max_cost is None else self.money(self.max_cost),
            "Groups": self.groups or "",
            "Prevalence": f"{self.prevalence:g}" if self.prevalence else "",
        }
        return summary_html(
            self.title or "Study", facts, self.audit[["severity", "finding", "action"]]
        )
