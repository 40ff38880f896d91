"""Finding the table in a sheet or text file: its header, and the rows and columns that count."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from frugalfit.errors import InputError
from frugalfit.tables.cells import tidy
from frugalfit.tables.findings import Finding
from frugalfit.tables.original import Original
from frugalfit.wording import counted, listed, located, quoted

HEAD_ROWS = 50
"""The header is sought among this many rows."""
_NUMERIC = re.compile(r"[^\w]*\d[\d\W]*([eE][+-]?\d+)?")


class ParsedFile(NamedTuple):
    """What a file reader returns. The frame's index is named "line" or "row", and numbers them.

    `hidden` has the numbers of the rows that a workbook hides or filters out.
    """

    frame: pd.DataFrame
    notes: tuple[Finding, ...] = ()
    delimiter: str = ""
    original: Original | None = None
    hidden: tuple[int, ...] = ()


def find_header(rows: Sequence[Sequence[str]], name: str) -> int:
    """Which of the first rows holds the column names. Titles and export details come before it."""
    cells = [[cell for cell in map(tidy, row) if cell] for row in rows]
    filled = [index for index, row in enumerate(cells) if row]
    if not filled:
        raise InputError(f"{name} is empty. Export it again, with column names on its first row.")
    sizes = sorted(len(cells[index]) for index in filled)
    usual = sizes[len(sizes) // 2]
    words = [sum(not _NUMERIC.fullmatch(cell) for cell in row) for row in cells]
    for index in filled:
        # pandas and R leave the name of their index column blank.
        words[index] += words[index] > 0 and not rows[index][0].strip()
    most = max(words)
    first = next(index for index in filled if words[index] >= most - (most > 3))
    if filled[0] < first and len(cells[filled[0]]) >= max(sizes[-1], 2):
        return filled[0]
    for index in filled:
        # Details above a narrow table are as wide as it is, but a blank row sets them apart.
        starts_block = first < index < len(rows) - 1 and not cells[index - 1]
        is_names = words[index] >= max(most, usual) and starts_block
        if is_names and max(words[index + 1 :]) < words[index]:
            return index
    return first


def name_columns(
    above: Sequence[Sequence[str]], header: Sequence[str], body: pd.DataFrame, name: str
) -> ParsedFile:
    """Name the columns of `body`, whose empty cells are missing, and drop what holds nothing."""
    names = [tidy(cell) for cell in header]
    if _is_data(names, body):
        raise InputError(
            f"{name} starts with numbers ({listed(names, 4)}), and seems to have no header. Add "
            "a first row of column names."
        )
    notes = []
    if titles := [text for row in above if (text := " ".join(filter(None, map(tidy, row))))]:
        finding = f"{counted(len(titles), 'title row')} above the header: {quoted(titles[0])}."
        notes.append(Finding("note", "title", "", f"{name} has {finding}", "Skipped."))
    present = body.notna().to_numpy(dtype=bool)
    last = max(index for index, cell in enumerate(names) if cell)
    for index in np.flatnonzero(present.any(axis=0)):
        if index > last:
            raise InputError(
                f"{name} has a value beyond its last named column, in column {index + 1} on "
                f"{located(body.index[present[:, index]])}. A stray separator may have shifted "
                "the row. Correct it, or give the column a name."
            )
        if not names[index]:
            finding = f"Column {index + 1} of {name} has values but no name."
            notes.append(Finding("note", "unnamed column", "", finding, "Left out."))
    check_unique(names, name)
    keep = np.asarray(present.any(axis=1))
    up_to_last = np.logical_or.accumulate(keep[::-1])[::-1]
    if sum(map(bool, names)) == 1:
        # With one column, a blank row between others is a case whose value is missing.
        keep = up_to_last
    elif (inner := ~keep & up_to_last).any():
        finding = f"{name} is blank on {located(body.index[inner])}."
        notes.append(Finding("note", "blank rows", "", finding, "Skipped."))
    frame = body.iloc[:, [index for index, cell in enumerate(names) if cell]]
    frame = frame.set_axis([cell for cell in names if cell], axis="columns")
    used = [index for index, cell in enumerate(names) if cell or present[:, index].any()]
    cells = body.iloc[:, used].set_axis(used, axis="columns")
    if not keep.all():
        frame = frame.loc[keep]
        cells = cells.loc[keep]
    return ParsedFile(frame, tuple(notes), original=Original([header[x] for x in used], cells))


def _is_data(names: Sequence[str], body: pd.DataFrame) -> bool:
    """Whether the row that was taken for the header is a case like the rest."""
    numbers = [cell for cell in names if _NUMERIC.fullmatch(cell)]
    words = {index: cell for index, cell in enumerate(names) if cell and cell not in numbers}
    if not words or not numbers:
        return not words
    # Years or doses may head columns. But names do not repeat, across or further down.
    if len(set(numbers)) < len(numbers) and len(numbers) >= len(words):
        return True
    head = body.iloc[:500]
    again = [head.iloc[:, index].eq(cell).to_numpy(bool) for index, cell in words.items()]
    is_repeated_header = len(words) > 2 and np.array_equal(np.all(again, 0), np.any(again, 0))
    return bool(np.any(again)) and not is_repeated_header


def check_unique(names: Sequence[str], table_name: str) -> None:
    """Refuse two columns with the same name."""
    positions: dict[str, list[int]] = {}
    for position, name in enumerate(names, start=1):
        positions.setdefault(name, []).append(position)
    for name, found in positions.items():
        if name and len(found) > 1:
            raise InputError(
                f"Columns {listed(found)} of {table_name} have the same name, {quoted(name)}. "
                "Rename or remove all but one."
            )
