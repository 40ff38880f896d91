"""Backward deletion of terms from one fit, shared by stepwise selection and approximation."""

from collections.abc import Iterator, Sequence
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
        self, design: Design, per_column: float, hierarchical: bool, by_price: bool | str = False
    ) -> None:
        self._design = design
        self.by_price = by_price
        self._allowances = per_column * design.widths
        study = design.study
        prices = np.array([study.costs.total(compress(study.variables, x)) for x in design.members])
        # Of two terms that are equally informative, the dearer goes first.
        self._tie_breaks = 1 - 1e-4 * prices / (prices.max(initial=0) or 1)
        self._children = None
        if hierarchical:
            self._children = (design.members @ design.members.T) & design.is_interaction
            self._children[design.is_interaction] = False

    def __call__(
        self, beta: np.ndarray, covariance: np.ndarray, order: Sequence[int] = ()
    ) -> Iterator[Deletion]:
        """Yield each deletion. The terms in `order`, if any, go first and in that order."""
        bounds = self._design.bounds
        matrix = np.vstack([covariance, beta])
        deletable = ~self._design.required
        for step in range(np.count_nonzero(deletable)):
            allowed = deletable
            if self._children is not None:
                allowed = deletable & ~(self._children @ deletable)
            losses = wald_statistics(matrix, bounds, allowed) * self._tie_breaks - self._allowances
            if self.by_price:
                losses /= self._savings(deletable | self._design.required)
            term = order[step] if step < len(order) else int(losses.argmin())
            deletable[term] = False
            yield Deletion(
                term, sweep_out(matrix, bounds[term], bounds[term + 1]), matrix[-1].copy()
            )

    def order_within(self, limit: float, products: np.ndarray, moments: np.ndarray) -> list[int]:
        """An order of deletion that ends with the best value for money within a spending limit.

        Deleting backwards loses the cheap terms early, while dear ones still stand in for them.
        So terms are added instead, each the one that explains most for its price and fits the
        limit, and the order is reversed. `products` and `moments` are X'X and X'y.
        """
        design = self._design
        bounds = design.bounds
        kept = design.required.copy()
        # On the normal equations, the sweep that deletes a term from a fit enters it.
        matrix = np.vstack([products, moments])
        sweep_out(matrix, 0, 1)
        for term in np.flatnonzero(kept).tolist():
            sweep_out(matrix, bounds[term], bounds[term + 1])
        entered = []
        while not kept.all():
            allowed = ~kept
            if self._children is not None:
                allowed &= ~(~kept @ self._children)
            terms = np.flatnonzero(allowed)
            gains = wald_statistics(matrix, bounds, allowed)[terms]
            bought = design.members[kept].any(axis=0)
            costs = self._costs(bought | design.members[terms])
            affordable = costs <= limit * (1 + 1e-12)
            if affordable.any():
                gains /= np.maximum(costs - self._costs(bought), 1e-6 * costs.max() or 1.0)
            term = int(terms[np.where(affordable | ~affordable.any(), gains, -np.inf).argmax()])
            sweep_out(matrix, bounds[term], bounds[term + 1])
            kept[term] = True
            entered.append(term)
        return entered[::-1]

    def _costs(self, bought: np.ndarray) -> np.ndarray:
        """The cost of each row of marked variables, with every shared fee counted once."""
        costs = self._design.study.costs
        on_fee = costs.fee_of[:, None] == np.arange(costs.fees.size)
        return np.asarray(bought @ costs.prices + (bought @ on_fee) @ costs.fees)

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
