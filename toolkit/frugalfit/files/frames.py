"""A study's table as bytes, in a form from which the same study can be made again."""

import numpy as np
import pandas as pd
import pyarrow as pa

from frugalfit.tables import limits
from frugalfit.tables.cells import label_of, read_labels


def frame_to_bytes(frame: pd.DataFrame) -> np.ndarray:
    """An Arrow file whose first column is the index, by which messages name the rows."""
    index = frame.index.to_flat_index()
    labels = pd.Series(index if index.dtype.kind in "iu" else index.map(str), name="")
    columns = [labels, *(column for _, column in frame.items())]
    table = pa.Table.from_arrays([_storable(x) for x in columns], [x.name for x in columns])
    sink = pa.BufferOutputStream()
    with pa.ipc.new_file(sink, table.schema) as writer:
        writer.write_table(table)
    return np.frombuffer(sink.getvalue(), np.uint8)


def frame_from_bytes(content: np.ndarray, index_name: str | None, name: str) -> pd.DataFrame:
    table = pa.ipc.open_file(pa.py_buffer(content)).read_all()
    limits.check_table(table.num_rows, table.num_columns - 1, name)
    table.validate(full=True)
    index, *columns = map(_restored, table.columns)
    frame = pd.DataFrame(dict(zip(table.column_names[1:], columns, strict=True)), copy=False)
    return frame.set_axis(pd.Index(index).rename(index_name))


def _storable(column: pd.Series) -> pa.Array:
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = pd.Series(read_labels(column))
    elif column.dtype.kind not in "biufmM" and not isinstance(column.dtype, pd.StringDtype):
        # A study reads such cells by their text, whatever objects they are.
        column = column.astype(object).map(label_of, na_action="ignore").astype("str")
    elif isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf":
        # Arrow has no long double, and no other byte order than the machine's.
        column = column.astype(f"{column.dtype.kind}{min(column.dtype.itemsize, 8)}")
    return pa.array(column, from_pandas=True)


def _restored(column: pa.ChunkedArray) -> pd.Series:
    # With gaps, booleans would otherwise become objects, and long integers lose digits.
    nullable = {pa.bool_(): pd.BooleanDtype(), pa.int64(): pd.Int64Dtype()}
    return column.to_pandas(types_mapper=nullable.get if column.null_count else None)
