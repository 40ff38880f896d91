"""The report: one printable HTML page that needs no other file and holds no row of data."""

import math
import platform
import re
from collections.abc import Iterable, Iterator
from datetime import date
from html import escape
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from frugalfit.assessment.holdout.assessment import Assessment
from frugalfit.assessment.holdout.decision_curve import decision_curve
from frugalfit.assessment.holdout.subgroups import likely_subgroups
from frugalfit.decisions.flow_chart import FlowChart
from frugalfit.decisions.pathway import Step
from frugalfit.display import percent
from frugalfit.errors import InputError
from frugalfit.files.answer import (
    OWN_SCORE,
    SKIPPED,
    UTILITY,
    Answer,
    advice,
    answer,
    pathway_saving,
    try_assessing,
    unknown,
)
from frugalfit.files.report_audit import shareable_audit
from frugalfit.files.report_evidence import data_facts, evidence, method_facts
from frugalfit.files.summary import in_full, league_table
from frugalfit.pathways.planned import PlannedPathway
from frugalfit.scoring.pricing import DEFAULT_CUTOFF
from frugalfit.selection.baseline import Baseline
from frugalfit.selection.model import SubsetModel
from frugalfit.selection.result import Result
from frugalfit.selection.storage.records import splits_text
from frugalfit.tables.disk import FilePath, write_atomically
from frugalfit.wording import known_names

_LISTED_MODELS = 10
_PICTURE_WIDTH = 680
"""In pixels: what fits between the margins of both A4 and Letter paper."""
_LIBRARIES = ("frugalfit", "numpy", "pandas", "numba", "scipy")
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("frugalfit.files", ""),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
# Bokeh defines each of its objects where it first appears, so the order of keys must stay.
_TEMPLATES.policies["json.dumps_kwargs"] = {"sort_keys": False}


def _unbroken(text: str) -> str:
    """Escape text, and keep each minus sign on the line of its amount, lest a loss look a gain."""
    return re.sub(r"(?<![^ (])-\S*\d", r'<span class="unbroken">\g<0></span>', escape(text))


_TEMPLATES.filters["unbroken"] = _unbroken


class ReportPage(str):
    """HTML text, which is too long to echo at a prompt."""

    def __repr__(self) -> str:
        return f"<Report: {len(self):,} characters of HTML>"


class _EmbeddedPlot(NamedTuple):
    height: int
    drawing: Any


def report(
    result: Result | PlannedPathway,
    path: FilePath | None = None,
    *,
    model: int | Iterable[str] = 0,
    assessment: Assessment | bool = True,
    by: str | Iterable[str] | None = None,
    progress: bool = True,
) -> str:
    """Make a self-contained, printable HTML report of a search or a pathway.

    Its first page is for a manager. The rest follows the reporting items of TRIPOD+AI: the data,
    the methods, the rule and its held-out performance. It holds no row of data.

    Parameters
    ----------
    result : Result or Pathway
        The search to report, or a pathway, whose flow chart and steps take the place of the rule.
    path : str or path-like, optional
        An .html file to write the page to.
    model : int or list of str, default 0
        The model whose rule is reported, as in `Result.model`. Only the best has an assessment.
    assessment : Assessment or bool, default True
        The report leads with what to expect on new cases. True runs `assess` for that, and False
        leaves it out. An assessment of this result saves running it again, and is the way to
        report on a later period or another table.
    by : str or list of str, optional
        Columns whose groups to compare. By default, any with a name like sex, age or ethnicity.
    progress : bool, default True
        Show a progress bar while assessing.

    Returns
    -------
    str
        The page's HTML.

    Examples
    --------
    >>> result = ff.search(ff.example("heart"), evaluations=200, progress=False)
    >>> page = ff.report(result, "report.html", assessment=False)
    >>> "<h2>The rule</h2>" in page
    True
    """
    if not isinstance(result, Result | PlannedPathway):
        raise InputError(
            f"A report needs the result of a search, not {type(result).__name__}. A pathway must "
            "still have its search, as one from ff.pathway has."
        )
    is_pathway = isinstance(result, PlannedPathway)
    if is_pathway and not (isinstance(model, int) and model == 0):
        raise InputError("A pathway has no other model to report. Leave model out.")
    if path is not None and Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(
            f"A report is a web page, so it cannot be called {Path(path).name}. End its name in "
            ".html. For a PDF, print it from a browser."
        )
    if by is not None:
        source = assessment.source if isinstance(assessment, Assessment) else result.study.table
        by = known_names(by, tuple(source.columns), "by")
    best = (result.model() if isinstance(result, Result) else result).variables
    if isinstance(result, Result) and (chosen := result.model(model).variables) != best:
        page = report_page(result, SKIPPED, chosen)
    elif isinstance(assessment, bool):
        assessed = try_assessing(result, progress=progress) if assessment else SKIPPED
        page = report_page(result, assessed, by=by)
    elif (
        isinstance(assessment, Assessment)
        and assessment.applies_to(result.study)
        and assessment.variables == best
        and (assessment.fixed is not None) == is_pathway
        and (isinstance(result, Result) or assessment.score == result.utility)
    ):
        page = report_page(result, assessment, by=by)
    else:
        raise InputError(
            "That is not an assessment of this result at its present prices and payoffs. Give "
            "ff.assess(result), or leave it out."
        )
    if path is not None:
        write_atomically(path, page)
    return ReportPage(page)


def report_page(
    work: Result | PlannedPathway,
    assessment: Assessment | str,
    chosen: Iterable[str] | None = None,
    by: Iterable[str] | None = None,
) -> str:
    """Render the report, given the work's assessment or the reason why there is none.

    `chosen` are the variables of the model to report, if not the best. `by` is as in `report`.
    """
    path = work if isinstance(work, PlannedPathway) else None
    result = work.result if isinstance(work, PlannedPathway) else work
    study = result.study
    best = result.model()
    model = best if chosen is None else result.model(chosen)
    if model.variables == best.variables:
        said = answer(result, assessment, path)
    else:
        assessment = SKIPPED
        said = _chosen_answer(result, model)
    assessed = None if isinstance(assessment, str) else assessment
    columns = likely_subgroups(study) if by is None else by
    baseline = Baseline.of(result)
    return _TEMPLATES.get_template("report.html").render(
        study=study,
        model=model,
        rule=model.rule(),
        answer=said,
        chosen_rank=_rank(result, model),
        assessment=assessed,
        utility_defined=UTILITY,
        money=study.money,
        in_full=in_full,
        baseline=baseline,
        league=league_table(result, _LISTED_MODELS, baseline),
        prices=study.costs.table(),
        audit=shareable_audit(study),
        percent=percent,
        data_facts=data_facts(study, path or model.rule(), assessed),
        method_facts=method_facts(study, path is not None, assessed),
        evidence=evidence(assessed, columns) if assessed else None,
        provenance=dict(_provenance(result)),
        pictures=_embedded_plots(result, path or model, assessed, baseline.utility),
        pathway=path,
        **(_pathway_parts(path, assessed) if path else {}),
        library=_bokeh_scripts(),
    )


def _pathway_parts(path: PlannedPathway, assessment: Assessment | None) -> dict[str, Any]:
    return {
        "flow_chart": FlowChart(path).html(),
        # A hyphen may be left behind at the end of a line, so that a loss reads as a gain.
        "saving": pathway_saving(assessment, path).replace("-", "−") if assessment else "",
        "step_instructions": [_by_hand(path, step) for step in path.steps],
    }


def _by_hand(path: PlannedPathway, step: Step) -> str:
    """Say what follows a step, by its total of points if it has one."""
    rule = step.rule

    def limit(words: str, risk: float) -> str:
        if rule.amounts or not rule.has_points:
            kind = "weighted risk" if rule.amounts else "risk"
            return f"If the {kind} is {words.format(percent(risk))}"
        total = words.format(f"{math.log(risk / (1 - risk)):z.3f}")
        return f"If the total is {total} (a risk of {percent(risk)})"

    parts = [rule.units.strip()] if rule.units else []
    if 0 < step.high < 1:
        parts.append(f"{limit('above {}', step.high)}, {path.action}.")
    if 0 < step.low < step.high:
        parts.append(f"{limit('{} or less', step.low)}, {path.no_action}.")
    rest = path.action if step.high == 0 else path.no_action
    rest = "go on to the next step" if step.low < step.high else rest
    return " ".join([*parts, f"In every other case, {rest}."])


def _rank(result: Result, model: SubsetModel) -> int | None:
    """The model's place among those that are listed."""
    listed_models = result.top(_LISTED_MODELS)["variables"].tolist()
    return listed_models.index(model.variables) + 1 if model.variables in listed_models else None


def _chosen_answer(result: Result, model: SubsetModel) -> Answer:
    """The answer for a model that the user has preferred to the best."""
    study = result.study
    best = result.model()
    gap = best.utility - model.utility
    return Answer(
        advice(study, model.variables, model.cost, settled=True),
        unknown("This model was chosen by hand, and only the search's own choice is assessed."),
        findings=(
            f"The search's own choice: {advice(study, best.variables, best.cost, True)}",
            f"By {OWN_SCORE}, this model saves {study.money(abs(gap))} a case "
            f"{'less' if gap >= 0 else 'more'} than that one.",
        ),
        cautions=() if result.finished and not result.provisional else (result.status,),
    )


def _provenance(result: Result) -> Iterator[tuple[str, str]]:
    """Labelled facts about how the result was made."""
    recipe = result.recipe
    study = result.study
    yield "Search", result.status
    budget = {"evaluations": recipe.evaluations, "seconds": recipe.seconds}
    limits = " or ".join(f"{amount:,} {unit}" for unit, amount in budget.items() if amount)
    yield "Method", f"{recipe.method}, within {limits}" if limits else str(recipe.method)
    yield "Learner", study.learner if isinstance(study.learner, str) else repr(study.learner)
    yield "Criterion", study.criterion
    if study.criterion == "crossval":
        yield "Splits", splits_text(recipe.splits)
    yield "Cutoff", DEFAULT_CUTOFF if recipe.cutoff is None else str(recipe.cutoff)
    yield "Seed", str(recipe.seed)
    yield "Data fingerprint", study.fingerprint
    versions = [f"{name} {version(name)}" for name in _LIBRARIES]
    yield "Versions", ", ".join([*versions, f"Python {platform.python_version()}"])
    yield "Written", date.today().isoformat()


def _embedded_plots(
    result: Result,
    model: SubsetModel | PlannedPathway,
    assessment: Assessment | None,
    baseline: float,
) -> dict[str, _EmbeddedPlot]:
    import holoviews as hv
    from bokeh.embed import json_item

    from frugalfit import plots

    if isinstance(model, PlannedPathway):
        overlays = {
            "steps": plots.utility_by_steps(model, model.by_steps()["utility"].iloc[0]),
            "tradeoff": plots.mistakes_by_spending(model),
        }
    else:
        overlays = {
            "sizes": plots.utility_by_size(result, baseline=baseline),
            "frequencies": plots.frequencies(result),
            "cutoffs": plots.utility_by_cutoff(model, baseline),
        }
        if (rule := model.rule()).has_points and rule.variables:
            overlays["points"] = plots.points(rule, result.study.table)
    if assessment:
        overlays["expected"] = plots.expected_saving(assessment)
    if assessment and not (isinstance(model, PlannedPathway) and model.given):
        overlays["calibration"] = plots.calibration(assessment)
        overlays["decision_curve"] = plots.decision_curve(decision_curve(assessment))
        overlays["stability"] = plots.stability(assessment)
    pictures = {}
    for name, overlay in overlays.items():
        # A legend beside the axes leaves an SVG plot blank, so the captions do its work.
        figure = hv.render(overlay.opts(show_legend=False), backend="bokeh")
        # A browser prints what was drawn for the screen, and only SVG stays sharp on paper.
        figure.update(sizing_mode="fixed", width=_PICTURE_WIDTH, output_backend="svg")
        pictures[name] = _EmbeddedPlot(figure.height, json_item(figure, name))
    return pictures


def _bokeh_scripts() -> list[str]:
    from bokeh.resources import Resources

    return list(Resources("inline", components=["bokeh"], log_level="warn").js_raw)
