"""What do pathways truly gain, is their assessment honest, and how quickly are they planned again?

`real_tables.py` compares three steps with CEGB on real tables. Given a study file, this one also
draws accuracy against the number of variables bought, with any number of steps.
"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import frugalfit as ff
from assessment import NOISE, pure_noise
from decision_problems import Problem
from frugalfit.decisions.policy import Policy
from frugalfit.decisions.utility import case_payoffs
from frugalfit.tables.table import Table
from measuring import print_table

QUIET = {"workers": 1, "progress": False}
KINDS = ("dense", "sparse", "nonlinear", "skewed", "thresholds", "pairs", "blanks", "dense")
FAMILIES = {
    "8 simulated": [Problem(kind, 14, 0.2, 0, 400 + k) for k, kind in enumerate(KINDS)],
    "pneumonia": [Problem("pneumonia", 14, 0.158, 0)],
}
SAMPLES = {300: 16, 2532: 16, 30_000: 1}
"""For each number of rows, over a family; every population gets at least one."""
ASSESSED = (Problem("dense", 8, 0.3, 300, 411), Problem("nonlinear", 8, 0.2, 1000, 412))
TRUTH_ROWS, TRUTH_SEED = 50_000, 1_000_000
PRICES = (2.0, 1.0, 0.5, 0.25, 0.1, 0.03)
"""Of each variable, where a mistake costs 100."""
CEGB_WEIGHTS = (32, 16, 8, 4, 2, 0.5)


class TrueUtility:
    """Values any policy on many cases whose risks are known."""

    def __init__(self, population: ff.populations.Population) -> None:
        table, self._risk = population.draw(TRUTH_ROWS, TRUTH_SEED)
        self._table = Table(table)

    def __call__(self, policy: Policy) -> float:
        _, acted, spending = policy.apply(self._table)
        return float(np.mean(case_payoffs(policy.payoffs, self._risk, acted) - spending))


def mean_and_error(values: np.ndarray) -> str:
    error = f" ± {values.std(ddof=1) / np.sqrt(values.size):.2f}" if values.size > 1 else ""
    return f"{values.mean():.2f}{error}"


def gains() -> Iterator[list[str]]:
    for family, problems in FAMILIES.items():
        populations = [(x := problem.population(), TrueUtility(x)) for problem in problems]
        for rows, samples in SAMPLES.items():
            found = []
            for population, truth in populations:
                for seed in range(max(samples // len(problems), 1)):
                    result = ff.search(population.study(rows, seed), **QUIET)
                    paths = [ff.pathway(result, steps, **QUIET) for steps in (2, 3, None)]
                    fixed = truth(result.rule())
                    found.append([*(truth(path) - fixed for path in paths), paths[1].gain])
            yield [family, f"{rows:,}", *map(mean_and_error, np.array(found).T)]


def honesty(samples: int) -> Iterator[list[str]]:
    cases = [(str(x), x.population(), x.rows) for x in ASSESSED]
    for name, population, rows in [*cases, ("pure noise", pure_noise(), NOISE.rows)]:
        truth = TrueUtility(population)
        found = []
        for seed in range(samples):
            path = ff.pathway(ff.search(population.study(rows, seed), **QUIET), **QUIET)
            assessed = ff.assess(path, **QUIET)
            utility = truth(path)
            gain = utility - truth(path.fixed_rule)
            low, high = assessed.over_fixed.interval
            covered = assessed.interval[0] <= utility <= assessed.interval[1]
            counted = covered, low - 1e-9 <= gain <= high + 1e-9, assessed.beats_fixed
            found.append([*counted, not path.variables, not path.fixed_variables])
        yield [name, *(f"{count} of {samples}" for count in np.sum(found, axis=0))]


def replanning() -> Iterator[list[str]]:
    """Each of pneumonia's prices is doubled in turn, after a search and a plan."""
    ff.pathway(ff.search(ff.example("pneumonia").take(slice(2000)), **QUIET), **QUIET)
    study = ff.example("pneumonia")
    began = time.process_time()
    result = ff.search(study, **QUIET)
    searched = time.process_time()
    path = ff.pathway(result, **QUIET)
    planned = time.process_time()
    edits = []
    for name, price in zip(study.variables, study.costs.prices, strict=True):
        start = time.process_time()
        path.reprice(costs={name: 2 * price}, workers=1)
        edits.append(time.process_time() - start)
    seconds = searched - began, planned - searched, np.median(edits), max(edits)
    yield [f"{x:.2f}" for x in seconds]


def accuracy_by_spending(file: Path) -> Iterator[list[str]]:
    """At equal prices and equal losses, on the held-out rows of one split."""
    from peers import CostEfficientBoosting, validation_parts
    from real_tables import make_split

    split = make_split(ff.load(file), 0)

    def at(price: float, **settings: object) -> ff.Study:
        study = split.study(**settings)
        costs = ff.Costs.of(dict.fromkeys(study.variables, price))
        return study.replace(costs=costs, payoffs=ff.Payoffs(tp=0, fn=-100, fp=-100, tn=0))

    def row(method: str, acted: np.ndarray, bought: np.ndarray) -> list[str]:
        return [method, f"{bought.mean():.1f}", f"{np.mean(acted == split.outcomes):.1%}"]

    result = ff.search(at(PRICES[0]), **QUIET)
    for price in PRICES:
        path = ff.pathway(result.reprice(costs=at(price).costs), None, **QUIET)
        _, acted, spending = path.apply(Table(split.held_out))
        yield row(f"pathway of {len(path.steps)} steps", acted, spending / price)
    peer = CostEfficientBoosting(at(1.0))
    for weight in CEGB_WEIGHTS:
        _, rounds = peer.validated(weight, validation_parts(peer.y))
        policy = peer.refitted(weight, rounds)
        yield row("CEGB", policy.decide(split.held_out), policy.spending(split.held_out))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ["gains", "honesty", "replanning"]
    parser.add_argument("--only", nargs="*", default=parts, choices=parts)
    parser.add_argument("--samples", type=int, default=30, help="for each assessed population")
    parser.add_argument("--study", type=Path, help="a study file, such as one of spambase")
    options = parser.parse_args()
    with threadpool_limits(1):
        if "replanning" in options.only:
            header = ["Search", "First plan", "Median edit", "Slowest edit"]
            print_table("CPU seconds on pneumonia.", header, replanning())
        if "gains" in options.only:
            header = ["Populations", "Rows", "2 steps", "3 steps", "Any number", "Promised for 3"]
            print_table("True gain per case over the fixed rule.", header, gains())
        if "honesty" in options.only:
            header = ["Population", "Utility covered", "Gain covered", "Said to beat the rule"]
            header += ["Buys nothing", "The rule buys nothing"]
            print_table("Assessments of three steps.", header, honesty(options.samples))
        if options.study:
            header = ["Method", "Mean variables bought", "Accuracy"]
            print_table(options.study.stem, header, accuracy_by_spending(options.study))
    print(f"\n{time.process_time():.0f} s of CPU.")


if __name__ == "__main__":
    main()
