from itertools import product

import numpy as np
import pandas as pd
import pytest

from simstudy.report import nested_loop


def summary(n=(100, 20), methods="ab"):
    cells = pd.DataFrame(product(n, [3, 30], methods), columns=["n", "df", "method"])
    return cells.assign(measure="bias", value=cells["n"] + cells["df"], mcse=0.1)


def test_the_first_factor_changes_slowest():
    top, stairs = nested_loop(summary(), "bias", factors=["df", "n"]).axes
    assert top.lines[0].get_ydata()[::2].tolist() == [23, 103, 50, 130]
    assert [text.get_text() for text in stairs.texts] == ["df: 3, 30", "n: 20, 100"]
    assert np.sign(np.diff(stairs.lines[1].get_ydata()[::2])).tolist() == [1, -1, 1]


def test_a_long_design_is_cut_into_strips_that_lose_nothing():
    strips = nested_loop(summary(n=range(600), methods="a"), "bias").axes[::2]
    drawn = np.concatenate([axes.lines[0].get_ydata()[::2] for axes in strips])
    assert len(strips) == 3
    assert drawn.tolist() == summary(n=range(600), methods="a")["value"].tolist()


def test_more_lines_than_colours_are_refused():
    with pytest.raises(ValueError, match="9 lines"):
        nested_loop(summary(methods="abcdefghi"), "bias")


def test_a_line_that_another_would_hide_is_wider():
    first, second = nested_loop(summary(), "bias").axes[0].lines
    assert first.get_linewidth() > 2 * second.get_linewidth()
