"""Keeping compiled kernels on disk, in place of numba's own cache.

numba's notices a change only in a function's own file, and not in what it calls, and it raises
when its folder is unwritable, full or damaged. This one has a folder for each version of the
kernels' whole source, which identical installations share. Any fault in it costs a compilation.
"""

import hashlib
import os
import pickle
import shutil
import sys
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from subprocess import Popen
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

KEPT_VERSIONS = 10
"""Only this many folders stay, the most recently used."""
COMPILERS: list[Popen[bytes]] = []
"""Processes that are filling the cache. A missing kernel is awaited while any of them runs."""
_PATIENCE_SECONDS = 60
_SOURCE = Path(__file__).parent
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def _hash(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:20]


def _version() -> str:
    """A hash of all the source in this package, and of the tools that compile it."""
    files = sorted(file for file in _SOURCE.rglob("*.py") if file.is_file())
    source = [(file.relative_to(_SOURCE).as_posix(), file.read_bytes()) for file in files]
    tools = [module.__version__ for module in (numba, llvmlite, np)]
    return _hash((source, tools, sys.implementation.cache_tag))


def _root() -> Path | None:
    """The folder of all versions, or None for a user with no home."""
    if chosen := numba.config.CACHE_DIR:
        return Path(chosen).absolute() / "frugalfit-kernels"
    try:
        folder = platformdirs.user_cache_path("frugalfit") / "kernels"
    except RuntimeError:
        return None
    return folder if folder.is_absolute() else None


_VERSION = _version()
_ROOT = _root()


def cache_for(function: Callable[..., Any]) -> NullCache:
    """A function's cache. It keeps nothing unless the hashed source determines the function."""
    file = Path(function.__code__.co_filename)
    is_hashed = file.is_relative_to(_SOURCE) and file.is_file() and function.__closure__ is None
    return _KernelCache(function, _ROOT / _VERSION) if _ROOT and is_hashed else NullCache()


def lacks(name: str) -> bool:
    """Whether the cache lacks the kernel of this name, and could keep it."""
    if _ROOT is None:
        return False
    try:
        _ROOT.mkdir(parents=True, exist_ok=True)
        return os.access(_ROOT, os.W_OK) and not any((_ROOT / _VERSION).glob(f"{name}-*"))
    except OSError:
        return False


def _wait_for(path: Path) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not os.access(path, os.R_OK) and any(process.poll() is None for process in COMPILERS):
        time.sleep(0.02)
        if time.monotonic() > deadline:
            COMPILERS.clear()


class _KernelCache(NullCache):
    """One function's machine code, in a file for each signature and processor.

    There is no index, so processes that compile at the same time cannot undo each other's work.
    """

    def __init__(self, function: Callable[..., Any], folder: Path) -> None:
        self._folder = folder
        self._name = function.__name__
        self._place = (function.__module__, function.__code__.co_firstlineno)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """The compiled function, or None if numba must compile it."""
        rtsys.initialize(target_context)  # not `refresh`, which imports all of the compiler
        path = self._path(sig, target_context.codegen())
        _wait_for(path)
        try:
            content = path.read_bytes()
        except OSError:
            return None
        checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        if hashlib.sha256(payload).digest() != checksum:
            return None  # LLVM would abort the process on damaged code
        with suppress(OSError):
            os.utime(path.parent)
        return CompileResult._rebuild(target_context, *pickle.loads(payload))

    def save_overload(self, sig: Any, compiled: Any) -> None:
        """Store the compiled function, if the disk allows."""
        if compiled.library.has_dynamic_globals:
            return  # it holds addresses in this process
        with suppress(OSError):
            # After an upgrade, a running process may have imported some of each version.
            if _version() == _VERSION:
                _write(self._path(sig, compiled.codegen), dumps(compiled._reduce()))

    def _path(self, sig: Any, codegen: Any) -> Path:
        key = _hash((self._place, str(sig), codegen.magic_tuple()))
        return self._folder / f"{self._name}-{key}"


def _write(path: Path, payload: bytes) -> None:
    if not path.parent.is_dir():
        path.parent.mkdir(parents=True, exist_ok=True)
        _prune(path.parent.parent)
    partial = path.with_name(uuid.uuid4().hex)
    try:
        partial.write_bytes(hashlib.sha256(payload).digest() + payload)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _prune(root: Path) -> None:
    versions = root.glob("[0-9a-f]" * len(_VERSION))
    for folder in sorted(versions, key=os.path.getmtime)[:-KEPT_VERSIONS]:
        shutil.rmtree(folder, ignore_errors=True)
