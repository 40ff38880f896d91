import numpy as np
import pytest

import frugalfit as ff
from frugalfit.models.means import shrink_group_means, shrink_means


@pytest.mark.parametrize("variance", [0.5, 50])
def test_equal_variances_give_james_stein(variance):
    means = np.array([1, 4, 2, 8, 5, 7.0])
    gaps = means - means.mean()
    expected = means.mean() + max(0, 1 - 3 * variance / (gaps @ gaps)) * gaps
    assert shrink_means(means, variance).shrunk.to_numpy() == pytest.approx(expected)


def test_small_groups_shrink_most_and_the_error_falls():
    generator = np.random.default_rng(2)
    truth = generator.normal(0, 0.3, 60)
    groups = np.arange(60).repeat(np.arange(2, 62) // 2)
    table = shrink_group_means(generator.normal(truth[groups]), groups)
    assert table.weight.is_monotonic_increasing
    assert np.mean((table.shrunk - truth) ** 2) < 0.6 * np.mean((table["mean"] - truth) ** 2)


@pytest.mark.parametrize(("means", "variances"), [([1, 2, 3], 1), ([1, 2, 3, 4], [1, 1, 0, 1])])
def test_bad_input_is_refused(means, variances):
    with pytest.raises(ff.InputError):
        shrink_means(means, variances)
