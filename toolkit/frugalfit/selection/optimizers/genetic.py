"""The genetic algorithm (Fouskakis & Draper 2008, sections 2.2 and 3.1.3)."""

import random
from collections.abc import Generator, Sequence
from typing import NamedTuple

import param

from frugalfit.scoring.subsets import from_positions, positions_in
from frugalfit.selection.optimizers.adaptive import AdaptiveOptimizer
from frugalfit.selection.optimizers.base import Context, Problem, Proposals, Request, setting

Member = tuple[float, int]
"""A utility and its subset."""
_RESTART_MUTATION = 0.35
"""The chance that each variable flips, in the copies of the best model that a restart makes."""


class Birth(NamedTuple):
    """How one child came about. Its other parent is that of the sibling next to it."""

    survived: bool
    crossed: int
    """The child after crossover, before any mutation or repair."""
    parent_utility: float
    parent: int
    parent_survived: bool


def cross(kind: str, a: int, b: int, genes: Sequence[int], rng: random.Random) -> tuple[int, int]:
    """Two offspring, which exchange some of the genes in which their parents differ."""
    if kind == "simple":
        tail = genes[rng.randrange(1, len(genes))] if len(genes) > 1 else genes[0] + 1
        exchanged = (a ^ b) >> tail << tail
    elif kind == "uniform":
        exchanged = (a ^ b) & rng.getrandbits(genes[-1] + 1)
    else:
        differing = positions_in(a ^ b)
        exchanged = from_positions(rng.sample(differing, len(differing) // 2))
    return a ^ exchanged, b ^ exchanged


def mutate(subset: int, chance: float, genes: Sequence[int], rng: random.Random) -> int:
    return subset ^ from_positions([gene for gene in genes if rng.random() < chance])


class Genetic(AdaptiveOptimizer):
    """The genetic algorithm of Fouskakis & Draper (2008).

    It breeds a population of models, choosing parents by their rank in the generation. Once a
    generation breeds nothing new, it restarts from mutated copies of its best model. The paper has
    no restart, so `Genetic(restart=False)` is the algorithm as published.

    Examples
    --------
    >>> optimizer = ff.Genetic(population=20, crossover="simple")
    >>> ff.search(ff.example("heart"), optimizer, evaluations=300, progress=False).method
    'genetic algorithm'
    """

    title = "Genetic algorithm"

    n_star: int = setting(param.Integer, default=2)
    repetitions: int | None = setting(
        param.Integer,
        default=None,
        bounds=(1, None),
        doc="Generations. If empty, until the evaluations run out.",
    )
    population: int = setting(
        param.Integer, default=80, bounds=(2, 10_000), step=2, doc="Models in each generation."
    )
    crossover: str = setting(
        param.Selector,
        default="uniform",
        objects=["simple", "uniform", "highly uniform"],
        doc="Exchange a tail, each variable on a coin toss, or half of those that differ.",
    )
    crossover_probability: float = setting(
        param.Magnitude, default=0.5, doc="The chance that a pair exchanges a tail."
    )
    elitist: bool = setting(
        param.Boolean,
        default=True,
        doc="Keep the best two of each pair and its offspring, and do not mutate.",
    )
    mutation: float = setting(
        param.Magnitude, default=0.01, doc="The chance that each variable of a child flips."
    )
    kept: float = setting(
        param.Magnitude,
        default=1.0,
        label="Share kept",
        doc="The best share of each generation goes on; random models replace the rest.",
    )

    restart: bool = setting(
        param.Boolean,
        default=True,
        label="Restart when converged",
        doc="Once no child is new, go on from mutated copies of the best. The paper does not.",
    )

    def inactive_settings(self, criterion: str = "crossval") -> dict[str, str]:
        inactive = super().inactive_settings(criterion)
        if self.elitist:
            inactive["mutation"] = "An elitist run does not mutate its children."
        if self.crossover != "simple":
            inactive["crossover_probability"] = "Only simple crossover leaves it to chance."
        if not self._kept_count:
            inactive["restart"] = "Every generation starts afresh."
        return inactive

    @property
    def _kept_count(self) -> int:
        return round(self.kept * self.population)

    def propose(self, problem: Problem, run: Context) -> Proposals:
        members: list[Member] = []
        converged = False
        generation = 0
        while generation != self.repetitions:
            generation += 1
            members = sorted(members, reverse=True)[: self._kept_count]
            if converged and members and self.restart:
                phase = "restart"
                newcomers = self._variants(members[0][1], problem, run.rng)
                members = []  # the best is scored again, since its utility is its luckiest
            else:
                phase = "newcomers"
                newcomers = [problem.random(run.rng) for _ in range(self.population - len(members))]
            if newcomers:
                members += zip((yield self.visit(newcomers)), newcomers, strict=True)
                run.note(phase=phase, accepted=newcomers, population=[m[1] for m in members])
            members, converged = yield from self._breed(members, problem, run)
            run.note(
                phase=f"generation {generation}",
                population=[subset for _, subset in members],
                events=["converged"] * converged,
            )
        return None

    def _variants(self, best: int, problem: Problem, rng: random.Random) -> list[int]:
        """A new population: the best model, and then mutated copies of it."""
        copies = (
            mutate(best, _RESTART_MUTATION, problem.optional, rng)
            for _ in range(self.population - 1)
        )
        return [best, *(problem.repair(subset, rng) for subset in copies)]

    def _breed(
        self, members: list[Member], problem: Problem, run: Context
    ) -> Generator[Request, list[float], tuple[list[Member], bool]]:
        """Choose parents, cross them and score the offspring.

        Returns the next generation, and whether every child was a copy of a member.
        """
        rng = run.rng
        size = len(members)
        # Utilities can be negative, so fitness is the rank.
        parents = rng.choices(sorted(members), weights=range(1, size + 1), k=size + size % 2)
        crossed = []
        offspring = []
        for (_, a), (_, b) in zip(parents[::2], parents[1::2], strict=True):
            if self.crossover != "simple" or rng.random() < self.crossover_probability:
                a, b = cross(self.crossover, a, b, problem.optional, rng)
            for child in (a, b):
                crossed.append(child)
                if not self.elitist:
                    child = mutate(child, self.mutation, problem.optional, rng)
                offspring.append(problem.repair(child, rng))
        children = zip((yield self.visit(offspring)), offspring, strict=True)
        everyone = [*parents, *children]
        count = len(parents)
        survivors = []
        for i in range(0, count, 2):
            family = [count + i, count + i + 1]
            if self.elitist:
                family = sorted([*family, i, i + 1], key=everyone.__getitem__)[2:]
            survivors += family
        survivors = survivors[-size:]
        if run.watched:
            alive = set(survivors)
            births = [
                Birth(count + i in alive, crossed[i], *parents[i], i in alive) for i in range(count)
            ]
            run.note(births=births)
        converged = {subset for _, subset in members}.issuperset(offspring)
        return [everyone[i] for i in survivors], converged
