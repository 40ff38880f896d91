"""Everything that the pages share, with no widget in it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, cast

import param

from frugalfit.assessment.holdout.assess import assess_job
from frugalfit.assessment.holdout.assessment import Assessment
from frugalfit.dashboard.assessing import Assessing
from frugalfit.dashboard.closeups import Closeups
from frugalfit.dashboard.searching import dashboard_search, problem_of
from frugalfit.dashboard.server.sharing import result_key, shared_example
from frugalfit.dashboard.task import EDIT_PAUSE_SECONDS, RESOURCES, Background
from frugalfit.datasets.examples import EXAMPLES
from frugalfit.errors import InputError
from frugalfit.scoring.subsets import from_positions, names_in
from frugalfit.selection.model import SubsetModel
from frugalfit.selection.optimizers.base import Optimizer
from frugalfit.selection.recipe import METHODS, OPTIMIZERS, Recipe, as_method
from frugalfit.selection.result import Result
from frugalfit.studies.study import Study


class ModelsInView(NamedTuple):
    """The models in view, at the current prices. Each is None until it has been scored."""

    best: SubsetModel | None = None
    selected: SubsetModel | None = None
    pick: SubsetModel | None = None


class _Question(NamedTuple):
    """What was last searched. Tallies outlast a change of anything but the `plan` or the fits."""

    plan: tuple[Any, ...]
    study: Study
    cutoff: str | float | None

    def differs_only_in_labels(self, other: "_Question") -> bool:
        ours, theirs = (
            (x.plan, x.cutoff, x.study.criterion, problem_of(x.study)) for x in (self, other)
        )
        return self.study.sample is other.study.sample and ours == theirs


class State(param.Parameterized):
    """A study, how to search it, and what the search has found. Any change searches by itself."""

    study = cast(  # it has no default, but is never None
        "param.Parameter[Study]",
        param.ClassSelector(class_=Study, doc="The data, prices, payoffs and constraints."),
    )
    method: param.Parameter[str] = param.Selector(
        default="auto", objects=list(METHODS), doc="How to search."
    )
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
    cutoff: param.Parameter[str] = param.Selector(
        objects={"Tuned": "tuned", "Break-even": "break-even"},
        doc="The risk above which to act: each model’s best, or the one that the payoffs imply.",
    )
    carried = param.Dict(
        {},
        doc="An adopted result's settings that no parameter can hold: a cutoff that is a risk, "
        "splits that are no count, or seconds. They last until the rows change.",
    )
    selected: param.Parameter[tuple[str, ...] | None] = param.Parameter(
        doc="The variables of the model to look at; None follows the best."
    )
    pick = param.List(item_type=str, doc="The user's own choice of variables.")

    result = param.ClassSelector(
        class_=Result, doc="The ranking of this very study, or None until there is one."
    )
    assessment = param.ClassSelector(
        class_=Assessment, doc="What to expect of this very result, or None until that is known."
    )
    models = param.ClassSelector(class_=ModelsInView, default=ModelsInView(), instantiate=False)
    message = param.String("", doc="Why the last edit was refused.")

    def __init__(self, study: Study | None = None, **params: Any) -> None:
        if study is not None and not isinstance(study, Study):
            raise InputError(
                f"The dashboard takes a Study, not {type(study).__name__}. Make one with "
                'ff.Study(table, outcome=...), ff.load("study.toml") or ff.example("heart").'
            )
        super().__init__(study=study or shared_example(EXAMPLES[0]), **params)
        self.search = Background(on_value=self._receive)
        self.closeups = Closeups()
        self.assessing = Assessing(on_value=self._receive_assessment)
        self.result_version = 0
        """Rises with each new ranking, but not when only the study's labels change. It is the
        key for a task that starts from `result`."""
        self._searched: _Question | None = None
        self._followed: Optimizer | None = None
        self._settle_method({"optimizer" if self.optimizer else "method"})
        self._update()
        outputs = ("result", "assessment", "models")
        self.param.watch(self._react, [name for name in self.param if name not in outputs])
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
        method = self.optimizer or self.method
        cutoff = self.cutoff
        named = None if cutoff == self.param.cutoff.default else cutoff
        recipe = Recipe(method, self.evaluations, None, self.splits, self.seed, named)
        return replace(recipe, **self.carried)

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
        recipe = result.recipe
        named = isinstance(result.recipe.method, str)
        settings: dict[str, Any] = {
            "method": recipe.method if named else self.method,
            "optimizer": None if named else as_method(recipe.method),
            "evaluations": recipe.evaluations,
            "seed": recipe.seed,
        }
        carried: dict[str, Any] = {"seconds": recipe.seconds} if recipe.seconds else {}
        countable = isinstance(recipe.splits, int) and recipe.splits <= self.param.splits.bounds[1]
        (settings if countable else carried)["splits"] = recipe.splits
        cutoff = self.param.cutoff.default if recipe.cutoff is None else recipe.cutoff
        (settings if isinstance(cutoff, str) else carried)["cutoff"] = cutoff
        self._searched = None
        self.param.update(study=result.study, selected=None, pick=[], carried=carried, **settings)
        self._searched = self._question()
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
        if (result := self.result) is not None:
            self.assessment = None
            self.assessing.request(
                object(),
                partial(assess_job, result, **RESOURCES),
                share=partial(result_key, result, "assessment"),
                pause=EDIT_PAUSE_SECONDS,
            )

    def wait_for_assessment(self) -> Assessment | None:
        """Block until the search and its assessment have ended, and return the latter."""
        self.wait()
        self.assessing.wait()
        return self.assessment

    def _react(self, *events: Any) -> None:
        with param.parameterized.batch_call_watchers(self):
            changed = {event.name for event in events}
            self._settle_method(changed)
            self._settle_carried(changed)
            self._update()
            if changed & {"selected", "pick"}:
                self._publish(self.result)

    def _settle_method(self, changed: set[str]) -> None:
        """Make `method` and `optimizer` agree, and follow the optimizer's own settings."""
        kind = OPTIMIZERS.get(self.method)
        if "optimizer" in changed and self.optimizer:
            names = (name for name, known in OPTIMIZERS.items() if known is type(self.optimizer))
            self.method = next(names, self.method)
        elif changed & {"method", "optimizer"} and type(self.optimizer) is not kind:
            self.optimizer = kind and kind()
        if (optimizer := self.optimizer) and optimizer is not self._followed:
            self._followed = optimizer
            settings = list(optimizer.settings())
            optimizer.param.watch(lambda *_: self.param.trigger("optimizer"), settings)

    def _settle_carried(self, changed: set[str]) -> None:
        """A carried setting gives way to an edit of its parameter, and to other rows."""
        if self.carried and self._searched and "carried" not in changed:
            before = self._searched.study
            now = self.study
            same_rows = before.sample.source is now.sample.source and before.y.size == now.y.size
            edited = {"seconds" if name == "evaluations" else name for name in changed}
            self.carried = {k: x for k, x in self.carried.items() if same_rows and k not in edited}

    def _question(self) -> _Question:
        recipe = self.recipe
        splits = recipe.splits if isinstance(recipe.splits, int) else id(self.carried["splits"])
        plan = (repr(recipe.method), recipe.evaluations, recipe.seconds, splits, recipe.seed)
        return _Question(plan, self.study, recipe.cutoff)

    def _update(self) -> None:
        """Reprice where the tallies still hold, and search wherever that leaves a doubt."""
        study = self.study
        result = self.result and (self.search.newest or self.result)
        searched = self._searched
        asked = self._question()
        self._searched = asked
        if searched == asked:
            return
        if searched and searched.study.variables != study.variables:
            self.param.update(selected=None, pick=[])
        elif gone := {*self.pick, *(self.selected or ())}.difference(study.scorable):
            self.param.update(selected=None, pick=[x for x in self.pick if x not in gone])
        same_plan = searched and searched.plan == asked.plan
        if searched and searched.differs_only_in_labels(asked):
            self._show(self._labelled(self.result), self._labelled(self.assessment))
        elif result and same_plan and study.payoffs and result.applies_to(study):
            result = replace(result, recipe=replace(result.recipe, cutoff=asked.cutoff))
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

    def _receive(self, result: Result) -> None:
        self._publish(self._labelled(result))

    def _receive_assessment(self, assessment: Assessment) -> None:
        self.assessment = self._labelled(assessment)

    def _labelled(self, found: Any) -> Any:
        """A result or an assessment in the study's own words, which may be newer than its job."""
        is_current = found is None or found.study is self.study
        return found if is_current else replace(found, study=self.study)

    def _show(self, result: Result | None, assessment: Assessment | None) -> None:
        models = self._models(result) if result else ModelsInView()
        self.param.update(result=result, models=models, assessment=assessment)

    def _publish(self, result: Result | None) -> None:
        result = result if result and result.ranking else None
        changed = result is not self.result
        self.result_version += changed
        with param.parameterized.batch_call_watchers(self):
            self._show(result, None if changed else self.assessment)
            if changed and self.settled:
                self.assess()
            elif changed:
                self.assessing.clear()

    def _models(self, result: Result) -> ModelsInView:
        study = result.study
        best = result.top(1)["variables"][0]
        selected = best if self.selected is None else self.selected
        wanted = [best, selected, self.pick]
        wanted = [names_in(from_positions(study.positions(names)), study) for names in wanted]
        self.closeups.prepare(result, wanted)
        scored = {names: self.closeups.model(result, names) for names in set(wanted)}
        return ModelsInView(*map(scored.get, wanted))
