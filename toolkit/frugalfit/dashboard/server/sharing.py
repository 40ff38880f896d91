"""Work that sessions share. Only work on the built-in examples is shared, never on an upload."""

from collections.abc import Hashable
from contextlib import closing
from dataclasses import replace

from frugalfit.dashboard.task import RESOURCES, SHARED_JOBS
from frugalfit.datasets.examples import example, example_titles
from frugalfit.runs.jobs import Job, Snapshot, drain
from frugalfit.scoring.tallies import TallyStore
from frugalfit.selection.recipe import OPTIMIZERS, Recipe, search_key
from frugalfit.selection.result import Result
from frugalfit.selection.search import search_job, start_job
from frugalfit.studies.settings import LABELS
from frugalfit.studies.study import Study

LOADED_EXAMPLES: dict[str, Study] = {}
EXAMPLE_TALLIES = TallyStore(400 * 2**20, shared=True)
"""The tally store of every search on an example."""
SHARED_JOBS.uncounted.append(EXAMPLE_TALLIES)


def shared_example(name: str) -> Study:
    """Load an example at its first use. Studies never change, so all sessions use the same one."""
    return LOADED_EXAMPLES.get(name) or LOADED_EXAMPLES.setdefault(name, example(name))


def namesake(study: Study) -> str | None:
    """The name of the example that has this study's title."""
    return next((name for name, x in example_titles().items() if x == study.title), None)


def is_variant(study: Study, original: Study) -> bool:
    """Whether they differ at most in prices, payoffs, constraints, prevalence, criterion and a
    learner that has a name."""

    def words(x: Study) -> list[object]:
        labels = [getattr(x, label) for label in LABELS]
        return [labels, x.sample.source.name, x.costs.fee_names, x.costs.fee_of.tolist()]

    if study.learner_name == "classifier" and study.learner_key != original.learner_key:
        return False
    if study.sample is not original.sample and (
        study.sample.digest != original.sample.digest
        # A table can match in every variable, and yet carry a column of names.
        or not study.sample.source.frame.equals(original.sample.source.frame)
    ):
        return False
    return words(study) == words(original)


def example_name(study: Study) -> str | None:
    """The name of the example that a study is a variant of, or None."""
    name = namesake(study)
    return name if name and is_variant(study, shared_example(name)) else None


def work_key(study: Study, recipe: Recipe, *what: Hashable) -> Hashable:
    """Make a `share` key for a `Task`, equal wherever the study, the recipe and `what` are equal.

    It is None, which shares nothing, unless the study is an example and the code is all ours.
    """
    ours = isinstance(recipe.method, str) or type(recipe.method) in OPTIMIZERS.values()
    if not (ours and isinstance(recipe.splits, int) and (name := example_name(study))):
        return None
    fits = (study.fit_key, recipe.splits, recipe.evaluations, recipe.seconds)
    return name, search_key(study, recipe, fits), *what


def result_key(result: Result, *what: Hashable) -> Hashable:
    """As `work_key`, for work that starts from a result, such as its assessment."""
    ranking = result.ranking
    outcome = (ranking.utility.tobytes(), result.tallies.packed[ranking.row].tobytes())
    progress = (result.method, result.evaluations, result.finished, result.provisional)
    return work_key(result.study, result.recipe, hash(outcome), progress, *what)


def shared_search_job(study: Study, recipe: Recipe, resume: Result | None) -> Job[Result | None]:
    """Run `search_job` for a page, yielding None until a model has been scored.

    On an example, equal searches run once for all sessions, and any others share their tallies.
    """
    key = work_key(study, recipe, "search") if resume is None else None
    with closing(SHARED_JOBS.follow(key, _search_job(study, recipe, resume))) as job:
        shared = own = None
        for snapshot in job:
            # A repeated value must stay the same object, or the page would draw it again.
            if snapshot.value is not None and snapshot.value is not shared:
                shared = snapshot.value
                own = replace(shared, study=study, recipe=recipe) if shared.tallies.blocks else None
            yield Snapshot(own, snapshot.fraction)


def _search_job(study: Study, recipe: Recipe, resume: Result | None) -> Job[Result | None]:
    if resume is None:
        study.need_payoffs()
        name = example_name(study) if isinstance(recipe.splits, int) else None
        key = name and (name, study.fit_key, recipe.splits, recipe.seed)
        start = _start_job(study, recipe, EXAMPLE_TALLIES if name else None)
        with closing(SHARED_JOBS.follow(key, start)) as job:
            for snapshot in job:
                resume = snapshot.value
                yield Snapshot(None, 0.0)
        assert resume is not None
        resume = replace(resume, recipe=recipe)
    _ = study.audit  # slow on large data, and the page will ask for it
    yield from search_job(study, recipe, resume, **RESOURCES)


def _start_job(study: Study, recipe: Recipe, store: TallyStore | None) -> Job[Result | None]:
    """Run `start_job`, and load the kernels that a page needs, where the wait freezes none."""
    with closing(start_job(study, recipe, store)) as job:
        for snapshot in job:
            if snapshot.value is not None:
                drain(snapshot.value.prepare_job([study.candidates[:1]]), "Loading", progress=False)
            yield snapshot
