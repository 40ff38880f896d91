import inspect
import itertools
import math
import random

import numpy as np
import param
import pytest

import frugalfit as ff
from frugalfit.comparison.presets import preset
from frugalfit.scoring.criteria import make_criterion
from frugalfit.selection.optimizers.annealing import accepts, temperature_at
from frugalfit.selection.optimizers.base import Budget, Context, Problem
from frugalfit.selection.optimizers.genetic import cross, mutate
from frugalfit.selection.optimizers.improved_annealing import desirability, own_costs
from frugalfit.selection.optimizers.loop import LeagueTable
from frugalfit.selection.optimizers.tabu import choose_move
from oracle import design_of, toy_study

SCHEDULES = ["straight", "geometric", "reciprocal", "logarithmic"]


def problem_of(study):
    return Problem(study, make_criterion(study, 48, 0))


def play(optimizer, utility, variables=10, requests=10_000):
    """Run an optimizer on a made-up utility. Returns each request's subsets and the notes on it."""
    run = Context(random.Random(0), Budget(10**9), watched=True)
    proposals = optimizer.propose(problem_of(toy_study(variables)), run)
    log = []
    request = next(proposals)
    while request and len(log) < requests:
        subsets = request.subsets
        run.notes = {}
        try:
            request = proposals.send([utility(subset) for subset in subsets])
        except StopIteration:
            request = None
        log.append((subsets, run.notes))
    return log


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_a_schedule_falls_from_its_start_to_its_end(schedule):
    optimizer = ff.Annealing(
        iterations=50, start_temperature=10, end_temperature=0.1, schedule=schedule
    )
    heat = [notes["temperature"] for _, notes in play(optimizer, int.bit_count) if notes]
    assert (len(heat), heat[0], heat[-1]) == (50, pytest.approx(10), pytest.approx(0.1))
    assert (np.diff(heat) < 0).all()


def test_each_schedule_has_its_own_shape():
    middles = [temperature_at(schedule, 4, 1, 3, 5) for schedule in SCHEDULES[:3]]
    assert middles == pytest.approx([2.5, 2, 1.6])
    assert temperature_at("logarithmic", 4, 1, 3, 7) == pytest.approx(1.6)  # ln 4: halfway to ln 8


def test_annealing_cools_over_its_budget():
    heat = ff.step_through(toy_study(), ff.Annealing(start_temperature=2, schedule="straight"))[
        "temperature"
    ]
    assert (heat.max(), heat.min()) == (pytest.approx(2, abs=0.02), pytest.approx(0.2, abs=0.02))


def test_the_metropolis_rule():
    rng = random.Random(0)
    assert all(accepts(gain, 1e-9, rng) for gain in (0, 1e300))
    assert not accepts(-math.inf, 1e9, rng)
    assert np.mean([accepts(-1, 2, rng) for _ in range(20_000)]) == pytest.approx(
        math.exp(-0.5), abs=0.01
    )


def test_table_6():
    sixths = np.array([20, 1, 1, 5, 3, 5, 3, 2, 2, 6, 4, 4, 5, 1])
    correlations = np.array([39, 17, 29, 10, 32, 35, 20, 13, 18, 6, 8, 14, 22, -6]) / 100
    printed_d = [20, 2.3, 1.3, 19.5, 3.7, 5.6, 5.9, 6, 4.3, 39, 19.5, 11.1, 8.9, 6.5]
    printed_p = [220, 802, 876, 226, 711, 605, 590, 585, 675, 118, 226, 391, 463, 562]
    np.testing.assert_allclose(desirability(sixths / 6, correlations), printed_d, atol=0.051)
    chances = ff.ImprovedAnnealing().entry_chances(np.array(printed_d))
    np.testing.assert_allclose(chances, np.array(printed_p) / 1000, atol=0.0006)


def test_desirability_of_free_useless_shared_and_categorical_variables():
    assert list(desirability(np.array([0, 2, 4, 2]), np.array([0.4, 0.4, 0.2, 0]))) == [
        1,
        1,
        4,
        math.inf,
    ]
    study = ff.example("heart").replace(criterion="crossval")
    problem = problem_of(study)
    position = study.variables.index
    assert own_costs(problem)[position("st_slope")] == pytest.approx(1 + 86.3 / 3)
    design = design_of(study, ["chest_pain"])
    fitted = design @ np.linalg.lstsq(design, study.y)[0]
    assert problem.correlations[position("chest_pain")] == pytest.approx(
        np.corrcoef(fitted, study.y)[0, 1]
    )


def test_improved_annealing_starts_from_nothing_and_reheats_when_stuck():
    optimizer = ff.ImprovedAnnealing(
        iterations=400, start_temperature=1e-3, schedule="straight", patience=20
    )
    log = play(optimizer, lambda subset: -subset.bit_count())
    restarts = [i for i, (_, notes) in enumerate(log[:-1]) if notes.get("phase") == "restart"]
    assert log[1][0] == [0]
    assert 2 < restarts[0] <= 22
    assert log[restarts[-1] + 1][1]["temperature"] > log[restarts[-1] - 1][1]["temperature"]


@pytest.mark.parametrize("kind", ["simple", "uniform", "highly uniform"])
def test_a_crossover_only_exchanges_genes(kind):
    rng = random.Random(0)
    genes = range(70)
    exchanges = []
    for _ in range(300):
        a, b = rng.getrandbits(70), rng.getrandbits(70)
        c, d = cross(kind, a, b, genes, rng)
        assert (c & d, c | d) == (a & b, a | b)
        exchanges.append(cross(kind, 0, 2**70 - 1, genes, rng)[0])
    counts = [exchanged.bit_count() for exchanged in exchanges]
    if kind == "simple":
        assert all(
            x == 2**70 - 2 ** (70 - n) and 0 < n < 70
            for x, n in zip(exchanges, counts, strict=True)
        )
    elif kind == "uniform":
        assert (np.mean(counts), np.var(counts)) == (
            pytest.approx(35, abs=1),
            pytest.approx(17.5, rel=0.3),
        )
    else:
        assert set(counts) == {35}


def test_mutation_flips_its_share():
    assert mutate(0, 0.1, range(5000), random.Random(0)).bit_count() == pytest.approx(500, abs=70)


def test_elitism_climbs_on_negative_utilities_and_no_share_kept_starts_afresh():
    def generations(**settings):
        log = play(
            ff.Genetic(population=30, repetitions=12, **settings), lambda s: s.bit_count() - 99
        )
        return [notes for _, notes in log]

    elitist = generations()
    assert [notes["phase"] for notes in elitist].count("newcomers") == 1
    assert np.mean([subset.bit_count() for subset in elitist[-1]["population"]]) > 9.5
    assert [notes["phase"] for notes in generations(kept=0)].count("newcomers") == 12


def test_a_tabu_move_is_taken_only_on_aspiration():
    utilities = {0: 5.0, 1: 3.0, 2: 1.0}
    assert choose_move(utilities, [0], aspiration=5) == 1
    assert choose_move(utilities, [0], aspiration=4.9) == 0
    assert choose_move(utilities, [0, 1, 2], aspiration=math.inf) == 0


def test_tabu_search_keeps_its_list_and_goes_through_its_stages():
    optimizer = ff.Tabu(
        repetitions=1,
        preliminary=15,
        intensification=3,
        diversification=2,
        list_size=4,
        aspiration=False,
    )
    notes = [notes for _, notes in play(optimizer, lambda s: -(s ^ 0b1011).bit_count()) if notes]
    assert [n["phase"] for n in notes] == ["preliminary"] * 15 + ["intensification"] * 3 + [
        "diversification"
    ] * 2
    for before, after in itertools.pairwise(notes[:15]):
        move = (before["current"] ^ after["current"]).bit_length() - 1
        assert move not in before["tabu"]
        assert after["tabu"] == [*before["tabu"], move][-4:]
    assert (notes[15]["current"] ^ 0b1011).bit_count() == len(notes[15]["tabu"]) == 1
    assert len(notes[18]["tabu"]) == 4


def test_adaptive_n_star_spends_on_entrants_alone():
    study = toy_study(12)
    for adaptive, costs in ((True, {1, 7}), (False, {7})):
        steps = ff.step_through(
            study, ff.Annealing(n_star=7, adaptive=adaptive, start_temperature=50)
        )
        assert set(steps.drop_duplicates("step")["evaluations"].diff().dropna()) == costs


def test_the_league_keeps_the_best_twenty_and_pools_a_members_visits():
    league = LeagueTable()
    for subset in random.Random(0).sample(range(50), 50):
        league.offer(subset, subset, pooled=True)
    assert league.table() == list(range(49, 29, -1))
    league.offer(49, 1, pooled=True)
    assert (league.last, league.bar) == (49, 25)


@pytest.mark.parametrize("seed", range(3))
def test_race_finds_most_of_the_best_twenty(seed):
    study = toy_study(13, 1500, seed)
    truth, raced = (
        set(ff.search(study, m, evaluations=e).top()["variables"])
        for m, e in (("auto", None), ("race", 3000))
    )
    assert len(truth & raced) >= 14


def test_auto_races_a_large_problem_and_a_setting_is_checked():
    assert ff.search(toy_study(30), evaluations=600).method == "race"
    with pytest.raises(ff.InputError, match="n_star"):
        ff.Tabu(n_star=0)
    with pytest.raises(ff.InputError, match="list_size"):
        ff.Tabu(size=3)


def test_settings_show_in_the_signature_and_the_docstring():
    assert str(inspect.signature(ff.Race)) == "()"
    assert inspect.signature(ff.Tabu).parameters["n_star"].default == ff.Tabu().n_star == 10
    assert "n_star : integer, default 10\n    How many splits" in ff.Tabu.__doc__


def test_a_subclass_shows_its_own_settings_or_its_own_constructor():
    class Longer(ff.Tabu):
        extra = param.Integer(4)

    class Fixed(ff.Optimizer):
        def __init__(self, depth=2):
            super().__init__()

    assert repr(Longer(extra=5, list_size=2).copy()) == "Longer(list_size=2, extra=5)"
    assert list(inspect.signature(Longer).parameters) == [*ff.Tabu().settings(), "extra"]
    assert str(inspect.signature(Fixed)) == "(depth=2)"


def test_a_converged_population_restarts_unless_it_is_the_papers():
    def late_models(**settings):
        log = play(ff.Genetic(population=10, **settings), int.bit_count, 30, requests=200)
        for (_, before), (subsets, notes) in itertools.pairwise(log):
            if notes["phase"] == "restart":
                assert before["events"] == ["converged"]
                assert subsets[0].bit_count() == max(x.bit_count() for x in before["population"])
        return {subset for subsets, _ in log[100:] for subset in subsets}

    [frozen] = late_models(restart=False)
    restarted = late_models()
    assert len(restarted) > 200 and max(map(int.bit_count, restarted)) > frozen.bit_count()
    assert not any(x.restart for x in preset("paper", 1) if isinstance(x, ff.Genetic))


@pytest.mark.parametrize(
    ("optimizer", "name", "value"),
    [
        (ff.Genetic(population=10), "mutation", 0.5),
        (ff.Genetic(population=10), "crossover_probability", 0.1),
        (ff.Genetic(population=2, kept=0), "restart", False),
        (ff.Tabu(list_size=0), "aspiration", False),
        (ff.Tabu(intensification=0), "restarts", 0),
        (ff.Annealing(start_temperature=2, end_temperature=2), "schedule", "straight"),
        (ff.ImprovedAnnealing(p_min=0.5, p_max=0.5), "decay", 3),
    ],
    ids=str,
)
def test_a_setting_called_inactive_changes_no_proposal(optimizer, name, value):
    assert name in optimizer.inactive_settings()
    runs = (
        play(x, int.bit_count, requests=60) for x in (optimizer, optimizer.copy(**{name: value}))
    )
    before, after = ([subsets for subsets, _ in log] for log in runs)
    assert before == after


def test_settings_that_contradict_each_other_are_refused():
    with pytest.raises(ff.InputError, match="end temperature, 5, is above the start"):
        ff.Annealing(start_temperature=1, end_temperature=5)
    with pytest.raises(ff.InputError, match="above the start"):
        ff.search(toy_study(), ff.ImprovedAnnealing(end_temperature=1e6), evaluations=100)
    with pytest.raises(ff.InputError, match="above p max"):
        ff.ImprovedAnnealing(p_min=0.95)
