"""Payoffs and their standard errors, with no refitting.

Flat payoffs are arithmetic on tallies of counts. Payoffs that differ by case cannot be, so they are
summed over the rows into a tally of money, from fits that were kept.
"""

import math
from typing import Any

import numpy as np
from numba import intp

from frugalfit.kernels.compiling import helper, inline, kernel
from frugalfit.kernels.folds import BOTH
from frugalfit.kernels.logistic.likelihood import aligned_zeros, log_odds_at, risk_of
from frugalfit.kernels.tallies import (
    BALANCED_ROWS,
    BINS,
    FP,
    FP_FP,
    FP_NEGATIVES,
    FP_POSITIVES,
    FP_TP,
    TP,
    TP_NEGATIVES,
    TP_POSITIVES,
    TP_TP,
    bin_of_tail,
    smooth,
)
from frugalfit.kernels.tiles import (
    PADDING,
    absolute,
    filled,
    load,
    maximum,
    minimum,
    store,
    tile_sum,
    where_positive,
)

GAIN, SUMMARY = 2, 3
"""After the two counts, a tally of money has the gain per case from acting above each cutoff of
the weighted risk, and a row of single figures."""
MONEY_ROWS = 4
BASELINE, TOTAL_WEIGHT, SQUARES = range(3)
"""The figures: the payoff of never acting, the cases' weight, and the rounds' sum of squares."""
EVEN_PLACE = BINS // 2
"""The place of one half among the cutoffs."""
ALARM, MISS, EVENT, WEIGHT, IDLE = range(5)
"""The rows of `stakes`. For each case: the losses from the two errors, its outcome or true risk,
its weight, and the payoff of not acting."""
_CASES, _EVENTS, _EARNED, _EXPECTED, _SPREAD, _POOL, _SHIFT = range(7)
_HALVINGS = 32


@helper
def _case_weights(tally: np.ndarray, prevalence: float) -> tuple[float, float]:
    """The share of the population that one non-event, and one event, stands for."""
    negatives, positives = float(tally[FP, 0]), float(tally[TP, 0])
    if prevalence > 0 and negatives > 0 and positives > 0:
        return (1 - prevalence) / negatives, prevalence / positives
    return 1 / (negatives + positives), 1 / (negatives + positives)


@helper
def _variance(
    tally: np.ndarray, c: int, fp: float, tp: float, negative: float, positive: float
) -> float:
    """The sum of squares, between rounds, of this combination of a cutoff's four counts."""
    total = fp * fp * tally[FP_FP, c] + 2 * fp * tp * tally[FP_TP, c] + tp * tp * tally[TP_TP, c]
    if len(tally) > BALANCED_ROWS:
        total += negative * (negative * tally[FP_FP, 0] + 2 * positive * tally[FP_TP, 0])
        total += positive * positive * tally[TP_TP, 0]
        total += 2 * fp * (negative * tally[FP_NEGATIVES, c] + positive * tally[FP_POSITIVES, c])
        total += 2 * tp * (negative * tally[TP_NEGATIVES, c] + positive * tally[TP_POSITIVES, c])
    return max(total, 0.0)


@helper
def _share(tally: np.ndarray, c: int, negative: float, positive: float) -> float:
    """The share of the population that a cutoff flags, or that the nearest in the grid does."""
    c = min(max(c, 0), BINS)
    return negative * tally[FP, c] + positive * tally[TP, c]


@helper
def _within_share(
    tally: np.ndarray, start: int, negative: float, positive: float, cap: float
) -> tuple[int, float]:
    """The first cutoff from `start` that flags at most `cap`, and the part of the bin below it
    that fills the rest."""
    c = start
    while c < BINS and _share(tally, c, negative, positive) > cap * (1 + 1e-6):
        c += 1
    if c == start:
        return c, 0.0
    flagged = _share(tally, c, negative, positive)
    with_bin = _share(tally, c - 1, negative, positive)
    # A bin with nearly empty neighbours holds cases of one risk, which no cutoff can divide.
    beside = _share(tally, c - 2, negative, positive) - with_bin
    beside += flagged - _share(tally, c + 1, negative, positive)
    return c, max(min(cap - flagged, 4 * beside), 0.0) / (with_bin - flagged)


@kernel
def price(
    tallies: np.ndarray,
    rounds: int,
    payoffs: np.ndarray,
    prevalence: float,
    cutoffs: np.ndarray,
    cap: float,
) -> np.ndarray:
    """Price each tally at its best cutoff, raised if that flags a larger share than `cap`.

    Returns three rows: the payoff per case, its standard error, and the cutoff's index. `payoffs`
    is (tp, fn, fp, tn). `cutoffs` lists the indices to try; the earlier wins a tie. A prevalence of
    0 takes the tally's own. Under a cap the index may lie between two cutoffs.
    """
    tp, fn, fp, tn = payoffs[0], payoffs[1], payoffs[2], payoffs[3]
    priced = np.empty((3, len(tallies)))
    tie = 1e-13 * (tp - fn + tn - fp)
    for m in range(len(tallies)):
        tally = tallies[m]
        negative, positive = _case_weights(tally, prevalence)
        per_hit = positive * (tp - fn)
        per_alarm = negative * (fp - tn)
        best = -np.inf
        chosen = cutoffs[0]
        for c in cutoffs:
            gain = per_hit * tally[TP, c] + per_alarm * tally[FP, c]
            if gain > best + tie:
                best, chosen = gain, c
        place = intp(chosen)
        part = 0.0
        if cap < 1:
            place, part = _within_share(tally, place, negative, positive, cap)
        below = max(place - 1, 0)
        alarms = tally[FP, place] + part * (tally[FP, below] - tally[FP, place])
        hits = tally[TP, place] + part * (tally[TP, below] - tally[TP, place])
        on_negatives = per_alarm * alarms + negative * tn * tally[FP, 0]
        on_positives = per_hit * hits + positive * fn * tally[TP, 0]
        payoff = on_negatives + on_positives
        se = np.nan
        if rounds > 1:
            # The payoff is a ratio of sums over rounds, so this is the delta method.
            usual_negative = on_negatives / (1 - prevalence) if prevalence > 0 else payoff
            usual_positive = on_positives / prevalence if prevalence > 0 else payoff
            totals = negative * (tn - usual_negative), positive * (fn - usual_positive)
            nearest = below if part > 0.5 else place
            squares = _variance(tally, nearest, per_alarm, per_hit, totals[0], totals[1])
            se = math.sqrt(squares * rounds / (rounds - 1))
        priced[0, m], priced[1, m], priced[2, m] = payoff, se, place - part
    return priced


_FOLD, _JUDGED, _RISK, _GAINS = range(4)
"""The rows of `work`. For each case: its split, its weight or 0, its risk and its expected gain."""


@helper
def _start_round(
    labels: np.ndarray, splits: int, stakes: np.ndarray, work: np.ndarray
) -> tuple[float, float, float]:
    """Mark the cases that a round judges. Returns their weight, their payoff if none is acted on,
    and the most that acting could gain."""
    total = idle = most = 0.0
    for i in range(labels.size):
        fold = 0 if labels[i] == BOTH else labels[i]
        weight = stakes[WEIGHT, i] * (fold < splits)
        work[_FOLD, i] = fold
        work[_JUDGED, i] = weight
        event = stakes[EVENT, i]
        total += weight
        idle += weight * stakes[IDLE, i]
        most += weight * (event * max(stakes[MISS, i], 0) - (1 - event) * min(stakes[ALARM, i], 0))
    return total, idle, most


@helper
def _expect_gains(
    data: np.ndarray, model: np.ndarray, fits: np.ndarray, stakes: np.ndarray, work: np.ndarray
) -> None:
    """Give each case the risk and the expected gain from the fit of the split that judges it."""
    for i in range(0, data.shape[1], PADDING):
        log_odds = log_odds_at(data, model, fits[0, 1:], i)
        for split in range(1, len(fits)):
            elsewhere = absolute(load(work, _FOLD, i) - float(split))
            own = log_odds_at(data, model, fits[split, 1:], i)
            log_odds = where_positive(elsewhere, log_odds, own)
        risk = risk_of(log_odds)
        store(work, _RISK, i, risk)
        gain = risk * load(stakes, MISS, i) - (1.0 - risk) * load(stakes, ALARM, i)
        store(work, _GAINS, i, gain)


@inline
def _weight_above(work: np.ndarray, gain: Any) -> float:
    total = filled(work, 0.0)
    none = filled(work, 0.0)
    for i in range(0, work.shape[1], PADDING):
        total = total + where_positive(load(work, _GAINS, i) - gain, load(work, _JUDGED, i), none)
    return float(tile_sum(total))


@helper
def _min_gain(work: np.ndarray, room: float, largest: float) -> float:
    """The least gain, from zero up, that cases of a weight of at most `room` exceed."""
    low, high = 0.0, largest
    if _weight_above(work, low) <= room:
        return 0.0
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        if _weight_above(work, middle) > room:
            low = middle
        else:
            high = middle
    return high


@helper
def _sum_money(
    stakes: np.ndarray, work: np.ndarray, min_gain: float, cells: np.ndarray, bins: np.ndarray
) -> None:
    """Sum the cases, the events, and the true and expected gains in each bin of weighted risk."""
    for i in range(0, work.shape[1], PADDING):
        risk = load(work, _RISK, i)
        waiting = risk * maximum(load(stakes, MISS, i) - min_gain, 0.0)
        acting = (1.0 - risk) * maximum(load(stakes, ALARM, i) + min_gain, 0.0)
        tail = minimum(minimum(waiting, acting) / (waiting + acting + 1e-30), 0.4999)
        store(cells, 0, i, bin_of_tail(load(work, _GAINS, i) - min_gain, tail))
    for c in range(BINS):
        for column in range(_POOL):
            bins[c, column] = 0.0
    for i in range(work.shape[1]):
        c = cells[0, i]
        weight, event, chance = work[_JUDGED, i], stakes[EVENT, i], work[_RISK, i]
        stake = stakes[MISS, i] + stakes[ALARM, i]
        bins[c, _CASES] += weight
        bins[c, _EVENTS] += weight * event
        bins[c, _EARNED] += weight * (event * stakes[MISS, i] - (1 - event) * stakes[ALARM, i])
        bins[c, _EXPECTED] += weight * work[_GAINS, i]
        bins[c, _SPREAD] += weight * abs(stake) * max(chance * (1 - chance), 1e-9)


@helper
def _share_out_luck(bins: np.ndarray, decay: np.ndarray) -> None:
    """Spread each bin's gap between true and expected gains, as `tally_expected` does events."""
    smooth(bins, _SPREAD, _POOL, decay)
    for c in range(BINS):
        gap = bins[c, _EARNED] - bins[c, _EXPECTED]
        bins[c, _POOL] = gap / bins[c, _POOL] if bins[c, _SPREAD] > 0 else 0.0
    smooth(bins, _POOL, _SHIFT, decay)
    for c in range(BINS):
        bins[c, _EARNED] = bins[c, _EXPECTED] + bins[c, _SPREAD] * bins[c, _SHIFT]


@helper
def _add_money(bins: np.ndarray, total: float, idle: float, most: float, tally: np.ndarray) -> None:
    """Move one round's bins into a tally of money (West's weighted update)."""
    earlier = float(tally[SUMMARY, TOTAL_WEIGHT])
    part = total / (earlier + total)
    change = idle / total - tally[SUMMARY, BASELINE]
    tally[SUMMARY, BASELINE] += part * change
    cases = events = earned = 0.0
    for c in range(BINS - 1, -1, -1):
        cases += bins[c, _CASES]
        events += bins[c, _EVENTS]
        earned += bins[c, _EARNED]
        tally[FP, c] += max(cases - events, 0.0)
        tally[TP, c] += events
        step = min(earned, most) / total - tally[GAIN, c]
        tally[GAIN, c] += part * step
        if c == EVEN_PLACE:
            change += step
    tally[SUMMARY, SQUARES] += earlier * part * change**2
    tally[SUMMARY, TOTAL_WEIGHT] = earlier + total


@kernel
def tally_money(
    data: np.ndarray,
    models: np.ndarray,
    sizes: np.ndarray,
    fits: np.ndarray,
    labels: np.ndarray,
    stakes: np.ndarray,
    cap: float,
    decay: np.ndarray,
    tallies: np.ndarray,
    stop: np.ndarray,
) -> None:
    """Add the rounds in `labels` to tallies of money, acting on the largest gains up to `cap`.

    `fits` are as `tally_splits` keeps them. `stakes` is as wide as the data. With a `decay` that is
    not empty, the gains are smoothed.
    """
    work = aligned_zeros(4, data.shape[1], data)
    cells = np.empty((1, data.shape[1]), np.uint32)
    bins = np.empty((BINS, 8))
    largest = 0.0
    for i in range(stakes.shape[1]):
        largest = max(largest, 2.0 * stakes[MISS, i], -2.0 * stakes[ALARM, i])
    for r in range(len(labels)):
        total, idle, most = _start_round(labels[r], fits.shape[2], stakes, work)
        for m in range(len(models)):
            if stop[0]:
                return
            _expect_gains(data, models[m, : sizes[m]], fits[m, r], stakes, work)
            min_gain = _min_gain(work, cap * total * (1 + 1e-6), largest) if cap < 1 else 0.0
            _sum_money(stakes, work, min_gain, cells, bins)
            if decay.size:
                _share_out_luck(bins, decay)
            _add_money(bins, total, idle, most, tallies[m])
