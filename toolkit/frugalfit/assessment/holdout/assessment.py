"""What to expect of a search's winner on new cases."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from frugalfit.assessment.holdout.cases import Cases, Estimate
from frugalfit.display import summary_html
from frugalfit.studies.study import Study
from frugalfit.wording import counted, listed

FEW_CASES = 20
"""With fewer held-out events, non-events or groups, an interval is itself only a rough guide."""


@dataclass(frozen=True, eq=False, repr=False)
class HeldOutPolicy:
    """One way to decide, judged on held-out cases. The arrays line up with `Assessment.cases`."""

    utility: float
    interval: tuple[float, float]
    risk: np.ndarray
    flagged: np.ndarray
    cost: np.ndarray
    """What was spent on each case, which depends on the fold that it fell in."""

    def __repr__(self) -> str:
        low, high = self.interval
        return f"<HeldOutPolicy: utility {self.utility:.6g} ({low:.6g} to {high:.6g})>"


@dataclass(frozen=True, eq=False, repr=False)
class Assessment:
    """Utilities per case, net of prices, on cases that the search never saw. Intervals are 95%."""

    study: Study
    variables: tuple[str, ...]
    """The winner of the search that was assessed."""
    score: float
    """The search's own score of it, which flatters."""
    basis: str
    """Which cases were held out, in words."""
    cases: Cases
    chosen: HeldOutPolicy
    nothing: HeldOutPolicy
    everything: HeldOutPolicy
    over_nothing: Estimate
    over_everything: Estimate
    """What the chosen rule gains, from paired differences case by case."""
    choices: tuple[tuple[str, ...], ...]
    """The winner of the search in each outer fold."""
    rivals: tuple[tuple[str, ...], ...]
    """The runners-up that the data cannot tell from the winner."""
    notes: tuple[str, ...]

    @property
    def utility(self) -> float:
        return self.chosen.utility

    @property
    def interval(self) -> tuple[float, float]:
        return self.chosen.interval

    @property
    def beats_nothing(self) -> bool:
        """Whether the data show that the winner is worth its price."""
        return bool(self.variables) and self.over_nothing.interval[0] > 0

    @cached_property
    def stability(self) -> pd.Series:
        """The share of the repeated searches that chose each candidate and paid each shared fee."""
        costs = self.study.costs
        shares = {}
        bought = np.array([[name in names for name in costs.variables] for names in self.choices])
        for name in self.study.candidates:
            shares[name] = bought[:, costs.variables.index(name)].mean()
        for fee, name in enumerate(costs.fee_names):
            shares[name] = bought[:, costs.fee_of == fee].any(axis=1).mean()
        series = pd.Series(shares, name="share", dtype=float).rename_axis("variable")
        return series.sort_values(ascending=False, kind="stable")

    def table(self) -> pd.DataFrame:
        """Each policy's mean cost and utility, and what the chosen rule gains over it."""
        rows = {
            "chosen": (self.chosen, Estimate(np.nan, (np.nan, np.nan))),
            "nothing": (self.nothing, self.over_nothing),
            "everything": (self.everything, self.over_everything),
        }
        return pd.DataFrame(
            [
                (name, own.cost.mean(), own.utility, *own.interval, gain.value, *gain.interval)
                for name, (own, gain) in rows.items()
            ],
            columns=["buy", "cost", "utility", "low", "high", "gain", "gain_low", "gain_high"],
        )

    def applies_to(self, study: Study) -> bool:
        """False once the data, criterion, prices, payoffs or constraints have changed."""
        return (self.study.fit_key, self.study.price_key) == (study.fit_key, study.price_key)

    @property
    def headline(self) -> str:
        """What to expect, in one sentence."""
        expected = _amount(self.study, Estimate(self.utility, self.interval))
        return f"On new cases, expect a utility of {expected}."

    @property
    def verdicts(self) -> tuple[str, ...]:
        """What the data can and cannot show, in plain sentences."""
        return _findings(self) + _cautions(self)

    @property
    def cautions(self) -> tuple[str, ...]:
        """Those of the verdicts that say what the data cannot show."""
        return _cautions(self)

    def __repr__(self) -> str:
        return "\n".join([self.headline, *self.verdicts])

    def _repr_html_(self) -> str:
        money = self.study.money
        table = self.table().set_index("buy")
        shown = table.map(lambda amount: "" if np.isnan(amount) else money(amount))
        often = [f"{name} {share:.0%}" for name, share in self.stability.items() if share > 0]
        facts = {
            "Expect": self.headline,
            "Verdict": " ".join(self.verdicts),
            "Judged on": self.basis,
            "The search's own score": money(self.score),
            f"Chosen in {len(self.choices)} repeated searches": ", ".join(often) or "nothing",
            "About": self.study.about,
        }
        return summary_html(self.study.title or "Assessment", facts, shown.reset_index())


def _findings(found: Assessment) -> tuple[str, ...]:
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


def _cautions(found: Assessment) -> tuple[str, ...]:
    """What the data cannot show."""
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
