"""A policy as a card of small whole points, and what that simplification costs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from html import escape
from itertools import groupby

import numpy as np
import pandas as pd
from scipy.special import logit

from frugalfit.decisions.cases.case_mix import CaseMix
from frugalfit.decisions.exports.card_decisions import decisions_at
from frugalfit.decisions.exports.card_scores import CardPredictor
from frugalfit.decisions.pathway import Pathway
from frugalfit.decisions.policy import Policy
from frugalfit.decisions.risks import risk_of
from frugalfit.decisions.rule import Rule
from frugalfit.decisions.utility import case_payoffs, in_population
from frugalfit.display import money
from frugalfit.errors import InputError
from frugalfit.studies.cleaning.outcomes import known_outcomes
from frugalfit.tables.disk import FilePath, write_atomically
from frugalfit.tables.table import Table, TableSource
from frugalfit.wording import counted, find_name, listed, whole_number

_SIMULATED_CASES = 40_000
_STYLE = """
.frugalfit-card { max-width: 60em; overflow-wrap: break-word; }
.frugalfit-card p { margin: .5em 0; }
.frugalfit-card section + p { margin-top: 1.5em; }
.frugalfit-card section { display: flex; flex-wrap: wrap; gap: 1em 3em; align-items: start; }
.frugalfit-card table { border-collapse: collapse; }
.frugalfit-card th, .frugalfit-card td { padding: .15em 1.2em .15em 0; text-align: left; }
.frugalfit-card thead th { border-bottom: 2px solid; }
.frugalfit-card tbody { border-bottom: 1px solid #9996; break-inside: avoid; }
.frugalfit-card tbody th { vertical-align: top; }
"""


@dataclass(frozen=True, repr=False)
class Card:
    """Bands and small whole points for a rule, or for each step of a pathway.

    `policy` decides exactly as the card does. `cost` is the payoff per case that it loses against
    the full rule, by that rule's risks, and `disagreement` the share of cases that it decides
    otherwise. `judged_on` says which cases those two figures come from.
    """

    policy: Policy
    cost: float | None
    disagreement: float
    judged_on: str

    @property
    def _scores(self) -> list[CardPredictor]:
        return [x.predictor for x in self.policy.rules if isinstance(x.predictor, CardPredictor)]

    def table(self) -> pd.DataFrame:
        """The points.

        Returns
        -------
        DataFrame
            Each `variable`, its `band` and its `points`. A pathway's has a `step` too.
        """
        return self._by_step([scores.table() for scores in self._scores])

    def risks(self) -> pd.DataFrame:
        """The table from total to risk.

        Returns
        -------
        DataFrame
            Each `total`, its `risk` and its `decision`. A pathway's has a `step` too.
        """
        return self._by_step([self._risks(k) for k in range(len(self._scores))])

    @property
    def threshold(self) -> int | None:
        """The lowest total at which to act, after a pathway's last step. None if no total
        settles that, as where the decision also depends on an amount."""
        if self.policy.amounts:
            return None
        risks = self._risks(len(self._scores) - 1)
        totals = risks["total"][risks["decision"] == self.policy.action]
        return int(totals.min()) if len(totals) else None

    def predict(self, table: TableSource) -> pd.DataFrame:
        """Decide cases as a person with the card would.

        Parameters
        ----------
        table : DataFrame or path
            Cases, as for the rule's own `predict`.

        Returns
        -------
        DataFrame
            Each case's `total`, and then the columns of the rule's `predict`.
        """
        found = self.policy.predict(table)
        cases = self.policy.read(table, self.policy.variables).table
        totals = np.array([scores.totals(cases) for scores in self._scores])
        steps = found["step"].to_numpy() - 1 if "step" in found else 0
        total = pd.Series(totals[steps, np.arange(len(found))], found.index, "Int64")
        found.insert(0, "total", total.mask(found["risk"].isna().to_numpy()))
        return found

    def _by_step(self, tables: list[pd.DataFrame]) -> pd.DataFrame:
        if not isinstance(self.policy, Pathway):
            return tables[0]
        numbered = pd.concat(dict(enumerate(tables, 1)), names=["step", None])
        return numbered.reset_index("step").reset_index(drop=True)

    def _risks(self, k: int) -> pd.DataFrame:
        scores = self._scores[k]
        risk = risk_of(np.array(scores.by_total))
        words = decisions_at(self.policy, k, risk)
        totals = scores.lowest + np.arange(risk.size)
        return pd.DataFrame({"total": totals, "risk": risk, "decision": words})

    def _decisions(self, k: int) -> str:
        """What to do at each total, in a sentence."""
        if amounts := self.policy.amounts:
            lookup = f"Look up the total: the decision also depends on {listed(amounts)}."
            return lookup + f" {self.policy.protocol}" * (len(amounts) > 1)
        runs = list(_runs(self._risks(k), ["decision"]))
        if len(runs) == 1:
            return f"At any total, {runs[0][1]}."
        return " ".join(f"At a total of {totals}, {words}." for totals, words in reversed(runs))

    @property
    def instructions(self) -> str:
        """How to use the card, with a line for each step of a pathway."""
        return "\n".join(self._instruction(k) for k in range(len(self._scores)))

    def _instruction(self, k: int) -> str:
        rule = self.policy.rules[k]
        start = "Add up the points."
        if isinstance(self.policy, Pathway):
            names = self.policy.steps[k].variables
            start = f"Step {k + 1}. Measure {listed(names, len(names)) or 'nothing'}. Add up "
            start += "this step's points, starting again from 0." if k else "the points."
        return f"{start} {self._decisions(k)}{rule.units}"

    @property
    def rounding(self) -> str:
        """What the card loses against the full rule, in a sentence."""
        differs = (
            f"The card and the full {self.policy.kind} decide {self.disagreement:.1%} of cases "
            f"differently, on {self.judged_on}."
        )
        if self.cost is None:
            return differs
        cost = f"about {money(self.cost, self.policy.currency)} a case"
        return f"Rounding costs {cost if self.cost > 1e-9 else 'nothing measurable'}. {differs}"

    @property
    def _heading(self) -> str:
        return f"Card for {self.policy.title or self.policy.outcome}"

    def _shown_risks(self, k: int) -> pd.DataFrame:
        risks = self._risks(k)
        runs = _runs(risks.assign(risk=risks["risk"].map(_percent)), ["risk", "decision"])
        return pd.DataFrame(runs, columns=risks.columns)

    def __repr__(self) -> str:
        parts = [self._heading]
        for k, scores in enumerate(self._scores):
            points = scores.table()
            points["variable"] = points["variable"].mask(points["variable"].duplicated(), "")
            tables = (x.to_string(index=False) for x in (points, self._shown_risks(k)) if len(x))
            parts += [self._instruction(k), *tables]
        return "\n\n".join(filter(None, [*parts, self.rounding, self.policy.note]))

    def _repr_html_(self) -> str:
        return self.body()

    def body(self, with_notes: bool = True) -> str:
        """The card as part of a page. The notes are the rule's own."""
        policy = self.policy
        parts = [f"<h3>{escape(self._heading)}</h3>"]
        about = f"The risk is that {policy.outcome} is {policy.event}. {self.rounding}"
        parts.append(f"<p>{escape(about)}</p>")
        for k, scores in enumerate(self._scores):
            tables = _html(scores.table(), "variable") + _html(self._shown_risks(k), "decision")
            parts.append(f"<p><b>{escape(self._instruction(k))}</b></p><section>{tables}</section>")
        parts += [f"<p>{escape(x)}</p>" for x in (policy.note, policy.about) if x and with_notes]
        classes = "frugalfit-card tex2jax_ignore mathjax_ignore"
        return f'<style>{_STYLE}</style><div class="{classes}">{"".join(parts)}</div>'

    def to_html(self) -> str:
        """The page that `save` writes."""
        head = f'<meta charset="utf-8"><title>{escape(self._heading)}</title>'
        font = "<style>html { font: 10pt system-ui, sans-serif }</style>"
        return f'<!DOCTYPE html>\n<html lang="en">{head}{font}{self.body()}</html>\n'

    def save(self, path: FilePath) -> None:
        """Write the card as a page to print.

        Parameters
        ----------
        path : str or Path
            An .html file.
        """
        write_atomically(path, self.to_html())


def _percent(risk: float) -> str:
    if not 0.001 <= risk <= 0.99:
        return "under 0.1%" if risk < 0.5 else "over 99%"
    return f"{risk:.1%}" if risk < 0.0995 else f"{risk:.0%}"


def _runs(risks: pd.DataFrame, columns: list[str]) -> Iterator[tuple[str, ...]]:
    """Each run of totals that agree in these columns: the totals in words, and the columns."""
    lowest, highest = risks["total"].iloc[[0, -1]]
    for key, rows in groupby(risks[["total", *columns]].to_numpy(), lambda row: tuple(row[1:])):
        first, *_, last = 2 * [row[0] for row in rows]
        if first == last:
            yield str(first), *key
        elif last == highest:
            yield f"{first} or more", *key
        else:
            yield f"{last} or less" if first == lowest else f"{first} to {last}", *key


def _html(table: pd.DataFrame, grouped: str) -> str:
    """A table with a rule under each group of rows. A first column that groups is shown once."""
    groups = []
    for key, group in groupby(table.to_dict("records"), lambda row: row[grouped]):
        rows = [[f"<td>{escape(str(x))}</td>" for x in row.values()] for row in group]
        if grouped == table.columns[0]:
            rows = [row[1:] for row in rows]
            rows[0].insert(0, f'<th rowspan="{len(rows)}">{escape(key)}</th>')
        groups.append(f"<tbody>{''.join('<tr>' + ''.join(x) + '</tr>' for x in rows)}</tbody>")
    heads = "".join(f"<th>{escape(name.capitalize())}</th>" for name in table.columns)
    return f"<table><thead><tr>{heads}</tr></thead>{''.join(groups)}</table>" if groups else ""


def make_card(policy: Policy, table: TableSource | None, bands: int, points: int) -> Card:
    """See `Policy.card`."""
    limits = whole_number(bands, "bands", 2, 20), whole_number(points, "points", 1, 100)
    last = policy.rules[-1]
    inputs = policy.inputs
    given = None if table is None else _usable(policy, table)
    mix = last.case_mix
    if mix is None or not set(inputs.variables) <= set(mix.names):
        if given is None:
            raise InputError(
                "This rule does not say what its cases are like, as a file of version 0.1 does "
                "not. Give a table of cases to choose the card's bands from."
            )
        mix = CaseMix.learn(inputs.codings, inputs.values(given[0]), np.zeros(len(given[0])), None)
    card = _fitted(policy, mix, limits)
    cases, weights = given or (mix.simulate(inputs, _SIMULATED_CASES, 1), None)
    full, rounded = policy.apply(cases), card.apply(cases)
    cost = None
    if policy.payoffs and set(policy.payoffs.columns) <= set(policy.amounts):
        payoffs = policy.payoffs.of_cases(cases.numbers)
        risk = risk_of(last.predictor.log_odds(cases))
        before, after = (case_payoffs(payoffs, risk, x.acted) - x.spending for x in (full, rounded))
        cost = float(np.average(before - after, weights=weights))
    source = "simulated cases like the study's"
    if given:
        source = f"{counted(len(cases), 'case')} of {cases.name}"
    return Card(card, cost, float(np.average(full.acted != rounded.acted, weights=weights)), source)


def _usable(policy: Policy, table: TableSource) -> tuple[Table, np.ndarray]:
    """The cases that can be decided, with weights that undo an oversampling of events."""
    cases = policy.checked(table)
    weights = 1.0 * (cases.reasons() == "")
    if policy.prevalence and find_name(policy.outcome, cases.source.columns):
        known, y = known_outcomes(cases.source, policy.outcome, policy.event)
        weights *= np.bincount(known, in_population(y, policy.prevalence)[0], weights.size)
    if not (rows := np.flatnonzero(weights)).size:
        raise InputError(f"No case of {cases.source.name} can be decided. Predict shows why.")
    return cases.table.take(rows), weights[rows]


def _fitted(policy: Policy, mix: CaseMix, limits: tuple[int, int]) -> Policy:
    """The policy with a card in place of each predictor."""
    cases = mix.simulate(policy.inputs, _SIMULATED_CASES, 0)
    taken = policy.steps_taken(cases) if isinstance(policy, Pathway) else np.ones(len(cases))
    lows = [step.low for step in policy.steps] if isinstance(policy, Pathway) else [0]
    rules: list[Rule] = []
    for k, (rule, low) in enumerate(zip(policy.rules, lows, strict=True)):
        reaching = np.where(taken > k, 1, 0.001)
        scores = rule.scores(risk_of(rule.predictor.log_odds(cases)), cases)
        log_odds = logit(scores.clip(1e-9, 1 - 1e-9))
        edges = [logit(x) for x in (low, rule.cutoff) if 0 < x < 1] or [np.median(log_odds)]
        distance = np.abs(log_odds - np.array(edges)[:, None]).min(axis=0)
        # An error changes a decision only near a threshold.
        weights = reaching / (1 + distance**2)
        margins = tuple(map(mix.margin, rule.encoding.variables))
        values = rule.encoding.values(cases)
        fitted = CardPredictor.fit(rule, margins, values, weights, reaching, limits)
        rules.append(replace(rule, predictor=fitted))
    card = policy.with_rules(rules)
    if policy.max_share is None:
        return card
    # Simulated cases are only roughly like real ones. Near its limit, the share that the full
    # policy takes of them is therefore a better guide than the limit itself.
    share = float(policy.apply(cases).acted.mean())
    card = replace(card, max_share=share if share > policy.max_share / 2 else policy.max_share)
    return replace(card.meeting_share(cases, np.ones(len(cases))), max_share=policy.max_share)
