"""Planning a pathway, and the pathway that can be planned again."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any

import pandas as pd

from frugalfit.decisions.pathway import Pathway, Step
from frugalfit.decisions.policy import Policy
from frugalfit.decisions.rule import Rule
from frugalfit.errors import InputError
from frugalfit.models.reference.blend import reference_job
from frugalfit.pathways.options import PathwayOptions
from frugalfit.pathways.planner import Finalist, Planner, best_fixed, reference_key
from frugalfit.pathways.tradeoff import best_payoff, tradeoff_job
from frugalfit.pathways.valuation import Order
from frugalfit.runs.jobs import Job, Snapshot, Steps, blocking, paced, stage
from frugalfit.runs.workers import Workers
from frugalfit.scoring.subsets import from_positions, names_in
from frugalfit.selection.result import Result, need_result
from frugalfit.selection.search import search_job
from frugalfit.studies.study import Study
from frugalfit.wording import finite, named, quoted


@dataclass(frozen=True, repr=False, kw_only=True)
class PlannedPathway(Pathway):
    """A pathway that still has its search, so that it can be repriced, edited and assessed.

    `gain` is the planner's own estimate of the gain per case over the best fixed rule, and
    `utility` is that rule's utility in the search plus `gain`. Like a search's utilities they
    flatter what was chosen; `assess` says what to expect in use.
    """

    utility: float
    gain: float
    given: bool = False
    """Whether the user gave the steps."""
    _planner: Planner = field(compare=False)
    _finalists: tuple[Finalist, ...] = field(compare=False)

    @property
    def result(self) -> Result:
        """The search that it was planned from, at the same prices."""
        return self._planner.result

    @property
    def study(self) -> Study:
        return self._planner.study

    @property
    def options(self) -> PathwayOptions:
        """The `steps`, `max_mean_cost`, `step_cost` and `after` that it was planned with."""
        return self._planner.options

    @property
    def fixed_rule(self) -> Rule:
        """The best rule that measures the same variables for every case, within the options."""
        return self._planner.fixed.rule()

    @property
    def fixed_variables(self) -> tuple[str, ...]:
        """Those of `fixed_rule`."""
        return names_in(self._planner.fixed_order[0], self.study)

    @property
    def order(self) -> Order:
        """Each step's variables, as a subset of the study's."""
        return _order_of([step.variables for step in self.steps], self.study)

    @property
    def mistakes(self) -> float:
        """What wrong decisions lose per case, against right ones."""
        return best_payoff(self.study) - self.utility - self.mean_spending

    def __reduce__(self) -> tuple[Any, ...]:
        # The planner's caches hold locks, and can be made again.
        planner = Planner(self.result, self.options, self.fixed_variables)
        values = {x.name: getattr(self, x.name) for x in fields(self)}
        values["_planner"] = planner
        return partial(PlannedPathway, **values), ()

    def by_steps(self) -> pd.DataFrame:
        """What each further step is worth.

        Returns
        -------
        DataFrame
            For the best pathway within each `limit` on the steps: the `steps` that it uses, its
            `utility`, `gain` over the fixed rule, mean `spending`, and each step's `variables`.
        """
        utility = self.utility - self.gain
        rows = [
            (x.limit, len(x.order), utility + x.gain, x.gain, x.spending, self._names(x.order))
            for x in self._finalists
        ]
        columns = ["limit", "steps", "utility", "gain", "spending", "variables"]
        return pd.DataFrame(rows, columns=columns)

    def _names(self, order: Order) -> tuple[tuple[str, ...], ...]:
        return tuple(names_in(step, self.study) for step in order)

    def tradeoff_job(self, *, progress: bool = True) -> Job[pd.DataFrame | None]:
        """The fewest mistakes that each level of spending can buy.

        Parameters
        ----------
        progress : bool, default True
            Whether to show a progress bar.

        Returns
        -------
        DataFrame
            The `kind` ("fixed rule" or "pathway"), mean `spending`, `mistakes` in money per case,
            `utility` and each step's `variables`, cheapest first. The fixed rules are the search's,
            and the pathways, of which this is one, are planned as if prices were higher or lower.
        """
        return tradeoff_job(self._planner, self.order, self.utility, self.mean_spending)

    tradeoff = blocking(tradeoff_job, "Planning at other prices")

    def check_steps(self, steps: Sequence[Iterable[str]]) -> Order:
        """Refuse the steps that `with_steps` would refuse, without fitting anything."""
        order = _order_of(steps, self.study)
        _check_order(order, self._planner)
        return order

    def with_steps_job(
        self,
        steps: Sequence[Iterable[str]],
        *,
        workers: int | None = None,
        executor: Any = None,
        progress: bool = True,
    ) -> Job["PlannedPathway | None"]:
        """Value steps of your own, with the best risks at which to stop.

        Parameters
        ----------
        steps : list of lists of str
            The variables of each step. There may be any number of steps. One that no case should
            reach is dropped.
        workers, executor, progress
            As for `pathway`.

        Returns
        -------
        Pathway
            Its `utility` is comparable with this one's.
        """
        order = self.check_steps(steps)
        with Workers(workers, executor) as pool:
            building = plan(self._planner, pool, order)
            built = yield from paced(building, lambda: Snapshot(None, 0.5))
        yield Snapshot(replace(built, _finalists=self._finalists), 1.0)

    with_steps = blocking(with_steps_job, "Fitting the steps")

    def reprice(self, **changes: Any) -> "PlannedPathway":
        """Plan again, from the fits that have been made. What is left out stays as it is.

        Parameters
        ----------
        **changes
            Any arguments of `Result.reprice`, such as `costs` and `payoffs`, or of `pathway`.

        Returns
        -------
        Pathway
            The best one for the new prices, which may have other steps.
        """
        own: dict[str, Any] = {"workers": None, "executor": None, "progress": False}
        own |= self.options.arguments()
        own |= {name: changes.pop(name) for name in own.keys() & changes.keys()}
        return pathway(self.result.reprice(**changes) if changes else self.result, **own)

    def to_record(self) -> dict[str, Any]:
        """Plain data for saved work, which holds the search too."""
        return {
            "pathway": self.to_data(),
            "options": self.options.arguments(),
            "fixed": self.fixed_variables,
            "finalists": [x._asdict() | {"order": self._names(x.order)} for x in self._finalists],
            **{name: getattr(self, name) for name in ("utility", "gain", "given")},
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any], result: Result) -> "PlannedPathway":
        """The reverse of `to_record`. Damage raises KeyError, TypeError or ValueError."""
        study = result.study
        options = PathwayOptions.of(**record["options"])
        options.check(study)
        finalists = (
            Finalist(int(x["limit"]), _order_of(x["order"], study), x["gain"], x["spending"])
            for x in record["finalists"]
        )
        return cls(
            **vars(Pathway.from_data(record["pathway"])),
            utility=finite(record["utility"], "The pathway's utility"),
            gain=finite(record["gain"], "The pathway's gain"),
            given=bool(record["given"]),
            _planner=Planner(result, options, record["fixed"]),
            _finalists=tuple(finalists),
        )


def pathway_job(
    result: Result,
    steps: int | None = 3,
    *,
    max_mean_cost: float | None = None,
    step_cost: float = 0.0,
    after: Mapping[str, str | Sequence[str]] | None = None,
    workers: int | None = None,
    executor: Any = None,
    progress: bool = True,
) -> Job[PlannedPathway | None]:
    """Find what to measure at each step, and the two risks between which to go on.

    The study's `required` variables come first and its `excluded` ones never. Its `max_cost` caps
    the dearest route, and a shared fee is paid once for a case, in whichever step needs it first.

    Parameters
    ----------
    result : Result
        A search. If prices have changed since, it is first resumed.
    steps : int or None, default 3
        The most rounds of measuring, or None for any number. Fewer are used where more gain
        nothing, and one gives the best fixed rule.
    max_mean_cost : float, optional
        The most that measuring may cost per case, on average over the study's rows.
    step_cost : float, default 0
        What each step after the first costs beyond its variables, such as a return visit.
    after : dict, optional
        For a variable, one or more others that must have been measured in an earlier step.
    workers : int, optional
        How many threads fit the steps' models. By default, every core.
    executor : concurrent.futures.Executor or Dask client, optional
        Runs those fits in place of local threads.
    progress : bool, default True
        Whether to show a progress bar.

    Returns
    -------
    Pathway
        It also has `utility`, `gain`, `fixed_rule`, `by_steps`, `tradeoff`, `with_steps` and
        `reprice`, which one that is read from JSON lacks.

    Examples
    --------
    >>> result = ff.search(ff.example("heart"), progress=False)
    >>> path = ff.pathway(result, steps=3, progress=False)
    >>> path.gain > 0
    True
    >>> path.reprice(max_cost=0).variables
    ()
    """
    need_result(result, "pathway")
    options = PathwayOptions.of(steps, max_mean_cost, step_cost, after)
    study = result.study
    options.check(study)
    yield Snapshot(None, 0.0)
    if result.provisional or not result.ranking:
        resumed = search_job(study, result.next_recipe, result, workers, executor)
        result = yield from stage(resumed, 0.0, 0.1)
    if result.criterion.reference is None and not result.criterion.has_cached(reference_key(study)):
        yield from stage(reference_job(study), 0.1, 0.2)
    choosing = best_fixed(result, options, result.model().variables)
    planner = Planner(result, options, (yield from paced(choosing, lambda: Snapshot(None, 0.2))))
    with Workers(workers, executor) as pool:
        planning = plan(planner, pool)
        found = yield from paced(planning, lambda: Snapshot(None, 0.2 + 0.6 * planner.fraction))
    yield Snapshot(found, 1.0)


pathway = blocking(pathway_job, "Planning the pathway")


def plan(planner: Planner, workers: Workers, given: Order | None = None) -> Steps[PlannedPathway]:
    """The best pathway, or the best with the given steps."""
    if given:
        return replace((yield from _build(planner, given, workers)), given=True)
    finalists = yield from planner.finalists()
    chosen = finalists[-1].order
    path = yield from _build(planner, chosen, workers)
    if chosen != planner.fixed_order:
        # The full fits have the last word: quick ones can miss what a variable gives to trees.
        worth = yield from planner.worth(path.order, workers)
        fixed = yield from planner.worth(planner.fixed_order, workers)
        if worth <= fixed or len(path.steps) == 1 or path.gain <= 0:
            path = yield from _build(planner, planner.fixed_order, workers)
            finalists = [finalists[0]._replace(limit=x.limit) for x in finalists]
    final = path.order, path.gain, path.mean_spending
    exact = (Finalist(x.limit, *final) if x.order == chosen else x for x in finalists)
    return replace(path, _finalists=tuple(exact))


def _build(planner: Planner, order: Order, workers: Workers) -> Steps[PlannedPathway]:
    study = planner.study
    steps: tuple[Step, ...] = ()
    if len(order) > 1:
        steps = yield from planner.steps(order, workers)
        order = order[: len(steps)]
    if len(order) > 1:
        gain = planner.finalist(len(order), planner.search.value(order)).gain
    else:
        model = planner.result.model(names_in(order[0], study))
        steps = planner.single_step(model)
        gain = model.utility - planner.fixed.utility
    return PlannedPathway(
        steps,
        planner.options.step_cost,
        **{x.name: getattr(steps[-1].rule, x.name) for x in fields(Policy)},
        utility=planner.fixed.utility + gain,
        gain=gain,
        _planner=planner,
        _finalists=(),
    )


def _order_of(steps: Sequence[Iterable[str]], study: Study) -> Order:
    if isinstance(steps, str) or not isinstance(steps, Iterable):
        raise InputError(f'steps={steps!r} cannot be read. Give lists, as in [["age"], ["scan"]].')
    order = [from_positions(study.positions(names)) for names in steps]
    seen = 0
    for step in order:
        if twice := names_in(seen & step, study):
            raise InputError(f"{quoted(twice[0])} is in two steps. Keep it in one.")
        seen |= step
    return tuple(filter(None, order)) or (0,)


def _check_order(order: Order, planner: Planner) -> None:
    """Refuse steps that break a constraint, and say which."""
    study = planner.study
    options = planner.options
    step_of = {name: k for k, step in enumerate(order) for name in names_in(step, study)}
    prices = planner.quick.prices(order)
    if late := [name for name in study.required if step_of.get(name) != 0]:
        raise InputError(f"The first step must have {named(late)}, which the study requires.")
    if barred := [name for name in study.excluded if name in step_of]:
        raise InputError(f"No step may have {named(barred)}, which the study excludes.")
    for later, earlier in options.after:
        if later in step_of and step_of.get(earlier, len(order)) >= step_of[later]:
            raise InputError(f"{quoted(later)} must come in a step after {quoted(earlier)}.")
    if prices.sum() > planner.quick.constraints.cap:
        raise InputError(
            f"The dearest route would cost {study.money(prices.sum())}, which is above max_cost. "
            "Drop a variable, or raise the cap."
        )
    if not planner.quick.allows(order):
        raise InputError(
            f"The first step would cost {study.money(prices[0])}, which is above max_mean_cost. "
            "Move a variable to a later step, or raise the cap."
        )
