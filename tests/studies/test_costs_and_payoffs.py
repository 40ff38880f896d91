"""Payoffs, costs and price lists."""

import pickle
from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest

import frugalfit as ff
from frugalfit import Costs, InputError, Payoffs
from frugalfit.display import money
from frugalfit.kernels.subsets import subset_costs
from frugalfit.studies.price_lists import read_costs
from frugalfit.tables.table import read_table

COLUMNS = ["age", "Na", "urea", "y"]
EXPECTED = Costs.of({"age": 1, "Na": 2.5, "urea": 0}, {"Na": ("draw", 3), "urea": ("draw", 3)})


def prices(text):
    return read_costs(read_table(text.encode(), "prices.csv"), COLUMNS)


def test_ratios_give_the_pneumonia_payoffs_and_back():
    payoffs = Payoffs.from_ratios(69.6, 2, 1 / 2, 1 / 8)
    assert astuple(payoffs) == pytest.approx((34.8, -139.2, -69.6, 8.7))
    assert payoffs.ratios == pytest.approx((69.6, 2, 1 / 2, 1 / 8))


@pytest.mark.parametrize(
    "payoffs", [Payoffs(3, -5, -1, 2), Payoffs(10, 0, 0, 1), Payoffs(9, 2, 1, 4)]
)
def test_acting_and_not_acting_tie_at_the_break_even_risk(payoffs):
    risk = Payoffs.from_ratios(*payoffs.ratios).break_even
    acting = risk * payoffs.tp + (1 - risk) * payoffs.fp
    assert acting == pytest.approx(risk * payoffs.fn + (1 - risk) * payoffs.tn)


@pytest.mark.parametrize(
    ("amounts", "message"),
    [
        ((0, 5, -1, 0), "missing an event"),
        ((0, -5, 0, 0), "false alarm"),
        ((0, -np.inf, -1, 0), "fn is -inf"),
        (("0", -5, -1, 0), "tp is '0'"),
    ],
)
def test_bad_payoffs(amounts, message):
    with pytest.raises(InputError, match=message):
        Payoffs(*amounts)


def test_a_total_and_a_search_both_match_a_plain_sum():
    random = np.random.default_rng(0)
    each = {f"x{index}": random.random() for index in range(70)}
    fees = [("p", 3.1), ("q", 0.7)]
    shared = {name: fees[index % 2] for index, name in enumerate(each) if index % 3}
    costs = Costs.of(each, shared)
    chosen = random.random((200, 70)) < random.random((200, 1)) ** 3
    packed = np.packbits(chosen, axis=1, bitorder="little")
    totals = subset_costs(packed, costs.prices.copy(), costs.fee_of.copy(), costs.fees.copy())
    for mask, total in zip(chosen, totals, strict=True):
        names = np.array(list(each))[mask].tolist()
        paid = {shared[name] for name in names if name in shared}
        assert total == pytest.approx(sum(map(each.get, names)) + sum(x for _, x in paid))
        assert total == pytest.approx(costs.total(names))


def test_costs_survive_every_form():
    for form in (EXPECTED.table(), EXPECTED.to_data(), pickle.loads(pickle.dumps(EXPECTED))):
        assert read_costs(form, COLUMNS) == EXPECTED
    assert read_costs(pd.Series({"AGE": 2}), COLUMNS) == Costs.of({"age": 2})
    assert EXPECTED.select(["age"]).fee_names == ()


@pytest.mark.parametrize(
    "text",
    [
        "variable,cost,shared,shared_cost\nage,1,,\nNa,2.5,draw,3\nurea,0,Draw,\ny,,,\n",
        "Name;Price (€);Shared;Shared cost;Source\nAge;1;;;a\nNa;2,50;draw;3;b\nurea;0;draw;3;c\n",
        "variable,cost,shared,shared_cost\nage,1,NA,NA\nNa,2.5,draw,3\nurea,0,draw,3\nTotal,3.5,,",
    ],
)
def test_ordinary_price_files(text):
    assert prices(text) == EXPECTED


def test_details_above_a_narrow_price_list():
    assert prices("Site,North\n\nvariable,cost\nage,1\nNa,2\n") == Costs.of({"age": 1, "Na": 2})


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("age,1,,\nage,2,,", "'age' has a second price on line 3"),
        ("age,free,,", "'age' is 'free' on line 2"),
        (",1,,", "line 2 of prices.csv has no variable"),
        ("age,1,draw,", "'draw' on line 2 of prices.csv has no shared_cost"),
        ("age,1,,3", "but no fee"),
        ("age,,draw,3", "'age' has no price on line 2"),
        ("age,1,draw,-3", "'draw' on line 2 of prices.csv is -3"),
        ("age,1,draw,3\nNa,1,draw,4", "is 4 for 'Na' on line 3 of prices.csv, but 3"),
        ("age,1,age,3", "name of a variable"),
        ("age,,,", "no price"),
    ],
)
def test_faulty_price_rows(rows, message):
    with pytest.raises(InputError, match=message):
        prices(f"variable,cost,shared,shared_cost\n{rows}\n")


@pytest.mark.parametrize("header", ["age,1.5,x,y", "variable,cost,shard,shared_cost"])
def test_faulty_price_headings(header):
    with pytest.raises(InputError, match="Head them variable and cost"):
        prices(f"{header}\nNa,1,draw,3\n")


def test_money():
    amounts = [(1234.5, "$"), (-2, "€"), (7, "CAD"), (0.00123, ""), (-1e-15, "$")]
    texts = ["$1,234.50", "-€2.00", "7.00 CAD", "0.0012", "$0.00"]
    assert [money(*amount) for amount in amounts] == texts


def test_a_changed_price_may_be_spelt_as_any_column_may():
    heart = ff.example("heart")
    changed = heart.replace(costs={"Age": 3, "blood draw": 7})
    assert changed.costs == heart.replace(costs={"age": 3, "blood_draw": 7}).costs != heart.costs
    with pytest.raises(ff.InputError, match="second price"):
        heart.replace(costs={"Age": 3, "age": 4})


def test_a_shared_fee_has_one_amount():
    with pytest.raises(ff.InputError, match="'draw' is both 1 and 5"):
        ff.Costs.of({"a": 1, "b": 1}, {"a": ("draw", 1), "b": ("draw", 5)})
