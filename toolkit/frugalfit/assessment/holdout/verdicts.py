"""An assessment in sentences, each of which claims only what its held-out cases show."""

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from frugalfit.assessment.holdout.performance import miscalibration_text
from frugalfit.studies.study import Study
from frugalfit.wording import counted, listed, quoted

if TYPE_CHECKING:
    from frugalfit.assessment.holdout.assessment import Assessment, HeldOutPolicy
    from frugalfit.assessment.holdout.cases import Estimate

FEW_CASES = 20
"""With fewer held-out events, non-events or groups, an interval is itself only a rough guide."""
LABELS = {"chosen": "this choice", "nothing": "buying nothing", "everything": "buying everything"}
_UNPRICED = {"nothing": "using nothing", "everything": "using everything"}
_PATHWAY = {"chosen": "the pathway", "fixed": "the best fixed rule"}
CASES = {"folds": "On new cases", "period": "On the later cases", "test": "On the other table"}
_EARLIER_RULE = "the earlier rows' rule"

Mark = Callable[[str, str], str]
"""Formats a piece of a sentence, given its role: "name", "amount", "aside" or "text".

All of a user's text passes through it, so a page can escape that text here.
"""


class Verdict(NamedTuple):
    """A caution says what the data cannot show, or what speaks against the winner."""

    text: str
    is_caution: bool = False


def labels(found: "Assessment") -> dict[str, str]:
    """What to call each of the policies."""
    names = LABELS if found.has_prices else LABELS | _UNPRICED
    names = names | (_PATHWAY if found.fixed else {})
    return names | ({"chosen": _EARLIER_RULE} if found.held_out == "period" else {})


def plain(text: str, _: str) -> str:
    """The `Mark` that changes nothing."""
    return text


def expectation(found: "Assessment", mark: Mark = plain) -> str:
    """The sentence that reports what the choice saves, with its interval."""
    study = found.study
    saving = found.saving
    is_past = found.held_out != "folds"
    opening = "On new cases, expect it to"
    if is_past:
        names = listed([mark(name, "name") for name in found.chosen.variables], 30)
        opening = (
            f"{CASES[found.held_out]}, {_subject(found)}, which uses {names or 'no variable'},"
        )
    against = labels(found)["nothing"] if found.spends else _constant_text(found)
    if found.spends and found.nothing.variables:
        against = "using only what is free"
    against = mark(against, "text")
    if saving.value == 0:
        return f"{opening} {'did' if is_past else 'do'} no better than {against}."
    verbs = ("save", "saved") if saving.value > 0 else ("lose", "lost")
    amount = mark(study.money(abs(saving.value)), "amount")
    low, high = sorted(math.copysign(1, saving.value) * end for end in saving.interval)
    interval = mark(f"({_span_text(study, low, high)})", "aside")
    net = ", after its cost" * (found.spends and found.has_prices)
    said = f"{opening} {verbs[is_past]} {amount} a case {interval} against {against}{net}."
    return said + " It may be better to buy nothing." * (bool(net) and saving.value < 0)


def _span_text(study: Study, low: float, high: float) -> str:
    if not math.isfinite(low):
        return "no interval"
    return f"95% interval {study.money(low)} to {study.money(high)}"


def amount_text(study: Study, amount: "Estimate") -> str:
    return f"{study.money(amount.value)} a case ({_span_text(study, *amount.interval)})"


def verdicts(found: "Assessment") -> Iterator[Verdict]:
    if found.fixed and found.over_fixed:
        yield _against_fixed(found, found.fixed, found.over_fixed)
    yield from _against_nothing(found)
    if found.fixed or found.chosen.variables != found.study.candidates:
        yield _against_everything(found)
    if found.saving_in_folds:
        yield _against_folds(found, found.saving_in_folds)
    if miscalibration := miscalibration_text(found.calibration):
        yield Verdict(miscalibration, True)
    if found.held_out == "folds" and found.date_columns:
        yield Verdict(
            "These figures mix earlier and later cases, so they cannot show whether the rule "
            f"lasts. To judge it on the latest cases, take {quoted(found.date_columns[0])} as the "
            "period.",
            True,
        )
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


def _against_everything(found: "Assessment") -> Verdict:
    """Compare with the full model. A tie is no caution, since the choice is the simpler one."""
    other = labels(found)["everything"]
    gain = found.over_everything
    if gain.interval[0] <= 0 <= gain.value:
        subject = _subject(found).capitalize()
        return Verdict(
            f"{subject} does as well as {other}, as far as the data can tell: its gain is "
            f"{amount_text(found.study, gain)}."
        )
    return _comparison(found, other, gain)


def _against_folds(found: "Assessment", promised: "Estimate") -> Verdict:
    """Compare the saving on later or other cases with what random folds promised."""
    saving = found.saving
    text = f"Random folds promised a saving of {amount_text(found.study, promised)}."
    cases = "The later cases" if found.held_out == "period" else "The other table's cases"
    margin = math.hypot(promised.value - promised.interval[0], saving.interval[1] - saving.value)
    if promised.value - saving.value > margin:
        return Verdict(f"{text} {cases} fall short of that by more than chance explains.", True)
    return Verdict(f"{text} {cases} do not fall clearly short of that.")


def _against_baseline(found: "Assessment", other: str) -> Verdict:
    """Say whether the saving is clear. The headline has its figures."""
    subject = _subject(found)
    low, high = found.saving.interval
    if low > 0:
        return Verdict(f"{subject.capitalize()} beats {other} by more than chance explains.")
    if high < 0:
        return Verdict(f"{other[0].upper()}{other[1:]} does better than {subject}.", True)
    return Verdict(f"The data cannot show that {subject} beats {other}.", True)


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
        text, is_caution = _against_baseline(found, labels(found)["nothing"])
        text += f" {nothing_text(found)}"
        if is_caution and (dear := [x for x in study.required if study.costs.total([x]) > 0]):
            text += f" It is not allowed while the study requires {listed(dear)}."
        yield Verdict(text, is_caution)
        return
    search = "The search of the earlier rows" if found.held_out == "period" else "The search"
    yield Verdict(f"{search} found nothing worth {'buying' if found.has_prices else 'using'}.")
    # A rule of no variable is itself constant, but the other decision may have done better.
    if found.chosen.variables or study.amounts or found.over_constant.interval[1] < 0:
        yield _against_baseline(found, _constant_text(found))


def _constant_text(found: "Assessment") -> str:
    decision = found.study.action if found.constant_acts else found.study.no_action
    return f"giving every case the same decision ({decision})"


def nothing_text(found: "Assessment") -> str:
    """Say what buying nothing means for this study."""
    label = labels(found)["nothing"].capitalize()
    is_constant = found.nothing.flagged.all() or not found.nothing.flagged.any()
    amounts = () if is_constant else found.study.amounts
    if used := tuple(dict.fromkeys([*found.nothing.variables, *amounts])):
        return f"{label} means the best rule on what is free, which uses {listed(used, 5)}."
    unhelpful = found.has_prices and found.free
    reason = ", since the free variables did no better" if unhelpful else ""
    return f"{label} means {_constant_text(found)}{reason}."


def basis_text(found: "Assessment") -> str:
    """Say whose decisions the performance figures describe."""
    text = f"Judged on {found.basis}."
    if found.held_out == "folds" and set(found.choices) != {found.variables}:
        text += " Each fold chose its own variables, and the intervals allow for how they differ."
    if found.fixed:
        text += " A case's risk is the one at which the pathway stopped."
    return text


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
