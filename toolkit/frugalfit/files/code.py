"""The Python, and the study file, that make a result again."""

import json
import shlex
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import is_dataclass
from functools import cache
from pathlib import PurePath
from typing import Any, NamedTuple

from frugalfit.datasets.examples import EXAMPLES, example
from frugalfit.errors import InputError
from frugalfit.pathways.options import PathwayOptions
from frugalfit.pathways.planned import PlannedPathway
from frugalfit.selection.optimizers.base import Optimizer
from frugalfit.selection.recipe import Recipe
from frugalfit.selection.result import Result
from frugalfit.selection.storage.records import has_listed_splits, method_name, splits_text
from frugalfit.studies.costs import Costs
from frugalfit.studies.splits import IndependentSplits
from frugalfit.studies.study import Study
from frugalfit.studies.study_file import study_toml

_WIDTH = 88
"""The longest line of the code that is written."""
_example = cache(example)


class Code(NamedTuple):
    """Two ways to repeat a search: a Python script, and a study file for the command line."""

    python: str
    study_file: str
    """TOML. Its opening comments give the command that runs it."""


class _Verbatim(str):
    """Python to be written as it is."""


def show_code(
    result: Result | PlannedPathway,
    model: Iterable[str] | None = None,
    *,
    period: str | None = None,
    since: str | None = None,
) -> Code:
    """Write the code that repeats a search.

    Parameters
    ----------
    result : Result or Pathway
        The search to repeat, or a pathway with its search, at its present prices and payoffs.
    model : list of str, optional
        The variables of the rule that the script ends with. By default, the best model's.
    period, since : str, optional
        As in `assess`. With a period, the code also judges the rule on the later cases.

    Returns
    -------
    Code
        A named tuple of two texts: the script `python`, and the TOML `study_file`. Both read the
        table from the current folder, unless it is a built-in example's.

    Examples
    --------
    >>> result = ff.search(ff.example("heart"), "race", evaluations=200, progress=False)
    >>> print(ff.show_code(result).python)
    import frugalfit as ff
    <BLANKLINE>
    study = ff.example("heart")
    result = ff.search(study, method="race", evaluations=200, seed=0)
    print(result.top())
    rule = result.rule()
    """
    path = result if isinstance(result, PlannedPathway) else None
    result = result.result if isinstance(result, PlannedPathway) else result
    if not isinstance(result, Result):
        raise InputError(f"show_code needs the result of a search, not {type(result).__name__}.")
    name = _example_name(result.study)
    # A classifier is code, which the script names and a study file cannot hold.
    is_code = result.study.learner_name == "classifier"
    own = {"learner": _Verbatim("my_classifier")} if is_code else {}
    study = result.study.replace(learner=None) if is_code else result.study
    toml = study_toml(study)
    notes = list(_notes(result))
    if name:
        study_code = f"study = ff.example({_literal(name)})"
        if changes := _changes(_example(name), study) | own:
            study_code = _call(f"{study_code}.replace", [], changes)
    else:
        arguments = tomllib.loads(toml)
        data = arguments.pop("data")
        del arguments["format"]
        if result.study.payoffs:
            arguments["payoffs"] = result.study.payoffs
        study_code = _call("study = ff.Study", [data], arguments | own)
        if not result.study.sample.source.file_name:
            notes.append(f"Your table is taken to be in {data}.")
    settings = _settings(result.recipe)
    if result.study.criterion == "reference" and not isinstance(result.recipe.splits, int):
        settings["criterion"] = "reference"  # such splits alone would ask for cross-validation
    search_code = _call("result = ff.search", [_Verbatim("study")], settings)
    lines = ["import frugalfit as ff", "", *map(_comment, notes), study_code, search_code]
    chosen = [] if model is None else [list(model)]
    ending = ["print(result.top())", _call("rule = result.rule", chosen, {})]
    lines += _pathway_code(path) if path else ending
    holdout = {key: x for key, x in {"period": period, "since": since}.items() if period and x}
    if holdout:
        assess = _call("assessment = ff.assess", [_Verbatim("path" if path else "result")], holdout)
        lines += [assess, "print(assessment)"]
    if chosen:
        notes.append("The command ends on the best model. The script ends on the one you chose.")
    if name:
        file = study.sample.source.file_name
        notes.append(f'Get the table with ff.example("{name}").table.to_csv("{file}", index=False)')
    needs_python = "Your classifier needs Python: ff.load('study.toml').replace(learner=...)."
    notes.append(needs_python if is_code else _command(result.recipe, path, holdout))
    return Code("\n".join(lines) + "\n", "\n".join([*map(_comment, notes), toml]))


def _example_name(study: Study) -> str | None:
    """The built-in example whose table this study has, if any."""
    source = study.sample.source
    name = PurePath(source.file_name).stem
    is_example = name in EXAMPLES and source.frame.equals(_example(name).sample.source.frame)
    if is_example and study.amounts and f"{name}_by_amount" in EXAMPLES:
        return f"{name}_by_amount"
    return name if is_example else None


def _changes(original: Study, study: Study) -> dict[str, Any]:
    """The arguments of `replace` that turn `original` into `study`."""
    before = original.arguments()
    changes = {key: value for key, value in study.arguments().items() if value != before[key]}
    if "outcome" in changes:
        changes["event"] = study.event
    old = original.price_list
    new = study.price_list
    if old and new and old != new:
        was, now = _amounts(old), _amounts(new)
        edits = {name: now[name] for name in was if now.get(name, was[name]) != was[name]}
        if old.repriced(edits) == new:
            changes["costs"] = edits
    return changes


def _amounts(costs: Costs) -> dict[str, float]:
    amounts = [*costs.prices.tolist(), *costs.fees.tolist()]
    return dict(zip(costs.variables + costs.fee_names, amounts, strict=True))


def _notes(result: Result) -> Iterator[str]:
    """What a reader must know or do before running the code."""
    recipe = result.recipe
    if not result.finished or result.provisional:
        yield "The result shown is not final. This runs its search to the end."
    if recipe.seconds:
        yield "The budget is in seconds, so another run may get more or less far."
    if not method_name(recipe.method):
        yield f"First set my_optimizer to your own {recipe.method!r}."
    if result.study.learner_name == "classifier":
        yield f"First set my_classifier to your own {' '.join(repr(result.study.learner).split())}."
    if has_listed_splits(recipe):
        yield f"First set my_splits to your own {splits_text(recipe.splits)}."


def _settings(recipe: Recipe) -> dict[str, Any]:
    """The arguments of `search` that are not at their defaults. The seed is always shown."""
    given = dict(vars(recipe))
    if has_listed_splits(recipe):
        given["splits"] = _Verbatim("my_splits")
    if not (name := method_name(recipe.method)):
        given["method"] = _Verbatim("my_optimizer")
    elif not _tuning(recipe.method):
        given["method"] = name
    return {key: x for key, x in given.items() if key == "seed" or x != getattr(Recipe, key)}


def _tuning(method: str | Optimizer) -> dict[str, Any]:
    return {} if isinstance(method, str) else method.changed_settings()


def _pathway_settings(path: PlannedPathway) -> dict[str, Any]:
    """The arguments of `pathway` that are not at their defaults. The steps are always shown."""
    usual = PathwayOptions().arguments()
    given = path.options.arguments().items()
    return {key: x for key, x in given if key == "steps" or x != usual[key]}


def _pathway_code(path: PlannedPathway) -> list[str]:
    lines = [_call("path = ff.pathway", [_Verbatim("result")], _pathway_settings(path))]
    if path.given:
        lines.append(_call("path = path.with_steps", [[x.variables for x in path.steps]], {}))
    return [*lines, "print(path)"]


def _command(recipe: Recipe, path: PlannedPathway | None, holdout: Mapping[str, str]) -> str:
    """Say how to run the study file from the command line."""
    settings = _settings(recipe)
    if any(isinstance(value, _Verbatim | IndependentSplits) for value in settings.values()):
        return "These settings of the search need Python: pass it ff.load('study.toml')."
    if path and path.given:
        return "Steps of your own need Python: search ff.load('study.toml')."
    if path:
        settings |= {key.replace("_", "-"): x for key, x in _pathway_settings(path).items()}
        settings.pop("after", None)
    if "method" in settings:
        settings["method"] = method_name(recipe.method)
    words = ["frugalfit", "select", "study.toml"]
    for key, value in {**settings, **holdout}.items():
        words += [f"--{key}", str(value)]
    for key, value in _tuning(recipe.method).items():
        words += ["--set", f"{key}={value}"]
    for pair in path.options.after if path else ():
        words += ["--after", ",".join(pair)]
    return f"Save this as study.toml, beside the table, and run: {shlex.join(words)}"


def _comment(text: str) -> str:
    return "# " + "".join(letter if letter.isprintable() else " " for letter in text)


def _call(function: str, values: list[Any], keywords: Mapping[str, Any], indent: int = 0) -> str:
    parts = [_literal(value, indent + 4) for value in values]
    parts += [f"{key}={_literal(value, indent + 4)}" for key, value in keywords.items()]
    return _bracketed(f"{function}(", parts, ")", indent)


def _bracketed(opening: str, parts: list[str], closing: str, indent: int) -> str:
    """Join parts on one line if they fit, and otherwise one to a line."""
    line = f"{opening}{', '.join(parts)}{closing}"
    if indent + len(line) <= _WIDTH and "\n" not in line:
        return line
    margin = " " * indent
    return "".join([f"{opening}\n", *(f"{margin}    {part},\n" for part in parts), margin, closing])


def _literal(value: Any, indent: int = 0) -> str:
    """Write a value as Python source."""
    match value:
        case _Verbatim():
            return value
        case str():
            return json.dumps(value, ensure_ascii=False) if value.isprintable() else repr(value)
        case Mapping():
            parts = [f"{_literal(key)}: {_literal(x, indent + 4)}" for key, x in value.items()]
            return _bracketed("{", parts, "}", indent)
        case list() | tuple():
            return _bracketed("[", [_literal(x, indent + 4) for x in value], "]", indent)
        case Costs():
            table = value.table().dropna()
            shared = {row.variable: [row.shared, row.shared_cost] for row in table.itertuples()}
            prices = dict(zip(value.variables, value.prices.tolist(), strict=True))
            return _call("ff.Costs.of", [prices, shared], {}, indent)
        case Optimizer():
            return _call(f"ff.{type(value).__name__}", [], _tuning(value), indent)
    if is_dataclass(value) and not isinstance(value, type):
        return _call(f"ff.{type(value).__name__}", [], vars(value), indent)
    return str(value)
