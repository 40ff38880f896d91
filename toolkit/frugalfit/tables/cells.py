"""Cells as text and as the levels of a category."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from frugalfit.wording import spelling_key

MISSING = (
    *("", "?", ".", "na", "n/a", "n.a.", "nan", "null", "<na>", "\\n", "(missing)"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
)
"""The spellings of a missing value, in lower case."""
_INVISIBLE = "[\x00-\x08\x0e-\x1f\u200b\ufeff]"
_PADDING = " \t\n\r\x00\xa0\u200b\u202f\u3000\ufeff"
# Quotes that follow a space were not taken for quotes when the line was split.
_LATE_QUOTES = r'^\s+"(.*)"\s*$'
_GENOTYPE = re.compile(r"(?:([a-z])/?\1)+")


def label_of(value: object) -> str:
    """A cell's text, as a person would type it: 2.0 is '2'."""
    if isinstance(value, float | np.floating):
        return str(value).removesuffix(".0")
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def tidy(text: str) -> str:
    """Strip outer spaces and invisible characters, and normalise accents."""
    text = re.sub(_LATE_QUOTES, r"\1", re.sub(_INVISIBLE, "", text))
    return unicodedata.normalize("NFC", text.strip())


def text_array(cells: Any) -> pa.Array:
    """Texts or numbers as one Arrow array of text, with null for a blank."""
    texts = pa.array(cells, from_pandas=True).cast(pa.large_string())
    return texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts


def distinct_texts(
    column: pd.Series, missing: tuple[str, ...] = MISSING
) -> tuple[np.ndarray, pa.Array]:
    """Each row's code (-1 if missing), and the trimmed texts that the codes point to.

    Work done on the texts is done once for each, however many rows repeat it.
    """
    if column.dtype == object and pd.api.types.infer_dtype(column) != "string":
        column = column.map(label_of, na_action="ignore")
    codes, values = pd.factorize(column.array)
    is_text = isinstance(values.dtype, pd.StringDtype)
    texts = text_array(values if is_text else [label_of(x) for x in values])
    if pc.any(pc.ends_with(texts, '"')).as_py():
        texts = pc.replace_substring_regex(texts, _LATE_QUOTES, r"\1")
    return mark_missing(missing, codes, pc.utf8_trim(texts, _PADDING))


def mark_missing(
    words: tuple[str, ...], codes: np.ndarray, texts: pa.Array
) -> tuple[np.ndarray, pa.Array]:
    """Drop these words from the result of `distinct_texts`, giving their rows the code -1."""
    drop = np.asarray(pc.is_in(pc.ascii_lower(texts), pa.array(words, texts.type)))
    if not drop.any():
        return codes, texts
    renumbered = np.where(drop, -1, np.cumsum(~drop) - 1)
    return np.append(renumbered, -1)[codes], texts.filter(~drop)


def matches(texts: pa.Array, pattern: str) -> np.ndarray:
    """Which texts match in full. The syntax is RE2's, where \\d is an ASCII digit."""
    return np.asarray(pc.match_substring_regex(texts, f"^(?:{pattern})$"), dtype=bool)


def non_numerals(column: pd.Series) -> pd.Series:
    """The column without the cells that start and end as -1.5 does.

    Words, limits and dashes are among the rest. Two bytes a cell are far quicker than any pattern.
    """
    if not isinstance(column.dtype, pd.StringDtype):
        return column
    texts = text_array(column)
    _, offsets, content = texts.buffers()
    if not content:
        return column
    bounds = np.frombuffer(offsets, np.int64)[texts.offset : texts.offset + len(texts) + 1]
    characters = np.frombuffer(content, np.uint8)
    first, last = (characters.take(at, mode="clip") for at in (bounds[:-1], bounds[1:] - 1))
    return column[(first < ord("-")) | (first > ord("9")) | (last < ord("0")) | (last > ord("9"))]


def contains(texts: pa.Array, part: str) -> np.ndarray:
    """Which texts contain `part`."""
    return np.asarray(pc.match_substring(texts, part), dtype=bool)


def read_labels(column: pd.Series, keep_na: bool | None = None) -> pd.Categorical:
    """Read a column as text levels. They are sorted, unless a Categorical gives their order.

    With `keep_na`, 'NA' is a level, such as North America. By default it is one in a Categorical,
    which has its own way to mark a missing value.
    """
    is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
    keep_na = is_categorical if keep_na is None else keep_na
    missing = tuple(word for word in MISSING if not (keep_na and word == "na"))
    if isinstance(column.dtype, pd.CategoricalDtype):
        given = column.array.categories.tolist()
        names = [tidy(label_of(level)) for level in given]
        levels = [name for name in dict.fromkeys(names) if name.lower() not in missing]
        return column.array if levels == given else _recoded(column.array.codes, names, levels)
    codes, texts = distinct_texts(column, missing)
    names = [tidy(text) for text in texts.to_pylist()]
    return _recoded(codes, names, sorted(set(names) - {""}, key=_sort_key))


def merge_spellings(labels: pd.Categorical) -> tuple[pd.Categorical, list[list[str]]]:
    """Merge levels such as 'Died' and 'died' under the commonest. Also return what was merged."""
    given = labels.categories.tolist()
    counts = np.bincount(labels.codes[labels.codes >= 0], minlength=len(given))
    families: dict[str, list[str]] = {}
    family_of = {}
    for index in np.argsort(-counts, kind="stable"):
        level = given[index]
        key = spelling_key(level)
        # In 'AA', 'Aa' and 'aa' the case is the meaning.
        family_of[level] = families.setdefault(level if _GENOTYPE.fullmatch(key) else key, [])
        family_of[level].append(level)
    merged = [family for family in families.values() if len(family) > 1]
    names = [family_of[level][0] for level in given]
    return _recoded(labels.codes, names, list(dict.fromkeys(names))), merged


def _recoded(codes: np.ndarray, names: list[str], levels: list[str]) -> pd.Categorical:
    position = {level: index for index, level in enumerate(levels)}
    lookup = np.array([*(position.get(name, -1) for name in names), -1])
    return pd.Categorical.from_codes(lookup[codes], pd.Index(levels, dtype="str"), validate=False)


def _sort_key(level: str) -> tuple[bool, float, str, str]:
    is_number = re.fullmatch(r"-?\d+(\.\d+)?", level) is not None
    return not is_number, float(level) if is_number else 0.0, level.casefold(), level


def series_of(column: pa.ChunkedArray) -> pd.Series:
    """An Arrow column for pandas. Gaps do not turn flags to objects, or integers to floats."""
    nullable = {pa.bool_(): pd.BooleanDtype(), pa.int64(): pd.Int64Dtype()}
    return column.to_pandas(types_mapper=nullable.get if column.null_count else None)


def frame_of(table: pa.Table) -> pd.DataFrame:
    """An Arrow table for pandas, as by `series_of`. Its names must differ."""
    return pd.DataFrame({name: series_of(table[name]) for name in table.column_names}, copy=False)
