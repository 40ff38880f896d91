"""Curves and products: their columns, their choice, the table for use by hand, and the picture."""

import json
import re
from itertools import combinations

import holoviews as hv
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import frugalfit as ff
from by_hand import add_up
from frugalfit.decisions.predictors import LinearPredictor
from frugalfit.models.learners.curves import CurveGrid
from frugalfit.studies.codings import Category, Curve
from frugalfit.studies.encoding import Encoding, Factor
from frugalfit.tables.table import Table
from oracle import PAYOFFS

ENCODING = Encoding(
    (
        Curve("age", 55.0, (20.0, 40.0, 60.5, 90.0)),
        Curve("lab", 0.5, (-2.0, 3.1), flags_blanks=True),
        Curve("day", 20240315.0, (20240301.0, 20240328.0)),
        Category("ward", ("east", "north", "west"), "north"),
    ),
    products=(
        (Factor("age", 1, 3), Factor("lab", 0, 1)),
        (Factor("lab", 0, 1), Factor("day", 0, 1)),
        (Factor("age", 0, 1), Factor("ward", 1, 2)),
        (Factor("lab", 1, 2), Factor("ward", 0, 2)),
    ),
)


def random_cases(rows=300):
    rng = np.random.default_rng(0)
    cases = pd.DataFrame(
        {
            "age": rng.integers(5, 105, rows),
            "lab": rng.normal(0, 2.5, rows).round(1),
            "day": rng.integers(20240295, 20240335, rows),
            "ward": rng.choice(["east", "north", "west"], rows),
        }
    )
    return cases.mask(rng.random(cases.shape) < 0.15)


def random_rule(seed):
    slopes = np.random.default_rng(seed).normal(size=len(ENCODING.column_names))
    slopes *= [0.05, 0.05, 0.05, 0.3, 1, 0.05, 1, 1, 0.01, 0.01, 0.05, 1]
    slopes[3] -= 20240315 * slopes[9]  # as a fit would, so that the log odds are moderate
    predictor = LinearPredictor(ENCODING, (-20240315 * slopes[5], *slopes))
    study = ff.Study(random_cases().assign(y=np.arange(300) % 2), outcome="y")
    return ff.Rule.for_study(study, predictor, 0.2, learner="points")


def test_the_columns_are_those_of_the_definition():
    cases = random_cases()
    age, day = cases.age.fillna(55), cases.day.fillna(20240315).clip(20240301, 20240328)
    lab, blank, ward = cases.lab.fillna(0.5).clip(-2, 3.1), cases.lab.isna(), cases.ward
    ward = ward.fillna("north")

    def ramp(low, high):
        return np.interp(age, [low, high], [0, high - low])

    own = [ramp(20, 40), ramp(40, 60.5), ramp(60.5, 90), lab, blank, day]
    levels = [ward == "north", ward == "west"]
    shared = [ramp(40, 90) * lab, lab * day, ramp(20, 40) * levels[1], blank & (ward != "east")]
    expected = np.column_stack([*own, *levels, *shared]).astype(float)
    np.testing.assert_allclose(ENCODING.encode(cases), expected, atol=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_a_person_who_follows_the_table_gets_the_log_odds(seed):
    rule, cases = random_rule(seed), random_cases()
    table = rule.table()
    totals = [add_up(table, case) for case in cases.to_dict("records")]
    np.testing.assert_allclose(totals, rule.predictor.log_odds(Table(cases)), atol=3e-3)
    np.testing.assert_allclose(expit(totals), rule.risk(cases), atol=1e-3)
    assert "for each unit of age above 40 (at most 20.5 units)" in table["item"].tolist()
    assert ff.Rule.from_json(rule.to_json()) == rule


def test_the_picture_shows_the_differences_between_cases():
    rule = random_rule(0)
    table = ff.plots.points_table(rule)
    first = {"age": 20, "lab": -2, "day": 20240301, "ward": "east"}

    def log_odds(**changes):
        return rule.predictor.log_odds(Table(pd.DataFrame([first | changes])))[0]

    for row in table.itertuples():
        own = {row.variable: row.level if row.variable == "ward" else row.value}
        expected = log_odds(**own) - log_odds()
        if row.given:
            name, text = re.fullmatch(r"if (\w+) (?:is|≥) (.+)", row.given).groups()
            value = {"blank": np.nan, "not east": "west", "west": "west"}.get(text) or float(text)
            expected = log_odds(**own, **{name: value}) - log_odds(**{name: value}) - expected
        assert row.points == pytest.approx(expected, abs=1e-6)
    pairs = {"if lab ≥ 3.1", "if day ≥ 20240328", "if ward is west", "if ward is not east"}
    assert pairs <= set(table["given"])
    texts = {x for y in ff.plots.points(rule) if isinstance(y, hv.Labels) for x in y["label"]}
    assert {"age", "60.5", "blank", "0 · east", "age: extra", "if ward is west"} <= texts


def test_any_linear_rule_can_be_drawn():
    study = ff.example("heart").replace(knots={"age": 4}, interactions=[("age", "chest_pain")])
    for names in ([], study.variables):
        slopes = np.linspace(-1, 1, study.encoding.columns_of(names).size + 1)
        rule = ff.Rule.of(study, names, slopes, 0.5)
        hv.render(ff.plots.points(rule))
    line = ff.plots.points_table(rule, study.table).query("variable == 'cholesterol'")
    assert line["value"].tolist() == pytest.approx(
        study.table["cholesterol"].quantile([0.02, 0.98]), abs=10
    )


@pytest.mark.parametrize("seed", range(4))
def test_bends_are_about_as_good_as_the_best_pair_by_brute_force(seed):
    rng = np.random.default_rng(seed)
    values, weights = rng.uniform(0, 100, 1200).round(), rng.uniform(0.1, 1, 1200)
    truth = np.interp(values, [0, 30, 65, 100], [0, 3, -2, 1])
    response = truth + rng.normal(0, 0.3, 1200) / np.sqrt(weights)
    grid = CurveGrid("x", 50, values, expit(truth))
    low, high = grid.line.breaks

    def squares(bends):
        x = values.clip(low, high)
        design = np.column_stack([x**0, x, *(np.maximum(x - bend, 0) for bend in bends)])
        root = np.sqrt(weights)
        return np.linalg.lstsq(design * root[:, None], response * root)[1][0]

    bends = grid.choose(weights, weights * response, 8).breaks[1:-1]
    assert bends == pytest.approx((30, 65), abs=4)
    assert squares(bends) < min(map(squares, combinations(range(20, 80, 5), 2))) + 8
    assert grid.choose(weights, weights * (response - truth + values / 20), 8) == grid.line


@pytest.fixture(scope="module")
def one_product():
    """A rule for a line and a product, with its cases and their true log odds."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(-1, 1, (4000, 3)).round(2), columns=["a", "b", "c"])
    truth = 3 * table.a * table.b + table.c
    table["y"] = rng.random(4000) < expit(truth)
    study = ff.Study(table, outcome="y", costs=dict.fromkeys("abc", 0.1), payoffs=PAYOFFS)
    return ff.search(study, workers=1, progress=False).rule(), table, truth


def test_a_product_is_found_where_there_is_one(one_product):
    rule, table, truth = one_product
    assert ("a", "b") in {(x.variable, y.variable) for x, y in rule.encoding.products}
    error, without = (np.abs(x - expit(truth)).mean() for x in (rule.risk(table), expit(table.c)))
    assert error < without / 3


def test_no_other_product_is_found_and_lines_stay_straight(one_product):
    rule, table, truth = one_product
    encoding = rule.encoding
    assert np.abs(rule.risk(table) - expit(truth)).mean() < 0.03
    assert {(x.variable, y.variable) for x, y in encoding.products} == {("a", "b")}
    assert encoding.coding("c").pieces <= 2


@pytest.mark.parametrize(
    "edit",
    [
        lambda x: x["variables"][0].update(breaks=[20, 60.5, 40, 90]),
        lambda x: x["variables"][0].update(breaks=[]),
        lambda x: x["variables"][0].update(breaks=[20, 40, 90]),
        lambda x: x["variables"][1].update(flags_blanks=False),
        lambda x: x["variables"][2].update(breaks=[0, "late"]),
        lambda x: x["products"][0][0].update(stop=4),
        lambda x: x["products"][0][0].update(start=1.5),
        lambda x: x["products"][0][0].update(variable="weight"),
        lambda x: x["products"][0].pop(),
        lambda x: x["products"].pop(),
        lambda x: x.pop("learner"),
    ],
)
def test_a_damaged_rule_is_refused(edit):
    data = json.loads(random_rule(0).to_json())
    edit(data)
    with pytest.raises(ff.InputError, match="is damaged"):
        ff.Rule.from_json(json.dumps(data))
