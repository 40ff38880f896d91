"""Plots of a sequence of models: approximations, stepwise deletions, a lasso's path."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any, TypeAlias

import holoviews as hv
import numpy as np
import pandas as pd
from bokeh.models import AdaptiveTicker

from frugalfit.errors import InputError
from frugalfit.models.logistic_model import LogisticModel
from frugalfit.models.path import Path
from frugalfit.models.penalized.penalize import PenalizedModel
from frugalfit.models.penalized.penalties import DEFAULT_GRID
from frugalfit.models.selectors.sparse import SparseModel
from frugalfit.plots.measures import (
    MEASURES,
    by_name,
    measure_column,
    penalty_scale,
    penalty_ticks,
)
from frugalfit.plots.style import (
    GREY,
    GUIDE_LINE,
    PALETTE,
    legend,
    numerals,
    picture,
    ring,
    shortened,
    text_column,
    variable_list,
)

Steps: TypeAlias = Path[Any] | pd.DataFrame
_NAMED_LINES = len(PALETTE) - 1


def path_steps(
    paths: Steps | Mapping[str, Steps],
    measure: str = "utility",
    against: str = "size",
    marked: int | None = None,
) -> hv.Overlay:
    """Plot a measure of each model on a path, as in the last figure of Harrell (2001).

    Parameters
    ----------
    paths : path, pandas.DataFrame or dict
        A path, its `table(test)`, or a dict of either to compare by name.
    measure : str, default "utility"
        A column of the table, such as "r2", "deviance" or "test_utility".
    against : {"size", "cost"}, default "size"
        What the horizontal axis shows.
    marked : int, optional
        The step of the first path that gets a ring.

    Returns
    -------
    holoviews.Overlay
        A line for each path, with a mark for each model.

    Examples
    --------
    >>> model = ff.penalize(ff.example("heart"), 10, progress=False)
    >>> plot = ff.plots.path_steps(model.approximate(), "r2", against="cost")
    """
    layers: list[hv.Element] = []
    looks = zip(cycle(PALETTE), cycle(["circle", "diamond", "square", "triangle"]))
    for (name, path), (colour, marker) in zip(by_name(paths).items(), looks, strict=False):
        table = path.table() if isinstance(path, Path) else path
        x, y = measure_column(table, against), measure_column(table, measure)
        names = text_column(shortened(variable_list(v), 90) for v in table["variables"])
        tips = [
            ("Variables", "@names"),
            (MEASURES[against], "@x{0,0.[00]}"),
            (MEASURES[measure], "@y{0,0.00[00]}"),
        ]
        is_first = not layers
        layers += [
            hv.Curve((x, y), label=name).opts(color=colour, line_width=2),
            hv.Scatter((x, y, names), "x", ["y", "names"], label=name).opts(
                color=colour, marker=marker, size=8 if len(table) < 30 else 5, hover_tooltips=tips
            ),
        ]
        if is_first:
            here = [] if marked is None else [table.index.tolist().index(marked)]
            layers.append(ring(x[here], y[here]))
    return picture(
        layers,
        MEASURES[against],
        MEASURES[measure],
        padding=(0.03, 0.08),
        xticks=AdaptiveTicker(min_interval=float(against == "size"), num_minor_ticks=0),
        yformatter=numerals(),
        **legend() if isinstance(paths, Mapping) else {},
    )


def coefficient_paths_table(model: LogisticModel) -> pd.DataFrame:
    """Tabulate each column's slope per standard deviation, at each penalty.

    Parameters
    ----------
    model : model
        From `penalize`, `lasso` or `garrote`.

    Returns
    -------
    pandas.DataFrame
        A row for each penalty, and a column for each column of the design.

    Examples
    --------
    >>> model = ff.penalize(ff.example("heart"), 10, progress=False)
    >>> ff.plots.coefficient_paths_table(model).columns[0]
    'age'
    """
    if isinstance(model, SparseModel):
        penalties = model.path.details["penalty"].tolist()
        models = model.path.models
    elif isinstance(model, PenalizedModel):
        penalties = list(DEFAULT_GRID)
        models = [model.with_penalty(x) for x in DEFAULT_GRID]
    else:
        raise InputError("Coefficient paths need a model from penalize, lasso or garrote.")
    names = np.array(model.design.encoding.column_names, object)[model.design.varying]
    slopes = [one.beta[1:] for one in models]
    return pd.DataFrame(slopes, pd.Index(penalties, name="penalty"), names)


def _lines(x: np.ndarray, slopes: pd.DataFrame, label: str = "") -> hv.Curve:
    """One layer with a line for each column of `slopes`."""
    xs = np.append(x, np.nan)
    gaps = np.full((1, slopes.shape[1]), np.nan)
    names = slopes.columns.to_numpy(object).repeat(xs.size)
    points = np.tile(xs, slopes.shape[1]), np.vstack([slopes, gaps]).T.ravel(), names
    curve = hv.Curve(points, "x", ["y", "column"], label=label)
    return curve.opts(hover_tooltips=[("Column", "@column"), ("Slope", "@y")])


def coefficient_paths(model: LogisticModel) -> hv.Overlay:
    """Plot how the slopes shrink as the penalty grows.

    The dashed line is the model's own penalty, and the largest slopes there are named.

    Parameters
    ----------
    model : model
        From `penalize`, `lasso` or `garrote`.

    Returns
    -------
    holoviews.Overlay
        A line for each column of the design.

    Examples
    --------
    >>> model = ff.penalize(ff.example("heart"), 10, progress=False)
    >>> plot = ff.plots.coefficient_paths(model)
    """
    table = coefficient_paths_table(model)
    penalty = getattr(model, "penalty", None)
    sparse = isinstance(model, SparseModel)
    scale = np.asarray if sparse else penalty_scale
    x = scale(table.index)
    largest_first = np.argsort(-np.abs(model.beta[1:]), kind="stable")
    # The unnamed lines share one layer, since hundreds of layers take seconds to draw.
    layers = [_lines(x, table.iloc[:, largest_first[_NAMED_LINES:]]).opts(color=GREY, line_width=1)]
    for rank, column in enumerate(largest_first[:_NAMED_LINES]):
        label = f"{rank + 1}. {shortened(table.columns[column], 16)}"
        line = _lines(x, table.iloc[:, [column]], label)
        layers.append(line.opts(color=PALETTE[rank], line_width=2.5))
    if isinstance(penalty, float) and (penalty > 0 or not sparse):
        layers.append(hv.VLine(float(scale(penalty))).opts(**GUIDE_LINE))
    # Collinear columns fly apart under the lightest penalties, and would flatten the rest.
    reach = max(3 * np.abs(model.beta[1:]).max(initial=0), 1)
    margin = 0.05 * min(reach, table.abs().max().max())
    return picture(
        layers,
        "Penalty",
        "Slope per standard deviation",
        padding=(0.02, 0),
        **{"logx": True} if sparse else {"xticks": penalty_ticks(table.index.max())},
        ylim=(max(table.min().min(), -reach) - margin, min(table.max().max(), reach) + margin),
        **legend(2),
    )
