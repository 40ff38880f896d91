import holoviews as hv
import numpy as np
import pandas as pd
import pytest

import frugalfit as ff
from frugalfit.comparison.comparison import Comparison, RunRecord
from frugalfit.plots import optimizers, stepping


@pytest.fixture(scope="module")
def heart():
    return ff.example("heart")


def invented(study, scores):
    settings = (*ff.grid(ff.Tabu, n_star=range(1, 10)), ff.Genetic(), ff.Race())
    records = tuple(RunRecord(i, 0, p20, 0.0, 100, 0.1, 1, 1) for i, p20 in scores.items())
    return Comparison(study, settings, 100, records, None, False)


def test_notched_boxes_have_the_quartiles_and_notch_worked_by_hand(heart):
    comparison = invented(heart, {i: (i + 1) / 10 for i in range(9)} | {10: 0.95})
    tabu, genetic, race = optimizers.notched_boxes_table(comparison).itertuples(index=False)
    assert tabu[1:] == pytest.approx((9, 0.1, 0.3, 0.5, 0.7, 0.9, 1.57 * 0.4 / 3))
    assert genetic.settings == 0 and race.median == 0.95
    outline = optimizers.notched_boxes(comparison).values()[0].dimension_values("y")
    assert (outline.min(), outline.max()) == pytest.approx((0.3, 0.7))


def test_effects_group_many_values_and_keep_a_row_for_those_yet_to_run(heart):
    comparison = invented(heart, {0: 0.1, 1: 0.3, 8: 0.9})
    table = comparison.effects("tabu")
    assert table["value"].tolist() == ["1 to 3", "4 to 6", "7 to 9"]
    np.testing.assert_allclose(table[["settings", "p20"]], [[2, 0.2], [0, np.nan], [1, 0.9]])


@pytest.mark.parametrize("scores", [{}, {0: 0.5, 9: 0.2, 10: 0.9}])
def test_an_unfinished_comparison_can_be_drawn(heart, scores):
    comparison = invented(heart, scores)
    assert hv.render(optimizers.notched_boxes(comparison)).renderers
    for method in ("tabu", "genetic"):
        assert hv.render(optimizers.setting_effects(comparison, method)).renderers


def test_standings_date_a_leader_from_its_latest_return(heart):
    rows = [("A", 10, ("x",), -1), ("A", 20, ("y",), -3), ("A", 30, ("x",), -1)]
    rows += [("A", 40, ("x",), -1), ("B", 15, (), -5), ("B", 40, (), -5)]
    history = pd.DataFrame(rows, columns=["method", "evaluations", "variables", "utility"])
    table = optimizers.contest_table(history)
    assert table[["method", "behind", "since"]].to_numpy().tolist() == [["A", 0, 30], ["B", 4, 15]]
    assert len(hv.render(optimizers.contest(history, heart)).legend[0].items) == 2


def test_a_run_too_short_to_draw_is_refused(heart):
    with pytest.raises(ff.InputError, match="over 30 evaluations"):
        ff.step_through(heart, "tabu", evaluations=30)


def test_a_step_shows_its_own_state_and_nothing_later(heart):
    steps = ff.step_through(heart, ff.Tabu(n_star=2), evaluations=300)
    _, band, rejected, _, accepted = stepping.proposals(steps, heart, 4).values()
    assert len(rejected) + len(accepted) == (steps["step"] <= 4).sum()
    assert len(accepted) == 3 and band.range("x") == (4, 4)
    row = steps[steps["step"] == 4].iloc[0]
    _, filled, crossed = (layer.dframe() for layer in stepping.tabu_list(steps, heart, 4).values())
    assert tuple(filled.query("x0 > 3.5")["variable"]) == row["current"]
    assert tuple(crossed.query("x == 4")["variable"]) == row["tabu"]

    steps = ff.step_through(heart, ff.Genetic(population=6), evaluations=100)
    members = steps[steps["step"] == 2]["population"].iloc[0]
    assert len(stepping.population(steps, heart, 2).values()[1]) == sum(map(len, members))
