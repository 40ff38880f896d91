"""What the commands do. Each loads the kernels or the dashboard only if it needs them."""

import os
import shlex
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from frugalfit.cli import options
from frugalfit.cli.messages import as_option, with_options
from frugalfit.decisions.pathway import Pathway
from frugalfit.decisions.policy import Policy
from frugalfit.errors import InputError
from frugalfit.files.loading import load
from frugalfit.files.printing import predictions_json, printable
from frugalfit.files.tables import predictions_csv, predictions_xlsx
from frugalfit.studies.audit.remedies import remedies
from frugalfit.studies.study import ARGUMENTS, Study
from frugalfit.studies.study_file import StudyFileError
from frugalfit.tables.disk import split_sheet, write_atomically
from frugalfit.tables.table import Table, read_table
from frugalfit.wording import counted, listed

if TYPE_CHECKING:
    from frugalfit.assessment.holdout.assessment import Assessment
    from frugalfit.assessment.holdout.subgroups import Subgroups
    from frugalfit.pathways.planned import PlannedPathway
    from frugalfit.selection.recipe import Recipe
    from frugalfit.selection.result import Result

_OUTPUTS = ("save", "rule", "report", "checkpoint")
_SUFFIXES = {
    "rule": [".json"],
    "report": [".html", ".htm"],
    "card": [".html", ".htm"],
    "workbook": [".xlsx"],
    "sql": [".sql"],
}


def say(text: str) -> None:
    """Print a message to standard error, which leaves standard output to the answer."""
    print(printable(text), file=sys.stderr)


def say_error(error: InputError) -> None:
    """Print a refusal, which names the keys of a study file or else the options."""
    say(f"Error: {error if isinstance(error, StudyFileError) else with_options(str(error))}")


def cluster(scheduler: str | None) -> AbstractContextManager[Any]:
    """A context that gives a Dask client, or None if there is no address."""
    if scheduler is None:
        return nullcontext()
    from frugalfit.runs.cluster import connected

    return connected(scheduler)


def select(
    source: str, top: int, as_json: bool, quiet: bool, skip_assessment: bool, **given: Any
) -> bool:
    """Search, assess, write the files and print the answer. Return False if Ctrl-C cut it short.

    `given` holds only the options that were typed, so that the rest come from the source.
    """
    from frugalfit.files import summary
    from frugalfit.files.answer import SKIPPED, try_assessing
    from frugalfit.selection.search import search
    from frugalfit.selection.storage.checkpoint import Checkpoint

    if top < 1:
        raise InputError(f"--top is {top}. Ask for at least one model.")
    outputs = {key: Path(given[key]) for key in _OUTPUTS if key in given}
    _check_suffixes(outputs)
    inputs = [*options.files_read(source, given.get("costs"))]
    _check_outputs(outputs.values(), inputs + [Path(given[x]) for x in given.keys() & {"test"}])
    base, earlier, saved_path = _open_work(source)
    study = options.make_study(base, {key: given[key] for key in ARGUMENTS if key in given})
    if study.payoffs is None:
        raise InputError(
            "Say what each decision is worth, with losses negative. If a miss costs 500 and a "
            "false alarm 100: --payoffs tp=0,fn=-500,fp=-100,tn=0"
        )
    recipe = _recipe(earlier, given)
    planning = options.pathway_arguments(study, given, saved_path)
    holdout, by = options.evidence_arguments(study, given, skip_assessment)
    _print_audit(study, quiet)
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
    _print(write(result, assessment, top, path, subgroups))
    return not interrupted


def _subgroups(assessment: "Assessment", columns: Iterable[str]) -> "list[Subgroups]":
    """Compare the groups of each column. One that has none must not cost the whole search."""
    found = []
    for column in columns:
        try:
            found.append(assessment.by(column))
        except InputError as error:
            say(f"Warning: {error}")
    return found


def _pathway(
    result: "Result", arguments: dict[str, Any], saved: "PlannedPathway | None"
) -> "PlannedPathway":
    """The saved pathway if nothing about it has changed, and otherwise a new one."""
    from frugalfit.pathways.planned import pathway

    if saved and saved.result is result and saved.options.arguments().items() <= arguments.items():
        return saved
    return pathway(result, **arguments)


def _check_suffixes(outputs: Mapping[str, Path]) -> None:
    from frugalfit.files.saving import check_work_name

    if "save" in outputs:
        check_work_name(outputs["save"])
    for key, suffixes in _SUFFIXES.items():
        if key in outputs:
            _check_suffix(outputs[key], f"--{key}", suffixes)


def _check_suffix(path: Path, option: str, suffixes: Sequence[str]) -> None:
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{option} cannot write {path}. End its name in {' or '.join(suffixes)}.")


def _check_outputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse, before the work, a file that cannot be written or would overwrite an input."""
    inputs = [path for x in inputs if (path := split_sheet(x)[0].expanduser()).exists()]
    taken = set()
    for given in outputs:
        path = given.expanduser().resolve()
        if path.exists() and any(map(path.samefile, inputs)):
            raise InputError(f"{given} is an input, and would be overwritten. Choose another name.")
        if path in taken:
            raise InputError(f"{given} is named for two outputs. Give each its own name.")
        if path.is_dir() or not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
            raise InputError(f"{given} cannot be written. Name a file in a folder of your own.")
        taken.add(path)


def _open_work(source: str) -> "tuple[Study | Table, Result | None, PlannedPathway | None]":
    opened = options.open_source(source)
    if isinstance(opened, Study | Table):
        return opened, None, None
    if isinstance(opened, Pathway):
        return opened.study, opened.result, opened
    return opened.study, opened, None


def _recipe(earlier: "Result | None", given: Mapping[str, Any]) -> "Recipe":
    """The saved search's settings, or the defaults, with the typed options applied."""
    from frugalfit.selection.recipe import OPTIMIZERS, Recipe
    from frugalfit.selection.search import amended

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


def _print_audit(study: Study, quiet: bool) -> None:
    # Warnings last, where they stay in sight.
    for x in sorted(study.findings, key=lambda finding: finding.severity == "warning"):
        if x.severity == "warning":
            ways = " or ".join(map(as_option, remedies(study, x)))
            say(f"Warning: {x.finding} {with_options(x.action)} Use {ways}")
        elif x.severity == "note" and not quiet:
            say(f"Note: {x.finding} {with_options(x.action)}")


def _write_outputs(
    result: "Result",
    planned: "PlannedPathway | None",
    assessment: "Assessment | str",
    outputs: Mapping[str, Path],
    quiet: bool,
    by: Sequence[str] | None,
) -> None:
    for key, path in outputs.items():
        if key == "save":
            from frugalfit.files.saving import save

            save(planned or result, path)
        elif key == "rule":
            (planned or result.rule()).save(path)
        elif key == "report":
            from frugalfit.files.reporting import report_page

            write_atomically(path, report_page(planned or result, assessment, by=by))
        if not quiet:
            say(f"Wrote {path}{', which holds the data' * (key == 'save')}.")


def _print(text: str) -> None:
    """Print to standard output, escaping any character that the console lacks."""
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))


def predict(
    rule_path: Path, cases: Path, output: Path | None, as_json: bool, finished: bool, reasons: bool
) -> None:
    """Apply a rule to a table of cases, and print or write the predictions."""
    if output:
        _check_outputs([output], [rule_path, cases])
        _check_suffix(output, "--output", [".csv", ".xlsx"])
    rule = _load_rule(rule_path)
    table = _read_cases(cases, keep_original=True)
    stage = {"finished": finished} if isinstance(rule, Pathway) else {}
    predictions = rule.predict(table, reasons=reasons, **stage)
    if output:
        if output.suffix.lower() == ".xlsx":
            write_atomically(output, predictions_xlsx(table, predictions, rule.measured))
        else:
            write_atomically(output, predictions_csv(table, predictions))
    if as_json:
        _print(predictions_json(predictions))
    elif not output:
        content = predictions_csv(table, predictions).decode("utf-8-sig")
        sys.stdout.buffer.write((printable(content) if sys.stdout.isatty() else content).encode())
    undecided = np.flatnonzero(predictions["reason"] != "")
    decisions = predictions["decision"][predictions["reason"] == ""].value_counts().items()
    counts = [f"{n:,} to {what}" for what, n in decisions]
    counts += [f"{undecided.size:,} with no decision"] * bool(undecided.size)
    say(f"{counted(len(table), 'case')}: {listed(counts)}.")
    if undecided.size:
        reason = predictions["reason"].iloc[undecided[0]]
        say(
            f"Warning: no decision on {table.place(undecided)}. On {table.place(undecided[:1])}, "
            f"{reason}. See 'reason'."
        )
    if filled := int((predictions["filled"] != "").sum()):
        say(
            f"Warning: missing values were filled in {counted(filled, 'case')}. The column "
            "'filled' names their variables."
        )


def export(
    rule_path: Path, outputs: Mapping[str, Path | None], cases: Path | None, **settings: Any
) -> None:
    """Write the files that are named, all or none. With none named, print the card."""
    from frugalfit.decisions.exports.workbook import workbook_bytes

    paths = {key: path for key, path in outputs.items() if path}
    _check_suffixes(paths)
    _check_outputs(paths.values(), filter(None, [rule_path, cases]))
    rule = _load_rule(rule_path)
    finished = settings["finished"]
    contents: dict[str, str | bytes] = {}
    if "workbook" in paths:
        contents["workbook"] = workbook_bytes(rule, settings["rows"], finished)
    if "sql" in paths:
        contents["sql"] = rule.to_sql(settings["table"], settings["keep"], finished=finished)
    if "card" in paths or not paths:
        table = _read_cases(cases) if cases else None
        card = rule.card(table, bands=settings["bands"], points=settings["points"])
        contents["card"] = card.to_html()
        _print(printable(card.rounding if paths else repr(card)))
    for key, path in paths.items():
        write_atomically(path, contents[key])
        say(f"Wrote {path}.")


def recalibrate(
    rule_path: Path, cases: Path, output: Path | None, prevalence: float | None
) -> None:
    """Print what recalibrating changes, and write the new rule if there is an `output`."""
    if output:
        _check_outputs([output], [rule_path, cases])
        _check_suffix(output, "--output", [".json"])
    rule = _load_rule(rule_path)
    new = rule.recalibrate(_read_cases(cases), prevalence)
    _print(printable(new.note.removeprefix(rule.note).strip()))
    if output:
        new.save(output)
    say(f"Wrote {output}." if output else "No file was written. To keep it, add -o FILE.json")


def _read_cases(path: Path, keep_original: bool = False) -> Table:
    table = read_table(path, keep_original=keep_original)
    for note in table.notes:
        say(f"{note.severity.capitalize()}: {note.finding} {note.action}")
    return table


def _load_rule(path: Path) -> Policy:
    is_table = split_sheet(path)[0].suffix.lower() in (".csv", ".tsv", ".xlsx", ".parquet")
    opened = None if is_table else load(path)
    if opened is None or isinstance(opened, Study):
        raise InputError(
            f"{path.name} holds no rule. Make one with frugalfit select ... --rule rule.json, and "
            "name it before the cases."
        )
    return opened if isinstance(opened, Policy) else opened.rule()


def serve(source: str | None, **how: Any) -> None:
    study, saved, planned = _open_work(source) if source else (None, None, None)
    if isinstance(study, Table):
        raise InputError(
            f"{study.name} is a table, not a study. Run frugalfit serve alone, and upload it on "
            "the Data page."
        )
    from frugalfit.dashboard.server import launch

    launch.serve(study=planned or saved or study, **how)
