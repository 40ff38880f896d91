"""A whole piece of work in one file: the data, the study, the recipe and the tallies."""

import io
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
import pyarrow as pa

from frugalfit.errors import InputError
from frugalfit.pathways.planned import PlannedPathway
from frugalfit.scoring.criteria import make_criterion
from frugalfit.scoring.tallies import Tallies
from frugalfit.selection.result import Result
from frugalfit.selection.storage import archive, records
from frugalfit.studies.study import Study
from frugalfit.tables import limits
from frugalfit.tables.cells import label_of, read_labels, series_of
from frugalfit.tables.disk import FilePath, atomic_file
from frugalfit.tables.findings import Finding
from frugalfit.tables.table import Table

SUFFIX = ".frugalfit"
_OTHER_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet", ".toml", ".json", ".html")
_ATTACHED = "attached/"

Work: TypeAlias = Study | Result | PlannedPathway
_ATTACHMENTS = WeakKeyDictionary[Study | Result, Mapping[str, bytes]]()


def save(work: Work, path: FilePath) -> None:
    """Write a result, a pathway with its search, or a study to one file, which `load` opens.

    The file holds the data. To share an answer without them, use `report` or `Rule.save`.

    Parameters
    ----------
    work : Result, Pathway or Study
        What to save. An unfinished result can be resumed after loading.
    path : str or path-like
        The file to write, by convention ending in .frugalfit.

    Returns
    -------
    None

    Examples
    --------
    >>> result = ff.search(ff.example("heart"), evaluations=200, progress=False)
    >>> ff.save(result, "heart.frugalfit")
    >>> ff.load("heart.frugalfit").top().equals(result.top())
    True
    """
    if not isinstance(work, Work):
        raise InputError(
            f"save takes a Result or a Study, or what ff.pathway gave, not {type(work).__name__}. "
            "A rule has its own rule.save(path)."
        )
    check_work_name(path)
    with atomic_file(path) as file:
        _write(work, file)


def check_work_name(path: FilePath) -> None:
    """Refuse the suffix of another kind of file, since that slip could overwrite the data."""
    if (path := Path(path)).suffix.lower() in _OTHER_SUFFIXES:
        raise InputError(
            f"Saved work is not a {path.suffix} file. Call it {path.with_suffix(SUFFIX).name}."
        )


def attachments_of(work: Study | Result) -> Mapping[str, bytes]:
    """What was saved beside the work that was read, such as a dashboard's choices."""
    return _ATTACHMENTS.get(work, {})


def to_bytes(
    work: Work, attachments: Mapping[str, bytes] | None = None, with_table: bool = True
) -> bytes:
    """The file that `save` would write. Without its table, `from_bytes` must be given that."""
    file = io.BytesIO()
    _write(work, file, attachments, with_table)
    return file.getvalue()


def table_to_bytes(table: Table) -> bytes:
    file = io.BytesIO()
    archive.write_archive(file, archive.WORK, *_table_record(table))
    return file.getvalue()


def table_from_bytes(content: bytes, name: str, limit: int) -> Table:
    manifest, arrays = archive.read_archive(content, name, archive.WORK, limit)
    with archive.damage_explained(name):
        return _read_table(manifest, arrays, name)


def _table_record(table: Table) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    about = {
        "file_name": table.file_name,
        "index": table.frame.index.name if table.file_name else None,
        "delimiter": table.delimiter,
        "notes": table.notes,
        "format_1": table.format_1,
        "hidden": [int(row) for row in table.hidden],
        "confirmed_units": table.confirmed_units,
    }
    return {"table": about}, {"table.arrow": _frame_to_arrow(table.frame)}


def _read_table(manifest: Mapping[str, Any], arrays: archive.Arrays, name: str) -> Table:
    about = manifest["table"]
    return Table(
        _frame_from_arrow(arrays["table.arrow"], about["index"], name),
        str(about["file_name"]),
        tuple(Finding(*note[:5]) for note in about["notes"]),
        str(about["delimiter"]),
        bool(about["format_1"]),
        hidden=tuple(map(int, about.get("hidden", ()))),
        confirmed_units=tuple(map(str, about.get("confirmed_units", ()))),
    )


def _write(
    work: Work,
    file: BinaryIO,
    attachments: Mapping[str, bytes] | None = None,
    with_table: bool = True,
) -> None:
    planned = {}
    if isinstance(work, PlannedPathway):
        planned = {"pathway": work.to_record()}
        work = work.result
    study = work.study if isinstance(work, Result) else work
    if study.sample.is_part:  # it remembers the rows that it left out, which must not be saved
        study = study.replace(table=study.table, groups=study.sample.groups_argument)
    entries, arrays = _table_record(study.sample.source) if with_table else ({}, {})
    entries |= {"study": study.to_data(), "search": None}
    for key, content in (attachments_of(work) if attachments is None else attachments).items():
        arrays[_ATTACHED + key] = np.frombuffer(content, np.uint8)
    if isinstance(work, Result):
        if not work.applies_to(study):
            raise InputError(
                "This search ran on a part of a study's rows, which alone would be read another "
                "way. Search ff.Study(part.table, ...) and save that."
            )
        entries["search"], tallies = records.to_record(work)
        arrays.update(tallies)
        if reference := work.criterion.reference:  # so that no later reference changes its rules
            arrays["risks"] = reference.risks
    archive.write_archive(file, archive.WORK, entries | planned, arrays)


def from_bytes(
    content: bytes, name: str, limit: int = archive.MAX_UNPACKED_BYTES, table: Table | None = None
) -> Work:
    """Read a saved file, unless it would unpack to more than `limit` bytes."""
    manifest, arrays = archive.read_archive(content, name, archive.WORK, limit)
    work = _read_work(manifest, arrays, name, limit, table)
    attached = (key for key in arrays if key.startswith(_ATTACHED))
    owner = work.result if isinstance(work, PlannedPathway) else work
    _ATTACHMENTS[owner] = {key.removeprefix(_ATTACHED): arrays[key].tobytes() for key in attached}
    return work


def _read_work(
    manifest: dict[str, Any], arrays: archive.Arrays, name: str, limit: int, table: Table | None
) -> Work:
    with archive.damage_explained(name):
        arguments = manifest["study"]
        table = _read_table(manifest, arrays, name) if table is None else table
        # Text in the place of the prices would be taken for a path, and opened.
        costs = None if arguments["costs"] is None else {**arguments["costs"]}
        study = Study(table, **arguments | {"costs": costs})
        if (record := manifest["search"]) is None:
            return study
        if "splits" in arrays:  # each round of labels becomes several lists of row numbers
            size = 8 * arrays["splits"].size * int(record["recipe"]["splits"]["per_round"])
            limits.check_bytes(size, limit, f"The list of splits in {name}")
        recipe = records.read_recipe(record, arrays)
        reference = record["reference"] and records.read_reference(record, arrays["risks"], study)
        criterion = make_criterion(study, recipe.splits, recipe.seed, reference=reference)
        if records.matches(record, criterion):
            result = records.read_result(manifest, arrays, study, recipe, criterion)
            _ = result.ranking  # now, so that a bad cutoff counts as a fault of the file
        else:
            warnings.warn(
                f"{name} was saved by frugalfit {manifest['version']}, which read its data another "
                "way. Its study and settings are here, but not its tallies: resume the search.",
                stacklevel=3,
            )
            result = Result(study, recipe, criterion, Tallies(), str(record["method"]), 0, False)
        planned = manifest.get("pathway")
        return PlannedPathway.from_record(planned, result) if planned else result


def _frame_to_arrow(frame: pd.DataFrame) -> np.ndarray:
    """Write an Arrow file. Its first column is the index, by which messages name the rows."""
    index = frame.index.to_flat_index()
    labels = pd.Series(index if index.dtype.kind in "iu" else index.map(str), name="")
    columns = [labels, *(column for _, column in frame.items())]
    table = pa.Table.from_arrays([_arrow_column(x) for x in columns], [x.name for x in columns])
    sink = pa.BufferOutputStream()
    with pa.ipc.new_file(sink, table.schema) as writer:
        writer.write_table(table)
    return np.frombuffer(sink.getvalue(), np.uint8)


def _frame_from_arrow(content: np.ndarray, index_name: str | None, name: str) -> pd.DataFrame:
    table = pa.ipc.open_file(pa.py_buffer(content)).read_all()
    limits.check_table(table.num_rows, table.num_columns - 1, name)
    table.validate(full=True)
    index, *columns = map(series_of, table.columns)
    frame = pd.DataFrame(dict(zip(table.column_names[1:], columns, strict=True)), copy=False)
    return frame.set_axis(pd.Index(index).rename(index_name))


def _arrow_column(column: pd.Series) -> pa.Array:
    """Convert a column to a type that Arrow stores, and that a study reads the same way."""
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()  # type: ignore[attr-defined]  # not in the stubs
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = pd.Series(read_labels(column))
    elif column.dtype.kind not in "biufmM" and not isinstance(column.dtype, pd.StringDtype):
        # A study reads such cells by their text, whatever objects they are.
        column = column.astype(object).map(label_of, na_action="ignore").astype("str")
    elif isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf":
        # Arrow has no long double, and no other byte order than the machine's.
        column = column.astype(np.dtype(f"{column.dtype.kind}{min(column.dtype.itemsize, 8)}"))
    return pa.array(column, from_pandas=True)
