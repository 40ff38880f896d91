"""Who may log in: anyone with one password, or those named in a file."""

import json
import os
import secrets
import unicodedata
import warnings
from pathlib import Path
from typing import Any

from frugalfit.errors import InputError
from frugalfit.tables.disk import read_bytes

_EXAMPLE = '{"ann": "her password", "ben": "his password"}'


class Passwords:
    """One password for all, or the path of a JSON file of names and passwords.

    The file is checked at once, and read again at each login, so a student can be added in class.
    """

    def __init__(self, password: str) -> None:
        if not password.strip():
            raise InputError(f"The password is empty. Give one, or a file such as {_EXAMPLE}.")
        # Path.is_file raises if a password is too long to be a file's name.
        is_file = os.path.isfile(os.path.expanduser(password))  # noqa: PTH111, PTH113
        if password.lower().endswith(".json") and not is_file:
            raise InputError(
                f"The password file {password} does not exist. It should read like {_EXAMPLE}."
            )
        self._file = Path(password) if is_file else None
        self._shared = None if is_file else _normalized(password)
        self._by_name = _read(self._file) if self._file else {}

    def accepts(self, name: str, password: str) -> bool:
        """Whether this person may log in with this password."""
        if self._file:
            try:
                self._by_name = _read(self._file)
            except InputError as error:
                warnings.warn(f"{error} Until then, its earlier passwords hold.", stacklevel=1)
        name = _normalized(name)
        expected = self._shared or self._by_name.get(name)
        if not name or not expected:
            return False
        return secrets.compare_digest(_normalized(password).encode(), expected.encode())


def _normalized(text: str) -> str:
    """Text without the differences that nobody can see: outer spaces, and how an accent is held."""
    return unicodedata.normalize("NFC", text.strip())


def _read(file: Path) -> dict[str, str]:
    """A file's passwords by name. No error quotes a password."""
    entries = _parse(file)
    if not isinstance(entries, tuple) or not entries:
        raise InputError(f"{file} names nobody. Write it as {_EXAMPLE}.")
    passwords = {}
    for written, password in entries:
        name = _normalized(written)
        if not name:
            raise InputError(f"{file} has an empty name. Write it as {_EXAMPLE}.")
        if name in passwords:
            raise InputError(f"{file} names {name!r} twice. Give each person a name of their own.")
        if not isinstance(password, str) or not password.strip():
            raise InputError(f"{file} has no password for {name!r}. Write one in double quotes.")
        passwords[name] = _normalized(password)
    return passwords


def _parse(file: Path) -> Any:
    """A file's JSON, with an object as a tuple of pairs and a number as it was written."""
    content = read_bytes(file)
    try:
        return json.loads(content, object_pairs_hook=tuple, parse_int=str, parse_float=str)
    except UnicodeDecodeError:
        raise InputError(f"{file} is not text that can be read. Save it as UTF-8.") from None
    except json.JSONDecodeError as error:
        raise InputError(
            f"{file} has a mistake at line {error.lineno}, column {error.colno}. Write it as "
            f"{_EXAMPLE}, with no comma after the last password."
        ) from None
