"""Keeping a search's progress in a file, so that it outlives its process."""

import time
import warnings
from contextlib import closing, suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import platformdirs

from frugalfit.errors import InputError
from frugalfit.models.reference.blend import format_1_reference
from frugalfit.runs.jobs import Job
from frugalfit.scoring.criteria import Criterion, make_criterion
from frugalfit.selection.recipe import Recipe, search_key
from frugalfit.selection.result import Result
from frugalfit.selection.storage import records
from frugalfit.selection.storage.archive import (
    CHECKPOINT,
    damage_explained,
    read_archive,
    write_archive,
)
from frugalfit.studies.study import Study
from frugalfit.tables.disk import FilePath, atomic_file, read_bytes

INTERVAL_SECONDS = 5.0
_WORK_PER_WRITE = 50
"""A slow write is followed by this many times as much searching."""
_ABANDONED_SECONDS = 30 * 86_400
"""A checkpoint in the cache is deleted at this age."""


class Checkpoint:
    """A file of one search's recipe, tallies and bookmark. It holds no row of data.

    A `temporary` one is written only if the search runs long or is stopped.
    """

    def __init__(self, path: FilePath, temporary: bool = False) -> None:
        self.path = Path(path).expanduser()
        self._temporary = temporary
        self.interrupted = False

    @classmethod
    def in_cache(cls, study: Study, recipe: Recipe) -> "Checkpoint":
        """A temporary checkpoint in the user's cache, under a name that only this search finds."""
        folder = platformdirs.user_cache_path("frugalfit") / "checkpoints"
        with suppress(OSError):  # a search needs no cache, and warns if it comes to miss one
            for file in folder.iterdir():
                if time.time() - file.stat().st_mtime > _ABANDONED_SECONDS:
                    file.unlink()
        fits = (study.fit_key, records.splits_text(recipe.splits))
        budget = (recipe.evaluations, recipe.seconds)
        key = search_key(study, recipe, fits, budget, version("frugalfit"))
        return cls(folder / f"{key[:20]}.checkpoint", temporary=True)

    def exists(self) -> bool:
        """Whether the file is there, in a folder that this user may open."""
        try:
            return self.path.exists()
        except OSError:
            return False

    def discard_if_temporary(self) -> None:
        if self._temporary:
            with suppress(OSError):
                self.path.unlink()

    def read(self, study: Study, recipe: Recipe) -> Result | None:
        """The result in the file, if any. It counts as finished only if it is this very search.

        A temporary checkpoint that cannot be used is deleted, since the user never asked for it.
        """
        try:
            return self._read(study, recipe)
        except InputError:
            if not self._temporary:
                raise
        self.discard_if_temporary()
        warnings.warn("The checkpoint cannot be used, so the search starts afresh.", stacklevel=1)
        return None

    def _read(self, study: Study, recipe: Recipe) -> Result | None:
        if not self.exists() or (self.path.is_file() and not self.path.stat().st_size):
            return None
        name = self.path.name
        manifest, arrays = read_archive(read_bytes(self.path), name, CHECKPOINT)
        with damage_explained(name):
            record = manifest["search"]
            if manifest["format"] == 1 and record["criterion"][1] != study.fingerprint:
                source = study.sample.source  # as it was read then, with any hidden rows
                study = study.replace(table=replace(source.unfiltered or source, format_1=True))
            if record["criterion"][:2] != [study.criterion, study.fingerprint]:
                raise self._refusal("other data, variables, prevalence or criterion")
            reference = None
            if record["reference"] and record["reference"]["format_1"]:
                # The call that began this search named no learner, and had the linear one.
                study = study.replace(learner=study.arguments()["learner"] or "linear")
                reference = format_1_reference(study)
            criterion = make_criterion(study, recipe.splits, recipe.seed, reference=reference)
            if not records.matches(record, criterion) and _has_unseeded_splits(
                study, recipe, criterion
            ):
                earlier = records.read_recipe(record, arrays).splits
                if records.splits_text(earlier) == records.splits_text(recipe.splits):
                    criterion = make_criterion(study, earlier, recipe.seed, criterion)
            if not records.matches(record, criterion):
                raise self._refusal("other splits, candidates, learner or seed")
            found = records.read_result(manifest, arrays, study, recipe, criterion)
            is_same = records.method_name(recipe.method) and manifest["call"] == _call_key(found)
            return replace(found, finished=found.finished and bool(is_same))

    def _refusal(self, difference: str) -> InputError:
        return InputError(
            f"The checkpoint {self.path.name} comes from {difference}, so its tallies do not "
            "apply. Choose another name for the checkpoint, or delete it to start afresh."
        )

    def following(self, job: Job[Result]) -> Job[Result]:
        """Pass on the snapshots of a job, writing one every so often and however the job ends."""
        latest = None
        due = time.monotonic() + INTERVAL_SECONDS
        self.interrupted = True
        try:
            with closing(job):
                for snapshot in job:
                    if latest is None and not self._temporary and not self.exists():
                        self._write(snapshot.value)  # a bad path should fail before the work
                    latest = snapshot.value
                    if snapshot.fraction < 1 and (began := time.monotonic()) >= due:
                        self._try_writing(latest)
                        spent = time.monotonic() - began
                        due = began + spent + max(INTERVAL_SECONDS, _WORK_PER_WRITE * spent)
                    yield snapshot
            self.interrupted = False
        finally:
            is_wanted = self.interrupted or not self._temporary
            if is_wanted and latest is not None and latest.evaluations:
                self._try_writing(latest)

    def _write(self, result: Result) -> None:
        record, arrays = records.to_record(result)
        with atomic_file(self.path) as file:
            write_archive(file, CHECKPOINT, {"call": _call_key(result), "search": record}, arrays)

    def _try_writing(self, result: Result) -> None:
        """Write, but only warn of a failure, since a full disk must not cost the search itself."""
        try:
            if self._temporary:
                self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
            self._write(result)
        except (InputError, OSError) as error:
            warnings.warn(f"The search has no fresh checkpoint: {error}", stacklevel=1)


def _call_key(result: Result) -> str:
    """A hash of the call that made a result, by which the same call knows its own checkpoint."""
    recipe = result.recipe
    criterion = result.criterion
    budget = (recipe.evaluations, recipe.seconds)
    return search_key(result.study, recipe, criterion.rounds, budget, version("frugalfit"))


def _has_unseeded_splits(study: Study, recipe: Recipe, criterion: Criterion) -> bool:
    """Whether the splits come from a splitter with no seed."""
    again = make_criterion(study, recipe.splits, recipe.seed, criterion)
    return again.identity != criterion.identity
