"""The sheets of a workbook, each as a workbook of its own, which is what the readers take."""

import io
import re
import zipfile
import zlib
from html import unescape
from pathlib import PurePath

from frugalfit.errors import InputError
from frugalfit.studies import limits

_CONTENTS = "xl/workbook.xml"
_MOST_CONTENTS_BYTES, _MOST_SHEETS = 2**22, 500
_ENTRY = re.compile(rb"<(?:\w{1,32}:)?sheet(\s[^<]*)")
_NAME, _HIDDEN = re.compile(rb'\sname="([^"]*)"'), re.compile(rb'\sstate="(?:hidden|veryHidden)"')
_DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)


def _name(entry: re.Match[bytes]) -> str:
    """Empty for a hidden sheet."""
    found = _NAME.search(entry[1])
    return (
        "" if not found or _HIDDEN.search(entry[1]) else unescape(found[1].decode(errors="replace"))
    )


def sheet_names(content: bytes) -> list[str]:
    """Those that are visible. Any other file has none, and its reader will say what is amiss."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as book, book.open(_CONTENTS) as contents:
            entries = _ENTRY.finditer(contents.read(_MOST_CONTENTS_BYTES))
    except (KeyError, *_DAMAGED):
        return []
    return list(filter(None, map(_name, entries)))[:_MOST_SHEETS]


def sheet_alone(content: bytes, name: str, sheet: str) -> tuple[bytes, str]:
    """A workbook that lists only this sheet, and its file name.

    The name is new, or a script that was made from it would quietly read another sheet.
    """
    alone = io.BytesIO()
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as book, zipfile.ZipFile(alone, "w") as copy:
            size = sum(part.file_size for part in book.infolist())
            limits.check_bytes(size, limits.MAX_UPLOAD_BYTES, f"{name}, once unpacked,")
            for path in dict.fromkeys(book.namelist()):
                part = book.read(path)
                if path == _CONTENTS:
                    part = _ENTRY.sub(lambda entry: entry[0] * (_name(entry) == sheet), part)
                copy.writestr(path, part)
    except _DAMAGED as error:
        raise InputError(f"{name} is a damaged workbook ({error}). Save it again.") from None
    return alone.getvalue(), f"{PurePath(name).stem} ({sheet}).xlsx"
