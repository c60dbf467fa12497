import pandas as pd
import pytest

from simstudy.report import heatmap

SUMMARY = pd.DataFrame(
    {"n": [100, 20, 20], "df": [3, 3, 30], "measure": "bias", "value": [0.1, -0.4, 0.23456]}
).assign(mcse=0.012)


def test_each_cell_has_its_tile_and_absent_ones_are_empty():
    (tiles,) = heatmap(SUMMARY, "bias", x="n", y="df").axes[0].collections
    assert tiles.get_array().tolist() == [[-0.4, 0.1], [0.23456, None]]


def test_colours_diverge_from_the_target():
    (tiles,) = heatmap(SUMMARY, "bias", x="n", y="df", target=0).axes[0].collections
    assert tiles.norm([-0.4, 0]).tolist() == [0, 0.5]


def test_a_few_cells_show_their_justified_digits(texts, flaws):
    figure = heatmap(SUMMARY, "bias", x="n", y="df")
    assert "0.235\n(0.012)" in texts(figure)
    assert flaws(figure) == []


def test_one_share_near_zero_makes_no_log_scale_unless_asked():
    shares = SUMMARY.assign(value=[1e-8, 0.5, 1])
    for log, middle in [(None, 0.5), (True, 1e-4)]:
        (tiles,) = heatmap(shares, "bias", x="n", y="df", log=log).axes[0].collections
        assert tiles.norm(middle) == pytest.approx(0.5)


def test_values_of_many_sizes_get_a_log_scale(flaws):
    figure = heatmap(SUMMARY.assign(value=[1, 1e3, 1e6]), "bias", x="n", y="df")
    assert figure.axes[0].collections[0].norm(1e3) == 0.5
    assert flaws(figure) == []


def test_the_hatching_is_explained(texts):
    assert "Not run" in texts(heatmap(SUMMARY, "bias", x="n", y="df"))
