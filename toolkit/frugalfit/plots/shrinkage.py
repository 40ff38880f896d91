"""Plots of what a penalty does: its trace, calibration, and shrunken means."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd

from frugalfit.errors import InputError
from frugalfit.models.penalized.penalties import TYPES
from frugalfit.models.validation.calibration import Calibration
from frugalfit.plots.measures import (
    LOSSES,
    MEASURES,
    by_name,
    measure_column,
    penalty_scale,
    penalty_ticks,
)
from frugalfit.plots.style import (
    BLUE,
    GREY,
    ORANGE,
    PALETTE,
    PERCENT,
    distinct_labels,
    legend,
    numerals,
    picture,
    ring,
)


def penalty_trace(
    traces: pd.DataFrame | Mapping[str, pd.DataFrame],
    measure: str = "aicc",
    marked: float | None = None,
) -> hv.Overlay:
    """Plot a measure of fit against the penalty, as in Figure 1 of Harrell (2001).

    Parameters
    ----------
    traces : pandas.DataFrame or dict
        From `model.trace()`, or a dict of traces to compare by name. A trace by type of term
        may vary in one amount only.
    measure : str, default "aicc"
        A column of the trace, such as "df", "bic" or "deviance".
    marked : float, optional
        The penalty that gets a ring.

    Returns
    -------
    holoviews.Overlay
        A line for each trace, with a star at its best penalty.

    Examples
    --------
    >>> model = ff.penalize(ff.example("heart"), 10, progress=False)
    >>> plot = ff.plots.penalty_trace(model.trace([0, 1, 10, 100]), "bic", marked=10)
    """
    layers = []
    heaviest = 0.0
    for (name, trace), colour in zip(by_name(traces).items(), cycle(PALETTE)):
        penalty = _penalties(trace)
        score = measure_column(trace, measure)
        order = [row for row in np.argsort(penalty) if np.isfinite(score[row])]
        penalty = penalty[order]
        score = score[order]
        df = trace["df"].to_numpy()[order]
        x = penalty_scale(penalty)
        heaviest = penalty.max(initial=heaviest)
        tips = [("Penalty", "@penalty{0,0.[00]}"), (MEASURES[measure], "@y{0,0.00[00]}")]
        tips += [("Effective d.f.", "@df{0.00}")] * (measure != "df")
        best = np.argsort(score if measure in LOSSES else -score)[: int(measure != "df")]
        here = penalty_scale([] if marked is None or not order else [marked])
        layers += [
            hv.Curve((x, score, penalty, df), "x", ["y", "penalty", "df"], label=name).opts(
                color=colour, line_width=2.5, hover_tooltips=tips
            ),
            hv.Points((x[best], score[best])).opts(color=ORANGE, marker="star", size=17),
            ring(here, np.interp(here, x, score) if order else []),
        ]
    return picture(
        layers,
        "Penalty",
        MEASURES[measure],
        padding=(0.03, 0.08),
        xticks=penalty_ticks(heaviest),
        yformatter=numerals(),
        **legend() if isinstance(traces, Mapping) else {},
    )


def _penalties(trace: pd.DataFrame) -> np.ndarray:
    """The penalty of each row of a trace. In a trace by type of term, the one that varies."""
    if "penalty" in trace:
        return trace["penalty"].to_numpy()
    varied = trace[[name for name in TYPES if trace[name].nunique() > 1]].to_numpy()
    if not varied.size or np.ptp(varied, axis=1).any():
        raise InputError(
            "A picture has room for one penalty. Trace one type of term at a time, as in "
            "{'simple': 2, 'nonlinear': [1, 10, 100]}, and pass a dict of such traces."
        )
    return varied[:, 0]


def calibration_curves(calibrations: Calibration | Mapping[str, Calibration]) -> hv.Overlay:
    """Plot observed against predicted risk, with the ideal as a dotted diagonal.

    Parameters
    ----------
    calibrations : Calibration or dict
        From `model.calibration()`, or a dict of them to compare by name.

    Returns
    -------
    holoviews.Overlay
        A line for each. A lone bootstrap calibration is drawn before and after its correction.

    Examples
    --------
    >>> population = ff.populations.harrell_splines()
    >>> model = ff.penalize(population.study(), 10, progress=False)
    >>> plot = ff.plots.calibration_curves(model.calibration(test=population.test_sample()))
    """
    if isinstance(calibrations, Calibration):
        whole = calibrations.curve
        columns = {"Corrected": "corrected", "Apparent": "apparent"}
        curves = {x: whole[["predicted", y]] for x, y in columns.items() if y in whole}
    else:
        curves = {name: one.curve.iloc[:, [0, -1]] for name, one in calibrations.items()}
    top = min(np.ceil(10 * max(np.nanmax(x.to_numpy()) for x in curves.values())) / 10, 1.0)
    tips = [("Predicted", "@x{0.0%}"), ("Observed", "@y{0.0%}")]
    layers = [hv.Curve(([0, top], [0, top])).opts(color=GREY, line_dash="dotted", line_width=1.5)]
    dashes = cycle(["solid", "dashed", "dotdash"])
    for (name, curve), colour, dash in zip(curves.items(), cycle(PALETTE), dashes):
        line = hv.Curve(tuple(curve.to_numpy().T.clip(0, 1)), label=name)
        layers.append(line.opts(color=colour, line_dash=dash, line_width=2.5, hover_tooltips=tips))
    return picture(
        layers,
        "Predicted risk",
        "Observed share",
        padding=0.02,
        xformatter=numerals(PERCENT),
        yformatter=numerals(PERCENT),
        **legend() if len(curves) > 1 else {},
    )


def shrunken_means(means: pd.DataFrame) -> hv.Overlay:
    """Plot each group's own mean, and where shrinking moves it.

    Parameters
    ----------
    means : pandas.DataFrame
        From `shrink_means` or `shrink_group_means`.

    Returns
    -------
    holoviews.Overlay
        A row for each group, in order of shrunken mean. The bar is ± one standard error.

    Examples
    --------
    >>> plot = ff.plots.shrunken_means(ff.shrink_means([5, 1, 9, 3, 4], 2))
    """
    table = means.sort_values("shrunk")
    own, se, shrunk = table[["mean", "se", "shrunk"]].to_numpy().T
    place = np.arange(len(table))
    groups = table.index.astype(str).to_numpy(object)

    def dots(values: np.ndarray, label: str, **look: Any) -> hv.Points:
        tips = [("Group", "@group"), (label, "@x{0,0.00[00]}")]
        points = hv.Points((values, place, groups), vdims="group", label=label)
        return points.opts(size=9, hover_tooltips=tips, **look)

    layers = [
        hv.Segments((own - se, place, own + se, place)).opts(color=ORANGE, alpha=0.3, line_width=6),
        hv.Segments((own, place, shrunk, place)).opts(color=GREY, line_width=1.5),
        dots(own, "Its own mean", color=ORANGE, fill_alpha=0, line_width=2),
        dots(shrunk, "Shrunk", color=BLUE),
    ]
    return picture(
        layers,
        "Mean",
        "",
        height=100 + 20 * len(table),
        padding=(0.04, 0),
        ylim=(-0.6, len(table) - 0.4),
        yticks=list(enumerate(distinct_labels(groups.tolist()))),
        **legend(),
    )
