import pandas as pd

from frugalfit.dashboard.widgets.formatting import digits, signed
from frugalfit.dashboard.widgets.tables import DataTable, TableColumn, choice_cell, text_cell


def test_the_chosen_row_is_turned_to_once_and_then_the_user_turns_the_pages():
    table, frame = DataTable("", "", "rows", page_size=10), pd.DataFrame({"x": range(30)})
    table.show(frame, [TableColumn("x", "X")], chosen=25)
    assert table.grid.page == 3
    table.grid.page = 1
    table.show(frame, [TableColumn("x", "X")], chosen=25)
    assert table.grid.page == 1


def test_text_stays_text_in_every_kind_of_cell():
    table, hostile = DataTable("", "", "names"), '"><b>'
    columns = [
        TableColumn("x", "Plain"),
        TableColumn("x", "List", lambda x: choice_cell(x, [x], x)),
        TableColumn("x", "Box", lambda x: text_cell(x, x)),
    ]
    table.show(pd.DataFrame({"x": [hostile]}), columns)
    [cells] = table.grid.cells["rows"]
    assert all("&quot;&gt;&lt;b&gt;" in cell and "<b>" not in cell for cell in cells)


def test_a_minus_sign_stays_with_its_amount_and_text_stays_text():
    markup = signed("p", "<a> x-1 (-<i>2.50 to −<i>1,000)", "<i>")
    first, second = (f'<span class="unbroken">−&lt;i&gt;{x}</span>' for x in ("2.50", "1,000"))
    assert markup == f'<p class="">&lt;a&gt; x-1 ({first} to {second})</p>'
    assert list(map(digits(".2g"), [-1e-7, -0.0, float("nan")])) == ["−1e-07", "0", ""]
