"""A progress bar that leaves no trace, in a terminal or in a notebook."""

import sys
from typing import Any

from tqdm import tqdm

_LAYOUT = "{desc}: {percentage:3.0f}%|{bar}| {remaining} left"
_GONE = """<i class="ff-gone"></i><style>
.jp-OutputArea-child:has(.ff-gone),
.jp-Cell-outputWrapper:has(.ff-gone):not(:has(.jp-OutputArea-child ~ .jp-OutputArea-child)) {
  display: none }</style>"""
"""A notebook cannot remove one of a cell's outputs, and keeps a strip for an empty one."""


def in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class _NotebookLine:
    """An output that is rewritten in place. tqdm's own notebook bar needs ipywidgets."""

    encoding = "utf-8"

    def __init__(self) -> None:
        from IPython.display import display

        self._output = display({}, raw=True, display_id=True)

    def write(self, text: str) -> None:
        line = text.strip()
        self._output.update({"text/plain": line} if line else {"text/html": _GONE}, raw=True)


def progress_bar(label: str, fraction: float) -> Any:
    where = {"file": _NotebookLine(), "ncols": 70} if in_notebook() else {}
    return tqdm(desc=label, total=1.0, initial=fraction, bar_format=_LAYOUT, leave=False, **where)
