"""Inputs that always show the value in force. A refused edit is explained and undone."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import pandas as pd
import panel as pn
import panel_material_ui as pmui
import param

from frugalfit.dashboard.state import State
from frugalfit.dashboard.widgets.messages import refusal_text
from frugalfit.errors import InputError
from frugalfit.studies.payoffs import Amount, as_payoff
from frugalfit.tables.numerals import NumberError, read_numbers
from frugalfit.wording import quoted

_HELP = ":host .MuiFormHelperText-root { line-height: 1.3; margin-inline: 4px }"
_LOOK = {"size": "small", "margin": 0, "sizing_mode": "stretch_width"}


def read_number(text: str, what: str) -> float:
    """Read a number as a file's cell is read, such as £5 or 1,200. Errors call it `what`."""
    number = math.nan
    try:
        number = float(text)
    except ValueError:
        # A percentage would become a fraction, even in a box that asks for percent.
        if "%" not in text:
            with suppress(NumberError):
                [number] = read_numbers(pd.Series([text]), lambda _: ".").values.tolist()
    if math.isfinite(number):
        return number
    raise InputError(
        f"{what}: {quoted(text) if text.strip() else 'an empty box'} is not a number. Type "
        "digits, with a point for any decimals, such as 1250.5."
    )


def read_payoff(text: str, what: str) -> float | Amount:
    """Read a number, or a formula such as -0.4 * balance - 10. Errors call it `what`."""
    if "*" not in text and "×" not in text:
        return read_number(text, what)
    try:
        return as_payoff(text.replace("×", "*").replace("−", "-"), what)
    except InputError:
        raise InputError(
            f"{what}: {quoted(text)} cannot be read. Type a number times a column, and any fixed "
            "part after it, such as -0.4 * balance - 10."
        ) from None


class Field(pn.viewable.Viewer):
    """Ties a widget to a value. `read` gives it, `write` may refuse it, and `refresh` shows it.

    The `refusal` takes the place of the widget's help until the next edit of the field or of the
    study. A widget with no room for one, such as a slider, leaves it to the top of the page.
    """

    def __init__(
        self, state: State, widget: Any, read: Callable[[], Any], write: Callable[[Any], None]
    ) -> None:
        super().__init__()
        self.widget = widget
        self._state = state
        self._read = read
        self._write = write
        self.refusal = ""
        self._help = ""
        self._study_watcher: Any = None
        self.refresh()
        widget.param.watch(self._edit, "value")

    def refresh(self) -> None:
        self.widget.value = self._read()
        if self.refusal and self.widget.helper_text != self.refusal:
            self._help = self.widget.helper_text
            self.widget.param.update(helper_text=self.refusal, error_state=True)

    def _edit(self, event: Any) -> None:
        if event.new == self._read():
            return
        self._clear_refusal()
        has_room = {"helper_text", "error_state"} <= set(self.widget.param)
        with self._state.edits.reporting(self._refuse if has_room else None):
            self._write(event.new)
        self.refresh()

    def _refuse(self, reason: str) -> None:
        self._clear_refusal()
        self.refusal = refusal_text(reason)
        self._study_watcher = self._state.param.watch(self._clear_refusal, "study")
        self.refresh()

    def _clear_refusal(self, *_: Any) -> None:
        if self.refusal:
            self._state.param.unwatch(self._study_watcher)
            if self.widget.helper_text == self.refusal:
                self.widget.helper_text = self._help
            self.widget.error_state = False
            self.refusal = ""

    def __panel__(self) -> Any:
        return self.widget


def accessors(owner: object, name: str) -> tuple[Callable[[], Any], Callable[[Any], None]]:
    """The `read` and `write` of a field that shows one attribute as it is."""
    return partial(getattr, owner, name), partial(setattr, owner, name)


def number_field(
    state: State,
    label: str,
    read: Callable[[], float | None],
    write: Callable[[Any], None],
    *,
    optional: bool = False,
    **params: Any,
) -> Field:
    """Make an input for a number, from a text box: the number box takes only one Enter."""
    widget = pmui.TextInput(label=label, stylesheets=[_HELP], **_LOOK | params)
    return Field(
        state,
        widget,
        lambda: "" if (number := read()) is None else f"{number + 0:.12g}",
        lambda text: write(
            None if optional and not text.strip() else read_number(text, widget.label)
        ),
    )


def payoff_field(
    state: State,
    read: Callable[[], float | Amount | None],
    write: Callable[[Any], None],
    **params: Any,
) -> Field:
    """As `number_field`, but it also takes an `Amount`, as a formula."""
    widget = pmui.TextInput(label="", stylesheets=[_HELP], **_LOOK | params)

    def show() -> str:
        payoff = read()
        return f"{payoff + 0:.12g}" if isinstance(payoff, float | int) else str(payoff or "")

    return Field(state, widget, show, lambda text: write(read_payoff(text, widget.label)))


def choice_field(
    state: State,
    label: str,
    options: Mapping[str, Any],
    read: Callable[[], Any],
    write: Callable[[Any], None],
    **params: Any,
) -> Field:
    widget = pmui.Select(label=label, options=dict(options), stylesheets=[_HELP], **_LOOK | params)
    return Field(state, widget, read, write)


def parameter_field(
    state: State,
    parameter: param.Parameter[Any],
    read: Callable[[], Any],
    write: Callable[[Any], None],
) -> Field:
    """The input for a number, a choice or a switch, with its label, help and bounds."""
    label = str(parameter.label)
    help_text = parameter.doc or ""
    if isinstance(parameter, param.Boolean):
        box = pmui.Checkbox(label=label, description=help_text, **_LOOK)
        return Field(state, box, read, write)
    if isinstance(parameter, param.Selector):
        return choice_field(state, label, parameter.get_range(), read, write, helper_text=help_text)

    def write_checked(number: float | None) -> None:
        write(None if number is None else within_bounds(parameter, number, label))

    optional = parameter.allow_None
    return number_field(state, label, read, write_checked, optional=optional, helper_text=help_text)


def within_bounds(parameter: Any, number: float, what: str) -> float:
    """Check a number against a numeric parameter's type and bounds. Errors call it `what`."""
    whole = isinstance(parameter, param.Integer)
    low, high = parameter.bounds or (None, None)
    from_low, to_high = parameter.inclusive_bounds
    limits = []
    fits = number.is_integer() or not whole
    if low is not None:
        limits.append(f"{'at least' if from_low else 'above'} {low:,}")
        fits &= number >= low if from_low else number > low
    if high is not None:
        limits.append(f"{'at most' if to_high else 'below'} {high:,}")
        fits &= number <= high if to_high else number < high
    if not fits:
        wanted = " ".join(["a whole number" if whole else "a number", *limits[:1]])
        raise InputError(
            f"{what} cannot be {number:g}. Give {' and '.join([wanted, *limits[1:]])}."
        )
    return int(number) if whole else number
