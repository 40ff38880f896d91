"""A small synthetic study with codes for missing, and a leak whose name is awkward."""

import numpy as np
import pandas as pd

import frugalfit as ff

rng = np.random.default_rng(0)
table = pd.DataFrame({"age": rng.normal(60, 9, 300).round(), "y": rng.integers(2, size=300)})
table.loc[:9, "age"] = [998, 999] * 5
table["<img src=x onerror=window.hacked=1>"] = table["y"]
ff.Explorer(ff.Study(table, outcome="y")).servable()
