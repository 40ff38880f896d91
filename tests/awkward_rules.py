"""Rules of every form on a synthetic table with awkward names, and engines to run their exports."""

import sqlite3
from dataclasses import replace
from functools import cache

import duckdb
import ironcalc
import numpy as np
import pandas as pd
from scipy.special import expit

import frugalfit as ff
from frugalfit.decisions.pathway import Step
from frugalfit.decisions.predictors import Condition, LeafPredictor, LinearPredictor
from frugalfit.studies.codings import Curve
from frugalfit.studies.encoding import Encoding, Factor

AGE = 'age "yrs"; --'
LAB = "=1+1 {0} l'ab"
WARD = "risk"
GENE = "Größe <b>"
FLAG = "select"
LOAN = "loan $"
WARDS = ["=A1", 'O\'Neil "East"', "a*", "01", "NA", "Über"]
NAMES = [AGE, LAB, WARD, GENE, FLAG]


def awkward_table(rows=600, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            AGE: rng.normal(55, 10, rows).round(),
            LAB: rng.lognormal(0, 0.7, rows).round(2),
            WARD: pd.Categorical(rng.choice(WARDS, rows)),
            GENE: rng.choice(["AA", "Aa", "aa", None], rows),
            FLAG: rng.integers(2, size=rows),
        }
    )
    age = (table[AGE] - 55) / 10
    log_odds = age + 2 * (abs(age) * table[LAB] > 1) + table[FLAG] + (table[WARD] == "a*") - 2
    table["died"] = (rng.random(rows) < expit(log_odds)).astype(int)
    table[LOAN] = rng.lognormal(4, 1, rows).round()
    table.loc[::9, LAB] = np.nan
    table.loc[::31, AGE] = 998
    return table


@cache
def awkward_study(**changes):
    return ff.Study(
        awkward_table(),
        outcome="died",
        costs=dict.fromkeys(NAMES, 0.01),
        missing={AGE: [998]},
        action='=call "Dr O\'Neil"',
        no_action="+wait SORT(1)\n" + "long " * 60 + "time",
        **{"payoffs": ff.Payoffs(tp=0, fn=-50, fp=-20, tn=0)} | changes,
    )


def with_random_weights(study, encoding, cutoff=0.4):
    design = encoding.encode(study.table)
    rng = np.random.default_rng(design.shape[1])
    slopes = rng.normal(size=design.shape[1]) / (design.std(axis=0) + 0.2) / design.shape[1] ** 0.4
    weights = (-design.mean(axis=0) @ slopes, *slopes)
    return ff.Rule.for_study(study, LinearPredictor(encoding, weights), cutoff)


def curved_rule(names=NAMES, cutoff=0.4, study=None):
    study = study or awkward_study()
    age, lab, *others = map(study.encoding.coding, NAMES)
    codings = (
        Curve(AGE, age.fill, (35.0, 50.0, 61.5, 75.0), codes=age.codes),
        Curve(LAB, lab.fill, (0.3, 4.0), flags_blanks=True),
        *others,
    )
    products = (
        (Factor(AGE, 1, 3), Factor(LAB, 0, 1)),
        (Factor(LAB, 1, 2), Factor(WARD, 0, 5)),
        (Factor(WARD, 2, 3), Factor(GENE, 0, 1)),
    )
    return with_random_weights(study, Encoding(codings, (), products).select(names), cutoff)


def spline_rule():
    pairs = [(AGE, WARD), (AGE, LAB), (WARD, GENE)]
    study = awkward_study().replace(knots={AGE: 5, LAB: 3}, interactions=pairs)
    return with_random_weights(study, study.encoding)


def single_tree():
    study = awkward_study()
    encoding = study.encoding.select([AGE, WARD])
    old, ward = Condition(0, 55.0, True), Condition(2, 0.5, True)
    leaves = ((old._replace(above=False),), (old, ward), (old, ward._replace(above=False)))
    return ff.Rule.for_study(study, LeafPredictor(encoding, leaves, (-2.0, 1.0, -0.1)), 0.4)


@cache
def fitted_rule(learner):
    study = awkward_study(learner=learner, required=tuple(NAMES))
    return ff.search(study, workers=1, progress=False).rule()


def three_steps(study=None):
    order = [(AGE, FLAG), (LAB, GENE), (WARD,)]
    steps = []
    for k, (low, high) in enumerate([(0.3, 0.7), (0.25, 0.65), (0.5, 0.5)]):
        rule = curved_rule(sum(order[: k + 1], ()), high, study)
        if study:
            rule = replace(curved_rule(rule.variables, None, study), cutoff=high, max_share=None)
        steps.append(Step(order[k], rule, low, 1, 0, 0))
    own = {"predictor", "cutoff", "learner", "case_mix", "min_gain"}
    return ff.Pathway(tuple(steps), **{k: x for k, x in vars(rule).items() if k not in own})


def by_amount(max_share=None, **others):
    payoffs = {"tp": -10, "fn": ff.Amount(LOAN, -0.5, -2), "fp": -20, "tn": 0} | others
    return awkward_study(payoffs=ff.Payoffs(**payoffs), max_share=max_share)


POLICIES = {
    "curves": curved_rule,
    "splines": spline_rule,
    "single tree": single_tree,
    "points": lambda: fitted_rule("points"),
    "no variables": lambda: curved_rule([]),
    "act on all": lambda: curved_rule([AGE], cutoff=0),
    "format 1": lambda: replace(spline_rule(), readings={}, case_mix=None),
    "pathway": three_steps,
    "capped": lambda: curved_rule([AGE, LAB], None, awkward_study(max_share=0.1)),
    "amount": lambda: curved_rule([AGE, FLAG], None, by_amount(0.2)),
    "two amounts": lambda: curved_rule([AGE, FLAG], None, by_amount(fp=ff.Amount(FLAG, -30, -5))),
    "pathway by amount": lambda: three_steps(by_amount(0.2)),
}


def new_cases(rows=120, words=True):
    """Ordinary cases, then ones with each kind of blank and slip. Without `words`, typed ones."""
    cases = awkward_table(rows, seed=1)[[*NAMES, LOAN]].astype(object)
    odd = {
        AGE: [None, 998, 999, -99, 99, 0, 35, 61.5, 130, 1e6],
        LAB: [None, -1, 0, 1e-7, 30, 9999],
        WARD: [None, "", "abc", ' o\'neil "east" ', "ÜBER", "über", "NA", "n/a", "(missing)", "1"],
        GENE: [None, "aA", "NA", "(missing)", "?", "(Missing)"],
        FLAG: [None, 2],
        LOAN: [None, 0, -500],
    }
    if words:
        odd[AGE] += ["", "n/a", "Pending", "old", "40-50", "1.2.3", "(missing)", "-"]
        odd[LAB] += ["(missing)", "(missing)", "(missing)", "?"]
    rng = np.random.default_rng(2)
    for name, cells in odd.items():
        cases.loc[rng.choice(np.arange(20, rows), 2 * len(cells), replace=False), name] = cells * 2
    cases.iloc[10] = None
    types = dict.fromkeys([WARD, GENE], "str")
    return cases.astype(types if words else dict.fromkeys(cases, float) | types)


def _quoted(name):
    return '"' + name.replace('"', '""') + '"'


def _cells(cases):
    return cases.astype(object).where(cases.notna(), None).to_numpy().tolist()


def in_sqlite(query, cases, name="cases"):
    database = sqlite3.connect(":memory:")
    database.execute(f"CREATE TABLE {_quoted(name)} ({', '.join(map(_quoted, cases))})")
    marks = ", ".join("?" * cases.shape[1])
    database.executemany(f"INSERT INTO {_quoted(name)} VALUES ({marks})", _cells(cases))
    found = pd.read_sql(query, database)
    database.close()
    return found


def in_duckdb(query, cases, name="cases"):
    mixed = [x for x in cases if cases[x].dtype == object]
    with duckdb.connect(config={"threads": 1, "enable_external_access": False}) as database:
        database.register(name, cases.astype(dict.fromkeys(mixed, "str")))
        return database.sql(query).df()


def in_workbook(path, cases):
    """Type the cases into the workbook, recalculate it, and read the visible columns."""
    book = ironcalc.load_from_xlsx(str(path))
    names = []
    while (name := book.get_cell_value(0, 1, len(names) + 1)) is not None:
        if book.is_column_hidden(0, len(names) + 1):
            break
        names.append(name)
    given = cases.assign(case="x")
    given = given[[x for k, x in enumerate(names, 1) if not book.get_cell_formula(0, 2, k)]]
    for row, cells in enumerate(_cells(given), 2):
        for column, cell in enumerate(cells, 1):
            if isinstance(cell, str):
                book.update_cell_with_text(0, row, column, cell)
            elif cell is not None:
                book.update_cell_with_number(0, row, column, float(cell))
    book.evaluate()
    rows = range(2, len(cases) + 2)
    values = [[book.get_cell_value(0, r, c + 1) for c in range(len(names))] for r in rows]
    return pd.DataFrame(values, columns=names)


def assert_same_predictions(found, expected):
    """The last columns of an export are those of `predict`. Only a reason's wording may differ."""
    found = found.iloc[:, -expected.shape[1] :].rename(columns={"predicted_risk": "risk"})
    assert list(found) == list(expected)
    risks = pd.to_numeric(found["risk"].replace("", np.nan))
    np.testing.assert_allclose(risks, expected["risk"], rtol=1e-9, atol=1e-12)
    for name in expected.columns.difference(["risk", "reason"]):
        assert found[name].tolist() == expected[name].tolist(), name
    subjects = [x["reason"].str.partition("' ")[0].tolist() for x in (found, expected)]
    assert subjects[0] == subjects[1]
