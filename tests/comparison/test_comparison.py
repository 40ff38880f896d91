from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import frugalfit as ff
from frugalfit.comparison.comparison import RunRecord
from frugalfit.comparison.experiment import fair_order
from frugalfit.comparison.presets import preset
from oracle import toy_study


def in_threads(study, settings, **options):
    with ThreadPoolExecutor(1) as pool:
        return ff.compare(study, settings, executor=pool, truth_splits=48, **options)


def test_p20_and_the_utility_missed_of_a_known_answer():
    class Knows(ff.Optimizer):
        def propose(self, problem, run):
            yield ff.Request([0])
            return [sum(1 << study.variables.index(name) for name in names) for names in answer]

    study = toy_study(8)
    truth = in_threads(study, ["race"], runs=1, evaluations=3).truth
    answer = list(truth["variables"][5:25])
    options = {"runs": 3, "evaluations": 400}
    # Defined in here, so worker processes cannot import it.
    found = ff.compare(study, [Knows(), "tabu"], truth_splits=48, workers=1, **options)
    known = found.ranking.loc[0]
    assert (known["p20"], known["se"], known["runs"]) == (0.75, 0, 3)
    assert known["missed"] == pytest.approx(truth["utility"][0] - truth["utility"][5])
    alone = in_threads(study, ["tabu"], **options).runs[["p20", "missed", "evaluations"]]
    assert_frame_equal(
        found.runs.query("setting == 1")[alone.columns].reset_index(drop=True), alone
    )
    assert not truth.head(20).equals(ff.search(study).top())  # its splits are its own


def test_the_tables_of_a_grid():
    found = in_threads(
        toy_study(8), ff.grid(ff.Tabu, n_star=[2, 6], list_size=[1, 3]), runs=3, evaluations=300
    )
    table = found.table("tabu")
    by_setting = found.runs.groupby("setting")["p20"]
    assert list(table.columns[:3]) == ["n_star", "list_size", "runs"]
    assert table["adjusted"].is_monotonic_decreasing
    np.testing.assert_allclose(table["se"].sort_index(), by_setting.std() / np.sqrt(3))
    effect = found.effects("tabu").set_index(["input", "value"]).loc[("n_star", 6), "p20"]
    assert effect == pytest.approx(table.query("n_star == 6")["adjusted"].mean())
    runs = found.runs.query("setting == 0")
    assert (runs["evaluations"] - runs["brief_visits"] - 2 * runs["long_visits"]).isin([0, 1]).all()
    assert found.effort().loc["Tabu search", "evaluations"] == found.runs["evaluations"].mean()
    assert "Tabu search" in found._repr_html_()

    spending = [100, 150, 200, 300]
    records = tuple(
        RunRecord(i, 0, spent / 500, 0, spent, 0, 0, 0) for i, spent in enumerate(spending)
    )
    np.testing.assert_allclose(replace(found, records=records).ranking["adjusted"], 0.6)


def test_a_large_problem_is_judged_by_a_proxy():
    study = toy_study(18, 200)
    found = in_threads(study, ["race"], runs=1, evaluations=150)
    dimensions = found.dimensions()
    assert len(dimensions) == 5
    assert dimensions["share"].sum() >= 1
    assert dimensions["mean_size"].idxmin() in ("Race", "Improved annealing")
    assert found.truth["utility"].is_monotonic_decreasing


def test_the_presets_have_the_papers_size_and_fill_in_evenly():
    settings = preset("paper", 252.3)
    sizes = Counter(setting.title for setting in settings)
    assert sorted(sizes.values()) == [1, 49, 108, 108, 144]
    assert len({repr(setting) for setting in settings}) == 410
    for stopped_at in (5, 41, 200):
        begun = Counter(settings[i].title for i in fair_order(settings)[:stopped_at])
        assert all(
            abs(begun[title] - size * stopped_at / 410) <= 1.5 for title, size in sizes.items()
        )


def test_a_contest_follows_every_method_to_the_end_of_its_budget():
    table = ff.contest(toy_study(10), evaluations=600)
    ends = table.groupby("method")["evaluations"]
    assert len(ends) == 5
    assert ends.is_monotonic_increasing.all()
    assert ends.max().between(500, 600).all()
    assert (table.groupby("variables")["utility"].nunique() == 1).all()


def test_stepping_shows_each_optimizers_own_state():
    study = toy_study(8)
    annealing = ff.step_through(study, "annealing").query("phase == 'search'")
    assert (annealing["accepted"] == (annealing["variables"] == annealing["current"])).all()
    assert (
        ff.step_through(study, "tabu").dropna(subset="tabu").groupby("step")["accepted"].sum() == 1
    ).all()
    assert {len(x) for x in ff.step_through(study, ff.Genetic(population=6))["population"]} == {6}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"settings": "huge"}, "preset"),
        ({"settings": ["auto"]}, "optimizers"),
        ({"runs": 0}, "runs"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ff.InputError, match=message):
        ff.compare(toy_study(), **arguments)


def test_a_contest_takes_one_name_as_one_method():
    assert set(ff.contest(toy_study(), "tabu", evaluations=100)["method"]) == {"Tabu search"}
