"""Race against the paper's optimizers and against other tools, under the paper's criterion.

Parts: small (14 variables), large (83), peers, overhead, and paper (the whole comparison).
Race was developed on other populations and seeds than the ones here.
"""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product

import numpy as np
import optuna
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LogisticRegression

import frugalfit as ff
from frugalfit.comparison.experiment import compare_job
from frugalfit.comparison.presets import preset
from frugalfit.kernels.tallies import CUTOFFS
from frugalfit.studies.splits import make_rounds
from measuring import best_seconds, peer_seconds, print_table

Rows = Iterator[list[object]]
Names = tuple[str, ...]
PAPERS_FOUR = ["Improved annealing", "Tabu search", "Genetic algorithm", "Simulated annealing"]
JUDGING = {"splits": 501, "seed": 999, "progress": False}
HEART = ff.example("heart").replace(criterion="crossval")


def studies(variables: int) -> dict[str, ff.Study]:
    example = {14: "pneumonia", 83: "pneumonia83"}.get(variables)
    found = {example: ff.example(example)} if example else {}
    for seed, (effects, rate) in enumerate(
        [("dense", 0.2), ("sparse", 0.1), ("nonlinear", 0.3)], 1
    ):
        population = ff.populations.simulated(variables, effects, rate, seed)
        found[effects] = population.study(2532, seed, criterion="crossval")
    return found


def race(study: ff.Study, evaluations: int, seed: int = 0) -> ff.Result:
    return ff.search(study, "race", evaluations=evaluations, seed=seed, workers=1, progress=False)


def best_of_each(study: ff.Study, settings: Sequence[ff.Optimizer]) -> dict[str, float]:
    """Each method's best p20: its leading settings in a short trial, run again on new seeds."""
    trial = ff.compare(study, settings, runs=1, seed=1, progress=False).ranking
    leaders = [settings[i] for i in trial.groupby("method").head(6).index]
    return ff.compare(study, leaders, runs=10, progress=False).summary()["best"].to_dict()


def small() -> None:
    def rows() -> Rows:
        for name, study in (studies(14) | {"heart": HEART}).items():
            *four, _ = preset("paper", study.need_payoffs().scale)
            ours = ff.compare(study, ["race"], progress=False).ranking.iloc[0]
            fresh = best_of_each(study, four)
            shared = best_of_each(study, [setting.copy(shared_splits=True) for setting in four])
            yield [
                name,
                f"{ours['p20']:.2f} ± {ours['se']:.2f}",
                *(f"{fresh[method]:.2f} ({shared[method]:.2f})" for method in PAPERS_FOUR),
                f"{(1 - ours['p20']) / (1 - max(fresh.values())):.2f}",
            ]

    title = "Mean p20 at 3,000 evaluations; best settings, and in brackets with shared splits"
    print_table(title, ["Study", "Race", *PAPERS_FOUR, "Race's misses / the best's"], rows())


def large() -> None:
    def rows() -> Rows:
        kinds = product(("dense", "sparse", "nonlinear"), (0.08, 0.12, 0.2, 0.3))
        for seed, (effects, rate) in enumerate(kinds, 900):
            population = ff.populations.simulated(83, effects, rate, seed)
            study = population.study(2532, seed, criterion="crossval")
            tables = [race(study, 30_000, run).top(5) for run in range(5)]
            winners = [table["variables"].iloc[0] for table in tables]
            search = partial(ff.search, study, evaluations=200_000, seed=77, progress=False)
            tables += [search(m).top(20) for m in ("race", "improved-annealing", "genetic")]
            others = [names for table in tables for names in table["variables"]]
            utilities = ff.evaluate(study, winners + others, **JUDGING)["utility"]
            missed = utilities.max() - utilities[:5]
            yield [
                f"{effects}, {rate:.0%} events",
                f"{(missed <= 0.1).sum()} of 5",
                f"{missed.mean():.3f}",
                f"{missed.max():.3f}",
            ]

    title = "83 variables, 30,000 evaluations: race against the best known model"
    print_table(title, ["Study", "Within 0.10", "Mean missed", "Most missed"], rows())


def payoff(study: ff.Study, risks: np.ndarray, y: np.ndarray) -> float:
    """At the best cutoff of the grid."""
    pay = study.need_payoffs()
    gains = np.where(y, pay.tp - pay.fn, pay.fp - pay.tn)
    by_bin = np.bincount(np.searchsorted(CUTOFFS, risks), gains, CUTOFFS.size + 1)
    return (by_bin[::-1].cumsum().max() + np.where(y, pay.fn, pay.tn).sum()) / y.size


def peer_utility(study: ff.Study) -> Callable[[Names], float]:
    """The paper's utility with scikit-learn's fits, on 12 balanced splits."""
    pairs = make_rounds(study, 12, 0).pairs()
    design = (study.design - study.design.mean(axis=0)) / study.design.std(axis=0)
    y = np.concatenate([study.y[validation] for _, validation in pairs])

    def utility(names: Names) -> float:
        x = design[:, study.encoding.columns_of(names)] if names else np.zeros((len(design), 1))
        model = LogisticRegression(C=np.inf, solver="newton-cholesky" if names else "lbfgs")
        risks = [model.fit(x[m], study.y[m]).predict_proba(x[v])[:, 1] for m, v in pairs]
        return payoff(study, np.concatenate(risks), y) - study.costs.total(names)

    return utility


def forward_selection(study: ff.Study) -> Names:
    """scikit-learn's selector, on a table whose cells name their own columns to the scorer."""
    utility = peer_utility(study)
    positions = np.tile(np.arange(len(study.variables)), (4, 1))
    selector = SequentialFeatureSelector(
        LogisticRegression(max_iter=1),
        tol=1e-9,
        cv=[([0, 1], [2, 3])],
        scoring=lambda _, x, __: utility(tuple(study.variables[int(j)] for j in x[0])),
    ).fit(positions, [0, 1, 0, 1])
    return tuple(np.array(study.variables)[selector.get_support()].tolist())


def tpe(study: ff.Study) -> Names:
    utility = peer_utility(study)
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    trials = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    trials.optimize(
        lambda trial: utility(
            tuple(v for v in study.variables if trial.suggest_categorical(v, [False, True]))
        ),
        n_trials=300,
    )
    return tuple(name for name, bought in trials.best_params.items() if bought)


def peers() -> None:
    def judged(study: ff.Study, models: list[Names]) -> np.ndarray:
        return ff.evaluate(study, models, **JUDGING)["utility"].to_numpy()

    def seconds_to_reach(study: ff.Study, quality: float) -> float:
        """The time of the smallest budget at which the median of five runs is as good."""
        for budget in (100 * 2**doubling for doubling in range(10)):
            began = time.process_time()
            winners = [race(study, budget, seed).top(1)["variables"][0] for seed in range(5)]
            seconds = (time.process_time() - began) / 5
            if np.median(judged(study, winners)) >= quality:
                return seconds
        return np.inf

    def rows() -> Rows:
        for variables in (14, 83):
            for name, study in list(studies(variables).items())[:2]:
                for label, select in (
                    ("Forward selection", forward_selection),
                    ("Optuna TPE", tpe),
                ):
                    began = time.process_time()
                    theirs = select(study)
                    seconds = time.process_time() - began
                    equal = ff.search(study, "race", seconds=seconds, workers=1, progress=False)
                    peer, ours = judged(study, [theirs, equal.rule().variables])
                    times = [seconds_to_reach(study, peer - slack) for slack in (0, 0.06)]
                    sooner = [f"{seconds / t:.0f}×" if t < np.inf else "not reached" for t in times]
                    figures = [f"{seconds:.1f}", f"{peer:.2f}", f"{ours:.2f}", *sooner]
                    yield [f"{name}, {variables}", label, *figures]

    header = [
        "Study",
        "Peer",
        "CPU s",
        "Its utility",
        "Race in that time",
        "Matches it sooner by",
        "Within one se (0.06) sooner by",
    ]
    print_table("Other tools on the same utility", header, rows())


def overhead() -> None:
    def rows() -> Rows:
        for variables in (14, 83, 300):
            study = studies(variables)["dense"]
            for evaluations in (3000, 30_000):
                ours = best_seconds(partial(race, study, evaluations))
                result = race(study, evaluations)
                models = result.top(None)["variables"].sample(20, random_state=0)
                peer = peer_seconds(study, models) * result.evaluations
                yield [variables, f"{evaluations:,}", f"{ours * 1e3:.0f}", f"1/{peer / ours:.0f}"]

    header = ["Variables", "Evaluations", "ms", "Share of statsmodels' time (target 1/20)"]
    print_table("A whole race, bookkeeping included", header, rows())


def paper() -> None:
    def rows() -> Rows:
        for name in ("quick", "paper"):
            began = time.perf_counter()
            first = 0.0
            for snapshot in compare_job(ff.example("pneumonia"), name, runs=6):
                if not first and len(snapshot.value.records) >= 20:
                    first = time.perf_counter() - began
            runs = snapshot.value.runs
            wall = time.perf_counter() - began
            summaries.append(snapshot.value.summary())
            yield [
                name,
                f"{len(runs):,}",
                f"{runs['seconds'].sum():.0f}",
                f"{wall:.0f}",
                f"{first:.1f}",
            ]

    summaries: list = []
    header = ["Preset", "Runs", "CPU s in runs", "Wall s", "First 20 runs after, s"]
    print_table(
        "The comparison study on pneumonia, with 6 runs a setting (the paper has 30)",
        header,
        rows(),
    )
    table = summaries[-1].round(2).reset_index()
    print_table(
        "Its p20 over each method's settings", list(table.columns), table.to_numpy().tolist()
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (overhead, large, peers, small, paper)}
    race(HEART, 100).rule()  # loads the kernels
    for name in sys.argv[1:] or parts:
        parts[name]()
