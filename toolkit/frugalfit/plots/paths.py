"""Pictures of a sequence of models: approximations, stepwise deletions, a lasso's path."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any, TypeAlias

import holoviews as hv
import numpy as np
import pandas as pd
from bokeh.models import AdaptiveTicker

from frugalfit.errors import InputError
from frugalfit.models.model import Model
from frugalfit.models.path import Path
from frugalfit.models.penalized.penalize import PenalizedModel
from frugalfit.models.penalized.penalties import DEFAULT_GRID
from frugalfit.models.selectors.sparse import SparseModel
from frugalfit.plots.shrinkage import (
    MEASURES,
    by_name,
    measured,
    penalty_scale,
    penalty_ticks,
    ring,
)
from frugalfit.plots.style import (
    GREY,
    PALETTE,
    legend,
    numerals,
    picture,
    shortened,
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
    """A measure of each step against its "size" or "cost", as in the last figure of Harrell (2001).

    Takes a path, its `table(test)`, or a dict of either to compare by name. The `marked` step of
    the first gets a ring.
    """
    layers: list[hv.Element] = []
    looks = zip(cycle(PALETTE), cycle(["circle", "diamond", "square", "triangle"]))
    for (name, path), (colour, marker) in zip(by_name(paths).items(), looks, strict=False):
        table = path.table() if isinstance(path, Path) else path
        x, y = measured(table, against), measured(table, measure)
        names = np.array([shortened(variable_list(v), 90) for v in table["variables"]], object)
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
            here = [] if marked is None else [table.index.get_loc(marked)]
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


def coefficient_paths_table(model: Model) -> pd.DataFrame:
    """Each column's slope per standard deviation, with a row for each penalty."""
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
    """A line for each column, with gaps between them."""
    xs = np.append(x, np.nan)
    gaps = np.full((1, slopes.shape[1]), np.nan)
    names = slopes.columns.to_numpy(object).repeat(xs.size)
    points = np.tile(xs, slopes.shape[1]), np.vstack([slopes, gaps]).T.ravel(), names
    curve = hv.Curve(points, "x", ["y", "column"], label=label)
    return curve.opts(hover_tooltips=[("Column", "@column"), ("Slope", "@y")])


def coefficient_paths(model: Model) -> hv.Overlay:
    """How the slopes of a penalised, lasso or garrote model shrink as the penalty grows.

    The dashed line is the model's own penalty, and the largest slopes there are named.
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
        layers.append(
            hv.VLine(float(scale(penalty))).opts(color=GREY, line_dash="dashed", line_width=1.5)
        )
    # Collinear columns fly apart under the lightest penalties, and would flatten the rest.
    reach = max(3 * np.abs(model.beta[1:]).max(initial=0), 1)
    margin = 0.05 * min(reach, table.abs().max(axis=None))
    return picture(
        layers,
        "Penalty",
        "Slope per standard deviation",
        padding=(0.02, 0),
        **{"logx": True} if sparse else {"xticks": penalty_ticks(table.index.max())},
        ylim=(
            max(table.min(axis=None), -reach) - margin,
            min(table.max(axis=None), reach) + margin,
        ),
        **legend(2),
    )
