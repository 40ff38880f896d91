"""Widgets for a function's arguments, in a notebook cell that needs no network."""

import inspect
from collections.abc import Callable, Iterable
from numbers import Real
from typing import Any

import holoviews as hv
import pandas as pd
import panel as pn
import panel_material_ui as pmui

from frugalfit.dashboard.view import load_scripts
from frugalfit.dashboard.widgets.layout import THEME, html, stack, tag
from frugalfit.decisions.flow_chart import FlowChart
from frugalfit.errors import InputError


def interact(function: Callable[..., Any], **choices: Iterable[Any]) -> pmui.Column:
    """Show what `function` returns, and call it again whenever a widget moves.

    Parameters
    ----------
    function : callable
        Returns text, a table or a plot, or a list of them.
    **choices : iterable
        The values of each argument of `function`. Numbers get a slider, and others a menu. It
        starts at the argument's default, or else at the first value.

    Returns
    -------
    panel_material_ui.Column
        The widgets above the output. As the last line of a notebook cell, it is displayed.

    Examples
    --------
    >>> def break_even(miss_ratio=3):
    ...     return f"Act above a risk of {1 / (1 + miss_ratio):.0%}."
    >>> controls, output = ff.interact(break_even, miss_ratio=[1, 3, 9])
    >>> controls[0].value = 9
    >>> "above a risk of 10%" in output[0].object
    True
    """
    load_scripts()
    parameters = inspect.signature(function).parameters
    if unknown := [name for name in choices if name not in parameters]:
        raise InputError(
            f"The function has no argument {unknown[0]!r}. It takes: {', '.join(parameters)}."
        )
    widgets = {name: _widget(parameters[name], list(values)) for name, values in choices.items()}
    output = stack(gap=4)

    def redraw(*_: Any) -> None:
        try:
            shown = function(**{name: widget.value for name, widget in widgets.items()})
        except Exception as error:
            # A notebook hides a callback's error, and would leave the last answer standing.
            output.objects = [html(tag("p", f"{type(error).__name__}: {error}", "error"))]
            raise
        output.objects = [_pane(x) for x in (shown if isinstance(shown, list) else [shown])]

    for widget in widgets.values():
        widget.param.watch(redraw, "value")
    redraw()
    controls = pmui.Row(*widgets.values(), sizing_mode="stretch_width")
    return pmui.Column(controls, output, theme_config=THEME, sizing_mode="stretch_width")


def _widget(argument: inspect.Parameter, values: list[Any]) -> Any:
    if not values:
        raise InputError(f"There are no values for {argument.name!r}. List at least one.")
    value = argument.default if argument.default in values else values[0]
    is_numbers = all(isinstance(x, Real) and not isinstance(x, bool) for x in values)
    kind = pmui.DiscreteSlider if is_numbers else pmui.Select
    options = {f"{x:,.10g}" if is_numbers else str(x): x for x in values}
    label = argument.name.replace("_", " ").capitalize()
    return kind(label=label, options=options, value=value, width=240, margin=(10, 20))


def _pane(item: Any) -> Any:
    if isinstance(item, hv.core.Dimensioned):
        return pn.pane.HoloViews(item, sizing_mode="stretch_width", linked_axes=False)
    if isinstance(item, FlowChart):
        return html(item.html())
    if isinstance(item, pd.DataFrame):
        return pn.pane.DataFrame(item, float_format="{:,.2f}".format, escape=True)
    return html(tag("p", str(item)), margin=(4, 10))
