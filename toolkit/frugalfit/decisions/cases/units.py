"""Refusing a column of new cases that seems to be in other units, unless the user confirms them."""

from dataclasses import replace

import numpy as np

from frugalfit.decisions.cases.readings import Reading
from frugalfit.errors import InputError
from frugalfit.tables.table import Table, TableSource, read_table
from frugalfit.wording import find_name, known_names, quoted


class UnitsError(InputError):
    """A refusal of the column of `variable`, which `confirm_units` would lift."""

    variable = ""


def confirm_units(table: TableSource, *variables: str) -> Table:
    """Confirm that some columns of new cases are in the study's units, however unlike its values.

    A column that seems to be on another scale is otherwise refused, though it may only come from
    unusual cases, such as a dialysis ward's creatinine. Each value must still be plausible.

    Parameters
    ----------
    table : DataFrame or path
        The new cases.
    *variables : str
        The columns whose units you have checked.

    Returns
    -------
    Table
        The cases, to give in place of `table`: to `predict`, to `recalibrate`, or as a `test`.

    Examples
    --------
    >>> study = ff.example("heart")
    >>> rule = ff.search(study, "race", evaluations=99, progress=False).rule(["age", "sex"])
    >>> young = study.table.assign(age=study.table["age"] - 25)
    >>> len(rule.predict(ff.confirm_units(young, "age"))) == len(young)
    True
    """
    cases = read_table(table, keep_original=True)
    columns = known_names(variables, cases.columns, "confirm_units")
    return replace(cases, confirmed_units=(*cases.confirmed_units, *columns))


def check_units(source: Table, name: str, reading: Reading, values: np.ndarray) -> None:
    """Refuse a variable's values, which have no blanks, if they seem to be in other units."""
    if reading.usual is None or find_name(name, source.columns) in source.confirmed_units:
        return
    if _may_be_fractions(source, name, reading, values):
        example = values[np.abs(values).argmax()]
        doubt = (
            f"is in percent, but its values in {source.name} look like fractions. Write "
            f"{example:.6g} as {100 * example:.6g}, or as {example:.6g}% if that is meant."
        )
    elif reading.is_other_scale(values):
        doubt = (
            f"seems to be on another scale in {source.name}: it runs from {values.min():.4g} to "
            f"{values.max():.4g}, and the study's values were about "
            f"{reading.span(reading.quantiles[::4] or reading.usual)}. Convert it to the study's "
            "units."
        )
    else:
        return
    error = UnitsError(
        f"{quoted(name)} {doubt} If its units are right, give "
        f"ff.confirm_units(table, {quoted(name)}) in place of the table."
    )
    error.variable = name
    raise error


def _may_be_fractions(source: Table, name: str, reading: Reading, values: np.ndarray) -> bool:
    """Whether a percent column has no sign, and nothing but what a fraction would be."""
    is_small = 0 < np.abs(values).max(initial=0) <= reading.largest_fraction
    return reading.unit == "%" and is_small and source.notation(name).unit != "%"
