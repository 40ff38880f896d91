"""A policy's held-out performance and calibration, as tables and in words."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logit

from frugalfit.assessment.holdout.cases import LEVEL, Cases
from frugalfit.assessment.holdout.measures import Measurer
from frugalfit.decisions.policy import Decisions
from frugalfit.display import percent
from frugalfit.studies.study import Study

_MOST_BANDS = 10
_BAND_CASES = 40
"""There is a band of risk for about so many cases."""
_LEAST_GAP = 0.01
_LEAST_ODDS_RATIO = 1.25
"""A risk is close enough to use unless its band's event rate is surely further off than both."""
_DRIFT_ROWS = 50_000


class Measure(NamedTuple):
    label: str
    short: str
    """For the head of a narrow column."""
    meaning: str


MEASURES = {
    "auc": Measure("AUC", "AUC", "How often an event outranks a non-event; 0.5 is chance."),
    "brier": Measure("Brier score", "Brier", "The mean squared error of the risks; 0 is perfect."),
    "slope": Measure(
        "Calibration slope", "Slope", "Ideally 1. Below that, the risks are too extreme."
    ),
    "intercept": Measure(
        "Calibration intercept", "Intercept", "Ideally 0. Above that, the risks are too low."
    ),
    "sensitivity": Measure("Sensitivity", "Sens.", "The share of events that are acted on."),
    "specificity": Measure("Specificity", "Spec.", "The share of non-events that are left alone."),
    "ppv": Measure("PPV", "PPV", "The share of those acted on that have the event."),
    "npv": Measure("NPV", "NPV", "The share of those left alone that have no event."),
    "acted": Measure("Share acted on", "Acted on", "The share of all cases that are acted on."),
    "event_rate": Measure(
        "Event rate", "Event rate", "The share of all cases that have the event."
    ),
    "spending": Measure("Spending", "Spending", "What the measurements cost, per case."),
}
_DECIMALS = {"auc": 3, "brier": 3, "slope": 2, "intercept": 2}


def performance_table(measurer: Measurer, drift: Mapping[str, float]) -> pd.DataFrame:
    """Each measure's value and interval, whose variance is widened by any `drift`."""
    rows = {}
    for name, found in measurer.measure(np.arange(measurer.events.size)).items():
        widened = replace(found, variance=found.variance + drift.get(name, 0.0))
        rows[name] = (found.value, *widened.interval())
    table = pd.DataFrame.from_dict(rows, "index", columns=["value", "low", "high"])
    return table.rename_axis("measure")


def measure_drift(study: Study, own: Decisions, repeats: Sequence[Decisions]) -> dict[str, float]:
    """Each measure's mean squared change from the policy in use to those of the folds.

    All of them have decided every row of the study.
    """
    kinds = (np.flatnonzero(study.y == outcome) for outcome in (0, 1))
    step = 1 + study.y.size // _DRIFT_ROWS
    rows = np.concatenate([kind[::step] for kind in kinds])
    cases = replace(Cases.of(study, rows), groups=None)
    values = []
    for decisions in (own, *repeats):
        measurer = Measurer(cases, Decisions(*(part[rows] for part in decisions)))
        values.append({x: y.value for x, y in measurer.measure(np.arange(rows.size)).items()})
    table = pd.DataFrame(values)
    squares = ((table[1:] - table.iloc[0]) ** 2).mean().fillna(0.0)
    return {str(name): square for name, square in squares.items()}


def calibration_table(measurer: Measurer) -> pd.DataFrame:
    """Bands of risk: each one's cases, mean `predicted` risk, and `observed` event rate with its
    interval. `off` marks a gap that is large even after allowing for chance in so many bands."""
    risk = measurer.decisions.risk
    bands = _risk_bands(risk, measurer.weights)
    rows = []
    for band in bands:
        predicted = float(np.average(risk[band], weights=measurer.weights[band]))
        observed = measurer.event_rate(band)
        low, high = observed.interval(1 - (1 - LEVEL) / len(bands))
        is_off = _is_far(predicted, float(np.clip(predicted, low, high)))
        rows.append((band.size, predicted, observed.value, *observed.interval(), is_off))
    return pd.DataFrame(rows, columns=["cases", "predicted", "observed", "low", "high", "off"])


def _risk_bands(risk: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
    """The positions of the cases in each band, from the lowest risk. Equal risks stay together.

    Doubtful cases count for more, or the tenths of a rare event would nearly all lie at zero.
    """
    count = int(np.clip(risk.size // _BAND_CASES, 2, _MOST_BANDS))
    _, ranks = np.unique(risk, return_inverse=True)
    doubt = np.bincount(ranks, weights * (risk * (1 - risk) + 1e-12))
    mass = (np.bincount(ranks) / risk.size + doubt / doubt.sum()) / 2
    numbers = (count * (mass.cumsum() - mass / 2)).astype(int)[ranks]
    return [np.flatnonzero(numbers == number) for number in np.unique(numbers)]


def _is_far(predicted: float, observed: float) -> bool:
    odds_gap = np.ptp(logit(np.clip([predicted, observed], 1e-9, 1 - 1e-9)))
    return abs(predicted - observed) >= _LEAST_GAP and odds_gap >= math.log(_LEAST_ODDS_RATIO)


def figure_text(study: Study, measure: str, value: float) -> str:
    """A measure's value as it is written everywhere, or nothing if it has none."""
    if not math.isfinite(value):
        return ""
    if measure == "spending":
        return study.money(value)
    if measure in _DECIMALS:
        return f"{value:z.{_DECIMALS[measure]}f}"
    return percent(value, decimals=1)


def span_text(study: Study, measure: str, low: float, high: float) -> str:
    """A measure's interval, or nothing if that has no width."""
    ends = [figure_text(study, measure, end) for end in (low, high)]
    return " to ".join(ends) if ends[0] != ends[1] else ""


def performance_texts(study: Study, table: pd.DataFrame) -> pd.DataFrame:
    """A performance table for reading: `measure`, `value`, `interval` and `meaning`."""
    rows = [
        (
            MEASURES[name].label,
            figure_text(study, name, value) or "not defined",
            span_text(study, name, low, high),
            MEASURES[name].meaning,
        )
        for name, value, low, high in table.itertuples()
    ]
    return pd.DataFrame(rows, columns=["measure", "value", "interval", "meaning"])


def decisions_text(study: Study, table: pd.DataFrame) -> str:
    """Say how many cases are acted on, and how many events that finds."""
    value = table["value"]
    if value["acted"] in (0, 1):
        return "Every held-out case got the same decision."
    return (
        f"The decision is to {study.action} for {_whole(value['acted'])} of cases. That takes in "
        f"{_whole(value['sensitivity'])} of the events, and {_whole(value['ppv'])} of those "
        "cases have the event."
    )


def miscalibration_text(calibration: pd.DataFrame) -> str:
    """Name the band whose risk is furthest off, or say nothing if none is."""
    off = calibration[calibration["off"]]
    if off.empty:
        return ""
    worst = off.iloc[int((off["observed"] - off["predicted"]).abs().argmax())]
    return (
        f"The risks cannot be taken at face value: cases that were given about "
        f"{_whole(worst['predicted'])} had {_whole(worst['observed'])} events. The saving "
        "allows for that, but recalibrate before quoting a risk to anyone."
    )


def calibration_text(calibration: pd.DataFrame) -> str:
    """Say whether the risks mean what they say."""
    return miscalibration_text(calibration) or (
        "In no band of risk is the event rate clearly far from the risk that was given."
    )


def _whole(share: float) -> str:
    return percent(share, decimals=0)
