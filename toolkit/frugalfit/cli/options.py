"""Turning the command line's text into a study and settings."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from frugalfit.datasets.examples import EXAMPLES, example
from frugalfit.decisions.cases.units import confirm_units
from frugalfit.decisions.pathway import Pathway
from frugalfit.decisions.rule import Rule
from frugalfit.errors import InputError
from frugalfit.files.loading import is_saved, load
from frugalfit.studies.study import Study
from frugalfit.studies.study_file import parse_study
from frugalfit.tables.disk import decode, read_bytes, split_sheet
from frugalfit.tables.table import Table, read_table
from frugalfit.wording import closest, find_name, known_names, named, quoted

if TYPE_CHECKING:
    from frugalfit.pathways.planned import PlannedPathway
    from frugalfit.selection.result import Result


def cluster(scheduler: str | None) -> AbstractContextManager[Any]:
    """A context that gives a Dask client, or None if there is no address."""
    if scheduler is None:
        return nullcontext()
    from frugalfit.runs.cluster import connected

    return connected(scheduler)


def open_work(source: str) -> "tuple[Study | Table, Result | None, PlannedPathway | None]":
    """The study or table that a source holds, and any saved search and pathway."""
    opened = _open(source)
    if isinstance(opened, Study | Table):
        return opened, None, None
    if isinstance(opened, Pathway):
        return opened.study, opened.result, opened
    return opened.study, opened, None


def work_to_serve(source: str) -> "PlannedPathway | Result | Study":
    """What the dashboard opens on."""
    if isinstance(opened := _open(source), Table):
        raise InputError(
            f"{opened.name} is a table, not a study. Run frugalfit serve alone, and upload it on "
            "the Data page."
        )
    return opened


def _open(source: str) -> "PlannedPathway | Result | Study | Table":
    """Open a study, saved work or a table, or make the example of that name."""
    path = Path(source).expanduser()
    if not path.is_file() and source in EXAMPLES:
        return example(source)
    if not path.exists() and not path.suffix:
        near = closest(source, EXAMPLES)
        hint = f"Did you mean {quoted(near)}?" if near else f"The examples are {named(EXAMPLES)}."
        raise InputError(f"There is no file or example called {quoted(source)}. {hint}")
    if path.suffix.lower() not in (".toml", ".json", ".frugalfit") and not is_saved(path):
        return read_table(path)
    if type(opened := load(path)) in (Rule, Pathway):
        raise InputError(
            f"{path.name} is a {opened.kind}. Use it with: frugalfit predict {path.name} CASES"
        )
    return opened


def files_read(source: str, costs: str | None) -> list[Path]:
    """Every file that a study is read from."""
    path = Path(source).expanduser()
    files = [path, Path(costs).expanduser()] if costs and _is_file(costs) else [path]
    if path.suffix.lower() == ".toml":
        entries = parse_study(decode(read_bytes(path), path.name), path.name)
        files += [
            path.parent / x for x in map(entries.get, ["data", "costs"]) if isinstance(x, str)
        ]
    return files


def make_study(base: Study | Table, options: Mapping[str, Any]) -> Study:
    """Apply the options to a study, or make a new study of a table with them."""
    table = base if isinstance(base, Table) else base.sample.source
    given = dict(options)
    for key in given.keys() & {"required", "excluded", "categorical"}:
        given[key] = [name for text in given[key] for name in _split_names(text, table.columns)]
    if "interactions" in given:
        given["interactions"] = [
            _split_names(text, table.columns) for text in given["interactions"]
        ]
    if "missing" in given:
        given["missing"] = _codes(given["missing"], base.missing if isinstance(base, Study) else {})
    if "acknowledged" in given and isinstance(base, Study):
        given["acknowledged"] = [*base.acknowledged, *given["acknowledged"]]
    if given.get("groups", "").lower() == "false" and not find_name("false", table.columns):
        given["groups"] = False
    if "knots" in given:
        given["knots"] = parse_assignments([given["knots"]], "--knots", "age=4,urea=3")
    if "=" in given.get("costs", "") and not _is_file(given["costs"]):
        given["costs"] = parse_assignments([given["costs"]], "--costs", "age=0.2,urea=5")
    if "payoffs" in given:
        amounts = parse_assignments([given["payoffs"]], "--payoffs", "tp=35,fn=-139,fp=-70,tn=9")
        before = vars(base.payoffs) if isinstance(base, Study) and base.payoffs else {}
        given["payoffs"] = before | amounts if amounts.keys() <= before.keys() else amounts
    if isinstance(base, Study):
        return base.replace(**given) if given else base
    if "outcome" not in given:
        raise InputError(
            f"Say which column of {table.name} to predict, with --outcome. Its columns are "
            f"{named(table.columns, 30)}."
        )
    return Study(table, **given)


def _codes(texts: Iterable[str], before: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    """Add codes such as 'age=998,age=999' or 'age=998,999' to those that a study has."""
    codes = {name: list(known) for name, known in before.items()}
    for text in texts:
        name = ""
        for part in text.split(","):
            column, _, code = map(str.strip, part.rpartition("="))
            name = column or name
            if not name or not code:
                raise InputError(
                    f"--missing has {quoted(part)} where a column=code should be. Write it like "
                    "age=998,age=999,bmi=0."
                )
            codes.setdefault(name, []).append(code)
    return codes


def pathway_arguments(
    study: Study, options: Mapping[str, Any], saved: "PlannedPathway | None"
) -> dict[str, Any] | None:
    """The checked arguments of `pathway`, typed or saved, or None if no pathway is wanted."""
    from frugalfit.pathways.options import PathwayOptions

    typed = {key: options[key] for key in vars(PathwayOptions()) if key in options}
    if not (typed or saved):
        return None
    if "after" in typed:
        typed["after"] = {}
        columns = study.sample.source.columns
        for text in options["after"]:
            names = known_names(_split_names(text, columns), columns, "--after")
            if len(names) < 2:
                raise InputError(
                    f"--after has {quoted(text)}. Give a variable and then what it must follow, "
                    "as in biopsy,scan."
                )
            typed["after"].setdefault(names[0], []).extend(names[1:])
    checked = PathwayOptions.of(**(saved.options.arguments() if saved else {}) | typed)
    checked.check(study)
    return checked.arguments()


def _is_file(text: str) -> bool:
    with suppress(OSError):  # a list of prices can be too long for a name
        return split_sheet(text)[0].expanduser().is_file()
    return False


def _split_names(text: str, columns: Sequence[str]) -> list[str]:
    """Split at commas, unless the whole text is a column's name."""
    if find_name(text, columns):
        return [text]
    return [name.strip() for name in text.split(",") if name.strip()]


def parse_assignments(texts: Iterable[str], option: str, sample: str) -> dict[str, Any]:
    """Read texts such as 'a=1,b=x' as one dict. An error shows `sample` as the right form."""
    found: dict[str, Any] = {}
    for part in [part for text in texts for part in text.split(",") if part.strip()]:
        key, _, value = map(str.strip, part.rpartition("="))
        if not key or not value:
            raise InputError(
                f"{option} has {quoted(part)} where a name=value should be. Write it like "
                f"{sample}, with no comma inside a number."
            )
        if key in found:
            raise InputError(f"{option} gives {quoted(key)} twice. Keep one.")
        found[key] = parse_value(value)
    return found


def parse_value(text: str) -> Any:
    """Read a number, a truth value or None, or else return the text itself."""
    for parse in (int, float, json.loads):
        with suppress(ValueError):
            return parse(text.lower().replace("none", "null").replace("−", "-"))
    return text


def evidence_arguments(
    study: Study, given: Mapping[str, Any], skipped: bool
) -> tuple[dict[str, Any], tuple[str, ...]]:
    """The arguments of `assess` and the columns of --by, checked before the search starts."""
    from frugalfit.assessment.holdout.cases import other_table
    from frugalfit.assessment.holdout.periods import date_columns, later_period

    holdout = {key: given[key] for key in ("period", "since", "test") if key in given}
    if skipped and (typed := [*holdout, *given.keys() & {"by"}]):
        raise InputError(f"--{typed[0]} needs the assessment. Leave out --no-assess.")
    if "period" in holdout and "test" in holdout:
        raise InputError("--period and --test are two ways to judge the rule. Give one at a time.")
    if "since" in holdout and "period" not in holdout:
        example = next(iter(date_columns(study)), "COLUMN")
        raise InputError(f"--since needs the column that it is a value of: --period {example}")
    if "confirm_units" in given and "test" not in holdout:
        raise InputError("--confirm-units is for the columns of another table. Add --test FILE.")
    columns = tuple(study.table.columns)
    if "period" in holdout:
        known_names([holdout["period"]], columns, "--period")
        later_period(study, holdout["period"], holdout.get("since"))
    if "test" in holdout:
        holdout["test"] = confirm_units(
            read_table(holdout["test"]), *given.get("confirm_units", ())
        )
        columns = other_table(study, holdout["test"])[0].columns
    return holdout, known_names(given.get("by"), columns, "--by")
