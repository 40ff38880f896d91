"""What the answers to a decision maker's questions share: a table, and how it is shown."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import pandas as pd

from frugalfit.display import summary_html
from frugalfit.studies.study import Study

_ROWS_SHOWN = 60


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Analysis(ABC):
    """`table` has all the figures, `headline` the gist and `notes` what qualifies them."""

    title: ClassVar[str]
    _MONEY: ClassVar[tuple[str, ...]] = ()

    study: Study
    table: pd.DataFrame
    notes: tuple[str, ...]

    @property
    @abstractmethod
    def headline(self) -> str: ...

    def _summary(self) -> pd.DataFrame:
        return self.table

    def _shown(self) -> tuple[pd.DataFrame, str]:
        summary = self._summary()
        shown = summary.head(_ROWS_SHOWN).copy()
        for name in shown:
            shown[name] = [self._text(cell, name in self._MONEY) for cell in shown[name]]
        more = len(summary) - len(shown)
        return shown, f"{more:,} more rows are in .table." if more else ""

    def _text(self, cell: object, is_money: bool) -> str:
        if isinstance(cell, tuple):
            return ", ".join(cell) or "(none)"
        if not isinstance(cell, float):
            return "" if cell is None else str(cell)
        if not abs(cell) < float("inf"):
            return ""
        return self.study.money(cell) if is_money else f"{cell:.4g}"

    def __repr__(self) -> str:
        shown, more = self._shown()
        lines = [self.headline, *self.notes, shown.to_string(index=False, max_colwidth=70), more]
        return "\n".join(filter(None, lines))

    def _repr_html_(self) -> str:
        shown, more = self._shown()
        notes = " ".join([*self.notes, more]).strip()
        facts = {"Found": self.headline, "Notes": notes, "About": self.study.about}
        return summary_html(self.title, facts, shown)
