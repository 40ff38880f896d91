from pathlib import Path

import pytest

from clinic import clinic, clinic_table
from frugalfit.selection.storage import checkpoint
from frugalfit.studies.study_file import study_toml


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """Works in a folder that has the clinic's files, with a cache of its own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(checkpoint.platformdirs, "user_cache_path", lambda _: tmp_path / "cache")
    clinic_table().to_csv("data.csv", index=False)
    clinic().costs.table().to_csv("costs.csv", index=False)
    Path("study.toml").write_text(study_toml(clinic("data.csv")))
    return tmp_path / "cache" / "checkpoints"
