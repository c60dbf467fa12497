"""A table as LaTeX that fits an article's page."""

import math
import re
import unicodedata
from typing import Any

from simstudy.report.maths import MATHS, OPEN, SYMBOLS
from simstudy.report.tables import fitting
from simstudy.report.tables.fitting import GAP, SheetPart, ems, words
from simstudy.report.tables.sheets import DAGGER, NUMERIC, ONE_PAGE, Entry, Sheet

# The width of an article's text in ems of these sizes, at the narrowest of 10, 11 and 12 points.
PAGES = {r"\small": 35.5, r"\footnotesize": 38.7}
NEEDS = r"% Needs \usepackage{booktabs,longtable}."
OTHER_LETTERS = "% It has letters that need XeLaTeX or LuaLaTeX, and a font that holds them."
_PLAIN_NUMBER = re.compile(r"-?[0-9.,]+(?: \([0-9.,]+\))?")
_ESCAPES = str.maketrans(
    {letter: f"\\{letter}" for letter in "#$%&_{}"}
    | {letter: f"{{{letter}}}" for letter in "[]*`"}
    | {letter: f"$\\{name}$" for name, letter in SYMBOLS.items()}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "\N{MINUS SIGN}": "$-$",
        "\N{SQUARE ROOT}": r"$\surd$",
        "\N{GREEK SMALL LETTER OMICRON}": "o",
        "\N{GREEK SMALL LETTER FINAL SIGMA}": r"$\varsigma$",
        "\N{MICRO SIGN}": r"$\mu$",
        fitting.NO_BREAK: "~",
        DAGGER: r"$^\dagger$",
    }
    | {letter: f"$^{digit}$" for digit, letter in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")}
    | {letter: f"$_{digit}$" for digit, letter in enumerate("₀₁₂₃₄₅₆₇₈₉")}
)


def to_latex(sheet: Sheet) -> str:
    """A float if the table is short and in one part, and else a longtable for each part."""
    sheet = sheet._replace(caption=" ".join(sheet.caption.split()))
    fits = ((size, fitting.whole(sheet, page)) for size, page in PAGES.items())
    size, whole = next(((size, part) for size, part in fits if part), (r"\footnotesize", None))
    parts = [whole] if whole else fitting.parts(sheet, PAGES[size])
    caption = rf"\caption{{{escaped(sheet.caption)}}}" if sheet.caption else ""
    if len(parts) == 1 and _lines(parts[0]) <= ONE_PAGE:
        head, body = _head(parts[0]), _body(parts[0], one_page=True)
        lines = [r"\begin{table}[htbp]", r"\centering", caption and caption + r"\smallskip"]
        lines += [_setting(size), rf"\begin{{tabular}}{{{_spec(parts[0])}}}", *head, *body]
        lines += [r"\bottomrule", r"\end{tabular}", _notes(sheet), r"\end{table}"]
    else:
        lines = [r"\begingroup", _setting(size)]
        for index, part in enumerate(parts):
            lines += [r"\addtocounter{table}{-1}" * bool(index)]  # the parts are one table
            lines += [rf"\begin{{longtable}}{{{_spec(part)}}}"]
            if caption and not index:
                lines += [caption + r" \\", *_head(part), r"\endfirsthead"]
            lines += [*_head(part), r"\endhead", r"\bottomrule", r"\endfoot"]
            lines += [*_body(part), r"\end{longtable}"]
        lines += [_notes(sheet), r"\endgroup"]
    text = "\n".join(filter(None, lines))
    foreign = any(ord(letter) > 0x17F and letter not in "–—‘’“”" for letter in text)  # noqa: RUF001
    return "\n".join([NEEDS, *[OTHER_LETTERS] * foreign, text, ""])


def for_the_page(sheet: Sheet) -> dict[str, Any]:
    """The pieces from which the report's script puts together the rows that a reader chose."""
    size = r"\footnotesize"
    part = fitting.measured(sheet, PAGES[size])
    count = len(part.sheet.stub)
    columns = [
        {
            "width": round(width + GAP, 2),
            "align": "r" if column.numeric else "l",
            "head": _cell(column.title, width, column.numeric, "b"),
            "cells": [_entry(entry, width, column.numeric) for entry in column.entries],
        }
        for column, width in zip(part.sheet.columns, part.widths, strict=True)
    ]
    return {
        "start": f"{NEEDS}\n\\begingroup\n{_setting(size)}",
        "end": f"{_notes(sheet)}\n\\endgroup\n",
        "page": PAGES[size] + GAP,
        "stub": columns[:count],
        "columns": columns[count:],
    }


def escaped(text: str) -> str:
    """Text that LaTeX prints as it is, apart from its marked mathematics."""
    pieces = MATHS.split(unicodedata.normalize("NFC", re.sub(r"[ \0-\x1f\x7f]+", " ", text)))
    return "".join(
        f"${piece}$" if index % 2 else re.sub("-(?=-)", "-{}", piece.translate(_ESCAPES))
        for index, piece in enumerate(pieces)
    )


def _number(text: str) -> str:
    text = escaped(text).replace("inf", r"$\infty$")
    text = re.sub(r"(?<!e)-", "$-$", text)
    return re.sub(r"e([-+]\d+)", lambda power: rf"${{\times}}10^{{{int(power[1])}}}$", text)


def _entry(entry: Entry, width: float, right: bool) -> str:
    text = entry.whole
    if _PLAIN_NUMBER.fullmatch(text) and ems(text) <= width + 0.01:  # nearly all, so made quick
        return text.replace("-", "$-$")
    if not NUMERIC.fullmatch(entry.text):
        return _cell(text, width, right)
    lines = [_number(line) for line in entry.text.split("\n")]
    number = r"\\".join(lines) + escaped(text[len(entry.text) :])
    if len(lines) == 1 and ems(text) <= width + 0.01:
        return number
    return _boxed(number, width, right, "t")


def _cell(text: str, width: float, right: bool, side: str = "t") -> str:
    if ems(text) <= width + 0.01:
        return escaped(text)
    return _boxed(" ".join(_breakable(word, width) for word in words(text)), width, right, side)


def _breakable(word: str, width: float) -> str:
    """A word wider than its column may break after an underscore, and then almost anywhere."""
    if ems(word) <= width + 0.01 or OPEN in word:
        return escaped(word)
    pieces = [
        piece
        for part in re.findall("[^_]*_|[^_]+", word)
        for piece in ([part] if ems(part) <= width else re.findall("..?", part))
    ]
    return r"\allowbreak{}".join(map(escaped, pieces))


def _boxed(text: str, width: float, right: bool | None, side: str) -> str:
    ragged = {None: "centering", True: "raggedleft", False: "raggedright"}[right]
    return rf"\parbox[{side}]{{{width:.2f}em}}{{\{ragged}\strut {text}\strut}}"


def _setting(size: str) -> str:
    return rf"{size}\setlength{{\tabcolsep}}{{{GAP / 2}em}}"


def _spec(part: SheetPart) -> str:
    return "@{}" + "".join("r" if column.numeric else "l" for column in part.sheet.columns) + "@{}"


def _line(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _head(part: SheetPart) -> list[str]:
    over, rules = [], ""
    for group, at in part.sheet.groups():
        text, room = escaped(group), part.span(at)
        if ems(group) > room:
            text = _boxed(" ".join(_breakable(w, room) for w in words(group)), room, None, "b")
        edges = "@{}" * (at[0] == 0) + "c" + "@{}" * (at[-1] == len(part.widths) - 1)
        over.append(rf"\multicolumn{{{len(at)}}}{{{edges}}}{{{text}}}")
        rules += rf"\cmidrule(l){{{at[0] + 1}-{at[-1] + 1}}}" * bool(group)
    columns = zip(part.sheet.columns, part.widths, strict=True)
    headings = [_cell(column.heading, width, column.numeric, "b") for column, width in columns]
    return [r"\toprule", *([_line(over), rules] if over else []), _line(headings), r"\midrule"]


def _body(part: SheetPart, one_page: bool = False) -> list[str]:
    sheet = part.sheet.without_repeats() if one_page else part.sheet
    blocks = sheet.columns[0].entries != part.sheet.columns[0].entries
    lines: list[str] = []
    for row in sheet.rows():
        if blocks and lines and row[0].text:
            lines.append(r"\addlinespace")
        cells = zip(row, part.widths, sheet.columns, strict=True)
        lines.append(
            _line([_entry(entry, width, column.numeric) for entry, width, column in cells])
        )
    return lines


def _lines(part: SheetPart) -> int:
    return sum(
        max(
            sum(math.ceil(ems(line) / width - 0.01) for line in e.whole.split("\n"))
            for e, width in zip(row, part.widths, strict=True)
        )
        for row in part.sheet.rows()
    )


def _notes(sheet: Sheet) -> str:
    text = " ".join(_breakable(word, 20) for note in sheet.notes for word in words(note))
    return text and rf"\par\smallskip{{\raggedright\noindent {text}\par}}"
