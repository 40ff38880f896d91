"""What a user may ask of a pathway, beyond the study's own constraints."""

from collections.abc import Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any

from frugalfit.errors import InputError
from frugalfit.studies.study import Study
from frugalfit.wording import finite, named, quoted, whole_number

MOST_STEPS = 100


@dataclass(frozen=True)
class PathwayOptions:
    """The arguments of `pathway` that bear on its result. `after` holds (later, earlier) pairs."""

    steps: int = 3
    max_mean_cost: float | None = None
    step_cost: float = 0.0
    after: tuple[tuple[str, str], ...] = ()

    @classmethod
    def of(
        cls, steps: Any = 3, max_mean_cost: Any = None, step_cost: Any = 0, after: Any = None
    ) -> "PathwayOptions":
        """Check the arguments as a user gives them."""
        return cls(
            MOST_STEPS if steps is None else whole_number(steps, "steps", 1, MOST_STEPS),
            None if max_mean_cost is None else _amount(max_mean_cost, "max_mean_cost"),
            _amount(step_cost, "step_cost"),
            _pairs(after),
        )

    def arguments(self) -> dict[str, Any]:
        """The keywords of `pathway` that give these options, as plain data."""
        after: dict[str, list[str]] = {}
        for later, earlier in self.after:
            after.setdefault(later, []).append(earlier)
        return vars(self) | {"after": after}

    def check(self, study: Study) -> None:
        """Refuse options that no pathway of this study can meet."""
        study.positions(name for pair in self.after for name in pair)
        for later, earlier in self.after:
            if later in study.required:
                raise InputError(
                    f"{quoted(later)} is required, so it is in the first step and cannot come "
                    f"after {quoted(earlier)}. Take it out of required, or out of after."
                )
        least = study.costs.total(study.required)
        if self.max_mean_cost is not None and round(least - self.max_mean_cost, 9) > 0:
            raise InputError(
                f"The required variables, {named(study.required)}, cost {least:g}, which is above "
                f"max_mean_cost, {self.max_mean_cost:g}. Raise the cap, or require fewer."
            )


def _amount(value: Any, name: str) -> float:
    if finite(value, name) < 0:
        raise InputError(f"{name} is {value:g}. Give zero or a positive amount.")
    return float(value)


def _pairs(after: Any) -> tuple[tuple[str, str], ...]:
    if after is None:
        return ()
    if not isinstance(after, Mapping):
        raise InputError(
            f"after={after!r} cannot be read. Give a dict from each variable to those that it must "
            'follow, such as {"biopsy": "scan"}.'
        )
    earlier = {
        str(name): list(map(str, x)) if isinstance(x, list | tuple | set) else [str(x)]
        for name, x in after.items()
    }
    try:
        TopologicalSorter(earlier).prepare()
    except CycleError as error:
        circle = " after ".join(map(quoted, reversed(error.args[1])))
        raise InputError(f"after asks for {circle}, which cannot be. Drop one of these.") from None
    return tuple(sorted({(name, x) for name, names in earlier.items() for x in names}))
