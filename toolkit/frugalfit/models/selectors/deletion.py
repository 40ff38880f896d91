"""Backward deletion of terms from one fit, shared by stepwise selection and approximation."""

from collections.abc import Iterator
from itertools import compress
from typing import NamedTuple

import numpy as np

from frugalfit.kernels.sweeps import sweep_out, wald_statistics
from frugalfit.models.design import Design


class Deletion(NamedTuple):
    """A deleted term, its Wald statistic, and the coefficients that are left."""

    term: int
    statistic: float
    beta: np.ndarray


class StepDown:
    """Deletes terms one by one, updating the other coefficients without a refit.

    Each step takes the smallest Wald statistic, less `per_column` for each of the term's columns.
    With `by_price`, it takes the smallest for each unit of money saved. Required variables stay.
    """

    def __init__(
        self, design: Design, per_column: float, hierarchical: bool, by_price: bool = False
    ) -> None:
        self._design = design
        self._by_price = by_price
        self._allowances = per_column * design.widths
        study = design.study
        prices = np.array([study.costs.total(compress(study.variables, x)) for x in design.members])
        # Of two terms that are equally informative, the dearer goes first.
        self._tie_breaks = 1 - 1e-4 * prices / (prices.max(initial=0) or 1)
        self._children = None
        if hierarchical:
            self._children = (design.members @ design.members.T) & design.is_interaction
            self._children[design.is_interaction] = False

    def __call__(self, beta: np.ndarray, covariance: np.ndarray) -> Iterator[Deletion]:
        bounds = self._design.bounds
        matrix = np.vstack([covariance, beta])
        deletable = ~self._design.required
        for _ in range(np.count_nonzero(deletable)):
            allowed = deletable
            if self._children is not None:
                allowed = deletable & ~(self._children @ deletable)
            losses = wald_statistics(matrix, bounds, allowed) * self._tie_breaks - self._allowances
            if self._by_price:
                losses /= self._savings(deletable | self._design.required)
            term = int(losses.argmin())
            deletable[term] = False
            yield Deletion(
                term, sweep_out(matrix, bounds[term], bounds[term + 1]), matrix[-1].copy()
            )

    def _savings(self, kept: np.ndarray) -> np.ndarray:
        """The money that each term accounts for, with a shared fee split evenly among its users.

        Counting only what one deletion saves would leave the members of a shared fee till last.
        """
        shares = price_shares(self._design, kept)
        return np.maximum(shares, 1e-6 * shares.max() or 1.0)


def price_shares(design: Design, kept: np.ndarray) -> np.ndarray:
    """The cost of the `kept` terms, shared out among them."""
    costs = design.study.costs
    members = design.members & kept[:, None]
    users = members.sum(axis=0)
    on_fee = costs.fee_of[:, None] == np.arange(costs.fees.size)
    prices = costs.prices + on_fee @ (costs.fees / np.maximum((users > 0) @ on_fee.astype(int), 1))
    return members @ (prices / np.maximum(users, 1))
