"""What a search may spend."""

import math
import time


class Budget:
    """A number of evaluations, of seconds, or both. An evaluation is one subset on one split."""

    def __init__(self, evaluations: int | None, seconds: float | None = None) -> None:
        self.evaluations = math.inf if evaluations is None else evaluations
        self.seconds = seconds
        self.spent = 0
        self._began = time.monotonic()

    @property
    def fraction(self) -> float:
        """The share that is gone, of whichever limit is nearer."""
        used = self.spent / self.evaluations
        if self.seconds is None:
            return used
        return min(max(used, (time.monotonic() - self._began) / self.seconds), 1.0)

    @property
    def left(self) -> float:
        """Evaluations that remain; under a time limit, at the pace so far."""
        left = self.evaluations - self.spent
        if self.seconds is None or not self.spent:
            return left
        used = self.fraction
        return min(left, self.spent * (1 - used) / used)

    def charge(self, evaluations: int) -> bool:
        """Spend these evaluations, unless that would exceed the budget.

        The first are never too late, so that a slow start still ends with an answer.
        """
        late = self.seconds and self.spent and self.fraction >= 1
        if late or self.spent + evaluations > self.evaluations:
            return False
        self.spent += evaluations
        return True
