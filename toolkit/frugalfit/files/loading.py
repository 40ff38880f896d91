"""Opening any file that frugalfit writes."""

from pathlib import Path

from frugalfit.errors import InputError
from frugalfit.models.rule import Rule
from frugalfit.studies.disk import FilePath, read_bytes
from frugalfit.studies.study import Study
from frugalfit.studies.study_file import read_study


def load(path: FilePath) -> Study | Rule:
    """The study in a .toml file, or the rule in a .json file."""
    path = Path(path)
    match path.suffix.lower():
        case ".toml":
            return read_study(path)
        case ".json":
            return Rule.from_json(read_bytes(path), path.name)
    raise InputError(
        f"{path.name} is neither a study (.toml) nor a rule (.json). To start from a table of "
        "data, make a study of it: Study(path, outcome=...)."
    )
