"""A decision problem: checked data, prices, payoffs and constraints."""

import dataclasses
import hashlib
import inspect
import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, Unpack

import numpy as np
import pandas as pd

from frugalfit.display import money, summary_html
from frugalfit.errors import InputError
from frugalfit.studies.amounts import checked_payoffs, typical_payoffs
from frugalfit.studies.audit.report import audit
from frugalfit.studies.costs import CAP_SLACK, Costs
from frugalfit.studies.encoding import Encoding
from frugalfit.studies.payoffs import Amount, CasePayoffs, Payoffs
from frugalfit.studies.price_lists import read_costs
from frugalfit.studies.sample import Sample, clean
from frugalfit.studies.settings import (
    ROLES,
    Settings,
    StudyArguments,
    checked_roles,
    checked_settings,
)
from frugalfit.tables.codes import Codes
from frugalfit.tables.findings import Finding
from frugalfit.tables.table import Table, TableSource, read_table
from frugalfit.wording import counted, listed, named, quoted, spelling_key, suggestion

ARGUMENTS = tuple(StudyArguments.__annotations__)


class Study(Settings):
    """A table with a yes/no outcome, a price for each variable, and the payoffs of decisions.

    A study never changes: `replace` makes another. Read `audit` before trusting an answer.

    Parameters
    ----------
    table : DataFrame or path
        One row for each case. A path names a CSV, TSV, xlsx or Parquet file.
    outcome : str
        The column to predict, which must have two values.
    event : object, optional
        The value of `outcome` that is the event. 0/1, true/false and yes/no need none.
    costs : dict, DataFrame, path or Costs, optional
        Each variable's price. A table has the columns variable, cost and optionally shared and
        shared_cost. The priced columns are the candidates; with no `costs`, every column is free.
    payoffs : Payoffs or dict, optional
        What each decision is worth, per case. A search needs them. Any can be an `Amount`.
    categorical : sequence of str, default ()
        Columns of numbers that are codes.
    knots : dict, optional
        For each variable that gets a restricted cubic spline, its number of knots, from 3 to 12.
    interactions : sequence of pairs, default ()
        Pairs of variables. An interaction is in every model that has both.
    required : sequence of str, default ()
        Variables that every model must have.
    excluded : sequence of str, default ()
        Variables that no model may have.
    max_cost : float, optional
        The most that a model may cost, per case.
    max_share : float, optional
        The largest share of cases that can be acted on. Those with the most expected gain are.
    groups : str or False, optional
        A column, such as a patient's number, whose rows stay together in every split. By default
        it is the identifier that repeats, if there is one. False takes the rows as independent.
    missing : dict, optional
        For any column, its codes for a missing value, as in {"age": [998, 999], "bmi": 0}.
    acknowledged : sequence of str, default ()
        Warnings of the audit that need not be shown again, as "kind:column" or "kind".
    prevalence : float, optional
        The population's event rate, where the table's differs by design.
    currency : str, default ""
        The symbol or code to show with amounts.
    criterion : {"reference", "crossval"}, default "reference"
        Score a model against the reference model's risks, or by cross-validation.
    learner : {"points", "linear", "trees"} or classifier, optional
        The kind of rule: points that may bend, a logistic model of the declared terms, boosted
        trees, or any scikit-learn classifier. By default "points", or "linear" under "crossval".
    title, about : str, default ""
        A name and a description, for pages and reports.
    action, no_action : str, default "act" and "do not act"
        The names of the two decisions.

    Raises
    ------
    InputError
        If the table or an argument is faulty, or no model can meet the constraints.

    Examples
    --------
    >>> study = ff.Study(
    ...     ff.example("heart").table,
    ...     outcome="disease",
    ...     costs={"age": 1, "sex": 1, "vessels_coloured": 100.90},
    ...     payoffs=ff.Payoffs(tp=0, fn=-7500, fp=-2500, tn=0),
    ... )
    >>> study
    <Study 'disease': 303 rows, 139 events, 3 candidates>
    >>> study.replace(excluded=["sex"]).candidates
    ('age', 'vessels_coloured')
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
    missing: dict[str, tuple[str, ...]]
    _settings: Settings

    def __init__(
        self,
        table: TableSource,
        *,
        outcome: str,
        event: Any = None,
        costs: Costs | Mapping[str, Any] | TableSource | None = None,
        payoffs: Payoffs | Mapping[str, Any] | None = None,
        categorical: Sequence[str] = (),
        knots: Mapping[str, int] | None = None,
        interactions: Sequence[Sequence[str]] = (),
        required: Sequence[str] = (),
        excluded: Sequence[str] = (),
        max_cost: float | None = None,
        max_share: float | None = None,
        groups: str | Literal[False] | None = None,
        missing: Mapping[str, Any] | None = None,
        acknowledged: Sequence[str] = (),
        prevalence: float | None = None,
        currency: str = "",
        criterion: str = "reference",
        learner: Any = None,
        title: str = "",
        about: str = "",
        action: str = "act",
        no_action: str = "do not act",
    ) -> None:
        given = dict(locals())
        source = read_table(table)
        settings = checked_settings(given, source.columns)
        price_list = None if costs is None else read_costs(costs, source.columns)
        roles = checked_roles(given, source.columns, price_list)
        self._assemble(clean(source, roles, settings.excluded), price_list, settings)

    def _assemble(self, sample: Sample, price_list: Costs | None, settings: Settings) -> "Study":
        """Set the attributes from parts that are already checked, and return this study."""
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
        self._check_constraints()
        if self.amounts:
            _ = self.case_payoffs  # now, so that a faulty amount is reported here
        return self

    def _check_constraints(self) -> None:
        """Refuse constraints that no model can meet."""
        unused = self.sample.unused
        for name in self.required:
            if name not in self.variables:
                why = f" {unused[name].finding}" if name in unused else ""
                raise InputError(
                    f"{quoted(name)} is required, but is not a usable priced variable.{why} "
                    "Correct that, or take it out of required."
                )
        if self.required and self.max_cost is not None:
            least = self.costs.total(self.required)
            if least > self.max_cost * CAP_SLACK:
                raise InputError(
                    f"The required variables, {named(self.required)}, cost {least:g}, which is "
                    f"above max_cost, {self.max_cost:g}. Raise the cap, or require fewer."
                )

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

    def arguments(self) -> dict[str, Any]:
        """The keywords that make this study again from its table."""
        roles = {name: getattr(self.sample.roles, name) for name in ROLES}
        return roles | {"costs": self.price_list} | vars(self._settings)

    def to_data(self) -> dict[str, Any]:
        """`arguments` as plain data, for a file."""
        if self.learner_name == "classifier":
            raise InputError(
                "This study's learner is a scikit-learn classifier, which is code and cannot be "
                'saved. Use learner="trees" or "points" for work that can.'
            )
        return self.arguments() | {
            "costs": self.price_list and self.price_list.to_data(),
            "payoffs": self.payoffs and self.payoffs.to_data(),
        }

    def replace(
        self, *, table: TableSource | None = None, **changes: Unpack[StudyArguments]
    ) -> "Study":
        """Make a study with some arguments changed.

        New prices, payoffs, constraints and labels do not encode the table again.

        Parameters
        ----------
        table : DataFrame or path, optional
            Another table, to be read with the same arguments.
        **changes
            Any other arguments of `Study`. A dict of `costs` changes only the variables and
            shared fees that it names.

        Returns
        -------
        Study
            The changed study. This one stays as it is.
        """
        given: dict[str, Any] = dict(changes)
        for name in given.keys() - ARGUMENTS:
            raise InputError(f"A study has no {quoted(name)}. {suggestion(name, ARGUMENTS)}")
        source = self.sample.source if table is None else read_table(table)
        if given.get("costs") is not None:
            before = self.price_list or self.costs
            given["costs"] = read_costs(given["costs"], source.columns, before)
        if given.get("outcome", self.outcome) != self.outcome:
            given.setdefault("event", None)
        arguments = self.arguments() | given
        if source is not self.sample.source:
            return Study(source, **arguments)
        only_costs = given.keys() == {"costs"}
        settings = self._settings if only_costs else checked_settings(arguments, source.columns)
        if self._keeps_design(given, settings):
            return object.__new__(Study)._assemble(self.sample, arguments["costs"], settings)
        if self.sample.is_part and "groups" not in given:
            arguments["groups"] = self.sample.groups_argument
        study = Study(self.table if self.sample.is_part else source, **arguments)
        if self.group_codes is not None and self.groups is None and study.groups is None:
            # The table alone does not say which rows of a resample are copies.
            codes = pd.factorize(self.group_codes[study.sample.rows])[0]
            sample = dataclasses.replace(study.sample, group_codes=codes, is_part=True)
            study._assemble(sample, study.price_list, study._settings)
        return study

    def _keeps_design(self, changes: Mapping[str, Any], settings: Settings) -> bool:
        """Whether these changes leave the same variables, encoded in the same way."""
        for name in changes.keys() & set(ROLES):
            new = tuple(changes[name]) if isinstance(changes[name], list) else changes[name]
            if repr(new) != repr(getattr(self.sample.roles, name)):
                return False
        readmitted = set(self._settings.excluded) - set(settings.excluded)
        if not readmitted <= set(self.variables):
            return False
        if (costs := changes.get("costs", self.price_list)) is None:
            return self.price_list is None
        priced = self.sample.roles.priced or ()
        return set(self.variables) <= set(costs.variables) <= {*self.variables, *priced}

    def take(self, rows: Any) -> "Study":
        """Make a study of some of the rows, with fills, knots and levels learnt from them alone.

        Parameters
        ----------
        rows : array of int or bool
            Positions, or a mask. Rows that are taken more than once, as in a bootstrap resample,
            count as one group, so that no split has copies on both of its sides.

        Returns
        -------
        Study
            A study with the same variables, prices and settings.
        """
        part = self.sample.take(rows)
        return object.__new__(Study)._assemble(part, self.price_list, self._settings)

    def __repr__(self) -> str:
        return f"<Study {quoted(self.title or self.outcome)}: {self._size()}>"

    def _size(self) -> str:
        counts = {"row": self.y.size, "event": int(self.y.sum()), "candidate": len(self.candidates)}
        return ", ".join(counted(count, noun) for noun, count in counts.items())

    def _repr_html_(self) -> str:
        facts = {
            "About": self.about,
            "Data": self._size(),
            "Event": f"{self.outcome} is {self.event}",
            "Candidates": listed(self.candidates, most=30),
            "Cost of them all": self.money(self.costs.total(self.candidates)),
            "Payoffs": ", ".join(f"{name} {x}" for name, x in self.payoff_texts.items()),
            "Required": listed(self.required),
            "Excluded": listed(self.excluded),
            "Cost cap": "" if self.max_cost is None else self.money(self.max_cost),
            "Acts on at most": f"{100 * self.max_share:g}% of cases" if self.max_share else "",
            "Groups": self.groups or "",
            "Prevalence": f"{self.prevalence:g}" if self.prevalence else "",
        }
        return summary_html(
            self.title or "Study", facts, self.audit[["severity", "finding", "action"]]
        )


def _signature_of_replace() -> inspect.Signature:
    """The keywords of `Study`, each of which may be left out. `help` does not expand `Unpack`."""
    self, *arguments = inspect.signature(Study.__init__).parameters.values()
    optional = [x.replace(kind=x.KEYWORD_ONLY, default=...) for x in arguments]
    return inspect.Signature([self, *optional], return_annotation=Study)


vars(Study.replace)["__signature__"] = _signature_of_replace()


def known_outcomes(study: Study, table: Table) -> tuple[np.ndarray, np.ndarray]:
    """The rows of a test table that have an outcome, and those outcomes."""
    outcome = study.outcome
    event = study.event
    if outcome not in table.columns:
        raise InputError(f"The test table has no outcome. Add the column {quoted(outcome)}.")
    labels = table.decoded(outcome, Codes(study.missing.get(outcome, ()))).labels(outcome, False)
    is_event = np.array([spelling_key(x) == spelling_key(event) for x in labels.categories])
    if is_event.size != 2 or is_event.sum() != 1:
        raise InputError(
            f"In the test table, {quoted(outcome)} is {named(labels.categories) or 'empty'}. "
            f"It needs two values, one of them the event {quoted(event)}."
        )
    rows = np.flatnonzero(labels.codes >= 0)
    return rows, is_event[labels.codes[rows]].astype(float)
