"""SVG elements, and text that is measured and wrapped without a browser."""

import re
import unicodedata
from html import escape
from typing import Any, NamedTuple

FONTS = "Helvetica, Arial, 'Liberation Sans', sans-serif"
"""They share their widths, which `Font.width` approximates from above."""
_EMS = {
    **dict.fromkeys("ijl.,:;'!|I ", 0.28),
    **dict.fromkeys("ftr()[]/-", 0.34),
    **dict.fromkeys("cksvxyzJ", 0.51),
    **dict.fromkeys("mwMW%&", 0.92),
    "@": 1.02,
}


def element(name: str, content: str = "", /, **attributes: Any) -> str:
    """An element around markup. Underscores in the attributes' names become hyphens."""
    written = "".join(
        f' {key.replace("_", "-")}="{round(x, 2) if isinstance(x, float) else escape(str(x))}"'
        for key, x in attributes.items()
    )
    return f"<{name}{written}>{content}</{name}>"


def plain(text: str) -> str:
    """Text on one line, without the control characters that XML forbids."""
    forbidden = r"[\x00-\x20\ud800-\udfff\ufffe\uffff]+"
    return re.sub(forbidden, " ", text).strip()


def _ems(character: str) -> float:
    if character.isascii():
        return _EMS.get(character, 0.73 if character.isupper() else 0.57)
    if unicodedata.combining(character):
        return 0.0
    if unicodedata.east_asian_width(character) in "WF":
        return 1.25 if unicodedata.category(character) == "So" else 1.0
    return 0.9 if character.isupper() else 0.7


class Font(NamedTuple):
    """A size in pixels, and a weight. Text takes the colour of whatever surrounds the picture."""

    size: float
    bold: bool = False
    muted: bool = False

    @property
    def leading(self) -> float:
        """The height of a line."""
        return 1.3 * self.size

    def width(self, text: str) -> float:
        return sum(map(_ems, text)) * self.size * (1.09 if self.bold else 1.0)

    def wrap(self, text: str, room: float) -> list[str]:
        """Break text after spaces and underscores, and inside any word that is too long."""
        lines = [""]
        for word in re.split(r"(?<=[ _])", plain(text)):
            for piece in word if self.width(word.rstrip()) > room else [word]:
                if lines[-1] and self.width((lines[-1] + piece).rstrip()) > room:
                    lines.append("")
                lines[-1] += piece
        return [line.strip() for line in lines if line.strip()]

    def draw(
        self, lines: list[str], x: float, top: float, anchor: str = "start", **attributes: Any
    ) -> str:
        """Lines of text, escaped, from `top` down."""
        look: dict[str, Any] = {"font_size": self.size, "text_anchor": anchor}
        look |= {"font_weight": "bold"} if self.bold else {}
        look |= {"fill_opacity": 0.75} if self.muted else {}
        baseline = top + self.size
        return "".join(
            element("text", escape(line), x=x, y=baseline + k * self.leading, **look | attributes)
            for k, line in enumerate(lines)
        )
