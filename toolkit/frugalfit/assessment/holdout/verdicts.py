"""An assessment in plain words."""

import math
from typing import TYPE_CHECKING

from frugalfit.assessment.holdout.intervals import Estimate
from frugalfit.studies.study import Study
from frugalfit.wording import counted, listed

if TYPE_CHECKING:
    from frugalfit.assessment.holdout.assessment import Assessment

FEW_CASES = 20
"""With fewer held-out events, non-events or groups, an interval is itself only a rough guide."""


def headline(found: "Assessment") -> str:
    expected = _amount(found.study, Estimate(found.utility, found.interval))
    return f"On new cases, expect a utility of {expected}."


def findings(found: "Assessment") -> tuple[str, ...]:
    """What the data show."""
    study = found.study
    said = []
    if not found.variables:
        said.append("The search found nothing worth buying.")
    elif found.beats_nothing:
        said.append(f"The winner beats buying nothing by {_amount(study, found.over_nothing)}.")
    if found.variables != study.candidates and found.over_everything.interval[0] > 0:
        said.append(
            f"The winner beats buying everything by {_amount(study, found.over_everything)}."
        )
    return tuple(said)


def cautions(found: "Assessment") -> tuple[str, ...]:
    """What they cannot show."""
    study = found.study
    said = []
    if found.variables and not found.beats_nothing:
        said.append(_doubt(study, "nothing", found.over_nothing))
    if found.variables != study.candidates and found.over_everything.interval[0] <= 0:
        said.append(_doubt(study, "everything", found.over_everything))
    if found.rivals:
        agreeing = sum(choice == found.variables for choice in found.choices)
        usual = 2 * agreeing > len(found.choices)
        said.append(
            "The data cannot tell the best models apart: the winner is within chance of at least "
            f"{counted(len(found.rivals), 'other model')} near the top, such as the one that buys "
            f"{listed(found.rivals[0]) or 'nothing'}{', though' if usual else ', and'} it won "
            f"{agreeing} of {len(found.choices)} repeated searches."
        )
    events = int(found.cases.y.sum())
    groups = found.cases.groups
    counts = {"event": events, "non-event": found.cases.y.size - events}
    if groups is not None:
        counts["group"] = len(set(groups.tolist()))
    if scarce := [counted(count, noun) for noun, count in counts.items() if count < FEW_CASES]:
        said.append(f"With only {listed(scarce)} to judge by, even the intervals are rough.")
    return (*said, *found.notes)


def _doubt(study: Study, rival: str, gain: Estimate) -> str:
    if gain.interval[1] < 0:
        return f"Buying {rival} does better: the winner's gain over it is {_amount(study, gain)}."
    return (
        f"The data cannot show that the winner beats buying {rival}: its gain is "
        f"{_amount(study, gain)}."
    )


def _amount(study: Study, amount: Estimate) -> str:
    low, high = amount.interval
    span = f"95% interval {study.money(low)} to {study.money(high)}"
    return f"{study.money(amount.value)} a case ({span if math.isfinite(low) else 'no interval'})"
