"""What was found in the data, and what was done about it."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import pandas as pd

from frugalfit.studies.audit.dependence import joint_separation, relations, repeated_rows
from frugalfit.studies.audit.variables import screen
from frugalfit.studies.codings import Number
from frugalfit.studies.costs import CAP_SLACK
from frugalfit.studies.sample import Sample
from frugalfit.tables.findings import Finding
from frugalfit.wording import counted, named, quoted

if TYPE_CHECKING:
    from frugalfit.studies.study import Study

FEWEST_EVENTS = 20
EVENTS_PER_COLUMN = {"warning": 3, "note": 10}
MOST_UNPRICED = 3

# Studies that differ only in prices share a sample, and so the checks that read its rows.
_checked: WeakKeyDictionary[Sample, dict[Hashable, list[Finding]]] = WeakKeyDictionary()


def audit(study: "Study") -> pd.DataFrame:
    sample, candidates = study.sample, study.candidates
    single = _once(sample, "screen", lambda: [*screen(sample), *repeated_rows(sample)])
    explained = any(x.kind in ("leak", "separation") and x.column in candidates for x in single)

    def together() -> Iterator[Finding]:
        yield from relations(sample, candidates)
        if not explained:
            yield from joint_separation(sample, candidates)

    set_aside = study.arguments()["excluded"]
    findings = [
        *sample.notes,
        *_unused(sample, set_aside),
        *single,
        *_once(sample, candidates, together),
        *_terms(sample),
        *_size(study),
        *_constraints(study),
    ]
    # What is excluded reaches no answer, so it gives no cause for alarm.
    findings = [x._replace(severity="note") if x.column in set_aside else x for x in findings]
    findings.sort(key=lambda finding: finding.severity != "warning")
    return pd.DataFrame(findings, columns=Finding._fields, dtype="str")


def _once(sample: Sample, key: Hashable, check: Callable[[], Iterable[Finding]]) -> list[Finding]:
    done = _checked.setdefault(sample, {})
    if key not in done:
        done[key] = list(check())
    return done[key]


def _unused(sample: Sample, set_aside: tuple[str, ...]) -> Iterator[Finding]:
    unpriced = [x for x in sample.unused.values() if x.kind == "no price"]
    if len(unpriced) > MOST_UNPRICED:
        names = [x.column for x in unpriced if x.column not in set_aside]
        finding = f"There is no price for {counted(len(names), 'column')}: {named(names, 40)}."
        action = "Left out. Price a column to make it a candidate; 0 is a price."
        unpriced = [Finding("warning", "no price", "", finding, action)] if names else []
    yield from unpriced
    for name, why in sample.unused.items():
        if why.kind != "no price":
            yield why
        if why.kind == "identifier" and sample.roles.groups is None:
            yield from _once(sample, f"repeats {name}", partial(_repeated_ids, sample, name))


def _repeated_ids(sample: Sample, name: str) -> Iterator[Finding]:
    column = sample.frame[name]
    if (distinct := column.nunique()) < column.count():
        finding = f"{quoted(name)} repeats: {distinct:,} values in {column.count():,} rows."
        action = (
            "Rows were taken as independent, which flatters every score if they are not. Set "
            f"groups to {quoted(name)} to keep each one's rows together."
        )
        yield Finding("warning", "repeated ids", name, finding, action)


def _terms(sample: Sample) -> Iterator[Finding]:
    for coding in sample.encoding.codings:
        wanted = sample.roles.knots.get(coding.name, 0)
        if isinstance(coding, Number) and len(coding.knots) < wanted:
            finding = f"{quoted(coding.name)} has too few different values for {wanted} knots."
            action = f"Given {len(coding.knots)}." if coding.knots else "Fitted as a straight line."
            yield Finding("note", "knots", coding.name, finding, action)
    for pair in sample.roles.interactions:
        if pair not in sample.encoding.interactions:
            finding = f"The interaction of {named(pair)} needs both to be usable and priced."
            yield Finding("warning", "interaction", "", finding, "Left out.")


def _size(study: "Study") -> Iterator[Finding]:
    events = int(study.y.sum())
    fewer, noun = min((events, "event"), (study.y.size - events, "non-event"))
    columns = study.encoding.columns_of(study.candidates).size
    finding = (
        f"The {study.y.size:,} rows hold {counted(fewer, noun)}, for "
        f"{counted(len(study.candidates), 'candidate')} with {counted(columns, 'coefficient')}."
    )
    if fewer < max(FEWEST_EVENTS, EVENTS_PER_COLUMN["warning"] * columns):
        action = "That is too few: chance will sway the choice. Add rows, or exclude variables."
        yield Finding("warning", "few events", "", finding, action)
    elif fewer < EVENTS_PER_COLUMN["note"] * columns:
        action = "Under 10 a coefficient, so the best model will look somewhat better than it is."
        yield Finding("note", "few events", "", finding, action)


def _constraints(study: "Study") -> Iterator[Finding]:
    if not study.candidates:
        action = "Only the model with no variables can be scored."
        yield Finding("warning", "no candidates", "", "No column is a candidate.", action)
    if study.price_list is None:
        yield Finding("note", "no costs", "", "No prices were given.", "Every variable is free.")
    if study.max_cost is not None:
        cap = study.max_cost * CAP_SLACK
        if dear := [x for x in study.candidates if study.costs.total([x, *study.required]) > cap]:
            finding = f"The cost cap of {study.money(study.max_cost)} rules out {named(dear)}."
            yield Finding("note", "over the cap", "", finding, "Never bought.")
    if study.prevalence is not None:
        finding = f"Events are {study.y.mean():.1%} of the rows, and the prevalence is given."
        action = f"Risks and utilities are for a population with {100 * study.prevalence:g}%."
        yield Finding("note", "prevalence", "", finding, action)
