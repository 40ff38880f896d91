"""The Shrink page's calculations, as jobs that touch no widget."""

from collections.abc import Callable, Generator, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from frugalfit.dashboard.task import RESOURCES
from frugalfit.dashboard.widgets.formatting import next_step
from frugalfit.datasets.population import Population
from frugalfit.datasets.simulations import harrell_correlated, harrell_splines
from frugalfit.errors import InputError
from frugalfit.models.path import Path
from frugalfit.models.penalized.approximation import Approximation
from frugalfit.models.penalized.penalize import PenalizedModel, default_criterion, penalize_job
from frugalfit.models.selectors.entry import enter_in_order_job
from frugalfit.models.selectors.garrote import garrote_job
from frugalfit.models.selectors.lasso import lasso_job
from frugalfit.models.selectors.stability import Stability
from frugalfit.models.selectors.stepwise import stepwise_job
from frugalfit.models.validation.calibration import Calibration
from frugalfit.plots.effects import fitted_curves_table
from frugalfit.runs.jobs import Job, Snapshot, drain, stage
from frugalfit.studies.codings import Number
from frugalfit.studies.study import Study

SIMULATIONS = {"splines": harrell_splines(), "correlated": harrell_correlated()}
RIVALS: dict[str, Callable[[Study], Job[Any]]] = {
    "stepwise": stepwise_job,
    "lasso": lasso_job,
    "garrote": garrote_job,
    "entry": enter_in_order_job,
}
"""The selection methods that the approximation can be compared with."""
ORDERS: dict[str, bool | str] = {
    "Drop the weakest first": False,
    "Drop the costly first": True,
    "Add the best value first": "forward",
}
"""The values of `by_price`."""
FOLDS = 10
RESAMPLES = 200
_CONTINUOUS = 10
"""The fewest distinct values for which a spline is offered."""
_TRACE_POINTS = 30


@dataclass(frozen=True)
class DataSource:
    """The user's study, or a draw from a simulation, with the page's splines."""

    origin: Study | str
    seed: int | None
    knots: int | str
    _rivals: dict[str, Any] = field(default_factory=dict, compare=False)

    @property
    def population(self) -> Population | None:
        return SIMULATIONS[self.origin] if isinstance(self.origin, str) else None

    @property
    def fit_key(self) -> Hashable:
        """What the full model depends on: the study's `fit_key`, its candidates and the splines."""
        origin = self.origin
        data = origin if isinstance(origin, str) else (origin.fit_key, origin.candidates)
        return data, self.seed, self.knots

    @property
    def stepwise_key(self) -> Hashable:
        """What stepwise selection depends on: also the variables that it may not drop."""
        return self.fit_key, () if isinstance(self.origin, str) else self.origin.required

    @cached_property
    def study(self) -> Study:
        origin = self.origin
        study = SIMULATIONS[origin].study(seed=self.seed) if isinstance(origin, str) else origin
        if isinstance(self.knots, str):  # "study"
            return study
        numbers = [coding.name for coding in study.encoding.codings if isinstance(coding, Number)]
        continuous = [name for name in numbers if study.table[name].nunique() >= _CONTINUOUS]
        return study.replace(knots=dict.fromkeys(continuous if self.knots else (), self.knots))

    @cached_property
    def test(self) -> pd.DataFrame | None:
        """A simulation's test sample."""
        return self.population.test_sample(self.seed) if self.population else None

    def rival(self, name: str, start: float, end: float) -> Generator[Snapshot[None], None, Any]:
        """Fit one of `RIVALS` as a `stage` of a job. It is cached, since no penalty affects it."""
        if name not in self._rivals:
            self._rivals[name] = yield from stage(RIVALS[name](self.study), start, end)
        return self._rivals[name]


class ShrunkFit(NamedTuple):
    """The full model at one penalty."""

    model: PenalizedModel
    curves: pd.DataFrame
    calibration: Calibration

    @property
    def penalty(self) -> float:
        """The page never penalises by type of term."""
        return cast(float, self.model.penalty)


class BaseFits(NamedTuple):
    """The fits that stay the same while the slider moves. `measure` is the trace's criterion."""

    data: DataSource
    best: ShrunkFit
    unpenalised: ShrunkFit
    trace: pd.DataFrame
    measure: str


class SimplifiedFits(NamedTuple):
    """The steps of the approximation and of its rival.

    `picks` has the rival's choice and the full model. `best_steps` has, for each of `ORDERS`,
    the step of best utility within the spending limit, where there are payoffs.
    """

    approximation: Approximation
    steps: pd.DataFrame
    rival_steps: pd.DataFrame
    picks: pd.DataFrame
    best_steps: dict[bool | str, pd.Series]


def _shrunk_fit(data: DataSource, model: PenalizedModel) -> ShrunkFit:
    # On its own rows the unpenalised fit would look the best calibrated, so they are not used.
    job = model.calibration_job(folds=FOLDS, rechoose=False, workers=1)
    test = data.test
    calibration = drain(job, "", progress=False) if test is None else model.calibration(test=test)
    return ShrunkFit(model, model.curves(), calibration)


def base_job(data: DataSource, chosen_by: str) -> Job[BaseFits | None]:
    """Choose the best penalty, and trace the criterion on both sides of it."""
    study = data.study
    if not study.variables:
        raise InputError(next_step(study))
    if not study.candidates:
        raise InputError("Every variable is set to “never”. Let the model use at least one.")
    criterion = default_criterion(study) if chosen_by == "auto" else chosen_by
    best = yield from stage(penalize_job(study, criterion), 0, 0.3)
    penalty = cast(float, best.penalty)
    heaviest = 10 ** np.ceil(np.log10(max(2 * study.y.size, 1.5 * penalty)))
    penalties = sorted({0.0, 0.02, 0.1, penalty, *np.geomspace(0.3, heaviest, _TRACE_POINTS)})
    folds = FOLDS if criterion == "cv" else None
    trace = yield from stage(best.trace_job(penalties, folds=folds, test=data.test), 0.3, 0.7)
    unpenalised = _shrunk_fit(data, best.unpenalised)
    unpenalised = unpenalised._replace(curves=fitted_curves_table(best, data.population))
    yield Snapshot(None, 0.85)
    measure = "Q" if folds else criterion
    shrunk = _with_reference_curves(unpenalised, _shrunk_fit(data, best))
    yield Snapshot(BaseFits(data, shrunk, unpenalised, trace, measure), 1)


def _with_reference_curves(unpenalised: ShrunkFit, shrunk: ShrunkFit) -> ShrunkFit:
    """Add the unpenalised and the true curves to a fit's own, for drawing them together."""
    return shrunk._replace(curves=shrunk.curves.join(unpenalised.curves[["unpenalised", "truth"]]))


def shrunk_job(base: BaseFits, penalty: float | None) -> Job[ShrunkFit]:
    """Refit the full model at a penalty. None means the best one."""
    if penalty is None:
        yield Snapshot(base.best, 1)
    else:
        model = base.best.model.with_penalty(penalty)
        yield Snapshot(_with_reference_curves(base.unpenalised, _shrunk_fit(base.data, model)), 1)


def simplified_job(
    data: DataSource, penalty: float, by_price: bool | str, rival: str
) -> Job[SimplifiedFits | None]:
    """Approximate the full model at a penalty, and run the rival method beside it."""
    full = yield from stage(penalize_job(data.study, penalty), 0, 0.1)
    chosen = yield from data.rival(rival, 0.1, 0.4)
    test = data.test
    path = chosen.path
    yield Snapshot(None, 0.7)
    # All are scored on the same risks. The slider's model would flatter its own approximations.
    approximations = {}
    for order in ORDERS.values() if data.study.payoffs else [by_price]:
        approximations[order] = replace(full.approximate(by_price=order), truth=path.truth)
        yield Snapshot(None, 0.7 + 0.05 * len(approximations))
    approximation = approximations[by_price]
    best_steps = {
        order: x.table().iloc[x.best_step]
        for order, x in approximations.items()
        if data.study.payoffs
    }
    picks = Path("", full.design, [chosen, full], pd.DataFrame(index=range(2)), path.truth)
    tables = approximation.table(test), path.table(test), picks.table(test)
    yield Snapshot(SimplifiedFits(approximation, *tables, best_steps), 1)


def validation_job(base: BaseFits, model: PenalizedModel) -> Job[pd.DataFrame | None]:
    """Validate the model, beside the unpenalised fit and any simulation's test sample."""
    job = model.validate_job(RESAMPLES, **RESOURCES)
    table = yield from stage(job, 0, 0.8)
    job = base.unpenalised.model.validate_job(RESAMPLES, **RESOURCES)
    unpenalised = yield from stage(job, 0.8, 1)
    table = table.assign(unpenalised_corrected=unpenalised["corrected"])
    if (test := base.data.test) is not None:
        table = table.assign(test_sample=model.validate(test=test)["corrected"])
    yield Snapshot(table.reset_index(names="index"), 1)


def stability_job(data: DataSource) -> Job[Stability | None]:
    """Repeat stepwise selection on bootstrap resamples."""
    stepwise = yield from data.rival("stepwise", 0, 0)
    stability = yield from stage(stepwise.stability_job(RESAMPLES, **RESOURCES), 0, 1)
    yield Snapshot(stability, 1)
