import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import CubicSpline

from frugalfit import InputError, Study
from frugalfit.studies.encoding import Encoding
from frugalfit.studies.splines import nonlinear_columns, place_knots

REFERENCE = Path(__file__).parents[1] / "data" / "reference"


def reference(case):
    expected = json.loads((REFERENCE / f"{case}.json").read_text())
    terms = expected["model"]["terms"]
    study = Study(
        REFERENCE / f"{case}.csv",
        outcome="y",
        knots={term["name"]: term["n_knots"] for term in terms if "n_knots" in term},
        interactions=[term["of"] for term in terms if "of" in term],
    )
    return study, expected


@pytest.mark.parametrize("case", "ABC")
def test_columns_match_rms(case):
    study, expected = reference(case)
    assert list(study.encoding.column_names) == expected["model"]["columns"]
    nonlinear = [term["nonlinear"] for term in expected["model"]["terms"]]
    assert [list(term.nonlinear) for term in study.encoding.terms] == nonlinear
    np.testing.assert_allclose(study.design[:5], expected["basis"]["first_rows"], atol=1e-10)


def test_a_selection_makes_its_own_columns_of_the_design():
    study, _ = reference("C")
    random = np.random.default_rng(0)
    for size in range(len(study.variables) + 1):
        names = random.permutation(study.variables)[:size].tolist()
        encoding = study.encoding.select(names)
        assert ("age * male" in encoding.column_names) == ({"age", "male"} <= set(names))
        again = Encoding.from_data(json.loads(json.dumps(encoding.to_data())))
        design = study.design[:, study.encoding.columns_of(names)]
        np.testing.assert_array_equal(again.encode(study.table[names]), design)


def test_splines_are_natural_cubics_and_straight_far_out():
    knots = (1.0, 2.0, 4.5, 7.0, 8.0)
    curve = CubicSpline(knots, nonlinear_columns(np.array(knots), knots), bc_type="natural")
    inside = np.linspace(1, 8, 50)
    np.testing.assert_allclose(nonlinear_columns(inside, knots), curve(inside), atol=1e-12)
    far = nonlinear_columns(np.array([1e9]), knots)[0]
    np.testing.assert_allclose(far, curve(8.0) + (1e9 - 8) * curve(8.0, 1), rtol=1e-12)


@pytest.mark.parametrize("count", [3, 4, 5, 7])
def test_tied_values_never_give_a_redundant_column(count):
    random = np.random.default_rng(count)
    for _ in range(100):
        rows = random.choice([8, 12, 60, 400])
        values = random.poisson(random.uniform(0.2, 9), rows) * (random.random(rows) < 0.6)
        knots = place_knots(values.astype(float), count)
        assert len(knots) <= count
        assert knots or np.unique(values).size < 3
        if knots:
            design = np.column_stack([np.ones(rows), values, nonlinear_columns(values, knots)])
            assert np.linalg.matrix_rank(design) == design.shape[1]


def category(values, **arguments):
    table = pd.DataFrame({"c": values, "y": np.arange(len(values)) % 2})
    return Study(table, outcome="y", **arguments).encoding


def test_level_order():
    assert category(["b", None, "C", "a"]).codings[0].levels == ("a", "b", "C", "(missing)")
    assert category([10, 9, 2.0, 9], categorical="c").codings[0].levels == ("2", "9", "10")
    ordered = pd.Categorical(["high", "low", "low"], ["low", "unused", "high"])
    assert category(ordered).codings[0].levels == ("low", "high")


def test_case_is_kept_where_it_is_the_meaning():
    assert category(["AA", "Aa", "aa", "AA"]).codings[0].levels == ("AA", "Aa", "aa")
    encoding = category(pd.Categorical(["Mb", "mb", "Mb"]))
    assert encoding.encode(pd.DataFrame({"c": ["mb", "Mb"]})).tolist() == [[1], [0]]
    with pytest.raises(InputError, match="'MB'"):
        encoding.encode(pd.DataFrame({"c": ["MB"]}))


def test_fills():
    numbers = category([1.0, None, 2.0, 10.0])
    assert numbers.encode(pd.DataFrame({"c": [None, "NA"]})).tolist() == [[2], [2]]
    assert category(["a", "b", "b"]).encode(pd.DataFrame({"c": [np.nan]})).tolist() == [[1]]
