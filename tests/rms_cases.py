"""The studies in data/reference, with the values that R computed for them."""

import json
from functools import cache
from pathlib import Path

import pandas as pd
import pytest

import frugalfit as ff

FOLDER = Path(__file__).parent / "data" / "reference"
each_case = pytest.mark.parametrize("case", "ABC")


@cache
def reference(case):
    values = json.loads((FOLDER / f"{case}.json").read_text())
    terms = values["model"]["terms"]
    study = ff.Study(
        FOLDER / f"{case}.csv",
        outcome="y",
        knots={term["name"]: term["n_knots"] for term in terms if term["kind"] == "spline"},
        interactions=[term["of"] for term in terms if term["kind"] == "interaction"],
    )
    return study, values


def assert_same(ours, theirs, tolerance=1e-6):
    """Compare a Series with a dict, or a DataFrame with a list of dicts, on R's keys."""
    if isinstance(theirs, dict):
        assert ours[list(theirs)].to_dict() == pytest.approx(theirs, abs=tolerance)
        return
    expected = pd.DataFrame(theirs).rename(columns={"aic_c": "aicc"})
    ours = ours[expected.columns].reset_index(drop=True)
    pd.testing.assert_frame_equal(ours, expected, check_dtype=False, atol=tolerance, rtol=0)
