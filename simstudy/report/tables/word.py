"""A table as a Word document, with a journal's three rules."""

import io
import re
import zipfile
from typing import Any

import docx
from docx.enum.table import WD_CELL_VERTICAL_ALIGNMENT
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Inches, Pt

from simstudy.report.maths import spans
from simstudy.report.tables.fitting import GAP, SheetPart, parts, words
from simstudy.report.tables.sheets import Sheet, with_minus

SIZE = 9  # points
EM = 1.27 * SIZE  # enough for the wider face that stands in where Times is missing
PAGE = 72 * 6.1 / EM  # the text of an A4 page with margins of an inch, less a cell's padding
PADDING = EM * GAP + 0.6  # a little over Word's own, on a cell's two sides together


def to_word(sheet: Sheet) -> bytes:
    document = docx.Document()
    document.core_properties.author = document.core_properties.comments = ""
    document.sections[0].left_margin = document.sections[0].right_margin = Inches(1)
    normal = document.styles["Normal"]
    normal.font.name, normal.font.size = "Times New Roman", Pt(SIZE)
    normal.paragraph_format.space_before = normal.paragraph_format.space_after = Pt(1.5)
    normal.paragraph_format.line_spacing = 1
    if sheet.caption:
        _write(document.add_paragraph(), sheet.caption).paragraph_format.keep_with_next = True
    for index, part in enumerate(parts(sheet, PAGE)):
        if index:
            document.add_paragraph()
        _add_table(document, part)
    _write(document.add_paragraph(), " ".join(sheet.notes))
    content = io.BytesIO()
    document.save(content)
    return _undated(content)


def _add_table(document: Any, part: SheetPart) -> None:
    sheet = part.sheet.without_repeats()
    table = document.add_table(0, len(sheet.columns))
    table.autofit = False
    for column, width in zip(table.columns, part.widths, strict=True):
        column.width = Pt(EM * width + PADDING)
    if groups := sheet.groups():
        cells = table.add_row().cells
        for group, at in groups:
            merged = cells[at[0]].merge(cells[at[-1]])
            _write(merged.paragraphs[0], group).alignment = WD_ALIGN_PARAGRAPH.CENTER
    lines = [[" ".join(words(column.heading)) for column in sheet.columns]]
    lines += [list(map(with_minus, row)) for row in sheet.rows()]
    for line in lines:
        for cell, text, column in zip(table.add_row().cells, line, sheet.columns, strict=True):
            paragraph = _write(cell.paragraphs[0], text)
            if column.numeric:
                paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    rows, head = document.element.body.tbl_lst[-1].tr_lst, 1 + bool(groups)
    for index, row in enumerate(rows[:head]):
        row.get_or_add_trPr().append(parse_xml(f"<w:tblHeader {nsdecls('w')}/>"))
        for place, cell in enumerate(row.tc_lst):
            _rule(cell, top=index == 0, bottom=index == head - 1 or bool(groups[place][0]))
            cell.get_or_add_tcPr().vAlign_val = WD_CELL_VERTICAL_ALIGNMENT.BOTTOM
    for cell in rows[-1].tc_lst:
        _rule(cell, bottom=True)


def _rule(cell: Any, **sides: bool) -> None:
    rules = "".join(f'<w:{side} w:val="single" w:sz="6"/>' for side in sides if sides[side])
    cell.get_or_add_tcPr().append(parse_xml(f"<w:tcBorders {nsdecls('w')}>{rules}</w:tcBorders>"))


def _write(paragraph: Any, text: str) -> Any:
    for span in spans(re.sub(r"[\0-\t\v-\x1f\ud800-\udfff\ufffe\uffff]+", " ", text)):
        run = paragraph.add_run(span.text)
        if span.italic:
            run.italic = True
        if span.position:
            setattr(run.font, {"sub": "subscript", "sup": "superscript"}[span.position], True)
    return paragraph


def _undated(content: io.BytesIO) -> bytes:
    """The archive without the time at which it was written, so that its bytes repeat."""
    undated = io.BytesIO()
    with zipfile.ZipFile(content) as old, zipfile.ZipFile(undated, "w") as new:
        for name in old.namelist():
            new.writestr(zipfile.ZipInfo(name), old.read(name), zipfile.ZIP_DEFLATED)
    return undated.getvalue()
