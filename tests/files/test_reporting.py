import html
import json
import re
from types import SimpleNamespace

import numpy as np
import pytest

import frugalfit as ff
from clinic import COSTS, clinic, clinic_table
from frugalfit.files.answer import answer
from frugalfit.files.report_audit import shareable_audit
from frugalfit.files.report_evidence import _per_thousand

TAG = "</script><img src=x onerror=alert(1)>"


def own_part(page):
    """The page without the drawing library."""
    page = re.sub(r'<span class="unbroken">(.*?)</span>', r"\1", page)
    return html.unescape(re.sub(r"<script>(?!Bokeh\.embed).*?</script>", "", page, flags=re.S))


def test_the_answer_leads_with_the_assessment_and_states_no_gain_from_the_score():
    result = ff.search(clinic(currency="$"))
    assessment = ff.assess(result)
    money = result.study.money
    saving = assessment.saving
    words = answer(result, assessment)
    assert str(words).startswith(
        "Collect age, marker and ward, at a cost of $1.30 a case. On new cases, expect it to save "
        f"{money(saving.value)} a case (95% interval {money(saving.interval[0])} to"
    )
    assert [x.utility for x in words.figures] == list(map(money, assessment.table()["utility"]))
    assert words.findings + words.cautions == assessment.verdicts
    assert words.score.startswith(f"The search's own score is {money(result.model().utility)}")
    unassessed = str(answer(result, "No time."))
    assert "is not known. No time." in unassessed and unassessed.count("$") == 2


def test_on_noise_the_report_says_that_the_winner_may_be_worthless():
    table = clinic_table().assign(died=clinic_table(seed=1)["died"])
    page = own_part(ff.report(ff.search(clinic(table, required=["ward"]))))
    assert re.search("cannot show that the winner beats buying nothing|nothing does better", page)
    assert "The winner beats buying nothing" not in page


def test_a_report_takes_only_an_assessment_of_its_own_result():
    result = ff.search(clinic(), splits=3)
    assessment = ff.assess(result, folds=2)
    assert "in 2 folds" in ff.report(result, assessment=assessment)
    assert "assessment was skipped" in ff.report(result, assessment=False)
    with pytest.raises(ff.InputError, match="not an assessment of this result"):
        ff.report(result.reprice(costs={"noise": 4}), assessment=assessment)


def test_a_report_and_its_code_can_be_of_another_model_than_the_best():
    result = ff.search(clinic(currency="$"), splits=3)
    model = result.model(4)
    page = own_part(ff.report(result, model=4))
    headline = re.search(r'class="headline">(.*?)<', page)[1]
    assert tuple(x for x in result.study.variables if x in headline) == model.variables
    assert model.rule().instructions in page and "chosen by hand" in page
    assert '<tr class="chosen"><td class="number">5<' in page
    script = ff.show_code(result, model.variables).python
    assert script.endswith(f"result.rule({json.dumps(model.variables)})\n")


def test_a_report_tells_the_whole_story(tmp_path):
    result = ff.search(clinic(), "exhaustive", evaluations=12 * 48, seed=71)
    page = ff.report(result, tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == page
    words = answer(result, ff.assess(result))
    parts = [
        words.headline,
        words.expectation,
        words.score,
        *words.cautions,
        *words.figures[1],
        f'"number">{result.study.money(result.model().utility - result.model([]).utility)}<',
        result.rule().instructions,
        *result.rule().table()["item"],
        "Unfinished",
        "<td>71</td>",
        f"numpy {np.__version__}",
        "'marker' is missing in 15 rows",
    ]
    assert [part for part in parts if part not in own_part(page)] == []
    with pytest.raises(ff.InputError, match="print it from a browser"):
        ff.report(result, tmp_path / "report.pdf")


def test_a_report_gives_the_evidence_and_leaves_out_groups_that_would_reveal_a_case():
    table = clinic_table().assign(year=np.arange(240) // 60 + 2020, site=["A", "B"] * 120)
    table.loc[239, "site"] = "Lonely"
    result = ff.search(clinic(table), splits=3)
    found = ff.assess(result, period="year", folds=2)
    page = own_part(ff.report(result, assessment=found, by="site"))
    first, _, rest = page.partition("</section>")
    hits = 1000 * np.mean(found.chosen.flagged & (found.cases.y == 1))
    assert found.headline in first and "AUC" not in first
    assert abs(int(re.search(r"(\d+) found", first)[1]) - hits) < 1
    parts = [
        f"{found.performance.loc['auc', 'value']:.3f}",
        found.by("site").headline,
        ff.decision_curve(found).headline,
        "Temporal.",
        "<th>B</th>",
    ]
    assert [part for part in parts if part not in rest] == [] and "Lonely" not in page
    with pytest.raises(ff.InputError, match="Did you mean 'site'"):
        ff.report(result, assessment=found, by="sit")


@pytest.mark.parametrize(
    ("cases", "shown"),
    [
        ((1, 1, 1, 3), ["167", "167", "166", "500"]),
        ((1, 1, 1, 0), ["334", "333", "333", "0"]),
        ((1, 0, 0, 4999), ["0.2", "0", "0", "1,000"]),
    ],
)
def test_a_thousand_cases_add_up_and_a_rare_one_is_not_shown_as_none(cases, shown):
    y, flagged = np.repeat([1, 1, 0, 0], cases), np.repeat([True, False, True, False], cases)
    found = SimpleNamespace(
        cases=SimpleNamespace(y=y, weights=np.full(y.size, 1 / y.size)),
        chosen=SimpleNamespace(flagged=flagged),
    )
    assert _per_thousand(found) == shown


def test_a_report_quotes_no_cell_and_names_no_row():
    table = clinic_table()
    table["assay"] = np.where(table["died"] == "yes", 7654.3, 1234.5) + np.arange(240) % 7
    table["town"] = ["Secretville"] + ["Aby", "ABY", "Bro"] * 79 + ["Bro"] * 2
    table["site"] = "Secret Hospital"
    table.loc[5, "died"] = None
    table.index = [f"secret-{row}" for row in table.index]
    costs = COSTS | {"assay": 1e3, "town": 1e3, "site": 1}
    study = clinic(table, costs=costs)
    secrets = ["secret-", "Secretville", "Secret Hospital", "7654.3", "1240.5", "ABY"]
    assert all(secret in study.audit.to_csv() for secret in secrets)
    assert len(shareable_audit(study)) == len(study.audit)
    page = own_part(ff.report(ff.search(study, splits=3)))
    assert [secret for secret in secrets if secret in page] == []
    assert "'assay' separates the outcome" in page


@pytest.mark.browser
def test_in_a_browser_it_draws_prints_and_keeps_text_as_text(tmp_path, chromium):
    names = {"age": TAG, "marker": "$$x^2$$", "ward": "=1+1 {{ 2 * 3 }}", "noise": "noise"}
    labels = dict.fromkeys(["title", "about", "currency", "action", "no_action"], TAG)
    costs = {names[name]: price for name, price in COSTS.items()}
    study = clinic(clinic_table().rename(columns=names), costs=costs, **labels)
    path = tmp_path / "report.html"
    ff.report(ff.search(study, splits=3), path, by=list(costs)[:3])
    requests = []
    faults = []
    page = chromium.new_page()
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: line.type == "error" and faults.append(line.text))
    page.goto(path.as_uri())
    for label in (
        "Buying nothing",
        "Risk that was given",
        "Net benefit",
        "repeated searches",
        "Number of variables",
        "Share of the best",
        "Cutoff: the risk",
        "x^2",
    ):
        page.locator("svg text", has_text=label).first.wait_for(timeout=15_000)
    assert page.locator("img").count() == 0
    assert page.title() == page.locator("h1").inner_text() == TAG
    assert all(name in page.locator(".headline").inner_text() for name in list(costs)[:3])
    assert page.pdf().startswith(b"%PDF")
    page.context.close()
    assert (requests, faults) == ([path.as_uri()], [])
