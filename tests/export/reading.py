"""Saved tables, read back by other code than wrote them."""

import zipfile
from xml.etree import ElementTree

import openpyxl
from lxml import html
from markdown_it import MarkdownIt

from covary.export.exhibit import lines_of

WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"


def word_rows(path):
    with zipfile.ZipFile(path) as archive:
        document = ElementTree.fromstring(archive.read("word/document.xml"))

    def text(cell):
        return "".join(" " if node.tag == f"{WORD}br" else node.text or "" for node in cell.iter())

    return [[text(cell) for cell in row.iter(f"{WORD}tc")] for row in document.iter(f"{WORD}tr")]


def excel_cells(path):
    return list(openpyxl.load_workbook(path).active.iter_rows())


def excel_rows(path):
    return [[cell.value for cell in row] for row in excel_cells(path)]


def page_of(path):
    text = path.read_text(encoding="utf-8")
    return html.fromstring(
        MarkdownIt().enable(["table", "strikethrough"]).render(text) if path.suffix == ".md" else text
    )


def page_rows(path):
    return [[" ".join(cell.itertext()).strip() for cell in row] for row in page_of(path).iter("tr")]


def printed(table):
    """Each label's cells, as one line of text. Of rows with one label, the last."""
    rows = table._exhibit.rows
    return {row.label: [" ".join(lines_of(entry, minus="-")) for entry in row.entries] for row in rows}


ROWS = {".docx": word_rows, ".xlsx": excel_rows, ".html": page_rows, ".md": page_rows}
