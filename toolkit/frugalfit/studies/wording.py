"""Phrases that messages share, and the checks of names and amounts that use them."""

import math
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from numbers import Real
from typing import Any

from frugalfit.errors import InputError


def quoted(value: object) -> str:
    text = str(value)
    return f"'{text}'" if len(text) <= 60 else f"'{text[:57]}...'"


def listed(items: Iterable[object], most: int = 8) -> str:
    """'a, b and c', cut short after `most` items."""
    texts = [str(item) for item in items]
    if len(texts) > most:
        texts = [*texts[:most], f"{len(texts) - most:,} more"]
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def named(names: Iterable[object]) -> str:
    return listed(map(quoted, names))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def closest(name: object, known: Iterable[str]) -> str | None:
    by_fold = {other.casefold(): other for other in known}
    matches = get_close_matches(str(name).casefold(), by_fold, n=1)
    return by_fold[matches[0]] if matches else None


def suggestion(name: object, known: Sequence[str]) -> str:
    match = closest(name, known)
    if match is not None:
        return f"Did you mean {quoted(match)}?"
    return f"Choose from {named(known)}." if len(known) else "There are none to choose from."


def known_names(names: Any, known: Sequence[str], setting: str) -> tuple[str, ...]:
    """One name or several, without repeats, each of which must be a column."""
    if names is None:
        return ()
    if isinstance(names, str) or not isinstance(names, Iterable):
        names = [names]
    unique = tuple(dict.fromkeys(map(str, names)))
    for name in unique:
        if name not in known:
            raise InputError(
                f"{setting} names {quoted(name)}, which is not a column of the table. "
                + suggestion(name, known)
            )
    return unique


def finite(value: Any, what: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{what} is {value!r}. Give a finite number, without quotes.")
    return float(value) + 0.0  # Adding zero turns -0.0 into 0.0.
