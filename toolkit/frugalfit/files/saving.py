"""A whole piece of work in one file: the data, the study, the recipe and the tallies."""

import io
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import Any, BinaryIO

from frugalfit.errors import InputError
from frugalfit.files.frames import frame_from_bytes, frame_to_bytes
from frugalfit.models.reference.logistic import adopt_risks
from frugalfit.scoring.criteria import make_criterion
from frugalfit.scoring.tallies import Tallies
from frugalfit.selection.result import Result
from frugalfit.selection.storage import archive, records
from frugalfit.studies.study import Study
from frugalfit.tables import limits
from frugalfit.tables.disk import FilePath, atomic_file
from frugalfit.tables.findings import Finding
from frugalfit.tables.table import Table

SUFFIX = ".frugalfit"
_OTHER_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet", ".toml", ".json", ".html")


def save(work: Result | Study, path: FilePath) -> None:
    """Write a result or a study to one file, which `load` opens. The file holds the data."""
    if not isinstance(work, Result | Study):
        raise InputError(
            f"save takes a Result or a Study, not {type(work).__name__}. A rule has its own "
            "rule.save(path)."
        )
    check_work_name(path)
    with atomic_file(path) as file:
        _write(work, file)


def check_work_name(path: FilePath) -> None:
    """A name that promises another kind of file is a slip, which could overwrite that file."""
    if (path := Path(path)).suffix.lower() in _OTHER_SUFFIXES:
        raise InputError(
            f"Saved work is not a {path.suffix} file. Call it {path.with_suffix(SUFFIX).name}."
        )


def to_bytes(work: Result | Study) -> bytes:
    """The file that `save` would write."""
    file = io.BytesIO()
    _write(work, file)
    return file.getvalue()


def _write(work: Result | Study, file: BinaryIO) -> None:
    study = _whole(work.study if isinstance(work, Result) else work)
    source = study.sample.source
    arguments = study.arguments()
    arguments["costs"] = study.price_list and study.price_list.to_data()
    arguments["payoffs"] = study.payoffs and asdict(study.payoffs)
    table = {
        "file_name": source.file_name,
        "index": source.frame.index.name if source.file_name else None,
        "delimiter": source.delimiter,
        "notes": source.notes,
    }
    entries: dict[str, Any] = {"study": arguments, "table": table, "search": None}
    arrays = {"table.arrow": frame_to_bytes(source.frame)}
    if isinstance(work, Result):
        if not work.applies_to(study):
            raise InputError(
                "This search ran on a part of a study's rows, which alone would be read another "
                "way. Search ff.Study(part.table, ...) and save that."
            )
        entries["search"], tallies = records.to_record(work)
        arrays.update(tallies)
        if study.criterion == "reference":  # so that no later reference model changes its rules
            arrays["risks"] = work.criterion.outcomes
    archive.write_archive(file, archive.WORK, entries, arrays)


def _whole(study: Study) -> Study:
    """A part of a study remembers the rows that it left out, and those must not be saved."""
    return study.replace(table=study.table) if study.sample.is_part else study


def from_bytes(
    content: bytes, name: str, limit: int = archive.MAX_UNPACKED_BYTES
) -> Result | Study:
    """The work in a saved file, unless it would unpack to more than `limit` bytes."""
    manifest, arrays = archive.read_archive(content, name, archive.WORK, limit)
    with archive.damage_explained(name):
        about, arguments = manifest["table"], manifest["study"]
        table = Table(
            frame_from_bytes(arrays["table.arrow"], about["index"], name),
            str(about["file_name"]),
            tuple(Finding(*note) for note in about["notes"]),
            str(about["delimiter"]),
        )
        # Text in the place of the prices would be taken for a path, and opened.
        costs = None if arguments["costs"] is None else {**arguments["costs"]}
        study = Study(table, **arguments | {"costs": costs})
        if (record := manifest["search"]) is None:
            return study
        if "splits" in arrays:  # each round of labels becomes several lists of row numbers
            size = 8 * arrays["splits"].size * int(record["recipe"]["splits"]["per_round"])
            limits.check_bytes(size, limit, f"The list of splits in {name}")
        recipe = records.recipe_of(record, arrays)
        if "risks" in arrays:
            adopt_risks(study, arrays["risks"])
        criterion = make_criterion(study, recipe.splits, recipe.seed)
        if records.holds_for(record, criterion):
            result = records.result_of(manifest, arrays, study, recipe, criterion)
            _ = result.ranking  # now, so that a bad cutoff counts as a fault of the file
            return result
        warnings.warn(
            f"{name} was saved by frugalfit {manifest['version']}, which read its data another "
            "way. Its study and settings are here, but not its tallies: resume the search.",
            stacklevel=2,
        )
        return Result(study, recipe, criterion, Tallies(), str(record["method"]), 0, False)
