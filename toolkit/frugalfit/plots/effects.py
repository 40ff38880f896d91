"""Each variable's fitted curve, with and without the penalty."""

import textwrap
from collections.abc import Sequence

import holoviews as hv
import numpy as np
import pandas as pd
from bokeh.models import FixedTicker

from frugalfit.datasets.population import Population
from frugalfit.datasets.simulations import NormalCases
from frugalfit.errors import InputError
from frugalfit.models.logistic_model import LogisticModel
from frugalfit.models.penalized.penalize import PenalizedModel
from frugalfit.plots.style import BLUE, GREY, ORANGE, distinct_labels, legend, picture
from frugalfit.wording import known_names

_USUAL_PANELS = 5
_INSET = 0.1
"""The margin on each side of a curve, as a share of its panel's width."""
_LINES_ACROSS = 60
"""How many lines of tilted labels fit across all the panels."""
_TILTED_LETTERS = 20
"""A tilted label wraps at this length, where there is room for another line."""
_LONGEST_LEVEL = 60
_LETTERS_ACROSS = 130
"""How many letters of tick labels fit across all the panels."""
_MOST_TICKS = 3
_TITLE_LETTERS = 76
"""How many letters of titles fit across all the panels, on a narrow screen."""
_WIDEST = 4.0
"""How far a separated fit, or a wide band, may stretch the axis beyond the fitted log odds."""


def fitted_curves_table(model: LogisticModel, population: Population | None = None) -> pd.DataFrame:
    """Tabulate each variable's fitted curve, beside the unpenalised and the true one.

    Parameters
    ----------
    model : model
        A fitted model, as from `penalize`, `lasso` or `stepwise`.
    population : Population, optional
        The simulation that the study was drawn from, to add its true curves.

    Returns
    -------
    pandas.DataFrame
        `model.curves()`, with the log odds `unpenalised` and `truth`, which are NaN if unknown.

    Examples
    --------
    >>> model = ff.penalize(ff.example("heart"), 10, progress=False)
    >>> ff.plots.fitted_curves_table(model).columns[-2:].tolist()
    ['unpenalised', 'truth']
    """
    table = model.curves()
    plain = model.unpenalised if isinstance(model, PenalizedModel) else None
    return table.assign(
        unpenalised=np.nan if plain is None else plain.curves()["log_odds"],
        truth=np.nan if population is None else _true_log_odds(table, model, population),
    )


def _true_log_odds(table: pd.DataFrame, model: LogisticModel, population: Population) -> np.ndarray:
    """The population's log odds at each row of `table`, with other variables at their medians."""
    cases = population.cases
    if not isinstance(cases, NormalCases) or not set(table["variable"]) <= set(cases.names):
        raise InputError(
            "True curves are known only for a study drawn from simulated(), harrell_splines() or "
            "harrell_correlated(). Pass that population, or none."
        )
    usual = model.study.table[cases.names].median().to_numpy()
    varied = table["variable"].to_numpy(object)[:, None] == np.array(cases.names, object)
    values = np.where(varied, table[["value"]].to_numpy(), usual)
    return cases.intercept + values @ cases.slopes + np.abs(values) @ cases.bends


def strongest_variables(table: pd.DataFrame) -> list[str]:
    """The variables whose curves span the most log odds, in the table's order."""
    curves = table.groupby("variable", sort=False)["log_odds"]
    spans = curves.max() - curves.min()
    return spans.index[spans.rank(ascending=False, method="first") <= _USUAL_PANELS].tolist()


def fitted_curves(
    model: LogisticModel,
    variables: Sequence[str] | None = None,
    population: Population | None = None,
) -> hv.Overlay:
    """Plot each variable's effect on the log odds, with and without the penalty.

    Parameters
    ----------
    model : model
        A fitted model, as from `penalize`, `lasso` or `stepwise`.
    variables : sequence of str, optional
        The variables to draw. By default, the five whose curves span the most log odds.
    population : Population, optional
        The simulation that the study was drawn from, to add its true curves.

    Returns
    -------
    holoviews.Overlay
        A panel for each variable, all on one scale. The band holds the 95% limits, and a
        triangle marks any limit or fit that lies beyond the axis.

    Examples
    --------
    >>> model = ff.penalize(ff.example("heart"), 10, progress=False)
    >>> plot = ff.plots.fitted_curves(model, ["age", "chest_pain"])
    """
    table = fitted_curves_table(model, population)
    if variables is None:
        return draw_curves(table, strongest_variables(table))
    return draw_curves(table, known_names(variables, model.study.candidates, "variables"))


def draw_curves(table: pd.DataFrame, variables: Sequence[str]) -> hv.Overlay:
    """Draw rows of `fitted_curves_table`, with a panel for each of `variables`.

    The panels share one figure, so that a slider can redraw them all in a single message.
    """
    names = table["variable"].to_numpy(object)
    numbers = table["value"].to_numpy(float)
    rows = [np.empty(0, int)]
    places = [np.empty(0)]
    ticks = []
    tilted = False
    for panel, name in enumerate(variables):
        own = np.flatnonzero(names == name)
        if np.isnan(numbers[own]).all():
            along = 0.5 + ((np.arange(own.size) + 0.5) / own.size - 0.5) / (1 - 2 * _INSET)
            texts, crowded = _level_labels(table["level"].iloc[own].tolist(), len(variables))
            marks = list(zip(along, texts, strict=False))
            tilted |= crowded
        else:
            along, marks = _positions_and_ticks(numbers[own])
        rows.append(own)
        places.append(panel + _INSET + (1 - 2 * _INSET) * along)
        ticks += [(panel + _INSET + (1 - 2 * _INSET) * at, text) for at, text in marks]
    shown = table.iloc[np.concatenate(rows)]
    x = np.concatenate(places)
    low, high = _y_limits(shown)
    y = {
        column: shown[column].to_numpy(float).clip(low, high)
        for column in ("log_odds", "lower", "upper", "unpenalised", "truth")
    }
    is_level = shown["value"].isna().to_numpy()
    ends = np.cumsum([len(own) for own in rows])

    def with_gaps(values: np.ndarray) -> np.ndarray:
        """Put NaN between panels and at categorical levels, which no line should join."""
        return np.insert(np.where(is_level, np.nan, values), ends, np.nan)

    def line(column: str, label: str, colour: str, dash: str, marker: str) -> list[hv.Element]:
        inside = np.where((low < y[column]) & (y[column] < high), y[column], np.nan)
        curve = hv.Curve((with_gaps(x), with_gaps(inside)), label=label)
        dots = hv.Points((x[is_level], inside[is_level]))
        return [
            curve.opts(color=colour, line_dash=dash, line_width=2.5),
            dots.opts(color=colour, marker=marker, size=9),
        ] * bool(np.isfinite(y[column]).any())

    def beyond(columns: Sequence[str], colour: str) -> list[hv.Element]:
        """Triangles at the top and the bottom, where any of these columns leaves the picture."""
        values = shown[list(columns)].to_numpy(float)
        marks = []
        for outside, edge, marker in (
            (values > high, high, "triangle"),
            (values < low, low + 0.025 * (high - low), "inverted_triangle"),
        ):
            cut = outside.any(axis=1)
            # A stretch of a curve needs only a few marks.
            cut &= is_level | (np.arange(cut.size) % 4 == 0) | ~np.roll(cut, 1)
            points = hv.Scatter((x[cut], np.full(cut.sum(), edge)))
            marks.append(points.opts(color=colour, marker=marker, size=9))
        return marks

    outlines = [
        np.column_stack(
            [np.r_[x[own], x[own][::-1]], np.r_[y["lower"][own], y["upper"][own][::-1]]]
        )
        for own in map(slice, ends[:-1], ends[1:])
        if not is_level[own].any() and np.isfinite(y["lower"][own]).all()
    ]
    settings = np.where(is_level, shown["level"], shown["value"].map("{:.4g}".format))
    limits = [f"{a:.2f} to {b:.2f}" for a, b in zip(shown["lower"], shown["upper"], strict=True)]
    limits = [text.replace("nan to nan", "unknown") for text in limits]
    facts = (x, y["log_odds"], shown["variable"].to_numpy(object), settings, shown["risk"], limits)
    tips = [("Variable", "@variable"), ("At", "@setting"), ("Risk", "@risk{0.0%}")]
    tips += [("Log odds", "@y{0.00}"), ("95% limits", "@limits")]
    panels = np.arange(len(variables))
    top = high + 0.24 * (high - low)
    room = _TITLE_LETTERS // max(len(variables), 1)
    titles = [_wrap_title(name, room) for name in distinct_labels(variables, 2 * room)]
    layers = [
        hv.Rectangles((panels + 0.02, 0 * panels + low, panels + 0.98, 0 * panels + top)).opts(
            fill_color=GREY, fill_alpha=0.08, line_color=None
        ),
        hv.Polygons(outlines).opts(fill_color=BLUE, fill_alpha=0.16, line_color=None),
        hv.Segments(tuple(part[is_level] for part in (x, y["lower"], x, y["upper"]))).opts(
            color=BLUE, alpha=0.25, line_width=8
        ),
        *line("truth", "Truth", GREY, "dotted", "square"),
        *line("unpenalised", "No penalty", ORANGE, "dashed", "diamond"),
        *line("log_odds", "Fitted", BLUE, "solid", "circle"),
        *beyond(["unpenalised"], ORANGE),
        *beyond(["lower", "upper"], BLUE),
        hv.Points(facts, vdims=["variable", "setting", "risk", "limits"]).opts(
            alpha=0, size=7, hover_tooltips=tips
        ),
        hv.Labels((panels + 0.5, 0 * panels + (high + top) / 2, titles), vdims="name").opts(
            text_color=GREY, text_font_size="12px", text_font_style="bold"
        ),
    ]
    longest = max((len(line) for _, text in ticks for line in text.split("\n")), default=0)
    return picture(
        layers,
        "",
        "Log odds",
        padding=0,
        height=300 + 5 * longest * tilted,
        xrotation=(60 if longest <= 1.5 * _TILTED_LETTERS else 90) * tilted,
        xticks=ticks or FixedTicker(ticks=[]),
        gridstyle={"xgrid_line_color": None},
        **legend(),
    )


def _wrap_title(name: str, room: int) -> str:
    """Break a title that is longer than `room` in two, between words where that fits."""
    if len(name) <= room:
        return name
    cuts = range(room, max(len(name) - room, 1) - 1, -1)
    cut = next((cut for cut in cuts if name[cut - 1] in " _…"), len(name) // 2)
    return f"{name[:cut]}\n{name[cut:]}"


def _level_labels(levels: list[str], panels: int) -> tuple[list[str], bool]:
    """The tick labels of a variable's levels, and whether they must be tilted to fit.

    There are none where even tilted ones would overlap.
    """
    slots = panels * len(levels)
    names = distinct_labels(levels, _LONGEST_LEVEL)
    letters = _LETTERS_ACROSS // slots - 1
    flat = [textwrap.wrap(name, max(letters, 1), break_long_words=False) for name in names]
    if all(len(lines) <= 3 and max(map(len, lines), default=0) <= letters for lines in flat):
        return ["\n".join(lines) for lines in flat], False
    room = _LINES_ACROSS // slots
    if not room:
        return [], False
    widths = (max(_TILTED_LETTERS, len(name) // room + 6) for name in names)
    return list(map(textwrap.fill, names, widths)), True


def _positions_and_ticks(values: np.ndarray) -> tuple[np.ndarray, list[tuple[float, str]]]:
    """Where a number's values lie in its panel, from 0 to 1, and the ticks to show."""
    low = values.min()
    span = np.ptp(values) or 1.0
    steps = 10 ** np.floor(np.log10(span)) * np.array([0.25, 0.5, 1, 2, 2.5, 5])
    choices = (np.arange(np.ceil(low / x), (low + span) // x + 1) * x for x in steps)
    ticks = next(x for x in (values, *choices) if x.size <= _MOST_TICKS)
    texts = [
        f"{x / 1000:,.6g}k" if x and x % 1000 == 0 and span > 1000 else f"{x + 0:,.6g}"
        for x in ticks
    ]
    return (values - low) / span, list(zip((ticks - low) / span, texts, strict=True))


def _y_limits(shown: pd.DataFrame) -> tuple[float, float]:
    """The range of log odds to show: the fits and the band, unless those would flatten the rest."""
    if shown.empty:
        return -1.0, 1.0
    plain = shown["unpenalised"].to_numpy()
    # The unpenalised fit's wildest tails may leave the picture.
    spread = np.empty(0) if np.isnan(plain).all() else np.quantile(plain, [0.02, 0.98])
    fitted = shown["log_odds"].to_numpy()
    everything = np.concatenate([fitted, shown["truth"], shown["lower"], shown["upper"], spread])
    low = max(np.nanmin(everything), fitted.min() - _WIDEST)
    high = min(np.nanmax(everything), fitted.max() + _WIDEST)
    return float(np.floor(low - 0.25)), float(np.ceil(high + 0.25))
