"""Study: its arguments, its copies, its audit and its file."""

import inspect
import pickle
from dataclasses import FrozenInstanceError

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import frugalfit as ff
from frugalfit import InputError, Study
from frugalfit.studies.study import ARGUMENTS
from frugalfit.studies.study_file import read_study, study_toml

COSTS = {"age": 0.1, "urea": {"cost": 0.2, "shared": "draw", "shared_cost": 3}, "ward": 0.2}


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": random.normal(60, 10, 300).round(1),
            "urea": random.lognormal(size=300).round(2),
            "ward": random.choice(["east", "west", "north"], 300),
            "pulse": random.integers(50, 120, 300),
            "died": random.choice(["yes", "no"], 300, p=[0.3, 0.7]),
        }
    )
    frame.loc[::20, "urea"] = np.nan
    return frame


@pytest.fixture
def study(table):
    return Study(
        table, outcome="died", costs=COSTS, knots={"age": 4}, payoffs=ff.Payoffs(0, -5, -1, 0)
    )


def findings(table, **arguments):
    audit = Study(table, outcome="died", **arguments).audit
    return set(zip(audit["severity"], audit["kind"], audit["column"], strict=True))


def test_a_study_is_frozen_and_apart_from_its_table(table, study):
    before = study.design.copy()
    for frame in (table, study.table):
        frame.loc[:, "age"] = 0.0
    np.testing.assert_array_equal(study.take(np.arange(300)).design, before)
    assert study.replace(groups="pulse").design.tolist() == before.tolist()
    with pytest.raises(FrozenInstanceError):
        study.max_cost = 1


@pytest.mark.parametrize("protocol", [4, 5])
def test_pickling_keeps_the_layout_that_kernels_compile_for(study, protocol):
    copy = pickle.loads(pickle.dumps(study, protocol))
    assert copy.fingerprint == study.fingerprint
    assert copy.design.flags.f_contiguous
    assert not copy.design.flags.writeable


def test_prices_and_constraints_share_the_design(study):
    changed = study.replace(costs={"draw": 5}, excluded=["age"], required="ward", knots={"age": 4})
    assert changed.design is study.design
    assert changed.fingerprint == study.fingerprint
    assert (changed.variables, changed.candidates) == (("age", "urea", "ward"), ("urea", "ward"))
    assert (changed.costs.total(["urea"]), study.costs.total(["urea"])) == (5.2, 3.2)
    assert study.replace(costs=changed.costs.table()).design is study.design


def test_what_fits_depend_on_changes_the_fingerprint(study):
    changes = [{}, {"knots": {}}, {"event": "no"}, {"groups": "pulse"}, {"prevalence": 0.1}]
    changes += [{"interactions": [("age", "ward")]}, {"costs": {"pulse": 1}}, {"costs": None}]
    # The last two both add pulse.
    assert len({study.replace(**change).fingerprint for change in changes}) == len(changes) - 1
    assert study.replace(costs=study.costs.table().iloc[:2]).variables == ("age", "urea")


@pytest.mark.parametrize(
    ("changes", "same_fits", "same_prices"),
    [
        ({"title": "New", "about": "it", "currency": "€", "action": "a", "no_action": "b"}, 1, 1),
        ({"required": ["ward", "age"], "costs": {"age": 0.1}}, 1, 1),
        ({"costs": {"age": 9}}, 1, 0),
        ({"costs": {"draw": 9}}, 1, 0),
        ({"payoffs": ff.Payoffs(0, -6, -1, 0)}, 1, 0),
        ({"required": ["age"]}, 1, 0),
        ({"max_cost": 9}, 1, 0),
        ({"excluded": ["urea"]}, 0, 0),
        ({"criterion": "crossval"}, 0, 1),
        ({"prevalence": 0.1}, 0, 1),
        ({"knots": {}}, 0, 1),
    ],
)
def test_the_two_keys_tell_what_changed(study, changes, same_fits, same_prices):
    study = study.replace(required=["age", "ward"])
    changed = pickle.loads(pickle.dumps(study.replace(**changes)))
    assert (changed.fit_key in {study.fit_key}) == same_fits
    assert (changed.price_key in {study.price_key}) == same_prices


def test_excluding_a_variable_keeps_the_cross_validated_fits(study):
    study = study.replace(criterion="crossval")
    assert study.replace(excluded=["age"]).fit_key == study.fit_key


def test_prevalence_shifts_the_log_odds(study):
    assert study.log_odds_shift == 0
    shift = study.replace(prevalence=0.05).log_odds_shift
    assert shift == pytest.approx(logit(0.05) - logit(study.y.mean()))


def test_a_part_learns_from_its_own_rows(table, study):
    rows = np.arange(40, 190)
    fresh = Study(table.iloc[rows], outcome="died", costs=COSTS, knots={"age": 4})
    assert study.take(rows).fingerprint == fresh.fingerprint
    assert study.take(rows).replace(knots={}).y.size == 150
    east = study.replace(groups="pulse").take(np.flatnonzero(table["ward"] == "east"))
    assert east.variables == study.variables
    assert east.encoding.columns_of(["ward"]).size == 0
    assert set(east.group_codes) == set(range(east.table["pulse"].nunique()))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"outcome": "dead"}, "outcome names 'dead'"),
        ({"outcome": "age"}, "must have two values"),
        ({"event": "maybe"}, "neither is 'maybe'"),
        ({"required": ["ages"]}, "Did you mean 'age'"),
        ({"required": ["pulse"]}, "'pulse' has no price"),
        ({"required": ["age"], "excluded": ["age"]}, "both required and excluded"),
        ({"required": ["urea"], "max_cost": 3}, "cost 3.2, which is above max_cost"),
        ({"max_cost": -1}, "max_cost is -1"),
        ({"prevalence": 5}, "5% is 0.05"),
        ({"criterion": "cv"}, "'crossval'"),
        ({"costs": {"age": -1}}, "'age' is -1"),
        ({"costs": {"urae": 1}}, "Did you mean 'urea'"),
        ({"knots": {"age": 2}}, "from 3"),
        ({"knots": {"ward": 3}}, "cannot have knots"),
        ({"interactions": ("age", "ward")}, "list of pairs"),
        ({"groups": "urea"}, "missing on rows 0, 20"),
        ({"groups": "died"}, "both outcome and groups"),
        ({"payoffs": {"tp": 1}}, "all of tp, fn, fp and tn"),
        ({"maxcost": 1}, "Did you mean 'max_cost'"),
    ],
)
def test_bad_arguments(study, changes, message):
    with pytest.raises(InputError, match=message):
        study.replace(**changes)


def test_other_refusals(table, study):
    with pytest.raises(InputError, match="only one value"):
        Study(table.assign(died="no"), outcome="died")
    with pytest.raises(InputError, match="needs payoffs"):
        study.replace(payoffs=None).need_payoffs()
    with pytest.raises(InputError, match="Did you mean 'ward'"):
        study.positions(["wards"])
    assert study.replace(required=["age", "ward"], max_cost=0.3).positions(["ward"]) == (2,)


def test_a_faulty_column_matters_only_while_it_is_a_candidate(table):
    table["pulse"] = ["fast", *table["pulse"][1:]]
    assert Study(table, outcome="died", costs=COSTS).variables == ("age", "urea", "ward")
    study = Study(table, outcome="died", excluded=["pulse"])
    with pytest.raises(InputError, match="'pulse' is 'fast' on row 0"):
        study.replace(excluded=[])


def test_nullable_and_odd_dtypes(table, study):
    odd = table.convert_dtypes().assign(died=table["died"] == "yes", extra=[[1]] * 300)
    odd.index = pd.MultiIndex.from_arrays([[1] * 300, [2] * 300])
    same = Study(odd, outcome="died", costs=COSTS, knots={"age": 4})
    assert same.fingerprint == study.fingerprint
    assert "(1, 2)" in " ".join(same.audit["finding"])


def test_ordinary_data_raise_no_warning(table):
    assert Study(table, outcome="died").warnings == ()


def test_audit_of_suspicious_columns(table):
    died = (table["died"] == "yes").to_numpy()
    table["stay"] = 5 * died + np.random.default_rng(1).normal(size=300) * 1.3
    table["ticked"] = np.where(table["age"] > 60, 1, np.nan)
    table["seen"] = pd.Timestamp("2020-01-01")
    table["floor"] = table["ward"].map({"east": "1st", "west": "1st", "north": "2nd"})
    table["flag"] = ["O", *["0", "1"] * 149, "1"]
    table.loc[:3, "pulse"] = 999
    assert findings(table, knots={"age": 3}, interactions=[("age", "seen")]) >= {
        ("warning", "leak", "stay"),
        ("warning", "constant", "ticked"),
        ("note", "date", "seen"),
        ("note", "collinear", "floor"),
        ("warning", "stray text", "flag"),
        ("warning", "missing code", "pulse"),
        ("warning", "interaction", ""),
    }
    assert ("note", "leak", "stay") in findings(table, excluded=["stay"])


def test_a_slipped_decimal_point_is_a_warning_but_a_long_tail_is_not(table):
    table["tail"] = np.random.default_rng(2).lognormal(sigma=1.2, size=300)
    table.loc[7, "age"] = 6350
    found = Study(table, outcome="died").audit.query("kind == 'outlier'")
    assert found[["severity", "column"]].to_numpy().tolist() == [["warning", "age"]]
    assert "6350 on row 7" in found["finding"].item()


def test_audit_of_rows_prices_and_caps(table):
    assert ("warning", "repeated rows", "") in findings(pd.concat([table, table[:30]]))
    assert ("note", "over the cap", "") in findings(table, costs=COSTS, max_cost=1)
    table["record_id"] = np.arange(300)
    assert ("note", "identifier", "record_id") in findings(table)
    assert ("warning", "identifier", "record_id") in findings(table, costs={"record_id": 1})
    assert ("warning", "no price", "") in findings(table, costs={"record_id": 1})


def test_a_relation_is_found_among_many_rows_and_none_is_invented():
    random = np.random.default_rng(2)
    table = pd.DataFrame(random.normal(size=(20_000, 30))).add_prefix("x")
    table["total"] = 1e6 * table["x3"] - 2e5 * table["x17"] + 1e9
    table["nearly"] = table["x1"] + random.normal(size=20_000) / 1000
    table["rare"] = np.arange(20_000) == 77
    audit = Study(table.assign(died=random.random(20_000) < 0.5), outcome="died").audit
    found = audit[audit["kind"].isin(["collinear", "duplicate"])]["finding"]
    assert found.tolist() == ["'total' follows exactly from 'x3' and 'x17'."]


def test_a_study_file_gives_the_study_back(table, tmp_path):
    table["grade"] = pd.Categorical(np.arange(300) % 3)
    table = table.rename(columns={"pulse": 'a.b "c"\\'})
    study = Study(
        table,
        outcome="died",
        costs=COSTS | {'a.b "c"\\': 1 / 3, "grade": 0},
        payoffs={"false_alarm": 10, "miss_ratio": 3},
        knots={"age": 3},
        interactions=[("age", "ward")],
        required=["age"],
        max_cost=4,
        prevalence=0.1,
        title="Two\nlines",
    )
    table.to_csv(tmp_path / "rows.csv", index=False)
    (tmp_path / "study.toml").write_text(study_toml(study, "rows.csv"))
    again = ff.load(tmp_path / "study.toml")
    assert again.fingerprint == study.fingerprint
    assert again.arguments() == study.arguments() | {"categorical": ("grade",)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('data = "t.csv"\noutcom = "y"', "Did you mean 'outcome'"),
        ('outcome = "y"', "needs a line such as data"),
        ("data = t.csv", "not valid TOML.*line 1"),
        ('format = 2\nnew_key = 1\ndata = "t.csv"', "format 2.*Upgrade"),
        ('data = "t.csv"\n[payoffs]\ntp = 0\noutcome = "y"', r"outcome = .* above any"),
        ('data = "t.csv"\noutcome = "y"\n[costs]\nmax_cost = 3', r"max_cost under \[costs\]"),
        ('data = "gone.csv"\noutcome = "y"', "gone.csv cannot be read"),
        ('data = "t.csv"\noutcome = "y"\ncosts = 3', "not a table"),
        ('data = "t.csv"\noutcome = "y"\n[costs]\na.b = 1', "needs quotes"),
        ('data = "t.csv"\noutcome = "y"\nknots = 4', "count for each variable"),
    ],
)
def test_faulty_study_files(tmp_path, text, message):
    (tmp_path / "t.csv").write_text("a.b,y\n1,0\n2,1\n")
    (tmp_path / "s.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        ff.load(tmp_path / "s.toml")


def test_a_header_in_words_matches_prices_written_with_underscores():
    heart = ff.example("heart")
    table = heart.table.rename(columns=lambda name: name.replace("_", " ").title())
    study = ff.Study(table, outcome="disease", costs={"chest_pain": 1, "st_slope": 87.3})
    assert study.costs.to_data() == {"Chest Pain": 1, "St Slope": 87.3}


def test_the_lists_of_arguments_agree(study):
    keywords = list(inspect.signature(Study).parameters)
    assert list(inspect.signature(study.replace).parameters) == keywords
    assert {"table", *ARGUMENTS} == set(keywords)
    assert list(study.arguments()) == list(ARGUMENTS)


def test_a_column_may_have_the_name_of_a_key_of_the_study_file(tmp_path):
    table = pd.DataFrame(
        {"prevalence": [1, 5, 2, 9] * 9, "action": [*"aab"] * 12, "y": [0, 1] * 18}
    )
    table.to_csv(tmp_path / "data.csv", index=False)
    study = Study(table, outcome="y", costs={"prevalence": 1, "action": 2}, missing={"action": "b"})
    (path := tmp_path / "study.toml").write_text(study_toml(study))
    assert read_study(path).arguments() == study.arguments()
    path.write_text('data = "data.csv"\noutcome = "y"\nknots = 4')
    with pytest.raises(InputError, match=r"as in { age = 4 }"):
        read_study(path)
