"""Opening any file that frugalfit writes."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from frugalfit.decisions.pathway import Pathway
from frugalfit.decisions.policy import Policy
from frugalfit.decisions.policy_file import read_policy
from frugalfit.decisions.rule import Rule
from frugalfit.errors import InputError
from frugalfit.studies.study_file import read_study
from frugalfit.tables import limits
from frugalfit.tables.disk import FilePath, read_bytes

if TYPE_CHECKING:
    from frugalfit.selection.result import Result
    from frugalfit.studies.study import Study

MAX_UNPACKED_UPLOAD_BYTES = 2**30


def load(path: FilePath) -> Any:
    """Open a study file, a rule, a pathway or saved work.

    No file holds code, so opening one runs none.

    Parameters
    ----------
    path : str or path-like
        A study file (.toml), a rule or a pathway (.json), or a file that `save` wrote.

    Returns
    -------
    Study, Rule, Pathway or Result
        Whichever the file holds.

    Examples
    --------
    >>> ff.save(ff.example("heart"), "heart.frugalfit")
    >>> study = ff.load("heart.frugalfit")
    >>> len(study.variables)
    13
    """
    path = Path(path)
    if path.suffix.lower() == ".toml":
        return read_study(path)
    return _parse(read_bytes(path), path.name)


def load_upload(content: bytes, name: str) -> "Result | Study | Policy":
    """Open saved work or a rule within a server's limits, reading no path that the file names."""
    limits.check_bytes(len(content), limits.MAX_UPLOAD_BYTES, name)
    return _parse(content, name, limit=MAX_UNPACKED_UPLOAD_BYTES)


def is_saved(path: Path) -> bool:
    """Whether the file is saved work or a checkpoint, whatever its name."""
    if not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return _has_saved_header(file.read(64))


def _has_saved_header(content: bytes) -> bool:
    # A zip file names its first member after 30 bytes.
    return content.startswith(b"PK") and content.startswith(b"frugalfit.json", 30)


def _parse(content: bytes, name: str, **limit: Any) -> "Result | Study | Policy":
    # Only saved work needs the kernels, which are slow to import.
    if _has_saved_header(content) or name.lower().endswith(".frugalfit"):
        from frugalfit.files.saving import from_bytes

        return from_bytes(content, name, **limit)
    if name.lower().endswith(".json") or content.startswith(b"{"):
        return read_policy(content, name, Rule, Pathway)
    raise InputError(
        f"{name} is neither a study (.toml), a rule (.json) nor saved work (.frugalfit). To start "
        "from a table of data, make a study of it: Study(path, outcome=...)."
    )
