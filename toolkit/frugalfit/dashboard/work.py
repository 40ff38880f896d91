"""The user's choices beside a study and its search: in saved work, and across a reload."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from frugalfit.dashboard.packing import Packer
from frugalfit.dashboard.state.choices import set_valid
from frugalfit.dashboard.state.edit_queue import warm_up
from frugalfit.dashboard.state.planning import settings_of_pathway
from frugalfit.dashboard.state.recipes import reason_to_ask
from frugalfit.dashboard.state.state import OUTPUTS, State
from frugalfit.dashboard.widgets.downloads import Download
from frugalfit.files import saving
from frugalfit.pathways.planned import PlannedPathway
from frugalfit.selection.result import Result
from frugalfit.studies.study import Study

_MODELS = ("selected", "pick")


def inputs(state: State) -> list[str]:
    """Name the state's parameters that the user sets."""
    return [name for name in state.param if name not in ("name", *OUTPUTS)]


def choices_of(state: State) -> dict[str, Any]:
    """Every choice but the study itself."""
    settings = {name: getattr(state, name) for name in inputs(state) if name != "study"}
    return {"settings": settings, "pages": state.choices.values()}


def restore(state: State, study: Study, result: Result | None, choices: Mapping[str, Any]) -> None:
    """Show a study with its choices. `result` may be from before the last edits of prices."""
    settings = {name: x for name, x in choices.get("settings", {}).items() if name in inputs(state)}
    models = {name: settings.pop(name) for name in _MODELS if name in settings}
    if result and result.applies_to(study):
        needs_labels = result.study is not study and result.study.price_key == study.price_key
        state.adopt(replace(result, study=study) if needs_labels else result)
        settings.pop("carried", None)  # the result has brought them, even those that no part holds
    state.ask_first = True
    set_valid(state, settings | {"study": study})
    known = set(study.scorable)
    set_valid(state, {key: x for key, x in models.items() if known.issuperset(x or ())})
    state.choices.restore(choices.get("pages", {}))
    state.notice = "" if state.settled else reason_to_ask(state.study, state.recipe)
    state.ask_first = bool(state.notice)


class OpenedWork(NamedTuple):
    """Saved work that has been read, with the dashboard's choices if a dashboard saved it."""

    work: Result | Study
    choices: dict[str, Any]
    faults: list[str]

    @classmethod
    def of(cls, work: saving.Work) -> "OpenedWork":
        """This reads any new cases, so call it in a thread if a page is open."""
        if isinstance(work, PlannedPathway):
            opened = cls.of(work.result)
            settings = opened.choices.get("settings", {}) | settings_of_pathway(work)
            return opened._replace(choices=opened.choices | {"settings": settings})
        study = warm_up(work.study if isinstance(work, Result) else work)
        if not (parts := saving.attachments_of(work)):
            return cls(work, {}, [])
        return cls(work, *Packer({"table": study.sample.source}).unpack(parts, "The saved work"))

    def show(self, state: State) -> None:
        work = self.work
        if isinstance(work, Result):
            restore(state, work.study, work, self.choices)
        else:
            restore(state, work, None, self.choices)
        state.studies.current.absent = dict(self.choices.get("absent", {}))
        state.studies.mark_saved()
        state.notice = " ".join([state.notice, *self.faults]).strip()


def saved_work(state: State) -> bytes:
    """Write the current study, its search and the choices, but none of the other studies."""
    work = state.result or state.study
    choices = choices_of(state) | {"absent": state.studies.current.absent}
    # Whoever opens the file stays where they are.
    choices["settings"].pop("page", None)
    choices["pages"].pop("DataPage", None)
    writers = Packer({"table": state.study.sample.source}).pack(choices)
    return saving.to_bytes(work, {name: write() for name, write in writers.items()})


def save_button(state: State, label: str, **params: Any) -> Download:
    return Download(
        label,
        f"work{saving.SUFFIX}",
        lambda: saved_work(state),
        state,
        on_sent=state.studies.mark_saved,
        **params,
    )
