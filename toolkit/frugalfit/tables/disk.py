"""Reading and writing whole files. A failure is explained, and never leaves half a file."""

import io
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
ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *(f"cp{page}" for page in (*range(1250, 1258), 932, 949)),
    *("gb18030", "big5hkscs"),
)
"""Unicode, and the code pages in which Windows spreadsheets save a CSV file."""
_BEYOND_ASCII = re.compile(rb"[\x80-\xff]")
_ACCENTED_WORD = re.compile(rb"[A-Za-z]{0,20}[\x80-\xff][@-\xff]*")
_SAMPLE_BYTES = 2**22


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


def accented_words(content: bytes) -> list[bytes]:
    """The first different words of a file that are not ASCII."""
    if content.isascii():
        return []
    file = io.BytesIO(content)
    file.seek(max(next(_BEYOND_ASCII.finditer(content)).start() - 20, 0))
    return list(dict.fromkeys(_ACCENTED_WORD.findall(b"".join(file.readlines(_SAMPLE_BYTES)))))


def encoding_of(content: bytes) -> str:
    """Which of `ENCODINGS` a file most likely has."""
    if b"\0" not in content[:200]:  # or it is UTF-16
        # chardet knows prose: digits would drown a table's few words, and it takes £ for a letter.
        words = accented_words(content)
        if b"\xa3" in words:
            return "Windows-1252"
        content = b" ".join(words)
    return chardet.detect(content, include_encodings=ENCODINGS)["encoding"] or "utf-8"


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
