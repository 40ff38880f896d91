"""Study files: TOML whose keys are the arguments of `Study`."""

import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tomli_w

from frugalfit.errors import InputError
from frugalfit.studies.study import ARGUMENTS, Study
from frugalfit.tables.disk import FilePath, decode, read_bytes
from frugalfit.tables.table import read_table
from frugalfit.wording import find_name, quoted, suggestion

FORMAT = 1
KEYS = ("format", "data", *ARGUMENTS)


class StudyFileError(InputError):
    """A fault that a study file led to. Its message speaks of that file's keys, in TOML."""


def read_study(path: FilePath) -> Study:
    """The study in a TOML file, whose paths are relative to its own folder."""
    path = Path(path)
    try:
        arguments = parse_study(decode(read_bytes(path), path.name), path.name)
        table = read_table(path.parent / arguments.pop("data"))
        _check_sections(path.name, arguments, table.columns)
        if isinstance(arguments.get("costs"), str):
            arguments["costs"] = path.parent / arguments["costs"]
        return Study(table, **arguments)
    except InputError as error:
        in_toml = re.sub(r"as in \{'(\w+)': (.*?)\}", r"as in { \1 = \2 }", str(error))
        raise StudyFileError(in_toml) from None


def parse_study(text: str, name: str = "the study file") -> dict[str, Any]:
    """The checked keys of a study file: `data` and the arguments. Opens no file that it names."""
    try:
        written = tomllib.loads(text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " "))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{name} is not valid TOML: {error}. Write key = value once for each key, with text "
            "in straight quotes, a decimal point in numbers, and / in paths."
        ) from None
    entries = {key.lower(): value for key, value in written.items()}
    if len(entries) < len(written):
        raise InputError(f"{name} has a key twice, in different letter case. Keep one.")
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


def _check_sections(name: str, entries: dict[str, Any], columns: Sequence[str]) -> None:
    """Refuse a top-level key that was written below a [section], which TOML puts inside it."""
    for section, inside in entries.items():
        for key in inside if isinstance(inside, dict) else ():
            if key in KEYS and (section == "payoffs" or not find_name(key, columns)):
                raise InputError(
                    f"{name} has {key} under [{section}]. Move it above every [section]."
                )


def study_toml(study: Study, data: str | None = None) -> str:
    """Write a study's arguments, prices included, as the text of a study file.

    Parameters
    ----------
    study : Study
        The study to describe. Its table is not included.
    data : str, optional
        The table's path, relative to the study file. By default, the name of the file that the
        study was read from.

    Returns
    -------
    str
        TOML that `load` reads back.
    """
    arguments = study.to_data()
    # A CSV file forgets which columns of numbers were Categoricals.
    given = study.sample.source.frame
    coded = [
        coding.name for coding in study.encoding.codings if given[coding.name].dtype == "category"
    ]
    arguments["categorical"] = tuple(dict.fromkeys([*study.categorical, *coded]))
    defaults = Study.__init__.__kwdefaults__ or {}
    entries = {
        key: value
        for key, value in arguments.items()
        if key not in defaults or value not in (defaults[key], {})
    }
    data = data or study.sample.source.file_name or "data.csv"
    return tomli_w.dumps({"format": FORMAT, "data": data} | entries)
