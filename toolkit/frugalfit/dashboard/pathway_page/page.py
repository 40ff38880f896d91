"""The Pathway page: what to measure at each step, and what that saves."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd

from frugalfit import plots
from frugalfit.dashboard.pathway_page.step_editor import StepEditor
from frugalfit.dashboard.reports import pathway_report
from frugalfit.dashboard.use_page.state import score_with_pathway
from frugalfit.dashboard.view import Page
from frugalfit.dashboard.widgets.controls import button, field_grid
from frugalfit.dashboard.widgets.downloads import Download, require_current
from frugalfit.dashboard.widgets.editors.case_form import CaseForm
from frugalfit.dashboard.widgets.fields import Field, choice_field, number_field, within_bounds
from frugalfit.dashboard.widgets.formatting import next_step
from frugalfit.dashboard.widgets.headline import HEADLINE_CSS, audit_warnings, marked
from frugalfit.dashboard.widgets.layout import (
    RESULT_STYLES,
    card,
    dim_if_stale,
    hide_if_stale,
    html,
    in_line,
    side_by_side,
    stack,
    tag,
)
from frugalfit.dashboard.widgets.pictures import Picture
from frugalfit.dashboard.widgets.run_bar import RunBar
from frugalfit.files import answer
from frugalfit.pathways.options import MOST_STEPS
from frugalfit.pathways.planned import PlannedPathway

_LIMITS = (1, 2, 3, 4, 5)
_HELP = {
    "step_cost": "Of a second visit, or of waiting.",
    "max_mean_cost": "Per case, over all cases.",
}
_QUESTION = "Does every case need every measurement?"
_PURPOSE = (
    "A pathway measures something cheap, decides the clear cases, and buys more for the rest."
)


class PathwayPage(Page):
    """The dashboard's Pathway page: a flow chart of what to measure when, and what that saves.

    Its settings are the state's, so that other pages share them: `steps`, `step_cost`,
    `max_mean_cost`, `after` and `own_steps`, as described for `Explorer`.

    Parameters
    ----------
    state : Study or Explorer, optional
        A study to search, or an explorer to follow. By default, the heart example.
    **params
        The page's parameters. While `shown` is False, it draws nothing.

    Examples
    --------
    As the last line of a notebook cell, ``page`` displays it. A script has to wait.

    >>> heart = ff.example("heart")
    >>> page = ff.PathwayPage(heart.replace(excluded=heart.variables[5:]))
    >>> page.state.steps = 2
    >>> len(page.wait().steps) <= 2
    True
    """

    def build(self) -> list[Any]:
        state = self.state
        planning = self.planning = state.planning
        self._drawn: PlannedPathway | None = None
        self._plotted: tuple[PlannedPathway | None, pd.DataFrame | None] = None, None
        self.summary = html(css=HEADLINE_CSS, styles={"min-height": "84px"})
        self.warnings = html()
        tasks = planning.searching, planning.assessing, planning.comparing
        self.run_bar = RunBar(tasks, self.run, self._status, self.stop, self._is_finished)
        self.fields = self._fields()
        self.chart = html(styles=RESULT_STYLES)
        self.downloads = self._downloads()
        self.by_steps = Picture(
            "What further steps save",
            "Against the best fixed rule, by the planner’s own score, which tends to flatter.",
        )
        self.tradeoff = Picture(
            "Mistakes against spending",
            "What wrong decisions lose, by the same score. Lower and further left is better.",
        )
        self.editor = StepEditor(state)
        self.case = CaseForm()
        use = button("Score new cases", partial(score_with_pathway, state), variant="contained")
        use.visible = "page" in state.param
        files = in_line(use, *self.downloads.values(), wrap=True, styles={"gap": "8px"})
        self._tradeoff_card = card(self.tradeoff)
        gains = side_by_side((card(self.by_steps), 330), (self._tradeoff_card, 330))
        self._results = stack(
            side_by_side((card(self.chart, files, gap=12), 680), (stack(gains), 340)),
            side_by_side((stack(self.editor), 540), (stack(self.case), 330)),
            visible=False,
        )
        self.param.watch(self._want, "shown")
        self._want()
        self.follow(self._draw, "changed", of=planning)
        self.follow(self._draw, "running", "error", of=state.search)
        settings = stack(
            field_grid(*self.fields.values(), width=230), margin=(6, 0, 0, 0), max_width=780
        )
        return [card(self.summary, self.warnings, settings, self.run_bar), self._results]

    def run(self) -> None:
        """Plan from the result as it stands, even if its search is unfinished."""
        if self.state.result is None:
            self.state.run()
        else:
            self.planning.run()

    def stop(self) -> None:
        """Keep the answers so far, and work out no more."""
        self.planning.stop()

    def wait(self) -> PlannedPathway | None:
        """Block until every part of the page has its answer.

        Returns
        -------
        Pathway or None
            The one that is shown. It is None if there can be none, and the page then says why.
        """
        return self.planning.wait()

    def _want(self, *_: Any) -> None:
        self.planning.want(self, self.shown, in_full=True)

    def _fields(self) -> dict[str, Field]:
        state = self.state

        def write(name: str, value: float | None) -> None:
            parameter = state.param[name]
            if value is not None:
                value = within_bounds(parameter, float(value), str(parameter.label))
            setattr(state, name, parameter.default if value is None else value)

        def parts(name: str) -> tuple[Callable[[], Any], Callable[[Any], None]]:
            return partial(getattr, state, name), partial(write, name)

        limit = "Rounds of measuring, for any one case."
        fields = {
            "steps": choice_field(
                state, "Most steps", self._limits(), *parts("steps"), helper_text=limit
            )
        }
        for name, text in _HELP.items():
            label = str(state.param[name].label)
            fields[name] = number_field(state, label, *parts(name), optional=True, helper_text=text)
        return fields

    def _limits(self) -> dict[str, int]:
        limits = sorted({*_LIMITS, self.state.steps, MOST_STEPS})
        return {"Any number" if x == MOST_STEPS else str(x): x for x in limits}

    def _downloads(self) -> dict[str, Download]:
        state = self.state

        def chart() -> str:
            return plots.flow_chart(require_current(self.planning.pathway)).svg

        def saved() -> str:
            return require_current(self.planning.pathway).to_json()

        report = partial(pathway_report, state)
        return {
            "report": Download("Report (HTML)", "pathway.html", report, state),
            "print": Download("Print", "pathway.svg", chart, state, prints=True),
            "chart": Download("Chart (SVG)", "pathway.svg", chart, state),
            "pathway": Download("Pathway (JSON)", "pathway.json", saved, state),
        }

    def _is_finished(self) -> bool:
        return self.planning.assessment is not None and self.planning.tradeoff is not None

    def _status(self) -> str:
        planning = self.planning
        if planning.searching.running or planning.arranging.running:
            return "Planning the pathway…"
        if planning.assessing.running:
            return "Repeating the search and the planning on parts of the data…"
        if planning.comparing.running:
            return "Planning at other prices…"
        if self._is_finished() and (found := planning.assessment):
            return f"Finished: judged on {found.basis}."
        if self.state.search.running:
            return "Waiting for the search…"
        if self.state.study.payoffs is None:
            return "Waiting for the payoffs."
        return self.state.search.error or "Stopped. Press Run to go on with what has been found."

    def _summary(self, path: PlannedPathway | None) -> str:
        if path is None:
            return tag("h2", _QUESTION) + tag("p", _PURPOSE, "caption")
        mark = partial(marked, path.study)
        task = self.planning.assessing
        if found := self.planning.assessment:
            saving = answer.pathway_saving(found, path, mark)
        elif task.running:
            saving = mark("Working out what that saves on new cases…", "aside")
        else:
            saving = mark("What that saves on new cases is not known.", "aside")
        advice = answer.pathway_advice(path, mark)
        return f'<h2 class="many">{advice}</h2><p class="expectation">{saving}</p>'

    def _warnings(self) -> str:
        study = self.state.study
        notes = [next_step(study)]
        if reason := self.planning.arranging.error:
            notes.append(f"Your steps cannot be used, so the best pathway is shown. {reason}")
        if found := self.planning.assessment:
            notes += found.notes
        return "".join(tag("p", x, "warning") for x in notes if x) + audit_warnings(study)

    def _draw(self) -> None:
        planning = self.planning
        path = planning.pathway
        self.run_bar.refresh()
        self.fields["steps"].widget.options = self._limits()
        for field in self.fields.values():
            field.refresh()
        self.summary.object = self._summary(path)
        warnings = self._warnings()
        self.warnings.param.update(object=warnings, visible=bool(warnings))
        for download in self.downloads.values():
            download.disabled = path is None
        self.editor.draw()
        # Even if planning fails, since the cause may be a setting in the editor.
        self._results.visible |= bool(path or planning.searching.error)
        if path and path is not self._drawn:
            self._drawn = path
            self.chart.object = plots.flow_chart(path).html()
            fixed = path.by_steps()["utility"].iloc[0]
            self.by_steps.show(plots.utility_by_steps(path, fixed).opts(height=300), path.currency)
        self.case.show(path)
        self._draw_tradeoff(path, planning.tradeoff)
        # While a pathway of the same table is on its way, the last one stays, dimmed.
        is_coming = self.state.search.running or any(task.running for task in planning.tasks)
        last = self._drawn and self._drawn.study.sample.source
        is_dimmed = path is None and is_coming and last is self.state.study.sample.source
        dim_if_stale(self._results, stale=is_dimmed)
        hide_if_stale(self._results, stale=path is None and not is_dimmed)

    def _draw_tradeoff(self, path: PlannedPathway | None, table: pd.DataFrame | None) -> None:
        last_path, last_table = self._plotted
        if path and table is not None and (path is not last_path or table is not last_table):
            self._plotted = path, table
            drawing = plots.mistakes_by_spending(path, table).opts(height=300)
            self.tradeoff.show(drawing, path.currency)
        hide_if_stale(self._tradeoff_card, stale=path is not None and table is None)
