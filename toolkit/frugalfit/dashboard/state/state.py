"""The study on screen, and its search and assessment, kept up to date with every change."""

from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeVar, cast

import param
from param.parameterized import batch_call_watchers

from frugalfit.assessment.holdout.assess import assess_job
from frugalfit.assessment.holdout.assessment import Assessment
from frugalfit.dashboard.server.sharing import shared_example, shared_search_job
from frugalfit.dashboard.state.choices import Choices
from frugalfit.dashboard.state.edit_queue import Edit, EditQueue
from frugalfit.dashboard.state.evidence import HOLDOUT, EvidenceSettings
from frugalfit.dashboard.state.models_in_view import ModelsInView, models_in_view
from frugalfit.dashboard.state.planning import PathwaySettings, Planning
from frugalfit.dashboard.state.recipes import RecipeSettings, reason_to_ask, settings_of
from frugalfit.dashboard.state.study_list import StudyList, example_of
from frugalfit.dashboard.task import EDIT_PAUSE_SECONDS, RESOURCES, Task
from frugalfit.datasets.examples import EXAMPLES
from frugalfit.errors import InputError
from frugalfit.selection.plans import scores_all
from frugalfit.selection.result import STAND_IN_SECONDS, Result
from frugalfit.studies.study import Study

_Labelled = TypeVar("_Labelled", Result, Assessment)

OUTPUTS = ("result", "assessment", "models", "message", "notice", "ask_first", "pending_file")
"""The parameters that the state sets by itself. The user sets the others."""


class _Searched(NamedTuple):
    """The study that was last searched, and the state's keys at that time."""

    study: Study
    fit_key: Hashable
    price_key: Hashable


class State(RecipeSettings, PathwaySettings, EvidenceSettings):
    """A study, how to search it, and what the search has found. Any change searches by itself.

    An edit of the study goes through `edit`. Every change of a parameter then reaches `_react`,
    which brings `result`, `models` and `assessment` up to date before any view hears of it.
    """

    study = cast(  # it has no default, but is never None
        "param.Parameter[Study]",
        param.ClassSelector(class_=Study, doc="The data, prices, payoffs and constraints."),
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
    notice = param.String("", doc="What else the user should know, until the next change.")
    pending_file = param.String("", doc="An uploaded table that has yet to become the study.")
    ask_first = param.Boolean(False, doc="A long search waits for `run`. Any search ends this.")

    def __init__(self, study: Study | None = None, **params: Any) -> None:
        if study is not None and not isinstance(study, Study):
            raise InputError(
                f"The dashboard takes a Study, not {type(study).__name__}. Make one with "
                'ff.Study(table, outcome=...), ff.load("study.toml") or ff.example("heart").'
            )
        super().__init__(study=study or shared_example(EXAMPLES[0]), **params)
        self.studies = StudyList(self.study)
        self.choices = Choices()
        self.edits = EditQueue(self)
        self.editing = self.edits.task
        self.search = Task[Result](on_value=self._receive_result)
        self.scoring = Task[int](on_done=self._finish_scoring)
        self.assessing = Task[Assessment](on_value=self._receive_assessment)
        self.planning = Planning(self)
        self.result_version = 0
        """Rises with each new ranking, but not when only the study's labels change. It is the
        key for a task that starts from `result`."""
        self._searched: _Searched | None = None
        self._match_method({"optimizer" if self.optimizer else "method"})
        self._update_search()
        self.param.watch(self._react, ["message", *(x for x in self.param if x not in OUTPUTS)])

    @property
    def example(self) -> str | None:
        """The name of the example that the study is, whatever its prices, or None."""
        return example_of(self.study)

    @example.setter
    def example(self, name: str) -> None:
        self.study = shared_example(name)

    @property
    def fit_key(self) -> Hashable:
        """The study's `fit_key` with the search's settings. A change starts a new search."""
        recipe = self.recipe
        splits = recipe.splits if isinstance(recipe.splits, int) else id(self.carried["splits"])
        budget = (recipe.evaluations, recipe.seconds)
        return self.study.fit_key, repr(recipe.method), budget, splits, recipe.seed

    @property
    def price_key(self) -> Hashable:
        """The study's `price_key` with the cutoff. A change ranks the same tallies again."""
        return self.study.price_key, self.recipe.cutoff

    @property
    def settled(self) -> bool:
        """Whether there is a result whose search has nothing left to do."""
        return _is_settled(self.result)

    def change(self, **changes: Any) -> None:
        """Edit the study, and rank again or search as that requires.

        Parameters
        ----------
        **changes
            Any arguments of `Study.replace`. After an `InputError` nothing has changed.
        """
        self.edit(lambda study: study.replace(**changes))

    def edit(self, edit: Edit, *, slow: bool = False) -> None:
        """Apply an edit to the study. Edits take effect in the order of their calls.

        An edit is made at once, and may raise an `InputError`, unless it is `slow` or follows a
        slow one that has not ended. Then a thread makes it, and `edits.reporting` says where a
        refusal goes. Assigning to `study` drops the edits that wait.
        """
        self.edits.add(edit, slow)

    def adopt(self, result: Result) -> None:
        """Show a result from elsewhere, such as saved work, with its study and settings."""
        self._searched = None
        self.param.update(study=result.study, selected=None, pick=[], **settings_of(result.recipe))
        self._searched = _Searched(self.study, self.fit_key, self.price_key)
        self.search.clear()
        self._publish(result)

    def run(self) -> None:
        """Go on with an unfinished search, or else search afresh.

        An enumeration that has used up its evaluations gets ten times as many.
        """
        self.param.update(ask_first=False, notice="")
        resume = None if self.settled else self.result
        if resume and self.evaluations and resume.next_recipe is not resume.recipe:
            self.evaluations = min(10 * self.evaluations, self.param.evaluations.bounds[1])
        self._start_search(resume)

    def resume(self) -> None:
        """Go on with an unfinished search within its budget, and subject to `ask_first`."""
        if not (self.settled or self.search.running):
            self._start_search(self.result)

    def wait(self) -> Result | None:
        """Block until every edit is made and the search has ended.

        Returns
        -------
        Result or None
            `result`. It is None if the search failed, and `search.error` then says why.
        """
        for task in (self.editing, self.search, self.scoring):
            task.wait()
        return self.result

    def assess(self) -> None:
        """Assess the result after a short pause. A finished search does this by itself."""
        if (result := self.result) is not None:
            self.assessment = None
            self.assessing.submit(
                partial(assess_job, result, **self.holdout, **RESOURCES),
                share=partial(self.share_key, result, "assessment"),
                pause=EDIT_PAUSE_SECONDS,
            )

    def wait_for_assessment(self) -> Assessment | None:
        """Block until the search and its assessment have ended.

        Returns
        -------
        Assessment or None
            `assessment`. It is None if there can be none, and `assessing.error` then says why.
        """
        self.wait()
        self.assessing.wait()
        return self.assessment

    def _react(self, *events: Any) -> None:
        changed = {event.name for event in events}
        with batch_call_watchers(self):
            if changed - {"page", "message"}:
                self.notice = ""
                if self.scoring.error:  # so that it is tried again
                    self.scoring.clear()
            self._match_method(changed)
            self._expire_carried(changed)
            self.planning.follow_study(changed)
            self._update_search()
            self.planning.update()
            if self.ask_first and not self.settled:
                self.notice = reason_to_ask(self.study, self.recipe)
            if changed.intersection(HOLDOUT) and (self.settled or self.assessing.key):
                self.assess()
            if changed & {"selected", "pick"}:
                self._publish(self.result)
            self.edits.follow_study()
            if "study" in changed:
                self.studies.show(self.study)
            elif "selected" in changed:
                self.studies.mark_saved(False)

    def _expire_carried(self, changed: set[str]) -> None:
        """Drop a carried setting when its parameter is edited, or when the rows change."""
        if self.carried and self._searched and "carried" not in changed:
            before = self._searched.study
            now = self.study
            same_rows = before.sample.source is now.sample.source and before.y.size == now.y.size
            edited = {"seconds" if name == "evaluations" else name for name in changed}
            self.carried = {k: x for k, x in self.carried.items() if same_rows and k not in edited}

    def _update_search(self) -> None:
        """Relabel, reprice or search afresh: the least that the change of keys allows."""
        study = self.study
        before = self._searched
        now = self._searched = _Searched(study, self.fit_key, self.price_key)
        if before == now:
            return
        if before and before.study.variables != study.variables:
            self.param.update(selected=None, pick=[])
        elif gone := {*self.pick, *(self.selected or ())}.difference(study.scorable):
            self.param.update(selected=None, pick=[x for x in self.pick if x not in gone])

        if before is None or before.fit_key != now.fit_key:
            self._start_search(None)
        elif before.price_key == now.price_key and before.study.sample is study.sample:
            self._show(self._relabelled(self.result), self._relabelled(self.assessment))
        elif self.result and study.payoffs:
            self._reprice(self.search.newest or self.result)
        else:
            self._start_search(None)

    def _reprice(self, result: Result) -> None:
        """Rank again at once, and resume the search if it skipped models that might now win."""
        recipe = replace(result.recipe, cutoff=self.recipe.cutoff)
        repriced = replace(result, recipe=recipe).for_study(self.study, STAND_IN_SECONDS)
        # An optimizer runs again even so, since a link to these prices must give the same answer.
        if _is_settled(repriced) and scores_all(self.study, recipe, result.criterion):
            self.search.clear()
            self._publish(repriced)
        else:
            self._start_search(replace(repriced, provisional=True))

    def _start_search(self, resume: Result | None) -> None:
        if self.ask_first and (reason := reason_to_ask(self.study, self.recipe)):
            self.search.clear()
            self.notice = reason
        else:
            self.ask_first = False
            self.search.submit(partial(shared_search_job, self.study, self.recipe, resume))
        self._publish(resume)

    def _receive_result(self, result: Result) -> None:
        self._publish(self._relabelled(result))

    def _receive_assessment(self, assessment: Assessment) -> None:
        self.assessment = self._relabelled(assessment)

    def _relabelled(self, found: _Labelled | None) -> _Labelled | None:
        """Give a result or an assessment the current study, whose labels may be newer."""
        if found is None or found.study is self.study:
            return found
        return replace(found, study=self.study)

    def _publish(self, result: Result | None) -> None:
        """Show a result. A new one loses the old assessment, and gets its own once settled."""
        result = result if result and result.ranking else None
        if result is self.result:
            self._show(result, self.assessment)
            return
        self.result_version += 1
        with batch_call_watchers(self):
            self._show(result, None)
            self.planning.update()
            if self.settled:
                self.assess()
            else:
                self.assessing.clear()

    def _show(self, result: Result | None, assessment: Assessment | None) -> None:
        models = ModelsInView()
        if result:
            models = models_in_view(result, self.selected, self.pick, self.scoring, self.fit_key)
        self.param.update(result=result, models=models, assessment=assessment)

    def _finish_scoring(self) -> None:
        if self.scoring.error:
            self.notice = f"A model could not be scored. {self.scoring.error}"
            return
        is_complete = self.scoring.fraction == 1
        self.scoring.clear()
        if is_complete:
            self._publish(self.result)


def _is_settled(result: Result | None) -> bool:
    return result is not None and result.finished and not result.provisional
