"""Which cases the dashboard judges its answer on, and which groups it compares."""

from collections.abc import Hashable
from typing import Any

import param

from frugalfit.assessment.holdout.subgroups import likely_subgroups
from frugalfit.dashboard.server.sharing import result_key
from frugalfit.selection.result import Result
from frugalfit.studies.study import Study
from frugalfit.tables.table import Table

HOLDOUT = ("period", "since", "test")


class EvidenceSettings(param.Parameterized):
    """The parameters of a `State` that go to `assess` and `Assessment.by`.

    One that does not fit the study on screen is kept, and waits for its own study to come back.
    """

    study: "param.Parameter[Study]"
    period = param.String(None, doc="A column of dates, to judge on the latest cases.")
    since = param.String(None, doc="Where the latest cases start, if not at the last quarter.")
    test = param.ClassSelector(class_=Table, doc="Another table to judge on.")
    subgroup = param.String(None, doc="The column whose groups are compared.")

    @property
    def holdout(self) -> dict[str, Any]:
        """The arguments of `assess`. There are none for random folds."""
        if self.test is not None and self.study.outcome in self.test.columns:
            return {"test": self.test}
        if self.period in self.study.table.columns:
            return {"period": self.period, "since": self.since}
        return {}

    def share_key(self, result: Result, *what: Hashable) -> Hashable:
        """As `result_key`, but nothing is shared while an upload or a period is judged on."""
        return None if self.holdout else result_key(result, *what)

    @property
    def subgroup_choices(self) -> list[str]:
        """The columns that the held-out cases have."""
        table = self.holdout.get("test") or self.study.table
        return [name for name in table.columns if name != self.study.outcome]

    @property
    def subgroups(self) -> list[str]:
        """The columns to report by: the chosen one, and any with a name like sex or age."""
        choices = self.subgroup_choices
        wanted = dict.fromkeys([self.subgroup, *likely_subgroups(self.study)])
        return [name for name in wanted if name in choices]
