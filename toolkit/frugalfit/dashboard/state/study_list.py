"""The studies that a user has worked on, each as it was last edited."""

from dataclasses import dataclass, field
from itertools import count
from typing import Any
from weakref import WeakKeyDictionary

import param

from frugalfit.dashboard.server.sharing import example_name, is_variant, namesake, shared_example
from frugalfit.studies.study import Study
from frugalfit.tables.table import Table


@dataclass
class ListedStudy:
    study: Study
    absent: dict[str, Any] = field(default_factory=dict)
    """The settings of earlier exports' columns, for any that goes and then comes back."""
    is_saved: bool = False


def example_of(study: Study) -> str | None:
    """The name of the example that a study is, whatever its prices, or None."""
    name = namesake(study)
    return name if name and shared_example(name).sample.digest == study.sample.digest else None


class StudyList(param.Parameterized):
    """An entry for each table, under an example's name or else "own", "own 2" and so on."""

    changed = param.Event()
    fault = param.String("", doc="Why this work would not outlast a reload, if it would not.")

    def __init__(self, study: Study) -> None:
        super().__init__()
        self.entries: dict[str, ListedStudy] = {}
        self._keys = WeakKeyDictionary[Table, str]()
        self.key = ""
        self._first = study
        self.show(study)

    @property
    def current(self) -> ListedStudy:
        return self.entries[self.key]

    def needs_saving(self, entry: ListedStudy) -> bool:
        """Whether it has work that neither a file nor a link holds."""
        study = entry.study
        return not (entry.is_saved or is_variant(study, self._first) or example_name(study))

    def study(self, key: str) -> Study:
        return self.entries[key].study if key in self.entries else shared_example(key)

    def show(self, study: Study) -> None:
        """Make this study the current one. It takes the place of any other on its table."""
        table = study.sample.source
        if table not in self._keys:
            example = example_of(study)
            is_listed_copy = (
                example in self.entries and table is not shared_example(example).sample.source
            )
            self._keys[table] = example if example and not is_listed_copy else self.new_key()
        self.key = self._keys[table]
        entry = self.entries.setdefault(self.key, ListedStudy(study))
        if entry.study is not study:
            entry.study = study
            entry.is_saved = False
        self.param.trigger("changed")

    def new_key(self) -> str:
        keys = ("own" if number == 1 else f"own {number}" for number in count(1))
        return next(key for key in keys if key not in self.entries)

    def put(self, key: str, entry: ListedStudy) -> None:
        self.entries[key] = entry
        self._keys[entry.study.sample.source] = key
        self.param.trigger("changed")

    def expect_revision(self, table: Table) -> None:
        """Let a study on this table take the current one's place."""
        self._keys[table] = self.key

    def mark_saved(self, is_saved: bool = True) -> None:
        self.current.is_saved = is_saved
        self.param.trigger("changed")
