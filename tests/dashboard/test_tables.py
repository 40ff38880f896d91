import warnings

import pandas as pd

from clinic import clinic
from frugalfit.dashboard.widgets.formatting import digits, signed
from frugalfit.dashboard.widgets.tables import DataTable, TableColumn, money_column


def test_a_column_of_money_grows_to_hold_its_figures():
    table, columns = DataTable("", "", "sums"), [money_column("x", "Cost", clinic())]
    table.show(pd.DataFrame({"x": [1.5]}), columns)
    narrow = table._grid.widths["c0"]
    table.show(pd.DataFrame({"x": [-123_456_789.0]}), columns, chosen=0)
    assert table._grid.widths["c0"] > max(narrow, 7 * len("−123,456,789.00"))


def test_the_chosen_row_is_turned_to_once_and_then_the_user_turns_the_pages():
    table, frame = DataTable("", "", "rows", page_size=10), pd.DataFrame({"x": range(30)})
    table.show(frame, [TableColumn("x", "X")], chosen=25)
    assert table._grid.page == 3
    table._grid.page = 1
    table.show(frame, [TableColumn("x", "X")], chosen=25)
    assert table._grid.page == 1


def test_a_table_reaches_the_browser_with_no_warning():
    with warnings.catch_warnings(action="error"):
        table = DataTable("", "", "names")
        table.show(pd.DataFrame({"x": ["a", "<b>"]}), [TableColumn("x", "X")])
        data = table._grid.get_root().source.data
    assert data["c0"].tolist() == ["a", "&lt;b&gt;"] and data["index"].tolist() == [0, 1]


def test_a_minus_sign_stays_with_its_amount_and_text_stays_text():
    markup = signed("p", "<a> x-1 (-<i>2.50 to −<i>1,000)", "<i>")
    first, second = (f'<span class="unbroken">−&lt;i&gt;{x}</span>' for x in ("2.50", "1,000"))
    assert markup == f'<p class="">&lt;a&gt; x-1 ({first} to {second})</p>'
    assert list(map(digits(".2g"), [-1e-7, -0.0, float("nan")])) == ["−1e-07", "0", ""]
