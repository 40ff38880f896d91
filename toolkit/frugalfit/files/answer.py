"""A result's answer in words, for every interface to show."""

from typing import TYPE_CHECKING, NamedTuple

from frugalfit.studies.wording import counted, listed

if TYPE_CHECKING:
    from frugalfit.selection.result import Result


class Answer(NamedTuple):
    """Plain text that holds users' names, so a page must escape it."""

    headline: str
    """What to collect, and what that costs."""
    worth: str
    """What it gains, and whose figure that is."""
    caveat: str
    """Empty unless the search is unfinished or provisional."""

    def __str__(self) -> str:
        return " ".join(filter(None, self))


def answer(result: "Result") -> Answer:
    study, money = result.study, result.study.money
    caveat = "" if result.finished and not result.provisional else result.status
    if not result.ranking:
        return Answer("No model has been scored yet.", "", caveat)
    best = result.model()
    if best.variables:
        names = listed(best.variables, most=30)
        headline = f"Collect {names}, at a cost of {money(best.cost)} a case."
    else:
        headline = f"Collect nothing. {best.rule().instructions}"
    rivals = {study.candidates: f"all {counted(len(study.candidates), 'variable')}", (): "nothing"}
    gaps = {
        words: best.utility - result.model(variables).utility
        for variables, words in rivals.items()
        if variables != best.variables
    }
    against = listed(
        f"{money(abs(gap))} {'better' if gap >= 0 else 'worse'} than collecting {words}"
        for words, gap in gaps.items()
    )
    worth = f"By the search's own score its utility is {money(best.utility)} a case"
    if against:
        worth += f": {against}. Expect less on new cases: the best of many scores is flattering"
    return Answer(headline, f"{worth}.", caveat)
