import json
import signal
import subprocess
import sys
import zipfile
from dataclasses import replace
from importlib.metadata import version

import pytest
from sklearn.model_selection import KFold

import frugalfit as ff
from clinic import Coin, assert_same_ranking, clinic, clinic_table
from frugalfit.runs.jobs import Pace, drain
from frugalfit.scoring import scorer
from frugalfit.scoring.criteria import CrossValidation
from frugalfit.selection.plans import Bookmark
from frugalfit.selection.recipe import Recipe
from frugalfit.selection.search import search_job
from frugalfit.selection.storage import checkpoint as checkpoints
from frugalfit.selection.storage import records
from oracle import toy_study

# It stalls after a checkpoint with some progress, so that the signal cannot come too late.
STALLING_SEARCH = """
import json, sys, time
import frugalfit as ff
from frugalfit.runs.jobs import Pace
from frugalfit.selection.storage import checkpoint

write = checkpoint.Checkpoint._write
def write_and_stall(self, result):
    write(self, result)
    if result.evaluations > 1500:
        print("written", flush=True)
        time.sleep(60)

checkpoint.Checkpoint._write, Pace.due = write_and_stall, lambda _: True
checkpoint.INTERVAL_SECONDS, checkpoint._WORK_PER_WRITE = 0, 0
study = ff.example("heart").replace(criterion="crossval")
ff.search(study, checkpoint=sys.argv[1], **json.loads(sys.argv[2]))
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "search.checkpoint"


@pytest.fixture
def fits(monkeypatch):
    """The number of subsets in each batch that is fitted."""
    counts = []
    add_rounds = CrossValidation.add_rounds

    def counting(criterion, subsets, *rest):
        counts.append(len(subsets))
        return add_rounds(criterion, subsets, *rest)

    monkeypatch.setattr(CrossValidation, "add_rounds", counting)
    return counts


def interrupt_after(monkeypatch, steps):
    remaining = iter(range(steps, -1, -1))

    def due(_):
        if next(remaining, None) == 0:
            raise KeyboardInterrupt
        return True

    monkeypatch.setattr(Pace, "due", due)


@pytest.mark.parametrize(
    "settings",
    [{"method": "exhaustive", "splits": 3}, {"method": "annealing", "evaluations": 2500}],
    ids=["exhaustive", "optimizer"],
)
def test_a_killed_search_resumes_to_the_unbroken_result(settings, path, fits):
    command = [sys.executable, "-c", STALLING_SEARCH, str(path), json.dumps(settings)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        said = process.stdout.readline()
        process.kill()
    assert (said, process.returncode) == ("written\n", -signal.SIGKILL)
    study = ff.example("heart").replace(criterion="crossval")
    resumed = ff.search(study, checkpoint=path, **settings)
    left = sum(fits)
    unbroken = ff.search(study, **settings)
    assert 0 < left < sum(fits) - left
    assert_same_ranking(resumed, unbroken)
    assert resumed.status == unbroken.status


@pytest.mark.parametrize("method", ["auto", "race", "tabu", "genetic", Coin()], ids=str)
def test_ctrl_c_keeps_the_progress(method, path, monkeypatch):
    settings = {"method": method, "evaluations": None if method == "auto" else 600}
    study = ff.example("heart").replace(criterion="crossval", max_cost=120)
    unbroken = ff.search(study, **settings)
    interrupt_after(monkeypatch, 2)
    stopped = ff.search(study, checkpoint=path, **settings)
    kept = checkpoints.Checkpoint(path).read(stopped.study, stopped.recipe)
    assert (kept.finished, kept.evaluations) == (False, stopped.evaluations)
    assert_same_ranking(ff.search(study, checkpoint=path, **settings), unbroken)


def test_an_enumeration_that_forgets_its_worst_resumes_too(path, monkeypatch):
    monkeypatch.setattr(scorer, "CAPACITY", 1000)
    study = ff.example("heart").replace(criterion="crossval")
    unbroken = ff.search(study, "exhaustive", splits=3)
    ff.search(study, "exhaustive", splits=3, evaluations=12_000, checkpoint=path)
    resumed = ff.search(study, "exhaustive", splits=3, checkpoint=path)
    assert len(resumed.tallies.subsets) <= 1000
    assert_same_ranking(resumed, unbroken, 400)


def test_a_finished_search_is_not_run_again(path, fits):
    first = ff.search(clinic(), "tabu", evaluations=300, checkpoint=path)
    fits.clear()
    assert_same_ranking(ff.search(clinic(), "tabu", evaluations=300, checkpoint=path), first)
    assert not fits
    assert ff.search(clinic(), "tabu", evaluations=600, checkpoint=path).evaluations > 300


def test_new_prices_reuse_the_tallies(path, fits):
    ff.search(clinic(), "exhaustive", checkpoint=path)
    dearer = clinic().replace(costs={"marker": 40})
    expected = ff.search(dearer, "exhaustive")
    fits.clear()
    assert_same_ranking(ff.search(dearer, "exhaustive", checkpoint=path), expected)
    assert not fits


def test_a_splitter_with_no_seed_keeps_its_first_splits(path):
    first = ff.search(clinic(), splits=KFold(3, shuffle=True), checkpoint=path)
    assert_same_ranking(ff.search(clinic(), splits=KFold(3, shuffle=True), checkpoint=path), first)


@pytest.mark.parametrize(
    ("rows", "settings", "message"),
    [
        (239, {}, "other data"),
        (240, {"criterion": "reference"}, "other data.*criterion"),
        (240, {"seed": 1}, "other splits"),
        (240, {"splits": 3}, "other splits"),
    ],
)
def test_a_checkpoint_of_another_search_is_refused_and_kept(rows, settings, message, path):
    ff.search(clinic(), checkpoint=path)
    content = path.read_bytes()
    with pytest.raises(ff.InputError, match=message):
        ff.search(clinic(clinic_table().iloc[:rows]), checkpoint=path, **settings)
    assert path.read_bytes() == content


def test_no_other_file_is_taken_for_a_checkpoint(path):
    path.write_text("age,died\n")
    with pytest.raises(ff.InputError, match="not a checkpoint"):
        ff.search(clinic(), checkpoint=path)
    assert path.read_text() == "age,died\n"
    ff.save(clinic(), path)
    with pytest.raises(ff.InputError, match="saved work"):
        ff.search(clinic(), checkpoint=path)


def test_a_checkpoint_holds_no_rows(path):
    ff.search(clinic(), checkpoint=path)
    with zipfile.ZipFile(path) as archive:
        arrays = json.loads(archive.read("frugalfit.json"))["arrays"]
        assert len(archive.namelist()) == len(arrays) + 1
    assert set(arrays) == {"subsets", "rounds", "rescued", "tallies", "journal"}
    with pytest.raises(ff.InputError, match="holds no data"):
        ff.load(path)


def test_a_bad_path_fails_before_any_fit(path, fits):
    with pytest.raises(ff.InputError, match="cannot be written"):
        ff.search(clinic(), checkpoint=path / "missing" / "file")
    assert not fits


def test_a_later_failure_to_write_does_not_end_the_search(path, monkeypatch):
    def fill_the_disk(*_):
        raise OSError(28, "No space left on device")

    path.touch()
    monkeypatch.setattr(checkpoints, "write_archive", fill_the_disk)
    with pytest.warns(UserWarning, match="No space"):
        assert ff.search(clinic(), checkpoint=path).finished


def test_a_genetic_run_stored_before_restarts_existed_opens_and_resumes():
    study = toy_study(6)
    published = Recipe(ff.Genetic(population=6, restart=False), 600)
    current = Recipe(ff.Genetic(population=6), 600)
    done = drain(search_job(study, published), "", progress=False)
    stopped = replace(done, finished=False, bookmark=Bookmark("key", replay_log=[1.0]))
    record, arrays = records.to_record(stopped)
    manifest = {"version": version("frugalfit"), "search": record}
    assert records.read_result(manifest, arrays, study, published, done.criterion).bookmark

    del record["recipe"]["method"]["settings"]["restart"]
    assert records.read_recipe(record, arrays).method.restart is False
    opened = records.read_result(manifest, arrays, study, current, done.criterion)
    assert opened.bookmark is None and opened.tallies.subsets == done.tallies.subsets

    warming = {"start_temperature": 1, "end_temperature": 5}
    record["recipe"]["method"] = {"name": "annealing", "settings": warming}
    assert records.read_recipe(record, arrays).method.end_temperature == 1
