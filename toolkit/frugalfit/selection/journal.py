"""The utilities that a run has measured, by which it can be replayed exactly and with no fit."""

from array import array
from collections.abc import Sequence

from frugalfit.runs.jobs import Steps


class Journal:
    def __init__(self, earlier: Sequence[float] = ()) -> None:
        self.entries, self._read = array("d", earlier), 0

    def recall(self, count: int, measuring: Steps[list[float]]) -> Steps[list[float]]:
        """The next `count` utilities. `measuring` runs only once the earlier ones are used up."""
        start = self._read
        if start == len(self.entries):
            self.entries.extend((yield from measuring))
        self._read += count
        return self.entries[start : self._read].tolist()
