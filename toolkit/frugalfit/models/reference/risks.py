"""What a fitted reference model hands to the learners."""

from typing import NamedTuple

import numpy as np

_OUTCOME_WEIGHT = 0.5


class ReferenceFit(NamedTuple):
    """Each row's risk at the table's own event rate, and the trees' share of its log odds.

    `format_1` marks the plain logistic reference that files of format 1 were scored against.
    """

    risks: np.ndarray
    tree_share: float = 0.0
    format_1: bool = False

    def rule_targets(self, y: np.ndarray) -> np.ndarray:
        """What a flexible rule is fitted to: the risks, moved toward the outcomes.

        A row's trees never saw its outcome, and they blur sharp edges that the outcomes show.
        """
        return np.asarray(self.risks + _OUTCOME_WEIGHT * self.tree_share * (y - self.risks))
