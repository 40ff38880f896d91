"""A dashboard's values as named parts of bytes, and back. No part holds code."""

import json
import secrets
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from frugalfit.decisions.pathway import Pathway
from frugalfit.decisions.policy import Policy
from frugalfit.decisions.policy_file import read_policy
from frugalfit.decisions.rule import Rule
from frugalfit.errors import InputError
from frugalfit.files import saving
from frugalfit.files.loading import MAX_UNPACKED_UPLOAD_BYTES
from frugalfit.selection.recipe import OPTIMIZERS
from frugalfit.selection.result import Result
from frugalfit.selection.storage.archive import damage_explained
from frugalfit.studies.study import Study
from frugalfit.tables.table import Table

INDEX = "index"
"""The part, in JSON, that holds the small values and names the parts of the large ones."""
Writers = dict[str, Callable[[], bytes]]

_METHODS = {kind: name for name, kind in OPTIMIZERS.items()}


class Packer:
    """Gives each table, study and result a part of its own, whose name lasts as long as the
    object is in use. So a price edit makes one small new part, and the table's stays as it is.

    `known` are the objects that both ends have. They go by name alone.
    """

    def __init__(self, known: Mapping[str, Study | Table]) -> None:
        self._known = known
        self._names: dict[Hashable, str] = {}
        self._read: dict[str, Any] = {}

    def pack(self, values: Mapping[str, Any]) -> Writers:
        """Give a function that writes each part, and may run in a thread. Values of other kinds,
        such as a user's own optimizer, are left out."""
        parts: dict[Any, Callable[[], bytes]] = {}
        index = json.dumps(self._encode(values, parts)).encode()
        self._names = {value: self._names[value] for value in parts}
        return {self._names[x]: write for x, write in parts.items()} | {INDEX: lambda: index}

    def unpack(self, parts: Mapping[str, bytes], name: str) -> tuple[dict[str, Any], list[str]]:
        """Give the values, and the reason for each one that could not be read."""
        faults: list[str] = []
        with damage_explained(name):
            values = self._decode(json.loads(parts[INDEX]), parts, name, faults)
        self._names = {value: part for part, value in self._read.items()}
        self._read = {}
        return values, list(dict.fromkeys(faults))

    def _encode(self, value: Any, parts: dict[Any, Callable[[], bytes]]) -> Any:
        for name, known in self._known.items():
            if value is known:
                return {"known": name}
        match value:
            case None | bool() | int() | float() | str():
                return value
            case np.generic():
                return value.item()
            case list():
                return [self._encode(x, parts) for x in value]
            case tuple():
                return {"tuple": [self._encode(x, parts) for x in value]}
            case Mapping():
                entries = {}
                for key, x in value.items():
                    with suppress(TypeError):
                        entries[key] = self._encode(x, parts)
                return {"dict": entries}
            case Table():
                return {"table": self._part(value, partial(saving.table_to_bytes, value), parts)}
            case Policy():
                with suppress(InputError):  # a classifier is code
                    return {"rule": value.to_json()}
            case Study() | Result():
                sample = (value.study if isinstance(value, Result) else value).sample
                write = partial(saving.to_bytes, value, {}, with_table=sample.is_part)
                table = None if sample.is_part else self._encode(sample.source, parts)
                return {"work": self._part(value, write, parts), "on": table}
        if type(value) in _METHODS:
            return {"optimizer": _METHODS[type(value)], "settings": value.settings()}
        raise TypeError(f"A {type(value).__name__} cannot be packed.")

    def _part(self, value: Hashable, write: Callable[[], bytes], parts: dict[Any, Any]) -> str:
        parts[value] = write
        return self._names.setdefault(value, secrets.token_hex(8))

    def _decode(self, data: Any, parts: Mapping[str, bytes], name: str, faults: list[str]) -> Any:
        decode = partial(self._decode, parts=parts, name=name, faults=faults)
        limit = MAX_UNPACKED_UPLOAD_BYTES
        match data:
            case list():
                return list(map(decode, data))
            case {"tuple": items}:
                return tuple(map(decode, items))
            case {"dict": entries}:
                values = {}
                for key, x in entries.items():
                    try:
                        with damage_explained(name):
                            values[key] = decode(x)
                    except InputError as error:
                        faults.append(str(error))
                return values
            case {"known": key}:
                return self._known[key]
            case {"optimizer": method, "settings": settings}:
                return OPTIMIZERS[method](**settings)
            case {"rule": text}:
                return read_policy(text, name, Rule, Pathway)
            case {"table": part} | {"work": part} if part in self._read:
                return self._read[part]
            case {"table": part}:
                self._read[part] = saving.table_from_bytes(parts[part], name, limit)
                return self._read[part]
            case {"work": part, "on": table}:
                self._read[part] = saving.from_bytes(parts[part], name, limit, decode(table))
                return self._read[part]
        return data
