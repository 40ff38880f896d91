"""People are recognised by what a column holds, and their rows stay together."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import frugalfit as ff
from frugalfit.files.saving import from_bytes, to_bytes
from frugalfit.studies.study_file import study_toml

FORMATS = Path(__file__).parents[1] / "data" / "formats"
PAYOFFS = ff.Payoffs(tp=0, fn=-400, fp=-100, tn=0)
COSTS = dict.fromkeys(["a", "b", "c", "pulse"], 0.2)
IDS = {
    "text": [f"S-{i:03}" for i in range(60)],
    "serial": list(range(1, 61)),
    "long": np.random.default_rng(0).integers(4e9, 7e9, 60).tolist(),
}


def visits(ids, fixed=True):
    """Synthetic noise: 60 people with 8 visits each."""
    rng = np.random.default_rng(1)
    person = np.repeat(np.arange(60), 8)
    source = person if fixed else np.arange(480)
    table = pd.DataFrame(rng.normal(size=(480, 3)).round(2)[source], columns=list("abc"))
    table["pulse"] = rng.normal(80, 9, 480).round()
    return table.assign(key=np.array(ids)[person], y=(rng.random(480) < 0.3)[source])


@pytest.mark.parametrize("costs", [COSTS, None], ids=["priced", "free"])
@pytest.mark.parametrize("fixed", [True, False], ids=["traits", "no traits"])
@pytest.mark.parametrize("style", IDS)
def test_repeated_people_are_grouped_whatever_their_column_is_called(style, fixed, costs):
    table = visits(IDS[style], fixed)
    if fixed:
        table = table.sample(frac=1, random_state=0)
    study = ff.Study(table, outcome="y", costs=costs)
    assert (study.groups, study.variables) == ("key", tuple(COSTS))
    assert np.array_equal(study.group_codes, pd.factorize(table["key"])[0])
    assert study.fingerprint == study.replace(groups="key").fingerprint


def test_the_person_is_preferred_to_the_site_and_a_blank_stands_alone():
    table = visits(IDS["text"])
    table.insert(0, "site_id", np.arange(480) % 30 + 100)
    table.loc[:1, "key"] = None
    study = ff.Study(table, outcome="y", costs=COSTS)
    assert study.groups == "key"
    assert sorted(np.bincount(study.group_codes))[:4] == [1, 1, 6, 8]
    assert study.take(np.arange(400)).replace(knots={"pulse": 3}).groups == "key"


@pytest.mark.parametrize("seed", range(5))
def test_measurements_and_categories_are_no_identifiers(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": np.sort(rng.integers(18, 90, 600)),
            "salary": 1000 * rng.integers(20, 200, 600),
            "job": [f"job {x}" for x in rng.geometric(0.1, 600)],
            "day": 20240100 + rng.integers(1, 32, 600),
            "y": rng.integers(2, size=600),
        }
    )
    study = ff.Study(table.assign(months=12 * table["age"]), outcome="y")
    assert (study.groups, len(study.variables)) == (None, 5)


def test_independent_rows_can_be_declared_and_stay_so(tmp_path):
    table = visits(IDS["text"])
    table.to_csv(tmp_path / "data.csv", index=False)
    found = ff.Study(table, outcome="y", costs=COSTS)
    for study, groups in [(found, "key"), (found.replace(groups=False), None)]:
        (tmp_path / "study.toml").write_text(study_toml(study))
        part = study.take(np.arange(400))
        copies = [from_bytes(to_bytes(x), "work") for x in (study, part)]
        copies += [ff.load(tmp_path / "study.toml"), part.replace(knots={"pulse": 3})]
        assert [copy.groups for copy in copies] == [groups] * 4


def test_names_reach_no_rule_or_report_unless_the_user_insists():
    table = visits([f"Person {i}" for i in range(60)])
    result = ff.search(ff.Study(table, outcome="y", payoffs=PAYOFFS), progress=False)
    assert "Person " not in ff.report(result, assessment=False) + result.rule().to_json()
    assert "key" in result.study.replace(categorical=["key"]).variables
    priced = result.study.replace(costs={"key": 1})
    assert "key" in priced.variables
    assert {"identifier:key", "repeated ids:key"} <= {x.key for x in priced.findings}


def test_format_1_keeps_its_ranking_where_the_table_is_now_read_another_way(tmp_path):
    stored = pd.DataFrame(json.loads((FORMATS / "visits-1-top.json").read_text()))
    opened = ff.load(FORMATS / "visits-1.frugalfit")
    today = ff.Study(
        FORMATS / "visits.csv", outcome="y", excluded=["crp"], payoffs=opened.study.payoffs
    )
    assert today.groups == "patient_id"
    assert today.variables == ("debt", "crp", "ddimer", "oxygen", "age")
    checkpoint = shutil.copy(FORMATS / "visits-1.checkpoint", tmp_path)
    resumed = ff.search(today, checkpoint=checkpoint, progress=False)
    for result in (opened, from_bytes(to_bytes(opened), "again"), resumed):
        assert result.finished
        assert result.study.variables == ("name", "debt", "ddimer", "oxygen", "age")
        assert result.top(8)["variables"].map(list).tolist() == stored["variables"].tolist()
        np.testing.assert_allclose(result.top(8)["utility"], stored["utility"], rtol=1e-9)
    rule = opened.rule(["oxygen", "debt"])
    np.testing.assert_allclose(rule.risk(FORMATS / "visits.csv"), rule.risk(opened.study.table))
