import signal
import socket
import sys
from pathlib import Path
from urllib.request import urlopen

import numpy as np
import panel as pn
import pytest
from bokeh.document import Document
from bokeh.models import ImportedStyleSheet, Plot, Scatter
from panel.io.state import set_curdoc

import frugalfit as ff
from browsing import PATIENCE_SECONDS, free_port, serving
from frugalfit.dashboard.select_page import SelectPage
from frugalfit.dashboard.select_page.search_settings import METHOD_NAMES
from frugalfit.dashboard.server.launch import serve
from frugalfit.dashboard.sidebar.prices_editor import price_rows
from frugalfit.display import percent


def edit(explorer, name, column, value):
    """Give the row's price and its fault."""
    prices = explorer.sidebar.prices
    if column == "price":
        prices.grid.enter({name: value})
    else:
        prices.grid._receive({"status": [name, value], "serial": 1})
    return next(tuple(row[2:4]) for row in prices.grid.cells["rows"] if row[0] == name)


def test_no_page_defines_a_component_since_tabs_that_are_open_would_never_learn_of_it():
    pages = Path(ff.__file__).parent.glob("dashboard/*_page/*.py")
    assert {"JSComponent" in path.read_text("utf-8") for path in pages} == {False}


def test_a_shared_fee_stands_above_its_variables_and_speaks_for_them(explorer):
    names = price_rows(explorer.study)["name"].tolist()
    assert names[4:7] == ["blood_draw", "cholesterol", "high_fasting_sugar"]
    assert edit(explorer, "blood_draw", "price", "10") == ("10.00", "")
    assert explorer.result.study.costs.total(names[5:7]) == pytest.approx(10 + 5.17 + 3.1)
    edit(explorer, "blood_draw", "status", "require")
    assert explorer.study.required == tuple(names[5:7])
    edit(explorer, "cholesterol", "status", "never")
    assert price_rows(explorer.study)["status"][4:7].tolist() == ["mixed", "never", "require"]


@pytest.mark.parametrize("typed", ["-3", "", "cheap", "5%", "1,2,3", "NA", "inf", "nan"])
def test_a_bad_price_stays_marked_until_it_is_corrected(explorer, typed):
    before = explorer.result
    text, fault = edit(explorer, "age", "price", typed)
    assert text == typed and "price of 'age'" in fault and explorer.result is before
    edit(explorer, "sex", "price", "2")
    assert explorer.sidebar.prices.grid.cells["rows"][0][2:4] == [text, fault]
    assert edit(explorer, "age", "price", "2") == ("2.00", "")


def test_a_price_is_read_as_in_a_file(explorer):
    for typed, shown in {"£5": "5.00", "1,200": "1200.00", " 1,5 €": "1.50"}.items():
        assert edit(explorer, "age", "price", typed) == (shown, "")


def test_ratios_and_amounts_stay_in_step(explorer):
    editor = explorer.sidebar.payoffs
    editor.more.open = True
    boxes = {name: field.widget for name, field in editor.fields.items()}
    boxes["miss_ratio"].value = "4"
    assert boxes["fn"].value == "-10000"
    boxes["tp"].value = "500"
    assert boxes["hit_ratio"].value == "0.2"
    boxes["fp"].value = "1"
    assert "must be worse" in boxes["fp"].helper_text and boxes["fp"].value == "-2500"
    assert explorer.result.study.payoffs == ff.Payoffs(500, -10000, -2500, 0)


def test_a_study_without_payoffs_asks_for_them_and_then_starts(small):
    explorer = ff.Explorer(small.replace(payoffs=None))
    assert explorer.wait() is None and "needs payoffs" in explorer.search.error
    explorer.sidebar.payoffs.fields["false_alarm"].widget.value = "100"
    explorer.sidebar.payoffs.fields["miss_ratio"].widget.value = "3"
    assert explorer.wait().study.payoffs == ff.Payoffs(0, -300, -100, 0)


@pytest.mark.parametrize("method", METHOD_NAMES.values())
def test_parameters_and_their_widgets_move_each_other(explorer, method):
    settings = explorer.pages["Select"].settings
    settings.layout.open = True
    explorer.param.update(method=method, evaluations=300)
    assert settings.fields["method"].widget.value == method
    assert list(settings.tuning.fields) == list(
        explorer.optimizer.settings() if explorer.optimizer else ()
    )
    settings.fields["evaluations"].widget.value = "2.5"
    assert "whole number at least 1" in settings.fields["evaluations"].widget.helper_text
    assert settings.fields["evaluations"].widget.value == "300"
    settings.fields["seed"].widget.value = "7"
    assert explorer.wait().recipe.seed == 7


def test_the_picker_keeps_the_edits_of_each_study(small):
    own = ff.Study(small.table, outcome="disease", costs={"age": 1}, payoffs=small.payoffs)
    explorer = ff.Explorer(own)
    picker = explorer.sidebar.picker.field.widget
    explorer.change(max_cost=5)
    picker.value = "credit"
    assert explorer.study.currency == "DM"
    picker.value = "own"
    assert explorer.wait().study.max_cost == 5


def test_a_rendered_picture_follows_an_edit(explorer):
    root = explorer.pages["Select"].by_size.__panel__().get_root(Document())
    explorer.change(costs={"chest_pain": 900})
    [plot] = root.select({"type": Plot})
    *_, star = (x.data_source.data for x in plot.renderers if isinstance(x.glyph, Scatter))
    result = explorer.result
    np.testing.assert_allclose(star["y"], result.model().utility - result.model([]).utility)


@pytest.mark.parametrize(
    ("changes", "free"),
    [
        ({"costs": {"sex": 0, "chest_pain": 0}}, ("sex", "chest_pain")),
        ({"required": ["age"]}, ()),
        ({"costs": None}, ()),
    ],
)
def test_savings_are_against_the_best_free_model(changes, free):
    heart = ff.example("heart")
    page = ff.SelectPage(heart.replace(excluded=heart.variables[4:], **changes))
    result = page.state.wait()
    expected = result.top()["utility"] - result.model(free).utility
    np.testing.assert_allclose(page.league.frame["saving"], expected, atol=1e-6)
    assert ("sex and chest_pain" if free else "no variable") in page.baseline.object


def test_updating_a_detached_pane_leaves_the_page_s_stylesheets_on_its_server(explorer):
    document = Document()
    document.template_variables["dist_url"] = "static/extensions/panel/"
    stays, leaves = pn.pane.Markdown("stays"), pn.pane.Markdown("leaves")
    with set_curdoc(document):
        root = stays.get_root(document)
        detached = leaves.get_root(document)
        leaves._update(detached.ref["id"], detached)
    addresses = [sheet.url for sheet in root.select({"type": ImportedStyleSheet})]
    assert any("loading.css" in x for x in addresses)
    assert [x for x in addresses if x.startswith("http")] == []


def test_a_page_works_alone_and_catches_up_after_being_hidden(small):
    page = SelectPage(small)
    page.shown = False
    result = page.state.wait()
    assert page.league.frame.empty
    page.shown = True
    assert page.league.frame["utility"].tolist() == result.top()["utility"].tolist()


def test_serve_answers_and_ends_quietly_on_ctrl_c(tmp_path):
    port = free_port()
    code = f"from frugalfit.dashboard.server.launch import serve; serve(port={port}, show=False)"
    with serving([sys.executable, "-c", code], port, tmp_path / "log") as server:
        with urlopen(server.url, timeout=PATIENCE_SECONDS) as reply:
            assert "<title>frugalfit</title>" in reply.read().decode()
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(PATIENCE_SECONDS) == 0
    assert "http://127.0.0.1" in server.log.read_text()
    assert "Traceback" not in server.log.read_text()


def test_a_port_in_use_is_refused_in_words():
    taken = socket.create_server(("127.0.0.1", 0))
    with taken, pytest.raises(ff.InputError, match="Choose another port"):
        serve(port=taken.getsockname()[1], show=False)


def test_a_refusal_stands_beside_its_field_until_the_study_changes(explorer):
    field = explorer.sidebar.payoffs.fields["miss_ratio"]
    box = field.widget
    usual = box.helper_text
    box.value = "0"
    assert box.error_state and "A miss must be worse than a hit" in box.helper_text
    assert (box.value, explorer.message) == ("3", "")
    explorer.change(title="Renamed")
    assert (box.error_state, box.helper_text, field.refusal) == (False, usual, "")


def test_the_sidebar_gives_the_rule_s_cutoff_and_prices_with_their_fees(explorer):
    sidebar = explorer.sidebar
    for selected in (None, ("sex",)):
        explorer.selected = selected
        cutoff = explorer.wait().model(selected or 0).rule().cutoff
        assert f"<b>{percent(cutoff)}</b>" in sidebar.payoffs._break_even.object
    cells = sidebar.prices.grid.cells
    remarks = {row[0]: x for row, x in zip(cells["rows"], cells["remarks"], strict=True)}
    assert (remarks["thallium_scan"], remarks["age"]) == ("102.90 with the fee", "")
    prices = explorer.pages["Select"].frequencies.frame.set_index("variable")["price"]
    assert prices["cholesterol"] == pytest.approx(5.17 + 2.10)
