"""What the user has chosen on each page, gathered so that it can be kept and put back."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

import param

TRANSIENT = ("name", "shown", "playing")
"""Parameters of a page that are no choice of the user's."""


def set_valid(owner: param.Parameterized, values: Mapping[str, Any]) -> None:
    """Set together the parameters that accept these values, which may be another version's."""
    valid = {}
    for name in values.keys() & set(owner.param):
        if values[name] is getattr(owner, name):
            continue
        with suppress(ValueError, TypeError):
            owner.param[name]._validate(values[name])
            valid[name] = values[name]
    owner.param.update(**valid)


def _chosen(owner: param.Parameterized) -> list[str]:
    names = (name for name in owner.param if name not in TRANSIENT)
    return [name for name in names if not isinstance(owner.param[name], param.Event)]


class Choices(param.Parameterized):
    """The parameters of every page, and of any page's state that is included, by class name."""

    changed = param.Event()

    def __init__(self) -> None:
        super().__init__()
        self._owners: dict[str, param.Parameterized] = {}
        self._waiting: dict[str, Mapping[str, Any]] = {}
        """Restored choices of the pages that have not been built yet."""

    def include(self, owner: param.Parameterized, given: Collection[str] = ()) -> None:
        """Follow an object's parameters. Any restored values are set, except those `given`."""
        key = type(owner).__name__
        self._owners[key] = owner
        waiting = self._waiting.pop(key, {})
        with param.discard_events(owner):  # it is still being built
            self.restore({key: {name: x for name, x in waiting.items() if name not in given}})
        if names := _chosen(owner):
            owner.param.watch(lambda *_: self.param.trigger("changed"), names)

    def values(self) -> dict[str, Mapping[str, Any]]:
        return self._waiting | {
            key: {name: getattr(owner, name) for name in _chosen(owner)}
            for key, owner in self._owners.items()
        }

    def restore(self, values: Mapping[str, Mapping[str, Any]]) -> None:
        self._waiting |= {key: x for key, x in values.items() if key not in self._owners}
        built = [(self._owners[key], x) for key, x in values.items() if key in self._owners]
        for owner, chosen in built * 2:  # one choice may reset another, as a preset does
            set_valid(owner, {name: chosen[name] for name in _chosen(owner) if name in chosen})
