import holoviews as hv
import numpy as np
import pytest

import frugalfit as ff
from frugalfit.plots.effects import draw_curves, fitted_curves, fitted_curves_table
from frugalfit.plots.paths import coefficient_paths, coefficient_paths_table, path_steps
from frugalfit.plots.shrinkage import calibration_curves, penalty_trace, shrunken_means

SPLINES = ff.populations.harrell_splines()


@pytest.fixture(scope="module")
def model():
    return ff.penalize(SPLINES.study())


def drawn(picture, kind):
    """The x and y of each layer of one kind, once Bokeh has accepted the picture."""
    hv.render(picture)
    return [layer.array([0, 1]) for layer in picture if type(layer) is kind]


@pytest.mark.parametrize(("measure", "pick"), [("aicc", "idxmax"), ("deviance", "idxmin")])
def test_the_star_is_the_best_penalty_and_the_ring_is_the_marked_one(model, measure, pick):
    trace = model.trace([99, 0, 9, 999, 3], test=SPLINES.test_sample())
    star, ring = drawn(penalty_trace(trace, measure, marked=99), hv.Points)
    best = trace.loc[getattr(trace[measure], pick)()]
    np.testing.assert_allclose(star, [[np.log10(1 + best["penalty"]), best[measure]]])
    np.testing.assert_allclose(ring, [[2, trace[measure][0]]])


def test_a_trace_by_type_may_vary_one_amount(model):
    trace = model.trace({"simple": 2, "nonlinear": [0, 9]})
    assert drawn(penalty_trace(trace), hv.Curve)[0][:, 0].tolist() == [0, 1]
    with pytest.raises(ff.InputError, match="one type of term at a time"):
        penalty_trace(model.trace({"simple": [0, 1], "nonlinear": [1, 9]}))


@pytest.mark.parametrize(
    ("measure", "fix"), [("Q", "folds="), ("brier", "test="), ("AICC", "aicc")]
)
def test_a_missing_measure_says_how_to_get_it(model, measure, fix):
    with pytest.raises(ff.InputError, match=fix):
        penalty_trace(model.trace([0, 1]), measure)


def test_the_true_curves_have_the_talks_slopes(model):
    table = fitted_curves_table(model, SPLINES)
    slopes = [np.polyfit(x["value"], x["truth"], 1)[0] for _, x in table.groupby("variable")]
    np.testing.assert_allclose(slopes, [1, 0.5, 0.25, 0.125, 0], atol=1e-12)
    plain = ff.penalize(model.study, 0).curves()
    np.testing.assert_allclose(table["unpenalised"], plain["log_odds"], atol=1e-6)
    with pytest.raises(ff.InputError, match="True curves are known only"):
        fitted_curves(model, population=ff.populations.pneumonia())


def test_each_variable_has_its_own_panel_and_no_line_joins_levels():
    model = ff.penalize(ff.example("heart"))
    line = drawn(fitted_curves(model, ["chest_pain", "age"]), hv.Curve)[-1]
    x, y = line[np.isfinite(line[:, 1])].T
    assert x.min() > 1 and x.max() < 2
    np.testing.assert_allclose(y, model.curves().query("variable == 'age'")["log_odds"])


def test_a_bootstrap_calibration_is_drawn_before_and_after_correction(model):
    calibration = model.unpenalised.calibration(16)
    _, corrected, apparent = drawn(calibration_curves(calibration), hv.Curve)
    np.testing.assert_allclose(corrected[:, 1], calibration.curve["corrected"].clip(0, 1))
    np.testing.assert_allclose(apparent[:, 1], calibration.curve["apparent"].clip(0, 1))


def test_paths_are_compared_by_cost(model):
    paths = {"Ours": model.approximate(), "Stepwise": ff.stepwise(model.study).path}
    picture = path_steps(paths, "utility", "cost", marked=2)
    for points, path in zip(drawn(picture, hv.Scatter), paths.values(), strict=True):
        np.testing.assert_allclose(points, path.table()[["cost", "utility"]])
    assert drawn(picture, hv.Points)[0].tolist() == [[3, paths["Ours"].steps["utility"][2]]]


@pytest.mark.parametrize("method", ["penalize", "lasso", "garrote"])
def test_coefficient_paths_shrink_toward_zero(method):
    model = getattr(ff, method)(ff.populations.harrell_correlated().study())
    sizes = coefficient_paths_table(model).sort_index().pow(2).sum(axis=1)
    assert sizes.iloc[-1] < 1e-3 * sizes.iloc[0]
    curves = coefficient_paths(model).traverse(specs=[hv.Curve])
    assert len({name for curve in curves for name in curve["column"]}) == 15


def test_shrunken_means_are_drawn_in_order_and_nearer_together():
    own, shrunk = drawn(shrunken_means(ff.shrink_means([5, 1, 9, 3, 4], 2)), hv.Points)
    assert own[:, 0].tolist() == [1, 3, 4, 5, 9]
    assert np.ptp(shrunk[:, 0]) < 8


def test_a_band_is_drawn_whole_or_marked_where_it_is_cut():
    model = ff.penalize(ff.example("heart").replace(knots={"st_depression": 4}))
    table = fitted_curves_table(model).query("variable == 'st_depression'")
    picture = draw_curves(table, ["st_depression"])
    [band] = drawn(picture, hv.Polygons)
    assert np.nanmax(band[:, 1]) == pytest.approx(table["upper"].max())
    assert not any(map(len, drawn(picture, hv.Scatter)[2:]))

    wide = table.assign(upper=table["upper"].where(table["value"] < table["value"].max(), 50))
    picture = draw_curves(wide, ["st_depression"])
    above, below = drawn(picture, hv.Scatter)[2:]
    assert above.tolist() == [[0.9, np.nanmax(drawn(picture, hv.Polygons)[0][:, 1])]]
    assert not len(below)


def test_long_levels_are_labelled_in_full():
    heart = ff.example("heart")
    variables = ["rest_ecg", "chest_pain", "age", "sex", "st_slope"]
    axis = hv.render(fitted_curves(ff.penalize(heart), variables)).xaxis[0]
    labels = {text.replace("\n", " ") for text in axis.major_label_overrides.values()}
    assert labels >= {*heart.table["rest_ecg"], *heart.table["chest_pain"]}
