"""An assessment in sentences, each of which claims only what its held-out cases show."""

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from frugalfit.studies.study import Study
from frugalfit.wording import counted, listed

if TYPE_CHECKING:
    from frugalfit.assessment.holdout.assessment import Assessment, HeldOutPolicy
    from frugalfit.assessment.holdout.cases import Estimate

FEW_CASES = 20
"""With fewer held-out events, non-events or groups, an interval is itself only a rough guide."""
LABELS = {"chosen": "this choice", "nothing": "buying nothing", "everything": "buying everything"}
_UNPRICED = {"nothing": "using nothing", "everything": "using everything"}
_PATHWAY = {"chosen": "the pathway", "fixed": "the best fixed rule"}
_EARLIER_RULE = "the earlier rows' rule"


class Verdict(NamedTuple):
    """A caution says what the data cannot show, or what speaks against the winner."""

    text: str
    is_caution: bool = False


def labels(found: "Assessment") -> dict[str, str]:
    """What to call each of the policies."""
    names = LABELS if found.has_prices else LABELS | _UNPRICED
    names = names | (_PATHWAY if found.fixed else {})
    return names | ({"chosen": _EARLIER_RULE} if found.held_out == "period" else {})


def expectation(
    found: "Assessment", utility: str, mark: Callable[[str, str], str] = lambda text, _: text
) -> str:
    """The sentence that reports the utility, given as text. `mark` formats each "name" in it."""
    if found.held_out == "folds":
        return f"On new cases, expect a utility of {utility}."
    names = listed([mark(name, "name") for name in found.chosen.variables], 30)
    uses = f"which uses {names or 'no variable'}"
    if found.held_out == "test":
        return f"On new cases, expect a utility of {utility} from {_subject(found)}, {uses}."
    return f"On the later cases, {_EARLIER_RULE}, {uses}, had a utility of {utility}."


def amount_text(study: Study, amount: "Estimate") -> str:
    low, high = amount.interval
    span = f"95% interval {study.money(low)} to {study.money(high)}"
    return f"{study.money(amount.value)} a case ({span if math.isfinite(low) else 'no interval'})"


def verdicts(found: "Assessment") -> Iterator[Verdict]:
    if found.fixed and found.over_fixed:
        yield _against_fixed(found, found.fixed, found.over_fixed)
    yield from _against_nothing(found)
    if found.fixed or found.chosen.variables != found.study.candidates:
        yield _comparison(found, labels(found)["everything"], found.over_everything)
    if found.trees_are_better:
        yield Verdict(trees_text(found))
    if found.close_rivals:
        yield Verdict(_rivals_text(found), True)
    events = int(found.cases.y.sum())
    counts = {"event": events, "non-event": found.cases.y.size - events}
    if found.cases.groups is not None:
        counts["group"] = len(set(found.cases.groups.tolist()))
    if scarce := [counted(count, noun) for noun, count in counts.items() if count < FEW_CASES]:
        yield Verdict(
            f"With only {listed(scarce)} to judge by, even the intervals are rough.", True
        )
    yield from (Verdict(note, True) for note in found.notes)


def _subject(found: "Assessment") -> str:
    if found.held_out == "period":
        return _EARLIER_RULE
    return _PATHWAY["chosen"] if found.fixed else "the winner"


def _against_fixed(found: "Assessment", fixed: "HeldOutPolicy", gain: "Estimate") -> Verdict:
    if (fixed.flagged == found.chosen.flagged).all() and (fixed.cost == found.chosen.cost).all():
        return Verdict("Further steps gained nothing: the pathway is the best fixed rule.")
    return _comparison(found, _PATHWAY["fixed"], gain)


def _comparison(found: "Assessment", other: str, gain: "Estimate") -> Verdict:
    subject = _subject(found)
    amount = amount_text(found.study, gain)
    if gain.interval[0] > 0:
        return Verdict(f"{subject.capitalize()} beats {other} by {amount}.")
    if gain.interval[1] < 0:
        other = other[0].upper() + other[1:]
        return Verdict(f"{other} does better: {subject} gains {amount} over it.", True)
    return Verdict(
        f"The data cannot show that {subject} beats {other}: its gain is {amount}.", True
    )


def _against_nothing(found: "Assessment") -> Iterator[Verdict]:
    study = found.study
    if found.spends:
        text, is_caution = _comparison(found, labels(found)["nothing"], found.over_nothing)
        text += f" {nothing_text(found)}"
        if is_caution and (dear := [x for x in study.required if study.costs.total([x]) > 0]):
            text += f" It is not allowed while the study requires {listed(dear)}."
        yield Verdict(text, is_caution)
        return
    search = "The search of the earlier rows" if found.held_out == "period" else "The search"
    yield Verdict(f"{search} found nothing worth {'buying' if found.has_prices else 'using'}.")
    # A rule of no variable is itself constant, but the other decision may have done better.
    if found.chosen.variables or found.over_constant.interval[1] < 0:
        yield _comparison(found, _constant_text(found), found.over_constant)


def _constant_text(found: "Assessment") -> str:
    decision = found.study.action if found.constant_acts else found.study.no_action
    return f"giving every case the same decision ({decision})"


def nothing_text(found: "Assessment") -> str:
    """Say what buying nothing means for this study."""
    label = labels(found)["nothing"].capitalize()
    if used := found.nothing.variables:
        return f"{label} means the best rule on what is free, which uses {listed(used, 5)}."
    unhelpful = found.has_prices and found.free
    reason = ", since the free variables did no better" if unhelpful else ""
    return f"{label} means {_constant_text(found)}{reason}."


def trees_text(found: "Assessment") -> str:
    """Say what trees would gain, for an assessment that has measured it."""
    assert found.trees_gain is not None
    gain = amount_text(found.study, found.trees_gain)
    return (
        f"Boosted trees on the same variables beat {_subject(found)} by {gain}, but cannot be "
        "applied by hand. To use them, set the learner to trees."
    )


def _rivals_text(found: "Assessment") -> str:
    rival = found.close_rivals[0]
    wins = f"{found.choices.count(found.variables)} of {len(found.choices)}"
    if rival.saving:
        difference = f"and costs {found.study.money(rival.saving)} a case less"
        advice = "Take that one if you would rather spend less"
    else:
        difference = f"yet decides {rival.differing:.0%} of cases differently"
        advice = "Take whichever is easier to collect"
    model = _model_text(rival.variables, found.variables)
    return (
        f"The data cannot tell the best models apart. The winner won {wins} repeated searches; "
        f"{model} scores within chance of it, {difference}. "
        f"{advice}, or add cases to settle it."
    )


def _model_text(variables: tuple[str, ...], winner: tuple[str, ...]) -> str:
    """Name a model by its variables or by its difference from the winner, whichever is shorter."""
    changes = {
        "drops": [name for name in winner if name not in variables],
        "adds": [name for name in variables if name not in winner],
    }
    if len(variables) <= sum(map(len, changes.values())):
        return f"the model of {listed(variables) or 'no variable'}"
    moves = (f"{verb} {listed(names)}" for verb, names in changes.items() if names)
    return f"the model that {' but '.join(moves)}"
