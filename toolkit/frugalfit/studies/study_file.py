"""Study files: TOML whose keys are the arguments of `Study`."""

import tomllib
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

import tomli_w

from frugalfit.errors import InputError
from frugalfit.studies.study import ARGUMENTS, Study
from frugalfit.studies.wording import quoted, suggestion

FORMAT = 1
KEYS = ("format", "data", *ARGUMENTS)


def read_study(path: str | PathLike[str]) -> Study:
    """The study in a TOML file, whose paths are relative to its own folder."""
    path = Path(path)
    try:
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise InputError(f"{path} cannot be read: {error}.") from None
    arguments = parse_study(text, path.name)
    if isinstance(arguments.get("costs"), str):
        arguments["costs"] = path.parent / arguments["costs"]
    return Study(path.parent / arguments.pop("data"), **arguments)


def parse_study(text: str, name: str = "the study file") -> dict[str, Any]:
    """The checked keys of a study file: `data` and the arguments. Opens no file that it names."""
    try:
        entries = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{name} is not valid TOML: {error}. Text needs quotes.") from None
    version = entries.pop("format", FORMAT)
    if version != FORMAT:
        raise InputError(
            f"{name} has format {version!r}, and this frugalfit reads format {FORMAT}. "
            "Upgrade frugalfit."
        )
    for key in entries:
        if key not in KEYS:
            raise InputError(f"{name} has the unknown key {quoted(key)}. {suggestion(key, KEYS)}")
    for key, example in [("data", "table.csv"), ("outcome", "died")]:
        if not isinstance(entries.get(key), str):
            raise InputError(
                f'{name} needs a line such as {key} = "{example}", above any [section].'
            )
    return entries


def study_toml(study: Study, data: str | None = None) -> str:
    """A study file for `study`, prices included. `data` is the table's path, as seen from the
    file; by default it is the bare name of the file that the study was read from."""
    arguments = study.arguments()
    arguments["costs"] = study.price_list and study.price_list.to_data()
    arguments["payoffs"] = study.payoffs and asdict(study.payoffs)
    defaults = Study.__init__.__kwdefaults__ or {}
    entries = {
        key: value
        for key, value in arguments.items()
        if key not in defaults or value not in (defaults[key], {})
    }
    data = data or study.sample.source.file_name or "data.csv"
    return tomli_w.dumps({"format": FORMAT, "data": data} | entries)
