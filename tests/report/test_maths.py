import pytest
from hypothesis import given
from hypothesis import strategies as st

from simstudy.report.maths import TextSpan, marked, plain, spans, unmarked


@pytest.mark.parametrize(
    ("label", "text"),
    [
        (r"Slope $\beta_1$", "Slope β_1"),
        (r"$\sigma^{2}_{\mathrm{between}}$", "\N{GREEK SMALL LETTER SIGMA}^2_between"),
        (r"$\hat a \le \frac{n+1}{2}$", "â ≤ (n+1)/2"),
        (r"$\log x$", "log x"),
        ("from $5 to $9", "from $5 to $9"),
        (r"\$a\$", "$a$"),
    ],
)
def test_mathematics_in_plain_letters(label, text):
    assert plain(marked(label)) == text


def test_letters_are_slanted_and_indices_lowered():
    assert spans(marked("a $x_1$")) == [
        TextSpan("a "),
        TextSpan("x", True),
        TextSpan("1", False, "sub"),
    ]


def test_text_that_is_not_a_label_has_no_mathematics():
    assert spans("$x_1$") == [TextSpan("$x_1$")]


@given(st.text("${}_^ab1 ", max_size=20))
def test_any_label_can_be_written_and_marking_loses_nothing(label):
    assert unmarked(marked(label)) == label
    assert all(span.text for span in spans(marked(label)))
