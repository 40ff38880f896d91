"""From subsets of variables to models and costs.

Subsets come as rows of packed bits, lowest first. Each row of `terms` holds the two variables that
a term needs (the same one twice for a main effect) and the start and stop of its columns.
The main effects come first, in the order of the variables.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from frugalfit.kernels.compiling import helper, inline, kernel
from frugalfit.kernels.logistic.likelihood import INTERCEPT


@helper
def _list_variables(subset: np.ndarray, variables: np.ndarray) -> int:
    """Write the positions of the subset's set bits into `variables`, and return their count."""
    count = 0
    for byte in range(subset.size):
        bits = np.intp(subset[byte])
        while bits:
            variables[count] = 8 * byte + trailing_zeros(bits)
            bits &= bits - 1
            count += 1
    return count


@inline
def _has(subset: np.ndarray, variable: int) -> int:
    return subset[variable >> 3] >> (variable & 7) & 1


@helper
def list_columns(
    subset: np.ndarray, terms: np.ndarray, bought: np.ndarray, columns: np.ndarray
) -> int:
    """Write the subset's model into `columns`, and return its size.

    A model lists rows of the data matrix. `bought` is working memory, and gets the subset's terms.
    """
    count = _list_variables(subset, bought)
    interaction = len(terms)
    while interaction and terms[interaction - 1, 0] != terms[interaction - 1, 1]:
        interaction -= 1
    for t in range(interaction, len(terms)):
        bought[count] = t
        count += _has(subset, terms[t, 0]) & _has(subset, terms[t, 1])
    columns[0] = INTERCEPT
    size = 1
    for i in range(count):
        for column in range(terms[bought[i], 2], terms[bought[i], 3]):
            columns[size] = column
            size += 1
    return size


@kernel
def list_models(
    subsets: np.ndarray, terms: np.ndarray, height: int, sizes: np.ndarray
) -> np.ndarray:
    """Each subset's model, for a data matrix with `height` rows. Their sizes go into `sizes`."""
    bought = np.empty(len(terms), np.intp)
    columns = np.empty(height, np.intp)
    widest = 1
    for m in range(len(subsets)):
        sizes[m] = list_columns(subsets[m], terms, bought, columns)
        widest = max(widest, sizes[m])
    models = np.empty((len(subsets), widest), np.intp)
    for m in range(len(subsets)):
        list_columns(subsets[m], terms, bought, models[m])
    return models


@kernel
def renumber(models: np.ndarray, sizes: np.ndarray, height: int) -> tuple[np.ndarray, np.ndarray]:
    """Number a batch's models afresh, for a copy of only the data that the batch uses.

    Returns the rows of the data matrix to copy, the outcome first, and the models as rows of the
    copy.
    """
    used = np.zeros(height, np.intp)
    places = np.zeros(height, np.intp)
    count = 1
    for m in range(len(models)):
        for j in range(sizes[m]):
            places[models[m, j]] = 1
    for row in range(height):
        if places[row]:
            used[count] = row
            places[row] = count
            count += 1
    renumbered = np.empty(models.shape, np.intp)
    for m in range(len(models)):
        for j in range(sizes[m]):
            renumbered[m, j] = places[models[m, j]]
    return used[:count], renumbered


@kernel
def subset_costs(
    subsets: np.ndarray, prices: np.ndarray, fee_of: np.ndarray, fees: np.ndarray
) -> np.ndarray:
    """Each subset's cost: its variables' prices, plus each shared fee once."""
    costs = np.zeros(len(subsets))
    last_payer = np.full(fees.size, -1)
    bought = np.empty(prices.size, np.intp)
    for m in range(len(subsets)):
        for i in range(_list_variables(subsets[m], bought)):
            costs[m] += prices[bought[i]]
            fee = fee_of[bought[i]]
            if fee >= 0 and last_payer[fee] != m:
                costs[m] += fees[fee]
                last_payer[fee] = m
    return costs
