"""The two bootstraps that run on request: validation, and the stability of stepwise selection."""

from collections.abc import Callable
from typing import Any

from frugalfit.dashboard.shrink_page.jobs import RESAMPLES
from frugalfit.dashboard.shrink_page.state import ShrinkPageState
from frugalfit.dashboard.shrink_page.widgets import ShrinkView
from frugalfit.dashboard.task import Task
from frugalfit.dashboard.widgets.formatting import digits
from frugalfit.dashboard.widgets.layout import card, hide_if_stale, side_by_side, stack
from frugalfit.dashboard.widgets.run_bar import RunBar
from frugalfit.dashboard.widgets.tables import DataTable, Markup, TableColumn, share_bar, wrapped
from frugalfit.wording import counted

_MEANINGS = {
    "Dxy": "ranking, 1 is perfect",
    "R2": "variation explained",
    "Intercept": "0 is calibrated",
    "Slope": "below 1 is overfitted",
    "Emax": "worst error in a risk",
    "D": "discrimination",
    "U": "unreliability",
    "Q": "quality, D less U",
    "B": "Brier, less is better",
}


def _index_cell(name: str) -> Markup:
    return wrapped(f"{name}: {_MEANINGS[name]}")


def _run_once(task: Task[Any], start: Callable[[], None], describe: Callable[[], str]) -> RunBar:
    return RunBar(task, start, describe, is_finished=lambda: task.value is not None)


class BootstrapChecks(ShrinkView):
    """A table for each bootstrap, with its own Run and Stop."""

    def __init__(self, fits: ShrinkPageState) -> None:
        super().__init__(fits)
        self.indexes = DataTable(
            "Validate the model: how much does it flatter itself?",
            "Apparent: on its own rows. Corrected: with the luck taken out.",
            "validation",
        )
        self.terms = DataTable(
            "How stable is stepwise?",
            "Stepwise drops weak terms one by one. Share: how often resamples keep each.",
            "stepwise_stability",
            page_size=8,
        )
        self._bars = (
            _run_once(fits.validation, fits.validate, self._validation_status),
            _run_once(fits.stability, fits.repeat_stepwise, self._stability_status),
        )
        for table, bar in zip((self.indexes, self.terms), self._bars, strict=True):
            table.__panel__().insert(1, bar)
        self._cards = card(self.indexes), card(self.terms)
        self.layout = stack(side_by_side((self._cards[0], 500), (self._cards[1], 350)))
        self.follow(self.draw, "value", of=fits.validation)
        self.follow(self.draw, "value", of=fits.stability)

    def _validation_status(self) -> str:
        validation = self.fits.validation
        if (table := validation.value) is None:
            return "Resampling…" if validation.running else f"Refits it on {RESAMPLES} resamples."
        failed = table["failed"].max()
        again = self.settings.penalty is None
        penalty = "each choosing its own penalty" if again else "all at your penalty"
        sampled = self.fits.data.study.prevalence is not None
        rate = " At the sample’s own event rate, not the prevalence." * sampled
        return f"{RESAMPLES} resamples, {penalty}." + f" {failed} failed." * bool(failed) + rate

    def _stability_status(self) -> str:
        stability = self.fits.stability
        if (found := stability.value) is None:
            return "Resampling…" if stability.running else f"Repeats it on {RESAMPLES} resamples."
        models = counted(len(found.models), "different model")
        return (
            f"{models} in {found.resamples} resamples; {found.same_choice:.0%} chose the original."
        )

    def draw(self) -> None:
        table = self.fits.validation.value
        stability = self.fits.stability.value
        if table is not None:
            titles = {
                "apparent": "Apparent",
                "corrected": "Corrected",
                "test_sample": "On test",
                "unpenalised_corrected": "No penalty, corrected",
            }
            shown = [
                TableColumn(key, title, digits(".3f"), 26 + 6 * len(title))
                for key, title in titles.items()
                if key in table
            ]
            self.indexes.show(
                table, [TableColumn("index", "Index", _index_cell, align="left"), *shown]
            )
        if stability is not None:
            self.terms.show(
                stability.terms,
                [
                    TableColumn("term", "Term", wrapped, align="left"),
                    TableColumn("kept", "Original", lambda kept: "kept" * kept, 66),
                    TableColumn("share", "Share", share_bar, 104, "left"),
                ],
            )
        for layout, bar, result in zip(self._cards, self._bars, (table, stability), strict=True):
            hide_if_stale(layout, stale=result is None)
            bar.refresh()
