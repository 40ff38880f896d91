"""Pictures of a decision maker's questions: the frontier, other payoffs and providers."""

from collections.abc import Iterable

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
    ORANGE,
    PINK,
    VERMILION,
    legend,
    numerals,
    per_case,
    picture,
    told_apart,
    variable_list,
)

_MARKS = {
    "full model": {"marker": "square", "color": VERMILION, "size": 11},
    "stepwise": {"marker": "triangle", "color": PINK, "size": 14},
    "lasso": {"marker": "plus", "color": GREY, "size": 13},
    "nothing": {"marker": "diamond", "color": GREY, "size": 15},
    "as good": {"color": GREEN, "size": 21, "fill_alpha": 0, "line_width": 2.5},
    "best": {"marker": "star", "color": ORANGE, "size": 18},
}
_FLAGS = {
    "as expected": {"color": GREY, "size": 7},
    "high": {"marker": "triangle", "color": VERMILION, "size": 12},
    "low": {"marker": "inverted_triangle", "color": BLUE, "size": 12},
}
_MOST_LABELS, _INK, _NO_REGRET = 12, "#1c2630", "#fdf6e7"


def _texts(values: Iterable[str]) -> np.ndarray:
    return np.array(list(values), object)


def frontier(found: Frontier) -> hv.Overlay:
    """The most payoff that each cost can buy, by the search's own scores, with the usual methods
    marked. Models on the dashed line have the best model's utility."""
    study = found.study
    table = found.table
    marks = found.marks.set_index("method")
    tips = [("Buys", "@names"), ("Cost", "@x{0,0.00[00]}"), ("Own score", "@score")]

    def dots(models: pd.DataFrame, label: str = "") -> hv.Points:
        data = (
            models["cost"].to_numpy(),
            models["payoff"].to_numpy(),
            _texts(map(variable_list, models["variables"])),
            _texts(map(study.money, models["utility"])),
        )
        return hv.Points(data, vdims=["names", "score"], label=label).opts(hover_tooltips=tips)

    both = pd.concat([table, marks])
    utility = marks.loc["best", "utility"]
    widest = both["cost"].max()
    ends = np.array([0, np.clip(both["payoff"].max() - utility, 0, widest)])
    steps = np.append(table["cost"], widest), np.append(table["payoff"], table["payoff"].iloc[-1])
    layers = [
        hv.Curve((ends, utility + ends)).opts(color=GREY, line_dash="dashed", line_width=1.5),
        hv.Curve(steps).opts(color=BLUE, interpolation="steps-post", line_width=2),
        dots(table).opts(color=BLUE, size=5),
        *(dots(marks.loc[[x]], x).opts(**look) for x, look in _MARKS.items() if x in marks.index),
    ]
    return picture(
        [layer.opts(padding=(0.04, 0.08)) for layer in layers],
        per_case("Cost", study),
        per_case("Payoff", study),
        height=360,
        xformatter=numerals(),
        yformatter=numerals(),
        **legend(3),
    )


def _round(number: float) -> str:
    return f"{float(f'{number:.3g}'):,.12g}"


def payoff_map(found: PayoffMap) -> hv.Overlay:
    """A cell for each pair of payoffs, with the number of the best model there. Its shade and
    small figure are what keeping today's best model would lose. Today's payoffs are framed."""
    study, table = found.study, found.table
    alarms, x = np.unique(table["false_alarm"], return_inverse=True)
    ratios, y = np.unique(table["miss_ratio"], return_inverse=True)
    regret, current = table["regret"].to_numpy(), table["current"].to_numpy()
    corners = np.array([x - 0.48, y - 0.46, x + 0.48, y + 0.46])
    names = _texts(map(variable_list, table["variables"]))
    losses = _texts(f"−{money(loss, '')}" if loss > 0 else "" for loss in regret)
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
        hv.Labels((x, y + 0.15 * (regret > 0), _texts(f"#{n}" for n in table["model"]))).opts(
            text_color=_INK, text_font_size="13px", text_font_style="bold"
        ),
        hv.Labels((x, y - 0.22, losses)).opts(text_color=_INK, text_font_size="11px"),
    ]
    return picture(
        layers,
        "Cost of a false alarm" + (f" ({study.currency})" if study.currency else ""),
        "How many times worse a miss is",
        height=80 + 40 * max(ratios.size, 4),
        show_grid=False,
        xlim=(-0.55, alarms.size - 0.45),
        ylim=(-0.55, ratios.size - 0.45),
        xticks=list(enumerate(map(_round, alarms))),
        yticks=list(enumerate(map(_round, ratios))),
    )


def funnel(found: ProviderComparison, model: str = "cheap") -> hv.Overlay:
    """Each provider's observed over expected events under the "cheap" or the "full" model, inside
    the limits of chance. A stroke leads to its shrunken ratio, and a ring marks a changed flag."""
    if model not in ("cheap", "full"):
        raise InputError(f"There is no model {model!r} in a comparison. Give 'cheap' or 'full'.")
    table = found.table[found.table["model"] == model]
    x, y, shrunk = (table[name].to_numpy() for name in ("expected", "ratio", "shrunk"))
    names = _texts(map(str, table["provider"]))
    flags = table["flag"].to_numpy()
    changed = table["changed"].to_numpy()
    short = _texts(told_apart(names.tolist(), 14))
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
        texts = _texts(f"    {name}    " for name in short[rows])
        return hv.Labels((x[rows], y[rows], texts)).opts(
            text_color=GREY, text_font_size="11px", text_align=side
        )

    notable = np.lexsort((table["p"], ~changed))[:_MOST_LABELS]
    notable = notable[(changed | (flags != "as expected"))[notable]]
    notable = np.sort(notable)  # from the left, so that two neighbours' labels part ways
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
