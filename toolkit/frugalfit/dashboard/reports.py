"""The reports that the pages download, with whatever has been assessed so far."""

from frugalfit.dashboard.state import State
from frugalfit.dashboard.widgets.downloads import require_current
from frugalfit.files.reporting import report_page

_NOT_YET = "It had not been worked out when this was written."


def rule_report(state: State) -> str:
    """The report on the selected model."""
    assessment = state.assessment or state.assessing.error or _NOT_YET
    return report_page(require_current(state.result), assessment, state.selected, state.subgroups)


def pathway_report(state: State) -> str:
    planning = state.planning
    assessment = planning.assessment or planning.assessing.error or _NOT_YET
    return report_page(require_current(planning.pathway), assessment, by=state.subgroups)
