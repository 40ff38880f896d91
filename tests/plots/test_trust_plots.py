import holoviews as hv
import numpy as np
import pytest

import frugalfit as ff
from clinic import COSTS, clinic, clinic_table
from frugalfit.plots import decisions, trust


@pytest.fixture(scope="module")
def result():
    table = clinic_table().assign(hospital=[f"H{row % 8}" for row in range(240)])
    table.loc[table["hospital"] == "H3", "died"] = "yes"
    costs = COSTS | {"marker": {"cost": 0.5, "shared": "blood", "shared_cost": 0.5}}
    return ff.search(clinic(table, costs=costs, required=["marker"]), progress=False)


@pytest.fixture(scope="module")
def assessment(result):
    return ff.assess(result, progress=False)


def layers(overlay):
    hv.render(overlay)
    return {layer.label: layer for layer in overlay}


def test_the_expected_utility_stands_in_its_interval_beside_the_score(assessment):
    drawn = layers(trust.expected_utility(assessment))
    assert drawn["95% interval"].array()[0, [0, 2]].tolist() == list(assessment.interval)
    assert drawn["to expect"]["x"][1] == assessment.nothing.utility
    assert drawn["the search's own score"]["x"].tolist() == [assessment.score]
    drawn = layers(trust.expected_saving(assessment))
    assert drawn["95% interval"].array()[0, [0, 2]].tolist() == list(assessment.saving.interval)
    assert drawn["to expect"]["x"][1] == assessment.over_everything.value


def test_stability_counts_the_repeats_and_marks_the_winner_s_fee(assessment):
    table = trust.stability_table(assessment).set_index("name")
    assert table.loc["blood"].tolist() == ["shared fee", True, 1.0]
    for name in COSTS:
        share = np.mean([name in choice for choice in assessment.choices])
        assert table.loc[name].tolist() == ["variable", name in assessment.variables, share]
    assert len(layers(trust.stability(assessment))["in this choice"]) == table["bought"].sum()


def test_the_decision_curve_has_every_policy(assessment):
    curve = ff.decision_curve(assessment)
    drawn = layers(trust.decision_curve(curve))
    assert set(curve.wide) <= set(drawn)
    assert drawn["chosen model"]["y"][0] == curve.wide["chosen model"].iloc[0]


@pytest.mark.parametrize("baseline", [None, -7.0])
def test_the_frontier_marks_the_best_on_its_line_of_equal_utility(result, baseline):
    overlay = decisions.frontier(ff.frontier(result, progress=False), baseline)
    zero = baseline or 0
    best = result.model()
    line, star = overlay.get(0), layers(overlay)["best"]
    assert [*star["x"], *star["y"]] == pytest.approx([best.cost, best.payoff - zero])
    assert line["y"] - line["x"] == pytest.approx(best.utility - zero)


def test_the_map_puts_each_winner_in_its_cell_and_frames_today(result):
    found = ff.payoff_map(result, [1, 20, 400], [2.5, 9], progress=False)
    overlay = decisions.payoff_map(found)
    hv.render(overlay)
    _, frame, numbers, _ = overlay
    assert frame.array().reshape(2, 2).mean(axis=0) == pytest.approx([1, 0])
    for x, y, text in numbers.dframe().to_numpy():
        assert text == f"#{found.grid.iloc[round(y), round(x)]}"


@pytest.mark.parametrize("model", ["cheap", "full"])
def test_a_flagged_provider_lies_outside_the_funnel(result, model):
    found = ff.compare_providers(result, "hospital")
    drawn = layers(decisions.funnel(found, model))
    high, limits = drawn["high"], drawn["95% limits"]
    assert high["name"].tolist() == ["H3"]
    assert high["y"][0] > limits["y"][limits["x"] == high["x"][0]].max()
    with pytest.raises(ff.InputError, match="'cheap' or 'full'"):
        decisions.funnel(found, "best")
