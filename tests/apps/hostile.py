"""A small synthetic study whose every name and label is awkward."""

import numpy as np
import pandas as pd

import frugalfit as ff

SCRIPT = "<img src=x onerror=window.hacked=1>"
LONG = "a_very_long_name_of_a_laboratory_measurement_taken_on_admission_in_mmol_per_litre"

rng = np.random.default_rng(0)
table = pd.DataFrame(rng.normal(size=(400, 3)), columns=[SCRIPT, "=1+1", LONG])
table[f"y{SCRIPT}"] = (rng.logistic(size=400) < 1.5 * table.sum(axis=1)).astype(int)
table[f"unpriced{SCRIPT}"] = rng.normal(size=400)
study = ff.Study(
    table,
    outcome=f"y{SCRIPT}",
    costs={SCRIPT: {"cost": 1, "shared": f"fee{SCRIPT}", "shared_cost": 1}, "=1+1": 2, LONG: 3},
    payoffs=ff.Payoffs(tp=0, fn=-200, fp=-100, tn=0),
    **dict.fromkeys(["title", "about", "action", "no_action"], SCRIPT),
    currency="<i>",
)
ff.Explorer(study).servable()
