"""Plots of a search, and of one model from it."""

import holoviews as hv
import numpy as np
import pandas as pd

from frugalfit.decisions.utility import EVEN
from frugalfit.plots.style import (
    BLUE,
    GUIDE_LINE,
    ORANGE,
    PERCENT,
    Columns,
    named_rows,
    numerals,
    per_case,
    picture,
    text_column,
    utility_or_saving,
    variable_list,
    whole_ticks,
)
from frugalfit.selection.model import SubsetModel
from frugalfit.selection.result import Result

_QUARTILES = ["lowest", "q1", "median", "q3", "highest"]
_HALF_BOX = 0.3


def utility_by_size_table(result: Result) -> pd.DataFrame:
    """Tabulate the utilities of the scored models, by their number of variables.

    Parameters
    ----------
    result : Result
        From `search`.

    Returns
    -------
    pandas.DataFrame
        For each `size`: the number of `models`, their quartiles from `lowest` to `highest`, and
        the `rank` (from 1), `variables`, `utility` and `splits` of the one that ranks first.
        Its utility can lie below `highest`, which may come from a model scored on few splits.

    Examples
    --------
    >>> heart = ff.example("heart")
    >>> study = heart.replace(excluded=heart.variables[5:])
    >>> result = ff.search(study, progress=False)
    >>> ff.plots.utility_by_size_table(result)["models"].tolist()
    [1, 5, 10, 10, 5, 1]
    """
    ranking = result.ranking
    sizes, first, counts = np.unique(ranking.size, return_index=True, return_counts=True)
    ordered = ranking.utility[np.lexsort((ranking.utility, ranking.size))]
    places = (np.cumsum(counts) - counts)[:, None] + np.outer(counts - 1, np.linspace(0, 1, 5))
    quartiles = np.interp(places, np.arange(ordered.size), ordered) if sizes.size else places
    leaders = ranking[first].table(result.tallies, result.study)
    return pd.DataFrame(
        {"size": sizes, "models": counts}
        | dict(zip(_QUARTILES, quartiles.T, strict=True))
        | {"rank": first + 1}
        | {column: leaders[column] for column in ("variables", "utility", "splits")}
    )


def utility_by_size_layers(
    result: Result, marked: SubsetModel | None = None, baseline: float = 0.0
) -> list[Columns]:
    """The data of each layer of `utility_by_size`, for redrawing it in place.

    In order: the boxes, their strokes, the full dots, the hollow dots, the ring and the star.
    """
    table = utility_by_size_table(result)
    size = table["size"].to_numpy()
    utility = table["utility"].to_numpy() - baseline
    lowest, q1, median, q3, highest = table[_QUARTILES].to_numpy().T - baseline
    left = size - _HALF_BOX
    right = size + _HALF_BOX
    best = table["rank"].to_numpy() == 1
    strokes = np.hstack(
        [(size, lowest, size, q1), (size, q3, size, highest), (left, median, right, median)]
    )
    leaders = {
        "x": size,
        "y": utility,
        "names": text_column(map(variable_list, table["variables"])),
        "score": text_column(map(result.study.money, utility)),
        "models": table["models"].to_numpy(),
    }
    in_full = table["splits"].to_numpy() >= result.splits
    ring = np.array([[marked.size], [marked.utility - baseline]] if marked else [[], []])
    return [
        {"left": left, "bottom": q1, "right": right, "top": q3},
        dict(zip(("x0", "y0", "x1", "y1"), strokes, strict=True)),
        *({name: x[chosen] for name, x in leaders.items()} for chosen in (in_full, ~in_full)),
        {"x": ring[0], "y": ring[1]},
        {"x": size[best], "y": utility[best]},
    ]


def utility_by_size(
    result: Result, marked: SubsetModel | None = None, baseline: float | None = None
) -> hv.Overlay:
    """Plot utility by number of variables: Figures 1 and 3 of Fouskakis & Draper (2008).

    Whiskers span all the models scored. A dot is the best of its size, and is hollow if it was
    scored on only some splits. The star is the best of all.

    Parameters
    ----------
    result : Result
        From `search`.
    marked : model, optional
        A model from `result.model()`, which gets a ring.
    baseline : float, optional
        A utility to subtract, such as that of buying nothing. The axis then shows savings.

    Returns
    -------
    holoviews.Overlay
        A boxplot for each size.

    Examples
    --------
    >>> heart = ff.example("heart")
    >>> study = heart.replace(excluded=heart.variables[5:])
    >>> result = ff.search(study, progress=False)
    >>> plot = ff.plots.utility_by_size(result)
    """
    boxes, strokes, full, hollow, ring, star = utility_by_size_layers(
        result, marked, baseline or 0.0
    )
    quantity = utility_or_saving(baseline)
    tips = [("Best", "@names"), (quantity, "@score"), ("Models scored", "@models{0,0}")]

    def dots(data: Columns, fill: float) -> hv.Points:
        return hv.Points(data, ["x", "y"], ["names", "score", "models"]).opts(
            color=BLUE, fill_alpha=fill, line_width=1.5, size=8, hover_tooltips=tips
        )

    layers = [
        hv.Rectangles(tuple(boxes.values())).opts(
            fill_color=BLUE, fill_alpha=0.2, line_color=BLUE, padding=(0.02, 0.08)
        ),
        hv.Segments(strokes).opts(color=BLUE, line_width=1.5),
        dots(full, 1),
        dots(hollow, 0),
        hv.Points(ring).opts(color=ORANGE, fill_alpha=0, line_width=2.5, size=17),
        hv.Points(star).opts(color=ORANGE, marker="star", size=19),
    ]
    return picture(
        layers,
        "Number of variables",
        per_case(quantity, result.study),
        padding=(0.02, 0.08),
        xticks=whole_ticks(desired_num_ticks=12),
        yformatter=numerals(),
    )


def frequencies_table(result: Result, count: int = 20) -> pd.DataFrame:
    """Tabulate how often each variable is in the best models.

    Parameters
    ----------
    result : Result
        From `search`.
    count : int, default 20
        How many of the best models to count.

    Returns
    -------
    pandas.DataFrame
        Each `variable`, its `price` with any shared fee, and its `share` of those models,
        commonest first.

    Examples
    --------
    >>> heart = ff.example("heart")
    >>> study = heart.replace(excluded=heart.variables[5:])
    >>> result = ff.search(study, progress=False)
    >>> ff.plots.frequencies_table(result).columns.tolist()
    ['variable', 'price', 'share']
    """
    shares = result.frequencies(count)
    prices = [result.study.costs.total([name]) for name in shares.index]
    return pd.DataFrame({"variable": shares.index, "price": prices, "share": shares.to_numpy()})


def frequencies(result: Result, count: int = 20) -> hv.Overlay:
    """Plot how often each variable is in the best models, as in the paper's Table 8.

    Parameters
    ----------
    result : Result
        From `search`.
    count : int, default 20
        How many of the best models to count.

    Returns
    -------
    holoviews.Overlay
        A bar for each variable that is in any of them.

    Examples
    --------
    >>> heart = ff.example("heart")
    >>> study = heart.replace(excluded=heart.variables[5:])
    >>> result = ff.search(study, progress=False)
    >>> plot = ff.plots.frequencies(result, count=10)
    """
    table = frequencies_table(result, count).query("share > 0")
    place = -np.arange(len(table))
    share = table["share"].to_numpy()
    bars = hv.Rectangles(
        (0 * share, place - 0.35, share, place + 0.35, table["variable"].to_numpy(object)),
        vdims="variable",
    ).opts(color=BLUE, line_color=None, hover_tooltips=[("Variable", "@variable")])
    return picture(
        [bars],
        f"Share of the best {min(count, len(result.ranking))} models",
        "",
        height=70 + 22 * max(len(table), 2),
        xlim=(0, 1.03),
        xformatter=numerals(PERCENT),
        **named_rows(table["variable"].tolist()),
    )


def utility_by_cutoff_table(model: SubsetModel) -> pd.DataFrame:
    """Tabulate how a model does at every cutoff.

    Parameters
    ----------
    model : model
        From `result.model()`.

    Returns
    -------
    pandas.DataFrame
        The `sensitivity`, `specificity` and `utility` at each `cutoff`.

    Examples
    --------
    >>> heart = ff.example("heart")
    >>> study = heart.replace(excluded=heart.variables[5:])
    >>> result = ff.search(study, progress=False)
    >>> ff.plots.utility_by_cutoff_table(result.model()).columns.tolist()
    ['cutoff', 'sensitivity', 'specificity', 'utility']
    """
    return model.by_cutoff[["cutoff", "sensitivity", "specificity", "utility"]]


def utility_by_cutoff_layers(model: SubsetModel, baseline: float = 0.0) -> list[Columns]:
    """The data of each layer of `utility_by_cutoff`: the break-even line, curve and dot."""
    table = utility_by_cutoff_table(model)
    study = model.study
    even = EVEN if study.amounts else study.need_payoffs().break_even
    used = EVEN if study.amounts else model.cutoff
    low = min(even, used)
    high = max(even, used)
    start = 1 - 10 * (1 - low) if low > 0.95 else 0.0
    end = 10 * high if high < 0.05 else 1.0
    shown = table[table["cutoff"].between(start, end)]
    cutoff = shown["cutoff"].to_numpy()
    utility = shown["utility"].to_numpy() - baseline
    return [
        {"x": np.array([even, even]), "y": np.array([utility.min(), utility.max()])},
        {"x": cutoff, "y": utility},
        {"x": np.array([used]), "y": np.array([model.utility - baseline])},
    ]


def utility_by_cutoff(model: SubsetModel, baseline: float | None = None) -> hv.Overlay:
    """Plot a model's utility against the risk above which one acts.

    A cutoff in either tail gets a closer view of that tail. Where a payoff is an `Amount`, the
    cutoff is of the risk weighted by each case's stakes, which breaks even at one half.

    Parameters
    ----------
    model : model
        From `result.model()`.
    baseline : float, optional
        A utility to subtract, such as that of buying nothing. The axis then shows savings.

    Returns
    -------
    holoviews.Overlay
        The curve, with the model's cutoff as a dot and the break-even risk as a dashed line.

    Examples
    --------
    >>> heart = ff.example("heart")
    >>> study = heart.replace(excluded=heart.variables[5:])
    >>> result = ff.search(study, progress=False)
    >>> plot = ff.plots.utility_by_cutoff(result.model())
    """
    even, curve, dot = utility_by_cutoff_layers(model, baseline or 0.0)
    quantity = utility_or_saving(baseline)
    tips = [("Cutoff", f"@x{{{PERCENT}}}"), (quantity, "@y{0,0.00[00]}")]
    layers = [
        hv.Curve(even).opts(**GUIDE_LINE),
        hv.Curve(curve).opts(color=BLUE, line_width=2.5, hover_tooltips=tips),
        hv.Points(dot).opts(color=ORANGE, size=11),
    ]
    return picture(
        layers,
        f"Cutoff: the {'weighted ' * bool(model.study.amounts)}risk above which to act",
        per_case(quantity, model.study),
        padding=(0.03, 0.08),
        xformatter=numerals(PERCENT),
        yformatter=numerals(),
    )
