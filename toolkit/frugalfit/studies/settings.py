"""The parts of a study that can change without touching its design."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from frugalfit.errors import InputError
from frugalfit.studies.costs import CAP_SLACK, Costs
from frugalfit.studies.findings import Finding
from frugalfit.studies.payoffs import Payoffs, as_payoffs
from frugalfit.studies.wording import finite, known_names, named, quoted, suggestion

CRITERIA = ("crossval", "reference")
LABELS = ("currency", "title", "about", "action", "no_action")


@dataclass(frozen=True)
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

    @classmethod
    def checked(cls, columns: Sequence[str], **given: Any) -> "Settings":
        given["payoffs"] = as_payoffs(given["payoffs"])
        for name in ("required", "excluded"):
            given[name] = known_names(given[name], columns, name)
        for name in ("max_cost", "prevalence"):
            given[name] = None if given[name] is None else finite(given[name], name)
        for name in LABELS:
            given[name] = "" if given[name] is None else str(given[name])
        return cls(**given)

    def __post_init__(self) -> None:
        if both := [name for name in self.required if name in self.excluded]:
            raise InputError(f"{named(both)} cannot be both required and excluded. Choose one.")
        if self.max_cost is not None and self.max_cost < 0:
            raise InputError(f"max_cost is {self.max_cost:g}. Give zero or more, or no cap.")
        if self.prevalence is not None and not 0 < self.prevalence < 1:
            raise InputError(
                f"prevalence is {self.prevalence:g}. Give the population's share of events, "
                "strictly between 0 and 1: 5% is 0.05."
            )
        if self.criterion not in CRITERIA:
            raise InputError(
                f"There is no criterion {quoted(self.criterion)}. "
                + suggestion(self.criterion, CRITERIA)
            )

    def check_against(self, costs: Costs, unused: Mapping[str, Finding]) -> None:
        """Refuse constraints that no model can meet."""
        for name in self.required:
            if name not in costs.variables:
                why = f" {unused[name].finding}" if name in unused else ""
                raise InputError(
                    f"{quoted(name)} is required, but is not a usable priced variable.{why} "
                    "Correct that, or take it out of required."
                )
        if self.required and self.max_cost is not None:
            least = costs.total(self.required)
            if least > self.max_cost * CAP_SLACK:
                raise InputError(
                    f"The required variables, {named(self.required)}, cost {least:g}, which is "
                    f"above max_cost, {self.max_cost:g}. Raise the cap, or require fewer."
                )
