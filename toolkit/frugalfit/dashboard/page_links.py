"""A page's own controls, as parts of a link."""

from collections.abc import Mapping
from typing import Any

import param

from frugalfit.dashboard.link_values import (
    prefixed,
    read_choice,
    read_optimizer,
    read_setting,
    write_tuning,
)
from frugalfit.dashboard.view import Page
from frugalfit.selection.recipe import OPTIMIZERS

PREFIX = "page."
_PASSING = ("shown", "playing")


def controls(kind: type[Page]) -> list[str]:
    """Its choices, numbers, switches and optimizers. Text is left out, as it may be a user's."""
    kinds = param.Selector | param.ClassSelector | param.Number | param.Boolean
    return [x for x in kind.param if isinstance(kind.param[x], kinds) and x not in _PASSING]


def write_controls(page: Page) -> dict[str, Any]:
    """Those that differ from the page's defaults."""
    entries = {}
    methods = {kind: name for name, kind in OPTIMIZERS.items()}
    for name in controls(type(page)):
        value = getattr(page, name)
        usual = type(page).param[name].default
        if isinstance(page.param[name], param.ClassSelector):
            if type(value) in methods and repr(value) != repr(usual):
                entries[PREFIX + name] = methods[type(value)]
                entries |= write_tuning(value, f"{PREFIX}{name}.")
        elif value != usual:
            entries[PREFIX + name] = value
    return entries


def read_controls(entries: Mapping[str, str], kind: type[Page]) -> dict[str, Any]:
    given = prefixed(entries, PREFIX)
    values = {}
    for key in given:
        name = key.partition(".")[0]
        parameter = kind.param[read_choice("The page’s control", name, controls(kind))]
        if isinstance(parameter, param.ClassSelector):
            method = read_choice(name, given.get(name, ""), OPTIMIZERS)
            values[name] = read_optimizer(method, prefixed(given, f"{name}."))
        else:
            values[name] = read_setting(parameter, given.get(name, ""))
    return values
