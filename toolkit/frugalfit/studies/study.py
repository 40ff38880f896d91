"""A decision problem, and the ways to make one: from a table, or from another study."""

import dataclasses
import inspect
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Unpack

import pandas as pd

from frugalfit.errors import InputError
from frugalfit.studies.cleaning.clean import clean
from frugalfit.studies.costs import Costs
from frugalfit.studies.overview import size_text, study_html
from frugalfit.studies.parts import StudyParts
from frugalfit.studies.payoffs import Payoffs
from frugalfit.studies.price_lists import read_costs
from frugalfit.studies.sample import Sample
from frugalfit.studies.settings import (
    ROLES,
    Settings,
    StudyArguments,
    checked_roles,
    checked_settings,
)
from frugalfit.tables.table import TableSource, read_table
from frugalfit.wording import quoted, suggestion

ARGUMENTS = tuple(StudyArguments.__annotations__)


class Study(StudyParts):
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
        readmitted = set(self._settings.excluded) - set(settings.excluded)
        if readmitted <= set(self.variables) and self.sample.holds_under(given):
            return _assembled(self.sample, arguments["costs"], settings)
        if not self.sample.is_part:
            return Study(source, **arguments)
        if "groups" not in given:
            arguments["groups"] = self.sample.groups_argument
        study = Study(self.table, **arguments)
        if self.group_codes is None or self.groups or study.groups:
            return study
        # The table alone does not say which rows of a resample are copies.
        codes = pd.factorize(self.group_codes[study.sample.rows])[0]
        sample = dataclasses.replace(study.sample, group_codes=codes, is_part=True)
        return _assembled(sample, study.price_list, study._settings)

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
        return _assembled(self.sample.take(rows), self.price_list, self._settings)

    def __repr__(self) -> str:
        return f"<Study {quoted(self.title or self.outcome)}: {size_text(self)}>"

    def _repr_html_(self) -> str:
        return study_html(self)


def _assembled(sample: Sample, price_list: Costs | None, settings: Settings) -> Study:
    """A study of parts that are already checked, with no table to read."""
    study = object.__new__(Study)
    study._assemble(sample, price_list, settings)
    return study


def _signature_of_replace() -> inspect.Signature:
    """The keywords of `Study`, each of which may be left out. `help` does not expand `Unpack`."""
    self, *arguments = inspect.signature(Study.__init__).parameters.values()
    optional = [x.replace(kind=x.KEYWORD_ONLY, default=...) for x in arguments]
    return inspect.Signature([self, *optional], return_annotation=Study)


vars(Study.replace)["__signature__"] = _signature_of_replace()
