"""The arguments of a `Study`, and their checks.

Roles decide how the table is encoded, and settings can change without encoding it again. A new
setting goes in `Study.__init__`, `StudyArguments` and `Settings`, with any check in
`checked_settings`. `Study.replace`, study files and saved work then follow.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal, TypedDict

from frugalfit.errors import InputError
from frugalfit.studies.costs import CAP_SLACK, Costs
from frugalfit.studies.payoffs import Payoffs, as_payoffs, with_columns
from frugalfit.tables.cells import label_of, tidy
from frugalfit.tables.findings import Finding
from frugalfit.tables.table import TableSource
from frugalfit.wording import finite, known_names, named, quoted, suggestion

CRITERIA = ("crossval", "reference")
LEARNERS = ("points", "linear", "trees")
LABELS = ("currency", "title", "about", "action", "no_action")
MAX_KNOTS = 12


class StudyArguments(TypedDict, total=False):
    """The keywords of `Study`, for functions that pass them on."""

    outcome: str
    event: Any
    categorical: Sequence[str]
    knots: Mapping[str, int] | None
    interactions: Sequence[Sequence[str]]
    groups: str | Literal[False] | None
    missing: Mapping[str, Any] | None
    costs: Costs | Mapping[str, Any] | TableSource | None
    payoffs: Payoffs | Mapping[str, Any] | None
    required: Sequence[str]
    excluded: Sequence[str]
    acknowledged: Sequence[str]
    max_cost: float | None
    max_share: float | None
    prevalence: float | None
    currency: str
    criterion: str
    learner: Any
    title: str
    about: str
    action: str
    no_action: str


@dataclass(frozen=True)
class Roles:
    """What the user said about the columns. `priced` is None where there are no prices."""

    outcome: str
    event: Any
    categorical: tuple[str, ...]
    knots: dict[str, int]
    interactions: tuple[tuple[str, str], ...]
    groups: str | Literal[False] | None
    missing: dict[str, tuple[str, ...]]
    priced: frozenset[str] | None

    def is_priced(self, name: str) -> bool:
        return self.priced is None or name in self.priced


class Settings:
    """The checked settings. `Study` inherits these attributes."""

    payoffs: Payoffs | None
    required: tuple[str, ...]
    excluded: tuple[str, ...]
    acknowledged: tuple[str, ...]
    max_cost: float | None
    max_share: float | None
    prevalence: float | None
    currency: str
    criterion: str
    learner: Any
    title: str
    about: str
    action: str
    no_action: str


ROLES = tuple(name for name in Roles.__annotations__ if name != "priced")
SETTINGS = tuple(Settings.__annotations__)


def checked_roles(given: Mapping[str, Any], columns: Sequence[str], costs: Costs | None) -> Roles:
    """The roles among the arguments in `given`, with names spelt as in `columns`."""
    groups = given["groups"]
    return Roles(
        outcome=known_names([given["outcome"]], columns, "outcome")[0],
        event=given["event"],
        categorical=known_names(given["categorical"], columns, "categorical"),
        knots=_checked_knots(given["knots"], columns),
        interactions=_checked_interactions(given["interactions"], columns),
        groups=groups
        if groups is None or groups is False
        else known_names([groups], columns, "groups")[0],
        missing=_checked_missing(given["missing"], columns),
        priced=None if costs is None else frozenset(costs.variables),
    )


def checked_settings(given: Mapping[str, Any], columns: Sequence[str]) -> Settings:
    """The settings among the arguments in `given`, with names spelt as in `columns`."""
    settings = Settings()
    values = vars(settings)
    values.update({name: given[name] for name in SETTINGS}, payoffs=as_payoffs(given["payoffs"]))
    for name in ("required", "excluded"):
        values[name] = known_names(given[name], columns, name)
    values["acknowledged"] = _checked_keys(given["acknowledged"], columns)
    if settings.payoffs and settings.payoffs.columns:
        values["payoffs"] = with_columns(
            settings.payoffs, lambda name: known_names([name], columns, "A payoff")[0]
        )
    for name in ("max_cost", "max_share", "prevalence"):
        values[name] = None if given[name] is None else finite(given[name], name)
    for name in LABELS:
        values[name] = "" if given[name] is None else str(given[name])
    if both := [name for name in settings.required if name in settings.excluded]:
        raise InputError(f"{named(both)} cannot be both required and excluded. Choose one.")
    if settings.max_cost is not None and settings.max_cost < 0:
        raise InputError(f"max_cost is {settings.max_cost:g}. Give zero or more, or no cap.")
    if settings.max_share is not None and not 0 < settings.max_share <= 1:
        raise InputError(
            f"max_share is {settings.max_share:g}. Give the share of cases that can be acted on, "
            "above 0 and up to 1: 5% is 0.05."
        )
    if settings.prevalence is not None and not 0 < settings.prevalence < 1:
        raise InputError(
            f"prevalence is {settings.prevalence:g}. Give the population's share of events, "
            "strictly between 0 and 1: 5% is 0.05."
        )
    if settings.criterion not in CRITERIA:
        raise InputError(
            f"There is no criterion {quoted(settings.criterion)}. "
            + suggestion(settings.criterion, CRITERIA)
        )
    if settings.learner is not None:
        values["learner"] = _checked_learner(settings.learner)
    return settings


def _checked_learner(learner: Any) -> Any:
    """A learner's name, or an unfitted copy of a classifier whose fits repeat."""
    if isinstance(learner, str):
        if learner not in LEARNERS:
            raise InputError(
                f"There is no learner {quoted(learner)}. {suggestion(learner, LEARNERS)}"
            )
        return learner
    from sklearn.base import BaseEstimator, clone, is_classifier  # Slow to import.

    if not (isinstance(learner, BaseEstimator) and is_classifier(learner)):
        raise InputError(
            f"learner is {learner!r}. Give {named(LEARNERS)}, or an instance of a scikit-learn "
            "classifier, such as RandomForestClassifier()."
        )
    unseeded = [
        name
        for name, x in learner.get_params().items()
        if name.endswith("random_state") and x is None
    ]
    return clone(learner).set_params(**dict.fromkeys(unseeded, 0))


def _checked_missing(missing: Any, columns: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """Each column's codes for a missing value, as text."""
    if not isinstance(missing, Mapping | None):
        raise InputError(
            f"missing is {missing!r}. Give each column's codes, as in {{'age': [998, 999]}}."
        )
    checked: dict[str, tuple[str, ...]] = {}
    for name, given in (missing or {}).items():
        codes = (
            [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)
        )
        if not all(isinstance(code, str | Real) for code in codes):
            raise InputError(f"missing gives {given!r} for {quoted(name)}. Give numbers or text.")
        column = known_names([name], columns, "missing")[0]
        labels = [tidy(label_of(code)) for code in codes]
        checked[column] = tuple(dict.fromkeys([*checked.get(column, ()), *labels]))
    return {name: codes for name, codes in checked.items() if codes}


def _checked_keys(keys: Any, columns: Sequence[str]) -> tuple[str, ...]:
    """The acknowledged findings, each as 'kind' or 'kind:column'."""
    checked = []
    for key in (
        [keys] if isinstance(keys, str) or not isinstance(keys, Iterable | None) else keys or ()
    ):
        if not isinstance(key, str):
            raise InputError(
                f"acknowledged has {key!r}. Give a finding's kind and column, as in 'leak:icu'."
            )
        kind, _, name = key.partition(":")
        column = known_names([name.strip()], columns, "acknowledged") if name else ()
        checked.append(":".join([kind.strip().lower(), *column]))
    return tuple(dict.fromkeys(checked))


def _checked_knots(knots: Any, columns: Sequence[str]) -> dict[str, int]:
    if not isinstance(knots, Mapping | None):
        raise InputError(f"knots is {knots!r}. Give a count for each variable, as in {{'age': 4}}.")
    for name, count in (knots or {}).items():
        if not isinstance(count, Integral) or not 3 <= int(count) <= MAX_KNOTS:
            raise InputError(
                f"knots asks for {count!r} knots in {quoted(name)}. Give a whole number from 3 "
                f"to {MAX_KNOTS}, or leave the variable out of knots for a straight line."
            )
    return {
        known_names([name], columns, "knots")[0]: int(count)
        for name, count in (knots or {}).items()
    }


def _checked_interactions(pairs: Any, columns: Sequence[str]) -> tuple[tuple[str, str], ...]:
    unique: dict[frozenset[str], tuple[str, str]] = {}
    for pair in () if pairs is None else pairs if isinstance(pairs, Iterable) else [pairs]:
        several = isinstance(pair, list | tuple)
        names = known_names(pair, columns, "interactions") if several else ()
        if len(names) != 2:
            raise InputError(
                f"interactions is {pairs!r}. Give a list of pairs of different variables, as in "
                "[['age', 'sex']]."
            )
        unique.setdefault(frozenset(names), (names[0], names[1]))
    return tuple(unique.values())


def check_constraints(settings: Settings, costs: Costs, unused: Mapping[str, Finding]) -> None:
    """Refuse constraints that no model can meet. `unused` says why a column is no variable."""
    for name in settings.required:
        if name not in costs.variables:
            why = f" {unused[name].finding}" if name in unused else ""
            raise InputError(
                f"{quoted(name)} is required, but is not a usable priced variable.{why} "
                "Correct that, or take it out of required."
            )
    if settings.max_cost is not None:
        least = costs.total(settings.required)
        if least > settings.max_cost * CAP_SLACK:
            raise InputError(
                f"The required variables, {named(settings.required)}, cost {least:g}, which is "
                f"above max_cost, {settings.max_cost:g}. Raise the cap, or require fewer."
            )
