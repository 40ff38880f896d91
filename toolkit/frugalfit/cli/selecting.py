"""What `frugalfit select` does."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from frugalfit.assessment.holdout.assessment import Assessment
from frugalfit.assessment.holdout.subgroups import Subgroups
from frugalfit.cli import options
from frugalfit.cli.messages import say, say_audit, show
from frugalfit.cli.outputs import check_outputs
from frugalfit.errors import InputError
from frugalfit.files import summary
from frugalfit.files.answer import SKIPPED, try_assessing
from frugalfit.files.saving import check_work_name, save
from frugalfit.pathways.planned import PlannedPathway, pathway
from frugalfit.selection.recipe import OPTIMIZERS, Recipe
from frugalfit.selection.result import Result
from frugalfit.selection.search import amended, search
from frugalfit.selection.storage.checkpoint import Checkpoint
from frugalfit.studies.study import ARGUMENTS
from frugalfit.tables.disk import write_atomically
from frugalfit.wording import listed

_OUTPUTS = ("save", "rule", "report", "checkpoint")


def select(
    source: str, top: int, as_json: bool, quiet: bool, skip_assessment: bool, **given: Any
) -> bool:
    """Search, assess, write the files and print the answer. Return False if Ctrl-C cut it short.

    `given` holds only the options that were typed, so that the rest come from the source.
    """
    if top < 1:
        raise InputError(f"--top is {top}. Ask for at least one model.")
    outputs = {key: Path(given[key]) for key in _OUTPUTS if key in given}
    if "save" in outputs:
        check_work_name(outputs["save"])
    check_outputs(outputs, [*options.files_read(source, given.get("costs")), given.get("test")])
    base, earlier, saved_path = options.open_work(source)
    study = options.make_study(base, {key: given[key] for key in ARGUMENTS if key in given})
    if study.payoffs is None:
        raise InputError(
            "Say what each decision is worth, with losses negative. If a miss costs 500 and a "
            "false alarm 100: --payoffs tp=0,fn=-500,fp=-100,tn=0"
        )
    recipe = _recipe(earlier, given)
    planning = options.pathway_arguments(study, given, saved_path)
    holdout, by = options.evidence_arguments(study, given, skip_assessment)
    say_audit(study, quiet)
    if "splits" in given and study.criterion == "reference":
        say("Warning: the reference criterion uses no splits. For those, add --criterion crossval.")
    if earlier and not earlier.applies_to(study):
        earlier = None
    elif earlier and study is not earlier.study:
        earlier = earlier.for_study(study)
    if "checkpoint" in outputs:
        checkpoint = Checkpoint(outputs["checkpoint"])
    else:
        checkpoint = Checkpoint.in_cache(study, recipe)
    running: dict[str, Any] = {key: given.get(key) for key in ("workers", "executor")}
    running["progress"] = not quiet
    if earlier and earlier.finished and not earlier.provisional and recipe is earlier.recipe:
        result = earlier
    else:
        if checkpoint.exists() and not quiet:
            say(f"Going on from the checkpoint {checkpoint.path}")
        settings: dict[str, Any] = vars(recipe) | {"criterion": study.criterion}
        result = search(study, **settings, resume=earlier, checkpoint=checkpoint, **running)
    assessment: Assessment | str = SKIPPED
    interrupted = checkpoint.interrupted
    path = None
    try:
        if planning and not interrupted:
            path = _pathway(result, planning | running, saved_path)
        if not (interrupted or skip_assessment):
            assessment = try_assessing(path or result, **holdout, **running)
    except KeyboardInterrupt:
        interrupted = True
    if not (quiet or holdout or isinstance(assessment, str)) and assessment.date_columns:
        dates = shlex.quote(assessment.date_columns[0])
        say(f"Note: to judge the rule on the latest cases, add --period {dates}")
    subgroups = [] if isinstance(assessment, str) else _subgroups(assessment, by)
    if interrupted:
        say("No file was written. Run the same command to go on.")
    else:
        _write_outputs(result, path, assessment, outputs, quiet, by or None)
        checkpoint.discard_if_temporary()
    write = summary.as_json if as_json else summary.as_text
    show(write(result, assessment, top, path, subgroups))
    return not interrupted


def _subgroups(assessment: Assessment, columns: Iterable[str]) -> list[Subgroups]:
    """Compare the groups of each column. One that has none must not cost the whole search."""
    found = []
    for column in columns:
        try:
            found.append(assessment.by(column))
        except InputError as error:
            say(f"Warning: {error}")
    return found


def _pathway(
    result: Result, arguments: dict[str, Any], saved: PlannedPathway | None
) -> PlannedPathway:
    """The saved pathway if nothing about it has changed, and otherwise a new one."""
    if saved and saved.result is result and saved.options.arguments().items() <= arguments.items():
        return saved
    return pathway(result, **arguments)


def _recipe(earlier: Result | None, given: Mapping[str, Any]) -> Recipe:
    """The saved search's settings, or the defaults, with the typed options applied."""
    recipe = earlier.next_recipe if earlier else Recipe()
    settings = {key: given[key] for key in vars(recipe) if key in given}
    if "cutoff" in settings:
        settings["cutoff"] = options.parse_value(settings["cutoff"])
    recipe = amended(recipe, **settings) if settings else recipe
    if "tuning" not in given:
        return recipe
    if isinstance(recipe.method, str):
        raise InputError(
            f"--set tunes an optimizer. Add --method with one of {listed(OPTIMIZERS)}."
        )
    tuning = options.parse_assignments(given["tuning"], "--set", "n_star=5")
    return amended(recipe, method=recipe.method.copy(**tuning))


def _write_outputs(
    result: Result,
    planned: PlannedPathway | None,
    assessment: Assessment | str,
    outputs: Mapping[str, Path],
    quiet: bool,
    by: Sequence[str] | None,
) -> None:
    for key, path in outputs.items():
        if key == "save":
            save(planned or result, path)
        elif key == "rule":
            (planned or result.rule()).save(path)
        elif key == "report":
            from frugalfit.files.reporting import report_page  # slow to import

            write_atomically(path, report_page(planned or result, assessment, by=by))
        if not quiet:
            say(f"Wrote {path}{', which holds the data' * (key == 'save')}.")
