"""Finding the rows that sum up others, as at the foot of a spreadsheet."""

from collections.abc import Collection, Mapping

import numpy as np
import pyarrow as pa

from frugalfit.tables.cells import matches
from frugalfit.tables.table import Table
from frugalfit.wording import find_name

_LABEL = r"(?i)[\s*]*(?:(?:grand|sub)[ -]?)?(?:total[es]?|sum|summe|gesamt|average|mean)\W*"
_PART_LABEL = r"(?i).*\b(?:sub)?totals?\b.*"
_FOOT = 3
"""So many last rows may be taken for totals by their label alone."""
_MOST_TOTALS = 1_000


def total_rows(
    table: Table, numbers: Mapping[str, np.ndarray], variables: Collection[str]
) -> np.ndarray:
    """The positions of the rows that are totals. `numbers` holds some parsed columns.

    A word such as "Total" can be a real value, as in "total hip", so it counts only if it is unique
    and at the foot, or if the row's numbers are the sums of those above it. The cells of
    `variables` are never labels.
    """
    size = len(table)
    if size < 3:
        return np.zeros(0, np.intp)
    own = {find_name(name, table.columns) for name in variables}
    totals = np.zeros(size, bool)
    labelled = np.zeros(size, bool)
    for name, column in table.frame.iloc[:, :3].items():
        if name not in own and column.dtype.kind == "O":
            texts = pa.array(column.astype("str").fillna(""))
            if (possible := matches(texts, f"{_LABEL}|{_PART_LABEL}")).any():
                labelled |= possible
                is_unique = ~column.where(possible).duplicated(keep=False).to_numpy()
                totals[-_FOOT:] |= matches(texts[-_FOOT:], _LABEL) & is_unique[-_FOOT:]
    columns = list(numbers.values())
    start = 0
    for row in np.flatnonzero(labelled)[-_MOST_TOTALS:].tolist():
        if _sums(columns, slice(start, row), totals) or totals[row]:
            totals[row] = True
            start = row + 1
    # Without a label, small whole numbers can add up by chance.
    large = [x for x in columns if abs(x[-1]) > 20 or x[-1] % 1 > 0]
    if labelled[-1] or (size > 3 and len(large) > 1):
        totals[-1] |= _sums(columns, slice(0, size - 1), totals)
    return np.flatnonzero(totals)


def _sums(columns: list[np.ndarray], above: slice, skipped: np.ndarray) -> bool:
    """Whether each number in the row after `above` is the sum of two or more of those there."""
    filled = [x for x in columns if not np.isnan(x[above.stop])]
    parts = [np.nan_to_num(x[above][~skipped[above]]) for x in filled]
    return any(np.count_nonzero(part) > 1 for part in parts) and all(
        np.isclose(part.sum(), x[above.stop], rtol=1e-6, atol=0)
        for part, x in zip(parts, filled, strict=True)
    )
