"""A pathway as a flow chart in SVG. Each arrow is as wide as the share of cases that follow it."""

from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from frugalfit.display import money, percent
from frugalfit.errors import InputError
from frugalfit.svg import FONTS, Font, element, plain
from frugalfit.tables.disk import FilePath, write_atomically

if TYPE_CHECKING:
    from frugalfit.decisions.pathway import Pathway, Step

_WIDE = 680
"""In pixels: what fits between the margins of both A4 and Letter paper."""
_NARROW = 320
_MARGIN = 24
_PADDING = 12
# Shapes are tints of these, and text has the page's own colour, so one drawing suits any theme.
_MEASURE = "#2b8acb"
_DISMISS = "#009e73"
_ACT = "#d55e00"
_BADGE = "#14639e"
_INK = "#1c2630"

_TITLE = Font(20, bold=True)
_HEADING = Font(15, bold=True)
_BODY = Font(13.5)
_STRONG = Font(13.5, bold=True)
_FIGURE = Font(12, bold=True)
_SMALL = Font(12, muted=True)

_SWITCH = """
.flow-chart { container-type: inline-size }
.flow-chart svg { height: auto; margin: auto; max-width: 820px; width: 100% }
@container (max-width: 520px) {
  .flow-chart svg:first-of-type { display: none !important }
  .flow-chart svg:last-of-type { display: block !important; max-width: 400px }
}
"""


@dataclass(frozen=True, repr=False)
class FlowChart:
    """A pathway's flow chart. It shows itself in a notebook, and `save` writes it as SVG."""

    pathway: "Pathway"

    @property
    def svg(self) -> str:
        """The text of a file that needs no other: dark on white, and as wide as a page."""
        drawing = _Drawing(self.pathway, _WIDE)
        width = _WIDE + 2 * _MARGIN
        height = round(drawing.y) + 2 * _MARGIN
        paper = element("rect", x=-_MARGIN, y=-_MARGIN, width=width, height=height, fill="white")
        view = f"{-_MARGIN} {-_MARGIN} {width} {height}"
        return drawing.svg(paper, viewBox=view, width=width, height=height, color=_INK) + "\n"

    def save(self, path: FilePath) -> None:
        """Write the chart.

        Parameters
        ----------
        path : str or Path
            An .svg file.
        """
        if Path(path).suffix.lower() != ".svg":
            raise InputError(
                f"A flow chart is an SVG picture, so it cannot be called {Path(path).name}. End "
                "its name in .svg. For a PDF, print it from a browser."
            )
        write_atomically(path, self.svg)

    def html(self) -> str:
        """Markup for a page, in the page's colours. A narrow page gets a layout of its own."""
        pictures = ""
        for width, display in ((_WIDE, "block"), (_NARROW, "none")):
            drawing = _Drawing(self.pathway, width)
            view = f"-1 0 {width + 2} {drawing.y:.0f}"
            pictures += drawing.svg(viewBox=view, style=f"display:{display}")
        # Jupyter would otherwise typeset whatever stands between two dollar signs.
        classes = "flow-chart tex2jax_ignore mathjax_ignore"
        return f'<div class="{classes}"><style>{_SWITCH}</style>{pictures}</div>'

    _repr_html_ = html

    def __repr__(self) -> str:
        return f"<FlowChart>\n{self.pathway.instructions}"


class _Drawing:
    """Lays a chart out from the top down. `y` is how far it has come."""

    def __init__(self, path: "Pathway", width: int) -> None:
        self.y = 0.0
        self._path = path
        self._width = width
        self._parts: list[str] = []
        self._is_wide = width == _WIDE
        self._all_cases = 84 if self._is_wide else 32
        """The width of an arrow that every case follows."""
        self._flow = (width - self._all_cases) / 2
        """The left edge of the cases that are still undecided."""
        self._risk = "Weighted risk" if path.amounts else "Risk"
        self._percents = _whole_percents(path)
        self._title()
        for index, step in enumerate(path.steps):
            self._step(index, step)
            self._exits(index, step)
        self._totals()

    def svg(self, background: str = "", **attributes: Any) -> str:
        words = element("desc", escape(plain(self._path.instructions)))
        return element(
            "svg",
            words + background + "".join(self._parts),
            xmlns="http://www.w3.org/2000/svg",
            preserveAspectRatio="xMidYMin",
            role="img",
            aria_label="Flow chart of the pathway",
            font_family=FONTS,
            fill="currentColor",
            **attributes,
        )

    def _money(self, amount: float) -> str:
        return money(amount, self._path.currency)

    def _paragraph(self, font: Font, text: str, x: float = 0, room: float | None = None) -> None:
        lines = font.wrap(text, room or self._width)
        self._parts.append(font.draw(lines, x, self.y))
        self.y += len(lines) * font.leading

    def _title(self) -> None:
        path = self._path
        self._paragraph(_TITLE, path.title or f"Pathway for {path.outcome}")
        self.y += 2
        spending = f"Measuring costs {self._money(path.mean_spending)} a case"
        if len(path.steps) > 1:
            spending += f" on average, and {self._money(path.bills[-1])} at most"
        self._paragraph(_BODY, f"{spending}.")
        self.y += 14

    def _step(self, index: int, step: "Step") -> None:
        """A box with the step's price, its variables and its scale of risk."""
        top = self.y
        place = len(self._parts)
        right = self._width - _PADDING
        bills = [0.0, *self._path.bills]
        added = bills[index + 1] - bills[index]
        price = "+" * (index > 0) + self._money(added) if added else "free"
        prices = _HEADING.wrap(price, self._width / 2.5)
        self.y += _PADDING + 2
        self._parts += [
            element("circle", cx=_PADDING + 12, cy=self.y + 10, r=12, fill=_BADGE),
            _HEADING.draw([str(index + 1)], _PADDING + 12, self.y, "middle", fill="white"),
            _HEADING.draw(prices, right, self.y, "end"),
        ]
        below_price = self.y + len(prices) * _HEADING.leading
        reaching = sum(map(sum, self._percents[index:]))
        whom = f"{_share_text(reaching, step.share)} of cases" if index else "every case"
        heading = f"For {whom}, measure" if self._is_wide else whom.capitalize()
        heading = heading if step.variables else "Measure nothing"
        left = _PADDING + 32
        self._paragraph(_HEADING, heading, left, right - left - _HEADING.width(prices[0]) - 6)
        self.y = max(self.y, below_price) + 2
        if step.variables or self._path.amounts:
            left = left if self._is_wide else _PADDING
            self._names(step.variables, left, right)
            self._scale(step, left, right)
        self.y += _PADDING
        self._parts.insert(place, _box(0, top, self._width, self.y - top, _MEASURE, 0.06))

    def _names(self, names: tuple[str, ...], left: float, right: float) -> None:
        """Each name on a label of its own, in as many rows as they need."""
        x = right
        height = 2.0
        for name in names:
            lines = _BODY.wrap(name, right - left - 16) or [""]
            width = max(map(_BODY.width, lines)) + 16
            if x + width > right or len(lines) > 1:
                x = left
                self.y += height + 5
            height = len(lines) * _BODY.leading + 7
            size = {"width": width, "height": height, "rx": 6}
            self._parts += [
                element("rect", x=x, y=self.y, **size, fill=_MEASURE, fill_opacity=0.2),
                _BODY.draw(lines, x + width / 2, self.y + 3, "middle"),
            ]
            x = right if len(lines) > 1 else x + width + 5
        self.y += height

    def _scale(self, step: "Step", left: float, right: float) -> None:
        """Risk from 0 to 1, coloured by what follows from it, with the limits marked."""
        zero = f"{self._risk} 0"
        self.y += 8
        bar = self.y + _FIGURE.leading + 3
        self._parts += [
            _SMALL.draw([zero], left, bar - 5),
            _SMALL.draw(["100%"], right, bar - 5, "end"),
        ]
        start = left + _SMALL.width(zero) + 6
        end = right - _SMALL.width("100%") - 6
        low, high = (start + (end - start) * risk for risk in (step.low, step.high))
        for a, b, colour in ((start, low, _DISMISS), (low, high, _MEASURE), (high, end, _ACT)):
            self._parts.append(element("rect", x=a, y=bar, width=b - a, height=6, fill=colour))
        marks = {x: percent(r) for x, r in ((low, step.low), (high, step.high)) if 0 < r < 1}
        # Two labels that would touch move apart.
        overlap = sum(map(_FIGURE.width, marks.values())) / 2 + 8 - (high - low)
        shift = max(overlap, 0) / 2 * (len(marks) - 1)
        for (x, label), side in zip(marks.items(), (-1, 1), strict=False):
            self._parts += [
                element("rect", x=x - 0.75, y=bar - 3, width=1.5, height=12),
                _FIGURE.draw([label], x + side * shift, self.y - 1, "middle"),
            ]
        self.y = bar + 9

    def _exit_texts(
        self, index: int, step: "Step", room: float
    ) -> list[list[tuple[Font, list[str]]]]:
        """The wrapped paragraphs of the box that dismisses, and of the one that acts."""
        path = self._path
        low = percent(step.low)
        high = percent(step.high)
        limits = [f"{low} or less", f"above {high}"] if self._is_wide else [f"≤ {low}", f"> {high}"]
        limits = [f"{self._risk} {limit}" for limit in limits]
        if not (step.variables or path.amounts):
            limits = ["Every case"] * 2
        actions = path.no_action, path.action
        shares = map(_share_text, self._percents[index], (step.dismissed, step.acted))
        texts = []
        for limit, action, share in zip(limits, actions, shares, strict=True):
            paragraphs = (
                (_BODY, limit),
                (_HEADING if self._is_wide else _STRONG, action[:1].upper() + action[1:]),
                (_SMALL, f"{share} of all cases"),
            )
            texts.append([(font, font.wrap(text, room)) for font, text in paragraphs])
        return texts

    def _exits(self, index: int, step: "Step") -> None:
        """Below a step: dismissal to the left, action to the right, and the rest straight on."""
        path = self._path
        width = 204 if self._is_wide else 116
        possible = [step.low > 0, step.high < 1]
        if not (step.variables or path.amounts):  # all cases have one risk, and leave one way
            possible = [step.dismissed > step.acted, step.dismissed <= step.acted]
        texts = self._exit_texts(index, step, width - 14)
        heights = [sum(font.leading * len(lines) for font, lines in text) + 16 for text in texts]
        dismissed = step.dismissed * self._all_cases
        acted = step.acted * self._all_cases
        reaching = step.share * self._all_cases
        height = max(*heights, 1.25 * max(dismissed, acted) + 8)
        top = self.y + 14
        middle = top + height / 2
        right = self._width - width
        sides = [
            (0, _DISMISS, dismissed, self._flow + dismissed / 2, width),
            (right, _ACT, acted, self._flow + reaching - acted / 2, right),
        ]
        for k, (x, colour, thickness, source, tip) in enumerate(sides):
            if not possible[k]:
                continue
            self._parts += [
                _turning_arrow(source, self.y, tip, middle, thickness, colour),
                _box(x, top, width, height, colour, 0.13),
            ]
            y = middle - heights[k] / 2 + 8
            for font, lines in texts[k]:
                self._parts.append(font.draw(lines, x + width / 2, y, "middle"))
                y += font.leading * len(lines)
        bottom = top + height
        if index + 1 < len(path.steps):
            bottom += 28
            self._flow += dismissed
            self._onward(step, reaching - dismissed - acted, bottom)
        self.y = bottom

    def _onward(self, step: "Step", thickness: float, bottom: float) -> None:
        """The straight arrow of the cases that go on to the next step."""
        x = self._flow + thickness / 2
        half = max(thickness, 2) / 2
        length, barb = _arrowhead(half)
        outline = (
            f"M{x - half:.1f} {self.y:.1f}V{bottom - length - 1:.1f}h{-barb:.1f}"
            f"L{x:.1f} {bottom - 1:.1f}l{half + barb:.1f} {-length:.1f}h{-barb:.1f}V{self.y:.1f}Z"
        )
        label = "otherwise" if step.low > 0 or step.high < 1 else "always"
        self._parts += [
            element("path", d=outline, fill=_MEASURE, fill_opacity=0.8),
            _SMALL.draw([label], x + half + barb + 6, bottom - 22),
        ]

    def _totals(self) -> None:
        """The shares of each decision in all, and the notes on how to read the chart."""
        path = self._path
        acted = sum(step.acted for step in path.steps)
        self.y += 16
        rounded = sum(acting for _, acting in self._percents)
        decisions = (
            f"{path.no_action} {_share_text(100 - rounded, 1 - acted)}, "
            f"{path.action} {_share_text(rounded, acted)}"
        )
        self._paragraph(_BODY, f"In all: {decisions}.")
        self.y += 3
        is_flag = path.event.lower() in ("1", "true", "yes")
        event = f"of {path.outcome}" if is_flag else f"that {path.outcome} is {path.event}"
        meaning = (
            f"Risk is the chance {event}, given all that has been measured so far. An arrow's "
            "width is its share of the cases that the pathway was planned on."
        )
        if path.step_cost and len(path.steps) > 1:
            meaning += f" Each later price includes {self._money(path.step_cost)} for the step."
        weighting = path.steps[0].rule.weighting if path.amounts else ""
        for text in filter(None, (meaning, weighting, path.note, path.about)):
            self._paragraph(_SMALL, text)
            self.y += 4


def _whole_percents(path: "Pathway") -> list[tuple[int, int]]:
    """The cases that each step dismisses and acts on, rounded so that the chart adds up."""
    reaching = [*(round(100 * step.share) for step in path.steps), 0]
    percents = []
    for k, step in enumerate(path.steps):
        leaving = reaching[k] - reaching[k + 1]
        acted = round(leaving * step.acted / (step.acted + step.dismissed or 1))
        percents.append((leaving - acted, acted))
    return percents


def _share_text(rounded: int, share: float) -> str:
    """A rounded share, which reads as none or all only if it is."""
    if rounded == 0 and share > 1e-9:
        return "under 1%"
    return "over 99%" if rounded == 100 and share < 1 - 1e-9 else f"{rounded}%"


def _box(x: float, y: float, width: float, height: float, colour: str, tint: float) -> str:
    look = {"fill": colour, "fill_opacity": tint, "stroke": colour, "stroke_width": 1.5}
    return element("rect", x=x, y=y, width=width, height=height, rx=10, **look)


def _arrowhead(half: float) -> tuple[float, float]:
    """The length of an arrow's head, and how far it juts out, given half the arrow's width."""
    return 8 + 0.5 * half, 4 + 0.15 * half


def _turning_arrow(
    x: float, top: float, tip: float, y: float, thickness: float, colour: str
) -> str:
    """An arrow that goes down from (x, top), and turns to end at (tip, y)."""
    half = max(thickness, 2) / 2
    side = 1 if tip > x else -1
    length, barb = _arrowhead(half)
    neck = tip - side * (length + 1)
    inner = min(14, y - half - top, abs(neck - x) - half)
    outer = inner + 2 * half
    bend = y - half - inner
    outline = (
        f"M{x - side * half:.1f} {top:.1f}V{bend:.1f}"
        f"a{outer:.1f} {outer:.1f} 0 0 {int(side < 0)} {side * outer:.1f} {outer:.1f}"
        f"H{neck:.1f}v{barb:.1f}L{tip - side:.1f} {y:.1f}"
        f"L{neck:.1f} {y - half - barb:.1f}v{barb:.1f}"
        f"H{x + side * (half + inner):.1f}"
        f"a{inner:.1f} {inner:.1f} 0 0 {int(side > 0)} {-side * inner:.1f} {-inner:.1f}"
        f"V{top:.1f}Z"
    )
    return element("path", d=outline, fill=colour, fill_opacity=0.8)
