"""Plots of an assessment: what to expect on new cases, and how stable the choice is."""

import holoviews as hv
import numpy as np
import pandas as pd

from frugalfit.assessment.holdout.assessment import Assessment
from frugalfit.assessment.holdout.decision_curve import POLICIES, DecisionCurve
from frugalfit.plots.style import (
    BLUE,
    GREEN,
    GREY,
    GUIDE_LINE,
    ORANGE,
    PERCENT,
    extent,
    legend,
    named_rows,
    numerals,
    per_case,
    picture,
    utility_or_saving,
)

_LINES = [(BLUE, "solid", 3), (GREEN, "dashed", 2), (GREY, "dotted", 2), (GREY, "solid", 1.5)]
"""The colour, dash and width of each policy's decision curve."""


def expected_utility(assessment: Assessment) -> hv.Overlay:
    """Plot the utility to expect of the winner, of buying nothing and of buying everything.

    Parameters
    ----------
    assessment : Assessment
        From `assess`.

    Returns
    -------
    holoviews.Overlay
        A dot with a 95% interval for each. The diamond is the search's own score of the winner;
        with a period, the dot is another rule's, so there is no diamond.

    Examples
    --------
    >>> heart = ff.example("heart")
    >>> study = heart.replace(excluded=heart.variables[5:])
    >>> result = ff.search(study, progress=False)
    >>> assessment = ff.assess(result, workers=1, progress=False)
    >>> plot = ff.plots.expected_utility(assessment)
    """
    names = [label.capitalize() for label in assessment.labels.values()]
    rows = assessment.table()[["utility", "low", "high"]].set_axis(names)
    return _estimates(assessment, rows, None)


def expected_saving(assessment: Assessment) -> hv.Overlay:
    """Plot what the winner saves against buying nothing, and against buying everything.

    The intervals compare the two policies case by case. The dashed line marks no saving.

    Parameters
    ----------
    assessment : Assessment
        From `assess`.

    Returns
    -------
    holoviews.Overlay
        A dot with a 95% interval for each. The diamond is where the first dot would lie if the
        search's own score came true; with a period, there is none.

    Examples
    --------
    >>> heart = ff.example("heart")
    >>> study = heart.replace(excluded=heart.variables[5:])
    >>> result = ff.search(study, progress=False)
    >>> assessment = ff.assess(result, workers=1, progress=False)
    >>> plot = ff.plots.expected_saving(assessment)
    """
    table = assessment.table()[1:]
    names = [f"Against {assessment.labels[name]}" for name in table["buy"]]
    rows = table[["gain", "gain_low", "gain_high"]].set_axis(names)
    return _estimates(assessment, rows, assessment.nothing.utility)


def _estimates(assessment: Assessment, rows: pd.DataFrame, baseline: float | None) -> hv.Overlay:
    """Draw each row's value, low and high, and on the first the own score less `baseline`."""
    value, low, high = rows.to_numpy().T
    place = -np.arange(len(rows))
    strokes = np.array([low, place, high, place])[:, np.isfinite(low)]
    quantity = utility_or_saving(baseline)
    tips = [(quantity, "@x{0,0.00[00]}")]
    top = 0.3
    bottom = 0.7 - len(rows)
    layers = [
        extent((value[0], value[0]), (top, bottom)),
        hv.Segments(tuple(strokes), label="95% interval").opts(color=BLUE, line_width=3, alpha=0.5),
        hv.Points((value, place), label="to expect").opts(
            color=BLUE, size=12, hover_tooltips=tips, padding=(0.06, 0)
        ),
    ]
    if baseline is not None:
        layers.append(hv.Curve(([0, 0], [top, bottom])).opts(**GUIDE_LINE, padding=(0.06, 0)))
    if assessment.held_out != "period":
        own = assessment.score - (baseline or 0.0)
        score = hv.Points(([own], [0]), label="the search's own score")
        hollow = {"marker": "diamond", "size": 18, "fill_alpha": 0, "line_width": 2}
        layers.append(score.opts(color=ORANGE, hover_tooltips=tips, **hollow))
    return picture(
        layers,
        per_case(quantity, assessment.study),
        "",
        height=215,
        padding=(0.06, 0),
        xformatter=numerals(),
        **named_rows(rows.index.tolist()) | legend(),
    )


def stability_table(assessment: Assessment) -> pd.DataFrame:
    """Tabulate how often the repeated searches bought each variable and shared fee.

    Parameters
    ----------
    assessment : Assessment
        From `assess`.

    Returns
    -------
    pandas.DataFrame
        Each `name` and its `kind`, whether the winner has `bought` it, and the `share` of the
        searches that did. The commonest come first.

    Examples
    --------
    >>> heart = ff.example("heart")
    >>> study = heart.replace(excluded=heart.variables[5:])
    >>> result = ff.search(study, progress=False)
    >>> assessment = ff.assess(result, workers=1, progress=False)
    >>> ff.plots.stability_table(assessment).columns.tolist()
    ['name', 'kind', 'bought', 'share']
    """
    costs = assessment.study.costs
    shares = assessment.stability
    paid = costs.fee_of[costs.positions(assessment.variables)]
    bought = {*assessment.variables, *(costs.fee_names[fee] for fee in paid[paid >= 0])}
    table = pd.DataFrame(
        {
            "name": shares.index,
            "kind": np.where(shares.index.isin(costs.fee_names), "shared fee", "variable"),
            "bought": shares.index.isin(bought),
            "share": shares.to_numpy(),
        }
    )
    return table.sort_values(["share", "bought"], ascending=False, ignore_index=True)


def stability(assessment: Assessment) -> hv.Overlay:
    """Plot how often the repeated searches bought each variable and shared fee.

    Parameters
    ----------
    assessment : Assessment
        From `assess`.

    Returns
    -------
    holoviews.Overlay
        A dot for each that was ever bought, which is filled if the winner buys it too.

    Examples
    --------
    >>> heart = ff.example("heart")
    >>> study = heart.replace(excluded=heart.variables[5:])
    >>> result = ff.search(study, progress=False)
    >>> assessment = ff.assess(result, workers=1, progress=False)
    >>> plot = ff.plots.stability(assessment)
    """
    table = stability_table(assessment).query("share > 0 or bought")
    place = -np.arange(len(table))
    share = table["share"].to_numpy()
    bought = table["bought"].to_numpy()
    layers = [hv.Segments((0 * share, place, share, place)).opts(color=BLUE, alpha=0.4)] + [
        hv.Points((share[rows], place[rows]), label=label).opts(
            color=BLUE, fill_alpha=fill, line_width=1.5, size=10
        )
        for rows, fill, label in [(bought, 1, "in this choice"), (~bought, 0, "not in it")]
    ]
    names = table["name"].where(table["kind"] == "variable", table["name"] + " (fee)")
    return picture(
        layers,
        f"Share of {len(assessment.choices)} repeated searches",
        "",
        height=100 + 20 * max(len(table), 2),
        xlim=(-0.03, 1.03),
        xformatter=numerals(PERCENT),
        **named_rows(names.tolist()) | legend(),
    )


def calibration(assessment: Assessment) -> hv.Overlay:
    """Plot the share of held-out cases that had the event against the risk that they were given.

    Parameters
    ----------
    assessment : Assessment
        From `assess`. Its `calibration` has the figures.

    Returns
    -------
    holoviews.Overlay
        A dot with a 95% interval for each band of risk. On the dashed line, risks mean what they
        say. A band that is clearly far from it is an orange diamond.

    Examples
    --------
    >>> heart = ff.example("heart")
    >>> study = heart.replace(excluded=heart.variables[5:])
    >>> result = ff.search(study, progress=False)
    >>> assessment = ff.assess(result, workers=1, progress=False)
    >>> plot = ff.plots.calibration(assessment)
    """
    table = assessment.calibration
    top = min(1.0, 1.05 * table[["predicted", "observed", "high"]].max().max())
    tips = [("Risk given", "@x{0.0%}"), ("Had the event", "@y{0.0%}"), ("Cases", "@cases{0,0}")]
    strokes = table.dropna()[["predicted", "low", "predicted", "high"]].to_numpy().T
    layers = [
        hv.Curve(([0, top], [0, top])).opts(**GUIDE_LINE),
        hv.Segments(tuple(strokes)).opts(color=BLUE, line_width=2, alpha=0.5),
    ]
    for is_off, colour, marker, size in [(False, BLUE, "circle", 8), (True, ORANGE, "diamond", 13)]:
        bands = table.loc[table["off"] == is_off, ["predicted", "observed", "cases"]]
        dots = hv.Points(tuple(bands.to_numpy(float).T), vdims="cases")
        layers.append(dots.opts(color=colour, marker=marker, size=size, hover_tooltips=tips))
    limits = (-0.02 * top, 1.02 * top)
    return picture(
        layers,
        "Risk that was given",
        "Share that had the event",
        height=340,
        xlim=limits,
        ylim=limits,
        xformatter=numerals(PERCENT),
        yformatter=numerals(PERCENT),
    )


def decision_curve(curve: DecisionCurve) -> hv.Overlay:
    """Plot net benefit against threshold, less the price of the measurements.

    Curves are cut off a little below zero, where none is of any use.

    Parameters
    ----------
    curve : DecisionCurve
        From `frugalfit.decision_curve`.

    Returns
    -------
    holoviews.Overlay
        A line for each policy. The upright line is the study's break-even risk.

    Examples
    --------
    >>> heart = ff.example("heart")
    >>> study = heart.replace(excluded=heart.variables[5:])
    >>> result = ff.search(study, progress=False)
    >>> assessment = ff.assess(result, workers=1, progress=False)
    >>> plot = ff.plots.decision_curve(ff.decision_curve(assessment))
    """
    wide = curve.wide
    thresholds = wide.index.to_numpy()
    high = max(wide.to_numpy().max(), 1e-3)
    low = min(0, *wide.max()[:2]) - 0.3 * high
    wide = wide.where(wide >= low)
    tips = [("Threshold", f"@x{{{PERCENT}}}"), ("Net benefit", "@y{0.000[00]}")]
    even = hv.Curve(([curve.break_even] * 2, [low, high])).opts(color=ORANGE, line_width=1.5)
    lines = [
        hv.Curve((thresholds, wide[policy].to_numpy()), label=policy).opts(
            color=colour, line_dash=dash, line_width=width, hover_tooltips=tips
        )
        for policy, (colour, dash, width) in zip(POLICIES, _LINES, strict=True)
    ]
    return picture(
        [even, *lines],
        "Threshold: the risk above which to act",
        "Net benefit (true positives per case)",
        height=340,
        xformatter=numerals(PERCENT),
        **legend(),
    )
