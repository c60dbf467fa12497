"""The search for a target, against curves whose crossing is known."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtr, ndtri

from simstudy.analysis.crossing import Reading, Span
from simstudy.analysis.search import Goal, search


def solved(read, span, target, replicates=10_000, paired=False):
    searching = search(Goal(span, target, replicates), paired)
    wanted = next(searching)
    try:
        while True:
            assert all(span.low <= level <= span.high for level in wanted)
            wanted = searching.send({level: read(level, count) for level, count in wanted.items()})
    except StopIteration as end:
        return end.value


def mean_of(draws):
    return Reading(draws.mean(), draws.std() / len(draws) ** 0.5, len(draws))


def binomial(chance, rng):
    def read(level, count):
        share = rng.binomial(count, chance(level)) / count
        return Reading(share, math.sqrt(share * (1 - share) / count), count)

    return read


def exact(function):
    return lambda level, count: Reading(function(level), 0.0, count)


def power(n):
    return ndtr(0.2 * math.sqrt(n / 2) - 1.96)


def size_for(target):
    return 2 * ((ndtri(target) + 1.96) / 0.2) ** 2


def on_the_same_draws(rng):
    draws = rng.random(10_000)
    return lambda n, count: mean_of(draws[:count] < power(n))


def squared_error(rng):
    return lambda n, count: mean_of(rng.chisquare(1, count) * 2 / (n + 1))


WIDE = Span(10.0, 5000.0, whole=False)
CURVES = {
    "power": (lambda rng: binomial(power, rng), WIDE, 0.8, size_for(0.8)),
    "high power": (lambda rng: binomial(power, rng), WIDE, 0.99, size_for(0.99)),
    "paired": (on_the_same_draws, WIDE, 0.8, size_for(0.8)),
    "falling and skewed": (squared_error, Span(0.0, 5000.0, whole=False), 0.01, 199),
}


@pytest.mark.parametrize("repeats", [20, pytest.param(200, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", CURVES)
def test_the_interval_covers_and_is_narrow(name, repeats):
    (reader, span, target, root), rng = CURVES[name], np.random.default_rng(1)
    found = [solved(reader(rng), span, target, paired=name == "paired") for _ in range(repeats)]
    covered = np.mean([each.lower <= root <= each.upper for each in found])
    assert covered > 0.95 - 3 * math.sqrt(0.95 * 0.05 / repeats)
    assert np.median([each.upper - each.lower for each in found]) < 0.08 * root


@given(st.integers(2, 9999), st.sampled_from([1, -1]), st.sampled_from([0, 0.5]))
def test_an_exact_measure_gives_the_first_whole_level_that_reaches_the_target(root, sign, less):
    found = solved(exact(lambda n: sign * n**2), Span(1, 10_000, True), sign * (root - less) ** 2)
    assert found[:3] == (root, root, root)


def test_a_jump_is_found_in_a_continuous_factor():
    found = solved(exact(lambda x: 5.0 * (x > 0.3)), Span(-1.0, 1.0, False), 2)
    assert found.value == pytest.approx(0.3, abs=1e-4)


@pytest.mark.parametrize(("low", "high", "nearest"), [(10, 100, 100), (800, 5000, 800)])
def test_a_target_out_of_range_is_given_up_cheaply(low, high, nearest):
    found = solved(binomial(power, np.random.default_rng(0)), Span(low, high, True), 0.8)
    assert np.isnan(found[:3]).all()
    assert (found.nearest, found.replicates < 3000) == (nearest, True)


def test_a_crossing_at_the_end_of_the_range_leaves_that_limit_open():
    def read(n, count):
        return Reading(power(n), math.sqrt(power(n) * (1 - power(n)) / count), count)

    found = solved(read, Span(10, 395, True), 0.8)
    assert found.lower < found.value == math.ceil(size_for(0.8))
    assert math.isnan(found.upper)


def test_of_two_crossings_the_first_is_given_and_the_other_is_noticed():
    read = binomial(lambda x: ndtr(5 * abs(x) - 1.96), np.random.default_rng(0))
    found = solved(read, Span(-2.0, 2.0, False), 0.8)
    assert found.repeated
    assert found.value == pytest.approx(-(ndtri(0.8) + 1.96) / 5, abs=0.015)


def test_the_search_goes_up_to_the_levels_at_which_the_measure_is_undefined():
    assert solved(exact(lambda n: n if n >= 40 else math.nan), Span(10, 900, True), 41).value == 41
    assert math.isnan(solved(exact(lambda n: math.nan), Span(10, 900, True), 41).value)
