"""The parts of a study that can change without touching its design."""

from collections.abc import Mapping, Sequence
from typing import Any

from frugalfit.errors import InputError
from frugalfit.studies.costs import CAP_SLACK, Costs
from frugalfit.studies.payoffs import Payoffs, as_payoffs
from frugalfit.tables.findings import Finding
from frugalfit.wording import finite, known_names, named, quoted, suggestion

CRITERIA = ("crossval", "reference")
LABELS = ("currency", "title", "about", "action", "no_action")


class Settings:
    payoffs: Payoffs | None
    required: tuple[str, ...]
    excluded: tuple[str, ...]
    max_cost: float | None
    prevalence: float | None
    currency: str
    criterion: str
    title: str
    about: str
    action: str
    no_action: str


SETTINGS = tuple(Settings.__annotations__)


def checked_settings(columns: Sequence[str], **given: Any) -> Settings:
    given["payoffs"] = as_payoffs(given["payoffs"])
    for name in ("required", "excluded"):
        given[name] = known_names(given[name], columns, name)
    for name in ("max_cost", "prevalence"):
        given[name] = None if given[name] is None else finite(given[name], name)
    for name in LABELS:
        given[name] = "" if given[name] is None else str(given[name])
    settings = Settings()
    vars(settings).update(given)
    _check_values(settings)
    return settings


def _check_values(settings: Settings) -> None:
    if both := [name for name in settings.required if name in settings.excluded]:
        raise InputError(f"{named(both)} cannot be both required and excluded. Choose one.")
    if settings.max_cost is not None and settings.max_cost < 0:
        raise InputError(f"max_cost is {settings.max_cost:g}. Give zero or more, or no cap.")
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


def check_constraints(settings: Settings, costs: Costs, unused: Mapping[str, Finding]) -> None:
    """Refuse constraints that no model can meet."""
    for name in settings.required:
        if name not in costs.variables:
            why = f" {unused[name].finding}" if name in unused else ""
            raise InputError(
                f"{quoted(name)} is required, but is not a usable priced variable.{why} "
                "Correct that, or take it out of required."
            )
    if settings.required and settings.max_cost is not None:
        least = costs.total(settings.required)
        if least > settings.max_cost * CAP_SLACK:
            raise InputError(
                f"The required variables, {named(settings.required)}, cost {least:g}, which is "
                f"above max_cost, {settings.max_cost:g}. Raise the cap, or require fewer."
            )
