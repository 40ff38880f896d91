"""The logistic derivatives for a design that is mostly indicators.

Most cells of such a column hold one usual value, so only the other cells need be visited.
"""

import math

import numpy as np

from frugalfit.kernels.compiling import kernel
from frugalfit.kernels.logistic.likelihood import INTERCEPT, OUTCOME

SparseRows = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""(usual, starts, columns, offsets): each column's usual value, then the cells that differ from
it, case by case. Those of case i lie between `starts[i]` and `starts[i + 1]`."""

_SLOWER = 25
"""About how many products of dense columns take the time of one product of scattered cells."""
_SAMPLE = 101
"""The cases from which the usual values are judged."""


def sparse_rows(data: np.ndarray, cases: int) -> SparseRows | None:
    """The data matrix in sparse form, or None if too many cells are unusual for that to pay."""
    sample = data[:, np.linspace(0, cases - 1, _SAMPLE, dtype=np.intp)]
    usual = np.median(sample, axis=1)
    unusual = np.count_nonzero(sample[INTERCEPT:] != usual[INTERCEPT:, None], axis=0)
    if _SLOWER * np.mean(unusual**2) > len(data) ** 2:
        return None
    columns, rows = np.nonzero(data[INTERCEPT:, :cases] != usual[INTERCEPT:, None])
    columns = columns[order := np.argsort(rows, kind="stable")] + INTERCEPT
    starts = np.searchsorted(rows[order], np.arange(cases + 1))
    return usual, starts, columns, data[columns, rows[order]] - usual[columns]


def has_pure_level(
    data: np.ndarray, rows: SparseRows, among: np.ndarray, weights: np.ndarray
) -> bool:
    """Whether the unusual cells of a column in `among` are absent, or separate the outcomes."""
    if not among.size:
        return False
    _, starts, columns, offsets = rows
    case = np.repeat(np.arange(starts.size - 1), np.diff(starts))
    y = data[OUTCOME, case]
    counts = weights[0, case]
    raising = np.where(offsets > 0, y, 1 - y)
    up, down = (np.bincount(columns, counts * x, len(data)) for x in (raising, 1 - raising))
    return bool((np.minimum(up, down)[among] == 0).any())


@kernel
def sparse_derivatives(
    outcomes: np.ndarray,
    rows: SparseRows,
    model: np.ndarray,
    weights: np.ndarray,
    beta: np.ndarray,
    slopes: np.ndarray,
    curved: bool,
) -> float:
    """As `add_derivatives` on all cases, for `slopes` that start at zero."""
    usual, starts, columns, offsets = rows
    size = model.size
    gradient = slopes[-1]
    place = np.full(usual.size, -1)
    base = 0.0
    for j in range(size):
        place[model[j]] = j
        base += usual[model[j]] * beta[j]
    used = np.empty(size, np.uintp)
    values = np.empty(size)
    moments = np.zeros(size)
    loss = residuals = spreads = 0.0
    for i in range(starts.size - 1):
        weight = weights[0, i]
        if weight == 0:
            continue
        count = 0
        log_odds = base
        for cell in range(starts[i], starts[i + 1]):
            at = place[columns[cell]]
            if at >= 0:
                used[count] = at
                values[count] = offsets[cell]
                log_odds += offsets[cell] * beta[at]
                count += 1
        odds = math.exp(-abs(log_odds))
        likelier = 1 / (1 + odds)
        residual = weight * (outcomes[i] - (likelier if log_odds > 0 else odds * likelier))
        spread = weight * odds * likelier * likelier
        loss += weight * (max(log_odds, 0.0) - outcomes[i] * log_odds - math.log(likelier))
        residuals += residual
        spreads += spread
        for a in range(count):
            gradient[used[a]] += residual * values[a]
            if curved:
                moments[used[a]] += spread * values[a]
                for b in range(a + 1):
                    high = max(used[a], used[b])
                    low = min(used[a], used[b])
                    slopes[high, low] += spread * values[a] * values[b]
    # So far the sums are of offsets; this adds back the usual values.
    for j in range(size):
        values[j] = usual[model[j]]
        gradient[j] += values[j] * residuals
        for b in range(j + 1 if curved else 0):
            slopes[j, b] += values[j] * (moments[b] + values[b] * spreads) + moments[j] * values[b]
    return loss
