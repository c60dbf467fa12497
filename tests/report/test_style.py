import io

import matplotlib as mpl
import pytest
from matplotlib.image import imread

from simstudy.report.style import colors, new_figure, render, save, style


@style()
def line_plot():
    figure = new_figure(2, 1.5)
    figure.subplots().plot([1, 3, 2])
    return figure


def test_save_writes_both_formats_and_keeps_dots_in_the_name(tmp_path):
    png, pdf = save(line_plot(), tmp_path / "new" / "decay_0.1")
    assert sorted(png.parent.iterdir()) == [pdf, png]
    assert (png.name, png.read_bytes()[:4]) == ("decay_0.1.png", b"\x89PNG")
    assert b"/FontFile2" in pdf.read_bytes()
    assert b"CreationDate" not in pdf.read_bytes()


def test_the_users_settings_neither_change_the_bytes_nor_get_changed():
    plain = render(line_plot())
    with mpl.rc_context({"font.size": 30, "savefig.transparent": True, "axes.grid": True}):
        assert render(line_plot()) == plain
        assert mpl.rcParams["font.size"] == 30


def test_the_page_grows_around_what_sticks_out():
    figure = line_plot()
    figure.text(1.5, 0.5, "outside")
    assert imread(io.BytesIO(render(figure)["png"])).shape[1] > 1.5 * 2 * 200


def test_a_figure_that_cannot_be_drawn_leaves_the_old_files(tmp_path):
    before = [path.read_bytes() for path in save(line_plot(), tmp_path / "a")]
    broken = line_plot()
    broken.suptitle(r"$\nonsense$")
    with pytest.raises(ValueError, match="nonsense"):
        save(broken, tmp_path / "a")
    assert sorted(path.read_bytes() for path in tmp_path.iterdir()) == sorted(before)


@pytest.mark.parametrize("count", [1, 8, 9, 40])
def test_colours_never_repeat(count):
    assert len(set(colors(count))) == count


@pytest.mark.filterwarnings("error")
def test_bold_and_rare_letters_come_from_the_whole_font():
    with style():
        figure = line_plot()
        figure.suptitle("Bold", weight="bold")
        figure.supxlabel("\N{ARMENIAN SMALL LETTER AYB} \N{LESS-THAN OR EQUAL TO} é")
    assert b"DejaVuSans-Bold" in render(figure)["pdf"]
