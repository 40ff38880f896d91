import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import frugalfit as ff
from awkward_rules import (
    GENE,
    LOAN,
    NAMES,
    POLICIES,
    awkward_table,
    curved_rule,
    fitted_rule,
    new_cases,
    three_steps,
)
from clinic import clinic, clinic_table


def holds(band, value):
    """Read a band as a person would."""
    if pd.isna(value):
        return band == "blank" or band.endswith(", or blank")
    if isinstance(value, str):
        return band.removesuffix(", or blank") == value
    if band in ("blank", "any value"):
        return band == "any value"
    if found := re.fullmatch(r"(?:(\S+) to )?under (\S+)", band):
        return float(found[1] or "-inf") <= value < float(found[2])
    if band.endswith(" or more"):
        return value >= float(band.split()[0])
    return value in map(float, band.split(" or "))


def total_by_hand(points, case):
    total = 0
    for variable, band, amount in points[["variable", "band", "points"]].to_numpy():
        if variable in case:
            total += amount * holds(band, case[variable])
        else:
            parts = (part.split(" is ", 1) for part in band.split(", and "))
            total += amount * all(holds(text, case[name]) for name, text in parts)
    return total


@pytest.fixture(scope="module")
def cases():
    return awkward_table(80, seed=5)[NAMES].replace(998, np.nan)


@pytest.mark.parametrize(
    "kind", ["curves", "splines", "single tree", "no variables", "act on all", "capped", "trees"]
)
def test_adding_up_by_hand_gives_the_cards_risk_and_decision(kind, cases):
    rule = fitted_rule(kind) if kind == "trees" else POLICIES[kind]()
    card = rule.card()
    points = card.table()
    totals = [total_by_hand(points, case) for case in cases.to_dict("records")]
    found = card.predict(cases).dropna(subset="risk")
    totals = np.array(totals)[found.index]
    looked_up = card.risks().set_index("total").loc[totals]
    assert found["total"].tolist() == totals.tolist()
    np.testing.assert_allclose(found["risk"], looked_up["risk"])
    assert found["decision"].tolist() == looked_up["decision"].tolist()
    acts = totals >= (np.inf if card.threshold is None else card.threshold)
    assert (found["decision"] == rule.action).tolist() == acts.tolist()
    assert card.risks()["risk"].is_monotonic_increasing
    assert all(isinstance(x, int) and abs(x) <= 20 for x in points["points"].tolist())
    assert card.disagreement < 0.2


def test_a_pathways_card_is_followed_step_by_step(cases):
    card = three_steps().card()
    points = card.table()
    words = card.risks().set_index(["step", "total"])["decision"]
    expected = []
    for case in cases.to_dict("records"):
        decision = "go to step 1"
        while decision.startswith("go to"):
            step = int(decision[-1])
            decision = words[step, total_by_hand(points[points["step"] == step], case)]
        expected.append(decision)
    assert card.policy.predict(cases, finished=True)["decision"].tolist() == expected
    assert "go to step 3" in card.instructions
    first = card.predict(cases[list(card.policy.steps[0].variables)]).dropna(subset="total")
    assert "measure next" in first["decision"].tolist()


@pytest.mark.parametrize("kind", ["amount", "pathway by amount"])
def test_under_an_amount_each_total_gives_the_limits_for_it(kind):
    card = POLICIES[kind]().card()
    cases = awkward_table(300, seed=5)
    found = card.predict(cases).dropna(subset="total")
    risks = card.risks()
    words = risks.assign(step=risks.get("step", 1)).set_index(["step", "total"])["decision"]
    for row, case in found.assign(step=found.get("step", 1)).iterrows():
        for choice in words[case["step"], case["total"]].split("; "):
            decision, _, condition = choice.removeprefix("otherwise ").partition(f" if {LOAN} is ")
            side, _, limit = condition.replace(",", "").partition(" ")
            if not condition or (cases[LOAN][row] > float(limit)) == (side == "above"):
                break
        assert case["decision"] == ("measure next" if "go to" in decision else decision)
    assert card.threshold is None
    assert card.disagreement < 0.1


@pytest.mark.parametrize("kind", ["capped", "amount"])
def test_a_card_keeps_to_the_largest_share(kind):
    rule = POLICIES[kind]()
    decisions = rule.card().predict(awkward_table(5000, seed=6))["decision"]
    assert rule.max_share / 2 < (decisions == rule.action).mean() < rule.max_share + 0.025


def test_the_cost_is_the_payoff_lost_and_the_simulation_foresees_it():
    study = clinic(clinic_table(3000), criterion="reference", required=["age", "marker", "ward"])
    rule = ff.search(study, workers=1, progress=False).rule()
    fresh = clinic_table(20_000, seed=1)
    coarse = rule.card(fresh, bands=2, points=2)
    risk = rule.risk(fresh)

    def loss(acted):
        return np.where(acted, 20 * (1 - risk), 50 * risk).mean()

    assert coarse.cost == pytest.approx(
        loss(coarse.policy.decide(fresh)) - loss(rule.decide(fresh))
    )
    assert coarse.table()["points"].max() <= 2
    simulated = rule.card(bands=2, points=2)
    pd.testing.assert_frame_equal(simulated.table(), coarse.table())
    assert simulated.cost == pytest.approx(coarse.cost, rel=0.25)
    card = rule.card(fresh)
    assert 0 < card.cost < coarse.cost / 3
    assert f"about {study.money(card.cost)} a case" in repr(card)
    by_total = pd.DataFrame({"card": card.policy.risk(fresh), "rule": risk}).groupby("card")["rule"]
    common = by_total.mean()[by_total.size() > 200]
    np.testing.assert_allclose(common, common.index, atol=0.03)


def test_a_saved_rule_gives_the_same_card_and_its_page_is_escaped(tmp_path):
    rule = curved_rule()
    rule.save(tmp_path / "rule.json")
    card = ff.load(tmp_path / "rule.json").card()
    assert repr(card) == repr(rule.card())
    card.save(tmp_path / "card.html")
    page = (tmp_path / "card.html").read_text(encoding="utf-8")
    assert GENE not in page
    assert "Größe &lt;b&gt;" in page
    damaged = json.loads(rule.to_json())
    damaged["case_mix"]["correlations"].pop()
    with pytest.raises(ff.InputError, match="case mix does not match"):
        ff.Rule.from_json(json.dumps(damaged))


def test_a_rule_of_the_first_release_needs_cases():
    rule = replace(curved_rule(), case_mix=None)
    with pytest.raises(ff.InputError, match="Give a table of cases"):
        rule.card()
    assert rule.card(new_cases()).disagreement < 0.25
