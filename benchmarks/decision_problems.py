"""The problems of the decision benchmark, and their truths.

Methods are tuned on DEVELOPMENT, and never on REPORTING or these real tables, which only judge
them. All prices but heart's are invented.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

import frugalfit as ff
from frugalfit.datasets.cases import SimulatedCases
from frugalfit.models.reference.blend import ReferenceFit
from frugalfit.scoring.criteria import make_criterion
from frugalfit.scoring.tallies import Tallies
from frugalfit.selection.recipe import Recipe
from frugalfit.tables.table import Table

TRUTH_ROWS, TRUTH_SEED = 100_000, 1_000_000
SEARCHED_ROWS = 10_000
FINALISTS, POINTS_FINALISTS, TREES_FINALISTS = 150, 12, 2
STRONGEST = 6
"""Subsets of up to this many of a simulation's strongest variables are finalists too."""


@dataclass(frozen=True)
class Problem:
    """`effects` is a kind of simulated effect, or the name of a population of its own."""

    effects: str
    variables: int
    rate: float
    rows: int
    seed: int = 0
    mixed_signs: bool = False
    """Correlated variables push opposite ways as often as the same way."""

    def __str__(self) -> str:
        kind = self.effects.replace("_", " ") + ", mixed signs" * self.mixed_signs
        return f"{kind}; {self.variables} variables, {self.rows:,} rows, {self.rate:.0%} events"

    @property
    def is_shaped(self) -> bool:
        """Whether it has skew, thresholds, pairs or telling blanks."""
        return self.effects in ("skewed", "thresholds", "pairs", "blanks")

    def population(self) -> ff.populations.Population:
        if hasattr(ff.populations, self.effects):
            return getattr(ff.populations, self.effects)()
        population = ff.populations.simulated(self.variables, self.effects, self.rate, self.seed)
        if not self.mixed_signs:
            return population
        generator = np.random.default_rng(self.seed)
        signs = generator.choice([-1, 1], self.variables)
        cases = replace(population.cases, slopes=population.cases.slopes * signs)
        return replace(population, cases=cases.calibrated(generator, self.rate))


DEVELOPMENT = (
    Problem("dense", 14, 0.2, 300, 101),
    Problem("sparse", 14, 0.05, 2500, 102),
    Problem("nonlinear", 14, 0.4, 1000, 103),
    Problem("sparse", 30, 0.3, 300, 104),
    Problem("dense", 30, 0.05, 10_000, 105),
    Problem("nonlinear", 40, 0.1, 2500, 106),
    Problem("dense", 83, 0.3, 1000, 107),
    Problem("sparse", 83, 0.1, 1000, 108),
    Problem("dense", 20, 0.2, 500, 109, mixed_signs=True),
    Problem("nonlinear", 20, 0.1, 1000, 110, mixed_signs=True),
    Problem("harrell_correlated", 15, 0.5, 300),
    Problem("skewed", 14, 0.3, 300, 111),
    Problem("skewed", 30, 0.1, 2500, 112),
    Problem("thresholds", 20, 0.2, 300, 113),
    Problem("thresholds", 14, 0.1, 5000, 114),
    Problem("pairs", 14, 0.4, 300, 115),
    Problem("pairs", 20, 0.2, 2500, 116),
    Problem("blanks", 14, 0.2, 300, 117),
    Problem("blanks", 30, 0.3, 1000, 118),
)
REPORTING = (
    Problem("pneumonia", 14, 0.158, 300),
    Problem("pneumonia", 14, 0.158, 2532),
    Problem("pneumonia83", 83, 0.158, 2532),
    Problem("dense", 14, 0.05, 1000, 201),
    Problem("dense", 40, 0.3, 300, 202),
    Problem("dense", 83, 0.1, 10_000, 203),
    Problem("sparse", 14, 0.3, 300, 204),
    Problem("sparse", 40, 0.03, 10_000, 205),
    Problem("sparse", 83, 0.2, 1000, 206),
    Problem("nonlinear", 14, 0.1, 10_000, 207),
    Problem("nonlinear", 30, 0.3, 500, 208),
    Problem("nonlinear", 83, 0.05, 2500, 209),
    Problem("dense", 20, 0.3, 1000, 210, mixed_signs=True),
    Problem("sparse", 40, 0.1, 1000, 211, mixed_signs=True),
    Problem("nonlinear", 14, 0.2, 300, 212, mixed_signs=True),
    Problem("skewed", 20, 0.2, 300, 213),
    Problem("skewed", 14, 0.05, 5000, 214),
    Problem("thresholds", 14, 0.3, 300, 215),
    Problem("thresholds", 30, 0.2, 2500, 216),
    Problem("pairs", 14, 0.3, 300, 217),
    Problem("pairs", 30, 0.1, 5000, 218),
    Problem("blanks", 20, 0.3, 300, 219),
    Problem("blanks", 14, 0.1, 2500, 220),
)

RHC_PAYOFFS = ff.Payoffs(tp=0, fn=-200, fp=-100, tn=0)
RHC_FEES = {
    ("blood gas", 1.0): ("pafi1", "paco21", "ph1"),
    ("blood count", 0.5): ("wblc1", "hema1"),
    ("chemistry", 0.5): ("alb1", "bili1", "crea1", "sod1", "pot1"),
}
RHC_PRICES = {"aps1": 3.0, "scoma1": 0.5, "urin1": 1.0, "cat1": 0.5, "cat2": 0.5, "age": 0.05}
RHC_USUAL_PRICE = 0.2
RHC_ROWS = 1500
"""Searches see this many of the 5,735 patients, and are judged on the rest."""


def rhc_study(path: str) -> ff.Study:
    """The right heart catheterisation cohort (Connors et al. 1996), which cannot be shipped."""
    study = ff.Study(path, outcome="died30", payoffs=RHC_PAYOFFS, title="Right heart catheter")
    prices = {name: RHC_PRICES.get(name, RHC_USUAL_PRICE) for name in study.variables}
    shared = {name: fee for fee, names in RHC_FEES.items() for name in names}
    return study.replace(costs=ff.Costs.of(prices, shared))


class Truth:
    """The true risks of 100,000 cases, which say what any rule is worth."""

    def __init__(self, population: ff.populations.Population) -> None:
        self._cases = population.cases
        self._risk = population.draw(TRUTH_ROWS, TRUTH_SEED).risk
        self._study = population.study(TRUTH_ROWS, TRUTH_SEED, criterion="reference")
        self._table, pay = Table(self._study.table), population.payoffs
        self._if_flagged = self._risk * pay.tp + (1 - self._risk) * pay.fp
        self._if_cleared = self._risk * pay.fn + (1 - self._risk) * pay.tn

    def utility(self, rule: ff.Rule) -> float:
        earned = np.where(rule.apply(self._table).acted, self._if_flagged, self._if_cleared)
        return float(earned.mean() - rule.cost)

    def best_linear(self) -> float:
        """The utility of the best linear rule, fitted to the true risks, at its best cutoff."""
        return self.utility(self._linear_rule)

    def best_flexible(self) -> float:
        """The same for points and trees, which are too slow to try on more than a few subsets.

        Points are fitted to the leaders of a points search, to the best linear rule's variables,
        and to the strongest variables of a simulation, which hold any pair that a search missed.
        Trees are fitted to the best of those subsets.
        """
        subsets = self._leaders("points", POINTS_FINALISTS)
        subsets.add(frozenset(self._linear_rule.variables))
        if isinstance(self._cases, SimulatedCases):
            ranked = [self._cases.names[j] for j in self._cases.ranked]
            subsets |= {frozenset(ranked[:count]) for count in range(1, STRONGEST + 1)}
        points = self._fitted_utilities("points", subsets)
        finalists = sorted(points, key=points.__getitem__)[-TREES_FINALISTS:]
        return max(*points.values(), *self._fitted_utilities("trees", finalists).values())

    @cached_property
    def _linear_rule(self) -> ff.Rule:
        """The best of a search's leaders, improved until no addition, removal or swap helps."""
        judge = self._unsearched(self._study, "linear")
        known = {}
        waiting = self._leaders("linear", FINALISTS)
        promising = {name for names in waiting for name in names}
        while waiting:
            known |= {names: judge.model(names).utility for names in waiting}
            best = max(known, key=known.__getitem__)
            swaps = {best ^ {old, new} for old in best for new in promising - best}
            waiting = (swaps | {best ^ {name} for name in self._study.variables}) - known.keys()
        return judge.rule(best)

    def _leaders(self, learner: str, count: int) -> set[frozenset[str]]:
        """The best subsets in a search of a tenth of the rows."""
        start = self._unsearched(self._study.take(slice(SEARCHED_ROWS)), learner)
        found = ff.search(start.study, resume=start, workers=1, progress=False)
        return {frozenset(names) for names in found.top(count)["variables"]}

    def _fitted_utilities(
        self, learner: str, subsets: Iterable[frozenset[str]]
    ) -> dict[frozenset[str], float]:
        """Each subset's utility when fitted to the true risks, at the best of all cutoffs."""
        start = self._unsearched(self._study, learner)
        gains = self._if_flagged - self._if_cleared
        utilities = {}
        for subset in subsets:
            names = [name for name in self._study.variables if name in subset]
            predictor = start.criterion.learner.fit(start.study, names).predictor
            _, rank = np.unique(-predictor.log_odds(self._table), return_inverse=True)
            gain = np.bincount(rank, gains).cumsum().max(initial=0) / gains.size
            utilities[subset] = self._if_cleared.mean() + gain - self._study.costs.total(names)
        return utilities

    def _unsearched(self, study: ff.Study, learner: str) -> ff.Result:
        """An empty result, whose reference model is the truth."""
        study = study.replace(learner=learner)
        # Any share for trees would mix the drawn outcomes into what a rule is fitted to.
        truth = ReferenceFit(self._risk[: study.y.size], tree_share=0.0)
        recipe = Recipe(cutoff="tuned")
        criterion = make_criterion(study, recipe.splits, recipe.seed, reference=truth)
        return ff.Result(study, recipe, criterion, Tallies(), "none", 0, False)
