"""A result as text for a terminal, and as JSON for another program."""

import json
from collections.abc import Sequence
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from frugalfit.assessment.holdout.performance import MEASURES, performance_texts
from frugalfit.display import cutoff_text
from frugalfit.files.answer import Answer, answer
from frugalfit.files.printing import FORMAT, printable, records, strict_json
from frugalfit.selection.baseline import Baseline

if TYPE_CHECKING:
    from frugalfit.assessment.holdout.assessment import Assessment
    from frugalfit.assessment.holdout.cases import Estimate
    from frugalfit.assessment.holdout.subgroups import Subgroups
    from frugalfit.pathways.planned import PlannedPathway
    from frugalfit.selection.result import Result


def league_table(result: "Result", count: int, baseline: Baseline) -> pd.DataFrame:
    """The best `count` models, with what each saves against `baseline`, and every cell as text."""
    top = result.top(count)
    top = top.assign(saving=top["utility"] - baseline.utility)
    money = result.study.money
    amounts = {
        name: ["" if np.isnan(amount) else money(amount) for amount in top[name]]
        for name in ("saving", "se", "cost")
    }
    return pd.DataFrame(
        {
            "rank": [str(rank) for rank in top.index + 1],
            **amounts,
            "cutoff": [cutoff_text(cutoff) for cutoff in top["cutoff"]],
            "variables": [", ".join(names) or "(none)" for names in top["variables"]],
        }
    )


def as_text(
    result: "Result",
    assessment: "Assessment | str",
    count: int,
    path: "PlannedPathway | None" = None,
    subgroups: "Sequence[Subgroups]" = (),
) -> str:
    """The answer, the best `count` models and the rule, as `frugalfit select` prints them."""
    study = result.study
    parts = [
        f"{study.title}\n{study.about}".strip(),
        *_answer_paragraphs(answer(result, assessment, path)),
    ]
    if not isinstance(assessment, str):
        measures = performance_texts(study, assessment.performance)
        measures = measures.rename(columns={"interval": "95% interval"})
        parts.append(f"On {assessment.basis}\n{_aligned(measures, left=['measure', 'meaning'])}")
    parts += map(_subgroups_paragraph, subgroups)
    if path:
        parts += _pathway_paragraphs(path)
    elif result.ranking:
        rule, baseline = result.rule(), Baseline.of(result)
        parts += [
            f"The best models, by the search's own score per case, against {baseline.label}\n"
            f"{_aligned(league_table(result, count, baseline), left=['variables'])}",
            f"The rule, for the risk that {study.outcome} is {study.event}\n"
            f"{_rule_text(rule.table())}\n"
            f"{rule.instructions} {rule.note}".strip(),
        ]
    parts.append(f"{result.status} Seed {result.recipe.seed}.")
    return printable("\n\n".join(filter(None, parts)))


def _subgroups_paragraph(found: "Subgroups") -> str:
    table = found.starred().rename(columns=lambda x: MEASURES[x].short if x in MEASURES else x)
    return "\n".join([found.headline, _aligned(table.astype(str), left=["group"]), *found.notes])


def _pathway_paragraphs(path: "PlannedPathway") -> list[str]:
    study = path.study
    limits = path.by_steps()
    shown = {name: limits[name].map(study.money) for name in ("utility", "gain", "spending")}
    table = pd.DataFrame({"most steps": limits["limit"].astype(str), **shown})
    return [
        f"The pathway, for the risk that {study.outcome} is {study.event}\n{path.instructions}",
        f"What steps are worth, by the planner's own score per case\n{_aligned(table, left=[])}",
        *(
            f"The risk after step {number}, for {step.share:.0%} of cases\n"
            f"{_rule_text(step.rule.table())}"
            for number, step in enumerate(path.steps, 1)
        ),
        "Points add up to log odds: the risk is 1 / (1 + exp(-total))."
        * ("points" in path.steps[0].rule.table()),
    ]


def in_full(number: float) -> str:
    """A number with no exponent, for those who add up points by hand."""
    return np.format_float_positional(number, trim="-")


def _rule_text(table: pd.DataFrame) -> str:
    if "points" in table:
        table = table[["points", "item", "if_missing"]]
    table = table.rename(columns=lambda name: name.replace("_", " "))
    texts = table.map(lambda cell: cell if isinstance(cell, str) else in_full(cell))
    return _aligned(texts, left=list(table.select_dtypes(exclude="number").columns))


def _answer_paragraphs(words: Answer) -> list[str]:
    table = pd.DataFrame(words.figures, columns=["on new cases", "utility", "95% interval"])
    return [
        f"{words.headline}\n{words.expectation}".strip(),
        _aligned(table, left=["on new cases"]),
        "\n".join([*words.findings, *words.cautions, words.score]).strip(),
    ]


def _aligned(table: pd.DataFrame, left: list[str]) -> str:
    """Lay out a table of text, with the `left` columns flush left and no empty column."""
    columns = []
    for name in table.columns:
        cells = [name, *table[name]]
        if any(cells[1:]):
            align = str.ljust if name in left else str.rjust
            columns.append([align(cell, max(map(len, cells))) for cell in cells])
    return "\n".join("  ".join(("", *row)).rstrip() for row in zip(*columns, strict=True))


def as_json(
    result: "Result",
    assessment: "Assessment | str",
    count: int,
    path: "PlannedPathway | None" = None,
    subgroups: "Sequence[Subgroups]" = (),
) -> str:
    """The object that `frugalfit select --json` prints."""
    study = result.study
    return strict_json(
        {
            "format": FORMAT,
            "version": version("frugalfit"),
            "answer": str(answer(result, assessment, path)),
            "assessment": None if isinstance(assessment, str) else _assessment_record(assessment),
            "by": {found.column: records(found.table) for found in subgroups},
            "top": records(result.top(count)),
            "frequencies": result.frequencies(count).to_dict(),
            "rule": json.loads(result.rule().to_json()) if result.ranking else None,
            "pathway": path and path.to_data(),
            "method": result.method,
            "criterion": study.criterion,
            "learner": study.learner_name,
            "evaluations": result.evaluations,
            "seed": result.recipe.seed,
            "finished": result.finished,
            "rows": study.y.size,
            "events": int(study.y.sum()),
            "audit": records(study.audit),
        }
    )


def _assessment_record(assessment: "Assessment") -> dict[str, Any]:
    policies = records(assessment.table().replace([-np.inf, np.inf], np.nan))
    return {
        "utility": assessment.utility,
        "interval": [policies[0]["low"], policies[0]["high"]],
        "saving": _estimate_record(assessment.saving),
        "saving_in_folds": _estimate_record(assessment.saving_in_folds),
        "held_out": assessment.held_out,
        "performance": records(assessment.performance.reset_index()),
        "calibration": records(assessment.calibration),
        "policies": policies,
        "variables": assessment.chosen.variables,
        "nothing_variables": assessment.nothing.variables,
        "trees_gain": None if assessment.trees_gain is None else assessment.trees_gain.value,
        "trees_are_better": assessment.trees_are_better,
        "beats_nothing": assessment.beats_nothing,
        "rivals": assessment.rivals,
        "stability": assessment.stability.to_dict(),
        "cautions": assessment.cautions,
        "basis": assessment.basis,
    }


def _estimate_record(amount: "Estimate | None") -> dict[str, Any] | None:
    if amount is None:
        return None
    ends = [end if np.isfinite(end) else None for end in amount.interval]
    return {"value": amount.value, "interval": ends}
