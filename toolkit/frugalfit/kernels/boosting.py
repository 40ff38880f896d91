"""Growing gradient-boosted trees for log loss (Friedman 2001), on columns cut into bins.

A cell is one byte: 0 for a blank, and otherwise the number of its bin. A tree is a list of splits,
of which split k moves those rows of one leaf that lie above a bin to the new leaf k + 1.

A row's residual and curvature are rounded to integers that share one int64, the residual in its
upper half. One addition then serves both, and no sum depends on the order of the rows.
"""

import math

import numpy as np

from frugalfit.kernels.compiling import helper, inline, kernel

LEAF, COLUMN, BIN, BLANK_ABOVE = range(4)
"""The parts of a split. One that a tree does not use has the leaf -1."""

_THRESHOLDS = 32
"""About how many of a column's bins a leaf tries. They are evenly spaced, from a random start."""
_COLUMN_SHARE = 0.5
"""The share of the columns that each tree may use."""
_RIDGE = 1.0
"""Added to each leaf's curvature."""
_LEAST_CURVATURE = 0.5
_LOW_HALF = (1 << 32) - 1


@inline
def _uniform(state: np.ndarray) -> float:
    """The next random number from 0 to 1, by a 64-bit linear congruential generator."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return float(state[0] >> np.uint64(40)) / 2**24


@inline
def _step(total: int, scale: float) -> float:
    """The Newton step in log odds for rows with this packed sum."""
    return (total >> 32) / ((total & _LOW_HALF) + scale * _RIDGE)


@inline
def _is_above(cell: np.uint8, limit: np.uint8, blank_above: bool) -> np.bool_:
    return (cell > limit) | ((cell == 0) & blank_above)


@kernel
def cut_numbers(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Each value's cell: 0 for NaN, or else 1 more than the count of the 254 or fewer edges below.

    This is `np.searchsorted` with no branch to mispredict, which makes it several times as fast.
    """
    bounds = np.full(256, np.inf)
    for b in range(edges.size):
        bounds[b] = edges[b]
    cells = np.empty(values.size, np.uint8)
    for i in range(values.size):
        below = np.uintp(0)
        for width in (128, 64, 32, 16, 8, 4, 2, 1):
            below += np.uintp(width * (bounds[below + np.uintp(width - 1)] < values[i]))
        cells[i] = 0 if math.isnan(values[i]) else below + np.uintp(1)
    return cells


@helper
def _pack_residuals(
    targets: np.ndarray, log_odds: np.ndarray, risks: np.ndarray, packed: np.ndarray
) -> float:
    """Fill `packed` for the first rows, and return the factor by which their values were scaled."""
    size = 1e-9
    for i in range(packed.size):
        risk = risks[i] = 1 / (1 + math.exp(-log_odds[i]))
        size += abs(targets[i] - risk) + risk * (1 - risk)
    scale = 2**30 / size
    for i in range(packed.size):
        risk = risks[i]
        packed[i] = (int(scale * (targets[i] - risk)) << 32) + int(scale * risk * (1 - risk))
    return scale


@helper
def _fill_histogram(
    by_row: np.ndarray, columns: np.ndarray, rows: np.ndarray, packed: np.ndarray, sums: np.ndarray
) -> None:
    for j in range(len(sums)):
        for b in range(sums.shape[1]):
            sums[j, b] = 0
    for i in range(rows.size):
        row = rows[i]
        both = packed[row]
        for j in range(columns.size):
            sums[j, by_row[row, columns[j]]] += both


@helper
def _best_split(
    sums: np.ndarray,
    columns: np.ndarray,
    sizes: np.ndarray,
    total: int,
    scale: float,
    state: np.ndarray,
    split: np.ndarray,
) -> float:
    """Write a leaf's best split into `split`, and return its gain, which is 0 if there is none."""
    best = unsplit = (total >> 32) * _step(total, scale)
    for j in range(columns.size):
        size = sizes[columns[j]]
        stride = size // _THRESHOLDS + 1
        due = 1 + int(_uniform(state) * stride)
        blank = sums[j, 0]
        below = 0
        for b in range(size):  # at bin 0, the blanks are split from the rest
            if b:
                below += sums[j, b]
                if b < due:
                    continue
                due += stride
            for blank_above in range(2 if blank else 1):
                low = below if blank_above else below + blank
                high = total - low
                if min(low & _LOW_HALF, high & _LOW_HALF) < scale * _LEAST_CURVATURE:
                    continue
                gain = (low >> 32) * _step(low, scale) + (high >> 32) * _step(high, scale)
                if gain > best:
                    best = gain
                    split[COLUMN] = columns[j]
                    split[BIN] = b
                    # Where training has no blank, a later one follows the majority.
                    majority = high & _LOW_HALF > low & _LOW_HALF
                    split[BLANK_ABOVE] = blank_above if blank else majority
    return best - unsplit


@helper
def _partition(column: np.ndarray, split: np.ndarray, rows: np.ndarray, spare: np.ndarray) -> int:
    """Put the rows above the split last, keeping their order, and count those below."""
    limit = np.uint8(split[BIN])
    blank_above = split[BLANK_ABOVE] != 0
    below = above = 0
    for i in range(rows.size):
        row = rows[i]
        moves = int(_is_above(column[row], limit, blank_above))
        rows[below] = spare[above] = row
        below += 1 - moves
        above += moves
    for i in range(above):
        rows[below + i] = spare[i]
    return below


@helper
def _move_rows(column: np.ndarray, split: np.ndarray, new: int, leaf_of: np.ndarray) -> None:
    old_leaf, new_leaf, limit = np.uint8(split[LEAF]), np.uint8(new), np.uint8(split[BIN])
    blank_above = split[BLANK_ABOVE] != 0
    for i in range(leaf_of.size):
        leaf = leaf_of[i]
        moves = (leaf == old_leaf) & _is_above(column[i], limit, blank_above)
        leaf_of[i] = new_leaf if moves else leaf


@helper
def _subtract(parent: np.ndarray, part: np.ndarray, swap: bool) -> None:
    """Take one child's histogram from its parent's. With `swap`, the two then change places."""
    for j in range(len(parent)):
        for b in range(parent.shape[1]):
            known = part[j, b]
            rest = parent[j, b] - known
            parent[j, b], part[j, b] = (known, rest) if swap else (rest, known)


@inline
def _total(sums: np.ndarray) -> int:
    total = 0
    for b in range(sums.shape[1]):
        total += sums[0, b]
    return total


@kernel
def add_trees(
    by_row: np.ndarray,
    by_column: np.ndarray,
    sizes: np.ndarray,
    targets: np.ndarray,
    log_odds: np.ndarray,
    rate: float,
    state: np.ndarray,
    splits: np.ndarray,
    values: np.ndarray,
) -> None:
    """Grow a tree for each row of `splits` and `values`, and add it to every row's `log_odds`.

    `by_row` holds the cells of the training rows, whose risks to fit are `targets`. `by_column`
    holds the same cells transposed, followed by those of any other rows. `sizes` counts each
    column's bins, the blank included. Trees grow by the best split first. `state` is the seed.
    """
    leaves = values.shape[1]
    order = np.empty(sizes.size, np.uint32)
    widest = 1
    for j in range(sizes.size):
        order[j] = j
        widest = max(widest, sizes[j])
    columns = order[: max(math.ceil(_COLUMN_SHARE * sizes.size), min(sizes.size, 2))]
    sums = np.empty((leaves, columns.size, widest), np.int64)
    risks = np.empty(targets.size)
    packed = np.empty(targets.size, np.int64)
    rows = np.empty(targets.size, np.uint32)
    spare = np.empty(targets.size, np.uint32)
    leaf_of = np.empty(log_odds.size, np.uint8)
    spans = np.empty((leaves, 2), np.intp)
    proposals = np.empty((leaves, 4), np.intp)
    gains = np.empty(leaves)
    for t in range(len(values)):
        for j in range(columns.size):
            other = j + int(_uniform(state) * (order.size - j))
            order[j], order[other] = order[other], order[j]
        scale = _pack_residuals(targets, log_odds, risks, packed)
        for i in range(rows.size):
            rows[i] = i
        for i in range(leaf_of.size):
            leaf_of[i] = 0
        spans[0, 0], spans[0, 1] = 0, rows.size
        _fill_histogram(by_row, columns, rows, packed, sums[0])
        old = grown = 0
        while True:
            for leaf in range(old, grown + 1, max(grown - old, 1)):  # the leaves just made
                total = _total(sums[leaf])
                values[t, leaf] = rate * _step(total, scale)
                proposals[leaf, LEAF] = leaf
                gains[leaf] = _best_split(
                    sums[leaf], columns, sizes, total, scale, state, proposals[leaf]
                )
            for leaf in range(grown + 1):
                old = leaf if gains[leaf] > gains[old] else old
            if grown == leaves - 1 or gains[old] <= 0:
                break
            split = splits[t, grown]
            for part in range(4):
                split[part] = proposals[old, part]
            grown += 1
            start, stop = spans[old, 0], spans[old, 1]
            middle = start + _partition(by_column[split[COLUMN]], split, rows[start:stop], spare)
            spans[old, 1], spans[grown, 0], spans[grown, 1] = middle, middle, stop
            _move_rows(by_column[split[COLUMN]], split, grown, leaf_of)
            # Only the smaller child's rows are read.
            swap = middle - start < stop - middle
            smaller = rows[start:middle] if swap else rows[middle:stop]
            _fill_histogram(by_row, columns, smaller, packed, sums[grown])
            _subtract(sums[old], sums[grown], swap)
        for unused in range(grown, leaves - 1):
            splits[t, unused, LEAF] = -1
        for i in range(leaf_of.size):
            log_odds[i] += values[t, leaf_of[i]]
