"""Pictures of optimizers side by side: a contest, and a comparison study."""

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
    ORANGE,
    PERCENT,
    PINK,
    SKY,
    extent,
    numerals,
    per_case,
    picture,
    shortened,
    variable_list,
)
from frugalfit.selection.optimizers.race.race import Race
from frugalfit.selection.recipe import OPTIMIZERS
from frugalfit.studies.study import Study

_TITLES = [kind.title for kind in OPTIMIZERS.values()]
_COLOURS = dict(zip(_TITLES, (ORANGE, SKY, BLUE, PINK, GREEN), strict=True))
_DASHES = ("solid", "dotted", "solid", "dashed", "dotdash")
_HALF_BOX = 0.27
_NOTCH = 1.57
"""Chambers, Cleveland, Kleiner & Tukey (1983): notches that do not overlap mean medians differ."""
_P20 = "p20: share of the best 20 found"


def method_colour(title: str) -> str:
    return _COLOURS.get(title, GREY)


def contest_table(laps: pd.DataFrame) -> pd.DataFrame:
    """From `ff.contest`: each method's latest leader, best first, with how far it is `behind`
    the best and the evaluations `since` which it has led."""
    rows = []
    for method, own in laps.groupby("method", sort=False):
        names = own["variables"].tolist()
        last = own.iloc[-1]
        took_over = max((i + 1 for i, x in enumerate(names) if x != names[-1]), default=0)
        rows.append((method, names[-1], last["utility"], own["evaluations"].iloc[took_over]))
    table = pd.DataFrame(rows, columns=["method", "variables", "utility", "since"])
    table.insert(3, "behind", table["utility"].max() - table["utility"])
    return table.sort_values(["behind", "since"], kind="stable", ignore_index=True)


def contest(laps: pd.DataFrame, study: Study, evaluations: int = 0) -> hv.Overlay:
    """From `ff.contest`: the utility of each method's leading model against the evaluations
    spent. The axis runs to `evaluations` at least."""
    layers = []
    best = laps["utility"].max()
    tips = [("Method", "@method"), ("Leader", "@names"), ("Utility", "@y{0,0.00[00]}")]
    for (method, own), dash in zip(laps.groupby("method", sort=False), cycle(_DASHES)):
        data = {
            "x": own["evaluations"].to_numpy(float),
            "y": own["utility"].to_numpy(float),
            "method": own["method"].to_numpy(object),
            "names": np.array([variable_list(names) for names in own["variables"]], object),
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
    """For each method, the quartiles of its settings' adjusted p20, and the notch's half-height."""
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


def notched_boxes(comparison: Comparison) -> hv.Overlay:
    """Figure 2 of Fouskakis & Draper (2008), with a dot for each setting. Whiskers span all the
    settings, and a notch is cut short at the box's ends. Race is a star on a dashed line."""
    table = notched_boxes_table(comparison)
    ranking = comparison.ranking
    layers = []
    places = np.array([-0.5, len(table) - 0.5])
    tips = [("Setting", "@setting"), ("p20", "@y{0.0%}")]
    for x, box in enumerate(table.itertuples()):
        own = ranking[ranking["method"] == box.method]
        colour = method_colour(box.method)
        starred = box.method == Race.title
        scores = own["adjusted"].to_numpy(float)
        if starred:
            level = hv.Curve((places, [box.median] * 2))
            layers.append(level.opts(color=colour, line_dash="dashed", line_width=1.5))
        else:
            low = max(box.median - box.notch, box.q1)
            high = min(box.median + box.notch, box.q3)
            side = np.array([1, 1, 0.5, 1, 1])
            heights = [box.q1, low, box.median, high, box.q3]
            outline = (x + _HALF_BOX * np.r_[side, -side], np.r_[heights, heights[::-1]])
            strokes = [
                (x, box.worst, x, box.q1),
                (x, box.q3, x, box.best),
                (x - _HALF_BOX / 2, box.median, x + _HALF_BOX / 2, box.median),
            ]
            layers += [
                hv.Polygons([outline] if scores.size else []).opts(
                    fill_color=colour, fill_alpha=0.22, line_color=colour, line_width=1.5
                ),
                hv.Segments(strokes).opts(color=colour, line_width=2),
            ]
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
        _P20,
        padding=(0.02, 0.05),
        xticks=list(enumerate(names)),
        yformatter=numerals(PERCENT),
        gridstyle={"xgrid_line_color": None},
    )


def setting_words(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if pd.isna(value):
        return "automatic"
    return f"{value:g}" if isinstance(value, float) else str(value)


def setting_effects(comparison: Comparison, method: str) -> hv.Overlay:
    """One method's mean p20 at each value of each input, ± one standard error over its settings.
    The numbers are `comparison.effects(method)`."""
    table = comparison.effects(method)
    positions = comparison.inputs(method).index
    example = comparison.settings[positions[0]]
    group = pd.factorize(table["input"])[0]
    place = -(np.arange(len(table)) + 0.5 * group)
    labels = [
        f"{example.param[name].label}: {setting_words(value)}"
        for name, value in zip(table["input"], table["value"], strict=True)
    ]
    p20, se = table["p20"].to_numpy(float), table["se"].fillna(0).to_numpy(float)
    joined = group[1:] == group[:-1]
    links = (p20[:-1][joined], place[:-1][joined], p20[1:][joined], place[1:][joined])
    mean = comparison.ranking["adjusted"].reindex(positions).mean()
    colour = method_colour(example.title)
    ends = (place.min(initial=0), 0)
    centre = np.nan_to_num(mean)
    layers = [
        extent((max(centre - 0.02, 0), min(centre + 0.02, 1)), ends),
        hv.Curve(([mean, mean], ends)).opts(color=GREY, line_dash="dashed", line_width=1.5),
        hv.Segments(links).opts(color=colour, alpha=0.35, line_width=1.5),
        hv.Segments((p20 - se, place, p20 + se, place)).opts(color=colour, line_width=2),
        hv.Points((p20, place, table["settings"].to_numpy(int)), vdims="settings").opts(
            color=colour, size=8, hover_tooltips=[("p20", "@x{0.0%}"), ("Settings", "@settings")]
        ),
    ]
    return picture(
        layers,
        _P20,
        "",
        height=90 + 18 * max(len(table), 8),
        padding=0.06,
        yticks=list(zip(place.tolist(), labels, strict=True)) or FixedTicker(ticks=[]),
        xformatter=numerals(PERCENT),
    )
