"""How much does each method lose on held-out rows of real tables, and how long does it take?

Every study file in the folder is split 60/40 several times. The loss of a held-out case is
mistakes plus prices: how far its payoff falls short of the best of the four, plus what it cost to
measure. Times are CPU seconds on one thread for choosing and fitting, without preparing the data.
"""

import argparse
import shelve
import sys
import time
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

import frugalfit as ff
from decisions import markdown, remembered
from frugalfit.decisions.policy import Policy
from frugalfit.decisions.utility import case_payoffs
from frugalfit.tables.table import read_table
from peers import BackwardElimination, CostEfficientBoosting, ExplainableBoosting

DEFAULT = "default"
BASELINE = "lightgbm"
PER_CASE_BASELINE = "cegb"
HELD_OUT_SHARE = 0.4
WARM_UP_SEED = 1_000_000
IGNORED_SETTINGS = ("criterion", "learner", "prevalence", "required", "max_cost")
"""Left at their defaults: the methods set the first two, and the peers cannot honour the rest."""


class Split(NamedTuple):
    """Training rows with the arguments of their study, and held-out rows with their outcomes."""

    training: pd.DataFrame
    arguments: Mapping[str, Any]
    held_out: pd.DataFrame
    outcomes: np.ndarray

    def study(self, **settings: Any) -> ff.Study:
        """A new study, so that no method finds another's fits in a cache."""
        return ff.Study(self.training, **self.arguments, **settings)


class Method(NamedTuple):
    """A way to decide cases.

    `prepare(study)` is not timed. It returns the function that is, which makes a policy: anything
    with `variables`, `decide(table)` and `spending(table)`. The spending may differ by case.
    """

    prepare: Callable[..., Callable[[], Any]]
    settings: Mapping[str, Any] = {}
    """Further arguments of the study."""
    is_peer: bool = False
    variables_from: str | None = None
    """An earlier method, whose chosen variables `prepare` gets as its second argument."""


def best_rule(study: ff.Study) -> Callable[[], ff.Rule]:
    return lambda: ff.search(study, workers=1, progress=False).rule()


def three_steps(study: ff.Study) -> Callable[[], ff.Pathway]:
    """Only the planning is timed, and not the search that it starts from."""
    result = ff.search(study, workers=1, progress=False)
    return lambda: ff.pathway(result, steps=3, workers=1, progress=False)


METHODS = {
    DEFAULT: Method(best_rule),
    "trees": Method(best_rule, {"learner": "trees"}),
    "linear": Method(best_rule, {"learner": "linear"}),
    BASELINE: Method(lambda study: BackwardElimination(study).fit, is_peer=True),
    "points-3-steps": Method(three_steps),
    "trees-3-steps": Method(three_steps, {"learner": "trees"}),
    PER_CASE_BASELINE: Method(lambda study: CostEfficientBoosting(study).fit, is_peer=True),
    "ebm": Method(
        lambda study, variables: ExplainableBoosting(study, variables).fit,
        is_peer=True,
        variables_from=DEFAULT,
    ),
}


def make_split(whole: ff.Study, seed: int) -> Split:
    """Split the rows, or the groups if there are any, stratified by having an event."""
    has_event = np.bincount(whole.units, whole.y) > 0
    # Large groups may nearly all have an event, which leaves nothing to stratify by.
    strata = has_event if min(has_event.sum(), (~has_event).sum()) > 1 else None
    sides = train_test_split(
        np.arange(has_event.size), test_size=HELD_OUT_SHARE, stratify=strata, random_state=seed
    )
    rows_of_unit = pd.Series(np.arange(whole.y.size), index=whole.units)
    seen, unseen = (rows_of_unit.loc[units].to_numpy() for units in sides)
    training = whole.table.iloc[seen]
    held_out = whole.table.iloc[unseen]
    for name in whole.candidates:
        if not pd.api.types.is_numeric_dtype(training[name]):
            held_out[name] = held_out[name].where(held_out[name].isin(set(training[name])))
    arguments = {name: x for name, x in whole.arguments().items() if name not in IGNORED_SETTINGS}
    return Split(training, arguments, held_out, whole.y[unseen])


def trial(fit: Callable[[], Any], study: ff.Study, split: Split, count_lines: bool) -> dict:
    """Time one fit, and judge its policy on the held-out rows."""
    began = time.process_time()
    policy = fit()
    seconds = time.process_time() - began
    best = max(study.payoffs.tp, study.payoffs.tn)
    if isinstance(policy, Policy):  # like its peers, it must decide even an implausible case
        _, acted, spending = policy.apply(read_table(split.held_out))
    else:
        acted, spending = policy.decide(split.held_out), policy.spending(split.held_out)
    earned = case_payoffs(study.payoffs, split.outcomes, acted)
    return {
        "loss": float(np.mean(best - earned + spending)),
        "seconds": seconds,
        "variables": tuple(policy.variables),
        "lines": len(policy.table()) if count_lines else np.nan,
    }


def trials(split: Split, names: Sequence[str], store: MutableMapping) -> dict[str, dict]:
    """Each method's trial on one split. Only the peers' go through the store."""
    found = {}
    for name in names:
        method = METHODS[name]
        study = split.study(**method.settings)
        given = [found[method.variables_from]["variables"]] if method.variables_from else []
        run = partial(trial, method.prepare(study, *given), study, split, name == DEFAULT)
        if method.is_peer:
            problem = study.fingerprint, study.candidates, study.costs.to_data(), study.payoffs
            found[name] = remembered(store, f"{name} {problem} {given}", run)
        else:
            found[name] = run()
    return found


def measure(path: Path, splits: int, names: Sequence[str], store: MutableMapping) -> list[dict]:
    """A record for each split of one table and each method."""
    whole = ff.load(path)
    # Which kernels get loaded depends on the table, so each table has a warm-up of its own.
    if DEFAULT in names:
        trials(make_split(whole, WARM_UP_SEED), [DEFAULT], {})
    records = []
    for seed in range(splits):
        found = trials(make_split(whole, seed), names, store)
        records += [{"table": path.stem, "split": seed, "method": x, **found[x]} for x in names]
        figures = (f"{x} {found[x]['loss']:.4g} in {found[x]['seconds']:.2f} s" for x in names)
        print(f"{path.stem}, split {seed}: {', '.join(figures)}", file=sys.stderr, flush=True)
    return records


def by_split(records: pd.DataFrame, figure: str) -> pd.DataFrame:
    """A row for each table and split, and a column for each method in the order run."""
    table = records.pivot(index=["table", "split"], columns="method", values=figure)
    return table[records["method"].unique()]


def ratio_table(figures: pd.DataFrame, baseline: str, digits: int) -> pd.DataFrame:
    """Each table's mean over the baseline's, with the geometric mean and the worst of them.

    Standard errors are over splits, by the delta method. Splits share rows, so the errors show how
    much the choice of splits matters, and not how another sample would differ.
    """
    means = figures.groupby("table").mean()
    ratios = means.div(means[baseline], axis=0).drop(columns=baseline)
    relative = figures.div(means, level="table")
    log_errors = relative.sub(relative[baseline], axis=0).groupby("table").sem()[ratios.columns]
    overall = np.exp(np.log(ratios).mean())
    overall_error = np.sqrt((log_errors**2).sum(skipna=False)) / len(ratios)

    def shown(ratio: float, log_error: float) -> str:
        error = "" if np.isnan(log_error) else f" ± {ratio * log_error:.{digits}f}"
        return f"{ratio:.{digits}f}{error}"

    table = pd.DataFrame({x: ratios[x].combine(log_errors[x], shown) for x in ratios})
    table.loc["**Geometric mean**"] = overall.combine(overall_error, shown).map("**{}**".format)
    table.loc["Worst"] = ratios.max().map(f"{{:.{digits}f}}".format)
    return table


def report(records: pd.DataFrame) -> None:
    def show(title: str, table: pd.DataFrame) -> None:
        print(f"{title}\n\n{markdown(table.rename_axis('Table'))}")

    losses = by_split(records, "loss")
    seconds = by_split(records, "seconds")
    show("Mean loss per held-out case.", losses.groupby("table").mean().map("{:.4g}".format))
    show("Mean CPU seconds.", seconds.groupby("table").mean().map("{:.2f}".format))
    for peer in (BASELINE, PER_CASE_BASELINE):
        if peer in losses and losses.shape[1] > 1:
            show(f"Loss ÷ {peer}'s, ± its error over splits.", ratio_table(losses, peer, 3))
            show(f"CPU time ÷ {peer}'s.", ratio_table(seconds, peer, 2))
    sizes = by_split(records, "variables").map(len)
    if DEFAULT in sizes:
        sizes[f"Lines in the {DEFAULT} rule"] = by_split(records, "lines")[DEFAULT]
    sizes = sizes.groupby("table").mean()
    sizes.loc["**Mean**"] = sizes.mean()
    show("Mean number of variables bought.", sizes.map("{:.1f}".format))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a folder of study files, NAME.toml")
    parser.add_argument("--splits", type=int, default=5)
    parser.add_argument("--only", nargs="+", metavar="NAME", help="these study files alone")
    parser.add_argument("--methods", nargs="+", default=list(METHODS), choices=list(METHODS))
    parser.add_argument("--cache", help="a file that keeps the peers' results, times included")
    options = parser.parse_args()
    files = {path.stem: path for path in sorted(options.folder.glob("*.toml"))}
    if not files:
        parser.error(f"{options.folder} has no study files.")
    if unknown := sorted(set(options.only or ()) - files.keys()):
        parser.error(f"no study is named {', '.join(unknown)}. Choose from {', '.join(files)}.")
    if options.splits < 1:
        parser.error("--splits must be 1 or more.")
    paths = [path for name, path in files.items() if name in (options.only or files)]
    needed = {METHODS[name].variables_from for name in options.methods}
    names = [name for name in METHODS if name in {*options.methods, *needed}]

    cache = shelve.open(options.cache) if options.cache else nullcontext({})  # noqa: SIM115
    with cache as store, threadpool_limits(1):
        trials(make_split(ff.example("heart"), WARM_UP_SEED), names, {})
        records = [x for path in paths for x in measure(path, options.splits, names, store)]
    print(f"Splits of each table: {options.splits}.")
    print("The peers' times may be from an earlier run.\n" if options.cache else "")
    report(pd.DataFrame(records))
    print(f"{time.process_time():.0f} s of CPU.")


if __name__ == "__main__":
    main()
