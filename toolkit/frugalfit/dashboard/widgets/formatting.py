"""Phrases and figures that several parts of the dashboard use."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from html import escape

from frugalfit.dashboard.widgets.layout import tag
from frugalfit.display import money
from frugalfit.plots.style import variable_list
from frugalfit.selection.model import SubsetModel
from frugalfit.studies.study import Study
from frugalfit.wording import listed


def true_minus(figures: str) -> str:
    """Give a minus sign to each negative figure in a text."""
    return re.sub("(?<![^ ])-", "−", figures)


def digits(pattern: str) -> Callable[[float], str]:
    """Writes a number in this format, and nothing for one that is missing or infinite."""
    return lambda x: true_minus(format(float(x), f"z{pattern}")) if math.isfinite(x) else ""


def amount(number: float) -> str:
    """Money for a column whose heading has the unit."""
    return true_minus(money(number, "")) if math.isfinite(number) else ""


def priced(study: Study, number: float) -> str:
    """Money with its currency, and a true minus sign."""
    return true_minus(study.money(number))


def signed(name: str, text: str, currency: str, style: str = "") -> str:
    """As `tag`, for text with amounts in it. Each gets a true minus sign, which a browser would
    otherwise leave behind at the end of a line, so that a loss reads as a gain."""
    negative = rf"(?<![^ (])[-−]((?:{re.escape(escape(currency))})?\d[\d,.]*)"
    markup = re.sub(negative, r'<span class="unbroken">−\1</span>', escape(text))
    return f'<{name} class="{style}">{markup}</{name}>'


def collect(names: Sequence[str], cost: str, most: int) -> str:
    """Markup that opens a sentence: what to collect, naming `most` variables, and for how much."""
    if not names:
        return "Collect <b>nothing</b>"
    marked = listed([tag("span", name, "name") for name in names], most)
    return f"Collect {marked}, for {tag('b', cost)} a case"


def described(
    names: tuple[str, ...], best: tuple[str, ...], label: str, room: int, most: int | None = None
) -> str:
    """A model's variables or, beyond `room` characters, how it differs from the best if that is
    shorter. `label` names the best, and `most` cuts each difference short."""
    whole = variable_list(names)
    added = [x for x in names if x not in best]
    dropped = [x for x in best if x not in names]
    changes = [
        f"{word} {listed(x, most or len(x))}"
        for word, x in [("with", added), ("without", dropped)]
        if x
    ]
    difference = f"As {label}, {'; '.join(changes)}"
    return difference if changes and len(whole) > max(room, len(difference)) else whole


def cutoff_in_use(model: SubsetModel) -> float:
    """The risk above which a model's rule acts, or NaN where each case has its own."""
    study = model.study
    return model.rule().cutoff if study.max_share and not study.amounts else model.cutoff


def outcome_words(study: Study) -> tuple[str, str]:
    """What to call a case with the event, and one without."""
    if str(study.event).lower() in ("1", "true", "yes"):
        return f"{study.outcome}: yes", f"{study.outcome}: no"
    return f"{study.outcome}: {study.event}", f"{study.outcome}: not {study.event}"


def next_step(study: Study) -> str:
    """What the user has yet to give before there can be an answer, if anything."""
    if not study.variables:
        return "To start, give each column that you could collect a price, on the Data page."
    if study.payoffs is None:
        return "To start, fill in the two boxes under “What mistakes cost”, in the sidebar."
    return ""


def figures(pairs: Iterable[tuple[str, str]], style: str = "") -> str:
    """A row of figures, each above its label."""
    parts = (f'<div class="figure"><b>{escape(x)}</b>{tag("span", y)}</div>' for x, y in pairs)
    return f'<div class="figures {style}">{"".join(parts)}</div>'
