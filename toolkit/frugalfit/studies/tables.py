"""A table as it was given, before any column has a role."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from frugalfit.studies.cells import read_labels
from frugalfit.studies.findings import Finding
from frugalfit.studies.wording import listed


@dataclass(frozen=True, eq=False)
class Table:
    frame: pd.DataFrame
    name: str = "the table"
    notes: tuple[Finding, ...] = ()
    file_name: str = ""

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.frame.columns)

    def place(self, rows: Sequence[int] | np.ndarray) -> str:
        return f"row {listed(rows)}"

    def numbers(self, name: str) -> np.ndarray:
        return self.frame[name].to_numpy(dtype=float, na_value=np.nan)

    def labels(self, name: str) -> pd.Categorical:
        return read_labels(self.frame[name])


TableSource = Table | pd.DataFrame | str | PathLike[str]


def read_table(source: TableSource) -> Table:
    if isinstance(source, Table):
        return source
    if isinstance(source, pd.DataFrame):
        return Table(source.rename(columns=str))
    frame = pd.read_csv(
        source, keep_default_na=False, na_values=["", "NA"], float_precision="round_trip"
    )
    return Table(frame, Path(source).name, file_name=Path(source).name)
