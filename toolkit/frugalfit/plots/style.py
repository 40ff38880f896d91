"""The look that all pictures share."""

from collections.abc import Iterable, Sequence
from itertools import takewhile
from operator import eq
from typing import Any

import holoviews as hv
import numpy as np
from bokeh.models import FixedTicker, NumeralTickFormatter

from frugalfit.studies.study import Study

# Inline, so that a notebook needs no network.
hv.extension("bokeh", inline=True, logo=False)

# After Okabe and Ito (2008), in middle tones that stand out on white and on near-black alike.
BLUE, ORANGE, GREEN, PINK = "#2b8acb", "#e69500", "#009e73", "#cc79a7"
VERMILION, SKY, GREY = "#d55e00", "#56b4e9", "#8a949e"
PALETTE = (BLUE, ORANGE, GREEN, PINK, VERMILION, SKY, GREY)

Columns = dict[str, np.ndarray]
"""One layer's data, under the names that Bokeh gives them."""

HEIGHT = 300
PLAIN_NUMBERS, PERCENT = "0,0.[0000]", "0.[000]%"


def picture(layers: Iterable[hv.Element], xlabel: str, ylabel: str, **options: Any) -> hv.Overlay:
    """Layers on shared axes, as wide as their container. `options` go to the overlay."""
    shared = {
        "xlabel": xlabel,
        "ylabel": ylabel,
        "height": HEIGHT,
        "responsive": True,
        "show_grid": True,
        "show_legend": False,
        "shared_axes": False,
        "framewise": True,
        "toolbar": None,
        "hooks": [_quieten],
        # WebGL sometimes leaves out the dots and lines of a page that has several pictures.
        "backend_opts": {"plot.output_backend": "canvas"},
    }
    return hv.Overlay(list(layers)).opts(**shared | options)


def legend(columns: int = 4) -> dict[str, Any]:
    """Options of `picture` for a key above the axes, where it hides nothing."""
    look = {"border_line_color": None, "background_fill_alpha": 0, "spacing": 6, "padding": 0}
    return {
        "show_legend": True,
        "legend_position": "top",
        "legend_opts": look
        | {"label_text_font_size": "12px", "margin": 7, "location": "center", "ncols": columns},
    }


def numerals(pattern: str = PLAIN_NUMBERS) -> NumeralTickFormatter:
    return NumeralTickFormatter(format=pattern)


def named_rows(names: Sequence[str]) -> dict[str, Any]:
    """Options of `picture` for rows at 0, -1, -2 and so on."""
    return {
        "ylim": (0.4 - max(len(names), 1), 0.6),
        "yticks": [(-row, x) for row, x in enumerate(told_apart(names))] or FixedTicker(ticks=[]),
        "gridstyle": {"ygrid_line_color": None},
    }


def extent(x: tuple[float, float], y: tuple[float, float]) -> hv.Points:
    """An unseen layer that holds the axes open, whatever the data."""
    return hv.Points((x, y)).opts(alpha=0, show_legend=False)


def _quieten(plot: Any, _: Any) -> None:
    figure = plot.state
    # A drag or a turn of the wheel should scroll the page.
    figure.toolbar.update(active_drag=None, active_scroll=None, logo=None)
    figure.outline_line_color = None
    for axis in figure.axis:
        axis.update(axis_label_text_font_style="normal", minor_tick_line_color=None)


def per_case(quantity: str, study: Study) -> str:
    """An axis label or heading for money: 'Utility per case (C$)'."""
    return f"{quantity} per case" + (f" ({study.currency})" if study.currency else "")


def variable_list(names: Sequence[str]) -> str:
    return ", ".join(names) or "no variables"


def shortened(name: str, most: int = 32) -> str:
    """A name that fits beside an axis. Both ends stay, since long names often share one."""
    return name if len(name) <= most else f"{name[: most // 2]}…{name[1 - most // 2 :]}"


def told_apart(names: Sequence[str], most: int = 32) -> list[str]:
    """Each name `shortened`. Those that would then look alike show where they differ instead."""
    alike: dict[str, list[str]] = {}
    for name in dict.fromkeys(names):
        alike.setdefault(shortened(name, most), []).append(name)
    labels = {}
    for short, group in alike.items():
        # A little of what they share says what the difference is of.
        shared = sum(takewhile(bool, map(eq, min(group), max(group))))
        start = max(shared - most // 4, 0)
        for name in group:
            end = start + most - 2
            excerpt = "…" + name[start:end] + "…" * (end < len(name))
            labels[name] = excerpt if len(group) > 1 else short
    return [labels[name] for name in names]
