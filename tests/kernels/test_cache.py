"""The disk cache, on a copy of its package that holds two tiny kernels."""

import errno
import importlib
import os
import shutil
import sys
from pathlib import Path

import numba
import pytest

from frugalfit import kernels

CALLER = """
from tiny.compiling import kernel
from tiny.callee import scale

@kernel
def answer(x):
    return scale(x) + 1
"""
CALLEE = """
from tiny.compiling import helper

@helper
def scale(x):
    return {} * x
"""


def install(folder, factor=2):
    package = folder / "tiny"
    package.mkdir(parents=True, exist_ok=True)
    for name in ("cache.py", "compiling.py"):
        text = Path(kernels.__file__).with_name(name).read_text()
        (package / name).write_text(text.replace("frugalfit.kernels", "tiny"))
    (package / "caller.py").write_text(CALLER)
    (package / "callee.py").write_text(CALLEE.format(factor))
    return folder


def launch(folder, x=10):
    """Import the package afresh. Return its answer, and whether it had to compile."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        patch.setattr(sys, "dont_write_bytecode", True)
        try:
            answer = importlib.import_module("tiny.caller").answer
        finally:
            for name in [name for name in sys.modules if name.partition(".")[0] == "tiny"]:
                del sys.modules[name]
    return answer(x), bool(answer.stats.cache_misses)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    numba.config.reload_config()
    yield tmp_path / "cache/frugalfit-kernels"
    monkeypatch.undo()
    numba.config.reload_config()


def test_the_same_source_shares_its_kernels_and_a_changed_callee_does_not(tmp_path, cache):
    assert launch(install(tmp_path / "a")) == (21, True)
    assert launch(install(tmp_path / "b")) == (21, False)
    assert launch(tmp_path / "b", 0.25) == (1.5, True)
    assert launch(install(tmp_path / "a", factor=3)) == (31, True)
    assert launch(tmp_path / "b") == (21, False)


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda x: x[: len(x) // 2], lambda x: x[:900] + bytes(200) + x[1100:]],
    ids=["empty", "cut short", "overwritten"],
)
def test_damage_costs_one_compilation(tmp_path, cache, damage):
    launch(install(tmp_path))
    for file in cache.glob("*/*"):
        file.write_bytes(damage(file.read_bytes()))
    assert [launch(tmp_path), launch(tmp_path)] == [(21, True), (21, False)]


def test_a_cache_that_cannot_be_made_costs_a_compilation(tmp_path, cache):
    cache.parent.write_text("a file, where a folder should be")
    assert launch(install(tmp_path)) == (21, True)


def test_a_full_disk_costs_a_compilation_and_leaves_nothing(tmp_path, cache, monkeypatch):
    def fill(path, _):
        path.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill)
    assert launch(install(tmp_path)) == (21, True)
    assert not list(cache.glob("*/*"))


def test_only_the_versions_last_used_are_kept(tmp_path, cache):
    launch(install(tmp_path / "a"))
    (used,) = cache.iterdir()
    os.utime(used, (0, 0))
    others = [cache / f"{age:020x}" for age in range(1, 13)]
    for age, folder in enumerate(others, 1):
        shutil.copytree(used, folder)
        os.utime(folder, (age, age))
    (cache / "notes").mkdir()
    launch(tmp_path / "a")
    launch(install(tmp_path / "b", factor=3))
    assert [folder.exists() for folder in others] == [False] * 4 + [True] * 8
    assert used.exists() and (cache / "notes").exists()
