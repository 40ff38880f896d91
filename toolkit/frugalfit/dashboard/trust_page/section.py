"""A part of the Trust page, which shows one finding or says why it is not there yet."""

from typing import Any, Generic, TypeVar

import pandas as pd
import panel as pn

from frugalfit.assessment.analysis import Analysis
from frugalfit.dashboard.widgets.formatting import signed
from frugalfit.dashboard.widgets.layout import card, hide_if_stale, html, side_by_side, stack, tag
from frugalfit.dashboard.widgets.tables import Markup, wrapped

T = TypeVar("T")


class Section(Generic[T]):
    """A card headed by a question. Subclasses write `draw` and `summary_html`.

    The body is added with the first finding. It then stays, so that an edit moves nothing.
    """

    def __init__(self, question: str, body: Any) -> None:
        self.found: T | None = None
        self._question = question
        self.summary = html()
        self.body = stack(body, margin=(4, 0, 0, 0))
        self.layout = card(self.summary)

    def show(self, found: T | None, placeholder: str) -> None:
        """Draw a finding, or show the markup `placeholder` if there is none."""
        if found is not None and found is not self.found:
            self.draw(found)
            if self.body not in self.layout:
                self.layout.append(self.body)
        self.found = found
        summary = placeholder if found is None else self.summary_html(found)
        # Room for two lines, so that the page does not jump when they come.
        room = f'<div style="min-height:40px">{summary}</div>'
        self.summary.object = tag("h2", self._question) + room
        hide_if_stale(self.body, stale=found is None)

    def fold(self, request: str) -> None:
        """Take the body away, and ask for what the section needs."""
        self.show(None, tag("p", request, "caption"))
        if self.body in self.layout:
            self.layout.remove(self.body)

    def draw(self, found: T) -> None:
        """Fill the body."""
        raise NotImplementedError

    def summary_html(self, found: T) -> str:
        """The answer to the question, in a sentence or two. `draw` has run by then."""
        raise NotImplementedError


def analysis_html(found: Analysis, *remarks: str) -> str:
    """The headline of an analysis, above a caption of these remarks and its own notes."""
    notes = " ".join([*remarks, *found.notes])
    return signed("p", found.headline, found.study.currency) + tag("p", notes, "caption")


def two_columns(left: Any, right: Any, widths: tuple[int, int] = (450, 390)) -> pn.Row:
    return side_by_side((stack(left), widths[0]), (stack(right), widths[1]), gap=24)


def item_cells(table: pd.DataFrame) -> list[Markup]:
    """The names of variables and shared fees, with the latter marked as in the sidebar."""
    return [
        wrapped(name, "shared" * (kind != "variable"))
        for name, kind in zip(table["name"], table["kind"], strict=True)
    ]
