"""Phrases that messages share, and the checks of names and amounts that use them."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from functools import partial
from numbers import Integral, Real
from typing import Any

import pandas as pd

from frugalfit.errors import InputError

_QUOTED = r"(?<!\w)'.*?'(?!\w)"


def quoted(value: object) -> str:
    """A value in quotes, on one line and cut short if it is long."""
    text = str(value).replace("\n", "\\n")
    return f"'{text}'" if len(text) <= 60 else f"'{text[:57]}...'"


def listed(items: Iterable[object], most: int = 8) -> str:
    """'a, b and c', cut short after `most` items."""
    texts = [str(item) for item in items]
    if len(texts) > most:
        texts = [*texts[:most], f"{len(texts) - most:,} more"]
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def named(names: Iterable[object], most: int = 8) -> str:
    """Like `listed`, with each name in quotes."""
    return listed(map(quoted, names), most)


def located(index: pd.Index) -> str:
    """'line 4' or 'rows 4 and 9', from an index that is named for its unit."""
    more = [f"{len(index) - 8:,} more"] if len(index) > 8 else []
    return f"{index.name}{'s' * (len(index) > 1)} {listed([*index[:8], *more], most=9)}"


def reworded(message: str, rewordings: Mapping[str, str]) -> str:
    """Replace each pattern in a message, except in quotes, where the user's own text stands."""

    def replacement(new: str, found: re.Match[str]) -> str:
        return found["quoted"] or found.expand(new)

    for pattern, new in rewordings.items():
        message = re.sub(rf"{pattern}|(?P<quoted>{_QUOTED})", partial(replacement, new), message)
    return message


def spelling_key(text: str) -> str:
    """A key that is equal for spellings of one name or level, such as 'Yes' and 'yes.'."""
    key = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    key = re.sub(r"(?<=\w)\.$", "", re.sub(r"^(-?\d+)[.,]0{1,2}$", r"\1", key))
    return {"true": "1", "false": "0"}.get(key, key)


def find_name(name: str, known: Sequence[str]) -> str | None:
    """The one name in `known` that differs from this only in case, spacing or underscores."""
    if name in known:
        return name
    key = spelling_key(name.replace("_", " "))
    matches = [other for other in known if spelling_key(other.replace("_", " ")) == key]
    return matches[0] if len(matches) == 1 else None


def counted(count: int, noun: str) -> str:
    """'1 row' or '1,200 rows'."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def closest(name: object, known: Iterable[str]) -> str | None:
    """The known name that this one most likely misspells, if any is near."""
    by_fold = {other.casefold(): other for other in known}
    matches = get_close_matches(str(name).casefold(), by_fold, n=1)
    return by_fold[matches[0]] if matches else None


def suggestion(name: object, known: Sequence[str]) -> str:
    """A sentence for an unknown name: the nearest known one, or else the choices."""
    match = closest(name, known)
    if match is not None:
        return f"Did you mean {quoted(match)}?"
    return f"Choose from {named(known)}." if len(known) else "There are none to choose from."


def known_names(names: Any, known: Sequence[str], setting: str) -> tuple[str, ...]:
    """Match one name or several to the `known` columns. A refusal names the `setting`."""
    if names is None:
        return ()
    if isinstance(names, str) or not isinstance(names, Iterable):
        names = [names]
    found = []
    for name in map(str, names):
        if (column := find_name(name, known)) is None:
            raise InputError(
                f"{setting} names {quoted(name)}, which is not a column of the table. "
                + suggestion(name, known)
            )
        found.append(column)
    return tuple(dict.fromkeys(found))


def finite(value: Any, what: str) -> float:
    """Check that a value is a finite number. A refusal starts with `what`."""
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{what} is {value!r}. Give a finite number, without quotes.")
    return float(value) + 0.0  # Adding zero turns -0.0 into 0.0.


def whole_number(value: Any, name: str, least: int, most: int | None = None) -> int:
    """Check a count or seed against its bounds. It may be a float such as 1e4."""
    whole = isinstance(value, Integral) or (isinstance(value, Real) and value % 1 == 0)
    if isinstance(value, bool) or not whole or value < least or (most and value > most):
        allowed = f"from {least:,} to {most:,}" if most else f"of at least {least:,}"
        raise InputError(f"{name}={value!r} cannot be used. Give a whole number {allowed}.")
    return int(value)
