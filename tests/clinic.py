"""A small synthetic study for the tests of files and interfaces."""

import numpy as np
import pandas as pd

import frugalfit as ff

PAYOFFS = ff.Payoffs(tp=0, fn=-50, fp=-20, tn=0)
COSTS = {"age": 0.1, "marker": 1.0, "ward": 0.2, "noise": 3.0}


def clinic_table(rows=240, seed=0):
    rng = np.random.default_rng(seed)
    age, marker, noise = rng.normal(size=(3, rows)).round(3)
    ward = rng.choice(["east", "north", "west"], rows)
    log_odds = 1.2 * age + 1.5 * marker + 2.0 * (ward == "west") - 1
    died = rng.random(rows) < 1 / (1 + np.exp(-log_odds))
    marker[::17] = np.nan
    columns = {"age": age, "marker": marker, "ward": ward, "noise": noise}
    return pd.DataFrame(columns | {"died": np.where(died, "yes", "no")})


def clinic(table=None, **changes):
    arguments = {"outcome": "died", "costs": COSTS, "payoffs": PAYOFFS, "criterion": "crossval"}
    return ff.Study(clinic_table() if table is None else table, **arguments | changes)


class Coin(ff.Optimizer):
    """A user's own optimizer."""

    def propose(self, problem, run):
        while True:
            yield ff.Request([problem.random(run.rng)])


def assert_same_ranking(one, other, count=None):
    pd.testing.assert_frame_equal(one.top(count), other.top(count), check_exact=True)
