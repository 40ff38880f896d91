"""Thin levels: those with so few cases of an outcome that a split's modelling rows may have none.

The likelihood then has no maximum along the level's own direction, but counting shows where the
weak ridge would leave it. So the level is put there, and the quick fit finds everything else.
"""

from typing import NamedTuple

import numpy as np

from frugalfit.kernels.compiling import helper
from frugalfit.kernels.folds import UNUSED

ABSENT, NO_EVENTS, ONLY_EVENTS, MIXED = range(4)
"""A level's state in a split's modelling rows. Bit 0 says it has non-events, and bit 1 events."""
_FAR = 16.0
"""In log odds, about how far the weak ridge lets a separated level go."""


class ThinLevels(NamedTuple):
    """The thin levels of all of a data matrix's variables."""

    columns: np.ndarray
    """For each level, the start and stop of its variable's rows in the data matrix."""
    directions: np.ndarray
    """The change of the intercept and those slopes that adds 1 to the level's log odds alone."""
    cases: np.ndarray
    bounds: np.ndarray
    """Level l has the cases [bounds[2l + y], bounds[2l + y + 1]) with outcome y."""


@helper
def find_states(levels: ThinLevels, labels: np.ndarray, states: np.ndarray) -> None:
    """Fill in each level's state, in a row for each split of this round."""
    for split in range(len(states)):
        for level in range(len(levels.columns)):
            state = ABSENT
            for outcome in range(2):
                group = 2 * level + outcome
                for i in range(levels.bounds[group], levels.bounds[group + 1]):
                    label = labels[levels.cases[i]]
                    if label != split and label != UNUSED:
                        state += 1 << outcome
                        break
            states[split, level] = state


@helper
def locate(levels: ThinLevels, model: np.ndarray, places: np.ndarray) -> None:
    """Set each level's place to that of its variable's first column in a model, or else to 0."""
    j = 0
    for level in range(len(levels.columns)):
        while j < model.size - 1 and model[j] < levels.columns[level, 0]:
            j += 1
        places[level] = j if model[j] == levels.columns[level, 0] else 0


@helper
def _move(levels: ThinLevels, level: int, place: int, distance: float, beta: np.ndarray) -> None:
    beta[0] += distance * levels.directions[level, 0]
    for j in range(levels.columns[level, 1] - levels.columns[level, 0]):
        beta[place + j] += distance * levels.directions[level, 1 + j]


@helper
def move_separated(
    levels: ThinLevels, places: np.ndarray, states: np.ndarray, beta: np.ndarray
) -> bool:
    """Send a model's separated levels to a risk near 0 or 1. False if it has none."""
    moved = False
    for level in range(places.size):
        if places[level] and (states[level] == NO_EVENTS or states[level] == ONLY_EVENTS):
            _move(levels, level, places[level], _FAR if states[level] > 1 else -_FAR, beta)
            moved = True
    return moved


@helper
def average_absent(
    levels: ThinLevels, places: np.ndarray, states: np.ndarray, beta: np.ndarray
) -> None:
    """Give each absent level the effect that makes the slopes least, as the ridge does.

    That erases what the start knew of the level's validation rows.
    """
    for _ in range(100):  # Small levels are all but orthogonal, and take two or three sweeps.
        settled = True
        for level in range(places.size):
            if places[level] and states[level] == ABSENT:
                along = length = 0.0
                for j in range(levels.columns[level, 1] - levels.columns[level, 0]):
                    along += levels.directions[level, 1 + j] * beta[places[level] + j]
                    length += levels.directions[level, 1 + j] ** 2
                _move(levels, level, places[level], -along / length, beta)
                settled &= abs(along) < 1e-5 * length
        if settled:
            return


@helper
def cover_absent(
    levels: ThinLevels, places: np.ndarray, states: np.ndarray, products: np.ndarray
) -> None:
    """Add the absent levels' directions to cross products, so that they cost no rank."""
    for level in range(places.size):
        if places[level] and states[level] == ABSENT:
            place = places[level]
            direction = levels.directions[level, 1:]
            width = levels.columns[level, 1] - levels.columns[level, 0]
            length = 0.0
            for a in range(width):
                length += direction[a] ** 2
            for a in range(width):
                pull = products[0, 0] * direction[a] / length
                for b in range(a + 1):
                    products[place + a, place + b] += pull * direction[b]
