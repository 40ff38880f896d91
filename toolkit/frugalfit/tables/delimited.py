"""CSV and TSV files. Each row keeps its line number, and a ragged row is refused."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from frugalfit.errors import InputError
from frugalfit.tables.disk import accented_words, decode, encoding_of
from frugalfit.tables.findings import Finding
from frugalfit.tables.header import HEAD_ROWS, ParsedFile, find_header, name_columns
from frugalfit.tables.limits import check_table
from frugalfit.wording import counted, named, quoted

DELIMITERS = ",;\t|"
SAMPLE_CHARACTERS = 20_000
"""About how much text the delimiter is detected from, however long the lines are."""


def read_delimited(content: bytes, name: str) -> ParsedFile:
    """Find the header among the first lines, and read the rest with Arrow, all as text."""
    encoding = encoding_of(content)
    # A large file stays in bytes, since each copy of it costs as much memory again.
    if encoding != "utf-8" or not content.isascii():
        content = decode(content, name, encoding).encode()
    content = content.rstrip(b"\x1a")
    if b"\r" in content:  # Looking for two characters holds the GIL far longer than for one.
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    head = list(islice(_lines(content), HEAD_ROWS))
    delimiter = _delimiter(head)
    check_table(1, max((line.count(delimiter) for line in head), default=0), name)
    records = list(islice(_records(content, delimiter, name), HEAD_ROWS))
    rows = [cells for _, _, cells in records]
    at = find_header(rows, name)
    header = _fit_header(rows[at], rows[at + 1 :])
    if delimiter == "," and len(header) == 1 and max(map(len, rows[at:])) == 2:
        # One column needs no separator, so its commas belong to its values, as in 1,5.
        delimiter = ";"
    check_table(content.count(b"\n") - 1, len(header), name)
    header_end = records[at][1]
    start = sum(map(len, islice(io.BytesIO(content), header_end)))
    body = _read_body(content, start, delimiter, len(header), header_end + 1, name)
    parsed = name_columns(rows[:at], header, body, name)
    notes = (*parsed.notes, *_code_page(content, encoding, name))
    return parsed._replace(notes=notes, delimiter=delimiter)


def _code_page(content: bytes, encoding: str, name: str) -> Iterator[Finding]:
    """Only Unicode can be recognised for certain, so show words by which to check any other."""
    if not encoding.lower().startswith("utf"):
        words = (word.decode(errors="ignore") for word in accented_words(content))
        finding = f"{name} was read as {encoding}, which gives {named(words, 5)}."
        yield Finding("note", "encoding", "", finding, "If that is garbled, save it as UTF-8.")


def _lines(content: bytes) -> Iterator[str]:
    return map(bytes.decode, io.BytesIO(content))


def _delimiter(head: list[str]) -> str:
    sample = "\n".join(line[: SAMPLE_CHARACTERS // len(head)].rstrip("\n") for line in head)
    if set(DELIMITERS).intersection(sample) <= {","}:
        return ","
    import clevercsv  # Late, because it takes longer to import than a small file takes to read.

    # Both are plain text to our reader, but CleverCSV raises on one and takes the other to escape.
    dialect = clevercsv.Sniffer().detect(re.sub(r"[\0\\]", "", sample), delimiters=DELIMITERS)
    return (dialect and dialect.delimiter) or ","


def _records(
    content: bytes, delimiter: str, name: str, first: int = 1
) -> Iterator[tuple[int, int, list[str]]]:
    """Each record's first line, last line and cells."""
    # The module's one limit, for the whole process, is 128 KB: less than a long note.
    csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))
    reader = csv.reader(_lines(content), delimiter=delimiter)
    start = first
    try:
        for cells in reader:
            yield start, first + reader.line_num - 1, cells
            start = first + reader.line_num
    except csv.Error:
        raise _open_quote(name, start) from None


def _fit_header(header: list[str], rows: list[list[str]]) -> list[str]:
    """Allow for a separator at the end of every row but not the header, or the reverse."""
    widths = Counter(len(row) for row in rows if any(map(str.strip, row)))
    usual = widths.most_common(1)[0][0] if widths else len(header)
    if usual == len(header) - 1 and not header[-1].strip():
        return header[:-1]
    if usual == len(header) + 1 and not any(row[-1].strip() for row in rows if len(row) == usual):
        return [*header, ""]
    return header


def _read_body(
    content: bytes, start: int, delimiter: str, width: int, first: int, name: str
) -> pd.DataFrame:
    """The rows of `content[start:]`, indexed by their line numbers, which begin at `first`."""
    blank: list[int] = []

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        blank.append(row.number - 1)
        return "error" if row.text.strip(delimiter + " \t") else "skip"

    names = [str(index) for index in range(width)]
    rest = pa.py_buffer(content)[start:]  # no copy
    try:
        body = pyarrow.csv.read_csv(
            pa.BufferReader(rest if rest.size else b"\n"),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**24),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_ragged,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()),
                null_values=["", " "],
                strings_can_be_null=True,
            ),
        ).to_pandas()
    except pa.ArrowInvalid as error:
        _check_records(content[start:], delimiter, width, first, name)
        raise InputError(f"{name} cannot be read as a table: {error}") from None
    # The number of lines in each record: more than one where a quoted cell holds a line break.
    spans = np.ones(len(body) + len(blank), dtype=np.int64)
    kept = np.delete(np.arange(spans.size), blank)
    has_quotes = content.find(b'"', start) >= 0
    if has_quotes and spans.size < content.count(b"\n", start) + (not content.endswith(b"\n")):
        _check_records(content[start:], delimiter, width, first, name)
        spans[kept] += sum(body[x].str.count("\n").fillna(0).to_numpy(dtype=int) for x in names)
    return body.set_axis(pd.Index((first + np.cumsum(spans) - spans)[kept], name="line"))


def _check_records(content: bytes, delimiter: str, width: int, first: int, name: str) -> None:
    """Refuse the first record that does not fit the header, naming its line."""
    for start, end, cells in _records(content, delimiter, name, first):
        # An unclosed quote swallows whole rows, even where the count of fields comes out right.
        if end > start and width > 1:
            lines = delimiter.join(cells).split("\n")
            if all(line.count(delimiter) == width - 1 for line in lines if line):
                raise _open_quote(name, start)
        if len(cells) != width and any(map(str.strip, cells)):
            fix = (
                f"Put quotes around any value that holds {delimiter!r}"
                if len(cells) > width
                else "Keep the separator where a value is missing"
            )
            raise InputError(
                f"{name} has {counted(len(cells), 'field')} on line {start}, but {width} in its "
                f"header: {quoted(delimiter.join(cells))}. {fix}, or delete the line if it is "
                "not data."
            )


def _open_quote(name: str, line: int) -> InputError:
    return InputError(
        f"{name} has a quote on line {line} that is not closed in its cell, so the rows after it "
        "run together. Close or remove the quote."
    )
