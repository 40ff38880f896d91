"""Everything that the pages share, with no widget in it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import param

from frugalfit.assessment.assessment import Assessment
from frugalfit.dashboard.assessing import Deferred, start_assessing
from frugalfit.dashboard.background import Background
from frugalfit.dashboard.closeups import Closeups
from frugalfit.dashboard.examples import shared_example
from frugalfit.dashboard.searching import dashboard_search
from frugalfit.errors import InputError
from frugalfit.scoring.subsets import from_positions, names_in
from frugalfit.selection.model import Model
from frugalfit.selection.optimizers.base import Optimizer
from frugalfit.selection.recipe import METHODS, OPTIMIZERS, Recipe, as_method
from frugalfit.selection.result import Result
from frugalfit.studies.examples import EXAMPLES
from frugalfit.studies.study import Study


class Models(NamedTuple):
    """The models in view, at the current prices. Each is None until it has been scored."""

    best: Model | None = None
    selected: Model | None = None
    pick: Model | None = None


class State(param.Parameterized):
    """A study, how to search it, and what the search has found. Any change searches by itself."""

    study = param.ClassSelector(class_=Study, doc="The data, prices, payoffs and constraints.")
    method = param.Selector(default="auto", objects=list(METHODS), doc="How to search.")
    optimizer = param.ClassSelector(class_=Optimizer, doc="The method's settings, if it has any.")
    evaluations = param.Integer(
        None,
        bounds=(1, 10**9),
        label="Budget, in evaluations",
        doc="An evaluation scores one model on one split. If empty, a budget that suits the study.",
    )
    splits = param.Integer(
        48, bounds=(1, 3000), doc="How often each model is fitted to some rows and tried on others."
    )
    seed = param.Integer(0, bounds=(0, 2**32), doc="The same seed gives the same result.")
    cutoff = param.Selector(
        default="auto",
        objects={"Automatic": "auto", "Tuned": "tuned", "Break-even": "break-even"},
        doc="The risk above which a model acts. Automatic is tuned under cross-validation.",
    )
    selected = param.Parameter(doc="The variables of the model to look at; None follows the best.")
    pick = param.List(item_type=str, doc="The user's own choice of variables.")

    result = param.ClassSelector(
        class_=Result, doc="The ranking of this very study, or None until there is one."
    )
    assessment = param.ClassSelector(
        class_=Assessment, doc="What to expect of this very result, or None until that is known."
    )
    models = param.ClassSelector(class_=Models, default=Models(), instantiate=False)
    message = param.String("", doc="Why the last edit was refused.")

    def __init__(self, study: Study | None = None, **params: Any) -> None:
        if study is not None and not isinstance(study, Study):
            raise InputError(
                f"The dashboard takes a Study, not {type(study).__name__}. Make one with "
                'ff.Study(table, outcome=...), ff.load("study.toml") or ff.example("heart").'
            )
        super().__init__(study=study or shared_example(EXAMPLES[0]), **params)
        self.search, self.closeups, self.assessing = Background(), Closeups(), Deferred()
        self._searched: tuple[Any, ...] = ()
        self._followed: Optimizer | None = None
        self._settle_method({"optimizer" if self.optimizer else "method"})
        self._update()
        # These run before the watchers of any page, which so never see a stale result.
        settings = ["method", "optimizer", "evaluations", "splits", "seed", "cutoff"]
        self.param.watch(self._react, ["study", *settings], precedence=0)
        self.param.watch(lambda *_: self._publish(self.result), ["selected", "pick"], precedence=0)
        self.search.param.watch(self._receive, "value")
        self.assessing.job.param.watch(lambda x: setattr(self, "assessment", x.new), "value")
        self.closeups.param.watch(lambda _: self._publish(self.result), "arrived")

    @property
    def example(self) -> str | None:
        """The name of the example that the study is, whatever its prices, or None."""
        study = self.study
        namesakes = (name for name in EXAMPLES if shared_example(name).title == study.title)
        digest = study.sample.digest
        return next((x for x in namesakes if shared_example(x).sample.digest == digest), None)

    @example.setter
    def example(self, name: str) -> None:
        self.study = shared_example(name)

    @property
    def recipe(self) -> Recipe:
        method, cutoff = self.optimizer or self.method, self.cutoff
        budget = (self.evaluations, None)
        return Recipe(method, *budget, self.splits, self.seed, None if cutoff == "auto" else cutoff)

    @property
    def settled(self) -> bool:
        """Whether there is a result whose search has nothing left to do."""
        return self._is_settled(self.result)

    def change(self, **changes: Any) -> None:
        """Edit the study, as `Study.replace` does. After an `InputError` nothing has changed."""
        self.study = self.study.replace(**changes)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Around a user's edit: an `InputError` goes to `message`, and success clears it."""
        try:
            yield
        except InputError as error:
            self.message = str(error)
        else:
            self.message = ""

    def adopt(self, result: Result) -> None:
        """Show a result from elsewhere, such as saved work, with its study and settings."""
        recipe, named = result.recipe, isinstance(result.recipe.method, str)
        settings = {
            "method": recipe.method if named else self.method,
            "optimizer": None if named else as_method(recipe.method),
            "evaluations": recipe.evaluations,
            "seed": recipe.seed,
            "cutoff": recipe.cutoff if isinstance(recipe.cutoff, str) else "auto",
        }
        if isinstance(recipe.splits, int) and recipe.splits <= self.param.splits.bounds[1]:
            settings["splits"] = recipe.splits
        self.param.update(study=result.study, selected=None, pick=[], **settings)
        self.search.discard()
        self._publish(result)

    def run(self) -> None:
        """Go on with an unfinished search, or else search afresh."""
        self._start(None if self.settled else self.result)

    def wait(self) -> Result | None:
        """Block until the search has ended, and return its result."""
        self.search.wait()
        while self.closeups.scoring.running:
            self.closeups.scoring.wait()
        return self.result

    def assess(self) -> None:
        """Assess the result after a short pause. A finished search does this by itself."""
        if self.result is not None:
            self.assessing.ask(partial(start_assessing, self.result, self.method))

    def wait_for_assessment(self) -> Assessment | None:
        """Block until the search and its assessment have ended, and return the latter."""
        self.wait()
        self.assessing.wait()
        return self.assessment

    def _react(self, *events: Any) -> None:
        with param.parameterized.batch_call_watchers(self):
            self._settle_method({event.name for event in events})
            self._update()

    def _settle_method(self, changed: set[str]) -> None:
        """Make `method` and `optimizer` agree, and follow the optimizer's own settings."""
        kind = OPTIMIZERS.get(self.method)
        if "optimizer" in changed and self.optimizer:
            names = (name for name, known in OPTIMIZERS.items() if known is type(self.optimizer))
            self.method = next(names, self.method)
        elif changed & {"method", "optimizer"} and type(self.optimizer) is not kind:
            self.optimizer = kind and kind()
        if (optimizer := self.optimizer) and optimizer is not self._followed:
            self._followed, settings = optimizer, list(optimizer.settings())
            optimizer.param.watch(lambda *_: self.param.trigger("optimizer"), settings)

    def _update(self) -> None:
        """Reprice where the tallies still hold, and search wherever that leaves a doubt."""
        study, result = self.study, self.result and (self.search.newest or self.result)
        plan = (repr(self.optimizer or self.method), self.evaluations, self.splits, self.seed)
        searched, self._searched = self._searched, (plan, study, self.cutoff)
        if searched == self._searched:
            return
        if searched and searched[1].variables != study.variables:
            self.param.update(selected=None, pick=[])
        if result and searched[0] == plan and study.payoffs and result.applies_to(study):
            result = replace(result, recipe=replace(result.recipe, cutoff=self.recipe.cutoff))
            repriced = result.for_study(study)
            if self._is_settled(repriced):
                self.search.discard()
                self._publish(repriced)
            else:
                self._start(repriced)
        else:
            self._start(None)

    @staticmethod
    def _is_settled(result: Result | None) -> bool:
        return result is not None and result.finished and not result.provisional

    def _start(self, resume: Result | None) -> None:
        self.search.start(dashboard_search(self.study, self.recipe, resume))
        self._publish(resume)

    def _receive(self, event: Any) -> None:
        if event.new is not None:
            self._publish(event.new)

    def _publish(self, result: Result | None) -> None:
        result = result if result and result.ranking else None
        models, changed = self._models(result) if result else Models(), result is not self.result
        with param.parameterized.batch_call_watchers(self):
            assessment = None if changed else self.assessment
            self.param.update(result=result, models=models, assessment=assessment)
            if changed and self.settled:
                self.assess()
            elif changed:
                self.assessing.cancel()

    def _models(self, result: Result) -> Models:
        study, best = result.study, result.top(1)["variables"][0]
        selected = best if self.selected is None else self.selected
        wanted = [best, selected, self.pick]
        wanted = [names_in(from_positions(study.positions(names)), study) for names in wanted]
        self.closeups.prepare(result, wanted)
        scored = {names: self.closeups.model(result, names) for names in set(wanted)}
        return Models(*map(scored.get, wanted))
