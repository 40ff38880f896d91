"""How much true utility does each way of choosing variables lose?

Regret is the utility lost against the best subset that any learner fits to the true risks of
100,000 cases. Each population's mean regret is divided by that of the paper's method, and those
ratios are averaged. Real tables have no known truth, so there methods are judged on held-out rows.
"""

import argparse
import shelve
import time
from collections.abc import Callable, MutableMapping, Sequence
from contextlib import nullcontext
from functools import cache, partial

import numpy as np
import pandas as pd
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.model_selection import TunedThresholdClassifierCV

import frugalfit as ff
from decision_problems import DEVELOPMENT, REPORTING, RHC_ROWS, Problem, Truth, rhc_study
from frugalfit.assessment.holdout.cases import outer_folds
from frugalfit.decisions.utility import case_payoffs
from frugalfit.tables.table import read_table

PAPER, OURS, FORWARD = "Paper's", "Reference", "Forward (sklearn)"
SAMPLES, REAL_SPLITS = 20, 10
FORWARD_SAMPLES = 2
"""Forward selection takes longer than all the other methods together, so it gets fewer."""
GROUPS: dict[str, Callable[[Problem], bool]] = {
    "Straight or gently bent effects": lambda problem: not problem.is_shaped,
    "Skew, thresholds, pairs or blanks": lambda problem: problem.is_shaped,
    "300 rows": lambda problem: problem.rows == 300,
    "All": lambda problem: True,
}


def paper(study: ff.Study) -> ff.Rule:
    return ff.search(study, criterion="crossval", workers=1, progress=False).rule()


def reference(study: ff.Study, cutoff: str) -> ff.Rule:
    return ff.search(study, criterion="reference", cutoff=cutoff, workers=1, progress=False).rule()


def forward(study: ff.Study) -> ff.Rule:
    """Add model columns while the cross-validated log loss improves, then tune the threshold."""
    encoding = study.encoding.select(study.candidates)
    raw = study.design[:, study.encoding.columns_of(study.candidates)]
    centre, spread = raw.mean(axis=0), np.where(np.ptp(raw, axis=0) > 0, raw.std(axis=0), 1)
    design, model = (raw - centre) / spread, LogisticRegression(solver="newton-cholesky")
    selector = SequentialFeatureSelector(model, tol=1e-3, scoring="neg_log_loss", cv=3)
    kept = selector.fit(design, study.y).get_support()
    payoff = make_scorer(lambda y, flagged: case_payoffs(study.payoffs, y, flagged == 1).mean())
    tuned = TunedThresholdClassifierCV(model, scoring=payoff).fit(design[:, kept], study.y)
    slopes = np.zeros(kept.size)
    slopes[kept] = tuned.estimator_.coef_[0] / spread[kept]
    names = {name for term in encoding.terms if kept[term.columns].any() for name in term.variables}
    intercept = tuned.estimator_.intercept_[0] - slopes @ centre
    coefficients = np.r_[intercept, slopes[encoding.columns_of(names)]]
    return ff.Rule.of(study, names, coefficients, float(tuned.best_threshold_))


METHODS: dict[str, Callable[[ff.Study], ff.Rule]] = {
    PAPER: paper,
    OURS: partial(reference, cutoff="tuned"),
    "Reference, break-even cutoff": partial(reference, cutoff="break-even"),
    "Reference, linear rule": lambda study: reference(study.replace(learner="linear"), "tuned"),
    "Priced lasso": lambda study: ff.lasso(study, by_price=True, progress=False).rule(),
    "Full model": lambda study: ff.penalize(study, penalty=0).rule(),
    "Stepwise": lambda study: ff.stepwise(study).rule(),
    FORWARD: forward,
}


def remembered(store: MutableMapping, key: str, compute: Callable[[], object]):
    if key not in store:
        store[key] = compute()
    return store[key]


def regrets(
    problem: Problem, samples: int, methods: Sequence[str], yardstick: str, store: MutableMapping
):
    """A row for each sample and a column for each method."""
    population = problem.population()
    truth = cache(lambda: Truth(population))
    study = cache(lambda sample: population.study(problem.rows, sample))
    best = remembered(store, f"best linear {problem!r}", lambda: truth().best_linear())
    if yardstick == "flexible":
        key = f"best flexible {problem!r}"
        best = max(best, remembered(store, key, lambda: truth().best_flexible()))

    def regret(method: str, sample: int) -> float:
        if method == FORWARD and sample >= FORWARD_SAMPLES:
            return np.nan
        key = f"{method} {problem!r} {sample}"
        return best - remembered(
            store, key, lambda: truth().utility(METHODS[method](study(sample)))
        )

    return pd.DataFrame({method: [regret(method, i) for i in range(samples)] for method in methods})


def simulated_table(tables: dict[Problem, pd.DataFrame]) -> pd.DataFrame:
    """Each population's mean regrets."""
    means = pd.DataFrame({str(problem): table.mean() for problem, table in tables.items()}).T
    if OURS in means:
        means["Reference / paper's"] = means[OURS] / means[PAPER]
    return means.map("{:.2f}".format).rename_axis("Population")


def ratio_table(tables: dict[Problem, pd.DataFrame]) -> pd.DataFrame:
    """Each group's mean ratio of regrets, with a bootstrap standard error over samples."""
    generator = np.random.default_rng(0)

    def ratios(table: pd.DataFrame) -> pd.Series:
        return table.mean().drop(PAPER) / table[PAPER].mean()

    def variances(table: pd.DataFrame) -> pd.Series:
        resamples = (table.sample(frac=1, replace=True, random_state=generator) for _ in range(200))
        return pd.DataFrame(map(ratios, resamples)).var()

    ratio = pd.DataFrame(map(ratios, tables.values()))
    variance = pd.DataFrame(map(variances, tables.values()))
    rows = {}
    for label, belongs in GROUPS.items():
        members = [belongs(problem) for problem in tables]
        if count := sum(members):
            error = np.sqrt(variance[members].sum()) / count
            rows[f"{label} ({count})"] = (
                ratio[members].mean().combine(error, "{:.2f} ± {:.2f}".format)
            )
    return pd.DataFrame(rows).T.rename_axis("Populations")


def held_out(study: ff.Study, splits: int, methods: Sequence[str], store: MutableMapping):
    """Each method's utility less the paper's on the same rows, and its standard error over rows."""

    def earned(method: str, split: int) -> np.ndarray:
        if study.y.size > 2 * RHC_ROWS:
            seen = np.random.default_rng(split).permutation(study.y.size) < RHC_ROWS
        else:
            seen = outer_folds(study, 5, split // 5) != split % 5
        rule = METHODS[method](study.take(seen))
        acted = rule.apply(read_table(study.table)).acted
        amounts = case_payoffs(study.payoffs, study.y, acted) - rule.cost
        return np.where(seen, np.nan, amounts)

    def by_row(method: str, count: int) -> pd.Series:
        rows = [
            remembered(store, f"{method} {study.title} {i}", lambda i=i: earned(method, i))
            for i in range(count)
        ]
        return pd.DataFrame(rows).mean().dropna()

    row = {PAPER: f"{by_row(PAPER, splits).mean():.2f}"}
    for method in (method for method in methods if method != PAPER):
        few = FORWARD_SAMPLES if study.y.size > 2 * RHC_ROWS else 5
        count = min(splits, few) if method == FORWARD else splits
        gain = by_row(method, count) - by_row(PAPER, count)
        row[method] = f"{gain.mean():+.2f} ± {gain.sem():.2f}"
    return row


def markdown(table: pd.DataFrame) -> str:
    table = table.reset_index()
    rows = [table.columns, ["---"] * table.shape[1], *table.to_numpy()]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="two small populations, and heart")
    parser.add_argument("--development", action="store_true", help="the populations for tuning")
    parser.add_argument("--samples", type=int, default=SAMPLES)
    parser.add_argument("--without", nargs="*", default=[], choices=list(METHODS)[1:])
    parser.add_argument(
        "--yardstick",
        default="flexible",
        choices=["flexible", "linear"],
        help="with linear, regret is against the best linear rule, which one that bends can beat",
    )
    parser.add_argument("--rhc", help="a CSV file of the right heart catheterisation cohort")
    parser.add_argument("--cache", help="a file that keeps results; delete it when code changes")
    options = parser.parse_args()
    methods = [method for method in METHODS if method not in options.without]
    problems = DEVELOPMENT if options.development else REPORTING
    studies = [ff.example("heart"), ff.example("credit")]
    studies += [rhc_study(options.rhc)] if options.rhc else []
    samples, splits = options.samples, REAL_SPLITS
    if options.quick:
        problems, samples = [problem for problem in problems if problem.rows == 300][:2], 2
        studies, splits = studies[:1], 1

    with shelve.open(options.cache) if options.cache else nullcontext({}) as store:
        tables = {
            problem: regrets(problem, samples, methods, options.yardstick, store)
            for problem in problems
        }
        print(f"Mean regret a case over {samples} samples ({FORWARD_SAMPLES} for {FORWARD}).\n")
        print(markdown(simulated_table(tables)))
        print(f"Mean regret ÷ the paper's, by the {options.yardstick} yardstick.\n")
        print(markdown(ratio_table(tables)))
        regret = pd.concat(tables.values())
        print(
            f"{(regret < 0).sum().sum()} of {regret.count().sum()} rules beat the yardstick.\n",
            flush=True,
        )
        if not options.development:
            real = {study.title: held_out(study, splits, methods, store) for study in studies}
            print("Held-out utility a case of the paper's method, and the others' gains over it.\n")
            print(markdown(pd.DataFrame(real).T.rename_axis("Table")))
    print(f"{time.process_time():.0f} s of CPU.")


if __name__ == "__main__":
    main()
