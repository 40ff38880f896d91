"""What every learner must do, wherever a study can go."""

import html
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.naive_bayes import GaussianNB
from typer.testing import CliRunner

import frugalfit as ff
from clinic import COSTS, PAYOFFS, assert_same_ranking, clinic, clinic_table
from frugalfit.cli.app import app
from frugalfit.dashboard.links import read_link, write_link
from frugalfit.dashboard.server.sharing import example_name
from frugalfit.dashboard.state.recipes import reason_to_ask
from frugalfit.selection.recipe import Recipe
from frugalfit.studies.study_file import study_toml

LEARNERS = {"points": "points", "linear": "linear", "trees": "trees", "classifier": GaussianNB()}
NAMED = ["points", "linear", "trees"]


def search(study, *method, **settings):
    return ff.search(study, *method, **{"workers": 1, "progress": False} | settings)


def study_of(name, table=None, **changes):
    return clinic(table, **{"criterion": "reference", "learner": LEARNERS[name]} | changes)


def earned(rule, table):
    act, died = rule.decide(table), table["died"].to_numpy() == "yes"
    return np.mean(PAYOFFS.fn * (died & ~act) + PAYOFFS.fp * (act & ~died)) - rule.cost


@pytest.fixture(scope="module", params=LEARNERS)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def result(name):
    return search(study_of(name))


def test_it_buys_what_pays_and_earns_about_its_score(name, result):
    rule = result.rule()
    assert rule.learner == name
    assert {"age", "marker"} <= set(rule.variables) <= {"age", "marker", "ward"}
    assert earned(rule, clinic_table(5000, 1)) == pytest.approx(result.model().utility, abs=2)
    assert ("shortlist" in result.method) == (name in ("trees", "classifier"))


def test_new_prices_and_constraints(result):
    before = result.top(None).set_index("variables")["utility"]
    dear = result.reprice(costs={"marker": 41})
    after = dear.top(None).set_index("variables")["utility"]
    bought = np.array(["marker" in names for names in after.index])
    assert after.to_numpy() == pytest.approx(before[after.index].to_numpy() - 40 * bought)
    resumed = search(dear.study, resume=dear)
    assert "marker" not in resumed.rule().variables
    limited = result.reprice(required=["noise"], max_cost=3.25)
    models = search(limited.study, resume=limited).top(None)["variables"]
    assert set(models) == {("noise",), ("age", "noise"), ("ward", "noise")}


def test_groups_and_prevalence_under_crossval(name):
    table = clinic_table().assign(patient=np.arange(240) // 2)
    settings = {"criterion": "crossval", "groups": "patient", "excluded": ["ward", "noise"]}
    plain = search(study_of(name, table, **settings), splits=3)
    rare = search(study_of(name, table, **settings, prevalence=0.1), splits=3)
    assert plain.rule().variables == ("age", "marker")
    shift = logit(rare.rule(["age"]).risk(table)) - logit(plain.rule(["age"]).risk(table))
    assert shift == pytest.approx(logit(0.1) - logit(plain.study.y.mean()), abs=1e-5)
    assert rare.model(()).payoff == pytest.approx(0.1 * PAYOFFS.fn, abs=0.01)


def test_an_executor_and_a_checkpoint_change_nothing(name, result, tmp_path):
    path = tmp_path / "search.checkpoint"
    with ThreadPoolExecutor(2) as executor:
        assert_same_ranking(search(study_of(name), executor=executor, checkpoint=path), result)
    assert_same_ranking(search(study_of(name), checkpoint=path), result)
    with pytest.raises(ff.InputError, match="learner"):
        search(study_of("linear" if name == "points" else "points"), checkpoint=path)


def test_optimizers_can_be_compared(name):
    study = study_of(name, criterion="crossval")
    with ThreadPoolExecutor(1) as executor:  # which spares starting a process
        comparison = ff.compare(study, ["tabu"], 1, 60, truth_splits=6, executor=executor)
    assert comparison.summary()["best"].item() > 0


def test_its_rule_is_shown_everywhere(name, result, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rule = result.rule()
    page = ff.report(result, assessment=False)
    assert rule.instructions in html.unescape(page)
    assert ('id="points"' in page) == rule.has_points
    assert "marker" in rule._repr_html_()
    result.study.table.to_csv("data.csv", index=False)
    names = {"my_classifier": GaussianNB()}
    exec(ff.show_code(result).python, names)
    assert_same_ranking(names["result"], result)


def test_the_dashboard_shows_it_and_switches(name, result):
    explorer = ff.Explorer(result.study)
    explorer.__panel__()
    assert_same_ranking(explorer.wait(), result)
    explorer.page = "Data"
    assert not explorer.message
    picker = explorer.sidebar.learner.field.widget
    assert picker.value == name
    picker.value = "linear"
    assert explorer.wait().rule().learner == "linear"
    picker.value = name
    assert_same_ranking(explorer.wait(), result)
    explorer.assessing.clear()


def test_the_estimator_takes_it(name, result):
    table = clinic_table()
    cases = table.drop(columns="died")
    fitted = ff.FrugalClassifier(COSTS, PAYOFFS, learner=LEARNERS[name], workers=1)
    risks = fitted.fit(cases, table["died"]).predict_proba(cases)[:, 1]
    assert risks == pytest.approx(result.rule().risk(table))


def test_it_is_saved_whole_unless_it_is_code(name, result, tmp_path):
    if name == "classifier":
        for save in (result.rule().save, lambda path: ff.save(result, path)):
            with pytest.raises(ff.InputError, match="cannot be saved"):
                save(tmp_path / "work")
        assert not list(tmp_path.iterdir())
        return
    ff.save(result, tmp_path / "work.frugalfit")
    opened = ff.load(tmp_path / "work.frugalfit")
    assert_same_ranking(opened, result)
    assert opened.rule() == result.rule() == ff.Rule.from_json(result.rule().to_json())


@pytest.mark.parametrize("learner", NAMED)
def test_study_files_and_the_command_line_name_it(learner, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    clinic_table().to_csv("data.csv", index=False)
    (tmp_path / "own.toml").write_text(study_toml(study_of(learner)))
    (tmp_path / "usual.toml").write_text(study_toml(clinic(criterion="reference")))
    assert ff.load("own.toml").learner == learner
    command = ["select", "usual.toml", "--learner", learner, "--no-assess", "--json"]
    answer = json.loads(CliRunner().invoke(app, [*command, "--workers=1"]).stdout)
    assert answer["learner"] == answer["rule"]["learner"] == learner


def test_a_link_holds_a_named_learner_and_no_classifier():
    heart = ff.example("heart")
    state = ff.Explorer(heart.replace(payoffs=None))
    for learner in NAMED:
        state.study = state.study.replace(learner=learner)
        assert f"learner={learner}" in write_link(state, heart)
        assert read_link({"learner": learner}, heart, ff.Explorer)["study"].learner == learner
    assert example_name(heart.replace(learner=GaussianNB())) is None
    with pytest.raises(ff.InputError, match=r"no learner 'tree'.*'trees'"):
        read_link({"learner": "tree"}, heart, ff.Explorer)
    assert reason_to_ask(heart.replace(learner="trees"), Recipe(method="exhaustive"))
    assert not reason_to_ask(heart, Recipe(method="exhaustive"))


def test_trees_that_beat_points_are_shown_and_saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(-1, 1, (1500, 2)).round(2), columns=["a", "b"])
    table["died"] = (np.abs(table["a"] - table["b"]) < 0.4) ^ (rng.random(1500) < 0.05)
    table.to_csv("data.csv", index=False)
    command = "select data.csv --outcome died --costs a=0.1,b=0.1 --learner trees --no-assess"
    files = "--rule rule.json --report report.html --payoffs tp=0,fn=-50,fp=-20,tn=0"
    printed = CliRunner().invoke(app, [*command.split(), *files.split(), "--workers=1"]).stdout
    rule = ff.load("rule.json")
    assert "share of splits" in printed
    assert "Share of the trees" in (tmp_path / "report.html").read_text()
    assert (rule.decide(table) == table["died"]).mean() > 0.9
    for needs_points in (lambda: rule.coefficients, lambda: ff.plots.points(rule)):
        with pytest.raises(ff.InputError, match='learner="points"'):
            needs_points()
