from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd

import frugalfit as ff
from awkward_rules import NAMES, awkward_table, curved_rule, fitted_rule, new_cases, three_steps
from clinic import clinic, clinic_table
from frugalfit.decisions.reasons import REASONS, contributions
from frugalfit.tables.table import Table


def test_contributions_are_the_shapley_values_against_a_typical_case():
    rule = curved_rule()
    cases = awkward_table(30, seed=3)[NAMES]
    typical = {x.name: getattr(x, "commonest", x.fill) for x in rule.encoding.codings}
    worth = {}
    expected = np.zeros((len(NAMES), len(cases)))
    for order in permutations(NAMES):
        for size in range(len(NAMES) + 1):
            if (known := frozenset(order[:size])) not in worth:
                others = {name: x for name, x in typical.items() if name not in known}
                worth[known] = rule.predictor.log_odds(Table(cases.assign(**others)))
            if size:
                added = worth[known] - worth[known - {order[size - 1]}]
                expected[NAMES.index(order[size - 1])] += added / 120
    np.testing.assert_allclose(contributions(rule.predictor, Table(cases)), expected, atol=1e-10)


def test_reasons_for_the_decision_come_first():
    study = clinic()
    rule = ff.Rule.of(study, ["age", "marker", "noise"], np.array([0, 1, 1, 1]), 0.5)
    rule = replace(rule, case_mix=None)  # which leaves the medians to compare with
    age, marker, noise = (study.encoding.coding(x).fill for x in rule.variables)
    cases = pd.DataFrame(
        {"age": [age + 1, age + 1, 500], "marker": marker - 2, "noise": [noise + 1.5, None, 0]}
    )
    found = rule.predict(cases, reasons=True)[list(REASONS)].to_numpy().tolist()
    raises, lowers = f"age is {age + 1:g} (odds × 2.7)", f"marker is {marker - 2:g} (odds ÷ 7.4)"
    assert found == [
        [f"noise is {noise + 1.5:g} (odds × 4.5)", raises, f"although {lowers}"],
        [lowers, f"although {raises}", ""],
        ["", "", ""],
    ]


def test_a_common_level_is_a_reason_against_the_average_case():
    study = clinic(clinic_table(900))
    rule = ff.Rule.of(study, ["ward"], np.array([-1, 2, 2]), 0.5)
    wards = pd.DataFrame({"ward": ["east", "north", "west"]})
    texts = rule.predict(wards, reasons=True)["reason_1"]
    factors = texts.str.extract(r"([\d.]+)\)")[0].astype(float)
    average = 2 * (study.table["ward"] != "east").mean()
    np.testing.assert_allclose(factors, np.exp([average, 2 - average, 2 - average]), rtol=0.08)
    assert texts.str.contains("÷").tolist() == [True, False, False]


def test_a_pathway_gives_only_reasons_that_a_case_has_measured():
    path = three_steps()
    found = path.predict(new_cases(), reasons=True)
    pd.testing.assert_frame_equal(found.drop(columns=list(REASONS)), path.predict(new_cases()))
    for number, step in enumerate(path.steps, 1):
        texts = found.loc[found["step"] == number, list(REASONS)].stack()
        names = {x.removeprefix("although ").split(" is ")[0] for x in texts if x}
        assert names == set(step.rule.variables)


def test_trees_and_rules_without_variables_have_reasons_too():
    cases = awkward_table(20)
    assert fitted_rule("trees").predict(cases, reasons=True)["reason_2"].str.contains("odds").any()
    assert (curved_rule([]).predict(cases, reasons=True)[list(REASONS)] == "").all(axis=None)
