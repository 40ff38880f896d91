"""What right and wrong decisions are worth, per case."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

from frugalfit.errors import InputError
from frugalfit.wording import finite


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
    tp : float
        A true positive, or hit: acting on a case with the event.
    fn : float
        A false negative, or miss. It must be lower than `tp`.
    fp : float
        A false positive, or false alarm. It must be lower than `tn`.
    tn : float
        A true negative: not acting on a case without the event.

    Examples
    --------
    >>> payoffs = ff.Payoffs(tp=0, fn=-300, fp=-100, tn=0)
    >>> payoffs.break_even
    0.25
    >>> payoffs == ff.Payoffs.from_ratios(false_alarm=100, miss_ratio=3)
    True
    """

    tp: float
    fn: float
    fp: float
    tn: float

    def __post_init__(self) -> None:
        for field in fields(self):
            amount = finite(getattr(self, field.name), f"The payoff {field.name}")
            object.__setattr__(self, field.name, amount)
        for right, wrong, error in [
            ("tp", "fn", "missing an event"),
            ("tn", "fp", "a false alarm"),
        ]:
            if getattr(self, right) <= getattr(self, wrong):
                raise InputError(
                    f"With {right}={getattr(self, right):g} and {wrong}={getattr(self, wrong):g}, "
                    f"{error} pays at least as well as the right decision. Make {wrong} lower "
                    f"than {right}: losses are negative amounts."
                )

    @property
    def scale(self) -> float:
        """The loss from a miss plus that from a false alarm, each against the right decision."""
        return self.tp - self.fn + self.tn - self.fp

    @property
    def break_even(self) -> float:
        """The risk above which acting pays better than not acting."""
        return (self.tn - self.fp) / self.scale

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
        origin = 0.0 if self.fp < 0 else self.tn
        anchor = origin - self.fp
        amounts = (origin - self.fn, self.tp - origin, self.tn - origin)
        return Ratios(anchor, *(amount / anchor for amount in amounts))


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
