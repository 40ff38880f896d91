"""Does `assess` tell the truth about the winner, and what does it cost?

Each sample is searched and assessed with the defaults. The truth is the utility of `result.rule()`
on 100,000 other cases.
"""

import argparse
import shelve
import time
from collections.abc import MutableMapping
from contextlib import nullcontext
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

import frugalfit as ff
from decision_problems import Problem, Truth
from decisions import markdown, remembered
from frugalfit.assessment.holdout.repeats import Compared, compared_policies
from frugalfit.runs.jobs import finish

SEARCHES = {
    "reference": {"criterion": "reference"},
    "crossval": {"criterion": "crossval"},
}
SAMPLES = {
    Problem("dense", 10, 0.3, 300, 301): 90,
    Problem("sparse", 10, 0.05, 1000, 302): 90,
    Problem("nonlinear", 10, 0.2, 1000, 303): 90,
    Problem("dense", 10, 0.15, 2500, 304, mixed_signs=True): 90,
    Problem("pneumonia", 14, 0.158, 300): 40,
}
NOISE_SAMPLES = 60
NOISE = Problem("dense", 10, 0.3, 300, 305)


def pure_noise() -> ff.populations.Population:
    """Cheap variables that say nothing, where acting and not acting pay alike."""
    population = NOISE.population()
    intercept = np.log(NOISE.rate / (1 - NOISE.rate))
    cases = replace(population.cases, slopes=np.zeros(NOISE.variables), intercept=intercept)
    return replace(population, cases=cases, prices=dict.fromkeys(cases.names, 0.05))


def trial(study: ff.Study, search: str, truth: Truth) -> dict[str, float]:
    result = ff.search(study, **SEARCHES[search], workers=1, progress=False)
    found = ff.assess(result, workers=1, progress=False)
    policies = finish(compared_policies(result, found.variables, Compared(result.study.candidates)))
    true, nothing = truth.utility(policies["chosen"]), truth.utility(policies["nothing"])
    (low, high), (least, most) = found.interval, found.over_nothing.interval
    return {
        "overstatement": found.score - true,
        "error": found.utility - true,
        "covered": low <= true <= high,
        "half": (high - low) / 2,
        "gain covered": least - 1e-9 <= true - nothing <= most + 1e-9,
        "gain": found.over_nothing.value,
        "promised": found.beats_nothing,
    }


def trials(
    name: str,
    population: ff.populations.Population,
    rows: int,
    samples: int,
    store: MutableMapping,
    criteria: list[str],
) -> pd.DataFrame:
    truth = cache(lambda: Truth(population))

    def one(criterion: str, seed: int) -> dict[str, float]:
        return remembered(
            store,
            f"{criterion} {name} {seed}",
            lambda: trial(population.study(rows, seed), criterion, truth()),
        )

    return pd.DataFrame(
        {"criterion": criterion, "population": name, **one(criterion, seed)}
        for criterion in criteria
        for seed in range(samples)
    )


def summary(own: pd.DataFrame, papers: pd.DataFrame) -> dict[str, str]:
    rms = np.sqrt((own["error"] ** 2).mean())
    return {
        "Samples": str(len(own)),
        "Score − truth": f"{own['overstatement'].mean():+.2f}",
        "Assessed − truth": f"{own['error'].mean():+.2f} ± {own['error'].sem():.2f}",
        "As a share of the paper's overstatement": (
            f"{abs(own['error'].mean()) / papers['overstatement'].mean():.2f}"
        ),
        "Coverage": f"{own['covered'].mean():.1%}",
        "Half-width / RMS error": f"{own['half'].mean() / rms:.2f}",
        "Coverage of the gain over nothing": f"{own['gain covered'].mean():.1%}",
    }


def accuracy(found: pd.DataFrame, criterion: str) -> pd.DataFrame:
    parts = [*found.groupby("population", sort=False), ("**All**", found)]
    rows = {
        name: summary(part[part["criterion"] == criterion], part[part["criterion"] == "crossval"])
        for name, part in parts
    }
    table = pd.DataFrame(rows).T.replace("nan", None).dropna(axis=1)  # without the paper's runs
    return table.rename_axis(f"Population ({criterion})")


def noise(found: pd.DataFrame) -> pd.DataFrame:
    rows = {
        criterion: {
            "Samples": len(own),
            "Score − truth": f"{own['overstatement'].mean():+.2f}",
            "Assessed gain over nothing": f"{own['gain'].mean():+.2f} ± {own['gain'].sem():.2f}",
            "Said to beat nothing": int(own["promised"].sum()),
        }
        for criterion, own in found.groupby("criterion", sort=False)
    }
    return pd.DataFrame(rows).T.rename_axis("Pure noise")


def cost(examples: list[str], criteria: list[str]) -> pd.DataFrame:
    rows = {}
    for criterion in criteria:
        warm = ff.populations.simulated(3).study(100, criterion=criterion)
        ff.assess(ff.search(warm, progress=False), progress=False)
        for name in examples:
            study, began = ff.example(name).replace(criterion=criterion), time.process_time()
            result = ff.search(study, workers=1, progress=False)
            searched = time.process_time()
            ff.assess(result, workers=1, progress=False)
            search, assess = searched - began, time.process_time() - searched
            rows[f"{name}, {criterion}"] = {
                "Search (CPU s)": f"{search:.2f}",
                "Assess (CPU s)": f"{assess:.2f}",
                "Ratio": f"{assess / search:.1f}",
            }
    return pd.DataFrame(rows).T.rename_axis("Example")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a few samples of one population")
    parser.add_argument("--cache", help="a file that keeps results; delete it when code changes")
    parser.add_argument("--samples", type=int, help="how many of each population")
    parser.add_argument("--criterion", choices=list(SEARCHES), help="run this one alone")
    options = parser.parse_args()
    criteria = [options.criterion] if options.criterion else list(SEARCHES)
    samples, noise_samples = SAMPLES, NOISE_SAMPLES
    examples = ["heart", "pneumonia", "credit", "pneumonia83"]
    if options.quick:
        samples, noise_samples, examples = {next(iter(SAMPLES)): 4}, 2, ["pneumonia"]
    if options.samples:
        samples, noise_samples = dict.fromkeys(samples, options.samples), options.samples
    with shelve.open(options.cache) if options.cache else nullcontext({}) as store:
        found = pd.concat(
            trials(str(x), x.population(), x.rows, count, store, criteria)
            for x, count in samples.items()
        )
        for criterion in criteria:
            print(markdown(accuracy(found, criterion)), flush=True)
        found = trials("noise", pure_noise(), NOISE.rows, noise_samples, store, criteria)
        print(markdown(noise(found)), flush=True)
    print(markdown(cost(examples, criteria)))
    print(f"{time.process_time():.0f} s of CPU.")


if __name__ == "__main__":
    main()
