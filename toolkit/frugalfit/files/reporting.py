"""One HTML page that tells a result's whole story, and needs nothing else to be read or printed."""

import platform
from collections.abc import Iterator
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from frugalfit.assessment.holdout.assessment import Assessment
from frugalfit.errors import InputError
from frugalfit.files.answer import SKIPPED, UTILITY, answer, try_assessing
from frugalfit.files.disclosure import shareable_audit
from frugalfit.files.summary import league_table
from frugalfit.scoring.pricing import DEFAULT_CUTOFF
from frugalfit.selection.model import SubsetModel
from frugalfit.selection.result import Result
from frugalfit.selection.storage.records import splits_text
from frugalfit.studies.study import Study
from frugalfit.tables.disk import FilePath, write_atomically
from frugalfit.wording import counted, listed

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


class ReportPage(str):
    """HTML text, which is too long to echo at a prompt."""

    def __repr__(self) -> str:
        return f"<Report: {len(self):,} characters of HTML>"


class _Picture(NamedTuple):
    height: int
    drawing: Any


def report(
    result: Result,
    path: FilePath | None = None,
    *,
    assessment: Assessment | bool = True,
    progress: bool = True,
) -> str:
    """The result as a self-contained, printable HTML page, also written to `path` if given.

    It holds the answer, the rule, the inputs, the audit and the versions, but no row of data.
    It leads with what to expect on new cases, so it assesses the result, unless `assessment` is
    one that was made already, or False.
    """
    if not isinstance(result, Result):
        raise InputError(f"A report needs the result of a search, not {type(result).__name__}.")
    if path is not None and Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(
            f"A report is a web page, so it cannot be called {Path(path).name}. End its name in "
            ".html. For a PDF, print it from a browser."
        )
    if isinstance(assessment, bool):
        made = try_assessing(result, progress=progress) if assessment else SKIPPED
        page = report_page(result, made)
    elif (
        isinstance(assessment, Assessment)
        and assessment.applies_to(result.study)
        and assessment.variables == result.model().variables
    ):
        page = report_page(result, assessment)
    else:
        raise InputError(
            "That is not an assessment of this result at its present prices and payoffs. Give "
            "ff.assess(result), or leave it out."
        )
    if path is not None:
        write_atomically(path, page)
    return ReportPage(page)


def report_page(result: Result, assessment: Assessment | str) -> str:
    """`assessment` is that of this result, or the reason why there is none."""
    study = result.study
    model = result.model()
    assessed = None if isinstance(assessment, str) else assessment
    return _TEMPLATES.get_template("report.html").render(
        study=study,
        model=model,
        rule=model.rule(),
        answer=answer(result, assessment),
        assessment=assessed,
        utility_defined=UTILITY,
        money=study.money,
        league=league_table(result, _LISTED_MODELS),
        prices=study.costs.table(),
        audit=shareable_audit(study),
        inputs={label: text for label, text in _inputs(study) if text},
        provenance=dict(_provenance(result)),
        pictures=_pictures(result, model, assessed),
        library=_drawing_library(),
    )


def _inputs(study: Study) -> Iterator[tuple[str, str]]:
    yield "Data", study.sample.source.file_name
    yield "Rows", f"{study.y.size:,}, with {counted(int(study.y.sum()), 'event')}"
    yield "Event", f"{study.outcome} is {study.event}"
    yield "Prevalence", f"{100 * study.prevalence:g}%" if study.prevalence else ""
    yield "Groups", study.groups or ""
    yield "Cost cap", "" if study.max_cost is None else study.money(study.max_cost)
    yield "Curves", listed((f"{x} ({count} knots)" for x, count in study.knots.items()), 100)
    yield "Interactions", listed(map(" × ".join, study.encoding.interactions), 100)


def _provenance(result: Result) -> Iterator[tuple[str, str]]:
    recipe, study = result.recipe, result.study
    yield "Search", result.status
    budget = {"evaluations": recipe.evaluations, "seconds": recipe.seconds}
    limits = " or ".join(f"{amount:,} {unit}" for unit, amount in budget.items() if amount)
    yield "Method", f"{recipe.method}, within {limits}" if limits else str(recipe.method)
    yield "Criterion", study.criterion
    if study.criterion == "crossval":
        yield "Splits", splits_text(recipe.splits)
    yield "Cutoff", DEFAULT_CUTOFF if recipe.cutoff is None else str(recipe.cutoff)
    yield "Seed", str(recipe.seed)
    yield "Data fingerprint", study.fingerprint
    versions = [f"{name} {version(name)}" for name in _LIBRARIES]
    yield "Versions", ", ".join([*versions, f"Python {platform.python_version()}"])
    yield "Written", date.today().isoformat()


def _pictures(
    result: Result, model: SubsetModel, assessment: Assessment | None
) -> dict[str, _Picture]:
    import holoviews as hv
    from bokeh.embed import json_item

    from frugalfit import plots
    from frugalfit.plots.trust import expected_utility, stability

    overlays = {
        "sizes": plots.utility_by_size(result),
        "frequencies": plots.frequencies(result),
        "cutoffs": plots.utility_by_cutoff(model),
    }
    if assessment:
        overlays |= {"expected": expected_utility(assessment), "stability": stability(assessment)}
    pictures = {}
    for name, overlay in overlays.items():
        # A key beside the axes leaves an SVG picture blank, so the captions stand in for keys.
        figure = hv.render(overlay.opts(show_legend=False), backend="bokeh")
        # A browser prints what was drawn for the screen, and only SVG stays sharp on paper.
        figure.update(sizing_mode="fixed", width=_PICTURE_WIDTH, output_backend="svg")
        pictures[name] = _Picture(figure.height, json_item(figure, name))
    return pictures


def _drawing_library() -> list[str]:
    from bokeh.resources import Resources

    return list(Resources("inline", components=["bokeh"], log_level="warn").js_raw)
