"""Files that version 0.1.0 wrote open as linear, with the rankings and risks that it gave."""

import json
import shutil
from pathlib import Path

import pytest

import frugalfit as ff
from clinic import clinic, clinic_table

FORMATS = Path(__file__).parents[1] / "data" / "formats"
EXPECTED = json.loads((FORMATS / "expected-1.json").read_text())

pytestmark = pytest.mark.filterwarnings("error")


def assert_as_released(result, criterion):
    top, expected = result.top(None), EXPECTED[criterion]
    assert (result.study.learner, result.rule().learner) == ("linear", "linear")
    assert list(map(list, top["variables"])) == expected["variables"]
    assert top["cutoff"].tolist() == expected["cutoff"]
    assert top["utility"].tolist() == pytest.approx(expected["utility"], abs=1e-3)
    assert result.rule().risk(clinic_table(120)[:20]) == pytest.approx(expected["risks"], abs=1e-5)


def test_a_rule():
    rule = ff.load(FORMATS / "reference-1.json")
    assert rule.learner == "linear"
    assert rule.risk(clinic_table(120)[:20]) == pytest.approx(EXPECTED["reference"]["risks"])
    assert ff.Rule.from_json(rule.to_json()) == rule


@pytest.mark.parametrize("criterion", EXPECTED)
def test_saved_work_opens_resumes_and_saves_again(criterion, tmp_path):
    opened = ff.load(FORMATS / f"{criterion}-1.frugalfit")
    assert_as_released(opened, criterion)
    assert_as_released(ff.search(opened.study, resume=opened, progress=False), criterion)
    ff.save(opened, tmp_path / "again.frugalfit")
    assert_as_released(ff.load(tmp_path / "again.frugalfit"), criterion)


@pytest.mark.parametrize(("criterion", "splits"), [("reference", None), ("crossval", 6)])
def test_the_call_that_began_a_checkpoint_finishes_it(criterion, splits, tmp_path):
    path = shutil.copy(FORMATS / f"{criterion}-1.checkpoint", tmp_path)
    study = clinic(clinic_table(120), criterion=criterion)
    for _ in range(2):  # the second call reads what the first one wrote
        result = ff.search(study, "exhaustive", splits=splits, checkpoint=path, progress=False)
        assert_as_released(result, criterion)
