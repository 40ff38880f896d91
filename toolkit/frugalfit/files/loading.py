"""Opening any file that frugalfit writes."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from frugalfit.errors import InputError
from frugalfit.studies.study_file import read_study
from frugalfit.tables import limits
from frugalfit.tables.disk import FilePath, read_bytes

if TYPE_CHECKING:
    from frugalfit.decisions.rule import Rule
    from frugalfit.selection.result import Result
    from frugalfit.studies.study import Study

MAX_UNPACKED_UPLOAD_BYTES = 2**30


def load(path: FilePath) -> Any:
    """The `Study` in a .toml file, the `Rule` in a .json file, or whatever `save` wrote."""
    path = Path(path)
    if path.suffix.lower() == ".toml":
        return read_study(path)
    return _opened(read_bytes(path), path.name)


def load_upload(content: bytes, name: str) -> "Result | Study | Rule":
    """Saved work or a rule, within a server's limits. It opens no path that the file names."""
    limits.check_bytes(len(content), limits.MAX_UPLOAD_BYTES, name)
    return _opened(content, name, limit=MAX_UNPACKED_UPLOAD_BYTES)


def is_saved(path: Path) -> bool:
    """Whether the file is saved work or a checkpoint, whatever its name."""
    if not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return _starts_as_saved(file.read(64))


def _starts_as_saved(content: bytes) -> bool:
    # A zip file names its first member after 30 bytes.
    return content.startswith(b"PK") and content.startswith(b"frugalfit.json", 30)


def _opened(content: bytes, name: str, **limit: int) -> "Result | Study | Rule":
    # Only saved work needs the kernels, which are slow to import.
    if _starts_as_saved(content) or name.lower().endswith(".frugalfit"):
        from frugalfit.files.saving import from_bytes

        return from_bytes(content, name, **limit)
    if name.lower().endswith(".json") or content.startswith(b"{"):
        from frugalfit.decisions.tree_rule import TreeRule

        return TreeRule.from_json(content, name)
    raise InputError(
        f"{name} is neither a study (.toml), a rule (.json) nor saved work (.frugalfit). To start "
        "from a table of data, make a study of it: Study(path, outcome=...)."
    )
