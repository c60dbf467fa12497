import numpy as np
from numpy.testing import assert_allclose
from scipy.interpolate import BSpline

from simstudy.models.splines import SEGMENTS, SIZE, Basis, Smooth, nearest_points, tabulated

COEFFICIENTS = np.random.default_rng(0).normal(size=(1, SIZE))
SPLINE = BSpline(np.arange(-3, SEGMENTS + 4) / SEGMENTS, COEFFICIENTS[0], 3)


def basis(z):
    return Basis(np.array(z)[:, None], np.zeros(1), np.ones(1))


def test_values_and_slopes_are_scipys():
    z = np.linspace(0, 1, 50)
    assert_allclose(basis(z).values(COEFFICIENTS)[:, 0], SPLINE(z))
    assert_allclose(basis(z).design() @ COEFFICIENTS[0], SPLINE(z))
    assert_allclose(basis(z).slopes(COEFFICIENTS)[:, 0], SPLINE(z, nu=1))


def test_a_spline_goes_on_straight_beyond_its_range():
    assert_allclose(basis([3.0]).values(COEFFICIENTS), [[SPLINE(1) + 2 * SPLINE(1, nu=1)]])


def test_a_stiff_smooth_is_the_least_squares_line():
    z = np.linspace(0, 1, 40)
    y, design = np.sin(5 * z), basis(z).design()
    fit = Smooth.of([(design[:9], y[:9]), (design[9:], y[9:])], np.array([1e8]))
    line = np.polyval(np.polyfit(z, y, 1), z)
    assert_allclose(design @ fit.coefficients[0], line, atol=1e-4)
    assert_allclose(fit.squared_error, np.sum((y - line) ** 2), rtol=1e-4)
    assert_allclose(fit.degrees_of_freedom(), [2], atol=1e-3)


def test_looking_up_the_nearest_point_gives_the_spline_there():
    z = np.random.default_rng(0).uniform(3, 8, (1, 50))
    points, width = nearest_points(z.copy(), 101)
    nearest = np.round((z[0] - z.min()) / np.ptp(z), 2)
    values, slopes = tabulated(101)
    assert width == np.ptp(z)
    assert_allclose(values[points[0]] @ COEFFICIENTS[0], SPLINE(nearest))
    assert_allclose(slopes[points[0]] @ COEFFICIENTS[0], SPLINE(nearest, nu=1))
