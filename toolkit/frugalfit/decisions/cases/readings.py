"""What a policy remembers of each variable: how it was written, and which values are plausible."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from frugalfit.studies.amounts import read_amounts
from frugalfit.studies.codings import Category, Coding, Number
from frugalfit.studies.study import Study
from frugalfit.tables.codes import Codes
from frugalfit.wording import finite, quoted

_MISSING_CODES = (-9999, -999, -99, 99, 999, 9999, 99999)
_SHARES = (0.025, 0.25, 0.5, 0.75, 0.975)
_FEW = 3
"""So many different values can show that a column is on another scale."""
_SEVERAL = 10
"""So many can show that it has the study's spread, at another size."""
_MANY = 20
"""So many can show another scale even where they lie within the study's range."""
_TAIL_POWER = 1.5
_LONGEST_TAIL = 20
"""With the power, this lets a plausible value be up to 90 times the largest that the study saw."""


class Range(NamedTuple):
    """The numbers from `low` to `high`, both included."""

    low: float
    high: float

    def holds(self, values: np.ndarray) -> np.ndarray:
        return (values >= self.low) & (values <= self.high)


@dataclass(frozen=True)
class Reading:
    """How to read one variable of new cases. Its figures are rounded, so that it holds no row.

    `usual` covers the study's values, `plausible` is much wider, and `size` is their typical
    distance from zero. A flag can take only the two ends of `plausible`. A category has no ranges.
    `quantiles` are those of the values above zero at `_SHARES`, if no value was below it.
    """

    unit: str = ""
    decimal_mark: str = ""
    usual: Range | None = None
    plausible: Range | None = None
    size: float = 0.0
    is_flag: bool = False
    quantiles: tuple[float, ...] = ()

    @property
    def codes(self) -> tuple[float, ...]:
        """The customary codes for a missing value that are unlike the study's values."""
        return tuple(x for x in _MISSING_CODES if self.usual and not self.usual.holds(np.array(x)))

    @property
    def largest_fraction(self) -> float:
        """A column in percent that goes no higher than this seems to hold fractions."""
        return min(1, self.size / 10)

    def allows(self, values: np.ndarray) -> np.ndarray:
        """Which values a real case could have."""
        if self.usual is None or self.plausible is None:
            return ~np.isnan(values)
        if self.is_flag:
            return np.isin(values, self.plausible)
        return self.plausible.holds(values) & ~np.isin(values, self.codes)

    def is_usual(self, values: np.ndarray) -> np.ndarray:
        """Which values are like those of the study."""
        return ~np.isnan(values) if self.usual is None else self.usual.holds(values)

    def is_other_scale(self, values: np.ndarray) -> bool:
        """Whether a column with no blanks is in other units, as grams are to kilograms."""
        # Each value counts once, so that a code for a missing value cannot outvote the real ones.
        sample = values[:: 1 + values.size // 100_000]
        distinct = np.unique(sample[sample != 0])
        if distinct.size < _FEW:
            return False
        if self.allows(sample).mean() < 0.5 and (~self.allows(distinct)).sum() >= _FEW:
            return bool(self.allows(distinct).mean() < 0.5)
        if self._is_multiple(sample[(sample > 0) & ~np.isin(sample, self.codes)]):
            return True
        if distinct.size < _MANY:
            return False
        ratio = float(np.median(np.abs(sample[sample != 0]))) / (self.size or 1)
        return ratio < 1 / 50 or (not 0.5 < ratio < 2 and self.is_usual(distinct).mean() < 0.5)

    def _is_multiple(self, values: np.ndarray) -> bool:
        """Whether these look like the study's values times a factor, as pounds do for kilograms.

        Their median must be one that few of its cases reached. Real cases from such a tail lie
        close together, whereas a change of units keeps the ratio of the quartiles.
        """
        if not self.quantiles or np.unique(values).size < _SEVERAL:
            return False
        least, lower, middle, upper, most = np.log(self.quantiles)
        low, median, high = np.log(np.quantile(values, [0.25, 0.5, 0.75]))
        is_far = not least <= median <= most and abs(median - middle) > math.log(1.6)
        return bool(is_far and 0.7 * (upper - lower) < high - low < 1.5 * (upper - lower))

    def amount(self, value: float) -> str:
        """A value as text, with the sign of a percentage."""
        return f"{value:.12g}{'%' * (self.unit == '%')}"

    def span(self, ends: Iterable[float]) -> str:
        """'0 to 30', or '0 or 1' for a flag."""
        return (" or " if self.is_flag else " to ").join(map(self.amount, ends))

    def objection(self, value: float) -> str:
        """Why a value that `allows` rejects cannot be used, as the rest of a sentence."""
        assert self.plausible is not None
        if self.is_flag:
            return f"but can only be {self.span(self.plausible)}"
        if self.plausible.low <= value <= self.plausible.high:
            return "which looks like a code for a missing value"
        return f"outside its plausible range of {self.span(self.plausible)}"

    def to_data(self) -> dict[str, Any]:
        """Plain data for JSON."""
        return {key: value for key, value in asdict(self).items() if value}

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "Reading":
        """The reverse of `to_data`. Damaged data raises KeyError, TypeError or ValueError."""
        usual = plausible = None
        if "usual" in data or "plausible" in data:
            usual, plausible = (
                Range(*(finite(end, "The end of a range") for end in data[key]))
                for key in ("usual", "plausible")
            )
            if usual.low > usual.high or plausible.low > plausible.high:
                raise ValueError("a range ends before it starts")
        if (mark := data.get("decimal_mark", "")) not in ("", ".", ","):
            raise ValueError(f"{quoted(mark)} is no decimal mark")
        quantiles = tuple(finite(x, "A quantile") for x in data.get("quantiles", ()))
        if quantiles and (len(quantiles) != len(_SHARES) or min(quantiles) <= 0):
            raise ValueError("a variable's quantiles are not five positive numbers")
        return cls(
            str(data.get("unit", "")),
            mark,
            usual,
            plausible,
            finite(data.get("size", 0), "A typical size"),
            bool(data.get("is_flag")),
            quantiles,
        )


def learn_readings(study: Study, variables: Iterable[str]) -> dict[str, Reading]:
    """The reading of each of these variables or amounts, from the study's own rows."""
    return {name: _learn(study, name) for name in variables}


def readings_to_data(readings: Mapping[str, Reading]) -> dict[str, Any]:
    """Plain data for JSON."""
    return {name: reading.to_data() for name, reading in readings.items()}


def readings_from_data(data: Mapping[str, Any], variables: Iterable[str]) -> dict[str, Reading]:
    """The reverse of `readings_to_data`. There is one for every variable, or none at all."""
    return {name: Reading.from_data({**data[name]}) for name in variables} if data else {}


def coding_of(study: Study, name: str) -> Coding:
    """A variable's coding, or a plain one for a column of amounts that is no variable."""
    if name in study.variables:
        return study.encoding.coding(name)
    return Number(name, 0.0, codes=Codes(study.missing.get(name, ())))


def _learn(study: Study, name: str) -> Reading:
    coding = coding_of(study, name)
    if isinstance(coding, Category):
        return Reading()
    unit, mark = study.sample.source.decoded(name, coding.codes).notation(name)
    if study.sample.source.format_1 and unit == "%":
        unit = ""  # such a study holds fractions
    values = read_amounts(study.sample, name)
    values = values[~np.isnan(values)]
    if not values.size or values.min() == values.max():
        return Reading(unit, mark)
    seen = Range(float(values.min()), float(values.max()))
    size = float(np.median(np.abs(values[values != 0])))
    if seen in ((0, 1), (1, 2), (-1, 1)) and np.isin(values, seen).all():
        return Reading(unit, mark, seen, seen, 1.0, is_flag=True)
    plausible = _plausible(seen, size, unit)
    positive = values[values > 0]
    found = np.quantile(positive, _SHARES) if seen.low >= 0 and positive.size >= 2 * _MANY else ()
    quantiles = tuple(float(f"{x:.2g}") for x in found)
    return Reading(unit, mark, _rounded(seen), plausible, float(f"{size:.0e}"), False, quantiles)


def _plausible(seen: Range, size: float, unit: str) -> Range:
    """Twice the seen range again on each side, and further where the tail is long."""
    margin = 2 * (seen.high - seen.low)
    largest = max(-seen.low, seen.high)
    # The further the largest value is from a typical one, the further a real one may be beyond it.
    tail = largest * min(largest / size, _LONGEST_TAIL) ** _TAIL_POWER
    if seen.low < 0:
        return _rounded(Range(min(seen.low - margin, -tail), max(seen.high + margin, tail)))
    # What was never negative cannot be, and what stayed far from zero cannot be zero.
    floor = seen.low / 4 if 5 * seen.low > size else 0.0
    is_share = unit == "%" and 90 <= seen.high <= 100
    high = 100.0 if is_share else max(seen.high + margin, tail)
    return _rounded(Range(max(seen.low - margin, floor), high))


def _rounded(ends: Range) -> Range:
    """Round each end outwards, to its own first digit or to that of the range's width."""

    def down(end: float) -> float:
        if end == 0:
            return 0.0
        step = 10.0 ** math.floor(math.log10(min(abs(end), ends.high - ends.low)))
        return min(float(f"{math.floor(end / step) * step:.15g}"), end)

    return Range(down(ends.low), 0.0 - down(-ends.high))
