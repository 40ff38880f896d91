"""Plots for a decision maker: the cost frontier, other payoffs, and providers."""

import holoviews as hv
import numpy as np
import pandas as pd

from frugalfit.assessment.providers import OUTER_LEVEL, ProviderComparison
from frugalfit.assessment.sensitivity.frontier import Frontier
from frugalfit.assessment.sensitivity.payoff_map import PayoffMap
from frugalfit.display import money
from frugalfit.errors import InputError
from frugalfit.plots.style import (
    BLUE,
    GREEN,
    GREY,
    GUIDE_LINE,
    ORANGE,
    PINK,
    VERMILION,
    distinct_labels,
    legend,
    numerals,
    per_case,
    picture,
    text_column,
    variable_list,
    with_unit,
)

_MARKS = {
    "full model": {"marker": "square", "color": VERMILION, "size": 11},
    "stepwise": {"marker": "triangle", "color": PINK, "size": 14},
    "lasso": {"marker": "plus", "color": GREY, "size": 13},
    "nothing": {"marker": "diamond", "color": GREY, "size": 15},
    "as good": {"color": GREEN, "size": 21, "fill_alpha": 0, "line_width": 2.5},
    "best": {"marker": "star", "color": ORANGE, "size": 18},
}
MARK_LABELS = {"as good": "close"}
_FLAGS = {
    "as expected": {"color": GREY, "size": 7},
    "high": {"marker": "triangle", "color": VERMILION, "size": 12},
    "low": {"marker": "inverted_triangle", "color": BLUE, "size": 12},
}
_MOST_LABELS = 12
"""How many providers a funnel plot names."""
_CELL_TEXT = "#1c2630"
_NO_REGRET = "#fdf6e7"
"""The colour of a cell of the payoff map where today's best model is still the best."""


def frontier(found: Frontier, baseline: float | None = None) -> hv.Overlay:
    """Plot the highest payoff that each cost can buy.

    Payoffs are the search's own scores. Models on the dashed line have the best model's
    utility.

    Parameters
    ----------
    found : Frontier
        From `frugalfit.frontier`.
    baseline : float, optional
        A utility to subtract, such as that of buying nothing. The axis then shows savings, before
        each model's cost.

    Returns
    -------
    holoviews.Overlay
        The frontier as steps, what each spending limit buys, and a mark for each usual method.

    Examples
    --------
    >>> heart = ff.example("heart")
    >>> study = heart.replace(excluded=heart.variables[5:])
    >>> result = ff.search(study, progress=False)
    >>> plot = ff.plots.frontier(ff.frontier(result, workers=1, progress=False))
    """
    study = found.study
    table = found.table
    marks = found.marks.set_index("method")
    zero = baseline or 0.0
    score = "Own score" if baseline is None else "Saving after cost"
    tips = [("Buys", "@names"), ("Cost", "@x{0,0.00[00]}"), (score, "@score")]

    def dots(models: pd.DataFrame, label: str = "") -> hv.Points:
        data = (
            models["cost"].to_numpy(),
            models["payoff"].to_numpy() - zero,
            text_column(map(variable_list, models["variables"])),
            text_column(map(study.money, models["utility"] - zero)),
        )
        return hv.Points(data, vdims=["names", "score"], label=label).opts(hover_tooltips=tips)

    both = pd.concat([table, marks])
    utility = marks["utility"]["best"]
    widest = both["cost"].max()
    ends = np.array([0, np.clip(both["payoff"].max() - utility, 0, widest)])

    def steps(models: pd.DataFrame, label: str = "") -> hv.Curve:
        payoff = models["payoff"].to_numpy() - zero
        data = np.append(models["cost"], widest), np.append(payoff, payoff[-1])
        return hv.Curve(data, label=label).opts(interpolation="steps-post")

    layers = [
        hv.Curve((ends, utility - zero + ends)).opts(**GUIDE_LINE),
        steps(table).opts(color=BLUE, line_width=1),
        steps(found.budgets, "under a limit").opts(color=ORANGE, line_width=2.5),
        dots(table).opts(color=BLUE, size=5),
        *(
            dots(marks.loc[[x]], MARK_LABELS.get(x, x)).opts(**look)
            for x, look in _MARKS.items()
            if x in marks.index
        ),
    ]
    return picture(
        [layer.opts(padding=(0.04, 0.08)) for layer in layers],
        per_case("Cost", study),
        per_case("Payoff", study) if baseline is None else with_unit("Saving before cost", study),
        height=360,
        xformatter=numerals(),
        yformatter=numerals(),
        **legend(3),
    )


def _three_digits(number: float) -> str:
    return f"{float(f'{number:.3g}'):,.12g}"


def payoff_map(found: PayoffMap) -> hv.Overlay:
    """Plot which model is best at each pair of payoffs.

    A cell's shade and its small figure are what keeping today's best model would lose there.

    Parameters
    ----------
    found : PayoffMap
        From `frugalfit.payoff_map`.

    Returns
    -------
    holoviews.Overlay
        A cell for each pair, with the number of its best model. Today's payoffs are framed.

    Examples
    --------
    >>> heart = ff.example("heart")
    >>> study = heart.replace(excluded=heart.variables[5:])
    >>> result = ff.search(study, progress=False)
    >>> plot = ff.plots.payoff_map(ff.payoff_map(result, workers=1, progress=False))
    """
    study = found.study
    table = found.table
    alarms, x = np.unique(table["false_alarm"], return_inverse=True)
    ratios, y = np.unique(table["miss_ratio"], return_inverse=True)
    regret = table["regret"].to_numpy()
    current = table["current"].to_numpy()
    corners = np.array([x - 0.48, y - 0.46, x + 0.48, y + 0.46])
    names = text_column(map(variable_list, table["variables"]))
    losses = text_column(f"−{money(loss, '')}" if loss > 0 else "" for loss in regret)
    tips = [("Best here", "@names"), ("Today's best loses", "@regret{0,0.00[00]}")]
    layers = [
        hv.Rectangles((*corners, regret, names), vdims=["regret", "names"]).opts(
            color="regret",
            cmap=hv.plotting.util.linear_gradient(_NO_REGRET, ORANGE, 32),
            clim=(0, regret.max() or 1),
            line_color=None,
            hover_tooltips=tips,
        ),
        hv.Rectangles(tuple(corners[:, current])).opts(fill_alpha=0, line_color=BLUE, line_width=3),
        hv.Labels((x, y + 0.15 * (regret > 0), text_column(f"#{n}" for n in table["model"]))).opts(
            text_color=_CELL_TEXT, text_font_size="13px", text_font_style="bold"
        ),
        hv.Labels((x, y - 0.22, losses)).opts(text_color=_CELL_TEXT, text_font_size="11px"),
    ]
    return picture(
        layers,
        with_unit(f"{'Typical cost' if study.amounts else 'Cost'} of a false alarm", study),
        "How many times worse a miss is",
        height=80 + 40 * max(ratios.size, 4),
        show_grid=False,
        xlim=(-0.55, alarms.size - 0.45),
        ylim=(-0.55, ratios.size - 0.45),
        xticks=list(enumerate(map(_three_digits, alarms))),
        yticks=list(enumerate(map(_three_digits, ratios))),
    )


def funnel(found: ProviderComparison, model: str = "cheap") -> hv.Overlay:
    """Plot each provider's observed over expected events, inside the limits of chance.

    A stroke leads to the provider's shrunken ratio. A ring marks one that the two models flag
    differently.

    Parameters
    ----------
    found : ProviderComparison
        From `compare_providers`.
    model : {"cheap", "full"}, default "cheap"
        Which model gives the expected events.

    Returns
    -------
    holoviews.Overlay
        The funnel plot.

    Examples
    --------
    >>> heart = ff.example("heart")
    >>> study = heart.replace(excluded=heart.variables[5:])
    >>> result = ff.search(study, progress=False)
    >>> plot = ff.plots.funnel(ff.compare_providers(result, "rest_ecg"), "full")
    """
    if model not in ("cheap", "full"):
        raise InputError(f"There is no model {model!r} in a comparison. Give 'cheap' or 'full'.")
    table = found.table[found.table["model"] == model]
    x, y, shrunk = (table[name].to_numpy() for name in ("expected", "ratio", "shrunk"))
    names = text_column(map(str, table["provider"]))
    flags = table["flag"].to_numpy()
    changed = table["changed"].to_numpy()
    short = text_column(distinct_labels(names.tolist(), 14))
    tips = [("Provider", "@name"), ("Ratio", "@y{0.00}"), ("Shrunken", "@shrunk{0.00}")]

    def limits(prefix: str, level: float, dash: str) -> hv.Curve:
        lower, upper = table[f"{prefix}lower"], table[f"{prefix}upper"]
        line = np.r_[x, np.nan, x], np.r_[lower, np.nan, upper]
        return hv.Curve(line, label=f"{100 * level:g}% limits").opts(
            color=GREY, line_dash=dash, line_width=1.3
        )

    def dots(flag: str) -> hv.Points:
        data = tuple(values[flags == flag] for values in (x, y, names, shrunk))
        points = hv.Points(data, vdims=["name", "shrunk"], label=flag)
        return points.opts(hover_tooltips=tips, **_FLAGS[flag])

    def labels(rows: np.ndarray, side: str) -> hv.Labels:
        texts = text_column(f"    {name}    " for name in short[rows])
        return hv.Labels((x[rows], y[rows], texts)).opts(
            text_color=GREY, text_font_size="11px", text_align=side
        )

    notable = np.lexsort((table["p"], ~changed))[:_MOST_LABELS]
    notable = notable[(changed | (flags != "as expected"))[notable]]
    notable = np.sort(notable)  # so that neighbours get their labels on opposite sides
    layers = [
        hv.Curve((x[[0, -1]], [1, 1])).opts(color=GREY, line_width=1),
        limits("", found.level, "dashed"),
        limits("outer_", OUTER_LEVEL, "dotted"),
        hv.Segments((x, y, x, shrunk)).opts(color=GREEN, alpha=0.45),
        hv.Points((x, shrunk), label="shrunken").opts(
            color=GREEN, marker="dash", size=9, line_width=2
        ),
        *(dots(flag) for flag in _FLAGS if flag in flags),
        hv.Points((x[changed], y[changed]), label="flag changes" if changed.any() else "").opts(
            color=ORANGE, fill_alpha=0, line_width=2, size=20
        ),
        labels(notable[::2], "right"),
        labels(notable[1::2], "left"),
    ]
    return picture(
        [layer.opts(padding=0.07) for layer in layers],
        "Expected events (log scale)",
        "Observed ÷ expected",
        height=410,
        logx=True,
        xformatter=numerals(),
        **legend(),
    )
