"""The Select page."""

from frugalfit.dashboard.select_page.page import SelectPage

__all__ = ["SelectPage"]
