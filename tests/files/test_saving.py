import datetime
import io
import json
import zipfile
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold, ShuffleSplit

import frugalfit as ff
from clinic import COSTS, Coin, assert_same_ranking, clinic, clinic_table
from frugalfit.files import saving
from frugalfit.files.loading import load_upload
from frugalfit.models.reference import logistic as reference_model
from frugalfit.selection.recipe import OPTIMIZERS

DATA = Path(__file__).parents[1] / "data"


def reopened(work):
    return load_upload(saving.to_bytes(work), "work.frugalfit")


def assert_same_study(one, other):
    assert one.fingerprint == other.fingerprint
    assert one.arguments() == other.arguments()
    pd.testing.assert_frame_equal(one.audit, other.audit)


def edited(content, edit):
    """The same file, with its manifest changed."""
    out = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(out, "w") as new:
        manifest = json.loads(old.read("frugalfit.json"))
        edit(manifest)
        new.writestr("frugalfit.json", json.dumps(manifest))
        for name in old.namelist()[1:]:
            new.writestr(name, old.read(name))
    return out.getvalue()


@pytest.mark.parametrize("dtype", [np.longdouble, ">f8", ">i4"])
def test_numbers_that_arrow_lacks_are_saved(dtype, tmp_path):
    study = clinic()
    study = study.replace(table=study.table.assign(age=np.arange(240).astype(dtype)))
    ff.save(study, tmp_path / "work")
    assert ff.load(tmp_path / "work").fingerprint == study.fingerprint


@pytest.fixture(scope="module")
def result():
    return ff.search(clinic(), splits=6)


@pytest.mark.parametrize(
    ("study", "settings"),
    [
        ({}, {}),
        ({"criterion": "reference"}, {"splits": KFold(3)}),
        ({"costs": None, "knots": {"age": 3}, "interactions": [("age", "ward")]}, {"seed": 3}),
        ({"prevalence": 0.1, "max_cost": 2, "required": ["age"], "title": "Ünï"}, {"cutoff": 0.2}),
        ({}, {"splits": ff.IndependentSplits(5, 0.25)}),
        ({}, {"splits": np.arange(240).reshape(1, 2, 120), "cutoff": Fraction(1, 3)}),
        ({}, {"splits": KFold(4, shuffle=True)}),
        ({}, {"splits": ShuffleSplit(3, test_size=0.2, train_size=0.5)}),
        ({}, {"splits": [(np.arange(200), np.arange(100, 240))]}),
        ({}, {"method": ff.Tabu(n_star=2), "evaluations": np.int64(300)}),
        *(({}, {"method": name, "evaluations": 300}) for name in OPTIMIZERS),
    ],
)
def test_a_result_opens_as_it_was(study, settings, tmp_path):
    before = ff.search(clinic(**study), **settings)
    ff.save(before, tmp_path / "work")
    after = ff.load(tmp_path / "work")
    assert_same_study(after.study, before.study)
    assert_same_ranking(after, before)
    assert (after.rule(), after.status) == (before.rule(), before.status)
    assert repr(after.recipe.method) == repr(before.recipe.method)
    assert_same_ranking(ff.search(after.study, resume=after), before)
    assert [file.name for file in tmp_path.iterdir()] == ["work"]


def test_unfinished_and_repriced_work_goes_on(result):
    begun = ff.search(clinic(), "exhaustive", evaluations=30, splits=6)
    opened = reopened(begun)
    assert (opened.finished, opened.bookmark.enumerated) == (False, 5)
    assert_same_ranking(ff.search(opened.study, evaluations=1000, resume=opened), result)
    repriced = begun.reprice(costs={"age": 9})
    assert reopened(repriced).provisional
    assert_same_ranking(reopened(repriced), repriced)


@pytest.mark.parametrize(
    "case",
    ["semicolon_bom_title", "missing_spellings", "outcome_missing", "odd_column_names"],
)
def test_a_study_keeps_its_file_s_lines_and_notes(case):
    folder = DATA / "hard-inputs" / case
    study = ff.Study(folder / "data.csv", outcome="outcome", costs=folder / "costs.csv")
    assert_same_study(reopened(study), study)


@pytest.mark.parametrize("seed", range(4))
def test_any_dataframe_makes_the_same_study_again(seed):
    rng = np.random.default_rng(seed)
    table = clinic_table(seed=seed)

    def pick(*values):
        return pd.Series([values[i] for i in rng.integers(len(values), size=240)], dtype=object)

    table = table.assign(
        mixed=pick(1, "two", 3.5, None),
        decimals=pick(Decimal("1.25"), Decimal("7.5"), 2, None),
        flags=pick(True, False, None).astype("boolean"),
        counts=pick(1, 2, 30, None).astype("Int64"),
        single=table["noise"].astype("float32") ** 2,
        codes=pd.Categorical(pick(3, 1, 2, None), [3, 9, 1, 2]),
        bands=pd.cut(table["age"], 3),
        sparse=pd.arrays.SparseArray(rng.poisson(0.5, 240)),
        arrow=pick("a", "b", None).astype("string[pyarrow]"),
        days=pd.date_range("2020-01-01", periods=240, tz="UTC"),
        dates=pick(datetime.date(2020, 1, 1), datetime.date(2021, 1, 1)),
        nothing=None,
    )
    indexes = [
        table.index[::-1],
        pd.Index([f"p{row}" for row in range(240)], name="id"),
        pd.MultiIndex.from_product([range(120), ["a", "b"]]),
        pd.date_range("2020-01-01", periods=240),
    ]
    study = clinic(table.set_axis(indexes[seed]), costs=None)
    assert_same_study(reopened(study), study)


def test_a_part_is_saved_without_the_other_rows():
    part = ff.search(clinic().take(np.arange(100)), splits=3)
    opened = reopened(part)
    assert len(opened.study.sample.source) == 100
    assert_same_ranking(opened, part)


def test_an_own_optimizer_is_named_but_not_run():
    before = ff.search(clinic(), Coin(), evaluations=60)
    after = reopened(reopened(before))
    assert_same_ranking(after, before)
    with pytest.raises(ff.InputError, match=r"your own optimizer, Coin\(\)"):
        ff.search(after.study, resume=after)
    assert_same_ranking(ff.search(after.study, Coin(), resume=after), before)


def test_saved_work_keeps_its_reference_model_whatever_a_later_one_would_be(monkeypatch):
    result = ff.search(clinic(criterion="reference"))
    content = saving.to_bytes(result)
    monkeypatch.setattr(reference_model, "_REFITS", 0)
    assert ff.search(clinic(criterion="reference")).rule() != result.rule()
    assert load_upload(content, "work.frugalfit").rule() == result.rule()


def test_a_splitter_is_described():
    opened = reopened(reopened(ff.search(clinic(), splits=KFold(4))))
    assert repr(opened.recipe.splits).startswith("KFold(n_splits=4")


def test_damage_never_changes_an_answer(result):
    content = saving.to_bytes(result)
    rng = np.random.default_rng(0)
    refused = 0
    for place in [*rng.integers(len(content), size=150), *range(-120, 0)]:
        damaged = bytearray(content)
        damaged[place] ^= 1 << rng.integers(8)
        try:
            assert_same_ranking(load_upload(bytes(damaged), "work.frugalfit"), result)
        except ff.InputError as error:
            refused += "work.frugalfit" in str(error)
    assert refused > 130
    with pytest.raises(ff.InputError, match="is damaged"):
        load_upload(content[:-100], "work.frugalfit")


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda x: x.update(format=3), "format 3.*Upgrade"),
        (lambda x: x["arrays"]["tallies"].update(shape=[2**30]), "once unpacked.*limit"),
        (lambda x: x["arrays"]["tallies"].update(dtype="O"), "is damaged"),
        (lambda x: x["arrays"]["rounds"].update(dtype="<f8"), "tallies do not fit"),
        (lambda x: x["study"].update(costs=str(DATA / "hard-inputs/clean/costs.csv")), "damaged"),
        (lambda x: x["search"]["recipe"]["method"].update(name="os.system"), "no method"),
        (lambda x: x["study"].update(learner="forest"), "no learner 'forest'"),
        (lambda x: x["search"].pop("reference"), "'reference' is missing"),
        (lambda x: x["search"].update(reference={"tree_share": 0.5}), "'risks' is missing"),
        (lambda x: x.pop("table"), "'table' is missing"),
    ],
)
def test_refusals(result, edit, message):
    with pytest.raises(ff.InputError, match=message):
        load_upload(edited(saving.to_bytes(result), edit), "work.frugalfit")


def test_tallies_of_another_encoding_are_not_trusted(result):
    def edit(manifest):
        manifest["search"]["criterion"][1] = "0" * 32

    with pytest.warns(UserWarning, match="not its tallies"):
        opened = load_upload(edited(saving.to_bytes(result), edit), "work.frugalfit")
    assert not opened.finished
    assert_same_ranking(ff.search(opened.study, resume=opened), result)


def test_a_failed_save_leaves_the_old_file(result, tmp_path, monkeypatch):
    def fill_the_disk(file, *_):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    path = tmp_path / "work.frugalfit"
    ff.save(result, path)
    monkeypatch.setattr(saving.archive, "write_archive", fill_the_disk)
    with pytest.raises(ff.InputError, match="No space"):
        ff.save(result.study, path)
    assert list(tmp_path.iterdir()) == [path]
    assert_same_ranking(ff.load(path), result)


def test_names_and_objects_that_are_slips(result, tmp_path):
    with pytest.raises(ff.InputError, match=r"Call it data\.frugalfit"):
        ff.save(result, tmp_path / "data.csv")
    with pytest.raises(ff.InputError, match=r"rule\.save"):
        ff.save(result.rule(), tmp_path / "rule")
    with pytest.raises(ff.InputError, match="neither a study"):
        ff.load(DATA / "hard-inputs" / "clean" / "data.csv")
    assert load_upload(result.rule().to_json().encode(), "rule.json") == result.rule()


@pytest.mark.filterwarnings("error")
def test_files_of_format_1_still_open(tmp_path):
    opened = ff.load(DATA / "formats" / "work-1.frugalfit")
    assert (opened.finished, len(opened.top()), opened.study.y.size) == (True, 16, 60)
    assert opened.study.costs.to_data() == COSTS
    afresh = ff.search(opened.study, "exhaustive", splits=6)
    pd.testing.assert_frame_equal(opened.top(), afresh.top())

    checkpoint = tmp_path / "search.checkpoint"
    checkpoint.write_bytes((DATA / "formats" / "search-1.checkpoint").read_bytes())
    resumed = ff.search(opened.study, "exhaustive", splits=6, checkpoint=checkpoint)
    pd.testing.assert_frame_equal(resumed.top(), afresh.top())

    # Its search read the rows that a workbook hides, and goes on with them.
    checkpoint.write_bytes((DATA / "formats" / "search-1.checkpoint").read_bytes())
    source = opened.study.sample.source
    hiding = replace(source, format_1=False, hidden=tuple(source.frame.index[:5]))
    study = opened.study.replace(table=hiding)
    resumed = ff.search(study, "exhaustive", splits=6, checkpoint=checkpoint, progress=False)
    assert (study.y.size, resumed.study.y.size) == (55, 60)
    pd.testing.assert_frame_equal(resumed.top(), afresh.top())
