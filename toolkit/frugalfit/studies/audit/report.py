"""The audit table: all findings about a study, and the checks of its size and settings."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial
from weakref import WeakKeyDictionary

from frugalfit.display import money
from frugalfit.studies.amounts import amount_findings
from frugalfit.studies.audit.dependence import joint_separation, relations, repeated_rows
from frugalfit.studies.audit.variables import check_variables
from frugalfit.studies.codings import Number
from frugalfit.studies.costs import CAP_SLACK, Costs
from frugalfit.studies.sample import Sample
from frugalfit.studies.settings import Settings
from frugalfit.tables.findings import Finding
from frugalfit.wording import closest, counted, named, quoted

FEWEST_EVENTS = 20
"""Fewer rows of the rarer outcome than this give a warning, however small the model."""
EVENTS_PER_COLUMN = {"warning": 3, "note": 10}
MOST_UNPRICED = 3
"""More unpriced columns than this are reported together."""

# Studies that differ only in prices share a sample, and so the checks that read its rows.
_cache: WeakKeyDictionary[Sample, dict[Hashable, list[Finding]]] = WeakKeyDictionary()


def audit(
    sample: Sample, costs: Costs, settings: Settings, price_list: Costs | None
) -> tuple[Finding, ...]:
    """Run every check, and return the findings with the warnings first."""
    excluded = settings.excluded
    payoffs = settings.payoffs
    amounts = payoffs.columns if payoffs else ()
    candidates = tuple(name for name in costs.variables if name not in excluded)
    single = _cached(
        sample, "variables", lambda: [*check_variables(sample), *repeated_rows(sample)]
    )
    explained = any(x.kind in ("leak", "separation") and x.column in candidates for x in single)

    def together() -> Iterator[Finding]:
        yield from relations(sample, candidates)
        if not explained:
            yield from joint_separation(sample, candidates)

    findings = [
        *sample.notes,
        *(price_list.notes if price_list else ()),
        *_unused(sample, excluded, amounts),
        *single,
        *(
            finding
            for x in sample.notes
            if x.kind == "identifier" and sample.groups is None
            for finding in _repeats(sample, x.column)
        ),
        *_cached(sample, candidates, together),
        *_terms(sample),
        *_event_count(sample, candidates),
        *_setting_effects(sample, costs, settings, candidates),
    ]
    # What is excluded reaches no answer, so it gives no cause for alarm.
    findings = [x._replace(severity="note") if x.column in excluded else x for x in findings]
    if payoffs and amounts:
        findings += amount_findings(sample, payoffs, costs)
    findings = list(_acknowledge(findings, settings.acknowledged))
    return tuple(sorted(findings, key=lambda finding: finding.severity != "warning"))


def _acknowledge(findings: list[Finding], keys: tuple[str, ...]) -> Iterator[Finding]:
    """Mark the warnings that these keys name, and point out any key that names no finding."""
    for x in findings:
        is_accepted = x.severity == "warning" and (x.key in keys or x.kind in keys)
        yield x._replace(severity="acknowledged") if is_accepted else x
    known = {name for x in findings for name in (x.key, x.kind)}
    if idle := [key for key in keys if key not in known]:
        near = closest(idle[0], known)
        action = f"Did you mean {quoted(near)}?" if near else "That has no effect."
        finding = f"No finding matches {named(idle)} in acknowledged."
        yield Finding("note", "acknowledged", "", finding, action)


def _cached(sample: Sample, key: Hashable, check: Callable[[], Iterable[Finding]]) -> list[Finding]:
    done = _cache.setdefault(sample, {})
    if key not in done:
        done[key] = list(check())
    return done[key]


def _unused(
    sample: Sample, excluded: tuple[str, ...], amounts: tuple[str, ...]
) -> Iterator[Finding]:
    """The columns that are not variables. Many unpriced ones make a single finding."""
    unused = {name: why for name, why in sample.unused.items() if name not in amounts}
    unpriced = [x for x in unused.values() if x.kind == "no price"]
    if len(unpriced) > MOST_UNPRICED:
        names = [x.column for x in unpriced if x.column not in excluded]
        finding = f"There is no price for {counted(len(names), 'column')}: {named(names, 40)}."
        action = "Left out. Price a column to make it a candidate; 0 is a price."
        unpriced = [Finding("warning", "no price", "", finding, action)] if names else []
    yield from unpriced
    for name, why in unused.items():
        if why.kind != "no price" and name != sample.groups:
            yield why
        if why.kind == "identifier" and sample.groups is None:
            yield from _repeats(sample, name)


def _repeats(sample: Sample, name: str) -> list[Finding]:
    if sample.roles.groups is False:
        return []  # The user has said that the rows are independent.
    return _cached(sample, f"repeats {name}", partial(_repeated_ids, sample, name))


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
    """Splines and interactions that could not be made as asked."""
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


def _event_count(sample: Sample, candidates: tuple[str, ...]) -> Iterator[Finding]:
    """Too few rows of the rarer outcome for the number of coefficients."""
    events = int(sample.y.sum())
    fewer, noun = min((events, "event"), (sample.y.size - events, "non-event"))
    columns = sample.encoding.columns_of(candidates).size
    finding = (
        f"The {sample.y.size:,} rows hold {counted(fewer, noun)}, for "
        f"{counted(len(candidates), 'candidate')} with {counted(columns, 'coefficient')}."
    )
    if fewer < max(FEWEST_EVENTS, EVENTS_PER_COLUMN["warning"] * columns):
        action = "That is too few: chance will sway the choice. Add rows, or exclude variables."
        yield Finding("warning", "few events", "", finding, action)
    elif fewer < EVENTS_PER_COLUMN["note"] * columns:
        action = "Under 10 a coefficient, so the best model will look somewhat better than it is."
        yield Finding("note", "few events", "", finding, action)


def _setting_effects(
    sample: Sample, costs: Costs, settings: Settings, candidates: tuple[str, ...]
) -> Iterator[Finding]:
    if not candidates:
        action = "Only the model with no variables can be scored."
        yield Finding("warning", "no candidates", "", "No column is a candidate.", action)
    if sample.roles.priced is None:
        yield Finding("note", "no costs", "", "No prices were given.", "Every variable is free.")
    if settings.max_cost is not None:
        cap = settings.max_cost * CAP_SLACK
        if over := [x for x in candidates if costs.total([x, *settings.required]) > cap]:
            amount = money(settings.max_cost, settings.currency)
            finding = f"The cost cap of {amount} rules out {named(over)}."
            yield Finding("note", "over the cap", "", finding, "Never bought.")
    if settings.prevalence is not None:
        finding = f"Events are {sample.y.mean():.1%} of the rows, and the prevalence is given."
        action = f"Risks and utilities are for a population with {100 * settings.prevalence:g}%."
        yield Finding("note", "prevalence", "", finding, action)
