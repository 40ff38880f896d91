"""A table of other cases whose outcomes are known, on which a study's models are judged."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from frugalfit.decisions.cases.new_cases import NewCases
from frugalfit.decisions.cases.readings import learn_readings
from frugalfit.studies.cleaning.outcomes import known_outcomes
from frugalfit.studies.study import Study
from frugalfit.tables.table import Table, TableSource, read_table


class JudgedCases(NamedTuple):
    """The cleaned `table`, its `rows` that have an outcome, and those outcomes.

    `note` says which rows were hidden, which values were unusable, and what stood in for those.
    """

    table: Table
    rows: np.ndarray
    y: np.ndarray
    note: str


def read_test_table(
    source: TableSource, study: Study, variables: Collection[str], paid: bool = False
) -> JudgedCases:
    """Read these variables and the outcome as the study read its own.

    With `paid`, the amounts that the payoffs read are included. Nothing can stand in for those.
    """
    table = read_table(source)
    codes = study.missing.get(study.outcome, ())
    rows, y = known_outcomes(table, study.outcome, study.event, codes)
    readings = learn_readings(study, [*variables, *study.amounts * paid])
    cases = NewCases.read(table, study.encoding.select(variables), readings)
    if paid and study.amounts:
        cases = cases.with_amounts(study.need_payoffs())
        cases.check_amounts(rows)
        cases = replace(cases, amount_faults="")
    cases = cases.checked(dict.fromkeys(variables, np.isin(np.arange(len(table)), rows)))
    note = f"{table.hidden_note} {cases.replacements()}".strip()
    return JudgedCases(cases.table, rows, y, note)
