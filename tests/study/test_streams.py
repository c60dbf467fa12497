import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from simstudy.study import streams


@given(st.integers(0, 10**9), st.integers(0, 20), st.integers(1, 20))
def test_a_replicate_has_the_same_seed_in_any_range(first, skip, count):
    whole = streams.seeds((1, "data"), range(first, first + skip + count))
    part = streams.seeds((1, "data"), range(first + skip, first + skip + count))
    assert (whole[skip:] == part).all()


def test_first_draws_are_uniform_and_unrelated_between_replicates_and_streams():
    a, b = (
        np.array([rng.random() for rng in streams.generators(streams.seeds(key, range(5000)))])
        for key in ((1, "a"), (1, "b"))
    )
    assert stats.kstest(a, "uniform").pvalue > 1e-3
    assert abs(np.corrcoef(a, b)[0, 1]) < 0.05
    assert abs(np.corrcoef(a[1:], a[:-1])[0, 1]) < 0.05


def test_spawned_generators_are_reproducible_and_distinct():
    def draws():
        rngs = streams.generators(streams.seeds((1,), range(2)))
        return [child.random() for rng in rngs for _ in range(2) for child in rng.spawn(2)]

    assert draws() == draws()
    assert len(set(draws())) == 8


def test_the_streams_are_those_of_the_first_release():
    (words,) = streams.seeds((1, "data", "g()"), range(2, 3))
    assert words.tolist() == [
        12338838106046367580,
        15431202152188859644,
        12145081038728769473,
        5604057703329061474,
    ]
    assert streams.generator(words).spawn(1)[0].random() == 0.1617464313899225
