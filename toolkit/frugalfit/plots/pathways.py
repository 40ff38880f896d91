"""Plots of a pathway: its flow chart, what each step is worth, and what spending buys."""

import holoviews as hv
import pandas as pd

from frugalfit.decisions.flow_chart import FlowChart
from frugalfit.decisions.pathway import Pathway
from frugalfit.errors import InputError
from frugalfit.pathways.planned import PlannedPathway
from frugalfit.plots.style import (
    BLUE,
    GREY,
    ORANGE,
    legend,
    numerals,
    per_case,
    picture,
    text_column,
    utility_or_saving,
    variable_list,
    whole_ticks,
)

_TIPS = [("Buys", "@names"), ("Own score", "@score")]
_FIXED = {"color": GREY, "marker": "square"}


def flow_chart(path: Pathway) -> FlowChart:
    """Draw a pathway's steps, prices and risks, and the share of cases that take each exit.

    Parameters
    ----------
    path : Pathway
        From `pathway` or `load`.

    Returns
    -------
    FlowChart
        It shows itself in a notebook. `save` writes an SVG file, whose text is `svg`.

    Examples
    --------
    >>> path = ff.pathway(ff.search(ff.example("heart"), progress=False), progress=False)
    >>> ff.plots.flow_chart(path).save("pathway.svg")
    """
    if not isinstance(path, Pathway):
        raise InputError(
            f"A flow chart needs a pathway, not {type(path).__name__}. Make one with ff.pathway."
        )
    return FlowChart(path)


def utility_by_steps(path: PlannedPathway, baseline: float | None = None) -> hv.Overlay:
    """Plot the utility of the best pathway within each number of steps, by its own score.

    Parameters
    ----------
    path : Pathway
        From `pathway`. Its `by_steps` gives the numbers.
    baseline : float, optional
        A utility to subtract, such as that of the best fixed rule. The axis then shows savings.

    Returns
    -------
    holoviews.Overlay
        A dot for each limit, of which the first is the best fixed rule. The star is `path`.

    Examples
    --------
    >>> path = ff.pathway(ff.search(ff.example("heart"), progress=False), progress=False)
    >>> plot = ff.plots.utility_by_steps(path)
    """
    table = _planned(path).by_steps()
    table = table.assign(above=table["utility"] - (baseline or 0.0))
    layers = [
        hv.Curve((table["limit"].to_numpy(), table["above"].to_numpy())).opts(color=BLUE),
        _dots(path, table[1:], "limit", "above", "pathways").opts(color=BLUE, size=9),
        _dots(path, table[:1], "limit", "above", "fixed rule").opts(**_FIXED, size=9),
        _star(path, len(path.steps), path.utility - (baseline or 0.0)),
    ]
    return picture(
        [layer.opts(padding=(0.08, 0.15)) for layer in layers],
        "Most steps allowed",
        per_case(utility_or_saving(baseline), path.study),
        height=250,
        xticks=whole_ticks(),
        yformatter=numerals(),
        **legend(),
    )


def mistakes_by_spending(path: PlannedPathway, tradeoff: pd.DataFrame | None = None) -> hv.Overlay:
    """Plot what mistakes cost against mean spending, for fixed rules and for pathways.

    Parameters
    ----------
    path : Pathway
        From `pathway`.
    tradeoff : DataFrame, optional
        What its `tradeoff` gave, which saves working that out again.

    Returns
    -------
    holoviews.Overlay
        A line for each kind, by their own scores. Lower is better, and the star is `path`.

    Examples
    --------
    >>> path = ff.pathway(ff.search(ff.example("heart"), progress=False), progress=False)
    >>> plot = ff.plots.mistakes_by_spending(path)
    """
    table = _planned(path).tradeoff(progress=False) if tradeoff is None else tradeoff
    fixed = table[table["kind"] == "fixed rule"]
    staged = table[table["kind"] == "pathway"]
    axes = "spending", "mistakes"

    def line(rows: pd.DataFrame) -> hv.Curve:
        return hv.Curve(tuple(rows[name].to_numpy() for name in axes))

    layers = [
        line(fixed).opts(color=GREY, interpolation="steps-post", line_width=1.5),
        line(staged).opts(color=BLUE),
        _dots(path, staged, *axes, "pathways").opts(color=BLUE, size=7),
        _dots(path, fixed, *axes, "fixed rules").opts(**_FIXED, size=5),
        _star(path, path.mean_spending, path.mistakes),
    ]
    return picture(
        [layer.opts(padding=(0.04, 0.08)) for layer in layers],
        per_case("Mean spending", path.study),
        per_case("Mistakes", path.study),
        xformatter=numerals(),
        yformatter=numerals(),
        **legend(),
    )


def _planned(path: PlannedPathway) -> PlannedPathway:
    if not isinstance(path, PlannedPathway):
        raise InputError(
            "This plot needs a pathway that still has its search, as one from ff.pathway has. One "
            "that was read from JSON has only its flow chart."
        )
    return path


def _dots(path: PlannedPathway, rows: pd.DataFrame, x: str, y: str, label: str) -> hv.Points:
    data = (
        rows[x].to_numpy(float),
        rows[y].to_numpy(float),
        text_column("; then ".join(map(variable_list, steps)) for steps in rows["variables"]),
        text_column(map(path.study.money, rows["utility"])),
    )
    return hv.Points(data, vdims=["names", "score"], label=label).opts(hover_tooltips=_TIPS)


def _star(path: PlannedPathway, x: float, y: float) -> hv.Points:
    own = {"x": x, "y": y, "utility": path.utility, "variables": [s.variables for s in path.steps]}
    dot = _dots(path, pd.DataFrame([own]), "x", "y", "this one")
    return dot.opts(marker="star", color=ORANGE, size=18)
