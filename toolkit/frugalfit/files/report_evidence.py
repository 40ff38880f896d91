"""What the report says of the held-out evidence, and of how it was obtained."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from frugalfit.assessment.holdout.assessment import Assessment
from frugalfit.assessment.holdout.decision_curve import decision_curve
from frugalfit.assessment.holdout.performance import (
    MEASURES,
    calibration_text,
    decisions_text,
    performance_texts,
)
from frugalfit.assessment.holdout.subgroups import FEWEST_CASES, Subgroups
from frugalfit.assessment.holdout.verdicts import basis_text
from frugalfit.decisions.policy import Policy
from frugalfit.display import percent
from frugalfit.errors import InputError
from frugalfit.studies.study import Study
from frugalfit.wording import counted, listed

_GROUPS_ACROSS = 4
_LEARNERS = {
    "points": "Points that add up to log odds, with bends and pairs where the data support them.",
    "linear": "Logistic regression on the declared terms.",
    "trees": "Boosted trees.",
    "classifier": "A scikit-learn classifier.",
}
_CRITERIA = {
    "reference": "against the risks of a reference model of all the candidates",
    "crossval": "by repeated cross-validation",
}
_EVALUATIONS = {
    "folds": "Internal. Every step, from filling blanks to choosing the cutoff, was repeated "
    "without each fold, and judged on that fold.",
    "period": "Temporal. Every step was repeated on the earlier cases, and judged on the later.",
    "test": "External. The finished rule was judged, unchanged, on a separate table.",
}


def evidence(assessment: Assessment, columns: Iterable[str]) -> dict[str, Any]:
    """The template's figures and sentences. A column that has no groups to compare is left out."""
    study = assessment.study
    subgroups = []
    for column in columns:
        with suppress(InputError):
            subgroups.append(assessment.by(column))
    return {
        "basis": basis_text(assessment),
        "decisions": decisions_text(study, assessment.performance),
        "calibration": calibration_text(assessment.calibration),
        "performance": performance_texts(study, assessment.performance),
        "per_thousand": _per_thousand(assessment),
        "curve": decision_curve(assessment),
        "subgroups": [(found, list(_group_tables(found))) for found in subgroups],
        "uneven": [found.headline for found in subgroups if found.is_uneven],
    }


def _per_thousand(assessment: Assessment) -> list[str]:
    """Hits, misses, false alarms and right dismissals among 1,000 cases."""
    cases = assessment.cases
    acted = assessment.chosen.flagged
    cells = [kind * chosen for kind in (cases.y, 1 - cases.y) for chosen in (acted, ~acted)]
    counts = 1000 * np.array([cases.weights @ cell for cell in cells])
    # The largest remainders round up, so that the four still add up to 1,000.
    whole = np.floor(counts).astype(int)
    whole[np.argsort(whole - counts, kind="stable")[: 1000 - whole.sum()]] += 1
    pairs = zip(counts, whole, strict=True)
    return [f"{count:.1g}" if count and not rounded else f"{rounded:,}" for count, rounded in pairs]


def _group_tables(found: Subgroups) -> Iterator[pd.DataFrame]:
    """Tables that fit the page, with a column for each group that is too large to reveal a case.

    A cell holds a figure and its interval.
    """
    texts = found.texts().query(f"cases >= {FEWEST_CASES}")
    columns = {}
    for group, rows in texts.groupby("group", sort=False):
        first = rows.iloc[0]
        cells = {"Cases": (f"{first['cases']:,}", counted(first["events"], "event"))}
        for row in rows.to_dict("records"):
            figure = row["value"] + "*" * row["differs"]
            cells[MEASURES[row["measure"]].label] = figure, row["interval"]
        columns[group] = cells
    table = pd.DataFrame(columns)
    for start in range(0, table.shape[1], _GROUPS_ACROSS):
        yield table.iloc[:, start : start + _GROUPS_ACROSS]


def data_facts(study: Study, policy: Policy, assessment: Assessment | None) -> dict[str, str]:
    """Labelled facts about the cases. Those that do not apply are left out."""
    events = int(study.y.sum())
    scarcer = min(events, study.y.size - events)
    blank = study.table[list(policy.variables)].isna().mean()
    gaps = listed((f"{name} {percent(share)}" for name, share in blank[blank > 0].items()), 30)
    missing = f"Of the chosen variables: {gaps}. Such cases were kept, and scored as the rule says."
    evaluation = f"{assessment.basis}. {_events_text(assessment.cases.y)}" if assessment else ""
    facts = {
        "Source": study.sample.source.file_name,
        "Outcome": f"The event is that {study.outcome} is {study.event}.",
        "Development": f"{counted(study.y.size, 'case')}. {_events_text(study.y)}",
        "Evaluation": evaluation,
        "Sample size": f"{counted(len(study.candidates), 'candidate')}, with "
        f"{scarcer / max(len(study.candidates), 1):,.1f} of the rarer outcome for each.",
        "Groups": f"Rows with one {study.groups} were kept together." if study.groups else "",
        "Missing data": missing if gaps else "None in the chosen variables.",
    }
    return {label: text for label, text in facts.items() if text}


def _events_text(y: np.ndarray) -> str:
    return f"Of these, {int(y.sum()):,} had the event ({percent(y.mean())})."


def method_facts(study: Study, is_pathway: bool, assessment: Assessment | None) -> dict[str, str]:
    """Labelled facts about the analysis. Those that do not apply are left out."""
    balance = "No resampling or reweighting. The payoffs set the threshold."
    if study.prevalence:
        balance = f"Risks and results are for a population with {percent(study.prevalence)} events."
    steps = " The steps, and the risks at which to stop, were planned likewise." * is_pathway
    facts = {
        "Model": _LEARNERS[study.learner_name],
        "Curves": listed((f"{x} ({count} knots)" for x, count in study.knots.items()), 100),
        "Interactions": listed(map(" × ".join, study.encoding.interactions), 100),
        "Selection": "The variables with the best expected payoff less their price, scored "
        f"{_CRITERIA[study.criterion]}.{steps}",
        "Cost cap": "" if study.max_cost is None else study.money(study.max_cost),
        "Capacity": f"At most {percent(study.max_share)} of cases." if study.max_share else "",
        "Class imbalance": balance,
        "Output": f"A risk, and the decision to {study.action} or not.",
        "Evaluation": _EVALUATIONS[assessment.held_out] if assessment else "None was made.",
    }
    return {label: text for label, text in facts.items() if text}
