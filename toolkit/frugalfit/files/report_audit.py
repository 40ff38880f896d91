"""A study's audit as the report gives it, with no cell quoted and no row named."""

import pandas as pd

from frugalfit.studies.study import Study
from frugalfit.wording import counted, quoted

# Kinds of audit finding that quote no cell. Any other kind is reworded, so a new check is private
# until it is listed here.
_SAFE_FINDINGS = {
    *("event", "groups", "prevalence", "few events", "leak", "duplicate", "collinear", "knots"),
    *("interaction", "empty", "date", "identifier", "repeated ids", "free text", "blank rows"),
    *("no price", "no costs", "no candidates", "over the cap", "price list", "dashes"),
    *("no result", "acknowledged"),
}
_REWORDED = {
    "separation": "{} separates the outcome, wholly or in part.",
    "rare level": "{} has a value that is in very few rows.",
    "stray text": "{} holds numbers, but for some text.",
    "missing code": "{} has a value far from all others.",
    "zeros": "{} has zeros that lie apart from its other values.",
    "limits": "{} has results that are given as limits.",
    "hidden rows": "The sheet has hidden or filtered rows.",
    "encoding": "The file is not in Unicode.",
    "outlier": "{} has values far from all others.",
    "integer codes": "{} has only a few whole numbers.",
    "merged spellings": "{} has several spellings of one value.",
    "constant": "{} is constant.",
    "unreadable": "{} cannot be read as numbers.",
    "repeated rows": "Some rows repeat earlier ones.",
    "title": "The file has a title above its header.",
    "unnamed column": "A column has no name.",
}


def shareable_audit(study: Study) -> pd.DataFrame:
    """The study's audit, reworded so that it quotes no cell and points to no row."""
    rows = [
        (x.severity, *_without_cell_values(study, x.kind, x.column, x.finding, x.action))
        for x in study.findings
        if x.severity != "acknowledged"
    ]
    return pd.DataFrame(rows, columns=["severity", "finding", "action"])


def _without_cell_values(
    study: Study, kind: str, column: str, finding: str, action: str
) -> tuple[str, str]:
    if kind in _SAFE_FINDINGS or (kind == "separation" and not column):
        return finding, action
    if kind == "missing":
        missing = study.table[column].isna()
        rows = counted(int(missing.sum()), "row")
        return f"{quoted(column)} is missing in {rows} ({missing.mean():.1%}).", action
    if kind == "missing outcome":
        rows = counted(len(study.sample.source) - study.y.size, "row")
        return f"The outcome is missing in {rows}.", action
    if kind in _REWORDED:
        return _REWORDED[kind].format(quoted(column)), action
    subject = f" of {quoted(column)}" if column else ""
    return f"There is a finding on the {kind}{subject}.", "The study's own audit has the details."
