"""The explorer's pages. Each is imported on its first visit, since some take seconds to load."""

from pkgutil import resolve_name

from frugalfit.dashboard.view import Page

PAGES = {
    "Select": "select_page:SelectPage",
    "Optimizers": "optimizers.page:OptimizersPage",
    "Shrink": "shrink.page:ShrinkPage",
    "Trust": "trust.page:TrustPage",
    "Data": "data.page:DataPage",
}


def page_class(name: str) -> type[Page]:
    return resolve_name(f"frugalfit.dashboard.{PAGES[name]}")
