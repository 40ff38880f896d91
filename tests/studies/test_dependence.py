import numpy as np
import pandas as pd
import pytest

import frugalfit as ff


@pytest.mark.parametrize("overlap", [False, True])
def test_joint_separation_in_a_long_table_takes_every_row_into_account(overlap):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(12_000, 3)), columns=list("abc"))
    total = table.sum(axis=1)
    table["y"] = (total > 0) ^ (overlap & (table.index % 300 == 1))
    assert ("separation" in set(ff.Study(table, outcome="y").audit["kind"])) != overlap
