"""Plots of optimizers side by side: a contest, and a comparison study."""

from itertools import cycle

import holoviews as hv
import numpy as np
import pandas as pd
from bokeh.models import FixedTicker

from frugalfit.comparison.comparison import Comparison
from frugalfit.plots.style import (
    BLUE,
    GREEN,
    GREY,
    GUIDE_LINE,
    ORANGE,
    PERCENT,
    PINK,
    SKY,
    extent,
    numerals,
    per_case,
    picture,
    shortened,
    text_column,
    variable_list,
)
from frugalfit.selection.optimizers.race.race import Race
from frugalfit.selection.recipe import OPTIMIZERS
from frugalfit.studies.study import Study

_TITLES = [kind.title for kind in OPTIMIZERS.values()]
_COLOURS = dict(zip(_TITLES, (ORANGE, SKY, BLUE, PINK, GREEN), strict=True))
_DASHES = ("solid", "dotted", "solid", "dashed", "dotdash")
_HALF_BOX = 0.27
"""Half the width of a box, where methods stand one unit apart."""
_NOTCH = 1.57
"""From Chambers, Cleveland, Kleiner & Tukey (1983): medians differ if notches do not overlap."""
_P20_LABEL = "p20: share of the best 20 found"


def method_colour(title: str) -> str:
    """The colour of the optimizer with this title, in every plot and table."""
    return _COLOURS.get(title, GREY)


def contest_table(history: pd.DataFrame) -> pd.DataFrame:
    """Tabulate the standings of a contest between optimizers.

    Parameters
    ----------
    history : pandas.DataFrame
        From `frugalfit.contest`.

    Returns
    -------
    pandas.DataFrame
        For each `method`, best first: the `variables` and `utility` of its leading model, how
        far that is `behind` the best, and the evaluation `since` which it has led.

    Examples
    --------
    >>> heart = ff.example("heart")
    >>> study = heart.replace(excluded=heart.variables[5:])
    >>> history = ff.contest(study, ["tabu", "genetic"], evaluations=200, progress=False)
    >>> ff.plots.contest_table(history).columns.tolist()
    ['method', 'variables', 'utility', 'behind', 'since']
    """
    rows = []
    for method, own in history.groupby("method", sort=False):
        names = own["variables"].tolist()
        last = own.iloc[-1]
        took_over = max((i + 1 for i, x in enumerate(names) if x != names[-1]), default=0)
        rows.append((method, names[-1], last["utility"], own["evaluations"].iloc[took_over]))
    table = pd.DataFrame(rows, columns=["method", "variables", "utility", "since"])
    table.insert(3, "behind", table["utility"].max() - table["utility"])
    return table.sort_values(["behind", "since"], kind="stable", ignore_index=True)


def contest(history: pd.DataFrame, study: Study, evaluations: int = 0) -> hv.Overlay:
    """Plot the utility of each optimizer's leading model against the evaluations spent.

    Parameters
    ----------
    history : pandas.DataFrame
        From `frugalfit.contest`.
    study : Study
        The contest's study, for its currency.
    evaluations : int, default 0
        The axis runs at least this far, which holds it still during a run.

    Returns
    -------
    holoviews.Overlay
        A line for each method.

    Examples
    --------
    >>> heart = ff.example("heart")
    >>> study = heart.replace(excluded=heart.variables[5:])
    >>> history = ff.contest(study, ["tabu", "genetic"], evaluations=200, progress=False)
    >>> plot = ff.plots.contest(history, study)
    """
    layers = []
    best = history["utility"].max()
    tips = [("Method", "@method"), ("Leader", "@names"), ("Utility", "@y{0,0.00[00]}")]
    for (method, own), dash in zip(history.groupby("method", sort=False), cycle(_DASHES)):
        data = {
            "x": own["evaluations"].to_numpy(float),
            "y": own["utility"].to_numpy(float),
            "method": own["method"].to_numpy(object),
            "names": text_column(map(variable_list, own["variables"])),
        }
        layers.append(
            hv.Curve(data, "x", ["y", "method", "names"], label=shortened(str(method))).opts(
                color=method_colour(str(method)),
                line_dash=dash,
                line_width=3.5 if method == Race.title else 2.2,
                interpolation="steps-post",
                hover_tooltips=tips,
            )
        )
    return picture(
        [*layers, extent((0, evaluations), (best, best))],
        "Evaluations spent",
        per_case("Utility", study),
        padding=(0.02, 0.08),
        show_legend=True,
        legend_position="right",
        legend_opts={"border_line_color": None, "background_fill_alpha": 0, "glyph_width": 32},
        xformatter=numerals(),
        yformatter=numerals(),
    )


def notched_boxes_table(comparison: Comparison) -> pd.DataFrame:
    """Tabulate the quartiles of each method's adjusted p20, over its settings.

    Parameters
    ----------
    comparison : Comparison
        From `compare`.

    Returns
    -------
    pandas.DataFrame
        For each `method`: its number of `settings`, then `worst`, `q1`, `median`, `q3`, `best`,
        and the half-height of the `notch`.

    Examples
    --------
    >>> heart = ff.example("heart")
    >>> study = heart.replace(excluded=heart.variables[5:])
    >>> settings = ff.grid(ff.Tabu, n_star=[2, 5])
    >>> comparison = ff.compare(study, settings, runs=1, workers=1, progress=False)
    >>> ff.plots.notched_boxes_table(comparison)["settings"].tolist()
    [2]
    """
    titles = dict.fromkeys(x.title for x in comparison.settings)
    ranking = comparison.ranking
    rows = []
    for title in titles:
        scores = ranking["adjusted"][ranking["method"] == title].to_numpy(float)
        quartiles = np.quantile(scores, np.linspace(0, 1, 5)) if scores.size else [np.nan] * 5
        rows.append((title, scores.size, *quartiles))
    table = pd.DataFrame(
        rows, columns=["method", "settings", "worst", "q1", "median", "q3", "best"]
    )
    return table.assign(notch=_NOTCH * (table["q3"] - table["q1"]) / np.sqrt(table["settings"]))


def _notched_box(x: int, box: pd.Series, colour: str) -> list[hv.Element]:
    """The outline, whiskers and median of one row of `notched_boxes_table`."""
    worst, q1, median, q3, best, notch = box[["worst", "q1", "median", "q3", "best", "notch"]]
    side = np.array([1, 1, 0.5, 1, 1])
    heights = [q1, max(median - notch, q1), median, min(median + notch, q3), q3]
    outline = (x + _HALF_BOX * np.r_[side, -side], np.r_[heights, heights[::-1]])
    strokes = [
        (x, worst, x, q1),
        (x, q3, x, best),
        (x - _HALF_BOX / 2, median, x + _HALF_BOX / 2, median),
    ]
    return [
        hv.Polygons([outline] if box["settings"] else []).opts(
            fill_color=colour, fill_alpha=0.22, line_color=colour, line_width=1.5
        ),
        hv.Segments(strokes).opts(color=colour, line_width=2),
    ]


def notched_boxes(comparison: Comparison) -> hv.Overlay:
    """Plot how well each method does, as in Figure 2 of Fouskakis & Draper (2008).

    Whiskers span all the settings, and a notch is cut short at the box's ends. Race has no
    settings, and is a star on a dashed line.

    Parameters
    ----------
    comparison : Comparison
        From `compare`.

    Returns
    -------
    holoviews.Overlay
        A notched box of p20 for each method, with a dot for each setting.

    Examples
    --------
    >>> heart = ff.example("heart")
    >>> study = heart.replace(excluded=heart.variables[5:])
    >>> settings = ff.grid(ff.Tabu, n_star=[2, 5])
    >>> comparison = ff.compare(study, settings, runs=1, workers=1, progress=False)
    >>> plot = ff.plots.notched_boxes(comparison)
    """
    table = notched_boxes_table(comparison)
    ranking = comparison.ranking
    layers = []
    places = np.array([-0.5, len(table) - 0.5])
    tips = [("Setting", "@setting"), ("p20", "@y{0.0%}")]
    for x, method in enumerate(table["method"]):
        own = ranking[ranking["method"] == method]
        colour = method_colour(method)
        starred = method == Race.title
        scores = own["adjusted"].to_numpy(float)
        if starred:
            level = hv.Curve((places, [table["median"].iloc[x]] * 2))
            layers.append(level.opts(**GUIDE_LINE | {"color": colour}))
        else:
            layers += _notched_box(x, table.iloc[x], colour)
        # By the golden ratio, so that dots spread evenly and each keeps its place.
        jitter = 0 if starred else (own.index.to_numpy(float) * 0.618 % 1 - 0.5) * _HALF_BOX
        dots = (x + jitter + 0 * scores, scores, own["settings"].to_numpy(object))
        look = {"marker": "star", "size": 20} if starred else {"size": 5, "alpha": 0.65}
        layers.append(
            hv.Points(dots, vdims="setting").opts(color=colour, hover_tooltips=tips, **look)
        )
    names = [shortened(title).replace(" ", "\n", 1) for title in table["method"]]
    return picture(
        [*layers, extent((-0.4, len(table) - 0.6), (0, 1))],
        "",
        _P20_LABEL,
        padding=(0.02, 0.05),
        xticks=list(enumerate(names)),
        yformatter=numerals(PERCENT),
        gridstyle={"xgrid_line_color": None},
    )


def format_setting(value: object) -> str:
    """The value of an optimizer's setting, as text."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if pd.isna(value):
        return "automatic"
    return f"{value:g}" if isinstance(value, float) else str(value)


def setting_effects(comparison: Comparison, method: str) -> hv.Overlay:
    """Plot one method's mean p20 at each value of each of its inputs.

    Parameters
    ----------
    comparison : Comparison
        From `compare`.
    method : str
        A method in the comparison, such as "tabu".

    Returns
    -------
    holoviews.Overlay
        The numbers of `comparison.effects(method)`, each ± one standard error.

    Examples
    --------
    >>> heart = ff.example("heart")
    >>> study = heart.replace(excluded=heart.variables[5:])
    >>> settings = ff.grid(ff.Tabu, n_star=[2, 5])
    >>> comparison = ff.compare(study, settings, runs=1, workers=1, progress=False)
    >>> plot = ff.plots.setting_effects(comparison, "tabu")
    """
    table = comparison.effects(method)
    positions = comparison.inputs(method).index
    example = comparison.settings[positions[0]]
    group = pd.factorize(table["input"])[0]
    place = -(np.arange(len(table)) + 0.5 * group)
    labels = [
        f"{example.param[name].label}: {format_setting(value)}"
        for name, value in zip(table["input"], table["value"], strict=True)
    ]
    p20 = table["p20"].to_numpy(float)
    se = table["se"].fillna(0).to_numpy(float)
    joined = group[1:] == group[:-1]
    links = (p20[:-1][joined], place[:-1][joined], p20[1:][joined], place[1:][joined])
    mean = comparison.ranking["adjusted"].reindex(positions).mean()
    colour = method_colour(example.title)
    ends = (place.min(initial=0), 0)
    centre = np.nan_to_num(mean)
    layers = [
        extent((max(centre - 0.02, 0), min(centre + 0.02, 1)), ends),
        hv.Curve(([mean, mean], ends)).opts(**GUIDE_LINE),
        hv.Segments(links).opts(color=colour, alpha=0.35, line_width=1.5),
        hv.Segments((p20 - se, place, p20 + se, place)).opts(color=colour, line_width=2),
        hv.Points((p20, place, table["settings"].to_numpy(int)), vdims="settings").opts(
            color=colour, size=8, hover_tooltips=[("p20", "@x{0.0%}"), ("Settings", "@settings")]
        ),
    ]
    return picture(
        layers,
        _P20_LABEL,
        "",
        height=90 + 18 * max(len(table), 8),
        padding=0.06,
        yticks=list(zip(place.tolist(), labels, strict=True)) or FixedTicker(ticks=[]),
        xformatter=numerals(PERCENT),
    )
