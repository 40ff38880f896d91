"""Cells that stand for something else, the audit's remedies, and acknowledged findings."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import frugalfit as ff
from frugalfit.cli.app import app
from frugalfit.decisions.rule import Rule
from frugalfit.errors import AuditWarning
from frugalfit.files.saving import from_bytes, to_bytes
from frugalfit.studies.audit.remedies import remedies
from frugalfit.studies.study_file import study_toml

PAYOFFS = ff.Payoffs(tp=0, fn=-400, fp=-100, tn=0)


@pytest.fixture
def table():
    """A synthetic cohort."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"age": rng.normal(60, 12, 600).round(), "lab": rng.normal(10, 2, 600).round(1)}
    )
    table["smoker"] = rng.integers(2, size=600)
    log_odds = 0.08 * (table["age"] - 60) + 0.5 * (table["lab"] - 10) + table["smoker"] - 1.5
    return table.assign(y=(rng.logistic(size=600) < log_odds).astype(int))


def study_of(table, **arguments):
    return ff.Study(table, outcome="y", payoffs=PAYOFFS, **arguments)


def warnings_of(study):
    return {x.key: x for x in study.findings if x.severity == "warning"}


@pytest.mark.parametrize(
    ("name", "codes", "kind"),
    [
        ("age", [998, 999], "missing code"),
        ("age", [-99, 777, 999], "missing code"),
        ("age", [-1], "missing code"),
        ("lab", [99.9], "missing code"),
        ("lab", [88, 99], "missing code"),
        ("smoker", [9], "missing code"),
        ("age", [0], "zeros"),
        ("age", [1954, 1961], "outlier"),
    ],
)
def test_codes_are_found_and_their_remedy_empties_them(table, name, codes, kind):
    assert not warnings_of(study_of(table))
    rows = np.arange(2 if kind == "outlier" else 18)
    blank = table.assign(**{name: table[name].mask(table.index.isin(rows))})
    table.loc[rows, name] = np.resize(codes, rows.size)
    study = study_of(table)
    finding = warnings_of(study)[f"{kind}:{name}"]
    assert [float(x) for x in finding.values] == codes
    mended = next(remedies(study, finding)).apply(study)
    assert (mended.fit_key, mended.warnings) == (study_of(blank).fit_key, ())


def test_zeros_that_belong_are_left_alone(table):
    rng = np.random.default_rng(1)
    table["count"] = rng.poisson(rng.exponential(8, 600))
    table["spent"] = rng.exponential(50, 600).round(2) * (rng.random(600) < 0.7)
    table["change"] = rng.normal(0, 3, 600).round()
    assert not warnings_of(study_of(table))


def test_blanks_that_match_the_outcome_are_a_leak(table):
    slips = np.arange(600) % 50 == 0
    assert "leak:lab" in warnings_of(
        study_of(table.assign(lab=table["lab"].where((table["y"] == 1) ^ slips)))
    )
    assert not warnings_of(study_of(table.assign(lab=table["lab"].mask(table["age"] > 70))))


@pytest.mark.parametrize("word", ["ND", "not tested", "nicht bestimmt"])
def test_a_lab_export_is_read_and_reported(table, word):
    done = np.arange(600) % 5 < 2
    cells = table["lab"].map(lambda x: "<8" if x < 8 else "> 12" if x > 12 else str(x))
    export = table.assign(lab=cells.where(done, word))
    missing = {"lab": word} if word.startswith("nicht") else None
    if missing:
        with pytest.raises(ff.InputError, match=r"'nicht bestimmt' .* declare it in missing"):
            study_of(export)
    study = study_of(export, missing=missing)
    np.testing.assert_array_equal(study.table["lab"], table["lab"].clip(8, 12).where(done))
    assert "limits:lab" in {x.key for x in study.findings}


@pytest.mark.parametrize(
    ("amount", "dash", "value"),
    [
        (" {:,.2f} ", " -   ", 0),
        ("{:,.2f}", "-", 0),
        ("${:.0f}", "$ -", 0),
        ("{:.0f}", "-", np.nan),
    ],
)
def test_a_dash_among_amounts_is_zero(table, amount, dash, value):
    debt = (100 * table["lab"]).round().where(table["smoker"] == 1)
    written = table.assign(lab=[amount.format(x) if x > 0 else dash for x in debt])
    np.testing.assert_array_equal(study_of(written).table["lab"], debt.fillna(value))
    np.testing.assert_array_equal(study_of(written, missing={"lab": dash}).table["lab"], debt)


@pytest.mark.parametrize("learner", ["points", "linear", "trees"])
def test_a_rule_reads_new_cases_as_its_study_read_them(table, learner, tmp_path):
    table["lab"] = (100 * table["lab"]).round()
    table["smoker"] = table["smoker"].map({0: "no", 1: "yes"})
    plain = table.copy()
    plain.loc[:19, "age"] = np.nan
    plain.loc[10:39, "lab"] = 0
    plain.loc[30:49, "smoker"] = None
    plain.loc[50, "age"] = 30
    written = plain.fillna({"age": 999, "smoker": "refused"}).astype({"age": "str"})
    written["lab"] = [f"{x:,.2f}" if x else "-" for x in plain["lab"]]
    written.loc[[0, 1, 50], "age"] = ["ND", "999", "<30"]
    written.to_csv(tmp_path / "data.csv", index=False)
    study = study_of(
        written,
        missing={"Age": 999, "smoker": "Refused"},
        learner=learner,
        required=["age", "lab", "smoker"],
    )
    (tmp_path / "study.toml").write_text(study_toml(study))
    for copy in (ff.load(tmp_path / "study.toml"), from_bytes(to_bytes(study), "work")):
        assert copy.fit_key == study.replace(table=plain).fit_key
    rule = Rule.from_json(ff.search(study, progress=False).rule().to_json())
    expected = rule.risk(plain)
    np.testing.assert_array_equal(rule.risk(tmp_path / "data.csv"), expected)
    assert rule.predict(written.iloc[[25]])["risk"].item() == pytest.approx(expected[25])


def test_a_code_for_a_missing_outcome_drops_the_row(table):
    table.loc[:4, "y"] = 9
    assert study_of(table, missing={"y": 9}).y.size == 595


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"missing": [999]}, "Give each column's codes"),
        ({"missing": {"agee": 9}}, "Did you mean 'age'"),
        ({"missing": {"age": [[9]]}}, "Give numbers or text"),
        ({"acknowledged": [3]}, "as in 'leak:icu'"),
        ({"acknowledged": ["leak:agee"]}, "Did you mean 'age'"),
    ],
)
def test_faulty_arguments(table, arguments, message):
    with pytest.raises(ff.InputError, match=message):
        study_of(table, **arguments)


def test_a_leak_shows_with_every_answer_until_it_is_acknowledged(table):
    def mentions(result):
        report = ff.report(result, assessment=False)
        texts = [
            repr(result),
            result.rule().to_json(),
            report,
            repr(ff.assess(result, progress=False)),
        ]
        return ["probably a leak" in text for text in texts]

    study = study_of(table.assign(icu=table["y"]), costs={"icu": 1}, learner="linear")
    with pytest.warns(AuditWarning, match="'icu' reproduces the outcome.*'leak:icu'") as caught:
        result = ff.search(study)
    assert caught[0].filename == __file__
    assert all(mentions(result))
    accepted = study.replace(acknowledged="leak:ICU")
    assert accepted.sample is study.sample
    assert not any(mentions(result.for_study(accepted)))
    assert accepted.audit.query("kind == 'leak'")["severity"].item() == "acknowledged"
    slip = study.replace(acknowledged="leek:icu")
    assert "Did you mean 'leak:icu'?" in slip.audit["action"].tolist()


def test_the_command_line_names_each_remedy_and_takes_it(table, tmp_path):
    table.loc[:9, "age"] = [998, 999] * 5
    table.assign(icu=table["y"]).to_csv(path := tmp_path / "data.csv", index=False)
    command = [
        "select",
        str(path),
        "--outcome",
        "y",
        "--payoffs",
        "tp=0,fn=-4,fp=-1,tn=0",
        "--no-assess",
    ]
    said = CliRunner().invoke(app, command).stderr
    assert said.count("probably a leak") == 1
    assert "--missing age=998,age=999 or" in said
    assert "--excluded icu or --acknowledged leak:icu" in said
    command += ["--missing", "age=998,age=999", "--acknowledged", "leak:icu", "--groups", "false"]
    done = CliRunner().invoke(app, command)
    assert (done.exit_code, "Warning" in done.stderr) == (0, False)
