"""Checks of what is missing: blanks that match the outcome, and numbers that stand for a blank."""

import re
from collections.abc import Iterator

import numpy as np

from frugalfit.studies.cleaning.columns import FEW_VALUES, MANY_VALUES
from frugalfit.tables.cells import label_of
from frugalfit.tables.findings import Finding
from frugalfit.wording import counted, listed, quoted

LEAK_ADVICE = "Exclude it unless it is known before the decision is made."
_MATCH = 0.9
"""Blanks match the outcome if the mean of their sensitivity and specificity is at least this."""
_CHANCE = 1e-6
_CODE = re.compile(r"-?(9+(\.9+)?|9+[5-8]|8{2,}(\.8+)?|7{2,}|6{3,})|-[1-9]")
_LONE_CODES = (-9999, -999, -99, -9, 99, 999, 9999, 99999)


def telling_blanks(name: str, blank: np.ndarray, is_event: np.ndarray) -> Iterator[Finding]:
    """Warn where being measured at all gives the outcome away, as with a test done afterwards."""
    if is_event.all() or not is_event.any():
        return
    in_events = blank[is_event].mean()
    in_others = blank[~is_event].mean()
    fewest = min(is_event.sum(), (~is_event).sum(), blank.sum(), (~blank).sum())
    matches = fewest >= FEW_VALUES and (1 + abs(in_events - in_others)) / 2 >= _MATCH
    if matches or _is_one_sided(blank, is_event) or _is_one_sided(~blank, is_event):
        finding = (
            f"{quoted(name)} is blank in {in_events:.0%} of events and {in_others:.0%} of "
            "non-events, so whether it was measured gives the outcome away: it may be a leak."
        )
        yield Finding("warning", "leak", name, finding, LEAK_ADVICE)


def _is_one_sided(rows: np.ndarray, is_event: np.ndarray) -> bool:
    """Whether these rows all have one outcome, and are too many for that to be chance."""
    if not rows.any() or is_event[rows].any() != is_event[rows].all():
        return False
    share = (is_event == is_event[rows][0]).mean()
    return bool(rows.sum() * np.log(share) < np.log(_CHANCE))


def suspected_codes(values: np.ndarray) -> list[float]:
    """Numbers such as 998 and 999, or -1 among positive ones, that lie apart from all the rest."""
    distinct, counts = np.unique(values, return_counts=True)
    found: list[float] = []
    for step in (1, -1):
        # Codes at the far end would hide how narrow the real values are.
        inner = ~np.isin(distinct, found)
        found += _codes_at_end(distinct[inner][::step], counts[inner][::step])
    inner = ~np.isin(distinct, found)
    return sorted(found + _codes_at_end(distinct[inner], counts[inner]))


def _codes_at_end(distinct: np.ndarray, counts: np.ndarray) -> list[float]:
    """The longest run of codes at the start of these sorted values that a gap sets apart."""
    run = 0
    while run < distinct.size - 2 and _CODE.fullmatch(f"{distinct[run]:.7g}"):
        run += 1
    for size in range(run, 0, -1):
        codes = distinct[:size]
        rest = distinct[size:]
        gap = abs(rest[0] - codes[-1])
        is_repeated = counts[:size].sum() >= 3
        is_far = gap > np.ptp(rest) * (0.5 if is_repeated and rest.size > FEW_VALUES else 1)
        is_negative = codes.max() < 0 <= rest.min() and rest.size > FEW_VALUES
        if (is_far and (is_repeated or codes[-1] in _LONE_CODES)) or (is_negative and is_repeated):
            return list(codes.tolist())
    return []


def missing_codes(name: str, codes: list[float], where: str) -> Finding:
    labels = tuple(f"{code:.7g}" for code in codes)
    finding = f"{quoted(name)} is {listed(labels)}, far from all else, on {where}."
    action = "Read as written. If that stands for a missing value, declare it in missing."
    return Finding("warning", "missing code", name, finding, action, labels)


def stray_zeros(name: str, values: np.ndarray) -> Iterator[Finding]:
    """Warn of zeros that a gap sets apart from a measurement's other values."""
    zeros = int(np.count_nonzero(values == 0))
    rest = values[values != 0]
    if not 3 <= zeros <= 0.6 * values.size or rest.min() < 0:
        return
    distinct = np.unique(rest)
    if distinct.size <= MANY_VALUES:
        return
    least = distinct[0]
    spacing = np.median(np.diff(distinct[:FEW_VALUES]))
    # An amount that is often really zero is commonest at its low end. A measurement thins out.
    low, middle = np.quantile(rest, [0.05, 0.5])
    if least > 5 * spacing and least > middle / 20 and low - least > 0.15 * (middle - least):
        finding = (
            f"{quoted(name)} is 0 in {counted(zeros, 'row')}, but otherwise at least "
            f"{label_of(least)}."
        )
        action = "Read as written. If 0 means that it was not measured, declare it in missing."
        yield Finding("warning", "zeros", name, finding, action, ("0",))
