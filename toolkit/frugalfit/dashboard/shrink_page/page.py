"""The Shrink page: penalise the full model, then approximate it (Harrell 2001)."""

from typing import Any

from frugalfit.dashboard.shrink_page.approximation import ApproximationView
from frugalfit.dashboard.shrink_page.bootstrap_checks import BootstrapChecks
from frugalfit.dashboard.shrink_page.penalty_choice import PenaltyChoice, PenaltySlider
from frugalfit.dashboard.shrink_page.penalty_plots import PenaltyPlots
from frugalfit.dashboard.shrink_page.state import ShrinkPageState, ShrinkSettings, finished_value
from frugalfit.dashboard.view import Page
from frugalfit.decisions.rule import Rule
from frugalfit.models.penalized.penalize import PenalizedModel, penalize


class ShrinkPage(Page, ShrinkSettings):
    """The dashboard's Shrink page: penalise the full model, then approximate it.

    This is the method of Harrell (2001). End a notebook cell with the page to show it. Its
    parameters and its widgets move each other, and `model()` and `rule()` return what it shows.

    Parameters
    ----------
    state : Study or Explorer, optional
        A study, or an explorer whose study and search the page follows. By default, the heart
        example.
    **params
        Initial values of the attributes below.

    Attributes
    ----------
    source : {"study", "splines", "correlated"}
        The study, or one of Harrell's two simulations.
    seed : int or None
        The seed of the simulation's sample.
    knots : {"study", 0, 3, 4, 5}
        The knots of each continuous variable's spline, on this page only. 0 means straight lines.
    chosen_by : {"auto", "aicc", "aic", "bic", "cv"}
        How the best penalty is chosen.
    penalty : float or None
        The slider's penalty. None follows the best one.
    curves : list of str
        The variables whose curves are drawn. If empty, the strongest.
    accuracy : float
        The R² with the full model that the approximation must reach.
    by_price : bool or "forward"
        Whether and how prices decide the order of deletion, as in `approximate`.
    rival : {"stepwise", "lasso", "garrote", "entry"}
        The selection method that the approximation is compared with.

    Examples
    --------
    >>> heart = ff.example("heart")
    >>> page = ff.ShrinkPage(heart.replace(excluded=heart.variables[5:]), penalty=20)
    >>> page.accuracy = 0.5
    >>> page.rule().variables
    ('chest_pain',)
    """

    def build(self) -> list[Any]:
        self.fits = fits = ShrinkPageState(self.state, self)
        # Watched before the views are built, so that the tasks are up to date when those draw.
        settings = ["source", "seed", "knots", "chosen_by", "penalty", "by_price", "rival", "shown"]
        self.param.watch(self._take_settings, settings)
        self.penalty_choice = PenaltyChoice(fits)
        self.penalty_slider = PenaltySlider(fits)
        self.penalty_plots = PenaltyPlots(fits)
        self.approximation = ApproximationView(fits)
        self.checks = BootstrapChecks(fits)
        self.follow(fits.update, "study")
        views = self.penalty_choice, self.penalty_slider, self.penalty_plots, self.approximation
        return [view.layout for view in (*views, self.checks)]

    def _take_settings(self, *events: Any) -> None:
        changed = {event.name for event in events}
        if changed & {"source", "chosen_by"} and "penalty" not in changed:
            self.penalty = None
        if self.shown:
            self.fits.update()
        else:
            self.fits.pause()

    def wait(self) -> None:
        """Block until the fits match the settings.

        Raises
        ------
        InputError
            If a fit has failed or was stopped.
        """
        self.fits.update()
        self.fits.wait()
        for task in self.fits.automatic_tasks:
            finished_value(task)

    def model(self) -> PenalizedModel:
        """Wait for the full model at the slider's penalty.

        Returns
        -------
        PenalizedModel
            As from `penalize`.
        """
        self.wait()
        study = self.fits.data.study
        shrunk = finished_value(self.fits.shrunk)
        if shrunk.model.study is study:
            return shrunk.model
        # A change of prices refits nothing on the page, but a model carries its prices.
        chosen_by = None if self.chosen_by == "auto" else self.chosen_by
        return penalize(study, chosen_by if self.penalty is None else self.penalty)

    def rule(self) -> Rule:
        """Wait for the approximation of the full model.

        Returns
        -------
        Rule
            The simplest approximation that reaches `accuracy`.
        """
        self.wait()
        return self.fits.rule()
