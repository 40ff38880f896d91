"""The bands of risk within which a pathway buys its next step.

A case's risk at a step is a bin: the number of `EDGES` below it, less one. A band (low, high)
dismisses the bins under `low`, acts on those from `high` up, and goes on with the rest.
"""

import numpy as np

from frugalfit.kernels.compiling import helper, kernel

_DECADE = (10, 11, 12, 13, 14, 15, 16, 18, 20, 22, 25, 28, 30, 35, 40, 45, 50, 55, 60, 70, 80, 90)
_TAIL = np.array(
    [*(step * 1e-5 for step in range(1, 10)), *(x / 10**k for k in (5, 4, 3) for x in _DECADE)]
)
EDGES = np.round([0, *_TAIL, *np.arange(10, 91) / 100, *(1 - _TAIL[::-1]), 1], 5)
"""The risks at which a band may end. They have two digits, so that a protocol can quote them."""
BINS = EDGES.size - 1

_LIMITS = np.append(np.log(EDGES[1:-1] / (1 - EDGES[1:-1])), np.inf)
_FARTHEST, _CELLS_PER_UNIT = 12, 32
_FIRST_BIN = np.searchsorted(
    _LIMITS, np.arange(-_FARTHEST, _FARTHEST + 1, 1 / _CELLS_PER_UNIT)
).astype(np.uint8)
"""By cell of the log odds. A cell is narrower than any bin, so it holds at most one limit."""
_STRAY_WEIGHT = 0.01
"""Of a case that does not reach a step, in choosing that step's band."""


@kernel
def risk_bins(log_odds: np.ndarray, shift: float) -> np.ndarray:
    """The bin of each of these log odds, once `shift` is added."""
    bins = np.empty(log_odds.size, np.uint8)
    for i in range(log_odds.size):
        value = min(max(log_odds[i] + shift, -_FARTHEST), _FARTHEST)
        first = _FIRST_BIN[np.uintp((value + _FARTHEST) * _CELLS_PER_UNIT)]
        bins[i] = first + (value > _LIMITS[first])
    return bins


@kernel
def mix_rows(values: np.ndarray, rows: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """For each line of `rows`, the mean of `values` plus these shares of those rows' deviations."""
    mean = values.mean()
    mixed = np.empty(len(rows), values.dtype)
    for i in range(len(rows)):
        total = mean
        for j in range(shares.size):
            total += shares[j] * (values[rows[i, j]] - mean)
        mixed[i] = total
    return mixed


@helper
def _best_band(sums: np.ndarray, is_last: bool, cutoff: int, tuned: bool) -> tuple[int, int]:
    """The best band, given each bin's total worth of going on and of acting, in two columns.

    Unless `tuned`, it must include the edge `cutoff`. Where no case decides between two bands, the
    wider is taken, and at the last step the one nearer to `cutoff`.
    """
    going_on = acting = least = 0.0
    best = -np.inf
    start = low = high = 0
    for edge in range(BINS + 1):
        if is_last or (going_on < least and (tuned or edge <= cutoff)):
            least = going_on
            start = edge
        worth = going_on - least - acting
        allowed = tuned or edge == cutoff or (edge > cutoff and not is_last)
        if allowed and (worth > best or (worth == best and (edge <= cutoff or start < edge))):
            best = worth
            low, high = start, edge
        if edge < BINS:
            going_on += sums[edge, 0]
            acting += sums[edge, 1]
    return low, high


@kernel
def choose_bands(
    bins: np.ndarray,
    acting: np.ndarray,
    weights: np.ndarray,
    prices: np.ndarray,
    cutoff: int,
    tuned: bool,
    passes: int,
    bands: np.ndarray,
) -> float:
    """Fill `bands` by backward induction, and return the worth over dismissing every case.

    `bins` has a row for each step, and `prices` what each step adds to the bill. `weights` are the
    cases' shares of the population, and `acting` their weighted gains from acting. Each pass after
    the first fits a step's band to the cases that reached it in the pass before.
    """
    steps, cases = bins.shape
    worth = np.zeros(cases, np.float32)
    last_step = np.full(cases, steps, np.uint8)
    sums = np.empty((BINS, 2))
    for again in range(passes):
        if again:
            last_step[:] = 0
            for k in range(steps - 1):
                low, high, step = np.uint8(bands[k, 0]), np.uint8(bands[k, 1]), np.uint8(k)
                for i in range(cases):
                    last_step[i] += (last_step[i] == step) & (low <= bins[k, i] < high)
        changed = False
        for k in range(steps - 1, -1, -1):
            price = np.float32(prices[k + 1] if k + 1 < steps else 0)
            sums[:] = 0.0
            for i in range(cases):
                worth[i] -= price * weights[i]
                weight = 1.0 if last_step[i] >= k else _STRAY_WEIGHT
                sums[bins[k, i], 0] += weight * worth[i]
                sums[bins[k, i], 1] += weight * acting[i]
            start, stop = _best_band(sums, k + 1 == steps, cutoff, tuned)
            changed |= start != bands[k, 0] or stop != bands[k, 1]
            bands[k, 0], bands[k, 1] = start, stop
            low, high = np.uint8(start), np.uint8(stop)
            for i in range(cases):
                kept = worth[i] * np.float32((bins[k, i] >= low) & (bins[k, i] < high))
                worth[i] = kept + acting[i] * np.float32(bins[k, i] >= high)
        if steps == 1 or (again and not changed):
            break
    total = 0.0
    for i in range(cases):
        total += worth[i]
    return total - prices[0]


@kernel
def exit_shares(bins: np.ndarray, weights: np.ndarray, bands: np.ndarray) -> np.ndarray:
    """For each step, the weight of the cases that it dismisses, and of those that it acts on."""
    shares = np.zeros((len(bins), 2))
    for i in range(weights.size):
        k = 0
        while bands[k, 0] <= bins[k, i] < bands[k, 1]:
            k += 1
        shares[k, np.intp(bins[k, i] >= bands[k, 1])] += weights[i]
    return shares
