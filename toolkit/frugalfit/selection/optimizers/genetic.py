"""The genetic algorithm (Fouskakis & Draper 2008, sections 2.2 and 3.1.3)."""

import random
from collections.abc import Generator, Sequence

import param

from frugalfit.scoring.subsets import from_positions, positions_in
from frugalfit.selection.optimizers.adaptive import AdaptiveOptimizer
from frugalfit.selection.optimizers.base import Context, Problem, Proposals, Request, setting

Member = tuple[float, int]
"""A utility and its subset."""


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

    It breeds a population of models, choosing parents by their rank in the generation.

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
        doc="Generations. If empty, as many as the budget allows.",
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
        param.Magnitude, default=0.5, doc="Applies to simple crossover only."
    )
    elitist: bool = setting(
        param.Boolean,
        default=True,
        doc="Keep the best two of each pair and its offspring, and do not mutate.",
    )
    mutation: float = setting(
        param.Magnitude, default=0.01, doc="The chance that each variable flips, if not elitist."
    )
    kept: float = setting(
        param.Magnitude,
        default=1.0,
        label="Share kept",
        doc="The best share of each generation goes on; random models replace the rest.",
    )

    def propose(self, problem: Problem, run: Context) -> Proposals:
        members: list[Member] = []
        generation = 0
        while generation != self.repetitions:
            generation += 1
            members = sorted(members, reverse=True)[: round(self.kept * self.population)]
            newcomers = [problem.random(run.rng) for _ in range(self.population - len(members))]
            if newcomers:
                members += zip((yield self.visit(newcomers)), newcomers, strict=True)
                run.note(phase="newcomers", accepted=newcomers, population=[m[1] for m in members])
            members = yield from self._breed(members, problem, run)
            population = [subset for _, subset in members]
            run.note(phase=f"generation {generation}", accepted=population, population=population)
        return None

    def _breed(
        self, members: list[Member], problem: Problem, run: Context
    ) -> Generator[Request, list[float], list[Member]]:
        """Choose parents, cross them, score the offspring, and return the next generation."""
        rng = run.rng
        size = len(members)
        # Utilities can be negative, so fitness is the rank.
        parents = rng.choices(sorted(members), weights=range(1, size + 1), k=size + size % 2)
        offspring = []
        for (_, a), (_, b) in zip(parents[::2], parents[1::2], strict=True):
            if self.crossover != "simple" or rng.random() < self.crossover_probability:
                a, b = cross(self.crossover, a, b, problem.optional, rng)
            for child in (a, b):
                if not self.elitist:
                    child = mutate(child, self.mutation, problem.optional, rng)
                offspring.append(problem.repair(child, rng))
        children = list(zip((yield self.visit(offspring)), offspring, strict=True))
        if self.elitist:
            for i in range(0, len(children), 2):
                children[i : i + 2] = sorted(parents[i : i + 2] + children[i : i + 2])[2:]
        return children[-size:]
