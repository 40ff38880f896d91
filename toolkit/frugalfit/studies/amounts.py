"""Reading and checking the amounts that a study's payoffs depend on."""

from collections.abc import Iterator

import numpy as np

from frugalfit.errors import InputError
from frugalfit.studies.codings import Category
from frugalfit.studies.costs import Costs
from frugalfit.studies.payoffs import CasePayoffs, Payoffs, check_mistakes_lose
from frugalfit.studies.sample import Sample
from frugalfit.tables.findings import Finding
from frugalfit.tables.table import Table
from frugalfit.wording import counted, named, quoted

_LEAK_SHARE = 0.95
"""Amounts may record the outcome if they are zero in this share of one outcome's rows alone."""


def read_amounts(sample: Sample, name: str) -> np.ndarray:
    """The numbers in a column of amounts, which need not be a variable."""
    if sample.frame[name].dtype == float:
        return np.asarray(sample.frame[name], float)
    cells = sample.frame[[name]].set_axis(sample.source.frame.index[sample.rows])
    return Table(cells, sample.source.file_name, delimiter=sample.source.delimiter).numbers(name)


def checked_payoffs(sample: Sample, payoffs: Payoffs) -> CasePayoffs:
    """Each row's payoffs. Refuses amounts that are blank, or that make a mistake pay."""
    source = sample.source

    def numbers(name: str) -> np.ndarray:
        if name == sample.roles.outcome:
            raise InputError(f"{quoted(name)} is the outcome, so it cannot be a payoff's amount.")
        if name in sample.encoding.variables and isinstance(sample.encoding.coding(name), Category):
            raise InputError(
                f"{quoted(name)} is a category, so it cannot be a payoff's amount. Name a column "
                "of numbers."
            )
        values = read_amounts(sample, name)
        if (blank := sample.rows[np.isnan(values)]).size:
            raise InputError(
                f"{quoted(name)} is blank on {source.place(blank)} of {source.name}. The payoffs "
                "need every case's amount: fill it in, or remove those rows."
            )
        return values

    each = payoffs.of_cases(numbers)
    if not payoffs.columns or sample.is_part:
        return each
    if (paying := np.flatnonzero(each.error_pays)).size:
        first = ", ".join(f"{cell}={x:g}" for cell, x in each.take(paying[0])._asdict().items())
        raise InputError(
            f"On {source.place(sample.rows[paying])} of {source.name}, {named(payoffs.columns)} "
            f"makes a mistake pay better than either right decision ({first}). Losses are "
            "negative: check the signs in the payoffs, and in that column."
        )
    check_mistakes_lose(payoffs, each)
    return each


def typical_payoffs(each: CasePayoffs, y: np.ndarray) -> Payoffs:
    """Flat payoffs with the mean stakes of these: of a miss among events, and of a false alarm
    among the rest. A case in which the mistake loses nothing has a stake of zero."""

    def mean(values: np.ndarray, among: np.ndarray) -> float:
        values = np.broadcast_to(values, y.shape)
        return float(values @ among / max(among.sum(), 1) or values.mean())

    tp = mean(each.tp, y)
    tn = mean(each.tn, 1 - y)
    miss = mean(np.maximum(each.tp - each.fn, 0), y)
    alarm = mean(np.maximum(each.tn - each.fp, 0), 1 - y)
    least = 1e-9 * (miss + alarm + abs(tp) + abs(tn)) or 1.0
    return Payoffs(tp, tp - max(miss, least), tn - max(alarm, least), tn)


def amount_findings(sample: Sample, payoffs: Payoffs, costs: Costs) -> Iterator[Finding]:
    """What the audit says about the amounts."""
    for name in payoffs.columns:
        is_zero = read_amounts(sample, name) == 0
        shares = sorted(is_zero[sample.y == outcome].mean() for outcome in (0, 1))
        if shares[1] - shares[0] >= _LEAK_SHARE:
            finding = f"The amount {quoted(name)} is zero for one outcome and not for the other."
            action = "Give what is at stake before the outcome is known, not what was lost."
            yield Finding("warning", "leak", name, finding, action)
        if name in costs.variables and costs.total([name]) > 0:
            finding = f"{quoted(name)} has a price, though the payoffs take it as known for free."
            action = "It is charged only where it helps to predict. If it is free, price it at 0."
            yield Finding("note", "amount", name, finding, action)
    each = checked_payoffs(sample, payoffs)
    for settled, words, action in [
        (each.tp < each.fn, "acting loses even if the event comes", "Never acted on."),
        (each.tn < each.fp, "acting pays even with no event", "Acted on whatever the risk."),
    ]:
        if count := int(np.sum(settled)):
            finding = f"In {counted(count, 'case')}, the amount is such that {words}."
            yield Finding("note", "amount", payoffs.columns[0], finding, action)
