"""A study as a prompt and a notebook show it."""

from frugalfit.display import percent, summary_html
from frugalfit.studies.parts import StudyParts
from frugalfit.wording import counted, listed


def size_text(study: StudyParts) -> str:
    """'303 rows, 139 events, 13 candidates'."""
    counts = {"row": study.y.size, "event": int(study.y.sum()), "candidate": len(study.candidates)}
    return ", ".join(counted(count, noun) for noun, count in counts.items())


def study_html(study: StudyParts) -> str:
    """The study's settings, and its audit."""
    facts = {
        "About": study.about,
        "Data": size_text(study),
        "Event": f"{study.outcome} is {study.event}",
        "Candidates": listed(study.candidates, most=30),
        "Cost of them all": study.money(study.costs.total(study.candidates)),
        "Payoffs": ", ".join(f"{name} {x}" for name, x in study.payoff_texts.items()),
        "Required": listed(study.required),
        "Excluded": listed(study.excluded),
        "Cost cap": "" if study.max_cost is None else study.money(study.max_cost),
        "Acts on at most": f"{percent(study.max_share)} of cases" if study.max_share else "",
        "Groups": study.groups or "",
        "Prevalence": percent(study.prevalence) if study.prevalence else "",
    }
    audit = study.audit[["severity", "finding", "action"]]
    return summary_html(study.title or "Study", facts, audit)
