"""What to expect of a search's winner on new cases."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from frugalfit.assessment.holdout import verdicts
from frugalfit.assessment.holdout.cases import Cases, Estimate
from frugalfit.assessment.holdout.measures import Measurer
from frugalfit.assessment.holdout.performance import performance_texts
from frugalfit.assessment.holdout.subgroups import Subgroups, compare_subgroups
from frugalfit.decisions.policy import Decisions
from frugalfit.display import summary_html
from frugalfit.selection.repeats import free_variables
from frugalfit.studies.study import Study
from frugalfit.tables.table import Table
from frugalfit.wording import known_names, listed

_TRIFLE = 0.01
"""The share of what a rule loses, to mistakes and prices, that is too little to act on."""


class Rival(NamedTuple):
    """A model that scores within chance of the winner."""

    variables: tuple[str, ...]
    saving: float
    """How much less it costs for a case, or 0 unless it is clearly cheaper."""
    differing: float
    """The share of cases that it decides differently."""


@dataclass(frozen=True, eq=False, repr=False)
class HeldOutPolicy:
    """One way to decide, judged on held-out cases. The arrays line up with `Assessment.cases`."""

    variables: tuple[str, ...]
    """Those of the rule that the figures belong to. Each fold's rule chooses its own."""
    utility: float
    interval: tuple[float, float]
    risk: np.ndarray
    flagged: np.ndarray
    cost: np.ndarray
    """What was spent on each case, which depends on the fold that it fell in."""

    @property
    def decisions(self) -> Decisions:
        return Decisions(self.risk, self.flagged, self.cost)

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
    held_out: Literal["folds", "period", "test"]
    cases: Cases
    source: Table
    """The table that `cases` are rows of."""
    chosen: HeldOutPolicy
    """The winner or, with a period, the winner of a search of the earlier rows."""
    nothing: HeldOutPolicy
    """The best rule on the free variables, or acting on all or on none if that earned more."""
    everything: HeldOutPolicy
    over_nothing: Estimate
    over_everything: Estimate
    """What the chosen rule gains, from paired differences case by case."""
    over_constant: Estimate
    """The same over the better of acting on all and on none."""
    constant_acts: bool
    """Whether that is acting on all."""
    trees_gain: Estimate | None
    """What boosted trees on the same variables gain over the chosen rule, if they were tried."""
    choices: tuple[tuple[str, ...], ...]
    """The winner of the search in each outer fold."""
    close_rivals: tuple[Rival, ...]
    """The models that the data cannot tell from the winner, where the choice matters."""
    performance: pd.DataFrame
    """The chosen rule's AUC, Brier score, calibration and error rates: `value`, `low`, `high`."""
    calibration: pd.DataFrame
    """For each band of risk: `cases`, `predicted`, `observed`, `low`, `high` and `off`."""
    date_columns: tuple[str, ...]
    """The study's columns that could be the `period`."""
    saving_in_folds: Estimate | None
    """With a period or a test table, the saving that random folds promised."""
    notes: tuple[str, ...]
    fixed: HeldOutPolicy | None = None
    """Where a pathway is what was chosen, the best rule that measures the same for every case."""
    over_fixed: Estimate | None = None

    @property
    def utility(self) -> float:
        """The chosen rule's payoff less its cost, per case."""
        return self.chosen.utility

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval of `utility`."""
        return self.chosen.interval

    @property
    def saving(self) -> Estimate:
        """What the chosen rule saves against buying nothing or, if it is free, a constant one."""
        return self.over_nothing if self.spends else self.over_constant

    def by(self, column: str, bands: Iterable[float] | None = None) -> Subgroups:
        """The chosen rule's performance in each group of held-out cases.

        Parameters
        ----------
        column : str
            Any column of the table, even one that the rule may not use. Numbers are cut near
            their quartiles, dates go by year, and groups of fewer than ten cases are pooled.
        bands : list of float, optional
            Where to cut a column of numbers instead, as in [50, 65].

        Returns
        -------
        Subgroups
            `table` has every measure with its interval, `wide` a row for each group, and
            `differences` the gaps that chance does not explain.
        """
        [column] = known_names([column], self.source.columns, "by")
        alone = replace(self.source, frame=self.source.frame[[column]]).take(self.cases.rows)
        measurer = Measurer(self.cases, self.chosen.decisions)
        return compare_subgroups(self.study, measurer, alone, column, bands)

    @property
    def rivals(self) -> tuple[tuple[str, ...], ...]:
        """The variables of each of `close_rivals`."""
        return tuple(rival.variables for rival in self.close_rivals)

    @cached_property
    def free(self) -> tuple[str, ...]:
        """The candidates that have no price, and no shared fee to pay."""
        return free_variables(self.study)

    @property
    def has_prices(self) -> bool:
        """Whether any candidate costs something."""
        return self.free != self.study.candidates

    @property
    def spends(self) -> bool:
        """Whether the chosen rule pays for a variable or, where none has a price, uses one."""
        used = self.chosen.variables
        return self.study.costs.total(used) > 0 if self.has_prices else bool(used)

    @property
    def beats_nothing(self) -> bool:
        """Whether the data show that the chosen rule is worth its price."""
        return self.spends and self.over_nothing.interval[0] > 0

    @property
    def beats_fixed(self) -> bool:
        """Whether the data show that a pathway beats the best fixed rule."""
        return self.over_fixed is not None and self.over_fixed.interval[0] > 0

    @property
    def trees_are_better(self) -> bool:
        """Whether the data show that trees would save more, and by more than a trifle."""
        gain = self.trees_gain
        return (
            gain is not None
            and gain.interval[0] > 0
            and gain.value > trifle(self.study, self.cases, self.utility)
        )

    @property
    def labels(self) -> dict[str, str]:
        """What to call "chosen", "nothing", "everything" and any "fixed" beside their figures."""
        return verdicts.labels(self)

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
        if self.fixed and self.over_fixed:
            rows["fixed"] = self.fixed, self.over_fixed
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
        """What saving to expect, in one sentence."""
        return verdicts.expectation(self)

    @property
    def verdicts(self) -> tuple[str, ...]:
        """What the data can and cannot show, in plain sentences."""
        found = sorted(verdicts.verdicts(self), key=lambda verdict: verdict.is_caution)
        return tuple(verdict.text for verdict in found)

    @property
    def cautions(self) -> tuple[str, ...]:
        """Those of the verdicts that say what the data cannot show."""
        return tuple(text for text, is_caution in verdicts.verdicts(self) if is_caution)

    def __repr__(self) -> str:
        warnings = [f"Warning: {text}" for text in self.study.warnings]
        return "\n".join([self.headline, *self.verdicts, *warnings])

    def _repr_html_(self) -> str:
        money = self.study.money
        table = self.table().set_index("buy")
        shown = table.map(lambda amount: "" if np.isnan(amount) else money(amount))
        often = [f"{name} {share:.0%}" for name, share in self.stability.items() if share > 0]
        facts = {
            "Expect": self.headline,
            "Verdict": " ".join(self.verdicts),
            "Warnings": " ".join(self.study.warnings),
            "Judged on": self.basis,
            "The pathway" if self.fixed else "The winner": listed(self.variables, 30)
            or "no variable",
            "The search's own score of it": money(self.score),
            f"Chosen in {len(self.choices)} repeated searches": ", ".join(often) or "nothing",
            "About": self.study.about,
        }
        summary = summary_html(self.study.title or "Assessment", facts, shown.reset_index())
        measures = performance_texts(self.study, self.performance)
        return summary + summary_html("On the held-out cases", {}, measures)


def trifle(study: Study, cases: Cases, utility: float) -> float:
    """An amount too small to change course for, where a rule has this utility on these cases."""
    perfect = cases.weights @ np.maximum(*(cases.earned(np.array(x)) for x in (True, False)))
    return _TRIFLE * float(perfect - utility)
