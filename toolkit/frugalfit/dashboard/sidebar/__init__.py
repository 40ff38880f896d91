"""What stands beside every page: the study, its payoffs and its prices."""

from frugalfit.dashboard.sidebar.sidebar import Sidebar

__all__ = ["Sidebar"]
