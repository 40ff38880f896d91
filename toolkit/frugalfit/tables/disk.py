"""Reading and writing whole files. A failure is explained, and never leaves half a file."""

import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import BinaryIO

import chardet

from frugalfit.errors import InputError
from frugalfit.tables import limits

FilePath = str | PathLike[str]
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
OTHER_CODE_PAGES = ("cp1250", "cp1251")
# £5, (£), kg/m² and 10³ in Windows-1252, which chardet takes for Polish letters.
_WESTERN_SIGNS = re.compile(rb"\xa3[ \d)]|m\xb2|(?:\d|mm)\xb3")


def split_sheet(path: FilePath) -> tuple[Path, str]:
    """The file and the sheet that "book.xlsx#Prices" names. Other paths have no sheet."""
    suffix = "|".join(map(re.escape, WORKBOOK_SUFFIXES))
    found = re.fullmatch(rf"(?is)(.*?(?:{suffix}))#([^/\\]+)", os.fspath(path))
    return (Path(found[1]), found[2]) if found else (Path(path), "")


def read_bytes(path: FilePath) -> bytes:
    try:
        file = Path(path).expanduser()
        limits.check_bytes(file.stat().st_size, limits.MAX_FILE_BYTES, file.name)
        return file.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None


def encoding_of(content: bytes) -> str:
    """Which of the encodings that spreadsheets and editors write a file has."""
    is_western = content.isascii() or _WESTERN_SIGNS.search(content)
    choices = ENCODINGS if is_western else ENCODINGS + OTHER_CODE_PAGES
    guess = chardet.detect(content, include_encodings=choices, max_bytes=len(content) + 1)
    return guess["encoding"] or "utf-8"


def decode(content: bytes, name: str, encoding: str = "") -> str:
    """The text of a file."""
    try:
        return content.decode(encoding or encoding_of(content))
    except UnicodeDecodeError:
        raise InputError(
            f"{name} is not text that can be read. Save it as UTF-8; a table can also be xlsx "
            "or Parquet."
        ) from None


@contextmanager
def atomic_file(path: FilePath) -> Iterator[BinaryIO]:
    """A file to write, which takes the place of `path` only once it is complete."""
    target = Path(path).expanduser().resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            if target.is_file():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise InputError(
            f"{path} cannot be written: {error.strerror}. Choose another folder or name."
        ) from None
    finally:
        if draft.exists():
            draft.unlink()


def write_atomically(path: FilePath, content: str | bytes) -> None:
    with atomic_file(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)
