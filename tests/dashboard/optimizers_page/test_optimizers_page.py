import math
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pandas as pd
import pytest

import frugalfit as ff
from frugalfit.comparison import experiment
from frugalfit.dashboard.optimizers_page.compare import rough_duration
from frugalfit.dashboard.optimizers_page.narration import introduce, narrate
from frugalfit.dashboard.optimizers_page.page import OptimizersPage
from frugalfit.dashboard.optimizers_page.step_tables import annotate_steps, proposal_log
from frugalfit.files.tables import to_csv
from frugalfit.selection.recipe import OPTIMIZERS


def opened(study, **settings):
    page = OptimizersPage(study)
    page.state.search.clear()
    page.param.update(race_evaluations=300, step_evaluations=600, runs=1, evaluations=200)
    page.param.update(**settings)
    page.__panel__().get_root()
    return page


def finished(page):
    page.current.job.wait()
    return page.current.result


def hidden(page):
    return page.current.results.styles["--results"] == "hidden"


@pytest.fixture
def in_threads(monkeypatch):
    """Worker processes take seconds to start, and the browser test uses them."""
    with ThreadPoolExecutor(1) as pool:
        monkeypatch.setattr(experiment, "worker_processes", lambda *_: nullcontext(pool))
        yield


@pytest.mark.parametrize("criterion", ["crossval", "reference"])
def test_the_contest_starts_by_itself_under_cross_validation(small, criterion):
    page = opened(small.replace(criterion=criterion))
    expected = ff.contest(small, evaluations=300, criterion="crossval", progress=False)
    pd.testing.assert_frame_equal(finished(page), expected)
    assert not hidden(page) and "ends highest" in page.current.status()


def test_the_contest_follows_prices_and_the_select_pages_optimizer_only_while_shown(small):
    page = opened(small)
    before = finished(page)
    page.shown = False
    page.state.change(costs={"age": 300})
    page.state.optimizer = ff.Tabu(n_star=2)
    assert not page.current.job.running and page.current.result is None
    page.shown = True
    assert hidden(page)
    methods = [*list(OPTIMIZERS)[:-1], ff.Tabu(n_star=2)]
    expected = ff.contest(page.state.study, methods, evaluations=300, progress=False)
    pd.testing.assert_frame_equal(finished(page), expected)
    assert not expected.equals(before)
    page.state.search.clear()


def test_a_comparison_waits_for_run_goes_out_of_date_and_lends_a_row(small, in_threads):
    page = opened(small, part="compare")
    part = page.current
    part.timing.wait()
    assert not part.job.running and "49 settings × 1 run: about" in part.status()
    part.start()
    found = finished(page)
    assert found.finished and len(found.runs) == 49 and found.study.criterion == "crossval"
    assert part.ranked.table.frame.index.tolist() == found.ranking.index.tolist()

    page.listed = "genetic"
    part.ranked.adopt(1)
    wanted = found.settings[found.table("genetic").index[1]]
    assert page.state.method == "genetic" and page.state.optimizer is not wanted
    assert page.state.optimizer.settings() == wanted.settings()
    assert "now searches with Genetic algorithm" in part.ranked.adopted.object
    page.state.method = "auto"
    assert part.ranked.adopted.object == ""

    page.state.change(costs={"age": 9})
    assert part.result is None and hidden(page) and not part.job.running
    page.state.change(costs={"age": 1})
    assert part.result is found and not hidden(page)
    page.preset = "paper"
    assert part.result is None and "410 settings × 30 runs" in part.status()
    page.param.update(preset="quick", runs=1)
    assert part.result is found
    page.state.search.clear()


def test_a_change_of_prices_stops_a_comparison_even_behind_another_page(small, in_threads):
    page = opened(small, part="compare", runs=100)
    page.current.start()
    page.shown = False
    assert page.current.job.running
    page.state.change(costs={"age": 9})
    page.current.job.wait()
    assert not page.current.job.value.finished
    page.state.search.clear()


@pytest.mark.parametrize("part", ["race", "compare", "step"])
def test_a_study_with_no_payoffs_is_told_so(small, part):
    page = opened(small.replace(payoffs=None), part=part)
    page.current.start()
    assert finished(page) is None and "payoffs" in page.current.job.error


def test_a_study_with_nothing_to_choose_has_no_steps(small):
    page = opened(small.replace(required=small.candidates))
    assert set(finished(page)["variables"]) == {small.candidates}
    page.part = "step"
    assert finished(page) is None and "No step" in page.current.status()


@pytest.mark.parametrize("method", OPTIMIZERS)
def test_every_method_can_be_stepped_through_within_a_limit(small, method):
    page = opened(small.replace(max_cost=8), part="step", stepped=OPTIMIZERS[method]())
    steps = finished(page)
    part = page.current
    assert all(narrate(rows, small).endswith(".") for _, rows in steps.groupby("step"))
    page.param.update(step=part.last_step - 1, playing=True)
    part.advance()
    assert (page.step, page.playing) == (part.last_step, False)
    assert part.slider.value == part.last_step and len(part.log.frame) >= len(steps)
    assert introduce(page.stepped).count(". ") == 1


def test_editing_the_stepped_optimizer_runs_it_again(small):
    page = opened(small, part="step")
    finished(page)
    page.step = 5
    page.stepped.start_temperature = 7
    assert page.step == 1 and finished(page)["temperature"].max() == pytest.approx(7, rel=0.1)
    assert ff.Annealing().start_temperature is opened(small).stepped.start_temperature is None


@pytest.mark.parametrize("method", ["annealing", "improved-annealing"])
def test_an_annealing_step_is_explained_by_the_metropolis_rule(small, method):
    steps = annotate_steps(ff.step_through(small, method, evaluations=1500))
    moves = steps[steps["temperature"].notna()]
    assert moves["gain"].notna().all() and moves["accepted"][moves["gain"] >= 0].all()
    worse = moves[moves["gain"] < 0]
    chances = (worse["gain"] / worse["temperature"]).map(math.exp)
    assert worse["accepted"].sum() == pytest.approx(chances.sum(), abs=4 * chances.sum() ** 0.5 + 1)
    likeliest = worse.loc[[chances.idxmax()]]
    assert f"chance of {100 * chances.max():.3g}%" in narrate(likeliest, small)


@pytest.mark.parametrize("limit", [None, 3])
def test_no_tabu_variable_is_flipped_without_a_reason(small, limit):
    study = small.replace(max_cost=limit)
    steps = annotate_steps(ff.step_through(study, ff.Tabu(n_star=2), evaluations=1500))
    last = None
    seen = set()
    for _, rows in steps.dropna(subset="tabu").groupby("step"):
        [move] = rows[rows["accepted"]].itertuples()
        said = narrate(rows, study)
        seen.update(move.events)
        assert len(set(move.tabu)) == len(move.tabu)
        if "Jumps to" not in said and "Restart" not in said:
            assert (move.origin, move.barred) == (last.variables, last.tabu)
        [flipped] = set(move.origin) ^ set(move.variables)
        assert flipped in move.move
        assert ("That move is tabu, but" in said) == (flipped in move.barred)
        called_tabu = {text.split()[1] for text in rows["move"][rows["verdict"] == "Tabu"]}
        assert called_tabu <= set(move.barred)
        assert set(rows["verdict"][rows["utility"] > move.utility]) <= {"Tabu"}
        last = move
    assert seen >= ({"jump", "forced"} if limit else {"jump", "restart", "aspiration"})


@pytest.mark.parametrize("elitist", [True, False])
def test_a_generation_is_listed_by_family_with_its_survivors(small, elitist):
    steps = ff.step_through(small, ff.Genetic(population=10, elitist=elitist), evaluations=600)
    log = proposal_log(annotate_steps(steps))
    for step, generation in log.dropna(subset="pair").groupby("step"):
        survivors = generation["variables"][generation["verdict"] == "Survives"]
        assert sorted(survivors) == sorted(steps["population"][steps["step"] == step].iloc[0])
        for _, family in generation.groupby("pair"):
            assert family["role"].tolist() == ["Parent A", "Parent B", "Child", "Child"]
            kept = family["verdict"] == "Survives"
            a, b, *children = map(set, family["variables"])
            if elitist:
                assert family["utility"][kept].min() >= family["utility"][~kept].max()
                assert all(a & b <= child <= a | b for child in children)
            else:
                assert kept.tolist() == [False, False, True, True]
    assert len(to_csv(log)) < 300 * len(log)


def test_settings_with_no_effect_are_disabled_and_contradictions_refused(small):
    def disabled():
        return {name for name, field in tuning.fields.items() if field.widget.disabled}

    page = opened(small, part="step", stepped=ff.Genetic())
    tuning = page.current.tuning
    assert disabled() == {"mutation", "crossover_probability"}
    tuning.fields["elitist"].widget.value = False
    assert disabled() == {"crossover_probability"} and not page.stepped.elitist
    tuning.refresh("reference")
    assert disabled() == {"crossover_probability", "n_star", "adaptive", "shared_splits"}

    page.stepped = ff.Annealing()
    tuning.fields["end_temperature"].widget.value = "1e6"
    assert "above the start" in tuning.fields["end_temperature"].refusal
    assert page.stepped.end_temperature is None
    finished(page)


def test_durations_are_rough():
    said = [rough_duration(seconds) for seconds in (0.2, 23, 58, 1700, 9500)]
    assert said == ["5 seconds", "25 seconds", "1 minute", "28 minutes", "3 hours"]
