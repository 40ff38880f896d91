"""Plots of one run from `ff.step_through`, as it stood after some step."""

from collections.abc import Collection, Sequence

import holoviews as hv
import numpy as np
import pandas as pd
from bokeh.models import FixedTicker

from frugalfit.plots.style import (
    BLUE,
    GREY,
    ORANGE,
    distinct_labels,
    extent,
    numerals,
    per_case,
    picture,
    whole_ticks,
)
from frugalfit.studies.study import Study

_MOST_NAMES = 24
"""With more variables than this, the rows of a grid have no labels."""
_MOST_MODELS = 100
_RECENT_STEPS = 30


def _by_step(layers: list[hv.Element], ylabel: str) -> hv.Overlay:
    return picture(
        layers, "Step", ylabel, padding=(0.03, 0.08), xticks=whole_ticks(), yformatter=numerals()
    )


def proposals(steps: pd.DataFrame, study: Study, step: int) -> hv.Overlay:
    """Plot the utility reported for each proposal of a run, up to a step.

    A band marks that step, and a line follows the current model, where the method has one.

    Parameters
    ----------
    steps : pandas.DataFrame
        From `step_through`.
    study : Study
        The run's study.
    step : int
        The step to show, from 1.

    Returns
    -------
    holoviews.Overlay
        A dot for each proposal: solid if it was accepted, and hollow if not.

    Examples
    --------
    >>> study = ff.example("heart")
    >>> steps = ff.step_through(study, "annealing", evaluations=500)
    >>> plot = ff.plots.proposals(steps, study, step=5)
    """
    x, y = steps["step"].to_numpy(float), steps["utility"].to_numpy(float)
    scored = np.isfinite(y)
    accepted = steps["accepted"].to_numpy(bool)
    seen = scored & (x <= step)
    held = seen & accepted & steps["current"].notna().to_numpy()
    path = (np.r_[x[held], step], np.r_[y[held], y[held][-1]]) if held.any() else ([], [])
    ends = (y[scored].min(), y[scored].max())

    def dots(chosen: np.ndarray) -> hv.Points:
        return hv.Points((x[chosen], y[chosen]))

    layers = [
        extent((1, min(x.max(), step + -step % _RECENT_STEPS)), ends),
        hv.Curve(([step, step], ends)).opts(color=ORANGE, alpha=0.35, line_width=12),
        dots(seen & ~accepted).opts(color=GREY, fill_alpha=0, line_alpha=0.8, size=5),
        hv.Curve(path).opts(color=BLUE, line_width=1.5, interpolation="steps-post"),
        dots(seen & accepted).opts(color=BLUE, size=6),
    ]
    return _by_step(layers, per_case("Reported utility", study))


def temperature(steps: pd.DataFrame, study: Study, step: int) -> hv.Overlay:
    """Plot the temperature of an annealing run.

    Parameters
    ----------
    steps : pandas.DataFrame
        From `step_through`, with an annealing method.
    study : Study
        The run's study.
    step : int
        The step to show, from 1.

    Returns
    -------
    holoviews.Overlay
        The cooling schedule, with a dot at `step`.

    Examples
    --------
    >>> study = ff.example("heart")
    >>> steps = ff.step_through(study, "annealing", evaluations=500)
    >>> plot = ff.plots.temperature(steps, study, step=5)
    """
    heated = steps[steps["temperature"].notna()]
    x, y = heated["step"].to_numpy(float), heated["temperature"].to_numpy(float)
    layers = [
        extent((1, steps["step"].max()), (0, y.max(initial=0))),
        hv.Curve((x, y)).opts(color=GREY, line_dash="dotted", line_width=1.5),
        hv.Curve((x[x <= step], y[x <= step])).opts(color=BLUE, line_width=2.5),
        hv.Points((x[x == step], y[x == step])).opts(color=ORANGE, size=11),
    ]
    return _by_step(layers, per_case("Temperature", study))


def tabu_list(steps: pd.DataFrame, study: Study, step: int) -> hv.Overlay:
    """Plot the current model and the tabu list, over the 30 steps up to a step.

    Parameters
    ----------
    steps : pandas.DataFrame
        From `step_through`, with tabu search.
    study : Study
        The run's study.
    step : int
        The step to show, from 1.

    Returns
    -------
    holoviews.Overlay
        A column for each step. Variables in the model are filled, and tabu ones are crossed.

    Examples
    --------
    >>> study = ff.example("heart")
    >>> steps = ff.step_through(study, "tabu", evaluations=500)
    >>> plot = ff.plots.tabu_list(steps, study, step=2)
    """
    first = max(step - _RECENT_STEPS, 0) + 1
    moves = steps[steps["step"].between(first, step) & steps["tabu"].notna()].drop_duplicates(
        "step"
    )
    places = moves["step"].tolist()
    last = min(first + _RECENT_STEPS - 1, steps["step"].max())
    banned = hv.Points(_cells(study, places, moves["tabu"].tolist()), vdims="variable")
    size = 8 if len(study.candidates) <= _MOST_NAMES else 4
    crosses = banned.opts(marker="x", color=ORANGE, line_width=2, size=size)
    return _grid(study, places, moves["current"].tolist(), (first, last), "Step", crosses)


def population(steps: pd.DataFrame, study: Study, step: int) -> hv.Overlay:
    """Plot the population after a step, or that step's proposals if the method keeps none.

    Parameters
    ----------
    steps : pandas.DataFrame
        From `step_through`.
    study : Study
        The run's study.
    step : int
        The step to show, from 1.

    Returns
    -------
    holoviews.Overlay
        A column for each of the first 100 models, with its variables filled.

    Examples
    --------
    >>> study = ff.example("heart")
    >>> steps = ff.step_through(study, "genetic", evaluations=500)
    >>> plot = ff.plots.population(steps, study, step=2)
    """
    rows = steps[steps["step"] == step]
    members = rows["population"].iloc[0]
    models = members if isinstance(members, tuple) else rows["variables"].tolist()
    models = sorted(models[:_MOST_MODELS], key=lambda names: (len(names), names))
    places = range(1, len(models) + 1)
    return _grid(study, places, models, (1, len(models)), "Models, from the smallest")


def _cells(
    study: Study, places: Sequence[int], models: Sequence[Collection[str]]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The x, y and name of a grid's cell for each variable of each model."""
    row = {name: -i for i, name in enumerate(study.candidates)}
    names = [name for model in models for name in model]
    x = np.repeat(np.array(places, float), [len(model) for model in models])
    return x, np.array([row[name] for name in names], float), np.array(names, object)


def _grid(
    study: Study,
    places: Sequence[int],
    models: Sequence[Collection[str]],
    span: tuple[int, int],
    xlabel: str,
    *marks: hv.Element,
) -> hv.Overlay:
    """Draw a row for each candidate and a column for each model, with `marks` on top."""
    x, y, names = _cells(study, places, models)
    count = len(study.candidates)
    filled = hv.Rectangles((x - 0.44, y - 0.42, x + 0.44, y + 0.42, names), vdims="variable").opts(
        color=BLUE, fill_alpha=0.7, line_color=None, hover_tooltips=[("Variable", "@variable")]
    )
    labels = [(-i, name) for i, name in enumerate(distinct_labels(study.candidates, 20))]
    return picture(
        [extent((span[0] - 0.5, span[1] + 0.5), (1 - count, 0)), filled, *marks],
        xlabel,
        "" if count <= _MOST_NAMES else f"{count} variables: point at one for its name",
        padding=0.04,
        xticks=whole_ticks(),
        yticks=labels if count <= _MOST_NAMES else FixedTicker(ticks=[]),
        show_grid=False,
    )
