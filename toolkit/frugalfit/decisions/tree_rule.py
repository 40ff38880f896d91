"""A tree as a `Rule`."""

from dataclasses import replace
from typing import Any

from frugalfit.decisions.predictors import Condition as Condition
from frugalfit.decisions.predictors import Leaf as Leaf
from frugalfit.decisions.predictors import LeafPredictor
from frugalfit.decisions.predictors import leaf_indicators as leaf_indicators
from frugalfit.decisions.rule import Rule


class TreeRule(Rule):
    @classmethod
    def grown(cls, plain: Rule, leaves: tuple[Leaf, ...], log_odds: Any) -> Any:
        values = tuple(map(float, log_odds))
        return replace(plain, predictor=LeafPredictor(plain.encoding, leaves, values))
