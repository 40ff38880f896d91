"""What an order of purchases is worth at a study's prices, with the best bands for it.

An order is a tuple of subsets: what each step adds.
"""

from collections.abc import Mapping
from functools import cache
from itertools import accumulate, pairwise
from operator import or_
from typing import NamedTuple

import numpy as np

from frugalfit.decisions.utility import EVEN, expected_gain, in_population, outcome_weights
from frugalfit.kernels.bands import BINS, EDGES, choose_bands, exit_shares
from frugalfit.pathways.cases import PlanningCases, SubsetBins
from frugalfit.pathways.options import PathwayOptions
from frugalfit.scoring.subsets import Constraints
from frugalfit.studies.costs import CAP_SLACK
from frugalfit.studies.study import Study

Order = tuple[int, ...]

_LEAST_GAIN = 1e-4
"""What a variable must gain, as a share of the mean stake of a decision."""
_STEP_GAIN = 5
"""How many times as much a step must gain."""
_HALVINGS = 14


def known_after(order: Order) -> list[int]:
    """Everything that has been bought by the end of each step."""
    return list(accumulate(order, or_))


class Valued(NamedTuple):
    """An order with its bands, as places in `EDGES`, and its worth over dismissing every case."""

    order: Order
    bands: np.ndarray
    worth: float


class Valuation:
    """Applies prices, payoffs and constraints to planning cases.

    `cutoff` is the search's. `price_factor` scales the prices by which bands are chosen and valued.

    `max_share` is met by charging for each action. Orders are compared at one charge, `min_gain`,
    and an exact value finds the least charge at which that order's own bands meet the cap.
    """

    def __init__(
        self,
        study: Study,
        options: PathwayOptions,
        cutoff: str | float | None,
        cases: PlanningCases,
        price_factor: float = 1.0,
        min_gain: float = 0.0,
    ) -> None:
        payoffs = study.typical_payoffs
        self.cases = cases
        self.options = options
        self.constraints = Constraints(study)
        self._cost = cache(self.constraints.cost)
        self._price_factor = price_factor
        self._after = [study.positions(pair) for pair in options.after]
        self._mean_cap = np.inf if options.max_mean_cost is None else options.max_mean_cost
        self._mean_cap *= CAP_SLACK
        self.is_capped = options.max_mean_cost is not None
        self._tuned = cutoff in (None, "tuned")
        self._aim = payoffs.break_even if cutoff is None or isinstance(cutoff, str) else cutoff
        self._break_even = payoffs.break_even
        self._by_case = bool(study.amounts)
        self._max_share = study.max_share
        self._tuned |= bool(study.amounts and study.max_share)

        weights, risks = in_population(cases.risks, study.prevalence)
        gains = expected_gain(study.case_payoffs.take(cases.origins), risks)
        self._largest_gain = float(gains.max())
        # Single precision doubles the kernel's speed. Money is counted in units of the stakes.
        self._unit = payoffs.scale
        self._gains = weights * gains
        self._weights = weights.astype(np.float32)
        self._charged = self._charging(min_gain)
        self.least_gain = _LEAST_GAIN * float(weights @ np.abs(gains)) + 1e-9 * self._unit
        y = study.y[cases.rows]
        self.row_weights = np.where(y, *outcome_weights(y, study.prevalence)[::-1])

    def _charging(self, min_gain: float) -> tuple[np.ndarray, int]:
        """The cases' weighted gains from acting less this charge, and the edge to aim for."""
        aim = max(self._aim, self._break_even + min_gain / self._unit) if min_gain else self._aim
        edge = int(np.abs(EDGES - (EVEN if self._by_case else aim)).round(12).argmin())
        return ((self._gains - min_gain * self._weights) / self._unit).astype(np.float32), edge

    def prices(self, order: Order) -> np.ndarray:
        """What each step adds to the bill."""
        bills = [self._cost(known) for known in known_after(order)]
        later = (after - before + self.options.step_cost for before, after in pairwise(bills))
        return np.array([bills[0], *later])

    def allows(self, order: Order) -> bool:
        """Whether the order meets every constraint. Bands can always meet the mean cap after it."""
        known = known_after(order)
        dearest = self._cost(known[-1]) + self.options.step_cost * (len(order) - 1)
        return (
            self.constraints.required & ~order[0] == 0
            and self.constraints.allow(known[-1], 0.0)
            and dearest <= self.constraints.cap
            and self._cost(order[0]) <= self._mean_cap
            and all(
                before >> earlier & 1
                for later, earlier in self._after
                for step, before in zip(order, [0, *known], strict=False)
                if step >> later & 1
            )
        )

    def charge(self, order: Order) -> float:
        """A token amount for each variable and step, so that ties go to the simpler order."""
        return self.least_gain * (sum(map(int.bit_count, order)) + _STEP_GAIN * len(order))

    def merit(self, valued: Valued) -> float:
        return valued.worth - self.charge(valued.order)

    def value(
        self,
        order: Order,
        bins: Mapping[int, SubsetBins],
        floor: float = -np.inf,
        exact: bool = False,
    ) -> Valued:
        """The order with its best bands, given the bins of what is known after each step.

        An order that cannot be worth more than `floor` is not held to the cap on mean spending.
        """
        if not (exact and self._max_share):
            return self._value(order, bins, floor, exact, self._charged)

        def charged(min_gain: float) -> Valued:
            valued = self._value(order, bins, floor, exact, self._charging(min_gain))
            stacked = np.array([bins[known].cases for known in known_after(order)])
            acted = exit_shares(stacked, self._weights, valued.bands)[:, 1].sum()
            return valued._replace(worth=valued.worth + min_gain * acted)

        def has_room(valued: Valued) -> bool:
            return bool(self.shares(valued, bins)[:, 1].sum() <= (self._max_share or 1) * CAP_SLACK)

        if has_room(best := charged(0.0)):
            return best
        # With no charge that fits, the first step dismisses every case.
        best = Valued(order, np.full((len(order), 2), BINS), -self.prices(order)[0])
        low, high = 0.0, np.log1p(2 * self._largest_gain / self._unit + 1)
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            if has_room(trial := charged(self._unit * np.expm1(middle))):
                high = middle
                best = max(best, trial, key=lambda valued: valued.worth)
            else:
                low = middle
        return best

    def _value(
        self,
        order: Order,
        bins: Mapping[int, SubsetBins],
        floor: float,
        exact: bool,
        charged_gains: tuple[np.ndarray, int],
    ) -> Valued:
        acting, cutoff = charged_gains
        steps = [bins[known] for known in known_after(order)]
        stacked = np.array([step.cases for step in steps])
        prices = self.prices(order)
        passes, halvings = (8, 14) if exact else (2, 6)

        def at(factor: float) -> Valued:
            bands = np.zeros((len(order), 2), np.intp)
            charged = prices * (factor / self._unit)
            settings = cutoff, self._tuned, passes
            worth = choose_bands(stacked, acting, self._weights, charged, *settings, bands)
            if factor != self._price_factor:
                shares = exit_shares(stacked, self._weights, bands)
                worth += (factor - self._price_factor) * _spending(shares, prices) / self._unit
            return Valued(order, bands, worth * self._unit)

        def fits(valued: Valued) -> bool:
            return _spending(self.shares(valued, bins), prices) <= self._mean_cap

        best = at(self._price_factor)
        if prices.sum() <= self._mean_cap or best.worth <= floor or fits(best):
            return best
        # Dearer prices narrow the bands. At a discount of 0, no case goes on to a step that costs.
        affordable, dear = 0.0, 1.0
        first = self._value(order[:1], bins, -np.inf, exact, charged_gains)
        best = Valued(order, first.bands.repeat(len(order), axis=0), first.worth)
        for _ in range(halvings):
            discount = (affordable + dear) / 2
            if fits(trial := at(self._price_factor / discount)):
                affordable = discount
                best = max(best, trial, key=lambda valued: valued.worth)
            else:
                dear = discount
        return best

    def shares(self, valued: Valued, bins: Mapping[int, SubsetBins]) -> np.ndarray:
        """For each step, the shares of the real rows that it dismisses and acts on."""
        stacked = np.array([bins[known].rows for known in known_after(valued.order)])
        return exit_shares(stacked, self.row_weights, valued.bands)

    def spending(self, valued: Valued, bins: Mapping[int, SubsetBins]) -> float:
        """The mean bill of the real rows."""
        return _spending(self.shares(valued, bins), self.prices(valued.order))

    def worth_at_par(self, valued: Valued, bins: Mapping[int, SubsetBins]) -> float:
        """The worth of the same bands at the study's own prices."""
        stacked = np.array([bins[known].cases for known in known_after(valued.order)])
        shares = exit_shares(stacked, self._weights, valued.bands)
        spent = _spending(shares, self.prices(valued.order))
        return valued.worth + (self._price_factor - 1) * spent


def _spending(shares: np.ndarray, prices: np.ndarray) -> float:
    return float(shares.sum(axis=1) @ prices.cumsum())
