"""The command and its workers on an awkward machine."""

import os
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import mock_open

import loky.backend.context
import psutil
import pytest
from typer.testing import CliRunner

from clinic import clinic, clinic_table
from frugalfit.cli.app import app
from frugalfit.runs.processes import worker_processes
from frugalfit.runs.scheduler import core_count
from frugalfit.selection.storage.checkpoint import Checkpoint
from frugalfit.studies.study_file import study_toml

FULL = "Error: The output cannot be written: No space left on device.\n"
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="Needs /dev/full and cgroups.")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    clinic_table().to_csv("data.csv", index=False)
    Path("study.toml").write_text(study_toml(clinic("data.csv")))
    return tmp_path


def shell(line, **how):
    command = ["sh", "-c", f'"$0" -m frugalfit {line}', sys.executable]
    ran = subprocess.run(command, stderr=subprocess.PIPE, text=True, **how)
    return ran.returncode, ran.stderr


@linux_only
def test_a_full_or_closed_output_gives_no_traceback(folder):
    select = "select study.toml --no-assess --quiet --rule rule.json"
    assert shell(f"{select} >/dev/full") == (1, FULL)
    assert shell("--help >/dev/full") == (1, FULL)
    assert shell("predict rule.json data.csv >&- 2>&-") == (0, "")
    reader, writer = os.pipe()
    os.close(reader)
    assert shell("--version", stdout=writer) == (1, "")
    os.close(writer)


def test_a_damaged_checkpoint_blocks_the_command_only_if_the_user_named_it(folder, monkeypatch):
    def select(*more):
        return CliRunner().invoke(app, ["select", "study.toml", "--no-assess", "--json", *more])

    file = folder / "kept.checkpoint"
    expected = select("--checkpoint", str(file)).stdout
    damaged = file.read_bytes()[:500]
    file.write_bytes(damaged)
    assert select("--checkpoint", str(file)).exit_code == 2
    assert file.read_bytes() == damaged

    monkeypatch.setattr(Checkpoint, "in_cache", lambda *_: Checkpoint(file, temporary=True))
    ran = select()
    assert (ran.exit_code, ran.stdout) == (0, expected)
    assert "starts afresh" in ran.stderr and not file.exists()


def test_busy_workers_stop_where_there_is_no_pgrep(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with worker_processes(1, "time") as pool:
        worker = pool.submit(os.getpid).result()
        pool.submit(time.sleep, 600)
    assert not psutil.pid_exists(worker)


@linux_only
def test_the_core_count_follows_a_container_s_quota(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)))
    monkeypatch.setattr(os.path, "exists", lambda path: path == "/sys/fs/cgroup/cpu.max")
    monkeypatch.setattr(loky.backend.context, "open", mock_open(read_data="250000 100000"), False)
    assert core_count() == 3
