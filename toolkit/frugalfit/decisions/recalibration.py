"""Fitting a rule's risks to a new site or period, by a new intercept and perhaps a new slope."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq, minimize_scalar

from frugalfit.decisions.cases.case_mix import CaseMix
from frugalfit.decisions.pathway import Pathway
from frugalfit.decisions.policy import Policy
from frugalfit.decisions.risks import log_likelihoods, risk_of
from frugalfit.decisions.rule import Rule
from frugalfit.decisions.utility import in_population
from frugalfit.errors import InputError
from frugalfit.studies.cleaning.outcomes import known_outcomes
from frugalfit.tables.table import Table, TableSource, read_table
from frugalfit.wording import counted, finite

FEWEST_EVENTS = 10
_CHI_SQUARED_5_PERCENT = 3.841
_LARGEST_SLOPE = 5.0


class _KnownCases(NamedTuple):
    """Usable rows with their outcomes. The weights add up to 1, and give the true prevalence."""

    table: Table
    events: np.ndarray
    weights: np.ndarray

    def take(self, rows: np.ndarray) -> "_KnownCases":
        return _KnownCases(self.table.take(rows), self.events[rows], self.weights[rows])

    @property
    def are_enough(self) -> bool:
        return bool(min(self.events.sum(), (1 - self.events).sum()) >= FEWEST_EVENTS)

    def mean(self, values: np.ndarray) -> float:
        return float(np.average(values, weights=self.weights))


def recalibrated(policy: Policy, source: TableSource, prevalence: float | None) -> Policy:
    """See `Policy.recalibrate`."""
    table = read_table(source)
    cases = _read(policy, table, prevalence)
    last = policy.rules[-1]
    values = policy.inputs.values(cases.table)
    mix = CaseMix.learn(policy.inputs.codings, values, cases.events, prevalence)
    found: Policy
    if isinstance(policy, Pathway):
        found, changes = _pathway(policy, cases)
    else:
        rule, changes = _rule(last, cases)
        found = rule.meeting_share(cases.table, cases.weights)
        if found != rule:
            changes += f" To meet its largest share, it now acts if {found.condition}."
    found = found.with_rules([*found.rules[:-1], replace(found.rules[-1], case_mix=mix)])
    before, after = (x.apply(cases.table).acted for x in (policy, found))
    changed = counted(int((before != after).sum()), "case")
    left_out = len(table) - len(cases.table)
    note = (
        f"Recalibrated on {counted(len(cases.table), 'case')} of {table.name}"
        + f", without {left_out:,} that had no outcome or no decision" * bool(left_out)
        + f". {changes} The share to {policy.action} goes from {cases.mean(before):.1%} to "
        f"{cases.mean(after):.1%}, and the decision changes in {changed}. {table.hidden_note}"
    )
    return replace(found, prevalence=prevalence, note=f"{policy.note} {note}".strip())


def _read(policy: Policy, table: Table, prevalence: float | None) -> _KnownCases:
    if prevalence is not None and not 0 < finite(prevalence, "The prevalence") < 1:
        raise InputError(f"The prevalence is {prevalence:g}. Give a share between 0 and 1.")
    rows, y = known_outcomes(table, policy.outcome, policy.event)
    read = policy.checked(table)
    usable = read.reasons()[rows] == ""
    events = y[usable]
    if min(count := int(events.sum()), events.size - count) < FEWEST_EVENTS:
        raise InputError(
            f"In {table.name} there are {counted(count, 'usable case')} with the event and "
            f"{events.size - count:,} without. Recalibrating needs at least {FEWEST_EVENTS} of "
            "each, and 100 are advisable."
        )
    if prevalence is None and policy.prevalence and events.mean() > 2 * policy.prevalence:
        raise InputError(
            f"The {policy.kind} is for a prevalence of {policy.prevalence:.3g}, and "
            f"{events.mean():.3g} of the cases in {table.name} have the event. They may be "
            "oversampled, as the study's were: give their true prevalence."
        )
    weights, _ = in_population(events, prevalence)
    return _KnownCases(read.table.take(rows[usable]), events, weights)


def _rule(rule: Rule, cases: _KnownCases) -> tuple[Rule, str]:
    """The recalibrated rule, and what changed."""
    log_odds = rule.predictor.log_odds(cases.table)
    intercept, slope = _fit_line(log_odds, cases.events)
    # Oversampling multiplies every case's odds by the same factor.
    intercept += math.log(cases.weights[cases.events == 1][0] / cases.weights[cases.events == 0][0])
    change = (
        f"Every case's odds are multiplied by {math.exp(intercept):#.3g}; the slope was kept, "
        "since the cases do not show it to be wrong."
        if slope == 1
        else f"The risks were too {'extreme' if slope < 1 else 'alike'}: the log odds are now "
        f"{intercept:.3f} + {slope:.3f} times what they were."
    )
    facts = (
        f"The mean risk was {cases.mean(risk_of(log_odds)):.1%}, and "
        f"{cases.mean(cases.events):.1%} had the event."
    )
    return replace(rule, predictor=rule.predictor.rescaled(intercept, slope)), f"{facts} {change}"


def _fit_line(log_odds: np.ndarray, events: np.ndarray) -> tuple[float, float]:
    """The intercept, and a slope of 1 unless a likelihood ratio test rejects that."""

    def intercept_at(slope: float) -> float:
        reach = 40 + np.abs(slope * log_odds).max()
        return float(
            brentq(lambda x: (risk_of(x + slope * log_odds) - events).sum(), -reach, reach)
        )

    def deviance(slope: float) -> float:
        return float(-2 * log_likelihoods(intercept_at(slope) + slope * log_odds, events).sum())

    best = minimize_scalar(deviance, bounds=(0, _LARGEST_SLOPE), options={"xatol": 1e-8})
    if deviance(1) - best.fun < _CHI_SQUARED_5_PERCENT:
        return intercept_at(1), 1.0
    if best.x < 1e-3:
        raise InputError(
            "In these cases a higher risk does not go with more events, so recalibrating cannot "
            "help. Check how the outcome and the variables are coded, or search again on them."
        )
    return intercept_at(best.x), float(best.x)


def _pathway(pathway: Pathway, cases: _KnownCases) -> tuple[Pathway, str]:
    """Each step is fitted to the cases that reach it, since only they need have its results."""
    reached = pathway.steps_taken(cases.table)
    rules = []
    changes = []
    for number, step in enumerate(pathway.steps, 1):
        own = cases.take(np.flatnonzero(reached >= number))
        rule, change = step.rule, "Too few reach it to judge, so it was kept."
        if own.are_enough:
            rule, change = _rule(rule, own)
        rules.append(rule)
        changes.append(f"Step {number}, {counted(len(own.table), 'case')}: {change}")
    new = pathway.with_rules(rules)
    if (capped := new.meeting_share(cases.table, cases.weights)) is not new:
        new = capped
        changes.append("The thresholds were raised to meet its largest share.")
    steps = list(new.steps)
    reached = new.steps_taken(cases.table)
    acted = new.apply(cases.table).acted
    for k, step in enumerate(steps):
        shares = reached > k, (reached == k + 1) & ~acted, (reached == k + 1) & acted
        share, dismissed, acted_on = map(cases.mean, shares)
        steps[k] = replace(step, share=share, dismissed=dismissed, acted=acted_on)
    return replace(new, steps=tuple(steps)), " ".join(changes)
