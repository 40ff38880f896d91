"""The price of each variable, and the fees that several variables share."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from frugalfit.errors import InputError
from frugalfit.tables.findings import Finding
from frugalfit.wording import finite, quoted, suggestion

CAP_SLACK = 1 + 1e-12
"""A factor on a cost cap, since sums such as 0.1 + 0.2 land just above the cap that they equal."""


def price(amount: Any, name: str, place: str = "") -> float:
    """Check that an amount is a price. `place` says where it was written, for the message."""
    what = f"The price of {quoted(name)}{place}"
    if finite(amount, what) < 0:
        raise InputError(f"{what} is {amount:g}. Give zero or a positive amount.")
    return float(amount)


@dataclass(frozen=True, eq=False)
class Costs:
    """The price of each variable, and fees that are paid once if any of their variables is bought.

    `Study` makes one from a dict or a price file, as `study.costs`. `Costs.of` makes one directly.

    Parameters
    ----------
    variables : tuple of str
        The priced variables.
    prices : ndarray
        Each variable's own price.
    fee_names : tuple of str
        The names of the shared fees.
    fees : ndarray
        The amount of each shared fee.
    fee_of : ndarray
        For each variable, the index of its shared fee, or -1 for none.
    notes : tuple, default ()
        What was found in reading a price list, for a study's audit.

    Examples
    --------
    >>> draw = ("blood draw", 3.0)
    >>> costs = ff.Costs.of({"age": 1, "urea": 2, "sodium": 4}, {"urea": draw, "sodium": draw})
    >>> costs.total(["urea"]), costs.total(["urea", "sodium"])
    (5.0, 9.0)
    """

    variables: tuple[str, ...]
    prices: np.ndarray
    fee_names: tuple[str, ...]
    fees: np.ndarray
    fee_of: np.ndarray
    notes: tuple[Finding, ...] = ()

    def __post_init__(self) -> None:
        for name, dtype in [("prices", np.float64), ("fees", np.float64), ("fee_of", np.int64)]:
            array = np.array(getattr(self, name), dtype=dtype)
            array.flags.writeable = False
            object.__setattr__(self, name, array)

    @classmethod
    def of(
        cls, prices: Mapping[str, float], shared: Mapping[str, tuple[str, float]] | None = None
    ) -> "Costs":
        """Make costs from plain dicts.

        Parameters
        ----------
        prices : dict
            Each variable's own price.
        shared : dict, optional
            For each variable that shares a fee, the fee's name and amount.

        Returns
        -------
        Costs
            The checked costs.
        """
        shared = shared or {}
        fees: dict[str, float] = {}
        for fee, amount in (shared[name] for name in prices if name in shared):
            if fees.setdefault(fee, price(amount, fee)) != amount:
                raise InputError(
                    f"The shared fee {quoted(fee)} is both {fees[fee]:g} and {amount:g}. It is "
                    "paid once, so give it one amount."
                )
        position = {fee: index for index, fee in enumerate(fees)}
        return cls(
            tuple(prices),
            np.array([price(amount, name) for name, amount in prices.items()]),
            tuple(fees),
            np.array(list(fees.values())),
            np.array([position[shared[name][0]] if name in shared else -1 for name in prices]),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Costs, tuple(getattr(self, field.name) for field in fields(self))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Costs) and self._entries == other._entries

    def __hash__(self) -> int:
        return hash(self._entries)

    @cached_property
    def _prices(self) -> dict[str, float]:
        return dict(zip(self.variables, self.prices.tolist(), strict=True))

    @cached_property
    def _shared(self) -> dict[str, tuple[str, float]]:
        """For each variable that shares a fee, the fee's name and amount."""
        fees = list(zip(self.fee_names, self.fees.tolist(), strict=True))
        indices = zip(self.variables, self.fee_of.tolist(), strict=True)
        return {name: fees[index] for name, index in indices if index >= 0}

    @cached_property
    def _entries(self) -> frozenset[tuple[str, Any]]:
        """All prices and fees, hashable and in no order."""
        return frozenset([*self._prices.items(), *self._shared.items()])

    def total(self, names: Iterable[str]) -> float:
        """Add up what a set of variables costs, with each shared fee paid once.

        Parameters
        ----------
        names : iterable of str
            The variables that are bought.

        Returns
        -------
        float
            Their prices, and each of their shared fees once.
        """
        bought = sorted(set(self.positions(names)))
        fees = sorted(set(self.fee_of[bought].tolist()) - {-1})
        return float(self.prices[bought].sum() + self.fees[fees].sum())

    def positions(self, names: Iterable[str]) -> list[int]:
        """The index of each name in `variables`."""
        position = {name: index for index, name in enumerate(self.variables)}
        try:
            return [position[name] for name in ([names] if isinstance(names, str) else names)]
        except KeyError as error:
            name = error.args[0]
            raise InputError(
                f"{quoted(name)} is not a priced variable. {suggestion(name, self.variables)}"
            ) from None

    def select(self, names: Sequence[str]) -> "Costs":
        """The costs of these variables alone, in this order."""
        if tuple(names) == self.variables:
            return self
        kept = (self.variables[index] for index in self.positions(names))
        return Costs.of({name: self._prices[name] for name in kept}, self._shared)

    def repriced(self, changes: Mapping[str, float]) -> "Costs":
        """A copy with new prices for some variables or shared fees."""
        amounts = np.concatenate([self.prices, self.fees])
        names = self.variables + self.fee_names
        for name, amount in changes.items():
            if name not in names:
                raise InputError(
                    f"{quoted(name)} is neither a priced variable nor a shared fee. "
                    + suggestion(name, names)
                )
            amounts[names.index(name)] = price(amount, name)
        split = len(self.variables)
        return replace(self, prices=amounts[:split], fees=amounts[split:])

    def table(self) -> pd.DataFrame:
        """List the costs as a price file does.

        Returns
        -------
        DataFrame
            One row for each variable, with the columns variable, cost, shared and shared_cost.
        """
        # Index -1, no fee, picks the appended blank.
        return pd.DataFrame(
            {
                "variable": pd.array(self.variables, dtype="str"),
                "cost": self.prices,
                "shared": pd.array([(*self.fee_names, None)[i] for i in self.fee_of], dtype="str"),
                "shared_cost": np.append(self.fees, np.nan)[self.fee_of],
            }
        )

    def to_data(self) -> dict[str, Any]:
        """Plain data for JSON or TOML, which `read_costs` reads back."""
        return self._prices | {
            name: {"cost": self._prices[name], "shared": fee, "shared_cost": amount}
            for name, (fee, amount) in self._shared.items()
        }

    def _repr_html_(self) -> str:
        return self.table().to_html(index=False, na_rep="")
