"""The colours, axes and labels that all plots share."""

from collections.abc import Iterable, Sequence
from itertools import takewhile
from operator import eq
from typing import Any

import holoviews as hv
import numpy as np
from bokeh.models import AdaptiveTicker, FixedTicker, NumeralTickFormatter
from numpy.typing import ArrayLike

from frugalfit.studies.study import Study

# Inline, so that a notebook needs no network.
hv.extension("bokeh", inline=True, logo=False)

# After Okabe and Ito (2008), in middle tones that stand out on white and on near-black alike.
BLUE = "#2b8acb"
ORANGE = "#e69500"
GREEN = "#009e73"
PINK = "#cc79a7"
VERMILION = "#d55e00"
SKY = "#56b4e9"
GREY = "#8a949e"
PALETTE = (BLUE, ORANGE, GREEN, PINK, VERMILION, SKY, GREY)

Columns = dict[str, np.ndarray]
"""One layer's data, under the names that Bokeh gives them."""

PERCENT = "0.[000]%"
"""A pattern for `numerals`."""
GUIDE_LINE = {"color": GREY, "line_dash": "dashed", "line_width": 1.5}
"""The options of a line that is there for comparison, and is not data."""


def picture(layers: Iterable[hv.Element], xlabel: str, ylabel: str, **options: Any) -> hv.Overlay:
    """Overlay layers on shared axes, as wide as their container.

    `options` go to the overlay, and override the usual ones.
    """
    shared = {
        "xlabel": xlabel,
        "ylabel": ylabel,
        "height": 300,
        "responsive": True,
        "show_grid": True,
        "show_legend": False,
        "shared_axes": False,
        "framewise": True,
        "toolbar": None,
        "hooks": [_simplify_figure],
        # WebGL sometimes leaves out the dots and lines of a page that has several pictures.
        "backend_opts": {"plot.output_backend": "canvas"},
    }
    return hv.Overlay(list(layers)).opts(**shared | options)


def legend(columns: int = 4) -> dict[str, Any]:
    """Options of `picture` for a legend above the axes, where it hides nothing."""
    look = {"border_line_color": None, "background_fill_alpha": 0, "spacing": 6, "padding": 0}
    return {
        "show_legend": True,
        "legend_position": "top",
        "legend_opts": look
        | {"label_text_font_size": "12px", "margin": 7, "location": "center", "ncols": columns},
    }


def numerals(pattern: str = "0,0.[0000]") -> NumeralTickFormatter:
    """A formatter of tick labels, from a pattern of Numbro.js."""
    return NumeralTickFormatter(format=pattern)


def whole_ticks(**options: Any) -> AdaptiveTicker:
    """Ticks for an axis that counts."""
    return AdaptiveTicker(min_interval=1, num_minor_ticks=0, **options)


def text_column(texts: Iterable[str]) -> np.ndarray:
    """Text as a column of a layer's data, with the same dtype even when it is empty."""
    return np.array(list(texts), object)


def ring(x: ArrayLike, y: ArrayLike) -> hv.Points:
    """A ring around the point that the user has chosen."""
    return hv.Points((x, y)).opts(color=BLUE, fill_alpha=0, line_width=2.5, size=20)


def named_rows(names: Sequence[str]) -> dict[str, Any]:
    """Options of `picture` that label the rows at y = 0, -1, -2 and so on."""
    ticks = [(-row, label) for row, label in enumerate(distinct_labels(names))]
    return {
        "ylim": (0.4 - max(len(names), 1), 0.6),
        "yticks": ticks or FixedTicker(ticks=[]),
        "gridstyle": {"ygrid_line_color": None},
    }


def extent(x: tuple[float, float], y: tuple[float, float]) -> hv.Points:
    """An invisible layer that makes the axes span these ranges, whatever the data."""
    return hv.Points((x, y)).opts(alpha=0, show_legend=False)


def _simplify_figure(plot: Any, _: Any) -> None:
    """Remove Bokeh's logo, outline, minor ticks and default tools."""
    figure = plot.state
    # A drag or a turn of the wheel should scroll the page.
    figure.toolbar.update(active_drag=None, active_scroll=None, logo=None)
    figure.outline_line_color = None
    for axis in figure.axis:
        axis.update(axis_label_text_font_style="normal", minor_tick_line_color=None)


def with_unit(label: str, study: Study) -> str:
    """A label for money, with the study's currency if it has one: 'Cost (C$)'."""
    return f"{label} ({study.currency})" if study.currency else label


def per_case(quantity: str, study: Study) -> str:
    """An axis label or heading for money: 'Utility per case (C$)'."""
    return with_unit(f"{quantity} per case", study)


def utility_or_saving(baseline: float | None) -> str:
    """What to call a utility from which `baseline`, if there is one, has been subtracted."""
    return "Utility" if baseline is None else "Saving"


def variable_list(names: Sequence[str]) -> str:
    """A model's variables as text."""
    return ", ".join(names) or "no variables"


def shortened(name: str, most: int = 32) -> str:
    """Cut the middle out of a long name. Both ends stay, since names often share one."""
    return name if len(name) <= most else f"{name[: most // 2]}…{name[1 - most // 2 :]}"


def distinct_labels(names: Sequence[str], most: int = 32) -> list[str]:
    """Shorten names for an axis. Any that would then look alike show the part that differs."""
    alike: dict[str, list[str]] = {}
    for name in dict.fromkeys(names):
        alike.setdefault(shortened(name, most), []).append(name)
    labels = {}
    for short, group in alike.items():
        # Start a little before the first difference, to give it some context.
        shared = sum(takewhile(bool, map(eq, min(group), max(group))))
        start = max(shared - most // 4, 0)
        for name in group:
            end = start + most - 2
            excerpt = "…" + name[start:end] + "…" * (end < len(name))
            labels[name] = excerpt if len(group) > 1 else short
    return [labels[name] for name in names]
