"""LaTeX to `\\input` in a paper: a float, or a longtable where the table would overrun a page."""

import re
from collections.abc import Iterator, Sequence

from covary._display.text import printable
from covary.export.exhibit import Exhibit, ExhibitRow, text_rows
from covary.export.layout import LONGEST_WORD, Panel, panels

_PREAMBLE = (
    r"% Needs \usepackage{array,booktabs,longtable}. Other scripts than Latin need XeLaTeX or LuaLaTeX."
)
_ROOM = 84
"""The characters across the text of the article class, at the size of footnotes."""
_MOST_FLOATING_LINES = 42
_WORD = re.compile(r"\S+")
_LIGATURE = re.compile(r"([-,'])(?=\1)")
_SPELLINGS = str.maketrans(
    {
        **{character: "\\" + character for character in "#$%&_{}"},
        # After the \\ that ends a row, a bare [ or * would be read as its argument.
        **{character: f"{{{character}}}" for character in "[]*"},
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "−": "$-$",
        "²": "$^2$",
        "∞": r"$\infty$",
        "≤": r"$\le$",
        "≥": r"$\ge$",
    }
)


def render(exhibits: Sequence[Exhibit]) -> bytes:
    tables = ["\n".join(_lines(panel)) for exhibit in exhibits for panel in panels(exhibit, _ROOM)]
    return ("\n\n".join([_PREAMBLE, *tables]) + "\n").encode()


def _lines(panel: Panel) -> Iterator[str]:
    exhibit = panel.exhibit
    title = _escaped(printable(exhibit.title))
    caption = rf"\caption[]{{{title}, continued}}" if panel.is_continued else rf"\caption{{{title}}}"
    head = [r"\toprule", *_rows(exhibit.header_rows)]
    body = [line for section in exhibit.sections for line in (r"\midrule", *_rows(section))]
    notes = [rf"\par\noindent {_escaped(printable(note))}" for note in exhibit.footnotes]

    for paragraph in exhibit.lead:
        yield _escaped(printable(paragraph)) + "\n"
    # Panels that floated could come out of order.
    if panel.is_whole and len(head) + len(body) <= _MOST_FLOATING_LINES:
        yield from [r"\begin{table}[htbp]", caption, r"\smallskip\footnotesize\centering"]
        yield rf"\begin{{tabular}}{{{_columns(panel)}}}"
        yield from [*head, *body, r"\bottomrule", r"\end{tabular}"]
        yield from [r"\par\smallskip\raggedright", *notes, r"\end{table}"]
        return

    if panel.is_continued:
        yield r"\addtocounter{table}{-1}"
    yield r"\begingroup\footnotesize"
    yield rf"\begin{{longtable}}{{{_columns(panel)}}}"
    yield from [rf"{caption} \\", *head, r"\endfirsthead"]
    yield from [*head, r"\midrule", r"\endhead"]
    yield from [*body, r"\bottomrule", r"\end{longtable}", *notes, r"\par\endgroup"]


def _columns(panel: Panel) -> str:
    """Paragraph columns, so that long names wrap."""
    alignments = [r"\raggedright", *[r"\centering"] * len(panel.exhibit.headers)]
    columns = [
        rf">{{{alignment}\arraybackslash}}p{{{width / _ROOM:.4f}\linewidth}}"
        for alignment, width in zip(alignments, panel.widths, strict=True)
    ]
    return "@{}" + "@{}".join(columns) + "@{}"


def _rows(rows: Sequence[ExhibitRow]) -> Iterator[str]:
    for row in rows:
        *upper, last = (" & ".join(map(_escaped, texts)) for texts in text_rows(row))
        lines = [*(rf"{line} \\*" for line in upper), rf"{last} \\"]  # No page ends at a starred break.
        if row.is_indented:
            lines[0] = rf"\quad {lines[0]}"
        yield from lines


def _escaped(text: str) -> str:
    return _WORD.sub(lambda match: _word(match.group()), text)


def _word(word: str) -> str:
    """TeX hyphenates no name with a digit or an underscore, so a long one is given places to break."""
    pieces = [word[start : start + LONGEST_WORD] for start in range(0, len(word), LONGEST_WORD)]
    return r"\allowbreak{}".join(_LIGATURE.sub(r"\1{}", piece.translate(_SPELLINGS)) for piece in pieces)
