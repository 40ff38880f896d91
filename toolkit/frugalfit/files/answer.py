"""A result's answer in words, for every interface to show."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

from frugalfit.assessment.holdout.verdicts import CASES, Mark, plain
from frugalfit.assessment.holdout.verdicts import expectation as expectation
from frugalfit.display import percent
from frugalfit.errors import InputError
from frugalfit.studies.study import Study
from frugalfit.wording import listed

if TYPE_CHECKING:
    from frugalfit.assessment.holdout.assessment import Assessment
    from frugalfit.pathways.planned import PlannedPathway
    from frugalfit.selection.model import SubsetModel
    from frugalfit.selection.result import Result

OWN_SCORE = "the search's own score"
UTILITY = (
    "Utility is what the decisions gain or lose, less the price of the variables. It is below zero "
    "whenever mistakes and prices outweigh any rewards, even for a rule that saves money: a saving "
    "is the difference between two utilities."
)
SKIPPED = "The assessment was skipped."


class Figure(NamedTuple):
    """One policy's expected utility and its interval, formatted as money."""

    label: str
    utility: str
    interval: str


class Answer(NamedTuple):
    """The sentences that report a result. They hold users' names, so a page must escape them."""

    headline: str
    """What to collect, and what that costs."""
    expectation: str = ""
    """The saving to expect on new cases, or why that is not known."""
    figures: tuple[Figure, ...] = ()
    findings: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()
    """What the data cannot show, and whether the search is unfinished."""
    score: str = ""
    """The search's own score, labelled as such."""

    def __str__(self) -> str:
        parts = [self.headline, self.expectation, *self.findings, *self.cautions, self.score]
        return " ".join(filter(None, parts))


def advice(
    study: Study,
    variables: tuple[str, ...],
    cost: float,
    settled: bool,
    most: int = 30,
    mark: Mark = plain,
) -> str:
    """Say what to collect and what that costs, naming about `most` variables."""
    verb = "Collect" if settled else "Best so far: collect"
    if not variables:
        return f"{verb} {mark('nothing', 'amount')}."
    if len(variables) == most + 1:
        most += 1  # the last name is no longer than "and 1 more"
    names = listed([mark(x, "name") for x in variables], most)
    return f"{verb} {names}, at a cost of {mark(study.money(cost), 'amount')} a case."


def capacity(model: "SubsetModel") -> tuple[str, ...]:
    """Say how `max_share` bears on a model, and what more capacity is worth. Empty with no cap."""
    study = model.study
    if study.max_share is None:
        return ()
    share = percent(study.max_share)
    if not (worth := model.capacity_value):
        return (f"Fewer than {share} of cases are worth acting on, so more capacity adds nothing.",)
    return (
        f"To keep within {share} of cases, the rule acts only when {model.rule().condition}. "
        f"Room for one more percent would gain about {study.money(worth)} a case.",
    )


def _interval_text(study: Study, interval: tuple[float, float]) -> str:
    low, high = interval
    return f"{study.money(low)} to {study.money(high)}" if math.isfinite(low) else "no interval"


def unknown(reason: str) -> str:
    """Say why there is no assessment."""
    return f"What to expect on new cases is not known. {reason}"


def figures(assessment: "Assessment") -> tuple[Figure, ...]:
    """The utility to expect of the winner, of buying nothing and of buying everything."""
    study = assessment.study
    policies = {label: getattr(assessment, name) for name, label in assessment.labels.items()}
    return tuple(
        Figure(label, study.money(policy.utility), _interval_text(study, policy.interval))
        for label, policy in policies.items()
    )


def findings(assessment: "Assessment") -> tuple[str, ...]:
    """The verdicts that are not cautions."""
    cautions = assessment.cautions
    return tuple(verdict for verdict in assessment.verdicts if verdict not in cautions)


def _own_score_text(study: Study, utility: float, whose: str) -> str:
    return (
        f"{OWN_SCORE.capitalize()}{whose} is {study.money(utility)} a case. That only ranks the "
        "models: the best of many scores tends to flatter."
    )


def try_assessing(result: "Result | PlannedPathway", **options: Any) -> "Assessment | str":
    """Assess a result, or return the reason why its data allow no assessment."""
    from frugalfit.assessment.holdout.assess import assess

    try:
        return assess(result, **options)
    except InputError as error:
        return str(error)


def pathway_advice(path: "PlannedPathway", mark: Mark = plain) -> str:
    """Say what a pathway collects for every case and for some, and what that costs."""
    if len(path.steps) == 1:
        return advice(path.study, path.variables, path.mean_spending, True, mark=mark)
    first = listed([mark(name, "name") for name in path.steps[0].variables], 30)
    return (
        f"Collect {first} for every case, and more for {percent(path.steps[1].share, 0)} of them, "
        f"at a mean cost of {mark(path.study.money(path.mean_spending), 'amount')} a case."
    )


def pathway_saving(assessment: "Assessment", path: "PlannedPathway", mark: Mark = plain) -> str:
    """Say what a pathway saves over the best fixed rule on new cases, with its interval."""
    study = assessment.study
    gain = assessment.over_fixed
    assert gain is not None
    if len(path.steps) == 1 and not path.given:
        if path.options.steps == 1:
            return "With one step, this is the best rule that measures the same for everyone."
        return "Further steps gain nothing here, so measure the same things for everyone."
    verb = "saves" if gain.value >= 0 else "loses"
    low, high = gain.interval
    span = _interval_text(study, (low, high) if gain.value >= 0 else (-high, -low))
    subject = "this choice" if len(path.steps) == 1 else "measuring in steps"
    sentence = (
        f"{CASES[assessment.held_out]}, {subject} {verb} "
        f"{'' if low > 0 or high < 0 else 'an estimated '}"
        f"{mark(study.money(abs(gain.value)), 'amount')} a case "
        f"{mark(f'(95% interval: {span})', 'aside')} against the best rule that measures the same "
        "things for everyone"
    )
    return sentence + ("." if low > 0 or high < 0 else ", though the data cannot rule out chance.")


def answer(
    result: "Result", assessment: "Assessment | str", path: "PlannedPathway | None" = None
) -> Answer:
    """Put a result or its pathway into words, given its assessment or why there is none."""
    study = result.study
    settled = result.finished and not result.provisional
    status = () if settled else (result.status,)
    if not result.ranking:
        return Answer("No model has been scored yet.", cautions=status)
    best = result.model()
    headline = pathway_advice(path) if path else advice(study, best.variables, best.cost, settled)
    if not (path or best).variables:
        headline += f" {(path or best.rule()).instructions}"
    other_rule = not isinstance(assessment, str) and assessment.held_out == "period"
    score = _own_score_text(study, (path or best).utility, " of the winner" * other_rule)
    if isinstance(assessment, str):
        return Answer(
            headline, unknown(assessment), (), capacity(best), cautions=status, score=score
        )
    return Answer(
        headline,
        expectation(assessment),
        figures(assessment),
        findings(assessment) + capacity(best),
        status + assessment.cautions,
        score,
    )
