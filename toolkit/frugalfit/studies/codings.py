"""How one variable becomes model columns."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from frugalfit.errors import InputError
from frugalfit.studies.splines import nonlinear_columns, place_knots
from frugalfit.tables.codes import NO_CODES, Codes
from frugalfit.tables.table import Table
from frugalfit.wording import named, quoted, spelling_key

MISSING_LEVEL = "(missing)"


@dataclass(frozen=True)
class Number:
    """A straight line, or a spline if it has knots. A missing value becomes `fill`."""

    name: str
    fill: float
    knots: tuple[float, ...] = ()
    codes: Codes = NO_CODES

    @classmethod
    def learn(cls, name: str, column: pd.Series, knots: int = 0) -> "Number":
        values = column.to_numpy(dtype=float)
        values = values[~np.isnan(values)]
        fill = float(np.median(values)) if values.size else 0.0
        return cls(name, fill, place_knots(values, knots) if knots else ())

    @property
    def kind(self) -> str:
        return "spline" if self.knots else "number"

    @property
    def column_names(self) -> tuple[str, ...]:
        return tuple(self.name + "'" * order for order in range(max(len(self.knots) - 1, 1)))

    @property
    def nonlinear(self) -> tuple[bool, ...]:
        return tuple(order > 0 for order in range(len(self.column_names)))

    def values(self, table: Table) -> np.ndarray:
        """Each row's number, with NaN for a blank."""
        return table.decoded(self.name, self.codes).numbers(self.name)

    def write(self, values: np.ndarray, out: np.ndarray) -> None:
        """Write the model columns of these `values` into `out`."""
        values = np.where(np.isnan(values), self.fill, values)
        out[:, 0] = values
        if self.knots:
            out[:, 1:] = nonlinear_columns(values, self.knots)


@dataclass(frozen=True)
class Curve:
    """Straight pieces between `breaks`, and flat beyond the first and the last of them.

    A piece's column is the part of the value that lies in it. A single piece has the clipped value
    itself, so that its coefficients read as a straight line's. A missing value becomes `fill`, and
    with `flags_blanks` it also sets a last column.
    """

    name: str
    fill: float
    breaks: tuple[float, ...]
    flags_blanks: bool = False
    codes: Codes = NO_CODES

    @property
    def kind(self) -> str:
        return "curve"

    @property
    def pieces(self) -> int:
        return len(self.breaks) - 1

    @property
    def column_names(self) -> tuple[str, ...]:
        return tuple(self.span_name(k, k + 1) for k in range(len(self.nonlinear)))

    @property
    def nonlinear(self) -> tuple[bool, ...]:
        return tuple(k > 0 for k in range(self.pieces + self.flags_blanks))

    def span_name(self, start: int, stop: int) -> str:
        """What the sum of these columns stands for."""
        if start == self.pieces:
            return f"{self.name} is blank"
        if self.pieces == 1:
            return self.name
        return f"{self.name} from {self.breaks[start]:.12g} to {self.breaks[stop]:.12g}"

    def values(self, table: Table) -> np.ndarray:
        """Each row's number, with NaN for a blank."""
        return table.decoded(self.name, self.codes).numbers(self.name)

    def write(self, values: np.ndarray, out: np.ndarray) -> None:
        """Write the model columns of these `values` into `out`."""
        blank = np.isnan(values)
        values = np.where(blank, self.fill, values)
        for k, (low, high) in enumerate(pairwise(self.breaks)):
            out[:, k] = values.clip(low, high) - (low if self.pieces > 1 else 0)
        if self.flags_blanks:
            out[:, -1] = blank


@dataclass(frozen=True)
class Category:
    """One indicator for each level after the first. A missing value becomes the level `fill`.

    `absent` holds the study's levels that a part of its rows lacks. They count as the
    `commonest` level, so that a rule learnt on that part can score the rest.
    """

    name: str
    levels: tuple[str, ...]
    commonest: str
    absent: tuple[str, ...] = ()
    codes: Codes = NO_CODES

    @classmethod
    def learn(cls, name: str, column: pd.Series) -> "Category":
        names, codes = level_codes(column)
        counts = np.bincount(codes, minlength=len(names))
        levels = tuple(dict.fromkeys(names[index] for index in np.flatnonzero(counts)))
        absent = tuple(names[index] for index in np.flatnonzero(counts[:-1] == 0))
        return cls(name, levels, names[counts.argmax()], absent)

    @property
    def kind(self) -> str:
        return "category"

    @property
    def fill(self) -> str:
        return MISSING_LEVEL if MISSING_LEVEL in self.levels else self.commonest

    @property
    def column_names(self) -> tuple[str, ...]:
        return tuple(f"{self.name}={level}" for level in self.levels[1:])

    @property
    def nonlinear(self) -> tuple[bool, ...]:
        return (False,) * (len(self.levels) - 1)

    def span_name(self, start: int, stop: int) -> str:
        """What the sum of one column, or of all of them, stands for."""
        if stop - start == 1:
            return f"{self.name}={self.levels[stop]}"
        return f"{self.name}≠{self.levels[0]}"

    def write(self, values: np.ndarray, out: np.ndarray) -> None:
        """Write the model columns of these `values` into `out`."""
        for index in range(out.shape[1]):
            out[:, index] = values == index + 1

    def indexes(self, labels: Iterable[str]) -> list[int]:
        """Each label's index in `levels`, or -1 if it is unknown."""
        exact = dict.fromkeys(self.absent, self.levels.index(self.commonest))
        exact |= {level: index for index, level in enumerate(self.levels)}
        loose: dict[str, int] = {}
        for level, index in exact.items():
            # Where two levels differ only in case, a third spelling could be either.
            key = spelling_key(level)
            loose[key] = -1 if key in loose else index
        return [exact.get(x, loose.get(spelling_key(x), -1)) for x in labels]

    def labels(self, table: Table) -> pd.Categorical:
        """Each row's level as it is written, read as the study read its own rows."""
        keep_na = any(level.lower() == "na" for level in self.levels + self.absent)
        return table.decoded(self.name, self.codes).labels(self.name, keep_na)

    def values(self, table: Table) -> np.ndarray:
        """Each row's index in `levels`. An unknown level is refused."""
        labels = self.labels(table)
        codes = np.array(self.indexes([*labels.categories.tolist(), self.fill]))[labels.codes]
        unseen = np.flatnonzero(codes < 0)
        if unseen.size:
            raise InputError(
                f"{quoted(self.name)} is {named(labels[unseen].unique())} on "
                f"{table.place(unseen)} of {table.name}, which the model has never seen. Use one "
                f"of {named(self.levels, 20)}, or leave the cell empty."
            )
        return codes


Coding = Number | Curve | Category


def level_codes(column: pd.Series) -> tuple[list[str], np.ndarray]:
    """A categorical column's levels, with `MISSING_LEVEL` last, and each row's index in them."""
    names = [*column.cat.categories.tolist(), MISSING_LEVEL]
    return names, column.cat.codes.to_numpy(np.intp) % len(names)
