import pytest
from hypothesis import given
from hypothesis import strategies as st

from simstudy.report.labels import Ticks, compact, fit, fit_apart
from simstudy.report.maths import marked
from simstudy.report.style import SMALL, new_figure, style


@given(
    st.text('<b>&"λ$_^\\{Wi =,\n', min_size=1, max_size=150), st.floats(0.5, 3), st.integers(1, 3)
)
def test_fitted_text_stays_in_its_room(text, room, lines):
    with style():
        figure = new_figure(1, 1)
        drawn = figure.text(0, 0, fit(text, room, lines), fontsize=SMALL)
        assert drawn.get_window_extent().width / figure.dpi <= room + 0.02
    assert drawn.get_text().count("\n") < lines


def test_dollar_signs_are_not_mathematics():
    assert fit("$5 to $9", 3) == r"\$5 to \$9"


def test_a_cut_label_keeps_both_ends():
    text = fit("first " + "filler " * 50 + "last", 1.5, lines=2)
    assert text.startswith("first") and text.endswith("last") and "…" in text


def test_labels_that_differ_in_the_middle_stay_apart():
    names = ["filler " * 20 + word + " filler" * 20 for word in ("cat", "dog")]
    assert fit_apart(names, 1.5, 1) == ["… cat …", "… dog …"]


def test_ticks_turn_only_when_they_must():
    assert not Ticks(["0", "10"], slot=0.25).turned
    assert Ticks(["0", "0.0005"], slot=0.25).turned


@pytest.mark.parametrize(
    ("value", "text"),
    [(0, "0"), (0.25, "0.25"), (1000, "1000"), (1e6, "10⁶"), (-2.5e-7, "\u22122.5\xd710⁻⁷")],
)
def test_compact_numbers(value, text):
    assert compact(value, 6) == text


def test_mathematics_is_never_broken_or_cut():
    text = fit(marked(r"The ratio $\sigma^2_a / \sigma^2_b$ of the two variances"), 0.6, lines=1)
    assert r"$\sigma^2_a / \sigma^2_b$" in text.split("\n")


def test_tex_that_matplotlib_lacks_is_drawn_in_plain_letters():
    assert fit(marked(r"$\bm{\beta}_1$"), 3) == "β_1"
