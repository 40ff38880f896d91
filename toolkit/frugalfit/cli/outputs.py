"""Checks of the files that a command is to write, made before its work starts."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from frugalfit.errors import InputError
from frugalfit.tables.disk import split_sheet

_SUFFIXES = {
    "rule": [".json"],
    "report": [".html", ".htm"],
    "card": [".html", ".htm"],
    "workbook": [".xlsx"],
    "sql": [".sql"],
    "predictions": [".csv", ".xlsx"],
}


def check_outputs(outputs: Mapping[str, Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse a file that is misnamed for its kind, cannot be written, or is one of the inputs."""
    read = [path for x in inputs if x and (path := split_sheet(x)[0].expanduser()).exists()]
    taken = set()
    for kind, given in outputs.items():
        if given is None:
            continue
        if kind in _SUFFIXES and given.suffix.lower() not in _SUFFIXES[kind]:
            endings = " or ".join(_SUFFIXES[kind])
            raise InputError(f"{given} cannot hold the {kind}. End its name in {endings}.")
        path = given.expanduser().resolve()
        if path.exists() and any(map(path.samefile, read)):
            raise InputError(f"{given} is an input, and would be overwritten. Choose another name.")
        if path in taken:
            raise InputError(f"{given} is named for two outputs. Give each its own name.")
        if path.is_dir() or not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
            raise InputError(f"{given} cannot be written. Name a file in a folder of your own.")
        taken.add(path)
