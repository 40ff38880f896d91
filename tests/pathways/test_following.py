"""Taking cases through a pathway that was written by hand, and its file."""

import json
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import frugalfit as ff
from frugalfit.decisions.pathway import Step
from frugalfit.decisions.policy import Policy

DRAW = ("draw", 3.0)


@pytest.fixture(scope="module")
def by_hand():
    """The log odds are a, and then a + b + (kind is v). Going on needs a risk from 0.2 to 0.8."""
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.normal(size=(60, 2)), columns=["a", "b"])
    table = table.assign(kind=["u", "u", "v"] * 20, y=[0, 1] * 30)
    costs = ff.Costs.of({"a": 1, "b": 10, "kind": 20}, {"a": DRAW, "b": DRAW})
    study = ff.Study(table, outcome="y", costs=costs)
    first = ff.Rule.of(study, ["a"], np.array([0, 1]), 0.8)
    last = ff.Rule.of(study, ["a", "b", "kind"], np.array([0, 1, 1, 1]), 0.5)
    steps = Step(("a",), first, 0.2, 1, 0.3, 0.2), Step(("b", "kind"), last, 0.5, 0.5, 0.3, 0.2)
    shared = {x.name: getattr(last, x.name) for x in fields(Policy)}
    return ff.Pathway(steps, 0.5, **shared)


def test_cases_stop_when_clear_and_pay_a_shared_fee_once(by_hand):
    cases = pd.DataFrame({"a": [-3, 3, 0.5, 0.5], "b": [3, -3, -1, -1], "kind": list("uuuv")})
    assert by_hand.decide(cases).tolist() == [False, True, False, True]
    assert by_hand.spending(cases).tolist() == [4, 4, 34.5, 34.5]
    assert by_hand.risk(cases) == pytest.approx(expit([-3, 3, -0.5, 0.5]))
    assert by_hand.mean_spending == 4 + 0.5 * 30.5
    assert by_hand.table()["price"].tolist() == [4, 30.5]
    assert by_hand.instructions.splitlines()[0] == (
        "1. Measure a. If the risk is above 80%, act. If the risk is 20% or less, do not act. "
        "Otherwise go to step 2."
    )


def test_a_value_that_was_not_bought_is_never_read(by_hand):
    cases = pd.DataFrame({"a": [-3, 3, 0], "b": ["junk", "junk", "1"], "kind": ["?!", "?!", "u"]})
    assert by_hand.decide(cases).tolist() == [False, True, True]
    assert by_hand.predict(cases)["filled"].tolist() == ["", "", ""]
    assert by_hand.predict(cases)["reason"].tolist() == ["", "", ""]
    with pytest.raises(ff.InputError, match=r"'b' is 'junk'"):
        by_hand.decide(cases.assign(a=[-3, 0, 0]))
    assert by_hand.predict(cases.assign(a=[-3, 0, 0]))["decision"][1] == "no decision"
    with pytest.raises(ff.InputError, match=r"needs 'b' and 'kind'"):
        by_hand.decide(cases[["a"]])


def test_predict_tells_not_yet_measured_from_missing(by_hand, tmp_path):
    file = tmp_path / "cases.csv"
    file.write_text("a,b,kind\n-3,,\n0,,\n0,2,NA\n0,2,(Missing)\n,1,u\n(missing),5,u\n")
    found = by_hand.predict(file)
    waiting = "measure next"
    assert found["decision"].tolist() == ["do not act", waiting, waiting, "act", waiting, "act"]
    assert found["measure"].tolist() == ["", "b, kind", "kind", "", "a", ""]
    assert found["step"].tolist() == [1, 1, 1, 2, 0, 2]
    assert found["filled"].tolist() == ["", "", "", "kind", "", "a"]
    assert found["risk"].tolist()[:5] == pytest.approx(expit([-3, 0, 0, 2, np.nan]), nan_ok=True)
    finished = by_hand.predict(file, finished=True)
    assert (finished["decision"] == "act").tolist() == by_hand.decide(file).tolist()
    assert finished["filled"].tolist()[1] == "b, kind"


def test_predict_needs_only_the_first_steps_columns(by_hand):
    assert by_hand.predict(pd.DataFrame({"A": [3, 0]}))["measure"].tolist() == ["", "b, kind"]
    assert by_hand.predict(pd.DataFrame({"a": []})).empty
    with pytest.raises(ff.InputError, match="needs 'a'"):
        by_hand.predict(pd.DataFrame({"b": [1]}))


def test_json_keeps_the_pathway(by_hand, tmp_path):
    by_hand.save(tmp_path / "pathway.json")
    loaded = ff.load(tmp_path / "pathway.json")
    assert loaded == by_hand
    with pytest.raises(ff.InputError, match="holds no data"):
        loaded.reprice(costs={"a": 2})


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data.update(format=2), "newer frugalfit"),
        (lambda data: data["steps"].pop(), "last step must decide"),
        (lambda data: data["steps"][0].update(low=0.9), "low risk"),
        (lambda data: data["steps"][0].update(variables=["b"]), "does not match"),
        (lambda data: data["steps"][1].pop("rule"), "'rule' is missing"),
        (lambda data: data["costs"].pop("kind"), "prices do not match"),
        (lambda data: data.update(step_cost=-1), "a further step"),
    ],
)
def test_a_damaged_file_is_refused(by_hand, damage, message):
    data = json.loads(by_hand.to_json())
    damage(data)
    with pytest.raises(ff.InputError, match=message):
        ff.Pathway.from_json(json.dumps(data))
