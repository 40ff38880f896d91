"""Compiling ahead of the server, in other processes."""

import subprocess
import sys

import pytest

from frugalfit.cli import first_launch
from frugalfit.kernels import boosting, cache, tallies


@pytest.mark.parametrize(("part", "module"), [("reference", boosting), ("search", tallies)])
def test_each_part_uses_the_kernel_that_marks_it_as_done(part, module):
    first_launch._compile(part)
    assert getattr(module, first_launch._PARTS[part]).signatures


@pytest.mark.parametrize("writes", [True, False])
def test_a_kernel_is_awaited_until_it_is_written_or_its_compiler_ends(
    writes, tmp_path, monkeypatch
):
    path = tmp_path / "kernel"
    script = "import sys; open(sys.argv[1], 'w'); input()" if writes else "raise SystemExit(1)"
    with subprocess.Popen([sys.executable, "-c", script, path], stdin=subprocess.PIPE) as process:
        monkeypatch.setattr(cache, "COMPILERS", [process])
        cache._wait_for(path)
        assert path.exists() == writes
        assert (process.poll() is None) == writes
        process.kill()
