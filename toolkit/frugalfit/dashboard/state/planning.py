"""The pathway of a state's result, for every page that shows it. There is no widget here."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd
import param

from frugalfit.assessment.holdout.assess import assess_job
from frugalfit.assessment.holdout.assessment import Assessment
from frugalfit.dashboard.task import EDIT_PAUSE_SECONDS, RESOURCES, Task
from frugalfit.pathways.options import MOST_STEPS, PathwayOptions
from frugalfit.pathways.planned import PlannedPathway, pathway_job
from frugalfit.runs.jobs import Job
from frugalfit.selection.result import Result
from frugalfit.studies.settings import LABELS

if TYPE_CHECKING:
    from frugalfit.dashboard.state import State

NamedSteps = tuple[tuple[str, ...], ...]


class PathwaySettings(param.Parameterized):
    """The parameters of a `State` that say which pathway to plan."""

    steps = param.Integer(3, bounds=(1, MOST_STEPS), label="Most steps")
    step_cost = param.Number(0.0, bounds=(0, None), label="Cost of a further step")
    max_mean_cost = param.Number(None, bounds=(0, None), label="Limit on mean spending")
    after: param.Parameter[tuple[tuple[str, str], ...]] = param.ClassSelector(
        class_=tuple, default=(), doc="Pairs of a variable and one that it must follow."
    )
    own_steps: param.Parameter[NamedSteps] = param.ClassSelector(
        class_=tuple, default=(), doc="The user's variables for each step. Empty means the best."
    )


def settings_of_pathway(path: PlannedPathway) -> dict[str, Any]:
    """The `PathwaySettings` that give this pathway."""
    own = tuple(step.variables for step in path.steps) if path.given else ()
    return vars(path.options) | {"own_steps": own}


def options_of(steps: int, step_cost: float, max_mean_cost: Any, after: Any) -> PathwayOptions:
    """Check the settings. An `InputError` says why they cannot be met by any study."""
    arguments = PathwayOptions(steps, max_mean_cost, step_cost, tuple(after)).arguments()
    return PathwayOptions.of(**arguments)


class _Wish(NamedTuple):
    in_full: bool
    as_hint: bool


class Planning(param.Parameterized):
    """Plans and assesses the pathway of each settled result, while some page wants it.

    A page calls `want` as it is shown and hidden, and follows `changed`. Every property belongs to
    the state's present result and settings, and is None until it is known.
    """

    changed = param.Event()

    def __init__(self, state: "State") -> None:
        super().__init__()
        self.searching = Task[PlannedPathway](on_done=self.update)
        self.arranging = Task[PlannedPathway](on_done=self.update)
        self.assessing = Task[Assessment](on_done=self.update)
        self.comparing = Task[pd.DataFrame](on_done=self.update)
        self.tasks: tuple[Task[Any], ...]
        self.tasks = self.searching, self.arranging, self.assessing, self.comparing
        self._state = state
        self._study = state.study
        self._wanted = dict[object, _Wish]()
        self._forced: int | None = None
        """The version of an unfinished result that the user has asked to plan from."""

    @property
    def best(self) -> PlannedPathway | None:
        return self.searching.value

    @property
    def pathway(self) -> PlannedPathway | None:
        """The chosen one: the user's own steps, or the best if there are none that can be used."""
        is_own = self._state.own_steps and not self.arranging.error
        return self.arranging.value if is_own else self.best

    @property
    def assessment(self) -> Assessment | None:
        """What to expect of `pathway`."""
        found = self.assessing.value
        if found is None or found.study is self._state.study:
            return found
        return replace(found, study=self._state.study)

    @property
    def tradeoff(self) -> pd.DataFrame | None:
        return self.comparing.value

    def want(
        self, page: object, wanted: bool = True, in_full: bool = False, as_hint: bool = False
    ) -> None:
        """Start or cease planning for a page.

        Only `in_full` is `tradeoff` worked out, or a pathway of one step assessed. Work that is
        wanted only `as_hint` waits until the server has nothing else to do.
        """
        before = self._wanted.pop(page, None)
        if wanted:
            self._wanted[page] = _Wish(in_full, as_hint)
        if before != self._wanted.get(page):
            self.update()

    def run(self) -> None:
        """Plan from the result even if its search is unfinished, and retry what has no answer."""
        self._forced = self._state.result_version
        for task in self.tasks:
            if task.value is None and not task.running:
                task.clear()
        self.update()

    def stop(self) -> None:
        for task in self.tasks:
            task.stop()

    def wait(self) -> PlannedPathway | None:
        """Block until the search and all the work here have ended, and give `pathway`."""
        self._state.wait()
        self.want(self, in_full=True)
        for task in self.tasks:
            task.wait()
        self.want(self, False)
        return self.pathway

    def follow_study(self, changed: Collection[str]) -> None:
        """Drop the settings that belong to another study, unless they came with this one."""
        state = self._state
        before = self._study
        study = self._study = state.study
        known = set(study.variables)
        if not all(map(known.issuperset, state.after)):
            state.after = tuple(filter(known.issuperset, state.after))
        if not all(map(known.issuperset, state.own_steps)):
            state.own_steps = ()
        if before.sample.source is not study.sample.source and before.variables != study.variables:
            of_study = {"step_cost", "max_mean_cost", "own_steps"}.difference(changed)
            state.param.update({name: state.param[name].default for name in of_study})

    def update(self) -> None:
        """Forget what is out of date, and start whatever is wanted and can be started."""
        state = self._state
        result = state.result if state.settled or self._forced == state.result_version else None
        settings = state.steps, state.step_cost, state.max_mean_cost, state.after
        own = state.own_steps
        # A pathway holds the study's words, so it is built again when they change.
        words = tuple(getattr(state.study, label) for label in LABELS)
        in_full = any(x.in_full for x in self._wanted.values())
        as_hint = all(x.as_hint for x in self._wanted.values())

        def keep(task: Task[Any], job: Any, *inputs: Any, pause: float = 0.0) -> None:
            key = state.result_version, settings, *inputs
            if job and result and self._wanted:
                share = partial(
                    state.share_key, result, "pathway", self.tasks.index(task), *key[1:]
                )
                task.request(key, job, share=share, pause=pause, when_idle=as_hint)
            elif task.key not in (None, key):
                task.clear()

        keep(self.searching, result and partial(_best_job, result, settings), words)
        best = self.best
        arrange: Callable[[], Job[Any]] | None = None
        if best and own:
            arrange = partial(best.with_steps_job, own, **RESOURCES)
        keep(self.arranging, arrange, words, own)
        keep(self.comparing, in_full and best and best.tradeoff_job)
        path = self.pathway
        is_due = path and (in_full or len(path.steps) > 1)
        assess = is_due and path and partial(assess_job, path, **state.holdout, **RESOURCES)
        keep(self.assessing, assess, own, *state.holdout.values(), pause=EDIT_PAUSE_SECONDS)
        self.param.trigger("changed")


def _best_job(result: Result, settings: tuple[Any, ...]) -> Job[PlannedPathway | None]:
    yield from pathway_job(result, **options_of(*settings).arguments(), **RESOURCES)
