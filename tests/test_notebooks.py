"""The lessons run, with their answers and widgets, and the figures in their prose are right."""

import os
import re
from pathlib import Path

import nbformat
import pytest
from jupyter_client import AsyncKernelManager
from jupyter_core.utils import run_sync
from nbclient import NotebookClient

import frugalfit as ff

LESSONS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
ANSWER = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)

MOVE_EACH_WIDGET = """
import panel_material_ui as pmui
from pytest import approx

[(controls, output)] = [shown for shown in Out.values() if isinstance(shown, pmui.Column)]
for widget in controls:
    before = output[0]
    widget.value = next(x for x in widget.values if x != widget.value)
    assert output[0] is not before
"""

# What each lesson says in words, as code that runs after it. Change the two together.
CLAIMS = {
    "1-start": """
none, every = ff.evaluate(study, [(), study.variables]).itertuples()
best = result.model()
assert (none.utility, every.utility, best.utility) == approx((-1350, -1030, -920), abs=5)
assert (every.cost, best.cost, best.size) == approx((324, 107, 5), abs=0.5)
assert best.utility - result.top(5)["utility"].min() < 5
assert capped.variables == ("age", "sex", "chest_pain", "rest_bp") and capped.cost == 4
assert best.utility - capped.utility == approx(24, abs=2)
assert prices.loc["exercise_test", "break_even"] == approx(77, abs=2)
swapped = set(result.reprice(costs={"exercise_test": 20}).model().variables) ^ set(best.variables)
assert swapped >= {"thallium_scan", "exercise_angina", "st_depression", "st_slope"}
assert "vessels_coloured" in set(explorer.result.model().variables) - set(best.variables)
""",
    "2-utility": """
assert payoff - cost == approx(model.utility) and pay.break_even == approx(0.31, abs=0.005)
none, _, best, every = ff.evaluate(
    study, [(), chosen, result.model().variables, study.variables]
).itertuples()
assert 0 < every.payoff - best.payoff < 1 and every.cost - best.cost > 8 and best.size == 5
assert every.utility < none.utility == approx(clear_all) == approx(-14.72, abs=0.005)
dearer = result.reprice(payoffs=ff.Payoffs(pay.tp, -500, pay.fp, pay.tn)).model(chosen)
assert dearer.cutoff < model.cutoff and dearer.sensitivity > model.sensitivity
assert "apache_score" in set(free.model().variables) - set(best.variables)
""",
    "3-optimizers": """
summary = comparison.summary()
four = summary.drop("Race")
assert summary["best"]["Race"] > 0.85
assert four["best"].idxmax() == "Improved annealing" and all(four["best"] >= 2 * four["worst"])
assert four["best"].max() < climbing.summary()["best"].item() < summary["best"]["Race"]
assert comparison.effects("tabu")["p20"].argmax() == 1
assert guessing.summary()["best"].item() < 0.1
""",
    "4-many-variables": """
none, every = ff.evaluate(study, [(), study.variables]).itertuples()
assert 39 < every.cost < 40 and every.payoff - none.payoff < 10 and best.cost < 2
assert (best.payoff - none.payoff) / (every.payoff - none.payoff) == approx(0.8, abs=0.05)
behind = {x: best.utility - ff.search(study, x, evaluations=1000).model().utility for x in methods}
assert max(behind["race"], behind["improved-annealing"]) < 0.5
assert min(behind["tabu"], behind["genetic"]) > 2
assert again.variables == best.variables and result.frequencies()["blood_urea_nitrogen"] == 1
assert best.utility - without.utility == approx(0.25, abs=0.07)
assert best.utility - none.utility == approx(6, abs=0.5)
""",
    "5-penalise": """
assert model.trace(penalties, test=test).set_index("penalty")["brier"].idxmin() == 10
assert model.penalty == approx(10, abs=2)
plain, priced = (path.steps.query("cost < 210")["r2"].max() for path in paths.values())
assert (plain, priced) == approx((0.84, 0.95), abs=0.005)
assert slopes == approx({"Ordinary": 0.4, "Penalised": 0.8}, abs=0.05)
assert len(stepwise.variables) == 5 and stepwise.cost / full.cost == approx(0.9, abs=0.01)
""",
    "6-winner": """
over, worth = means.loc["score"] - means.loc["truth"], means.loc["truth"]
assert 3.5 < over["crossval"] < 4
assert worth["crossval"] - population.utility(result.rule(())) == approx(4, abs=0.5)
assert over["reference"] / over["crossval"] == approx(1 / 3, abs=0.07)
assert 0 < worth["reference"] - worth["crossval"] < 1
large = winners(2500, "crossval").mean()
assert 0 < large["score"] - large["truth"] < over["crossval"] / 2
assert assessment.interval[0] < truth < assessment.interval[1]
assert len(set(assessment.choices)) == 6
""",
    "7-your-data": """
assert "reminders_sent" in draft.warnings[0] and "reminders_sent" in leaky.model().variables
assert fooled.utility > -10
assert ff.search(honest).model().cost > 0
assert ff.search(honest.replace(prevalence=0.02)).model().variables == ()
assert (assessment.saving.value, left.value) == approx((43, 14), abs=2)
assert max(assessment.saving.interval[0], left.interval[0]) < 0
assert (folder / "report.html").exists()
""",
    "8-pathways": """
fixed, by_steps = result.model(), path.by_steps()
assert path.mean_spending < fixed.cost < path.bills[-1]
assert path.utility + path.mean_spending > fixed.payoff
assert by_steps["gain"][1] > by_steps["gain"][2] / 2 and len(path.reprice(step_cost=800).steps) == 1
assert assessment.over_fixed.interval[0] < 0 < assessment.over_fixed.interval[1]
assert len(study.table) == 303 and path.utility - backwards.utility > 50
assert 0 < truth[3] - truth[1] < ff.pathway(sample, 3).gain
""",
}


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    """One kernel for all the lessons, since their imports take longer than their cells."""
    folder = str(tmp_path_factory.mktemp("lessons"))
    manager = AsyncKernelManager()
    run_sync(manager.start_kernel)(cwd=folder, env=os.environ | {"TMPDIR": folder})
    yield manager
    run_sync(manager.shutdown_kernel)(now=True)


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_a_lesson_runs_and_its_claims_hold(path, kernel):
    lesson = nbformat.read(path, as_version=4)
    answers = ANSWER.findall("\n".join(cell.source for cell in lesson.cells))
    assert answers
    lesson.cells.insert(0, nbformat.v4.new_code_cell("%reset -sf\nOut.clear()"))
    lesson.cells += map(nbformat.v4.new_code_cell, [*answers, MOVE_EACH_WIDGET, CLAIMS[path.stem]])
    client = NotebookClient(lesson, kernel, timeout=600)
    try:
        client.execute()
    finally:
        client.kc.stop_channels()


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_a_lesson_is_stored_bare_and_uses_public_names(path):
    cells = nbformat.read(path, as_version=4).cells
    text = "\n".join(cell.source for cell in cells)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)
    assert set(re.findall(r"\bff\.(\w+)", text)) <= set(ff.__all__)
    assert not re.search(r"frugalfit\.|from frugalfit|\._", text)
    assert all((path.parent / link).exists() for link in re.findall(r"\]\((.*?)\)", text))
