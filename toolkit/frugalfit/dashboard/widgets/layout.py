"""The dashboard's theme, and its text panes, cards, rows and columns."""

from html import escape
from importlib.resources import files
from typing import Any

import panel as pn

TEXT_CSS = (files(__package__) / "text.css").read_text("utf-8")

# A column keeps an unseen button after its last item, which would earn a gap of its own.
_NO_SCROLL_BUTTON = ".scroll-button { display: none }"

_SHARED = {
    "components": {"MuiDrawer": {"styleOverrides": {"paper": {"backgroundImage": "none"}}}},
    "shape": {"borderRadius": 8},
    "typography": {"fontSize": 13, "button": {"textTransform": "none", "fontWeight": 700}},
}
THEME = {
    "light": _SHARED | {"palette": {"primary": {"main": "#14639e"}}},
    "dark": _SHARED | {"palette": {"primary": {"main": "#6bb6ea"}}},
}
ON_A_PHONE = "@media (max-width: 599px)"
_NARROW_TABS = {"& .MuiTab-root": {"minWidth": 0, "paddingInline": "8px"}}
STEP_TABS_SX = {ON_A_PHONE: _NARROW_TABS}
HEADER_SX = {
    "& .MuiAppBar-root": {"background": "#12456d", "color": "white", "boxShadow": "none"},
    ON_A_PHONE: {"& .MuiAppBar-root .title": {"display": "none"}},
}
TABS_SX = {
    "maxWidth": "calc(100vw - 270px)",  # tabs scroll only once their width is limited
    ON_A_PHONE: {"marginLeft": "-32px", "maxWidth": "calc(100vw - 105px)", **_NARROW_TABS},
    "& .MuiTab-root": {"color": "#fffb", "fontSize": 14},
    "& .MuiTab-root.Mui-selected": {"color": "white"},
}

DIMMED_IF_STALE = {"opacity": "var(--stale-opacity, 1)", "transition": "opacity 0.1s 0.1s"}
RESULT_STYLES = {"visibility": "var(--results, visible)"} | DIMMED_IF_STALE
"""The styles of anything that shows a result."""
STALE_STYLES = {"--stale-opacity": "0.3", "--if-stale": "block", "--if-current": "none"}
"""Set around results while an edit is on its way, these mark them all as out of date."""


def hide_if_stale(layout: pn.Column, stale: bool) -> None:
    """Hide the results in a layout, and keep their frames and titles in place."""
    layout.styles = layout.styles | {"--results": "hidden" if stale else "inherit"}


def dim_if_stale(layout: pn.viewable.Layoutable, stale: bool) -> None:
    """Dim the results in a layout, and mark them as out of date."""
    # The browser keeps a custom property that is merely left out.
    marks = STALE_STYLES if stale else dict.fromkeys(STALE_STYLES, "inherit")
    layout.styles = layout.styles | marks


def load_extensions() -> None:
    """Load all of Panel's scripts inline, so that a notebook needs no network."""
    pn.extension(inline=True)


def icon(path: str) -> str:
    """An SVG icon. Named icons need a font, which a notebook lacks when offline."""
    return f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24"><path d="{path}"/></svg>'


class _HtmlPane(pn.pane.HTML):
    def _update(self, ref: str, model: Any) -> None:
        # Panel would send the stylesheets again too, which a notebook would then ask a CDN for.
        properties = self._get_properties(model.document)
        model.update(**{name: x for name, x in properties.items() if name != "stylesheets"})


def html(markup: str = "", css: str = "", **params: Any) -> pn.pane.HTML:
    """A pane that knows the classes of text.css and of `css`. Escape any user's text in it."""
    usual = {"sizing_mode": "stretch_width", "margin": 0, "disable_math": True}
    return _HtmlPane(markup, stylesheets=[TEXT_CSS + css], **usual | params)


def tag(name: str, text: str, style: str = "") -> str:
    """Text, escaped, in an element with a class from text.css."""
    return f'<{name} class="{style}">{escape(text)}</{name}>'


def heading(title: str, caption: str) -> str:
    return tag("h3", title) + tag("p", caption, "caption")


def stack(*items: Any, gap: int = 12, **params: Any) -> pn.Column:
    styles = {"gap": f"{gap}px", "min-width": "0"} | params.pop("styles", {})
    usual = {"sizing_mode": "stretch_width", "stylesheets": [_NO_SCROLL_BUTTON]}
    return pn.Column(*items, styles=styles, **usual | params)


def card(*items: Any, gap: int = 8, **params: Any) -> pn.Column:
    edge = {"border": "1px solid #8884", "border-radius": "10px"}
    return stack(*items, gap=gap, styles=edge | {"padding": "14px 16px"}, **params)


def in_line(*items: Any, wrap: bool = False, **params: Any) -> pn.Row:
    styles = {"gap": "12px", "align-items": "center", "flex-wrap": "wrap" if wrap else "nowrap"}
    # Panel would give it the least width of all its fixed items side by side.
    styles |= {"min-width": "0"} | params.pop("styles", {})
    return pn.Row(*items, sizing_mode="stretch_width", styles=styles, **params)


def growing(item: pn.Column, width: int, align: str = "center") -> pn.Column:
    """Let an item of a wrapping row grow, and take a new line rather than go below `width`."""
    rules = f"flex: {width} 1 {width}px !important; align-self: {align} !important"
    item.stylesheets = [*item.stylesheets, f":host {{ {rules}; height: auto !important }}"]
    return item


def scrolling(item: Any, least_width: int) -> pn.Column:
    """Scroll an item sideways rather than let it go below a width."""
    # Panel would pass the parameter `min_width` on to every layout around it.
    wide = stack(item, styles={"min-width": f"{least_width}px"})
    return stack(wide, styles={"overflow-x": "auto", "overflow-y": "hidden"})


def side_by_side(*columns: tuple[pn.Column, int], gap: int = 12) -> pn.Row:
    """Lay out (column, least width) pairs. They grow in proportion, or wrap if short of room."""
    items = (growing(item, width, "stretch") for item, width in columns)
    return in_line(*items, wrap=True, styles={"gap": f"{gap}px"})
