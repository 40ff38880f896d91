"""What right and wrong decisions are worth, per case."""

import re
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from frugalfit.errors import InputError
from frugalfit.wording import finite, named, quoted

CELLS = ("tp", "fn", "fp", "tn")
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_FORMULA = re.compile(
    rf"(?P<times>[-+]?{_NUMBER}) *\* *(?P<column>.+?)(?: *(?P<sign>[-+]) *(?P<plus>{_NUMBER}))?"
)


@dataclass(frozen=True)
class Amount:
    """A payoff that belongs to the case: `times` the value in one of its columns, `plus` a sum.

    The column is known for free when a case is decided, and new cases must bring it.

    Parameters
    ----------
    column : str
        A column of numbers with no blanks, such as a balance.
    times : float, default 1
        Negative for a loss: -0.4 loses 40% of the amount.
    plus : float, default 0
        The part that is the same for every case.

    Examples
    --------
    >>> payoffs = ff.Payoffs(tp=0, fn=ff.Amount("balance", times=-0.4), fp=-60, tn=0)
    >>> print(payoffs.fn)
    -0.4 * balance
    """

    column: str
    times: float = 1.0
    plus: float = 0.0

    def __post_init__(self) -> None:
        if not isinstance(self.column, str) or not self.column.strip():
            raise InputError(f"An Amount needs the name of a column, not {self.column!r}.")
        for name in ("times", "plus"):
            object.__setattr__(self, name, finite(getattr(self, name), f"An Amount's {name}"))

    def __str__(self) -> str:
        """The formula, which `as_payoff` reads back."""
        formula = f"{self.times:.15g} * {self.column}"
        parsed = _FORMULA.fullmatch(formula)
        # A name such as "q-1" needs the sum spelt out, or its end would be taken for one.
        if self.plus or (parsed and parsed["plus"]):
            formula += f" {'-' if self.plus < 0 else '+'} {abs(self.plus):.15g}"
        return formula


def as_payoff(given: Any, cell: str) -> float | Amount:
    """Convert a number, an `Amount`, a dict of its arguments, or a formula such as -2 * loan."""
    if isinstance(given, Amount):
        return given
    if isinstance(given, Mapping):
        if not {"column"} <= given.keys() <= {"column", "times", "plus"}:
            raise InputError(
                f"The payoff {cell} is {dict(given)!r}. Give a column, and optionally times and "
                'plus, as in { column = "balance", times = -0.4 }.'
            )
        return Amount(**given)
    if isinstance(given, str) and (found := _FORMULA.fullmatch(given.strip())):
        plus = float(found["sign"] + found["plus"]) if found["plus"] else 0.0
        return Amount(found["column"], float(found["times"]), plus)
    if isinstance(given, str) and not re.fullmatch(rf"[-+]?{_NUMBER}", given.strip()):
        raise InputError(
            f"The payoff {cell} is {quoted(given)}. Give a number, or a number times a column, as "
            "in -0.4 * balance - 10."
        )
    return finite(given, f"The payoff {cell}")


class CasePayoffs(NamedTuple):
    """The four payoffs as numbers: each is one for all cases, or an array with one for each."""

    tp: Any
    fn: Any
    fp: Any
    tn: Any

    def take(self, rows: Any) -> "CasePayoffs":
        return CasePayoffs(*(x[rows] if np.ndim(x) else x for x in self))

    @property
    def error_pays(self) -> np.ndarray:
        """The cases in which a mistake earns more than either right decision."""
        return np.asarray(np.maximum(self.fn, self.fp) > np.maximum(self.tp, self.tn))


class Ratios(NamedTuple):
    """The cost of a false alarm, and the other three amounts as multiples of it."""

    false_alarm: float
    miss_ratio: float
    hit_ratio: float
    clear_ratio: float


@dataclass(frozen=True)
class Payoffs:
    """What each of the four results of a decision is worth, per case. Losses are negative.

    Parameters
    ----------
    tp : float or Amount
        A true positive, or hit: acting on a case with the event.
    fn : float or Amount
        A false negative, or miss. It must be lower than `tp`, with an `Amount` for some cases.
    fp : float or Amount
        A false positive, or false alarm. It must be lower than `tn`.
    tn : float or Amount
        A true negative: not acting on a case without the event.

    Examples
    --------
    >>> payoffs = ff.Payoffs(tp=0, fn=-300, fp=-100, tn=0)
    >>> payoffs.break_even
    0.25
    >>> payoffs == ff.Payoffs.from_ratios(false_alarm=100, miss_ratio=3)
    True
    """

    tp: float | Amount
    fn: float | Amount
    fp: float | Amount
    tn: float | Amount

    def __post_init__(self) -> None:
        for cell in CELLS:
            object.__setattr__(self, cell, as_payoff(getattr(self, cell), cell))
        # An Amount passes as NaN. A study checks it, since that takes the table.
        check_mistakes_lose(self, self.of_cases(lambda _: np.nan))

    @property
    def amounts(self) -> dict[str, Amount]:
        """The payoffs that belong to the case, by their names."""
        return {cell: x for cell in CELLS if isinstance(x := getattr(self, cell), Amount)}

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that the payoffs read. There are none if all cases have the same payoffs."""
        return tuple(dict.fromkeys(amount.column for amount in self.amounts.values()))

    @property
    def flat(self) -> CasePayoffs:
        """The four numbers that all cases share. An `Amount` raises `InputError`."""
        if self.columns:
            raise InputError(
                f"This needs the same payoffs for every case, and these depend on "
                f"{named(self.columns)}. Give numbers in place of each Amount."
            )
        return CasePayoffs(self.tp, self.fn, self.fp, self.tn)

    def of_cases(self, numbers: Callable[[str], Any]) -> CasePayoffs:
        """Work out each case's payoffs.

        Parameters
        ----------
        numbers : callable
            Gives the values in a column, from its name.

        Returns
        -------
        CasePayoffs
            `tp`, `fn`, `fp` and `tn`, with an array in place of each `Amount`.
        """
        values = {name: numbers(name) for name in self.columns}
        worked = {cell: x.times * values[x.column] + x.plus for cell, x in self.amounts.items()}
        return CasePayoffs(**vars(self) | worked)

    def loss_formula(self, error: str) -> str:
        """Write what a mistake loses against the right decision.

        Parameters
        ----------
        error : {"miss", "alarm"}
            The mistake.

        Returns
        -------
        str
            A number, or a formula in the columns, in brackets if it is a sum.
        """
        right, wrong = (self.tp, self.fn) if error == "miss" else (self.tn, self.fp)
        terms = dict.fromkeys([*self.columns, ""], 0.0)
        for sign, payoff in ((1, right), (-1, wrong)):
            if isinstance(payoff, Amount):
                terms[payoff.column] += sign * payoff.times
            terms[""] += sign * (payoff.plus if isinstance(payoff, Amount) else payoff)
        parts = [
            f"{'-' if x < 0 else '+'} "
            + (name if name and abs(x) == 1 else f"{abs(x):.6g}" + f" × {name}" * bool(name))
            for name, x in terms.items()
            if x
        ]
        text = " ".join(parts).removeprefix("+ ") or "0"
        return f"({text})" if len(parts) > 1 or text.startswith("-") else text

    def to_data(self) -> dict[str, Any]:
        """Plain data for a file, which `Study` takes as its payoffs."""
        return asdict(self)

    @property
    def scale(self) -> float:
        """The loss from a miss plus that from a false alarm, each against the right decision."""
        tp, fn, fp, tn = self.flat
        return float(tp - fn + tn - fp)

    @property
    def break_even(self) -> float:
        """The risk above which acting pays better than not acting."""
        return float((self.flat.tn - self.flat.fp) / self.scale)

    @classmethod
    def from_ratios(
        cls, false_alarm: float, miss_ratio: float, hit_ratio: float = 0, clear_ratio: float = 0
    ) -> "Payoffs":
        """Make payoffs from the cost of a false alarm, and multiples of it.

        Parameters
        ----------
        false_alarm : float
            What a false positive costs, as a positive amount.
        miss_ratio : float
            How many times as much a false negative costs.
        hit_ratio, clear_ratio : float, default 0
            How many times as much a true positive and a true negative earn.

        Returns
        -------
        Payoffs
            The four amounts.
        """
        if finite(false_alarm, "The cost of a false alarm") <= 0:
            raise InputError(f"A false alarm costs {false_alarm:g}. Give a positive amount.")
        return cls(
            tp=false_alarm * finite(hit_ratio, "hit_ratio"),
            fn=-false_alarm * finite(miss_ratio, "miss_ratio"),
            fp=-false_alarm,
            tn=false_alarm * finite(clear_ratio, "clear_ratio"),
        )

    @property
    def ratios(self) -> Ratios:
        """The arguments of `from_ratios`.

        Where a false alarm is not a loss, the amounts are first measured from `tn`, which
        changes no decision.
        """
        tp, fn, fp, tn = self.flat
        origin = 0.0 if fp < 0 else tn
        anchor = origin - fp
        amounts = (origin - fn, tp - origin, tn - origin)
        return Ratios(anchor, *(amount / anchor for amount in amounts))


def check_mistakes_lose(payoffs: Payoffs, each: CasePayoffs) -> None:
    """Refuse payoffs under which a mistake never loses. `each` has them for every case."""
    for right, wrong, error in [("tp", "fn", "missing an event"), ("tn", "fp", "a false alarm")]:
        if np.all(getattr(each, right) <= getattr(each, wrong)):
            a, b = (getattr(payoffs, cell) for cell in (right, wrong))
            a, b = (x if isinstance(x, Amount) else f"{x:g}" for x in (a, b))
            always = " in every case" * bool({right, wrong} & payoffs.amounts.keys())
            raise InputError(
                f"With {right}={a} and {wrong}={b}, {error} pays at least as well as the right "
                f"decision{always}. Make {wrong} lower than {right}: losses are negative amounts."
            )


def with_columns(payoffs: Payoffs, spelling: Callable[[str], str]) -> Payoffs:
    """The payoffs with each column's name spelt as this function says."""
    amounts = payoffs.amounts.items()
    return replace(payoffs, **{cell: replace(x, column=spelling(x.column)) for cell, x in amounts})


def as_payoffs(given: Any) -> Payoffs | None:
    """Convert a dict of the four amounts, or of the ratios. Payoffs and None pass through."""
    if given is None or isinstance(given, Payoffs):
        return given
    amounts = {str(k).lower(): x for k, x in given.items()} if isinstance(given, Mapping) else {}
    keys = set(amounts)
    if keys == {"tp", "fn", "fp", "tn"}:
        return Payoffs(**amounts)
    if {"false_alarm", "miss_ratio"} <= keys <= set(Ratios._fields):
        return Payoffs.from_ratios(**amounts)
    raise InputError(
        f"The payoffs {given!r} cannot be read. Give all of tp, fn, fp and tn, or false_alarm "
        "and miss_ratio (hit_ratio and clear_ratio are optional)."
    )
