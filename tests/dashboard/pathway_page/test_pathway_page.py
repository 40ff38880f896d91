from urllib.parse import parse_qsl

import numpy as np
import pandas as pd
import pytest

import frugalfit as ff
from frugalfit.dashboard.links import read_link, write_link
from frugalfit.dashboard.widgets.editors.case_form import CaseForm
from frugalfit.dashboard.work import saved_work


def steps_of(path):
    return [step.variables for step in path.steps]


@pytest.fixture(scope="module")
def result():
    """Synthetic. A cheap variable settles most cases, so that steps clearly pay."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(2000, 4)), columns=["cheap", "dear", "fair", "noise"])
    table["y"] = (rng.logistic(size=2000) < table @ [24, 16, 4, 0]).astype(int)
    costs = {"cheap": 1, "dear": 12, "fair": 1, "noise": 1}
    payoffs = ff.Payoffs(tp=0, fn=-200, fp=-100, tn=0)
    study = ff.Study(table, outcome="y", costs=costs, payoffs=payoffs)
    return ff.search(study, workers=1, progress=False)


@pytest.fixture
def explorer(result):
    explorer = ff.Explorer(result, page="Pathway")
    explorer.__panel__()
    explorer.assessing.clear()
    yield explorer
    for task in (explorer.search, explorer.assessing, *explorer.planning.tasks):
        task.clear()


def planned(explorer):
    """The chosen pathway, without waiting for its assessment."""
    explorer.wait()
    explorer.planning.searching.wait()
    explorer.planning.arranging.wait()
    return explorer.planning.pathway


def test_the_page_gives_the_librarys_answer_and_select_mentions_it(explorer, result):
    page = explorer.pages["Pathway"]
    path = ff.pathway(result, progress=False)
    gain = ff.assess(path, progress=False).over_fixed
    assert page.wait().to_json() == path.to_json()
    assert gain.interval[0] > 0
    for amount in (gain.value, *gain.interval):
        assert result.study.money(amount) in page.summary.object
    assert page.downloads["chart"].content().decode() == ff.plots.flow_chart(path).svg

    assessment = explorer.planning.assessing.value
    explorer.change(action="admit")
    assert planned(explorer).action == "admit" and "Admit" in page.chart.object
    assert explorer.planning.assessing.value is assessment

    explorer.page = "Select"
    offer = explorer.pages["Select"].pathway_offer
    assert offer.layout.visible and result.study.money(gain.value) in offer.text.object
    explorer.step_cost = 1000
    assert not offer.layout.visible and explorer.planning.pathway is None
    assert not explorer.planning.searching.running
    explorer.page = "Pathway"
    assert len(page.wait().steps) == 1 and "gain nothing" in page.summary.object


def test_no_file_or_answer_outlives_an_edit(explorer, result):
    page = explorer.pages["Pathway"]
    dear = planned(explorer).steps[0].variables[0]
    explorer.change(costs={dear: 500})
    assert explorer.planning.pathway is None and page.case.answer.object == ""
    with pytest.raises(ff.InputError, match="out of date"):
        page.downloads["pathway"].content()
    path = planned(explorer)
    assert dear not in path.variables
    assert steps_of(path) == steps_of(ff.pathway(result.reprice(costs={dear: 500}), progress=False))


def test_a_move_is_priced_refused_or_undone(explorer):
    editor = explorer.pages["Pathway"].editor
    best = planned(explorer)
    name = best.steps[1].variables[0]
    editor.move(name, 1)
    own = planned(explorer)
    assert name in own.steps[0].variables
    assert best.study.money(abs(best.utility - own.utility)) in editor.verdict.object
    explorer.own_steps = ()

    first = best.steps[0].variables[0]
    explorer.change(required=[first])
    planned(explorer)
    with pytest.raises(ff.InputError, match="first step must have"):
        editor.move(first, 0)
    with pytest.raises(ff.InputError, match="is required"):
        editor.place_after(first, name)
    assert explorer.own_steps == explorer.after == ()

    explorer.own_steps = ((name,), (first,))
    assert planned(explorer) is explorer.planning.best
    assert "cannot be used" in explorer.pages["Pathway"].warnings.object
    editor.move(first, 1)
    assert set(planned(explorer).steps[0].variables) == {first, name}


def test_settings_survive_a_link_and_saved_work_but_not_another_study(explorer, result, tmp_path):
    a, b, c = result.study.variables[:3]
    settings = {
        "steps": 2,
        "step_cost": 0.25,
        "max_mean_cost": 8,
        "after": ((b, a),),
        "own_steps": ((a,), (b, c)),
    }
    explorer.param.update(**settings)
    link = write_link(explorer, result.study)
    read = read_link(dict(parse_qsl(link)), result.study, ff.Explorer)
    assert {key: read[key] for key in settings} == settings and a not in link
    with pytest.raises(ff.InputError, match="needs pairs"):
        read_link({"after": "1"}, result.study, ff.Explorer)

    (tmp_path / "a.frugalfit").write_bytes(saved_work(explorer))
    ff.save(planned(explorer), tmp_path / "b.frugalfit")
    for name in "ab":
        opened = ff.Explorer(ff.load(tmp_path / f"{name}.frugalfit"))
        opened.assessing.clear()
        assert {key: getattr(opened, key) for key in settings} == settings

    explorer.example = "heart"
    assert [getattr(explorer, key) for key in settings] == [2, 0, None, (), ()]


@pytest.mark.parametrize("by_case", [False, True], ids=["flat", "amounts"])
def test_a_case_is_asked_only_for_what_it_needs(result, by_case):
    if by_case:
        table = result.study.table.assign(balance=np.linspace(400, 50, 2000).round())
        payoffs = ff.Payoffs(tp=0, fn=ff.Amount("balance", times=-1), fp=-100, tn=0)
        study = result.study.replace(table=table, payoffs=payoffs)
        result = ff.search(study, workers=1, progress=False)
    path = ff.pathway(result, progress=False)
    table = result.study.table
    assert ("Weighted risk above" in ff.plots.flow_chart(path).svg) == by_case
    form = CaseForm()
    for policy in (path, result.rule()):
        form.show(policy)
        for row in range(12):
            form.inputs.values = {}
            while lacking := [x for x, *_ in form.inputs.fields if x not in form.inputs.values]:
                form.inputs.values = form.inputs.values | {x: str(table[x][row]) for x in lacking}
            case = table.iloc[[row]]
            decision = policy.action if policy.decide(case)[0] else policy.no_action
            assert f">{decision.capitalize()}<" in form.answer.object
            assert ("which is above" in form.answer.object) == policy.decide(case)[0]
            assert (
                policy.costs.total(form.inputs.values.keys() - {"balance"})
                == policy.spending(case)[0]
            )
        first = form.inputs.fields[0][0]
        form.inputs.values = form.inputs.values | {first: "<b>"}
        assert "No decision" in form.answer.object and "&lt;b&gt;" in form.answer.object
    form.inputs.values = form.inputs.values | {first: "(missing)"}
    assert f"Counted as missing: {first}" in form.answer.object
    form.show(result.rule(()))
    assert ("Every case gets the same decision" in form.answer.object) != by_case


def test_stop_a_limit_that_cannot_be_met_and_buying_nothing(explorer):
    page = explorer.pages["Pathway"]
    planned(explorer)
    page.stop()
    explorer.planning.comparing.wait()
    explorer.selected = ("cheap",)
    assert not explorer.planning.assessing.running
    page.run()
    assert explorer.planning.assessing.running

    explorer.max_mean_cost = 0
    assert planned(explorer).variables == () and "Measure nothing" in page.chart.object
    assert b"Measure nothing" in page.downloads["report"].content()
    explorer.change(required=["dear"])
    assert planned(explorer) is None and "above max_mean_cost" in page.editor.verdict.object
    assert page.downloads["chart"].disabled
