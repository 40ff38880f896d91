"""What a card tells its user to do at each risk."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from frugalfit.decisions.pathway import Pathway
from frugalfit.decisions.policy import Policy
from frugalfit.tables.table import Table
from frugalfit.wording import listed

_HALVINGS = 80
_WIDEST = 0.0, 1e12


def decisions_at(policy: Policy, step: int, risks: np.ndarray) -> list[str]:
    """The words for each risk at a step, from 0. Under an amount, they give its limits."""
    rule = policy.rules[step]
    low = policy.steps[step].low if isinstance(policy, Pathway) else rule.cutoff
    onward = f"go to step {step + 2}"
    if not policy.amounts:
        words = np.where(risks > low, onward, policy.no_action)
        return list(np.where(rule.flags(risks), policy.action, words).tolist())
    if len(policy.amounts) > 1:
        return [f"depends on {listed(policy.amounts)}"] * risks.size
    [name] = policy.amounts
    reading = policy.readings.get(name)
    ends = (reading and reading.plausible) or _WIDEST

    def cases(amounts: np.ndarray) -> Table:
        return Table(pd.DataFrame({name: amounts}))

    def acts(amounts: np.ndarray) -> np.ndarray:
        return rule.flags(risks, cases(amounts))

    def stops(amounts: np.ndarray) -> np.ndarray:
        return ~acts(amounts) & (rule.scores(risks, cases(amounts)) <= low)

    choices = [(policy.action, _conditions(acts, name, ends, risks.size))]
    rest = policy.no_action
    if low < rule.cutoff:
        choices.append((policy.no_action, _conditions(stops, name, ends, risks.size)))
        rest = onward
    found = []
    for k in range(risks.size):
        always = [words for words, conditions in choices if conditions[k] is True]
        parts = [f"{words} if {conditions[k]}" for words, conditions in choices if conditions[k]]
        found.append(
            always[0] if always else "; ".join([*parts, f"otherwise {rest}"]) if parts else rest
        )
    return found


def _conditions(
    holds: Callable[[np.ndarray], np.ndarray], name: str, ends: tuple[float, float], count: int
) -> list[str | bool]:
    """For each risk, the amounts for which something holds. True is all, and False none."""
    low, high = (np.full(count, end, float) for end in ends)
    at_low, at_high = holds(low), holds(high)
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        is_below = holds(middle) == at_low
        low, high = np.where(is_below, middle, low), np.where(is_below, high, middle)
    limits = (f"{x:,.0f}" if abs(x) >= 1000 else f"{x:.4g}" for x in high)
    return [
        bool(first) if first == last else f"{name} is {'above' if last else 'below'} {limit}"
        for first, last, limit in zip(at_low, at_high, limits, strict=True)
    ]
