"""A rule or a pathway as expressions that give the columns of `predict`."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from frugalfit.decisions.cases.new_cases import NO_DECISION, NOTHING_FILLED
from frugalfit.decisions.exports.expressions import (
    Computed,
    Expression,
    Input,
    all_of,
    any_of,
    call,
    case,
    negated,
    total,
)
from frugalfit.decisions.exports.inputs import Variable, read_variable
from frugalfit.decisions.exports.log_odds import log_odds_of
from frugalfit.decisions.pathway import MEASURE, Pathway
from frugalfit.decisions.policy import Policy
from frugalfit.decisions.rule import Rule
from frugalfit.studies.payoffs import CELLS, Amount
from frugalfit.wording import named, quoted


class Translation(NamedTuple):
    """What a case must give, and the expression for each column of `predict`."""

    inputs: tuple[Input, ...]
    results: dict[str, Expression]


class _Route(NamedTuple):
    """Where a case has got to: for each variable whether it was bought, and what follows."""

    bought: Mapping[str, Expression]
    risk: Expression
    decision: Expression
    step: Expression = None
    measure: Expression = None


def translate(policy: Policy, finished: bool = False) -> Translation:
    """The policy's expressions. `finished` is as for `Pathway.predict`."""
    codings = policy.inputs.codings
    variables = {x.name: read_variable(x, policy.readings.get(x.name)) for x in codings}
    if isinstance(policy, Pathway):
        route = _follow(policy, variables, finished)
    else:
        assert isinstance(policy, Rule)
        risk = _risk(policy, variables, "risk")
        acts = _acts(policy, _score(policy, risk, variables))
        decision = case((acts, policy.action), otherwise=policy.no_action)
        route = _Route(dict.fromkeys(policy.variables, True), risk, decision)
    bought = [(name, variables[name], route.bought[name]) for name in policy.encoding.variables]
    others = (case((x, one.fault), otherwise="") for k, one, x in bought if k not in policy.amounts)
    faults = _listing("faults", [*_amount_faults(policy, variables), *others])
    empty = all_of(
        bool(policy.readings),
        not policy.amounts or call("=", faults, ""),
        any_of(*(x for _, _, x in bought)),
        *(any_of(negated(x), one.blank) for _, one, x in bought),
    )
    reason = Computed("objection", case((empty, NOTHING_FILLED), otherwise=faults))
    undecided = call("<>", reason, "")
    blanks = {name: all_of(x, one.blank) for name, one, x in bought}
    results = {
        "risk": case((undecided, None), otherwise=route.risk),
        "decision": case((undecided, NO_DECISION), otherwise=route.decision),
    }
    if isinstance(policy, Pathway):
        results["step"] = route.step
        results["measure"] = case((undecided, ""), otherwise=route.measure)
    results["filled"] = case((undecided, ""), otherwise=_names("blanks", blanks))
    results["reason"] = reason
    names = dict.fromkeys([*policy.amounts, *route.bought])
    return Translation(tuple(variables[name].input for name in names), results)


def _payoffs(policy: Policy, variables: Mapping[str, Variable]) -> list[Expression]:
    """A case's tp, fn, fp and tn."""
    given = (getattr(policy.payoffs, cell) for cell in CELLS)
    return [
        call("+", call("*", x.times, variables[x.column].value), x.plus)
        if isinstance(x, Amount)
        else x
        for x in given
    ]


def _amount_faults(policy: Policy, variables: Mapping[str, Variable]) -> Iterator[Expression]:
    """As `NewCases.with_amounts`."""
    if not policy.amounts:
        return
    for name in policy.amounts:
        blank = f"; {quoted(name)} is blank, and the decision needs this amount"
        yield case((variables[name].blank, blank), otherwise=variables[name].fault)
    tp, fn, fp, tn = _payoffs(policy, variables)
    pays = any_of(*(all_of(call(">", x, tp), call(">", x, tn)) for x in (fn, fp)))
    known = (variables[name].usable for name in policy.amounts)
    reason = f"; {named(policy.amounts)} makes a mistake pay better than either right decision"
    yield case((all_of(*known, pays), reason), otherwise="")


def _score(rule: Rule, risk: Computed, variables: Mapping[str, Variable]) -> Expression:
    """As `Rule.scores`. With an amount that cannot be used, it is 0."""
    if rule.min_gain is None:
        return risk

    def expected(label: str, stake: Expression, chance: Expression) -> Computed:
        loss = case((call(">", stake, 0), call("*", chance, stake)), otherwise=0)
        return Computed(label, loss)

    tp, fn, fp, tn = _payoffs(rule, variables)
    miss = expected("loss if left", call("-", tp, fn, rule.min_gain), risk)
    stake = call("+", call("-", tn, fp), rule.min_gain)
    both = call("+", miss, expected("loss if acted on", stake, call("-", 1, risk)))
    known = all_of(*(variables[name].usable for name in rule.amounts))
    weighted = case((all_of(known, call(">", both, 0)), call("/", miss, both)), otherwise=0)
    return Computed(f"weighted {risk.label}", weighted)


def _risk(rule: Rule, variables: Mapping[str, Variable], label: str) -> Computed:
    # Some databases refuse an exponential that overflows or underflows.
    log_odds = call("clip", log_odds_of(rule.predictor, variables), -700, 700)
    return Computed(label, call("/", 1, call("+", 1, call("exp", call("-", 0, log_odds)))))


def _acts(rule: Rule, score: Expression) -> Expression:
    return rule.cutoff == 0 or call(">", score, rule.cutoff)


def _follow(pathway: Pathway, variables: Mapping[str, Variable], finished: bool) -> _Route:
    """As `Pathway._follow`: a case stops where it is decided, or lacks the next step's results."""
    settled: dict[int, Expression] = {}
    stops: list[tuple[Expression, Expression]] = []
    outcomes: list[tuple[int, Expression, Expression]] = []
    for number, step in enumerate(pathway.steps, 1):
        unmeasured = not finished and any_of(*(variables[x].unmeasured for x in step.variables))
        risk = _risk(step.rule, variables, f"risk at step {number}")
        score = _score(step.rule, risk, variables)
        acts = _acts(step.rule, score)
        dismisses = number == len(pathway.steps) or call("<=", score, step.low)
        settled[number] = any_of(acts, dismisses)
        stops += [(unmeasured, number - 1), (settled[number], number)]
        decision = case((acts, pathway.action), (dismisses, pathway.no_action), otherwise=MEASURE)
        outcomes.append((number, risk, decision))
    done = Computed("steps done", case(*stops, otherwise=None))
    numbered = [(k, name) for k, step in enumerate(pathway.steps) for name in step.variables]
    decided = any_of(*(all_of(call("=", done, number), x) for number, x in settled.items()))
    next_step = Computed("next step", case((decided, -1), otherwise=done))
    due = {
        name: all_of(not finished, call("=", next_step, k), variables[name].unmeasured)
        for k, name in numbered
    }
    return _Route(
        {name: call(">", done, k) for k, name in numbered},
        case(*((call("=", done, k), risk) for k, risk, _ in outcomes), otherwise=None),
        case(*((call("=", done, k), words) for k, _, words in outcomes), otherwise=MEASURE),
        done,
        _names("due", due),
    )


def _names(label: str, conditions: Mapping[str, Expression]) -> Expression:
    """The names whose conditions hold, with commas between them."""
    return _listing(label, [case((x, f", {name}"), otherwise="") for name, x in conditions.items()])


def _listing(label: str, texts: list[Expression]) -> Expression:
    """Texts that are empty or start with a separator of two characters, joined."""
    texts = [text for text in texts if text != ""]
    return call("from", total(label, texts, "join"), 3) if texts else ""
