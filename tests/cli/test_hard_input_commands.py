"""What the command line makes of awkward tables."""

import shlex
from pathlib import Path

import numpy as np
import pytest

from command_line import parsed, run

CASES = Path(__file__).parents[1] / "data" / "hard-inputs"

# Each case's options, and what standard error must say.
REFUSED = {
    "outcome_text": "Set --event",
    "outcome_one_two": "Set --event",
    "outcome_three_values": "lines 19, 66 and 133",
    "infinite_value": "line 43",
    "duplicate_column_names": "Columns 5 and 6",
    "costs_ambiguous_number": "line 6",
    "costs_misspelt_variable": "'pressure'",
    "costs_negative": "line 5",
}
AS_CLEAN = {
    "constant_column": ("", "'batch' is constant"),
    "id_and_free_text": ("", "'record_id'"),
    "outcome_text": ("--event Died", "spellings"),
    "outcome_true_false": ("", "The event is 'TRUE'"),
    "outcome_one_two": ("--event 2", "The event is '2'"),
    "outcome_leak": ("--excluded file_status", ""),
    "column_all_missing": ("", "'biopsy' is empty"),
    "extreme_scales": ("", ""),
    "odd_column_names": ("", ""),
    "semicolon_bom_title": ("", "title"),
    "costs_currency": ("", ""),
}
ANSWERED = {
    "clean": ("", "54 rows"),
    "complete_separation": ("", "Warning: 'assay' separates"),
    "quasi_separation": ("", "Warning: 'rare_sign'"),
    "outcome_leak": ("--quiet", "Warning: 'file_status' reproduces"),
    "duplicate_and_collinear": ("", "'marker_copy' repeats 'marker'"),
    "level_seen_once": ("--required clinic", "'island'"),
    "four_level_factor": ("", ""),
    "integer_coded_categories": ("", "list it in --categorical"),
    "outcome_missing": ("", "6 rows"),
    "missing_spellings": ("", "'smoker' is missing in 4 rows"),
    "six_events": ("", "6 events"),
    "more_predictors_than_events": ("--evaluations 1000", "12 events"),
    "nothing_worth_buying": ("", ""),
    "repeated_patients": ("", "Note: 'patient_id' repeats, and"),
    "costs_missing_variable": ("", "Warning: 'enzyme' has no price"),
    # Even payoffs, at which these few rows rank the pairs as their deviance does.
    **{
        f"predictors_{count}": (f"--max-cost 2 --payoffs tp=0,fn=-100,fp=-100,tn=0 {more}", "")
        for count, more in {63: "--no-assess", 64: "--no-assess", 65: ""}.items()
    },
}


def hard(case, options="", code=0, payoffs="tp=0,fn=-500,fp=-100,tn=0"):
    data, costs = (shlex.quote(str(CASES / case / name)) for name in ("data.csv", "costs.csv"))
    given = f"--outcome outcome --costs {costs} --payoffs {payoffs} --splits 12"
    return run(f"select {data} {given} --json {options}", code)


def scores(ran):
    return [x for row in parsed(ran)["top"] for x in (row["size"], row["cost"], row["utility"])]


def test_no_hard_input_is_left_out():
    assert {*REFUSED, *AS_CLEAN, *ANSWERED} == {x.name for x in CASES.iterdir() if x.is_dir()}


@pytest.mark.parametrize("case", REFUSED)
def test_hard_inputs_that_are_refused(case):
    assert REFUSED[case] in hard(case, code=2).stderr


@pytest.mark.parametrize("case", AS_CLEAN)
def test_hard_inputs_that_give_the_clean_result(case):
    options, message = AS_CLEAN[case]
    ran = hard(case, options)
    assert message in ran.stderr
    clean = scores(hard("clean", "--no-assess"))
    if case == "extreme_scales":  # Points bend at round numbers, which depend on the units.
        assert scores(ran) == pytest.approx(clean, abs=0.1)
        options = "--learner linear --no-assess"
        assert scores(hard(case, options)) == pytest.approx(scores(hard("clean", options)))
    else:
        assert scores(ran) == pytest.approx(clean)


@pytest.mark.parametrize("case", ANSWERED)
def test_hard_inputs_that_get_an_answer_and_a_working_rule(case):
    options, message = ANSWERED[case]
    ran = hard(case, f"{options} --rule rule.json")
    assert message in ran.stderr
    assert np.isfinite(scores(ran)).all()
    cases = shlex.quote(str(CASES / case / "data.csv"))
    rows = parsed(run(f"predict rule.json {cases} --json"))["predictions"]
    assert all(0 <= row["risk"] <= 1 for row in rows)
    best = parsed(ran)["top"][0]["variables"]
    if case.startswith("predictors"):
        assert best == ["x01", f"x{case[-2:]}"]
    if case == "duplicate_and_collinear":
        assert "marker" not in best


def test_hard_inputs_with_options_that_put_them_right():
    coded = hard("integer_coded_categories", "--categorical ward --no-assess")
    assert scores(coded) == pytest.approx(scores(hard("four_level_factor", "--no-assess")))
    assert "40 groups" in hard("repeated_patients", "--groups patient_id").stderr
    named = parsed(hard("odd_column_names", "--required 'pressure, \"seated\"'"))
    assert 'pressure, "seated"' in named["top"][0]["variables"]
    nothing = parsed(hard("nothing_worth_buying", payoffs="false_alarm=1,miss_ratio=5"))
    assert nothing["answer"].startswith("Collect nothing. Every case gets the same decision: act.")
    assert nothing["top"][0]["utility"] == pytest.approx(-0.6625)
