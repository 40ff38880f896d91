"""Parquet files. Their size is checked before they are unpacked."""

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from frugalfit.errors import InputError
from frugalfit.tables import limits
from frugalfit.tables.cells import frame_of
from frugalfit.tables.header import ParsedFile, check_unique
from frugalfit.tables.original import Original

_UNNAMED = "__index_level_"


def read_parquet(content: bytes, name: str) -> ParsedFile:
    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(content))
        about = file.metadata
        limits.check_table(about.num_rows, about.num_columns, name)
        size = sum(about.row_group(x).total_byte_size for x in range(about.num_row_groups))
        limits.check_bytes(size, limits.MAX_FILE_BYTES, f"{name}, once unpacked,")
        check_unique(file.schema_arrow.names, name)
        table = file.read()
        frame = frame_of(table)
        coded = _categoricals(file.schema_arrow)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{name} is a damaged Parquet file ({error}). Export it again.") from None
    for column in frame.columns.intersection(coded):
        frame[column] = frame[column].astype("category")
    # pandas stores an index that has no name as a column.
    frame = frame.loc[:, ~frame.columns.str.startswith(_UNNAMED)]
    frame = frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name="row"))
    return ParsedFile(frame, original=_original(table))


def _original(table: pa.Table) -> Original:
    """The columns in Arrow's own types, where whole numbers with gaps stay whole."""
    names = sorted(table.column_names, key=lambda name: not name.startswith(_UNNAMED))
    cells = {place: pd.arrays.ArrowExtensionArray(table[name]) for place, name in enumerate(names)}
    shown = ["" if name.startswith(_UNNAMED) else name for name in names]
    return Original(shown, pd.DataFrame(cells, copy=False))


def _categoricals(schema: pa.Schema) -> list[str]:
    """The columns that pandas wrote as Categoricals. Arrow itself restores only those of text."""
    try:
        columns = schema.pandas_metadata["columns"]
        return [str(x["field_name"]) for x in columns if x["pandas_type"] == "categorical"]
    except (KeyError, TypeError, ValueError):
        return []
