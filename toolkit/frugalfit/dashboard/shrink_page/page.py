"""The Shrink page: penalise the full model, then approximate it (Harrell 2001)."""

from typing import Any

from frugalfit.dashboard.shrink_page.approximation import ApproximationView
from frugalfit.dashboard.shrink_page.bootstrap_checks import BootstrapChecks
from frugalfit.dashboard.shrink_page.penalty_choice import PenaltyChoice, PenaltySlider
from frugalfit.dashboard.shrink_page.penalty_plots import PenaltyPlots
from frugalfit.dashboard.shrink_page.settings import ShrinkSettings
from frugalfit.dashboard.shrink_page.state import ShrinkPageState
from frugalfit.dashboard.view import Page
from frugalfit.decisions.rule import Rule
from frugalfit.errors import InputError
from frugalfit.models.penalized.penalize import PenalizedModel, penalize


class ShrinkPage(Page, ShrinkSettings):
    """Its parameters and its widgets move each other. `model()` and `rule()` are what it shows."""

    def build(self) -> list[Any]:
        self.bench = bench = ShrinkPageState(self.state, self)
        self.opening = PenaltyChoice(bench)
        self.penalty_bar = PenaltySlider(bench)
        self.shrinking = PenaltyPlots(bench)
        self.simplifying = ApproximationView(bench)
        self.checking = BootstrapChecks(bench)
        settings = ["source", "seed", "knots", "chosen_by", "penalty", "by_price", "rival", "shown"]
        self.param.watch(self._react, settings, precedence=1)
        self.follow(bench.update, "study")
        parts = self.opening, self.penalty_bar, self.shrinking, self.simplifying, self.checking
        return [part.layout for part in parts]

    def _react(self, *events: Any) -> None:
        changed = {event.name for event in events}
        if changed & {"source", "chosen_by"} and "penalty" not in changed:
            self.penalty = None
        if self.shown:
            self.bench.update()
        else:
            self.bench.pause()

    def wait(self) -> None:
        """Block until the results match the settings."""
        self.bench.update()
        self.bench.wait()
        for result in (self.bench.basis, self.bench.shrunk, self.bench.simplified):
            if result.answer is None:
                raise InputError(result.job.error or "The fit was stopped. Press Run to fit again.")

    def model(self) -> PenalizedModel:
        """The full model at the slider's penalty."""
        self.wait()
        study = self.bench.subject.study
        shrunk = self.bench.shrunk.answer
        if shrunk.model.study is study:
            return shrunk.model
        # A change of prices refits nothing on the page, but a model carries its prices.
        chosen_by = None if self.chosen_by == "auto" else self.chosen_by
        return penalize(study, chosen_by if self.penalty is None else self.penalty)

    def rule(self) -> Rule:
        """The approximation that has the chosen accuracy."""
        self.wait()
        return self.bench.rule()
