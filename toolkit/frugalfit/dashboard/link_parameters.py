"""Parameters as the entries of a link, and back: settings, optimizers and a page's controls."""

import json
from collections.abc import Mapping
from typing import Any

import param

from frugalfit.dashboard.state.choices import TRANSIENT
from frugalfit.dashboard.view import Page
from frugalfit.dashboard.widgets.fields import read_number, within_bounds
from frugalfit.errors import InputError
from frugalfit.selection.optimizers.base import Optimizer
from frugalfit.selection.recipe import OPTIMIZERS
from frugalfit.wording import quoted, suggestion

CONTROL = "page."
"""What the key of a page's control starts with."""
_LARGEST_SETTING = 2**32


def as_text(value: Any) -> str:
    """Write a value for a link, with every digit, so that whoever opens it gets the same one."""
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value).removesuffix(".0")


def prefixed(entries: Mapping[str, str], prefix: str) -> dict[str, str]:
    return {key.removeprefix(prefix): x for key, x in entries.items() if key.startswith(prefix)}


def read_choice(key: str, text: str, values: Any) -> Any:
    options = {as_text(value): value for value in values}
    if text not in options:
        raise InputError(f"{key} cannot be {quoted(text)}. {suggestion(text, [*options])}")
    return options[text]


def read_setting(parameter: param.Parameter, text: str | None) -> Any:
    """Read a parameter's value from a link. With no text, give its default."""
    key = str(parameter.name)
    if text is None:
        return parameter.default
    if isinstance(parameter, param.Selector):
        return read_choice(key, text, parameter.objects)
    if isinstance(parameter, param.Boolean):
        return read_choice(key, text, (True, False))
    if not text and parameter.allow_None:
        return None
    number = within_bounds(parameter, read_number(text, key), key)
    if number > _LARGEST_SETTING:
        raise InputError(f"{key} cannot be {number:g}. A link allows {_LARGEST_SETTING:,} at most.")
    return number


def write_tuning(optimizer: Optimizer | None, prefix: str) -> dict[str, Any]:
    """The settings that differ from the usual, if the optimizer is one of ours."""
    if optimizer is None or type(optimizer) not in OPTIMIZERS.values():
        return {}
    usual = type(optimizer)().settings()
    return {prefix + key: x for key, x in optimizer.settings().items() if x != usual[key]}


def read_optimizer(method: str, tuning: Mapping[str, str]) -> Optimizer | None:
    kind = OPTIMIZERS.get(method)
    for key in tuning:
        if kind is None or key not in kind().settings():
            raise InputError(f"The method {quoted(method)} has no setting {quoted(key)}.")
    if kind is None:
        return None
    return kind(**{key: read_setting(kind.param[key], x) for key, x in tuning.items()})


def controls(kind: type[Page]) -> list[str]:
    """Name the page's parameters that a link holds. Text is left out, as it may be a user's."""
    kinds = param.Selector | param.ClassSelector | param.Number | param.Boolean
    return [x for x in kind.param if isinstance(kind.param[x], kinds) and x not in TRANSIENT]


def write_controls(page: Page) -> dict[str, Any]:
    """Give the link's entries for the page's controls that differ from their defaults."""
    entries = {}
    methods = {kind: name for name, kind in OPTIMIZERS.items()}
    for name in controls(type(page)):
        value = getattr(page, name)
        usual = type(page).param[name].default
        if isinstance(page.param[name], param.ClassSelector):
            if type(value) in methods and repr(value) != repr(usual):
                entries[CONTROL + name] = methods[type(value)]
                entries |= write_tuning(value, f"{CONTROL}{name}.")
        elif value != usual:
            entries[CONTROL + name] = value
    return entries


def read_controls(entries: Mapping[str, str], kind: type[Page]) -> dict[str, Any]:
    given = prefixed(entries, CONTROL)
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
