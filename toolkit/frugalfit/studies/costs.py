"""The price of each variable, and the fees that several variables share."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from frugalfit.errors import InputError
from frugalfit.wording import finite, quoted, suggestion

# Sums such as 0.1 + 0.2 land just above the cap that they equal.
CAP_SLACK = 1 + 1e-12


def price(amount: Any, name: str, place: str = "") -> float:
    what = f"The price of {quoted(name)}{place}"
    if finite(amount, what) < 0:
        raise InputError(f"{what} is {amount:g}. Give zero or a positive amount.")
    return float(amount)


@dataclass(frozen=True, eq=False)
class Costs:
    """A variable costs its price. A shared fee is paid once, if any of its variables is bought."""

    variables: tuple[str, ...]
    prices: np.ndarray
    fee_names: tuple[str, ...]
    fees: np.ndarray
    fee_of: np.ndarray

    def __post_init__(self) -> None:
        for name, dtype in [("prices", np.float64), ("fees", np.float64), ("fee_of", np.int64)]:
            array = np.array(getattr(self, name), dtype=dtype)
            array.flags.writeable = False
            object.__setattr__(self, name, array)

    @classmethod
    def of(
        cls, prices: Mapping[str, float], shared: Mapping[str, tuple[str, float]] | None = None
    ) -> "Costs":
        """From each variable's price and, for those that share a fee, its name and amount."""
        shared = shared or {}
        fees = dict(shared[name] for name in prices if name in shared)
        position = {fee: index for index, fee in enumerate(fees)}
        return cls(
            tuple(prices),
            np.array([price(amount, name) for name, amount in prices.items()]),
            tuple(fees),
            np.array([price(amount, fee) for fee, amount in fees.items()]),
            np.array([position[shared[name][0]] if name in shared else -1 for name in prices]),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Costs, (self.variables, self.prices, self.fee_names, self.fees, self.fee_of)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Costs) and self._entries == other._entries

    def __hash__(self) -> int:
        return hash(self._entries)

    @cached_property
    def _entries(self) -> frozenset[tuple[str, float, tuple[str, float] | None]]:
        """Each variable with its price and shared fee, in no order."""
        fees = [*zip(self.fee_names, self.fees.tolist(), strict=True), None]
        shared = (fees[index] for index in self.fee_of.tolist())
        return frozenset(zip(self.variables, self.prices.tolist(), shared, strict=True))

    def total(self, names: Iterable[str]) -> float:
        """Their prices, with each shared fee once. A search does this in `kernels.subsets`."""
        bought = sorted(set(self.positions(names)))
        fees = sorted(set(self.fee_of[bought].tolist()) - {-1})
        return float(self.prices[bought].sum() + self.fees[fees].sum())

    def positions(self, names: Iterable[str]) -> list[int]:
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
        kept = self.positions(names)
        fee_of = self.fee_of[kept].tolist()
        used = [fee for fee in dict.fromkeys(fee_of) if fee >= 0]
        return Costs(
            tuple(names),
            self.prices[kept],
            tuple(self.fee_names[fee] for fee in used),
            self.fees[used],
            np.array([used.index(fee) if fee >= 0 else -1 for fee in fee_of]),
        )

    def repriced(self, changes: Mapping[str, float]) -> "Costs":
        """With new prices for some variables or shared fees."""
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
        """One row for each variable, as in a price file."""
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
        return {
            name: amount
            if fee < 0
            else {
                "cost": amount,
                "shared": self.fee_names[fee],
                "shared_cost": self.fees[fee].item(),
            }
            for name, amount, fee in zip(
                self.variables, self.prices.tolist(), self.fee_of.tolist(), strict=True
            )
        }

    def _repr_html_(self) -> str:
        return self.table().to_html(index=False, na_rep="")
