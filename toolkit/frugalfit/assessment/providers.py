"""Comparing providers by observed and expected events, under a cheap model and the full one."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, logit

from frugalfit.assessment.analysis import Analysis
from frugalfit.assessment.funnel_limits import UpperTail, count_distributions, design_effects
from frugalfit.assessment.holdout.cases import outer_folds
from frugalfit.decisions.risks import risk_of
from frugalfit.errors import InputError
from frugalfit.models.learners.registry import make_learner
from frugalfit.models.means import FEWEST_GROUPS, shrink_means
from frugalfit.models.reference.blend import fit_reference
from frugalfit.selection.result import Result, need_result
from frugalfit.studies.study import Study
from frugalfit.tables.table import Table
from frugalfit.wording import counted, finite, known_names, listed, quoted

OUTER_LEVEL = 0.998
"""The coverage of a funnel plot's outer limits, about three standard deviations."""
_LEAST_RISK = 1e-12
"""Risks stay this far from 0 and 1, so that their log odds are finite."""
_FOLDS = 5


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ProviderComparison(Analysis):
    """Each provider's observed and expected events, under a cheap model and the full one.

    Attributes
    ----------
    table : pandas.DataFrame
        A row for each `model` ("cheap" or "full") and `provider`, in order of expected events.
        `ratio` is observed over expected, and `shrunk` pulls it toward the others'. `lower` and
        `upper` are its limits at `level`, and the outer pair those at 99.8%. `flag` is "high" or
        "low" beyond the first pair, and otherwise "as expected". `changed` says that the two
        models' flags differ.
    column : str
        The column that names the providers.
    variables : tuple of str
        What the cheap model buys.
    level : float
        The coverage of the inner limits.
    """

    title = "Providers compared"

    column: str
    variables: tuple[str, ...]
    level: float

    @property
    def flags(self) -> pd.DataFrame:
        """Each provider's cases and events, with its ratio and flag under both models."""
        by_provider = self.table.set_index("provider")
        cheap = by_provider[by_provider["model"] == "cheap"]
        full = by_provider[by_provider["model"] == "full"]
        flags = cheap[["cases", "observed"]].assign(
            ratio_cheap=cheap["ratio"],
            ratio_full=full["ratio"],
            flag_cheap=cheap["flag"],
            flag_full=full["flag"],
            changed=cheap["changed"],
        )
        return flags.sort_index().reset_index()

    @property
    def changes(self) -> pd.DataFrame:
        """The rows of `flags` on which the two models disagree."""
        flags = self.flags
        return flags[flags["changed"]].reset_index(drop=True)

    @property
    def headline(self) -> str:
        flags = self.flags
        cheap, full = ((flags[name] != "as expected").sum() for name in ("flag_cheap", "flag_full"))
        changed = flags.loc[flags["changed"], "provider"]
        return (
            f"Of {counted(len(flags), 'provider')}, the full model flags {full} and the cheap rule "
            f"{cheap}; chance alone would flag up to {len(flags) * (1 - self.level):.2g} on "
            "average. "
            + (f"The flag changes for {listed(changed)}." if len(changed) else "No flag changes.")
        )

    def _summary(self) -> pd.DataFrame:
        flags = self.flags
        flagged = flags["changed"] | (flags["flag_full"] != "as expected")
        return flags.iloc[np.lexsort((~flagged, ~flags["changed"]))]


def compare_providers(
    result: Result, column: str, *, model: int | Iterable[str] = 0, level: float = 0.95
) -> ProviderComparison:
    """Judge each provider by its events, against those that its cases' risks predict.

    That is done with a cheap rule and with the reference model of all the candidates, to show which
    flags change when the one replaces the other. Neither model uses `column` itself.

    Parameters
    ----------
    result : Result
        The search that gives the cheap rule.
    column : str
        The column of the study's table that names the providers, such as the hospital.
    model : int or iterable of str, default 0
        The cheap model, by rank or by its variables, as in `Result.rule`. The default is the best.
    level : float, default 0.95
        The coverage of the limits beyond which a provider is flagged, from 0.5 to 0.998.

    Returns
    -------
    ProviderComparison
        Its `flags` has a row for each provider, `changes` those on which the models disagree, and
        `table` all the figures. `plots.funnel` draws it.

    Examples
    --------
    >>> study = ff.example("heart")
    >>> study = study.replace(table=study.table.assign(site=np.arange(len(study.table)) % 3))
    >>> result = ff.search(study, evaluations=200, progress=False)
    >>> ff.compare_providers(result, "site").flags["cases"].tolist()
    [101, 101, 101]
    """
    need_result(result, "compare_providers")
    if not 0.5 <= finite(level, "level") <= OUTER_LEVEL:
        raise InputError(f"level is {level:g}. Give one from 0.5 to {OUTER_LEVEL}, such as 0.95.")
    study = result.study
    table = Table(study.table)
    column = _one_column(study, column)
    labels = table.labels(column).remove_unused_categories()
    rows = np.flatnonzero(labels.codes >= 0)
    providers = labels.codes[rows].astype(np.intp)
    y = study.y[rows]
    _check_providers(column, labels.categories.size, y)

    # A model that knew the provider would expect the very differences that are being sought.
    names = tuple(name for name in result.model(model).variables if name != column)
    others = tuple(name for name in study.candidates if name != column)
    cached = result.criterion.cached
    risks = {
        "cheap": cached(("cheap risks", names), lambda: _cheap_risks(result, names)),
        "full": cached(("full risks", others), lambda: _full_risks(result, others)),
    }
    groups = None if study.group_codes is None else study.group_codes[rows]
    parts = {
        name: _funnel_table(y, _calibrated(risk[rows], y), providers, groups, level)
        for name, risk in risks.items()
    }
    changed = parts["cheap"]["flag"] != parts["full"]["flag"]
    for name, part in parts.items():
        part.insert(0, "model", name)
        part.insert(1, "provider", labels.categories)
        part["changed"] = changed
    ordered = [part.sort_values("expected", kind="stable") for part in parts.values()]
    return ProviderComparison(
        study=study,
        table=pd.concat(ordered, ignore_index=True),
        notes=_notes(study, column, rows.size, labels.categories.size),
        column=column,
        variables=names,
        level=float(level),
    )


def _one_column(study: Study, column: str) -> str:
    names = known_names(column, tuple(study.table.columns), "column")
    if len(names) != 1 or names[0] == study.outcome:
        raise InputError(
            f"column={column!r} cannot name the providers. Give one column other than the "
            "outcome, such as the hospital."
        )
    return names[0]


def _check_providers(column: str, count: int, y: np.ndarray) -> None:
    if not 2 <= count <= y.size / 2:
        raise InputError(
            f"{quoted(column)} has {counted(count, 'value')} in {counted(y.size, 'row')}. Give a "
            "column that names two or more providers, most of them with several cases."
        )
    if y.sum() in (0, y.size):
        raise InputError(
            f"All the rows with a {quoted(column)} have the same outcome. Fill it in for the rest."
        )


def _notes(study: Study, column: str, rows: int, providers: int) -> tuple[str, ...]:
    notes = []
    if column in study.candidates:
        notes.append(f"{quoted(column)} is a priced variable, and was left out of both models.")
    if rows < study.y.size:
        notes.append(f"Left out: {counted(study.y.size - rows, 'row')} with no {quoted(column)}.")
    if providers < FEWEST_GROUPS:
        notes.append(f"There are no shrunken ratios, which need {FEWEST_GROUPS} providers.")
    if study.prevalence:
        notes.append(
            "Counts are at the table's event rate, not the population's. They compare fairly only "
            "if all providers were sampled alike."
        )
    return tuple(notes)


def _cheap_risks(result: Result, variables: tuple[str, ...]) -> np.ndarray:
    """The rule's risks. A classifier can learn its rows by heart, and so expect whatever
    happened; each row's risk then comes from a fit that did not see it."""
    study = result.study
    if isinstance(study.learner, str):
        return result.rule(variables).apply(Table(study.table)).risk
    folds = outer_folds(study, _FOLDS, 0)
    risks = np.empty(folds.size)
    for fold in range(folds.max() + 1):
        part = study.take(folds != fold)
        predictor = make_learner(part, None).fit(part, variables).predictor
        risks[folds == fold] = risk_of(predictor.log_odds(Table(study.table[folds == fold])))
    return risks


def _full_risks(result: Result, variables: tuple[str, ...]) -> np.ndarray:
    """The reference model's risks. It bends wherever a rule can, yet does not overfit."""
    study = result.study
    if result.criterion.reference is not None and variables == study.candidates:
        return result.criterion.reference.risks
    dropped = [name for name in study.candidates if name not in variables]
    excluded = [*study.arguments()["excluded"], *dropped]
    return fit_reference(study.replace(excluded=excluded, required=(), max_cost=None)).risks


def _calibrated(risks: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Shift the log odds, so that all providers together expect the events that they had."""
    log_odds = logit(risks.clip(_LEAST_RISK, 1 - _LEAST_RISK))
    rate = y.mean()
    shift = brentq(lambda shift: expit(log_odds + shift).mean() - rate, -60, 60)
    return np.asarray(expit(log_odds + shift).clip(_LEAST_RISK, 1 - _LEAST_RISK))


def _funnel_table(
    y: np.ndarray, risks: np.ndarray, providers: np.ndarray, groups: np.ndarray | None, level: float
) -> pd.DataFrame:
    """Each provider's ratio of observed to expected events, with its limits, p-value and flag."""
    cases = np.bincount(providers)
    observed = np.bincount(providers, y)
    expected = np.bincount(providers, risks)
    variance = np.bincount(providers, risks * (1 - risks))
    widening = np.ones(cases.size)
    if groups is not None:
        widening = np.sqrt(design_effects(y, risks, providers, groups))
    # Moving the count toward its expectation is the same test as widening the limits.
    discounted = observed + (expected - observed) * (1 - 1 / widening)
    tails = (1 - level) / 2, (1 - OUTER_LEVEL) / 2
    limits = np.empty((4, cases.size))
    one_sided_p = np.empty(cases.size)
    for batch, chances in count_distributions(risks, providers):
        above = UpperTail(chances)
        below = UpperTail(chances[:, ::-1])
        most = chances.shape[1] - 1
        one_sided_p[batch] = np.minimum(
            above.at(discounted[batch]), below.at(most - discounted[batch])
        )
        limits[::2, batch] = [most - below.limit(tail) for tail in tails]
        limits[1::2, batch] = [above.limit(tail) for tail in tails]
    limits = np.clip(expected + (limits - expected) * widening, 0, cases) / expected
    ratio = observed / expected
    shrunk = np.full(cases.size, np.nan)
    if cases.size >= FEWEST_GROUPS:
        shrunk = shrink_means(ratio, variance * (widening / expected) ** 2)["shrunk"].to_numpy()
    return pd.DataFrame(
        {
            "cases": cases,
            "observed": observed.astype(int),
            "expected": expected,
            "ratio": ratio,
            "shrunk": shrunk,
            **dict(zip(("lower", "upper", "outer_lower", "outer_upper"), limits, strict=True)),
            "p": np.minimum(2 * one_sided_p, 1),
            "flag": np.select(
                [one_sided_p >= tails[0], observed > expected], ["as expected", "high"], "low"
            ),
        }
    )
