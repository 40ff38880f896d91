import holoviews as hv
import numpy as np
import pandas as pd
import pytest

import frugalfit as ff
from frugalfit.plots.style import distinct_labels


@pytest.fixture(scope="module")
def result():
    study = ff.example("heart").replace(criterion="crossval")
    return ff.search(study.replace(excluded=study.variables[7:]), "exhaustive", progress=False)


def test_the_boxes_are_the_quartiles_that_pandas_finds(result):
    table = ff.plots.utility_by_size_table(result)
    by_size = result.top(None).groupby("size")
    expected = by_size["utility"].describe()[["count", "min", "25%", "50%", "75%", "max"]]
    found = table[["models", "lowest", "q1", "median", "q3", "highest"]]
    np.testing.assert_allclose(found, expected)
    assert list(table["variables"]) == list(by_size["variables"].first())


def test_the_star_is_on_the_best_model(result):
    star = ff.plots.utility_by_size(result).values()[-1]
    assert star.array().tolist() == result.top(1)[["size", "utility"]].to_numpy().tolist()


def test_the_bars_count_the_best_models(result):
    counts = result.top(10)["variables"].explode().value_counts()
    bars = ff.plots.frequencies(result, 10).values()[0].dframe().set_index("variable")
    pd.testing.assert_series_equal(
        bars["x1"], counts / 10, check_like=True, check_names=False, check_index_type=False
    )


def test_the_tuned_cutoff_is_at_the_top_of_its_curve(result):
    _, curve, dot = ff.plots.utility_by_cutoff(result.model()).values()
    assert dot["y"][0] == pytest.approx(curve["y"].max())


def test_a_cutoff_in_the_tail_gets_a_closer_view(result):
    model = result.reprice(payoffs=ff.Payoffs(0, -200, -1, 0), cutoff="break-even").model()
    _, curve, _ = ff.plots.utility_by_cutoff(model).values()
    assert model.cutoff < curve["x"].max() <= 0.05


@pytest.mark.parametrize("cap", [None, 0.0], ids=["many models", "only the empty model"])
def test_every_picture_renders_with_its_unit(result, cap):
    result = result.reprice(max_cost=cap)
    assert hv.render(ff.plots.frequencies(result)).xaxis.axis_label.startswith("Share of the best")
    for picture in (ff.plots.utility_by_size(result), ff.plots.utility_by_cutoff(result.model())):
        assert hv.render(picture).yaxis.axis_label == "Utility per case (C$)"


@pytest.mark.parametrize("most", [14, 20, 32])
def test_long_names_that_differ_only_in_the_middle_keep_distinct_labels(most):
    names = [f"Laboratory measurement number {i} taken on admission (mmol/L)" for i in range(14)]
    *labels, short = distinct_labels([*names, "age"], most)
    assert len(set(labels)) == 14 and max(map(len, labels)) <= most and short == "age"
