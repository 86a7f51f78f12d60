"""Each format, read back: numbers keep their values, and the user's text is only ever text."""

import shutil
import subprocess

import docx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import covary as cv
from covary._display.text import printable
from covary.export.exhibit import ColumnHead, Exhibit, ExhibitRow
from covary.export.layout import panels
from covary.export.numbers import Number
from covary.export.saving import save_exhibits
from tests.export.reading import ROWS, excel_cells, page_of, printed

AWKWARD = [
    "=1+1",
    "+SUM(A1)",
    "@home",
    "{=A1}",
    "007",
    "<r><t>x</t></r>",
    "a_x000D_b",
    "<script>alert(1)</script>",
    "&amp; <b>",
    "a|b \\| c",
    "**x** _y_ `z` ~~w~~",
    "[link](page.html) ![i](i.png)",
    "{{ 7 * 7 }} {0}",
    "\\input{x} 5% $1 #2 a_b ^ ~ &",
    "[1] * --",
    "line\nbreak\x00\x1b[31m\u202e\uffff\ud800",
]


def everywhere(texts):
    """Each text as a label and an entry. The first is also the title, a header, the lead and a footnote."""
    rows = [
        ExhibitRow(text, [text, Number(1.5, 2)], is_indented=bool(index % 2))
        for index, text in enumerate(texts)
    ]
    headers = [ColumnHead(texts[:1]), ColumnHead(["value"])]
    return Exhibit(title=texts[0], lead=texts[:1], headers=headers, sections=[rows], footnotes=texts)


def assert_reads_back(texts, path):
    save_exhibits([everywhere(texts)], path)
    rows = ROWS[path.suffix](path)
    assert [row[:2] for row in rows if row[2] in ("1.50", 1.5)] == [[printable(text)] * 2 for text in texts]


@pytest.mark.parametrize("suffix", ROWS)
def test_awkward_text_comes_back_as_it_was(suffix, tmp_path):
    assert_reads_back(AWKWARD, tmp_path / f"table{suffix}")


@pytest.mark.parametrize("suffix", [".md", ".html", ".xlsx"])
@settings(max_examples=15)
@given(st.lists(st.text("a1 \\|*_`[]()<>&#=!~:;\"'\n", min_size=1).map(str.strip).filter(bool), min_size=1))
def test_any_punctuation_comes_back(suffix, tmp_path, texts):
    assert_reads_back(texts, tmp_path / f"table{suffix}")


@pytest.mark.parametrize("suffix", [".md", ".html"])
def test_text_makes_no_element(suffix, tmp_path):
    def tags(texts):
        save_exhibits([everywhere(texts)], path := tmp_path / f"table{suffix}")
        return [element.tag for element in page_of(path).iter()]

    for text in [*AWKWARD, "- item", "1. item", "# head", "> quote", "    code", "---"]:
        assert tags([text]) == tags(["plain"]), text


def test_excel_has_no_formula_or_link(tmp_path):
    save_exhibits([everywhere([*AWKWARD, "https://example.org"])], tmp_path / "table.xlsx")
    cells = [cell for row in excel_cells(tmp_path / "table.xlsx") for cell in row if cell.value is not None]
    assert {cell.data_type for cell in cells} == {"s", "n"}
    assert not any(cell.hyperlink for cell in cells)


def test_excel_keeps_the_digits_under_the_stars(models, tmp_path):
    cv.table(models["Long"], stars=True, decimals=2).save(tmp_path / "table.xlsx")
    (row,) = (row for row in excel_cells(tmp_path / "table.xlsx") if row[0].value == "age")
    term = models["Long"]["age"]
    expected = [term.ratio, term.ratio_low, term.ratio_high, term.p]
    assert [cell.value for cell in row[1:]] == pytest.approx(expected, rel=1e-14, abs=0)
    assert row[1].number_format == '#,##0.00"***"'


@pytest.mark.parametrize("suffix", [".docx", ".html"])
def test_a_document_has_the_printed_cells(models, suffix, tmp_path):
    table = cv.table(models)
    table.save(path := tmp_path / f"table{suffix}")
    _, *rows = ROWS[suffix](path)
    assert {label: [cell.replace("−", "-") for cell in cells] for label, *cells in rows} == printed(table)


def test_tex_specials_are_spelt_out(tmp_path):
    save_exhibits([everywhere(["\\input{x} 5% $1 #2 a_b ^ ~ &"])], tmp_path / "table.tex")
    spelt = r"\textbackslash{}input\{x\} 5\% \$1 \#2 a\_b \textasciicircum{} \textasciitilde{} \&"
    assert rf"{spelt} & {spelt} & 1.50 \\" in (tmp_path / "table.tex").read_text()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs TeX")
def test_tex_compiles(models, tmp_path):
    wide = cv.table([*models.values()] * 3, stars=True)._exhibit
    save_exhibits([everywhere(AWKWARD), everywhere(AWKWARD * 4), wide], tmp_path / "tables.tex")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{array,booktabs,longtable}"
        r"\begin{document}\input{tables}\end{document}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "paper"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout


def test_panels_hold_every_entry_once_and_no_empty_row(models):
    exhibit = cv.table([*models.values()] * 2)._exhibit
    parts = [panel.exhibit for panel in panels(exhibit, 40)]

    def entries(exhibit):
        return [
            (header.lines[0], row.label, entry)
            for index, header in enumerate(exhibit.headers)
            for row in exhibit.rows
            if (entry := row.entries[index]) is not None
        ]

    assert len(parts) == 6
    assert [entry for part in parts for entry in entries(part)] == entries(exhibit)
    assert [row.label for row in parts[0].rows if not any(row.entries)] == ["priority"]


def test_a_workbook_that_was_read_is_not_replaced(waits, models, tmp_path):
    waits.head(20).write_excel(path := tmp_path / "waits.xlsx")
    before = path.read_bytes()
    cv.read(path)
    with pytest.raises(cv.CovaryError, match="it is the input"):
        cv.table(models).save(path)
    assert path.read_bytes() == before


def test_word_leaves_room_for_short_words_and_numbers(tmp_path):
    table = {"g": ["no", "yes"] * 100, "y": [0, 1, 0, 1, 1, 1, 0, 0] * 25}
    cv.compare(table, "y", "g").save(tmp_path / "a.docx")
    labels, rows, *_, p = (column.width.pt for column in docx.Document(tmp_path / "a.docx").tables[0].columns)

    # In points: Word's cell margins, and "yes", a bold "Rows" and "<0.001" in Times at 9.5.
    margins = 10.8
    assert labels - margins > 12.7
    assert rows - margins > 22.2
    assert p - margins > 26.8
