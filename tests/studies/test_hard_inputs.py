"""Awkward files give the clean file's study, or a message that names the cause and the place."""

from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm

from frugalfit import InputError, Study
from frugalfit.tables.table import read_table

CASES = Path(__file__).parents[1] / "data" / "hard-inputs"
BASICS = ["age", "sex", "smoker", "pressure"]


@pytest.fixture(params=["path", "upload"])
def case(request):
    def source(path):
        return path if request.param == "path" else read_table(path.read_bytes(), path.name)

    def build(name, **arguments):
        data, costs = (source(CASES / name / file) for file in ("data.csv", "costs.csv"))
        return Study(data, outcome="outcome", costs=costs, **arguments)

    return build


def fit(study, names=None):
    """The deviance and the slopes, by statsmodels."""
    design = study.design[:, study.encoding.columns_of(names or study.variables)]
    spread = design.std(axis=0)
    standard = sm.add_constant((design - design.mean(axis=0)) / spread)
    result = sm.GLM(study.y, standard, family=sm.families.Binomial()).fit()
    return result.deviance, result.params[1:] / spread


def audit_text(study, kind):
    rows = study.audit[study.audit["kind"] == kind]
    return " ".join(rows["severity"] + ": " + rows["finding"] + " " + rows["action"])


def test_clean(case):
    study = case("clean")
    assert (study.y.size, study.y.sum(), study.warnings) == (160, 54, ())
    assert fit(study)[1][4] == pytest.approx(1.6215, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("constant_column", {}),
        ("id_and_free_text", {}),
        ("outcome_text", {"event": "Died"}),
        ("outcome_text", {"event": "DIED "}),
        ("outcome_true_false", {}),
        ("outcome_one_two", {"event": 2}),
        ("column_all_missing", {}),
        ("odd_column_names", {}),
        ("semicolon_bom_title", {}),
        ("costs_currency", {}),
        ("outcome_leak", {"excluded": ["file_status"]}),
    ],
)
def test_same_as_clean(case, name, arguments):
    study, clean = case(name, **arguments), case("clean")
    design = study.design[:, study.encoding.columns_of(study.candidates)]
    # Other words for smoking sort the other way, which swaps the indicator's 0 and 1.
    same = (design == clean.design).all(axis=0) | (design == 1 - clean.design).all(axis=0)
    assert same.all()
    np.testing.assert_array_equal(study.y, clean.y)
    assert study.costs.total(study.candidates) == pytest.approx(25.35)
    assert not audit_text(study, "leak").startswith("warning")


@pytest.mark.parametrize(
    ("name", "arguments", "names", "deviance"),
    [
        ("clean", {}, None, 161.8213),
        ("quasi_separation", {}, None, 155.8960),
        ("duplicate_and_collinear", {}, [*BASICS, "marker_copy", "lab_total"], 161.8213),
        ("level_seen_once", {}, None, 160.3235),
        ("four_level_factor", {}, None, 150.5325),
        ("integer_coded_categories", {}, None, 186.7882),
        ("integer_coded_categories", {"categorical": ["ward"]}, None, 150.5325),
        ("outcome_missing", {}, None, 157.5280),
        ("extreme_scales", {}, None, 161.8213),
        ("more_predictors_than_events", {}, ["x07"], 41.4810),
        ("costs_missing_variable", {}, None, 170.0194),
        ("predictors_63", {}, ["x01", "x63"], 143.6013),
        ("predictors_64", {}, ["x01", "x64"], 116.1247),
        ("predictors_65", {}, ["x01", "x65"], 169.3408),
    ],
)
def test_deviance(case, name, arguments, names, deviance):
    assert fit(case(name, **arguments), names)[0] == pytest.approx(deviance, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "kind", "parts"),
    [
        ("complete_separation", "separation", ["warning", "'assay'", "4.83", "5.18"]),
        (
            "quasi_separation",
            "separation",
            ["'rare_sign'", "no non-event", "8, 47, 66, 90 and 122"],
        ),
        ("outcome_leak", "leak", ["warning", "'file_status'", "every row"]),
        ("duplicate_and_collinear", "duplicate", ["'marker_copy' repeats 'marker'"]),
        ("duplicate_and_collinear", "collinear", ["'lab_total'", "'marker' and 'enzyme'"]),
        ("constant_column", "constant", ["'dose'", "'batch'", "'site'"]),
        ("level_seen_once", "rare level", ["'clinic'", "'island'", "line 31"]),
        ("integer_coded_categories", "integer codes", ["'ward'", "a number", "categorical"]),
        ("id_and_free_text", "identifier", ["'record_id'"]),
        ("id_and_free_text", "free text", ["'notes'"]),
        ("outcome_missing", "missing outcome", ["6 rows", "6, 41, 60, 92, 123 and 161", "154"]),
        ("missing_spellings", "missing", ["6 rows", "3 rows", "4 rows", "23, 68 and 101"]),
        ("column_all_missing", "empty", ["'biopsy'"]),
        ("six_events", "few events", ["warning", "6 events"]),
        ("more_predictors_than_events", "few events", ["warning", "12 events", "30 candidates"]),
        ("more_predictors_than_events", "separation", ["warning", "Together"]),
        ("repeated_patients", "groups", ["'patient_id' repeats", "40 groups"]),
        ("semicolon_bom_title", "title", ["Clinic export", "Skipped"]),
        ("costs_missing_variable", "no price", ["warning", "'enzyme'"]),
    ],
)
def test_audit_names_the_fault(case, name, kind, parts):
    text = audit_text(case(name), kind)
    assert [part for part in parts if part not in text] == []


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("outcome_text", r"'Died' \(54 rows\).*Set event"),
        ("outcome_one_two", r"'1' \(106 rows\) and '2' \(54 rows\).*Set event"),
        ("outcome_three_values", r"'outcome'.*105 rows.*52 rows.*3 rows.*lines 19, 66 and 133"),
        ("infinite_value", r"'marker' is 'inf' on line 43"),
        ("duplicate_column_names", r"Columns 5 and 6 .*'marker'"),
        ("costs_ambiguous_number", r"'marker' is '1,250' on line 6.*1250 or 1.25"),
        ("costs_misspelt_variable", r"'presure'.*line 5.*'pressure', which has no price"),
        ("costs_negative", r"'pressure' on line 5 of costs.csv is -2.5"),
    ],
)
def test_refusal_names_cause_and_place(case, name, message):
    with pytest.raises(InputError, match=message):
        case(name)


def test_the_event_sets_the_sign(case):
    assert fit(case("outcome_one_two", event=1))[1][4] == pytest.approx(-1.6215, abs=1e-4)
    assert "'DIED'" in audit_text(case("outcome_text", event="died"), "merged spellings")


def test_missing_spellings_are_all_missing(case):
    study = case("missing_spellings")
    assert study.table[["marker", "age", "smoker"]].isna().sum().tolist() == [6, 3, 4]
    complete = study.take(study.table.notna().all(axis="columns").to_numpy())
    assert complete.y.size == 148
    assert fit(complete)[0] == pytest.approx(139.2780, abs=1e-3)


def test_extreme_scales_keep_their_units(case):
    study = case("extreme_scales")
    slopes = dict(zip(study.encoding.column_names, fit(study)[1], strict=True))
    expected = {"marker": 1.6215e6, "enzyme": 6.7817e-11, "seen_at": 1.0570e-3}
    assert {name: slopes[name] for name in expected} == pytest.approx(expected, rel=1e-4, abs=0)


def test_a_category_is_bought_whole(case):
    study = case("four_level_factor")
    assert study.encoding.columns_of(["ward"]).size == 3
    assert study.costs.total(study.variables) == pytest.approx(33.35)


def test_a_level_seen_once_can_be_held_out(case):
    study = case("level_seen_once")
    part = study.take(np.delete(np.arange(160), 29))
    assert part.design.shape[1] == study.design.shape[1] - 1
    assert np.isfinite(part.encoding.encode(study.table.iloc[[29]])).all()


def test_groups_follow_the_patient(case):
    study = case("repeated_patients", groups="patient_id")
    assert np.bincount(study.group_codes).tolist() == [4] * 40
    assert (study.table.groupby(study.group_codes)["patient_id"].nunique() == 1).all()
    assert not audit_text(study, "repeated ids")


def test_odd_names_stay_text(case):
    study = case("odd_column_names")
    assert {"âge (années)", 'pressure, "seated"', "<b>x</b>", "=1+1"} < set(study.variables)
    for page in (study._repr_html_(), study.costs._repr_html_()):
        assert "&lt;b&gt;x&lt;/b&gt;" in page
        assert "<b>x" not in page
