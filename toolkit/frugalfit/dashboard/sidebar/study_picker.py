"""The choice of a study, and whether it has been saved."""

import param
from panel.custom import JSComponent

from frugalfit.dashboard.state import State
from frugalfit.dashboard.view import View
from frugalfit.dashboard.widgets.fields import choice_field
from frugalfit.dashboard.widgets.layout import html, in_line, stack, tag
from frugalfit.dashboard.work import save_button
from frugalfit.datasets.examples import EXAMPLES, example_titles


class LeaveGuard(JSComponent):
    """While `armed`, the browser asks before it closes or reloads the tab."""

    armed = param.Boolean(False)

    _esm = """
    export function render({model}) {
      const ask = (event) =>
        model.armed && !globalThis.frugalfitIsReloading && event.preventDefault()
      window.addEventListener("beforeunload", ask)
      model.on("remove", () => window.removeEventListener("beforeunload", ask))
    }"""


class StudyPicker(View):
    """Switches between the examples and the user's own studies, each as it was last edited."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        studies = state.studies
        self.field = choice_field(
            state, "Study", {"": studies.key}, lambda: studies.key, self._open
        )
        self._about = html()
        self.unsaved = html(align="center")
        self._saving = in_line(self.unsaved, save_button(state, "Save work", align="center"))
        self.guard = LeaveGuard(margin=0, height=0)
        about = stack(self._about, self.guard, gap=0)
        self.layout = stack(self.field, about, self._saving, gap=6)
        self.follow(self._draw, "changed", "fault", of=studies)

    def _open(self, key: str) -> None:
        self.state.study = self.state.studies.study(key)

    def _options(self) -> dict[str, str]:
        studies = self.state.studies
        options = dict[str, str]()
        for key, original in example_titles().items():
            title = studies.entries[key].study.title if key in studies.entries else original
            options[title if title and title not in options else f"{title} ({key})".strip()] = key
        own = {key: x.study for key, x in studies.entries.items() if key not in EXAMPLES}
        for number, (key, x) in enumerate(own.items(), 1):
            name = x.title or x.sample.source.file_name or x.outcome
            options[f"Your study{f' {number}' * (len(own) > 1)}: {name}"] = key
        return options

    def _draw(self) -> None:
        study = self.state.study
        studies = self.state.studies
        if (options := self._options()) != (widget := self.field.widget).options:
            widget.param.update(options=options, value=studies.key)
            widget.param.trigger("value")  # the browser knows it by its label, which may be new
        self.field.refresh()
        size = f"{study.y.size:,} rows, {int(study.y.sum()):,} with the event."
        own = "<p class='caption'><b>Upload your own table on the Data page.</b></p>"
        has_own = not set(studies.entries).issubset(EXAMPLES)
        self._about.object = tag("p", study.about or size, "caption") + own * (not has_own)
        self._saving.visible = studies.needs_saving(studies.current)
        risk = f" A reload would lose it. {studies.fault}" * bool(studies.fault)
        self.unsaved.object = tag("p", f"Not saved to a file.{risk}", "warning")
        self.guard.armed = any(map(studies.needs_saving, studies.entries.values()))
