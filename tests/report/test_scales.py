import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simstudy.report.scales import BAND, choose_scale

BOXES = [np.linspace(1, 2, 10) + shift for shift in np.linspace(0, 1, 8)]


def test_tame_boxes_get_a_plain_scale():
    scale = choose_scale(BOXES, [0.5], None)
    assert not scale.banded and not scale.log
    assert scale.low < 0.5 and 3 < scale.high < 3.2


@pytest.mark.parametrize("far", [[2, 2, 2, 2, 1e9], [1e3, 1e4, 1e5], [-1e6, 2, 2, 2, 2]])
def test_neither_an_outlier_nor_an_outlying_box_flattens_the_rest(far):
    scale = choose_scale([*BOXES, np.array(far, float)], [], None)
    assert np.ptp(scale.place(np.concatenate(BOXES))) > 0.85
    assert abs(scale.place(np.array(far)) - 0.5).max() == pytest.approx(0.5 + BAND)


def test_medians_of_many_sizes_get_a_log_scale():
    boxes = [box * 10.0**power for power, box in enumerate(BOXES)]
    assert choose_scale(boxes, [], None).log
    assert not choose_scale(boxes, [], False).log


def test_a_log_scale_refuses_zero():
    with pytest.raises(ValueError, match="positive"):
        choose_scale(BOXES, [0], True)


@given(st.lists(st.lists(st.integers(-(10**9), 10**9), min_size=1), min_size=1, max_size=9))
def test_every_value_has_its_place_in_order(boxes):
    scale = choose_scale([np.array(box, float) for box in boxes], [], None)
    values = np.unique(np.concatenate(boxes)).astype(float)
    heights = scale.place(values)
    assert (np.diff(heights) > 0).all()
    assert abs(heights - 0.5).max() <= 0.5 + BAND + 1e-9
    np.testing.assert_allclose(scale.value(heights), values, rtol=1e-9, atol=1e-5)
