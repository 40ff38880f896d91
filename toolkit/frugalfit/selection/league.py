"""The league table: the best models that a search has met."""

import math

LEAGUE_SIZE = 20


class League:
    """Keeps the best few subsets. A member that is scored again has its estimates pooled."""

    def __init__(self) -> None:
        self.utilities: dict[int, float] = {}
        self.last: int | None = None
        """The member that the next entrant would replace, once the table is full."""
        self.bar = -math.inf
        """The utility that an entrant must beat."""
        self._visits: dict[int, int] = {}

    def offer(self, subset: int, utility: float, pooled: bool) -> None:
        """`pooled` says that this estimate is from new splits, and so adds to an earlier one."""
        utilities = self.utilities
        if subset in utilities:
            self._visits[subset] = self._visits[subset] + 1 if pooled else 1
            utilities[subset] += (utility - utilities[subset]) / self._visits[subset]
        elif utility > self.bar:
            if self.last is not None:
                del utilities[self.last], self._visits[self.last]
            utilities[subset], self._visits[subset] = utility, 1
        else:
            return
        if len(utilities) == LEAGUE_SIZE:
            self.last = min(utilities, key=utilities.__getitem__)
            self.bar = utilities[self.last]

    def table(self) -> list[int]:
        return sorted(self.utilities, key=self.utilities.__getitem__, reverse=True)
