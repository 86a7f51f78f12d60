"""Word, through python-docx: real tables with three rules, and a header that repeats on each page."""

import datetime
import io
from collections.abc import Sequence

import docx
from docx.document import Document
from docx.enum.section import WD_ORIENT
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Inches, Pt, RGBColor
from docx.table import Table, _Cell

from covary._display.text import printable
from covary.export.exhibit import Exhibit, ExhibitRow, lines_of
from covary.export.layout import Panel, least_widths, panels

_CHARACTER = Pt(4.6)
"""The mean width of a character in a table, and a little over."""
_PADDING = 4
"""In characters. A cell's margins take over two, and a short word in bold is wider than the mean."""
_MARGIN = Inches(0.8)
# In characters. They suit both A4 and Letter.
_UPRIGHT_ROOM = 104
_SIDEWAYS_ROOM = 147
# In eighths of a point.
_HEAVY_RULE = 10
_LIGHT_RULE = 4

_LABEL = "Table Label"
_LEVEL = "Table Level"
_ENTRY = "Table Entry"
_FOOTNOTE = "Table Note"


def render(exhibits: Sequence[Exhibit]) -> bytes:
    is_sideways = any(sum(least_widths(exhibit, _PADDING)) > _UPRIGHT_ROOM for exhibit in exhibits)
    document = docx.Document()
    _set_page(document, is_sideways)
    _set_styles(document)
    _set_properties(document)

    room = _SIDEWAYS_ROOM if is_sideways else _UPRIGHT_ROOM
    for exhibit in exhibits:
        for panel in panels(exhibit, room, padding=_PADDING):
            _add_panel(document, panel)

    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def _set_page(document: Document, is_sideways: bool) -> None:
    (page,) = document.sections
    page.left_margin = page.right_margin = _MARGIN
    if is_sideways:
        page.orientation = WD_ORIENT.LANDSCAPE
        page.page_width, page.page_height = page.page_height, page.page_width


def _set_styles(document: Document) -> None:
    """Named styles let a reader restyle every table at once."""
    styles = document.styles
    styles["Normal"].font.name = "Times New Roman"

    caption = styles["Caption"]
    caption.font.size = Pt(11)
    caption.font.color.rgb = RGBColor(0, 0, 0)
    caption.paragraph_format.space_before = Pt(14)
    caption.paragraph_format.space_after = Pt(6)
    caption.paragraph_format.keep_with_next = True

    for name in (_LABEL, _LEVEL, _ENTRY, _FOOTNOTE):
        style = styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        style.base_style = styles["Normal"]
        style.font.size = Pt(9.5)
        style.paragraph_format.line_spacing = 1
        style.paragraph_format.space_before = style.paragraph_format.space_after = Pt(1)
    styles[_LEVEL].paragraph_format.left_indent = Pt(9)
    styles[_ENTRY].paragraph_format.alignment = WD_ALIGN_PARAGRAPH.CENTER
    styles[_FOOTNOTE].paragraph_format.space_before = Pt(3)
    styles[_FOOTNOTE].font.size = Pt(9)


def _set_properties(document: Document) -> None:
    """In place of those of python-docx's template."""
    properties = document.core_properties
    properties.author = properties.comments = ""
    properties.created = properties.modified = datetime.datetime.now(datetime.UTC)


def _add_panel(document: Document, panel: Panel) -> None:
    exhibit = panel.exhibit
    title = printable(exhibit.title)
    document.add_paragraph(f"{title}, continued" if panel.is_continued else title, "Caption")
    for paragraph in exhibit.lead:
        document.add_paragraph(printable(paragraph))

    table = document.add_table(rows=0, cols=0)
    table.autofit = False
    for width in panel.widths:
        table.add_column(Pt(width * _CHARACTER.pt))

    _add_header(table, exhibit)
    for section in exhibit.sections:
        for row in section:
            cells = _add_row(table, row)
        _rule(cells, bottom=_HEAVY_RULE if section is exhibit.sections[-1] else _LIGHT_RULE)

    for footnote in exhibit.footnotes:
        document.add_paragraph(printable(footnote), _FOOTNOTE)


def _add_header(table: Table, exhibit: Exhibit) -> None:
    cells = _new_row(table, "w:cantSplit", "w:tblHeader")
    _write(cells[0], "", _LABEL)
    for cell, header in zip(cells[1:], exhibit.headers, strict=True):
        name, *details = map(printable, header.lines)
        _write(cell, name, _ENTRY)
        (paragraph,) = cell.paragraphs
        paragraph.runs[0].bold = True
        paragraph.add_run("".join(f"\n{line}" for line in details))
        paragraph.paragraph_format.keep_with_next = True
    _rule(cells, top=_HEAVY_RULE, bottom=_LIGHT_RULE)


def _add_row(table: Table, row: ExhibitRow) -> Sequence[_Cell]:
    cells = _new_row(table, "w:cantSplit")
    _write(cells[0], printable(row.label), _LEVEL if row.is_indented else _LABEL)
    for cell, entry in zip(cells[1:], row.entries, strict=True):
        _write(cell, "\n".join(lines_of(entry)), _ENTRY)
    return cells


def _new_row(table: Table, *flags: str) -> Sequence[_Cell]:
    row = table.add_row()
    row._tr.get_or_add_trPr().extend(map(OxmlElement, flags))
    return row.cells


def _write(cell: _Cell, text: str, style: str) -> None:
    (paragraph,) = cell.paragraphs
    paragraph.add_run(text)
    paragraph._p.style = style.replace(" ", "")  # By its id: a name is searched for anew in every cell.


def _rule(cells: Sequence[_Cell], **weights: int) -> None:
    """Draw the sides that are named. python-docx has no call for borders."""
    for cell in cells:
        borders = OxmlElement("w:tcBorders")
        for side, weight in weights.items():
            borders.append(OxmlElement(f"w:{side}", {qn("w:val"): "single", qn("w:sz"): str(weight)}))
        cell._tc.get_or_add_tcPr().append(borders)
