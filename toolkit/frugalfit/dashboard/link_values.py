"""A parameter's value as a part of a link, and back."""

import json
from collections.abc import Mapping
from typing import Any

import param

from frugalfit.dashboard.fields import read_number, within_bounds
from frugalfit.errors import InputError
from frugalfit.selection.optimizers.base import Optimizer
from frugalfit.selection.recipe import OPTIMIZERS
from frugalfit.wording import quoted, suggestion

_LARGEST_SETTING = 2**32


def as_text(value: Any) -> str:
    """Every digit, so that whoever opens the link gets the very same numbers."""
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
    """With no text, the parameter's default."""
    key = parameter.name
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
