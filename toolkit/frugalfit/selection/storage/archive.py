"""The container of saved work and checkpoints: a zip of one JSON manifest and plain arrays."""

import io
import json
import math
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from frugalfit.errors import InputError
from frugalfit.tables import limits

FORMAT = 2
# The two kinds of archive.
WORK = "frugalfit work"
CHECKPOINT = "frugalfit checkpoint"

_ZIP_SIGNATURE = b"PK\x03\x04"
MAX_UNPACKED_BYTES = 4 * 2**30
_MAX_MANIFEST_BYTES = 16 * 2**20
_MANIFEST = "frugalfit.json"
_OTHER_KIND = {
    WORK: "is saved work, not a checkpoint. Go on from it with resume=ff.load(path).",
    CHECKPOINT: "is a checkpoint, which holds no data. Give it to the search that made it.",
}
_NOT_AN_ARCHIVE = {
    WORK: "is not work that frugalfit saved. Give a file that ff.save wrote.",
    CHECKPOINT: "is not a checkpoint, and is left as it is. Choose another name.",
}
_READING_ERRORS = (
    *(zipfile.BadZipFile, zlib.error, pa.ArrowException, OSError, EOFError, RuntimeError),
    *(LookupError, TypeError, ValueError, AttributeError, OverflowError),
)

Arrays = Mapping[str, np.ndarray]


def write_archive(file: BinaryIO, kind: str, entries: Mapping[str, Any], arrays: Arrays) -> None:
    """Write `entries` as the manifest, and each array as a compressed member."""
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    layout = {name: {"dtype": x.dtype.str, "shape": x.shape} for name, x in arrays.items()}
    _check_size(layout, "This work", MAX_UNPACKED_BYTES)
    head = {"kind": kind, "format": FORMAT, "version": version("frugalfit")}
    manifest = json.dumps({**head, **entries, "arrays": layout}, indent=1, default=np.generic.item)
    # A bare ZipInfo has no date, so the same work makes the same bytes.
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_MANIFEST), manifest)
        for name, array in arrays.items():
            # Zstandard packs tallies several times faster than the zip format's own methods.
            packed = pa.compress(array.ravel().view(np.uint8), "zstd", asbytes=True)
            archive.writestr(zipfile.ZipInfo(f"{name}.zst"), packed)


def read_archive(
    content: bytes, name: str, kind: str, limit: int = MAX_UNPACKED_BYTES
) -> tuple[dict[str, Any], Arrays]:
    """Read the manifest and the arrays, whose size is checked before any is unpacked."""
    if not content.startswith(_ZIP_SIGNATURE):
        raise InputError(f"{name} {_NOT_AN_ARCHIVE[kind]}")
    with damage_explained(name), zipfile.ZipFile(io.BytesIO(content)) as archive:
        if _MANIFEST not in archive.namelist():
            raise InputError(f"{name} {_NOT_AN_ARCHIVE[kind]}")
        manifest = json.loads(_read_member(archive, _MANIFEST, _MAX_MANIFEST_BYTES))
        if manifest["format"] > FORMAT:
            raise InputError(
                f"{name} has format {manifest['format']}, so a newer frugalfit wrote it: this one "
                f"reads format {FORMAT}. Upgrade frugalfit."
            )
        if manifest["kind"] != kind:
            raise InputError(f"{name} {_OTHER_KIND[manifest['kind']]}")
        _check_size(manifest["arrays"], name, limit)
        arrays = {}
        for key, layout in manifest["arrays"].items():
            packed = _read_member(archive, f"{key}.zst", len(content))
            plain = pa.decompress(packed, _byte_count(layout), "zstd")
            arrays[key] = np.frombuffer(plain, layout["dtype"]).reshape(layout["shape"])
        if manifest["format"] == 1:
            _upgrade_format_1(manifest)
        return manifest, arrays


def _upgrade_format_1(manifest: dict[str, Any]) -> None:
    """Format 1 knew one learner, a reference model with no trees, and fewer ways to read cells."""
    if "study" in manifest:
        manifest["study"]["learner"] = "linear"
        manifest["table"]["format_1"] = True
    if search := manifest["search"]:
        plain = {"tree_share": 0.0, "format_1": True}
        search["learner"] = "linear"
        search["reference"] = plain if search["criterion"][0] == "reference" else None


@contextmanager
def damage_explained(name: str) -> Iterator[None]:
    """Turn whatever goes wrong in reading a file's contents into one `InputError`."""
    try:
        yield
    except InputError:
        raise
    except _READING_ERRORS as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(f"{name} is damaged ({cause}). Restore a copy of it.") from None


def _read_member(archive: zipfile.ZipFile, name: str, limit: int) -> bytes:
    entry = archive.getinfo(name)
    if entry.file_size > limit or entry.compress_type > zipfile.ZIP_DEFLATED:
        raise ValueError(f"{name} is not packed as frugalfit packs it")
    with archive.open(entry) as member:
        return member.read(entry.file_size + 1)


def _byte_count(layout: Mapping[str, Any]) -> int:
    if any(not isinstance(length, int) or length < 0 for length in layout["shape"]):
        raise ValueError("an array has an impossible shape")
    return int(math.prod(layout["shape"]) * np.dtype(layout["dtype"]).itemsize)


def _check_size(layouts: Mapping[str, Any], name: str, limit: int) -> None:
    limits.check_bytes(sum(map(_byte_count, layouts.values())), limit, f"{name}, once unpacked,")
