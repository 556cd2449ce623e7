import numpy as np
import pytest

from simlib.losses import kernels


@pytest.fixture
def predictions():
    """The second grid point has one failed replicate."""
    values = np.random.default_rng(0).normal(1e4, 1, (7, 2, 19))
    values[3, 1] = np.nan
    return values


def test_excess_and_variance(predictions):
    mean, weights = np.full(19, 1e4), np.random.default_rng(1).dirichlet(np.ones(19))
    excess, variance = kernels.excess_and_variance(predictions, mean, weights)
    np.testing.assert_allclose(excess, (predictions - mean) ** 2 @ weights)
    expected = np.nanvar(predictions, axis=0, ddof=1) @ weights
    np.testing.assert_allclose(np.nanmean(variance, axis=0), expected, rtol=1e-10)
    assert np.argwhere(np.isnan(variance)).tolist() == [[3, 1]]


def test_central_sums(predictions):
    sums = kernels.central_sums(predictions, np.isfinite(predictions[..., 0]))
    mean = np.nanmean(predictions, axis=0)
    powers = [np.nansum((predictions - mean) ** power, axis=0) for power in (2, 3, 4)]
    np.testing.assert_allclose(sums, np.stack([mean, *powers], axis=1), atol=1e-9)
