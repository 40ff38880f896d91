"""When a miss costs an amount, how does the default compare with LightGBM's risk times the amount?

A study's table is split 60/40 several times, and a miss is made to lose one of its columns. Every
method acts on the held-out cases with the largest positive expected gain, up to the cap if there is
one, so that none can win by going over it. The loss is mistakes plus prices, per held-out case,
against the better decision for its outcome. "flat" chooses and decides by the study's own payoffs.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import frugalfit as ff
from decisions import markdown
from frugalfit.decisions.utility import acted_on, case_payoffs
from frugalfit.tables.table import read_table
from peers import BackwardElimination
from real_tables import BASELINE, DEFAULT, Split, best_rule, make_split

METHODS = {
    DEFAULT: best_rule,
    "trees": lambda study: best_rule(study.replace(learner="trees")),
    "flat": best_rule,
    BASELINE: lambda study: BackwardElimination(study).fit,
}


def trial(name: str, split: Split, payoffs: ff.Payoffs, share: float | None) -> dict[str, float]:
    """Time one fit, and judge it on the held-out rows."""
    study = split.study().replace(max_share=share)
    study = study if name == "flat" else study.replace(payoffs=payoffs)
    fit = METHODS[name](study)
    began = time.process_time()
    rule = fit()
    seconds = time.process_time() - began
    table = read_table(split.held_out)
    own_share = np.nan
    if isinstance(rule, ff.Rule):
        risk, own, _ = rule.apply(table)
        own_share = own.mean()
    else:
        risk = rule.risk(split.held_out)
    acted = acted_on(study.payoffs.of_cases(table.numbers), risk, np.ones(risk.size), share)
    each = payoffs.of_cases(table.numbers)
    best = np.maximum(*(case_payoffs(each, split.outcomes, x) for x in (True, False)))
    mistakes = np.mean(best - case_payoffs(each, split.outcomes, acted))
    loss = mistakes + study.costs.total(rule.variables)
    return {"loss": loss, "seconds": seconds, "own share": own_share}


def summary(records: pd.DataFrame) -> pd.DataFrame:
    """Each method's means, with its paired difference from the baseline and that one's error."""
    losses = records.pivot(index="split", columns="method", values="loss")
    gaps = losses.sub(losses[BASELINE], axis=0)
    means = records.groupby("method", sort=False).mean(numeric_only=True)
    columns = {
        "Loss": means["loss"].map("{:.2f}".format),
        f"Less {BASELINE}'s": gaps.mean().combine(gaps.sem(), "{:+.2f} ± {:.2f}".format),
        "Share above its stored threshold": means["own share"].map("{:.1%}".format, "ignore"),
        "CPU seconds": means["seconds"].map("{:.1f}".format),
    }
    return pd.DataFrame(columns, means.index).fillna("").rename_axis("Method")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path, help="a study file with flat payoffs")
    parser.add_argument("amount", help="the column that a miss loses")
    parser.add_argument("--share", type=float, default=0.05, help="the cap to try, beside none")
    parser.add_argument("--splits", type=int, default=5)
    parser.add_argument("--methods", nargs="+", default=list(METHODS), choices=list(METHODS))
    options = parser.parse_args()
    whole = ff.load(options.study)
    payoffs = replace(whole.payoffs, fn=ff.Amount(options.amount, times=-1))
    names = dict.fromkeys([*options.methods, BASELINE])
    splits = [make_split(whole, seed) for seed in range(options.splits)]
    with threadpool_limits(1):
        trial(DEFAULT, splits[0], payoffs, None)  # to load the kernels
        for share in (None, options.share):
            records = [
                {"split": seed, "method": name, **trial(name, split, payoffs, share)}
                for seed, split in enumerate(splits)
                for name in names
            ]
            print(f"max_share={share}, {options.splits} splits.\n", flush=True)
            print(markdown(summary(pd.DataFrame(records))), flush=True)


if __name__ == "__main__":
    main()
