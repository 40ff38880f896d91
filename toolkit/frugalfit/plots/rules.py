"""A rule's points: a small panel for each variable, and for each pair that shares some."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression

from frugalfit.decisions.effects import effects
from frugalfit.decisions.predictors import LinearPredictor
from frugalfit.decisions.rule import Rule
from frugalfit.errors import InputError
from frugalfit.plots.style import BLUE, GREY, ORANGE, distinct_labels, picture, shortened
from frugalfit.tables.table import TableSource, read_table
from frugalfit.wording import counted, whole_number

_MOST_PANELS = 24
_HEIGHT, _GAP, _TITLE, _FOOT, _LINE = 186, 8, 60, 32, 14
"""In pixels: a panel, the space below it, its parts above and below the data, a line of text."""
_MOST_LABELS = 7
"""Beyond this a category's middle levels go unnamed. So many bends take two rows."""
_TEXT = "#7c8792"
"""A grey that is as legible on white as on near-black."""
_LETTERS = 28
"""How many fit across a panel."""


def points_table(rule: Rule, cases: TableSource | None = None) -> pd.DataFrame:
    """Tabulate the points that a rule gives at each bend, level and blank.

    Parameters
    ----------
    rule : Rule
        A rule of points, or a linear one.
    cases : DataFrame or path, optional
        A table that shows the usual range of each plain straight line. A curve knows its own.

    Returns
    -------
    pandas.DataFrame
        `points` are the log odds of `variable` at `value` or `level`, less those at its first row.
        Where `given` states a condition on another variable, they are extra points for the pair.
        `marked` is false between the knots of a spline, and `flat` says that a curve's points stay
        the same beyond its ends.

    Examples
    --------
    >>> result = ff.search(ff.example("heart"), "race", evaluations=99, progress=False)
    >>> ff.plots.points_table(result.rule(["age", "sex"])).columns.tolist()
    ['variable', 'given', 'value', 'level', 'points', 'marked', 'flat']
    """
    if not isinstance(rule, Rule):
        raise InputError(f"Give a rule, such as result.rule(), not {type(rule).__name__}.")
    if not isinstance(rule.predictor, LinearPredictor):
        raise InputError(
            'Trees and classifiers have no points to draw. Search with learner="points" for a '
            "rule that has."
        )
    return effects(rule.predictor, None if cases is None else read_table(cases))


def points(rule: Rule, cases: TableSource | None = None, columns: int = 3) -> hv.Overlay:
    """Plot each variable's points, and the extra points of each pair that interacts.

    Parameters
    ----------
    rule : Rule
        A rule of points, or a linear one.
    cases : DataFrame or path, optional
        A table that shows the usual range of each plain straight line. A curve knows its own.
    columns : int, default 3
        How many panels stand side by side.

    Returns
    -------
    holoviews.Overlay
        Panels on one scale of points, the widest range first. Pairs come last, on orange.
        Bends that would crowd each other are drawn apart.

    Examples
    --------
    >>> result = ff.search(ff.example("heart"), "race", evaluations=99, progress=False)
    >>> plot = ff.plots.points(result.rule())
    """
    return draw_points(points_table(rule, cases), whole_number(columns, "columns", 1))


def draw_points(table: pd.DataFrame, columns: int) -> hv.Overlay:
    """Draw rows of `points_table`. A unit of x is a panel's width, and a unit of y a pixel."""
    panels = [rows for _, rows in table.groupby(["variable", "given"], sort=False)]
    panels.sort(key=lambda rows: -np.ptp(rows["points"]))
    left_out = len(panels[_MOST_PANELS:])
    panels = sorted(panels[:_MOST_PANELS], key=lambda rows: bool(rows["given"].iloc[0]))
    widest = max((np.ptp(rows["points"]) for rows in panels), default=0)
    scale = (_HEIGHT - _TITLE - _FOOT) / (widest or 1)
    titles = distinct_labels([rows["variable"].iloc[0] for rows in panels], _LETTERS - 6)
    marks = defaultdict[str, list[tuple[Any, ...]]](list)
    for number, (rows, title) in enumerate(zip(panels, titles, strict=True)):
        row, column = divmod(number, columns)
        for layer, *mark in _panel(rows, title, scale, column, -row * (_HEIGHT + _GAP) - _HEIGHT):
            marks[layer].append(tuple(mark))
    height = -(-len(panels) // columns) * (_HEIGHT + _GAP)
    if left_out or not panels:
        note = f"Not drawn: {counted(left_out, 'panel')} with fewer points."
        height += 2 * _LINE
        marks["beside"].append(
            (0.02, _LINE - height, note if panels else "No variable has points.")
        )
    return picture(
        _layers(marks),
        "",
        "",
        height=height + 10,
        xlim=(0, columns),
        ylim=(-height, 0),
        xaxis=None,
        yaxis=None,
        show_grid=False,
        border=5,
    )


def _panel(
    rows: pd.DataFrame, title: str, scale: float, left: float, bottom: float
) -> Iterator[tuple[Any, ...]]:
    """One panel's marks, each as the name of its layer and then its data."""
    name, given = rows.iloc[0][["variable", "given"]]
    top = bottom + _HEIGHT
    amounts = rows["points"].to_numpy()
    zero = (bottom + _FOOT + top - _TITLE - scale * (amounts.max() + amounts.min())) / 2
    y = zero + scale * amounts
    yield "pairs" if given else "frames", left + 0.015, bottom, left + 0.985, top
    yield "titles", left + 0.05, top - _LINE, f"{title}: extra" if given else title
    if given:
        yield "beside", left + 0.05, top - 2 * _LINE - 1, shortened(given, _LETTERS + 4)
    if rows["value"].isna().all():
        x = np.full(y.size, left + 0.1)
        yield from _levels(rows, left + 0.1, y, bottom + _LINE, top - _TITLE + 6)
    else:
        x = left + _positions(rows["value"].to_numpy(), rows["marked"].to_numpy())
        yield "guides", left + 0.04, zero, left + 0.96, zero
        yield from _curve(rows, x, y, bottom + _LINE - 2, top - _TITLE + _LINE)
    marked = np.flatnonzero(rows["marked"])
    for k, text in zip(marked, _setting_texts(rows.iloc[marked]), strict=True):
        yield "dots", x[k], y[k], f"{name}: {text} {given}".strip(), amounts[k]


def _levels(
    rows: pd.DataFrame, x: float, y: np.ndarray, low: float, high: float
) -> Iterator[tuple[Any, ...]]:
    """A category's levels on an upright line, each with its name beside it."""
    yield "lines", x, y.min(), x, y.max()
    nothing = np.flatnonzero(rows["points"].abs() < 1e-7)
    order = np.argsort(y, kind="stable")
    if nothing.size > 2:  # as where one level of many is in a pair
        order = order[~np.isin(order, nothing[1:])]
        rows = rows.assign(level=["any other", *rows["level"].iloc[1:]])
    texts = distinct_labels(rows["level"].iloc[order].tolist(), _LETTERS - 8)
    texts = [
        f"{_signed(p)} · {text}" for p, text in zip(rows["points"].iloc[order], texts, strict=True)
    ]
    heights = y[order]
    if (others := len(texts) - _MOST_LABELS + 1) > 1:
        middle = slice(_MOST_LABELS // 2, -(_MOST_LABELS // 2))
        texts[middle] = [f"{others} others"]
        heights = np.r_[heights[: middle.start], np.median(heights), heights[middle.stop :]]
    for height, at, text in zip(heights, _apart(heights, _LINE, low, high), texts, strict=True):
        yield "guides", x, height, x + 0.07, at
        yield "beside", x + 0.085, at, text


def _curve(
    rows: pd.DataFrame, x: np.ndarray, y: np.ndarray, baseline: float, topline: float
) -> Iterator[tuple[Any, ...]]:
    """A number's line, with the value under each bend and its points in a row above."""
    line = np.flatnonzero(rows["value"].notna())
    for a, b in pairwise(line):
        yield "lines", x[a], y[a], x[b], y[b]
    if rows["flat"].iloc[0]:
        for end, step in [(line[0], -0.07), (line[-1], 0.07)]:
            yield "tails", x[end], y[end], x[end] + step, y[end]
    marked = np.flatnonzero(rows["marked"])
    texts = _setting_texts(rows.iloc[marked])
    crowded = max(map(len, texts)) * len(texts) > _LETTERS
    for turn, (k, text) in enumerate(zip(marked, texts, strict=True)):
        at = baseline + crowded * (_LINE - 3) * (turn % 2 - 0.3)
        yield "guides", x[k], at + _LINE / 2, x[k], topline - _LINE / 2
        yield "centred", x[k], at, text
        lower = (marked.size >= _MOST_LABELS) * (_LINE - 3) * (turn % 2)
        yield "centred", x[k], topline - lower, _signed(rows["points"].iloc[k])


def _positions(values: np.ndarray, marked: np.ndarray) -> np.ndarray:
    """Where values lie across a panel: to scale, unless bends would crowd. A blank comes last."""
    blank = np.isnan(values)
    bends = values[marked & ~blank]
    left, right = 0.13, 0.7 if blank.any() else 0.87
    gap = min(0.15, (right - left) / max(bends.size - 1, 1))
    places = _apart(np.interp(bends, bends[[0, -1]], [left, right]), gap, left, right)
    return np.where(blank, 0.88, np.interp(values, bends, places))


def _apart(places: np.ndarray, gap: float, low: float, high: float) -> np.ndarray:
    """Move rising places as little as leaves a gap between them, within these limits."""
    steps = gap * np.arange(places.size)
    return np.asarray(isotonic_regression(places - steps).x.clip(low, high - steps[-1]) + steps)


def _signed(amount: float) -> str:
    return f"{amount:+.1f}".replace("-", "−") if abs(amount) >= 0.05 else "0"


def _setting_texts(rows: pd.DataFrame) -> list[str]:
    pairs = zip(rows["level"], rows["value"], strict=True)
    return [level or f"{value:.10g}".replace("-", "−") for level, value in pairs]


def _layers(marks: dict[str, list[tuple[Any, ...]]]) -> list[hv.Element]:
    """The same layers for any rule, so that a page can replace their data alone."""

    def data(layer: str, *kinds: type) -> tuple[np.ndarray, ...]:
        return tuple(np.array([x[k] for x in marks[layer]], kind) for k, kind in enumerate(kinds))

    def frames(layer: str, colour: str, alpha: float) -> hv.Rectangles:
        boxes = hv.Rectangles(data(layer, *[float] * 4))
        return boxes.opts(fill_color=colour, fill_alpha=alpha, line_color=None)

    def segments(layer: str, **look: Any) -> hv.Segments:
        return hv.Segments(data(layer, *[float] * 4)).opts(**look)

    def labels(layer: str, size: int, **look: str) -> hv.Labels:
        texts = hv.Labels(data(layer, float, float, object), vdims="label")
        return texts.opts(text_color=_TEXT, text_font_size=f"{size}px", **look)

    dots = hv.Points(data("dots", float, float, object, float), vdims=["setting", "points"])
    tips = [("At", "@setting"), ("Points", "@points{+0.00}")]
    return [
        frames("frames", GREY, 0.08),
        frames("pairs", ORANGE, 0.1),
        segments("guides", color=GREY, alpha=0.35, line_width=1),
        segments("tails", color=BLUE, line_width=2, line_dash="dotted"),
        segments("lines", color=BLUE, line_width=2.5, line_cap="round"),
        dots.opts(color=BLUE, size=7, hover_tooltips=tips),
        labels("titles", 13, text_align="left", text_font_style="bold"),
        labels("beside", 12, text_align="left"),
        labels("centred", 11),
    ]
