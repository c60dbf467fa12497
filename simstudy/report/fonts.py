"""The figures' font: DejaVu Sans, which ships with matplotlib, so that every machine has it.

Embedding the whole font in a PDF means reading its 6,000 glyphs' layout tables, which takes a
third of the time of a figure. So the usual letters come from a small copy, kept in matplotlib's
cache folder, and only the rare ones from the whole font.
"""

import io
from dataclasses import replace
from functools import cache
from pathlib import Path

import matplotlib as mpl
from matplotlib.font_manager import FontProperties, fontManager
lazy from fontTools import subset

from simstudy.storage import write_atomically

WHOLE, COMMON = "DejaVu Sans", "DejaVu Sans (common letters)"
_LETTERS = (
    (0x20, 0x17F),  # Latin
    (0x384, 0x3CE),  # Greek
    (0x400, 0x45F),  # Cyrillic
    (0x2010, 0x2026),  # dashes, quotes and the ellipsis
    (0x2070, 0x207B),  # raised digits
    (0x2212, 0x2212),  # minus
)


@cache
def families() -> list[str]:
    """The font families to draw with, now known to matplotlib."""
    upright = FontProperties(family=[WHOLE], style="normal", weight="normal")
    whole = Path(fontManager.findfont(upright)).resolve()
    small = Path(mpl.get_cachedir(), f"simstudy-common-letters-{whole.stat().st_size}.ttf")
    if not small.is_file():
        write_atomically(small, _common_letters(whole))
    for entry in [entry for entry in fontManager.ttflist if entry.name == WHOLE]:
        if (file := Path(entry.fname).resolve()).parent == whole.parent:
            file = small if file == whole else file  # bold and slanted stay whole
            fontManager.ttflist.append(replace(entry, name=COMMON, fname=str(file)))
    return [COMMON, WHOLE]


def _common_letters(whole: Path) -> bytes:
    options = subset.Options(glyph_names=True, hinting=False, notdef_outline=True, name_IDs=["*"])
    options.drop_tables += ["FFTM", "GDEF", "GPOS", "GSUB", "MATH"]
    subsetter = subset.Subsetter(options)
    subsetter.populate(unicodes=[code for low, high in _LETTERS for code in range(low, high + 1)])
    content = io.BytesIO()
    with subset.load_font(str(whole), options) as font:
        subsetter.subset(font)
        font.save(content)
    return content.getvalue()
